"""What every estimator that ends with a set of centres does with them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.errors import InputError
from centroidal.rows.checks import as_matrix, is_sparse
from centroidal.scale.dispatch import opened, outline, query


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Labels, distances and scores from `cluster_centers_`. A subclass supplies `fit`."""

    cluster_centers_: np.ndarray
    n_threads: int | None

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of each row's nearest centre, with ties to the lower index."""
        return self._query(X).nearest()

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each centre, of shape (n, k)."""
        return self._query(X).distances()

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the fitted centres, so that higher is better. `y` is ignored."""
        X, sample_weight = self._opened(X, sample_weight)
        return -self._query(X).inertia(sample_weight)

    def fit_predict(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> np.ndarray:
        """Fit, and return `labels_`. `y` is ignored."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, and return the distances from the rows to the centres. `y` is ignored."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _geometry(self) -> tuple[str, str]:
        """The `metric` and the rule for `missing` cells under which the centres were fitted."""
        return "euclidean", "error"

    def _opened(self, X: Any, sample_weight: Any = None) -> tuple[Any, Any]:
        """Chunks and arrays beyond the budget become parts, which can be read more than once."""
        return opened(X, sample_weight, getattr(self, "memory", None), self.n_threads)

    def _query(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        X = self._opened(X)[0]
        self._check_columns(outline(X))
        return query(X, self.cluster_centers_, *self._geometry(), self.n_threads, getattr(self, "memory", None))

    def _check_columns(self, X: ArrayLike) -> None:
        """Only their names and number: the engine checks the values as it reads them."""
        check_is_fitted(self)
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except (ValueError, IndexError) as error:
            if not is_sparse(X):
                as_matrix(X, gaps=True)  # It explains better why something is not rows at all.
            raise InputError(str(error)) from error

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
