"""Nearest rows: by SciPy's k-d tree in few columns, where it prunes, and by our kernels in more."""

from typing import Any

import numpy as np

from centroidal.engine.lloyd.predict import costs, distances, nearest
from centroidal.methods.sampling import slabs

TREE_COLUMNS = 5


def _tree(points: np.ndarray) -> Any:
    from scipy.spatial import KDTree  # Slow to import.

    return KDTree(points)


def closest(
    rows: np.ndarray, points: np.ndarray, n_threads: int, limit: float = np.inf
) -> tuple[np.ndarray, np.ndarray]:
    """Each row's nearest point and its distance. Past `limit`, the distance may be infinite and the point any."""
    if points.shape[1] > TREE_COLUMNS:
        found = nearest(rows, points, n_threads)
        return found, np.sqrt(costs(rows, points, found, n_threads))
    # The tree's bound excludes itself, and is squared.
    dists, found = _tree(points).query(rows, distance_upper_bound=limit * (1 + 1e-9) + 1e-150, workers=n_threads)
    return found.clip(max=len(points) - 1), dists


def smallest(table: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The places and the values of each row's `count` smallest elements, rising."""
    near = np.argpartition(table, count - 1, axis=1)[:, :count]
    near = np.take_along_axis(near, np.take_along_axis(table, near, axis=1).argsort(axis=1), axis=1)
    return near, np.take_along_axis(table, near, axis=1)


class Neighbours:
    """The nearest of some points to each of them, itself included. With `is_small`, no tree is worth its import."""

    def __init__(self, points: np.ndarray, n_threads: int, is_small: bool = False) -> None:
        self._points, self._n_threads = points, n_threads
        self._tree = _tree(points) if points.shape[1] <= TREE_COLUMNS and not is_small else None

    def of(self, chosen: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """For the points with these numbers, the `count` nearest and their distances, nearest first."""
        found, dists = np.empty((len(chosen), count), np.int32), np.empty((len(chosen), count))
        for slab in slabs(len(chosen), count if self._tree else len(self._points)):
            rows = self._points[chosen[slab]]
            if self._tree:
                dists[slab], found[slab] = self._tree.query(rows, range(1, count + 1), workers=self._n_threads)
            else:
                found[slab], dists[slab] = smallest(distances(rows, self._points, self._n_threads), count)
        return found, dists

    def core_distances(self, weights: np.ndarray, needed: float) -> np.ndarray:
        """How far each point must reach to gather the `needed` weight. It is infinite if there is not that much."""
        n = len(weights)
        reach = np.full(n, np.inf)
        needed *= 1 - 1e-12  # Sums of fractions may fall short by rounding.
        pending = np.arange(n if weights.sum() >= needed else 0)
        count = int(min(n, np.ceil(needed / np.median(weights))))
        while len(pending):
            for slab in slabs(len(pending), count):
                found, dists = self.of(pending[slab], count)
                reach[pending[slab]] = np.where(weights[found].cumsum(axis=1) >= needed, dists, np.inf).min(axis=1)
            pending, count = pending[np.isinf(reach[pending]) & (count < n)], min(n, 4 * count)
        return reach


def links_from(points: np.ndarray, count: int, n_threads: int) -> np.ndarray:
    """For each of a few thousand points, the numbers of the `count` nearest others, nearest first."""
    return Neighbours(points, n_threads, is_small=True).of(np.arange(len(points)), count + 1)[0][:, 1:]


def are_mutual(near: np.ndarray) -> np.ndarray:
    """For each of a row's nearest rows, whether the row is among that one's nearest too."""
    return (near[near] == np.arange(len(near))[:, None, None]).any(axis=2)
