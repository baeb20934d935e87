"""Breathing k-means: a local search that moves centres from where they are least useful to where most needed.

A cycle adds some centres, lets the points settle, removes as many, and keeps the outcome if it is better. The idea is
that of Fritzke's breathing k-means (2020). Here additions are drawn as in k-means++, and points move by Hartigan's
rule, which escapes optima that hold Lloyd's. Work is bounded by counts, so results repeat.
"""

from typing import NamedTuple

import numpy as np

from centroidal import progress
from centroidal.engine.init.local_search import LocalSearch, SearchPoints
from centroidal.kernels.runtime.host import UNROLL

_SETTLING_PASSES = 4
_MAX_PASSES = 200
_NOISE = 0.15  # on the logarithm of each centre's loss, so that cycles do not keep undoing themselves
_DEPTH = 5  # centres moved in a cycle. It falls with each failure, and starts again after 1


class SearchBudget(NamedTuple):
    work: float
    failures: int  # cycles in a row without a real gain
    tolerance: float  # the share of the inertia that counts as a real gain


def local_optimum(
    points: SearchPoints, centers: np.ndarray, k: int, tolerance: float, passes: int = _MAX_PASSES
) -> LocalSearch:
    """The local optimum reached from the best k of `centers`."""
    search = points.local_search(centers, spare=max(0, k + _first_depth(points, k) - len(centers)))
    search.thin(len(centers) - k)
    search.descend(passes, tolerance / 10)
    search.recount()
    return search


def breathing_search(
    best: LocalSearch, budget: SearchBudget, rng: np.random.Generator, reports: bool = False
) -> LocalSearch:
    points, k = best.points, int(best.used.sum())
    depth = first_depth = _first_depth(points, k)
    failures = cycles = 0
    while depth and best.inertia > 0 and failures < budget.failures and best.work < budget.work:
        trial = best.branch()
        # Greedy draws find a group that lacks a centre; plain ones try the less obvious.
        trial.grow(depth, UNROLL if cycles % 2 == 0 else 1, rng)
        trial.descend(_SETTLING_PASSES, 0.0)
        trial.thin(depth, np.exp(_NOISE * rng.standard_normal(len(trial.used))))
        trial.descend(_MAX_PASSES, budget.tolerance / 10, goal=best.inertia)
        if trial.inertia < best.inertia:
            trial.recount()

        if trial.inertia < best.inertia * (1 - budget.tolerance):
            failures = 0
        else:
            failures += 1
            depth = (2 * depth // 3 if depth > _DEPTH else depth - 1) or min(_DEPTH, first_depth)
        best.work, cycles = trial.work, cycles + 1
        if trial.inertia < best.inertia:
            best = trial
        if reports:
            progress.report("searching", min(100, int(100 * best.work / budget.work)), 100)
    return best


def _first_depth(points: SearchPoints, k: int) -> int:
    """How many centres the first cycles move."""
    return min(max(min(_DEPTH, (k + 1) // 2), k // 10), k - 1, len(points) - k)
