"""`TrimmedKMeans`: k-means that sets the farthest rows aside."""

from dataclasses import KW_ONLY, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from centroidal.arguments import generator, thread_count
from centroidal.engine.init.seeding import cluster_count
from centroidal.engine.lloyd.predict import costs, nearest, weighted_total
from centroidal.engine.options import LloydOptions
from centroidal.engine.result import StopReason
from centroidal.errors import InputError, warn_if_fewer
from centroidal.estimators.base import with_parameters
from centroidal.estimators.centers import RESULT_ATTRIBUTES, CenterModel
from centroidal.methods.trimmed import label, trimmed
from centroidal.progress import narrated
from centroidal.rows.checks import check_start_columns
from centroidal.rows.dense import DenseRows


@with_parameters
class TrimmedKMeans(CenterModel):
    """K-means in which the rows farthest from their centres are outliers: they get the label -1 and move no centre.

    Parameters
    ----------
    n_clusters : int
    trim : float
        The share of the rows, or of their weight, to set aside: from 0 to below 1. Rows that are equally far stay
        together, so a little less may go.
    init : "k-means++" or array of shape (k, d)
        Seed and search with the outliers' pull capped, or start from these centres, which keep their order.
    n_init : int
        How many fits to make. The best is kept.
    max_iter, tol, algorithm, random_state, n_threads, verbose
        As in `KMeans`. The variance behind `tol` leaves the outliers out.

    Attributes
    ----------
    cutoff_ : float
        The greatest squared distance from a row that was kept to its centre. `predict` gives -1 beyond it.
    cluster_centers_, labels_, inertia_, sizes_, n_iter_, converged_, stop_reason_, history_
        As in `KMeans`. The inertia and the sizes leave the outliers out.
    n_features_in_, feature_names_in_
    """

    _KIND = "trimmed"
    _SAVED = ("cluster_centers_", "cutoff_", *RESULT_ATTRIBUTES)
    converged_: bool = field(init=False)
    stop_reason_: StopReason = field(init=False)
    history_: np.ndarray = field(init=False)
    cutoff_: float = field(init=False)

    n_clusters: int = 8
    _: KW_ONLY
    trim: float = 0.05
    init: Any = "k-means++"
    n_init: int = 1
    max_iter: int = 300
    tol: float = 1e-4
    algorithm: str = "auto"
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_threads: int | None = None
    verbose: int = 0

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`, of shape (n, d). `y` is ignored."""
        options = LloydOptions(self.max_iter, self.tol, algorithm=self.algorithm)
        check_start_columns(self.init, X)
        rows = DenseRows.checked(X, sample_weight, thread_count(self.n_threads))
        k, rng = cluster_count(self.n_clusters, rows), generator(self.random_state)
        with narrated(self.verbose):
            result, cutoff, _ = trimmed(rows, k, self.trim, self.init, self.n_init, options, rng)
        warn_if_fewer(len(result.centers), k, "X, less its outliers,")
        self._record_columns(X)
        self._record_result(result)
        self.cutoff_ = cutoff
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Each row's nearest centre, or -1 if it is farther than any row that the fit kept."""
        self._check_columns(X)
        return label(X, self.cluster_centers_, self.cutoff_, self.n_threads)

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X`, in which an outlier costs `cutoff_`. `y` is ignored."""
        self._check_columns(X)
        labels = nearest(X, self.cluster_centers_, n_threads=self.n_threads)
        capped = np.minimum(costs(X, self.cluster_centers_, labels, n_threads=self.n_threads), self.cutoff_)
        return -weighted_total(capped, sample_weight)

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        if not self.cutoff_ >= 0:
            raise InputError(f"its cutoff is {self.cutoff_}")
