"""What the estimators share whose clusters are not those of the nearest centre."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.engine.options import thread_count
from centroidal.errors import InputError
from centroidal.estimators.state import decode_values, describe
from centroidal.estimators.storage import write_model
from centroidal.files import StrPath
from centroidal.rows.checks import as_matrix, check_values
from centroidal.rows.dense import DenseRows


class LabelModel(ClusterMixin, BaseEstimator):
    """Checks input, and saves and loads. A subclass supplies `_fit` and `_label`."""

    _KIND: ClassVar[str]
    _SAVED: ClassVar[tuple[str, ...]]
    n_threads: int | None
    labels_: np.ndarray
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
        # Nothing is recorded before this, so that a failed fit leaves an earlier model whole.
        validate_data(self, X, skip_check_array=True)
        self._record(fitted)
        self.sizes_ = np.bincount(self.labels_ + 1, rows.weights, self.n_clusters_ + 1)[1:]
        return self

    def fit_predict(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> np.ndarray:
        """Fit, and return `labels_`. `y` is ignored."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label rows by the rule that the class describes. The rows of the fit get `labels_`."""
        return self._label(self._checked(X))

    def _record(self, fitted: dict[str, Any]) -> None:
        for name, value in fitted.items():
            setattr(self, name, value)

    def _checked(self, X: ArrayLike) -> np.ndarray:
        check_is_fitted(self)
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except (ValueError, IndexError) as error:
            as_matrix(X)  # It explains better why something is not rows at all.
            raise InputError(str(error)) from error
        values = as_matrix(X)
        check_values(values, "X", thread_count(self.n_threads), getattr(X, "columns", None))
        return values

    def save(self, path: StrPath) -> None:
        """Write the model as JSON, which `centroidal.load` opens. What describes each row of the fit is left out."""
        write_model(path, self._KIND, self.to_saved())

    def to_saved(self) -> dict[str, Any]:
        """The body of this model's file, in JSON's types."""
        check_is_fitted(self)
        return describe(self, self._saved_names())

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> Self:
        """The model whose `to_saved` gave `body`."""
        model, fitted = cls(**decode_values(body["parameters"])), decode_values(body["fitted"])
        model._record({name: fitted[name] for name in cls._saved_names()})
        if (names := body["feature_names"]) is not None:
            model.feature_names_in_ = np.array(names, dtype=object).reshape(model.n_features_in_)
        return model

    @classmethod
    def _saved_names(cls) -> tuple[str, ...]:
        return ("n_features_in_", "n_clusters_", "sizes_", *cls._SAVED)
