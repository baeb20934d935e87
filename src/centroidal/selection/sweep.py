"""Clusterings of one set of points for many k, each made from a neighbour's by adding or merging centres."""

from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from centroidal.engine.init.breathing import SearchBudget, breathing_search, local_optimum
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.local_search import LocalSearch
from centroidal.kernels.runtime.host import UNROLL
from centroidal.rows.labelled import means_of

_TOLERANCE = 2e-3
_TRIALS = 3 * UNROLL
_POLISH = SearchBudget(work=1e9, failures=15, tolerance=1e-4)


class Solution(NamedTuple):
    """In the points' units."""

    centers: np.ndarray
    labels: np.ndarray
    costs: np.ndarray
    inertia: float


class Sweep:
    """`found[k]` is the best clustering seen for k. Unless one is pinned, its inertia never rises with k."""

    def __init__(self, points: DensePoints, rng: np.random.Generator) -> None:
        self._points, self._rng = points, rng
        self.found: dict[int, Solution] = {}
        self.polished, self._pinned = {1}, set[int]()
        self._keep(local_optimum(points, points.arrays.rows[:1], 1, _TOLERANCE))

    def climb(self, ks: Iterable[int]) -> None:
        """Reach each k by adding centres where the clustering below it costs most."""
        for k in sorted(ks):
            below = self.found[max(known for known in self.found if known < k)]
            seeds = self._points.more_seeds(below.costs.copy(), k - len(below.centers), _TRIALS, self._rng)
            centers = np.concatenate([below.centers, self._points.arrays.rows[seeds]])
            self._keep(local_optimum(self._points, centers, k, _TOLERANCE))

    def cover(self, ks: Iterable[int]) -> None:
        """Climb to the new ones of `ks`, then come down again, which undoes early choices that turned out badly."""
        new = sorted(set(ks) - self.found.keys())
        self.climb(new)
        for k in reversed(new):
            if above := min((known for known in self.found if known > k), default=None):
                self._come_down(above, k)
        self._restore_order()

    def polish(self, k: int) -> None:
        """Search once for a better optimum at k, and let the k just below it profit."""
        if k in self.polished:
            return
        self.polished.add(k)
        self._keep(
            breathing_search(
                local_optimum(self._points, self.found[k].centers, k, _POLISH.tolerance), _POLISH, self._rng
            )
        )
        if k > 2 and k - 1 in self.found:
            self._come_down(k, k - 1)
        self._restore_order()

    def joined(self, k: int, groups: np.ndarray) -> Solution:
        """The optimum that is reached by joining the clusters of k that have the same number in `groups`."""
        centers = means_of(self.found[k].centers, groups, self._masses(k)).astype(self.found[k].centers.dtype)
        return _solution(local_optimum(self._points, centers, len(centers), _TOLERANCE))

    def pin(self, solution: Solution) -> None:
        """Keep this clustering for its k, even if one with less inertia turns up."""
        self.found[k := len(solution.centers)] = solution
        self._pinned.add(k)
        self.polished.add(k)

    def _masses(self, k: int) -> np.ndarray:
        return np.bincount(self.found[k].labels, self._points.arrays.weights[: len(self._points)], k)

    def _come_down(self, above: int, k: int) -> None:
        centers = _merged(self.found[above].centers, self._masses(above), k)
        self._keep(local_optimum(self._points, centers, k, _TOLERANCE))

    def _restore_order(self) -> None:
        for lower, higher in pairwise(sorted(self.found)):
            if self.found[higher].inertia > self.found[lower].inertia:
                self.climb([higher])

    def _keep(self, search: LocalSearch) -> None:
        k = len(search.centers)
        if k not in self.found or (k not in self._pinned and search.inertia < self.found[k].inertia):
            self.found[k] = _solution(search)


def _solution(search: LocalSearch) -> Solution:
    return Solution(search.centers, search.labels, search.costs, search.inertia)


def _merged(centers: np.ndarray, masses: np.ndarray, k: int) -> np.ndarray:
    """Join the pair that costs least (Ward, 1963) until k are left.

    Just dropping a centre would overprice the halves of a large group, and sacrifice a small group instead.
    """
    centers, masses, is_left = centers.astype(np.float64), masses.clip(min=1e-150), np.ones(len(centers), bool)

    def prices_for(one: int) -> np.ndarray:
        prices = np.square(centers - centers[one]).sum(axis=1) / (1 / masses + 1 / masses[one])
        prices[one] = prices[~is_left] = np.inf
        return prices

    table = np.array([prices_for(one) for one in range(len(centers))])
    for _ in range(len(centers) - k):
        kept, gone = divmod(int(table.argmin()), len(table))
        masses[kept] += masses[gone]
        centers[kept] += (centers[gone] - centers[kept]) * (masses[gone] / masses[kept])
        is_left[gone] = False
        table[gone] = table[:, gone] = np.inf
        table[kept] = table[:, kept] = prices_for(kept)
    return centers[is_left]
