"""Measures of the scatter about cluster means. They take linear time, and favour round clusters."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import inf
from typing import Any, NamedTuple

import numpy as np

from centroidal.errors import InputError
from centroidal.metrics.inputs import Labelled, encode, require_two
from centroidal.rows.blocks import block_weights, blocks, located
from centroidal.rows.checks import is_dask
from centroidal.rows.dense import DenseRows

_BLOCK_ELEMENTS = 1 << 17
_FAN_IN = 8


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


def _offsets(data: Labelled, anchors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Blocks of rows less their cluster's anchor, with their codes and weights."""
    n, d = data.rows.values.shape
    step = max(_BLOCK_ELEMENTS // d, len(anchors))
    for start in range(0, n, step):
        codes = data.codes[start : start + step].clip(0).astype(np.intp)  # Rows in no cluster weigh nothing.
        yield data.rows.values[start : start + step] - anchors[codes], codes, data.weights[start : start + step]


class Moments(NamedTuple):
    """For each cluster its weight, its mean as a row and a shift from that, and its squared distances to the mean."""

    clusters: np.ndarray
    sizes: np.ndarray
    anchors: np.ndarray
    shifts: np.ndarray
    squares: np.ndarray

    def offsets(self) -> np.ndarray:
        """Each cluster's mean less the overall mean."""
        means = self.anchors - self.anchors[self.sizes.argmax()] + self.shifts
        return means - np.average(means, axis=0, weights=self.sizes)


def moments_of(data: Labelled) -> tuple[Moments, np.ndarray]:
    """With them comes each cluster's weighted sum of plain distances to its mean."""
    k, d = len(data.clusters), data.rows.values.shape[1]
    # Sums are taken about a row of each cluster, so that an offset costs no digits.
    members, weighty = np.empty(k, np.intp), np.flatnonzero(data.weights)
    members[data.codes[weighty]] = weighty
    if not isinstance(data.rows, DenseRows):
        from centroidal.metrics.sparse import anchored_means  # here, so that dense rows start no later

        anchors, shifts = anchored_means(data, members)
        costs = data.rows.costs(anchors + shifts, data.codes.clip(0))
        sums = [np.bincount(data.codes.clip(0), data.weights * each, k) for each in (costs, np.sqrt(costs))]
        return Moments(data.clusters, data.sizes, anchors, shifts, sums[0]), sums[1]
    anchors, shifts = data.rows.values[members].astype(np.float64), np.zeros((k, d))
    for offsets, codes, weights in _offsets(data, anchors):
        places = codes[:, None] * d + np.arange(d)
        shifts += np.bincount(places.ravel(), (offsets * weights[:, None]).ravel(), k * d).reshape(k, d)
    shifts /= data.sizes[:, None]
    squares, lengths = np.zeros(k), np.zeros(k)
    for offsets, codes, weights in _offsets(data, anchors):
        offsets -= shifts[codes]
        costs = np.einsum("ij,ij->i", offsets, offsets)
        squares += np.bincount(codes, weights * costs, k)
        lengths += np.bincount(codes, weights * np.sqrt(costs), k)
    return Moments(data.clusters, data.sizes, anchors, shifts, squares), lengths


def blockwise_moments(X: Any, labels: Any, sample_weight: Any) -> Moments:
    """Found block by block, and merged as a tree (Chan and others, 1979)."""
    import dask

    from centroidal.rows.cluster_watch import computed

    triples = blocks(X, labels=labels, sample_weight=sample_weight)
    level = [dask.delayed(_of_block)(number, *triple) for number, triple in enumerate(triples)]
    while len(level) > 1:
        level = [dask.delayed(_merged)(*level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
    if (moments := computed(level[0])) is None:
        raise InputError("X has no rows of positive weight. Give at least one.")
    return moments


def _of_block(number: int, rows: Any, labels: Any, weights: Any) -> Moments | None:
    with located(f"partition {number}"):
        if not len(rows) and not np.size(labels):
            return None
        weights = block_weights(weights, len(rows))
        if weights is not None and not weights.any():
            return None
        return moments_of(Labelled.checked(rows, labels, weights, n_threads=1))[0]


def _merged(*blocks: Moments | None) -> Moments | None:
    if not (present := [block for block in blocks if block]):
        return None
    every = Moments(*map(np.concatenate, zip(*present, strict=True)))
    clusters, codes = encode(every.clusters, "labels")
    sizes, anchors = np.bincount(codes, every.sizes), np.empty((len(clusters), every.anchors.shape[1]))
    anchors[codes] = every.anchors
    offsets, shifts = every.anchors - anchors[codes] + every.shifts, np.zeros_like(anchors)
    np.add.at(shifts, codes, offsets * (every.sizes / sizes[codes])[:, None])
    squares = np.bincount(codes, every.squares + every.sizes * np.square(offsets - shifts[codes]).sum(axis=1))
    return Moments(clusters, sizes, anchors, shifts, squares)
