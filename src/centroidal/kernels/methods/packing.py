"""A local search that places units under limits on both the rows and the weight of each cluster."""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel

NOBODY = -1


class Packing(NamedTuple):
    """Unit u must stay apart from `cannot_link[bounds[u] : bounds[u + 1]]`. Measure 0 is rows, and measure 1 weight."""

    bounds: np.ndarray
    cannot_link: np.ndarray
    amounts: np.ndarray  # (measures, units)
    limits: np.ndarray  # (measures, least and most, k)


class Fines(NamedTuple):
    loads: np.ndarray  # (measures, k): for each row, or each unit of weight, beyond a limit
    links: np.ndarray  # for each of `Packing.cannot_link`


@inline
def _amount(packing: Packing, measure: int, u: int) -> float:
    return 0.0 if u == NOBODY else packing.amounts[measure, u]


@inline
def _load_fine(packing: Packing, fines: Fines, loads: np.ndarray, c: int, joins: int, leaves: int) -> float:
    """By how much cluster c's fine changes when one unit joins it and another leaves."""
    total = 0.0
    for measure in range(2):
        low, high, before = packing.limits[measure, 0, c], packing.limits[measure, 1, c], loads[measure, c]
        after = before + _amount(packing, measure, joins) - _amount(packing, measure, leaves)
        change = max(after - high, low - after, 0.0) - max(before - high, low - before, 0.0)
        if change != 0:
            total += change * fines.loads[measure, c]  # only then, as a fine may be infinite
    return total


@inline
def _link_fine(packing: Packing, fines: Fines, labels: np.ndarray, u: int, c: int, leaves: int) -> float:
    total = 0.0
    for link in range(packing.bounds[u], packing.bounds[u + 1]):
        if labels[packing.cannot_link[link]] == c and packing.cannot_link[link] != leaves:
            total += fines.links[link]
    return total


@inline
def _move(packing: Packing, labels: np.ndarray, loads: np.ndarray, u: int, to: int) -> None:
    for measure in range(2):
        loads[measure, labels[u]] -= packing.amounts[measure, u]
        loads[measure, to] += packing.amounts[measure, u]
    labels[u] = to


@kernel
def shift_and_swap(
    packing: Packing,
    fines: Fines,
    costs: np.ndarray,
    labels: np.ndarray,
    loads: np.ndarray,
    movers: np.ndarray,
    partners: np.ndarray,
) -> int:
    """Each of `movers` goes to another cluster, or swaps with one of `partners`, if that lowers cost plus fines.

    Returns how many did. `costs` is (units, k).
    """
    moves = 0
    for u in movers:
        source = labels[u]
        stay = costs[u, source] + _link_fine(packing, fines, labels, u, source, NOBODY)
        leaving = _load_fine(packing, fines, loads, source, NOBODY, u) - stay
        least, to, partner = 0.0, source, NOBODY
        for c in range(costs.shape[1]):
            change = leaving + costs[u, c] + _load_fine(packing, fines, loads, c, u, NOBODY)
            change += _link_fine(packing, fines, labels, u, c, NOBODY)
            if c != source and change < least:
                least, to = change, c
        for v in partners:
            c = labels[v]
            if c == source:
                continue
            change = (costs[u, c] - stay) + (costs[v, source] - costs[v, c])
            change += _load_fine(packing, fines, loads, source, v, u) + _load_fine(packing, fines, loads, c, u, v)
            change += _link_fine(packing, fines, labels, u, c, v) + _link_fine(packing, fines, labels, v, source, u)
            change -= _link_fine(packing, fines, labels, v, c, NOBODY)
            if change < least:
                least, to, partner = change, c, v
        if to != source:
            _move(packing, labels, loads, u, to)
            if partner != NOBODY:
                _move(packing, labels, loads, partner, source)
            moves += 1
    return moves
