"""The exact silhouette: time grows with the square of the distinct rows, and memory in proportion to them."""

from itertools import pairwise

import numpy as np

from centroidal import progress
from centroidal.kernels.runtime import threads
from centroidal.metrics.points import Points
from centroidal.metrics.spaces import Targets

_SLABS_PER_THREAD = 8  # Each holds a number for every point until it is merged.


def exact_widths(points: Points) -> np.ndarray:
    """The width of every row."""
    targets = Targets(points.space.locate(points.leaders), points.weights, points.bounds)
    own, nearest = np.zeros(len(points.leaders)), np.full(len(points.leaders), np.inf)
    (_each_pair_once if points.space.is_compiled else _each_pair_twice)(points, targets, own, nearest)
    return points.widths(np.arange(len(points.of_row)), own[points.of_row], nearest[points.of_row])


def _each_pair_twice(points: Points, targets: Targets, own: np.ndarray, nearest: np.ndarray) -> None:
    """A user's distances need not be symmetric, nor a user's function safe on threads."""
    for start, stop in points.slabs(points.bounds[0], len(own), len(own)):
        sums = points.space.sums(targets.points[start:stop], targets)
        own[start:stop], nearest[start:stop] = points.own_and_nearest(
            sums, points.data.codes[points.leaders[start:stop]]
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
