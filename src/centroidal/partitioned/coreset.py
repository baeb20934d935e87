"""The coreset of `engine.init.coreset`, drawn from parts. It holds the rows that a fit in memory draws.

A row's chance follows its weight over all parts, which no part knows. So each part names several times as many
candidates as will be drawn, the tree merges their copies and keeps the best, and a recount gives those their whole
weight. Only a row whose copies are too thinly spread to be a candidate anywhere can be missed. All rows are read once,
for their cost about the rough centres; the other steps use what each part keeps.
"""

import operator
from copy import deepcopy
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from centroidal.arguments import generator, whole_number
from centroidal.engine.init.coreset import PILOT_ROWS, draw, importance_of, priorities, rough_centers
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.kernels.runtime.compiler import read_only
from centroidal.partitioned.parts import Part, Parts
from centroidal.partitioned.stats import CONTENT, DatasetStats, content_of, first_of_each, scan_parts
from centroidal.progress import Event
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import FEW_ROWS, Distinct

_CANDIDATES_PER_ROW = 4
_COUNT_ERROR = 1.1  # far more than the estimate of distinct rows is ever off by
_STAGE = Event("sampling")
_COSTS = "costs"


class Coreset(NamedTuple):
    """Distinct rows whose weights estimate sums over all rows, and the number in the input of one copy of each."""

    rows: DenseRows
    distinct: Distinct
    numbers: np.ndarray
    is_complete: bool
    totals: np.ndarray  # each row's own weight, with that of its copies


class _Candidates(NamedTuple):
    """Distinct rows by rising hash."""

    hashes: np.ndarray
    weights: np.ndarray
    places: np.ndarray  # the part's number above 32 bits of the row's
    labels: np.ndarray  # among the rough centres
    costs: np.ndarray  # there, unweighted

    def only(self, kept: np.ndarray) -> "_Candidates":
        return _Candidates(*(column[kept] for column in self))


class _Rough(NamedTuple):
    centers: np.ndarray
    masses: np.ndarray
    cost: float


class _Lottery(NamedTuple):
    """Picks the `capacity` candidates that a draw by `rng` ranks first: by weight, or by importance if `rough`."""

    capacity: int
    rng: np.random.Generator
    rough: _Rough | None = None

    def importance(self, found: _Candidates) -> np.ndarray:
        if self.rough is None:
            return found.weights
        costs = found.costs * found.weights
        return importance_of(found.weights, found.labels, costs, self.rough.masses, self.rough.cost)

    def of_part(self, part: Part) -> _Candidates:
        hashes, leaders, weights = content_of(part)
        unknown = np.zeros(len(hashes), np.int8)
        labels, costs = (unknown, unknown) if self.rough is None else _costs(part, self.rough.centers)
        best = self._best(_Candidates(hashes, weights, leaders, labels, costs))
        return best._replace(
            weights=best.weights.astype(np.float64), places=best.places.astype(np.int64) | part.number << 32
        )

    def of_both(self, a: _Candidates, b: _Candidates) -> _Candidates:
        both = _Candidates(*map(np.concatenate, zip(a, b, strict=True)))
        order = np.argsort(both.hashes, kind="stable")
        firsts = first_of_each(both.hashes[order])
        weights = np.add.reduceat(both.weights[order], firsts) if len(firsts) else both.weights
        return self._best(both.only(order[firsts])._replace(weights=weights))

    def _best(self, found: _Candidates) -> _Candidates:
        if len(found.hashes) <= self.capacity:
            return found
        ranks = priorities(found.hashes, self.importance(found), deepcopy(self.rng))
        return found.only(np.flatnonzero(ranks <= np.partition(ranks, self.capacity - 1)[self.capacity - 1]))


def weighted_sample(parts: Parts, size: int = FEW_ROWS, k: int = 64, random_state: Any = 0) -> Coreset:
    """At most `size` rows that stand for all, and that keep small far groups when about `k` clusters are sought."""
    size, k = whole_number("size", size, least=128), whole_number("k", k)
    return draw_from_parts(parts, scan_parts(parts), k, size, generator(random_state))


def draw_from_parts(parts: Parts, stats: DatasetStats, k: int, size: int, rng: np.random.Generator) -> Coreset:
    """`draw_coreset`, step for step."""
    if stats.n_distinct <= _COUNT_ERROR * size:
        found = _candidates(parts, _Lottery(size + 1, rng))
        if len(found.hashes) <= size:
            rows = _fetched(parts, found, last=True)
            return Coreset(rows, rows.distinct(), _numbers(stats, found), True, found.weights)
    pilot = _fetched(parts, _drawn(parts, min(PILOT_ROWS, size), rng)[0])
    assert pilot.weights is not None
    centers = rough_centers(pilot, np.arange(len(pilot.values)), pilot.weights, k, rng)
    totals: Any = parts.fold(partial(_rough_totals, centers), operator.add, _STAGE)
    found, own = _drawn(parts, size, rng, _Rough(centers, totals[:-1], float(totals[-1])))
    rows, each = _fetched(parts, found, last=True), np.arange(len(found.hashes), dtype=np.int32)
    distinct = Distinct(each, each, each, found.weights, found.hashes)
    return Coreset(rows, distinct, _numbers(stats, found), False, own)


def _candidates(parts: Parts, lottery: _Lottery) -> _Candidates:
    found = parts.fold(lottery.of_part, lottery.of_both, _STAGE, reads=False)
    assert found is not None
    return found


def _drawn(
    parts: Parts, size: int, rng: np.random.Generator, rough: _Rough | None = None
) -> tuple[_Candidates, np.ndarray]:
    """The drawn rows with the weights that they stand for, and their own."""
    lottery = _Lottery(max(_CANDIDATES_PER_ROW * size, FEW_ROWS), deepcopy(rng), rough)
    found = _candidates(parts, lottery)
    if len(found.hashes) >= lottery.capacity:
        weights: Any = parts.fold(partial(_weights_of, found.hashes), operator.add, _STAGE, reads=False)
        found = found._replace(weights=weights)
    kept, weights = draw(found.hashes, found.weights, lottery.importance(found), size, rng)
    return found.only(kept)._replace(weights=weights), found.weights[kept]


def _weights_of(hashes: np.ndarray, part: Part) -> np.ndarray:
    content = content_of(part)
    if not len(content.hashes):
        return np.zeros(len(hashes))
    places = np.searchsorted(content.hashes[:-1], hashes)
    return np.where(content.hashes[places] == hashes, content.weights[places], 0.0)


def _rough_totals(centers: np.ndarray, part: Part) -> np.ndarray:
    """The weight of each rough cluster, then the cost of all."""
    weights, (labels, costs) = content_of(part).weights, _costs(part, centers)
    return np.append(np.bincount(labels, weights, len(centers)), (costs * weights).sum())


def _costs(part: Part, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    kept = part.recall(_COSTS)
    if kept is None or not np.array_equal(kept[0], centers):
        leaders, own = content_of(part).leaders, np.array(centers)
        labels = labels_of(part.rows, own)
        kept = own, labels.astype(np.int8).take(leaders), part.rows.costs(own, labels).take(leaders)
        part.keep(_COSTS, kept)
    return kept[1:]


def _fetched(parts: Parts, found: _Candidates, last: bool = False) -> DenseRows:
    portions = parts.fold(partial(_rows_at, found.places, last), operator.add, _STAGE, reads=False) or []
    values = np.empty((len(found.places), parts.layout.width), parts.layout.dtype)
    for places, rows in portions:
        values[places] = rows
    return DenseRows(read_only(values), read_only(found.weights), parts.n_threads, parts.layout.spherical)


def _rows_at(places: np.ndarray, last: bool, part: Part) -> list[tuple[np.ndarray, np.ndarray]]:
    if last:
        part.forget(CONTENT, _COSTS)
    own = np.flatnonzero(places >> 32 == part.number)
    return [(own, part.rows.values.take(places[own] & 0xFFFFFFFF, axis=0))] if len(own) else []


def _numbers(stats: DatasetStats, found: _Candidates) -> np.ndarray:
    lengths = [stats.lengths.get(number, 0) for number in range(max(stats.lengths))]
    return np.cumsum([0, *lengths])[found.places >> 32] + (found.places & 0xFFFFFFFF)
