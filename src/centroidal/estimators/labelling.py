"""What the estimators share whose clusters are not those of the nearest centre."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from centroidal.arguments import thread_count
from centroidal.estimators.base import ClusterModel
from centroidal.rows.checks import as_matrix, check_values
from centroidal.rows.dense import DenseRows


class LabelModel(ClusterModel):
    """Checks input. A subclass supplies `_fit` and `_label`."""

    _SAVED: ClassVar[tuple[str, ...]] = ("n_features_in_", "n_clusters_", "sizes_")
    n_clusters_: int
    sizes_: np.ndarray

    def _fit(self, rows: DenseRows) -> dict[str, Any]:
        """The fitted attributes, `labels_` and `n_clusters_` among them."""
        raise NotImplementedError

    def _label(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`, of shape (n, d). `y` is ignored."""
        rows = DenseRows.checked(X, sample_weight, thread_count(self.n_threads))
        fitted = self._fit(rows)
        self._record_columns(X)
        self._record(fitted)
        self.sizes_ = np.bincount(self.labels_ + 1, rows.weights, self.n_clusters_ + 1)[1:]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label rows by the rule that the class describes. The rows of the fit get `labels_`."""
        return self._label(self._checked(X))

    def _record(self, fitted: dict[str, Any]) -> None:
        for name, value in fitted.items():
            setattr(self, name, value)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        self._check_columns(X)
        values = as_matrix(X)
        check_values(values, "X", thread_count(self.n_threads), getattr(X, "columns", None))
        return values
