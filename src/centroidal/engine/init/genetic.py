"""A genetic algorithm, the long search: a population of clusterings whose centres are crossed.

A child takes both parents' centres and thins them to k, as in Fränti's genetic algorithm (2000), and a short search
follows. It keeps what each parent got right in different regions, which no single cycle can.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from centroidal import progress
from centroidal.engine.init.breathing import SearchBudget, breathing_search, local_optimum
from centroidal.engine.init.local_search import SearchPoints
from centroidal.kernels.runtime import threads

_SIZE = 24
_CHILDREN = 12
_MAX_GENERATIONS = 60
_STALE_GENERATIONS = 10
_CHILD_FAILURES = 3
_TOLERANCE = 1e-6
_NEAR_COPY = 1e-4


class _Member(NamedTuple):
    inertia: float
    centers: np.ndarray
    work: int


def genetic_search(
    points: SearchPoints,
    first: np.ndarray,
    seeds: Callable[[np.random.Generator], np.ndarray],
    work: float,
    rng: np.random.Generator,
    n_threads: int,
) -> np.ndarray:
    """The best centres found from `first` and from further `seeds`, within about `work`."""
    k = len(first)
    budget = SearchBudget(work / (4 * _SIZE), _CHILD_FAILURES, _TOLERANCE)

    def raised(start: Callable[[int, np.random.Generator], np.ndarray], count: int) -> list[_Member]:
        generators = rng.spawn(count)

        def raise_one(number: int) -> _Member:
            own = generators[number]
            found = breathing_search(local_optimum(points, start(number, own), k, _TOLERANCE), budget, own)
            return _Member(found.inertia, found.centers, found.work)

        return threads.each(raise_one, range(count), n_threads)

    def crossed(_: int, own: np.random.Generator) -> np.ndarray:
        return np.concatenate(
            [members[parent].centers for parent in own.choice(len(members), 2, replace=len(members) < 2)]
        )

    members = raised(lambda number, own: seeds(own) if number else first, _SIZE)
    spent, stale = sum(member.work for member in members), 0
    for generation in range(_MAX_GENERATIONS):
        members = _fittest(members)
        if spent > work or stale == _STALE_GENERATIONS:
            break
        progress.report("searching", generation, _MAX_GENERATIONS)
        children = raised(crossed, _CHILDREN)
        spent += sum(child.work for child in children)
        is_better = min(child.inertia for child in children) < members[0].inertia * (1 - _TOLERANCE)
        stale = 0 if is_better else stale + 1
        members += children
    return _fittest(members)[0].centers


def _fittest(members: list[_Member]) -> list[_Member]:
    """The best few, without near copies, which would soon leave nothing to cross."""
    kept: list[_Member] = []
    for member in sorted(members, key=lambda member: member.inertia):
        if not kept or member.inertia > kept[-1].inertia * (1 + _NEAR_COPY):
            kept.append(member)
    return kept[:_SIZE]
