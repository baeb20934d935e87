"""Measures of the scatter about cluster means. They take linear time, and favour round clusters."""

from dataclasses import dataclass
from math import inf
from typing import Any

import numpy as np

from centroidal.metrics.inputs import Labelled, require_two
from centroidal.metrics.moments import blockwise_moments, moments_of
from centroidal.rows.checks import is_dask


@dataclass(frozen=True, eq=False)
class SumsOfSquares:
    """Squared distances within clusters, between them and in total: `tss == wss + bss`, for each cluster too.

    Attributes
    ----------
    clusters, sizes : ndarray of shape (k,)
        The sorted labels, and the total weight of each.
    cluster_wss, cluster_bss, cluster_tss : ndarray of shape (k,)
    """

    clusters: np.ndarray
    sizes: np.ndarray
    cluster_wss: np.ndarray
    cluster_bss: np.ndarray

    @property
    def cluster_tss(self) -> np.ndarray:
        return self.cluster_wss + self.cluster_bss

    @property
    def wss(self) -> float:
        return float(self.cluster_wss.sum())

    @property
    def bss(self) -> float:
        return float(self.cluster_bss.sum())

    @property
    def tss(self) -> float:
        return self.wss + self.bss


def sums_of_squares(X: Any, labels: Any, *, sample_weight: Any = None) -> SumsOfSquares:
    """WSS, BSS and TSS. For a converged k-means, WSS is the inertia. `X` may be a Dask array or data frame."""
    if is_dask(X):
        moments = blockwise_moments(X, labels, sample_weight)
    else:
        moments = moments_of(Labelled.checked(X, labels, sample_weight, None))[0]
    between = moments.sizes * np.square(moments.offsets()).sum(axis=1)
    return SumsOfSquares(moments.clusters, moments.sizes, moments.squares, between)


def calinski_harabasz(X: Any, labels: Any, *, sample_weight: Any = None) -> float:
    """BSS / (k - 1) over WSS / (n - k). Higher is better, and it is infinite if every row is at its centre."""
    sums = sums_of_squares(X, labels, sample_weight=sample_weight)
    k = len(sums.clusters)
    require_two(k, "The Calinski-Harabasz index")
    if sums.wss == 0:
        return inf if sums.bss else 0.0
    # Weights that are shares, not counts, would leave no degrees of freedom.
    n = float(max(sums.sizes.sum(), 0 if sample_weight is None else np.count_nonzero(sample_weight)))
    return sums.bss / sums.wss * (n - k) / (k - 1)


def davies_bouldin(X: Any, labels: Any, *, sample_weight: Any = None) -> float:
    """The mean over clusters of the worst ratio of two clusters' radii to the distance between their means.

    Lower is better, and it is infinite if two clusters have the same mean.
    """
    data = Labelled.checked(X, labels, sample_weight, None)
    require_two(len(data.clusters), "The Davies-Bouldin index")
    moments, lengths = moments_of(data)
    means = moments.offsets()
    radii, worst = lengths / data.sizes, np.zeros(len(means))
    for at in range(1, len(means)):
        distances = np.linalg.norm(means[:at] - means[at], axis=1)
        ratios = np.divide(radii[:at] + radii[at], distances, out=np.full(at, inf), where=distances > 0)
        worst[:at], worst[at] = np.maximum(worst[:at], ratios), ratios.max()
    return float(worst.mean())
