"""What every estimator that ends with a set of centres does with them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroidal.api import open_dataset
from centroidal.engine.dataset import Dataset
from centroidal.engine.lloyd.query import Query
from centroidal.engine.result import KMeansResult
from centroidal.estimators.base import ClusterModel
from centroidal.methods.registry import Trait, has_trait
from centroidal.rows.checks import as_matrix, check_values

RESULT_ATTRIBUTES = ("inertia_", "sizes_", "n_iter_", "converged_", "stop_reason_", "history_")


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterModel):
    """Labels, distances and scores from `cluster_centers_`. A subclass supplies `fit`."""

    cluster_centers_: np.ndarray
    _geometry = "euclidean", "error"  # the `metric`, and the rule for `missing` values, of the last fit

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of each row's nearest centre, with ties to the lower index."""
        return self._query(X).nearest()

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each centre, of shape (n, k)."""
        return self._query(X).distances()

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the fitted centres, so that higher is better. `y` is ignored."""
        return -self._query(X, sample_weight).inertia()

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Any:
        """`fit`, and return the distances from the rows to the centres."""
        return self.fit(X, sample_weight=sample_weight, **options).transform(X)

    def _record_result(self, result: KMeansResult, names: tuple[str, ...] = RESULT_ATTRIBUTES) -> None:
        self.cluster_centers_, self.labels_ = result.centers, result.labels
        for name in names:
            setattr(self, name, getattr(result, name.removesuffix("_")))

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        centers = as_matrix(self.cluster_centers_, "cluster_centers_")
        check_values(centers, "cluster_centers_")
        self.cluster_centers_, self.n_features_in_ = centers.copy(), centers.shape[1]

    def _open(self, X: Any, sample_weight: Any, resumable: bool = False) -> Dataset:
        return open_dataset(X, sample_weight, getattr(self, "memory", None), self.n_threads, resumable)

    def _query(self, X: ArrayLike, sample_weight: Any = None) -> Query:
        check_is_fitted(self)
        data = self._open(X, sample_weight)
        self._check_columns(data.header)
        return data.query(self.cluster_centers_, *self._geometry)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = has_trait(self._KIND, Trait.SPARSE)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
