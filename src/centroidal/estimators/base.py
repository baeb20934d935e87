"""What every estimator that ends with a set of centres does with them."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.engine.apply import costs, distances, nearest
from centroidal.errors import InputError
from centroidal.rows.checks import as_matrix, as_weights


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Labels, distances and scores from `cluster_centers_`. A subclass supplies `fit`."""

    cluster_centers_: np.ndarray
    n_threads: int | None

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of each row's nearest centre, with ties to the lower index."""
        self._check_columns(X)
        return nearest(X, self.cluster_centers_, n_threads=self.n_threads)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The Euclidean distance from each row to each centre, of shape (n, k)."""
        self._check_columns(X)
        return distances(X, self.cluster_centers_, n_threads=self.n_threads)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the fitted centres, so that higher is better. `y` is ignored."""
        self._check_columns(X)
        rows = as_matrix(X)
        weights = as_weights(sample_weight, len(rows))
        labels = nearest(rows, self.cluster_centers_, n_threads=self.n_threads)
        row_costs = costs(rows, self.cluster_centers_, labels, n_threads=self.n_threads)
        return -float(np.sum(row_costs if weights is None else row_costs * weights))

    def fit_predict(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> np.ndarray:
        """Fit, and return `labels_`. `y` is ignored."""
        return self.fit(X, sample_weight=sample_weight).labels_

    def fit_transform(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Any:
        """Fit, and return the distances from the rows to the centres. `y` is ignored."""
        return self.fit(X, sample_weight=sample_weight).transform(X)

    def _check_columns(self, X: ArrayLike) -> None:
        """Only their names and number: the engine checks the values as it reads them."""
        check_is_fitted(self)
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except (ValueError, IndexError) as error:
            as_matrix(X)  # It explains better why something is not rows at all.
            raise InputError(str(error)) from error

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
