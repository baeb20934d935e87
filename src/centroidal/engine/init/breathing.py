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

# Cycles take these in turn. Greedy draws find a group that lacks a centre; plain ones try the less obvious.
_TRIALS_AND_PASSES = (UNROLL, 4), (1, 3), (UNROLL, 2)
_MAX_PASSES = 200
_CYCLE_WORK = 300_000  # beside that of its passes
_NOISE = 0.15  # on the logarithm of each centre's loss, so that cycles do not keep undoing themselves
# Centres moved in a cycle. The number falls with each failure, and below the least it starts again from the most.
_SHALLOW, _DEPTH, _DEEP = 3, 5, 8
_RETURN = 1.5  # failures that a cycle counts for if it comes back to the same optimum
_ROUNDING = 3e-7  # of an inertia that is only kept track of


class SearchBudget(NamedTuple):
    work: float
    failures: int  # cycles in a row without a real gain
    tolerance: float  # the share of the inertia that counts as a real gain
    patience: float = np.inf  # fewer failures that will do, once `least_work` is done
    least_work: float = 0.0


def local_optimum(
    points: SearchPoints, centers: np.ndarray, k: int, tolerance: float, passes: int = _MAX_PASSES
) -> LocalSearch:
    """The local optimum reached from the best k of `centers`."""
    search = points.local_search(centers, spare=max(0, k + _deepest(points, k) - len(centers)))
    search.thin(len(centers) - k)
    search.descend(passes, tolerance / 10)
    search.recount()
    return search


def breathing_search(
    best: LocalSearch, budget: SearchBudget, rng: np.random.Generator, reports: bool = False
) -> LocalSearch:
    points, k = best.points, int(best.used.sum())
    depth = min(max(min(_DEPTH, (k + 1) // 2), k // 10), _deepest(points, k))
    failures, cycles, doubt = 0, 0, budget.patience
    while depth and best.inertia > 0 and failures < budget.failures and best.work < budget.work:
        if doubt <= 0 and best.work >= budget.least_work:
            break
        trial = best.branch()
        n_trials, passes = _TRIALS_AND_PASSES[cycles % len(_TRIALS_AND_PASSES)]
        trial.grow(depth, n_trials, rng)
        trial.descend(passes, 0.0)
        trial.thin(depth, rng.lognormal(0.0, _NOISE, len(trial.used)))
        trial.descend(_MAX_PASSES, budget.tolerance / 10, goal=best.inertia)
        is_better = trial.inertia < best.inertia * (1 - _ROUNDING)
        if is_better:
            trial.recount()

        if trial.inertia < best.inertia * (1 - budget.tolerance):
            failures, doubt = 0, budget.patience
        else:
            failures += 1
            doubt -= _RETURN if trial.inertia < best.inertia * (1 + budget.tolerance) else 1
            depth = 2 * depth // 3 if depth > _DEPTH else depth - 1
            if depth < _SHALLOW:
                depth = min(_DEEP, _deepest(points, k))
        trial.work += _CYCLE_WORK
        best.work, cycles = trial.work, cycles + 1
        if is_better and trial.inertia < best.inertia:
            best = trial
        if reports:
            progress.report("searching", min(100, int(100 * best.work / budget.work)), 100)
    return best


def _deepest(points: SearchPoints, k: int) -> int:
    """The most centres that a cycle moves."""
    return min(max(_DEEP, k // 10), k - 1, len(points) - k)
