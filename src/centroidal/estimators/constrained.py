"""`ConstrainedKMeans`: the engine's constrained k-means behind scikit-learn's estimator protocol."""

from dataclasses import KW_ONLY, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from centroidal.estimators.base import with_parameters
from centroidal.estimators.centers import CenterModel
from centroidal.methods.constrained.fit import constrained_kmeans, limited_labels
from centroidal.rows.checks import check_start_columns

_RESULT_ATTRIBUTES = ("inertia_", "sizes_", "n_iter_", "converged_", "history_")


@with_parameters
class ConstrainedKMeans(CenterModel):
    """K-means under limits on rows and on weight, must-link and cannot-link pairs, and known labels, in any mix.

    `labels_` obeys every constraint, so a row need not be with its nearest centre, which is what `predict` gives.
    Constraints that cannot all hold raise an `InputError` that names them. With none, it fits as `KMeans` does.

    Parameters
    ----------
    n_clusters : int
    size_min, size_max : int, or a list with an int or None for each cluster, optional
        They count rows, whatever their weights. No cluster is empty.
    weight_min, weight_max : float, or a list with a float or None for each cluster, optional
        They limit the sum of a cluster's `sample_weight`.
    init : str, array of shape (k, d), or callable
        As in `KMeans`.
    n_init : int or "auto"
        How many starts to make; the first is from the best unconstrained centres. "auto" is 16, and falls to 2 as
        the input grows.
    tol : float
        As in `KMeans`. Starts are compared at 1e-4, if that is more, and only the best goes on.
    max_iter, random_state, n_threads
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_, labels_, sizes_, n_iter_, converged_, history_
        As in `KMeans`. Cluster c is the one of the limits at place c, and of the known label c.
    inertia_ : float
        The weighted sum of squared distances from the rows to the centres of their `labels_`.
    """

    _KIND = "constrained"
    _SAVED = ("cluster_centers_", *_RESULT_ATTRIBUTES)
    converged_: bool = field(init=False)
    history_: np.ndarray = field(init=False)

    n_clusters: int = 8
    size_min: Any = None
    size_max: Any = None
    _: KW_ONLY
    weight_min: Any = None
    weight_max: Any = None
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-6
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_threads: int | None = None

    def fit(
        self,
        X: ArrayLike,
        y: object = None,
        sample_weight: ArrayLike | None = None,
        *,
        must_link: Any = None,
        cannot_link: Any = None,
        known_labels: Any = None,
    ) -> Self:
        """Cluster the rows of `X`, of shape (n, d). `y` is ignored.

        Parameters
        ----------
        must_link, cannot_link : pairs of row positions, optional
            Rows that must, or must not, share a cluster.
        known_labels : array of shape (n,), or a dict from row position to label, optional
            The cluster, from 0 to k - 1, that a row must be in. -1, None and NaN leave it open.
        """
        check_start_columns(self.init, X)
        options = self.get_params()
        constraints = {"must_link": must_link, "cannot_link": cannot_link, "known_labels": known_labels}
        result = constrained_kmeans(X, options.pop("n_clusters"), sample_weight=sample_weight, **constraints, **options)
        self._record_columns(X)
        self._record_result(result, _RESULT_ATTRIBUTES)
        return self

    def assign(self, X: ArrayLike, size_min: Any = None, size_max: Any = None) -> np.ndarray:
        """Label a batch of rows with the least inertia that these limits, on the batch alone, allow."""
        self._check_columns(X)
        return limited_labels(X, self.cluster_centers_, size_min, size_max, self.n_threads)
