"""Rousseeuw's silhouette: how much nearer a row is to its own cluster than to the next, from -1 to 1."""

from dataclasses import dataclass
from itertools import pairwise
from math import fsum
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.arguments import generator
from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE
from centroidal.metrics.inputs import Labelled, require_two
from centroidal.metrics.points import Metric, Points, Space, Targets, own_and_nearest, widths_from
from centroidal.metrics.sampled import QUICK_WORK, estimate, estimate_pairs
from centroidal.rows.dense import DenseRows

_SLABS_PER_THREAD = 8  # Each holds a number for every point until it is merged.


@dataclass(frozen=True, eq=False)
class Silhouette:
    """The mean silhouette width, overall and for each cluster.

    Attributes
    ----------
    score : float
    standard_error : float
        Of an estimated score; 0.0 if `exact`.
    clusters, cluster_scores : ndarray of shape (k,)
        The sorted labels, and the mean width of each.
    rows, values, labels : ndarray
        The rows that were scored, their widths and their labels: all rows if `exact`, or else the sample, in which
        a row may recur and small clusters have more than their share.
    """

    score: float
    standard_error: float
    exact: bool
    clusters: np.ndarray
    cluster_scores: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    labels: np.ndarray

    def __repr__(self) -> str:
        kind = "exact" if self.exact else f"estimated, standard error {self.standard_error:.2g}"
        return f"<Silhouette {self.score:.4f} ({kind}), {len(self.clusters)} clusters>"


def silhouette(
    X: Any,
    labels: Any,
    *,
    metric: Metric = "euclidean",
    sample_weight: Any = None,
    exact: bool | None = None,
    random_state: int | None = 0,
    n_threads: int | None = None,
) -> Silhouette:
    """The silhouette, exact or estimated; the result says which.

    Parameters
    ----------
    X : array or sparse matrix of shape (n, d), or (n, n) for a precomputed metric
    labels : numbers or text, one for each row
    metric : "euclidean", "manhattan", "cosine", "precomputed", or a function of two rows
    sample_weight : whole numbers act as repeated rows
    exact : by default, exact where that is quick. False asks for the estimate, sampled within each cluster.
    """
    if exact not in (None, True, False):
        raise InputError(f"exact must be True, False or None, not {exact!r}.")
    rng = generator(random_state)
    data = Labelled.checked(X, labels, sample_weight, n_threads)
    require_two(len(data.clusters), "The silhouette")
    if isinstance(data.rows, DenseRows):
        space = Space(data.rows.values, metric)
    else:
        from centroidal.metrics.sparse import SparseSpace  # here, so that dense rows start no later

        space = SparseSpace.of(data.rows.values, metric)
    points = Points.merged(space, data)
    if exact is None:
        exact = _exact_is_cheap(points)

    if exact:
        rows, values, error = np.arange(len(data.codes)), exact_widths(points), 0.0
        terms = values * data.weights
        rising = terms.argsort()  # Order decides the rounding.
        scores = np.bincount(data.codes[rising].clip(0), terms[rising]) / points.sizes
    else:
        rows, values, scores, error = estimate(points, rng)
    score = fsum(scores * points.sizes) / fsum(points.sizes)
    return Silhouette(score, error, bool(exact), data.clusters, scores, rows, values, data.labels[rows])


def _exact_is_cheap(points: Points) -> bool:
    if points.space.metric == "precomputed":  # It takes one look at what the user has already computed.
        return True
    pairs = len(points.leaders) ** 2
    if points.space.is_compiled:
        # Each pair is measured once, but each cluster pads its last tile.
        pairs = (pairs + TILE * len(points.sizes) * len(points.leaders)) // 2
    return pairs <= max(QUICK_WORK // points.space.pair_work, estimate_pairs(points))


def silhouette_samples(
    X: Any, labels: Any, *, metric: Metric = "euclidean", sample_weight: Any = None, n_threads: int | None = None
) -> np.ndarray:
    """The exact width of every row. The arguments are those of `silhouette`."""
    return silhouette(X, labels, metric=metric, sample_weight=sample_weight, exact=True, n_threads=n_threads).values


def silhouette_score(
    X: Any, labels: Any, *, metric: Metric = "euclidean", sample_weight: Any = None, n_threads: int | None = None
) -> float:
    """The exact mean width. The arguments are those of `silhouette`."""
    return silhouette(X, labels, metric=metric, sample_weight=sample_weight, exact=True, n_threads=n_threads).score


def score_by_table(table: np.ndarray, labels: np.ndarray, weights: np.ndarray) -> float:
    """The mean width from the distances between all rows, unchecked. No weight may be zero."""
    clusters, codes = np.unique(labels, return_inverse=True)
    members = (codes == np.arange(len(clusters))[:, None]) * weights
    sizes = members.sum(axis=1)
    widths = widths_from(*own_and_nearest(members @ table, codes, sizes), sizes[codes], weights)
    return float(np.average(widths, weights=weights))


def exact_widths(points: Points) -> np.ndarray:
    """The width of every row. Time grows with the square of the distinct rows, and memory in proportion to them."""
    targets = Targets(points.space.locate(points.leaders), points.weights, points.bounds)
    own, nearest = np.zeros(len(points.leaders)), np.full(len(points.leaders), np.inf)
    (_each_pair_once if points.space.is_compiled else _each_pair_twice)(points, targets, own, nearest)
    return points.widths(np.arange(len(points.of_row)), own[points.of_row], nearest[points.of_row])


def _each_pair_twice(points: Points, targets: Targets, own: np.ndarray, nearest: np.ndarray) -> None:
    """A user's distances need not be symmetric, nor a user's function safe on threads."""
    for start, stop in points.slabs(points.bounds[0], len(own), len(own)):
        sums = points.space.sums(targets.points[start:stop], targets)
        own[start:stop], nearest[start:stop] = own_and_nearest(
            sums, points.data.codes[points.leaders[start:stop]], points.sizes
        )


def _each_pair_once(points: Points, targets: Targets, own: np.ndarray, nearest: np.ndarray) -> None:
    """Measure each slab of a cluster against itself and all later points, and merge the slabs in order."""
    bounds, sizes, n_threads = points.bounds, points.sizes, points.data.rows.n_threads
    slabs = [slab for first, end in pairwise(bounds.tolist()) for slab in points.slabs(first, end, len(own))]

    def measure(start: int, stop: int) -> tuple[int, np.ndarray, np.ndarray, np.ndarray]:
        cluster = int(bounds.searchsorted(start, "right")) - 1
        later = targets._replace(bounds=bounds[cluster:].clip(start))
        sums, back = points.space.sums_both_ways(targets.points[start:stop], targets.weights[start:stop], later)
        return cluster, sums[0].copy(), (sums[1:] / sizes[cluster + 1 :, None]).min(axis=0, initial=np.inf), back

    to_cluster = np.zeros(len(own))  # from each later point to the slabs of this cluster so far
    at_once = _SLABS_PER_THREAD * n_threads
    for first in range(0, len(slabs), at_once):
        progress.report("silhouette", first, len(slabs))
        wave = slabs[first : first + at_once]
        for (start, stop), found in zip(wave, threads.run(measure, wave, n_threads), strict=True):
            cluster, within, beyond, back = found
            own[start:stop] = within + to_cluster[start:stop]
            np.minimum(nearest[start:stop], beyond, out=nearest[start:stop])
            to_cluster[stop:] += back[stop:]
            if stop == bounds[cluster + 1]:
                np.minimum(nearest[stop:], to_cluster[stop:] / sizes[cluster], out=nearest[stop:])
                to_cluster[stop:] = 0
