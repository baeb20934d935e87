"""K-medoids: the k rows with the least weighted sum of distances from each row to the nearest of them.

Tiny inputs are solved by trying every choice. Others get FasterPAM, shaken and repeated. Large ones get that on a
sample, and then swaps with drawn rows and each cluster's most central ones, priced on all rows. There,
some other single swap may still gain a little.

FasterPAM (Schubert and Rousseeuw, 2021, doi:10.1016/j.is.2021.101804): swap a medoid as soon as a row would gain.

A pass over all candidates costs n x n steps whatever k is, so large inputs need a sample or a short list.
"""

from copy import copy
from itertools import chain, combinations
from math import comb
from typing import NamedTuple, Self

import numpy as np

from centroidal import progress
from centroidal.engine.init.coreset import draw
from centroidal.engine.init.plusplus import drawn_by
from centroidal.errors import warn_if_fewer
from centroidal.kernels.methods.medoids import TALLIES, first_swap
from centroidal.kernels.runtime.tiles import padded
from centroidal.methods.dissimilarity import SLAB_ELEMENTS, Dissimilarity
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import members_of

KEPT_ROWS = 3072  # the table of so many takes 75 MB
_MIN_GAIN = 1e-12  # of the cost; less may be rounding
_MIN_BLOCK = 4
_EXHAUSTIVE_WORK = 2e7  # distances looked at, as below
_SEARCH_WORK = _ROUND_WORK = 1.2e8
_DRAWING_ROUNDS = 4
_MAX_FAILURES = 30
_MAX_ROUGH_MEDOIDS = 64
_PROBES, _SHORT_LIST, _CANDIDATES = 128, 256, 128
_MIN_CANDIDATES_EACH = 4
_TOLERANCE = 1e-4


class DistanceCache:
    """Weighted rows, known by their place here. The table of their distances is kept if it is small."""

    def __init__(self, space: Dissimilarity, rows: np.ndarray, weights: np.ndarray) -> None:
        self.space, self.rows, self.weights = space, rows, weights
        self.kept = space.table(space.locate(rows), rows) if len(rows) <= KEPT_ROWS else None

    def __len__(self) -> int:
        return len(self.rows)

    def table(self, sources: np.ndarray, targets: np.ndarray | None = None) -> np.ndarray:
        """Distances of shape (sources, targets). Without targets: to all rows, and filler up to a whole tile."""
        if self.kept is not None:
            return self.kept[sources] if targets is None else self.kept[sources[:, None], targets]
        points = self.space.locate(self.rows[sources])
        if targets is None:
            return self.space.table(points, self.rows)
        return self.space.table(points, self.rows[targets])[:, : len(targets)]

    def distances(self, source: int) -> np.ndarray:
        return self.table(np.array([source]))[0, : len(self)]


class FasterPam:
    """Medoids, with each row's distances to the nearest two."""

    def __init__(self, cache: DistanceCache, medoids: np.ndarray) -> None:
        n, width = len(cache), padded(len(cache))
        self.cache, self.medoids = cache, medoids.copy()
        self.work = 0  # distances looked at
        self._weights = np.pad(cache.weights, (0, width - n))
        self._distances, self._tallies = np.zeros((2, width)), np.zeros(width, np.uint32)
        self._seconds = np.zeros(n, np.int32)
        self._look_up(np.arange(n))

    @property
    def labels(self) -> np.ndarray:
        return self._tallies[: len(self.cache)] // TALLIES

    @property
    def costs(self) -> np.ndarray:
        return self._distances[0, : len(self.cache)] * self.cache.weights

    def branch(self) -> Self:
        twin = copy(self)
        for name in ("medoids", "_distances", "_tallies", "_seconds"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def descend(self) -> None:
        """Go round the rows until a whole round brings no swap."""
        n, kept = len(self.cache), self.cache.kept
        if kept is None:
            while self.offer(np.arange(n)):
                pass
            return
        at, idle = 0, 0
        while idle < n:
            stop = min(n, at + n - idle)
            found, medoid = self._first_swap(kept, at, stop)
            if medoid >= 0:
                self.swap(medoid, found, kept[found, :n])
            at, idle = ((found + 1) % n, 0) if medoid >= 0 else (stop % n, idle + stop - at)

    def offer(self, candidates: np.ndarray) -> int:
        """Try each candidate once, and return how many became medoids."""
        n, count = len(self.cache), 0
        size = max(_MIN_BLOCK, 2 * SLAB_ELEMENTS // n)
        for start in range(0, len(candidates), size):
            block = candidates[start : start + size]
            table, at = self.cache.table(block), 0
            while at < len(block):
                at, medoid = self._first_swap(table, at, len(block))
                if medoid >= 0:
                    self.swap(medoid, block[at], table[at, :n])
                    count += 1
                at += 1
            del table
        return count

    def swap(self, medoid: int, row: int, distances: np.ndarray) -> None:
        """Put `row`, which has these distances to all rows, in the place of a medoid."""
        self.medoids[medoid] = row
        is_touched = (self.labels == medoid) | (self._seconds == medoid)
        self._look_up(np.flatnonzero(is_touched | (distances < self._distances[1, : len(distances)])))

    def _first_swap(self, table: np.ndarray, start: int, stop: int) -> tuple[int, int]:
        space = np.empty(len(self._weights)), np.empty(TALLIES * len(self.medoids))
        rows = self._weights, *self._distances, self._tallies
        found, medoid = first_swap(table, start, stop, *rows, _MIN_GAIN * self.cost, *space)
        self.work += (found - start + 1) * len(self._weights)
        return found, medoid

    def _look_up(self, rows: np.ndarray) -> None:
        size = -(-SLAB_ELEMENTS // len(self.medoids))
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            table, columns = self.cache.table(self.medoids, part), np.arange(len(part))
            labels = table.argmin(axis=0)
            self._tallies[part], self._distances[0, part] = labels * TALLIES + part % TALLIES, table[labels, columns]
            table[labels, columns] = np.inf
            self._seconds[part] = seconds = table.argmin(axis=0)
            self._distances[1, part] = table[seconds, columns]
        self.cost = float(self.costs.sum())


class Medoids(NamedTuple):
    rows: np.ndarray
    labels: np.ndarray
    inertia: float
    sizes: np.ndarray


def find_medoids(
    space: Dissimilarity, weights: np.ndarray | None, k: int, n_init: int, rng: np.random.Generator
) -> Medoids:
    """The best of `n_init` searches, with clusters numbered by falling weight."""
    cache = _distinct(space, weights)
    n = len(cache)
    if n <= k:
        medoids = np.arange(n)
    elif n <= KEPT_ROWS and comb(n, k) * k * n <= _EXHAUSTIVE_WORK:
        medoids = _best_of_all(cache, k)
    else:
        solve = _searched if n <= max(KEPT_ROWS, 2 * k) else _sampled
        medoids = min((solve(cache, k, rng) for _ in range(n_init)), key=lambda found: found.cost).medoids
    result = _numbered(space, weights, cache, np.sort(medoids))
    warn_if_fewer(len(result.rows), k, "Under this metric, X")
    return result


def _distinct(space: Dissimilarity, weights: np.ndarray | None) -> DistanceCache:
    """One weighted copy of each row, in an order that their content decides."""
    distinct = DenseRows(space.values, weights, space.n_threads).distinct()
    rows, merged = distinct.leaders, distinct.weights
    if space.metric == "precomputed":  # its columns move with its rows
        order = _sums(space, rows, rows, merged).argsort(kind="stable")
        rows, merged = rows[order], merged[order]
    return DistanceCache(space, rows, merged)


def _sums(space: Dissimilarity, sources: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each source's weighted sum of distances to the targets."""
    sums = np.zeros(len(sources))
    for part, table in space.slabs(space.locate(sources), targets):
        sums += np.einsum("ij,j->i", table, weights[part])
    return sums


def _best_of_all(cache: DistanceCache, k: int) -> np.ndarray:
    n = len(cache)
    choices = np.fromiter(chain.from_iterable(combinations(range(n), k)), np.intp).reshape(-1, k)
    costs = [
        np.einsum("ij,j->i", cache.table(part.ravel()).reshape(len(part), k, -1).min(axis=1)[:, :n], cache.weights)
        for part in np.array_split(choices, 1 + choices.size * n // 100_000)
    ]
    return choices[np.concatenate(costs).argmin()]


def _seeds(cache: DistanceCache, k: int, rng: np.random.Generator) -> np.ndarray:
    """As in k-means++, each is drawn in proportion to its distance from those before."""
    seeds, nearest = [drawn_by(cache.weights, 1, rng)[0]], np.full(len(cache), np.inf)
    while len(seeds) < k:
        np.minimum(nearest, cache.distances(seeds[-1]), out=nearest)
        seeds.append(drawn_by(nearest * cache.weights, 1, rng)[0])
    return np.array(seeds)


def _searched(cache: DistanceCache, k: int, rng: np.random.Generator) -> FasterPam:
    """A local optimum, then repeatedly: throw some medoids to far rows, descend, and keep the outcome if better."""
    best = FasterPam(cache, _seeds(cache, k, rng))
    best.descend()
    failures = 0
    while k > 1 and best.cost and failures < _MAX_FAILURES and best.work < _SEARCH_WORK:
        progress.report("searching", int(100 * best.work / _SEARCH_WORK), 100)
        trial = best.branch()
        for medoid in rng.choice(k, rng.integers(2, max(min(k, 5), k // 5) + 1), replace=False):
            row = drawn_by(trial.costs, 1, rng)[0]
            trial.swap(medoid, row, cache.distances(row))
        trial.descend()
        best.work, failures = trial.work, failures + 1
        if trial.cost < best.cost * (1 - 1e-12):
            best, failures = trial, 0
    return best


def _sampled(cache: DistanceCache, k: int, rng: np.random.Generator) -> FasterPam:
    n_rough = min(k, _MAX_ROUGH_MEDOIDS)
    labels, importance = cache.space.nearest(cache.space.locate(cache.rows[_seeds(cache, n_rough, rng)]), cache.rows)
    importance *= cache.weights
    importance /= importance.sum() or 1.0
    importance += cache.weights / (n_rough * np.bincount(labels, cache.weights))[labels]
    kept, weights = _draw(cache.weights, importance, max(KEPT_ROWS, 2 * k), rng)
    del labels, importance

    medoids = kept[_searched(DistanceCache(cache.space, cache.rows[kept], weights), k, rng).medoids]
    swaps, rounds = FasterPam(cache, medoids), 0
    # Central rows only fine-tune. Rows drawn from anywhere can also move a medoid to another region.
    n_drawn = int(_ROUND_WORK / (len(cache) * (1 + cache.space.values.shape[1] / 16)))
    while True:
        before, rounds = swaps.cost, rounds + 1
        if rounds <= _DRAWING_ROUNDS:
            swaps.offer(rng.permutation(len(cache))[:n_drawn])
        swaps.offer(_central_rows(swaps, rng))
        progress.report("passes", rounds, None, swaps.cost)
        if swaps.cost >= before * (1 - _TOLERANCE):
            return swaps


def _draw(
    weights: np.ndarray, importance: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    if len(weights) <= size:
        return np.arange(len(weights)), weights
    return draw(rng.integers(2**64, size=len(weights), dtype=np.uint64), weights, importance, size, rng)


def _central_rows(swaps: FasterPam, rng: np.random.Generator) -> np.ndarray:
    """The rows nearest to the rest of their cluster: listed by a few probes, then ranked by all its rows."""
    cache, labels = swaps.cache, swaps.labels
    space, each = cache.space, max(_MIN_CANDIDATES_EACH, _CANDIDATES // len(swaps.medoids))
    found, ranks = [], []
    for members in members_of(labels):
        rows, weights = cache.rows[members], cache.weights[members]
        if len(members) > _SHORT_LIST:
            probes, probe_weights = _draw(weights, weights, _PROBES, rng)
            tables = space.slabs(space.locate(rows[probes]), rows)
            rough = np.concatenate([np.einsum("ij,i->j", table, probe_weights) for _, table in tables])
            members = members[np.argpartition(rough, _SHORT_LIST)[:_SHORT_LIST]]
        if len(members):
            found.append(members[_sums(space, cache.rows[members], rows, weights).argsort(kind="stable")[:each]])
            ranks.append(np.arange(len(found[-1])))
    return np.concatenate(found)[np.concatenate(ranks).argsort(kind="stable")]


def _numbered(space: Dissimilarity, weights: np.ndarray | None, cache: DistanceCache, medoids: np.ndarray) -> Medoids:
    """Number by falling weight, then by medoid. Tied rows go to the lower number, so this repeats until it holds."""
    rows = cache.rows[medoids]
    if space.metric != "precomputed":
        rows = rows[np.lexsort(space.values[rows].T[::-1])]
    order = np.arange(len(rows))
    while True:
        labels, distances = space.nearest(space.locate(rows[order]))
        sizes = np.bincount(labels[cache.rows], cache.weights, len(order))
        wanted = order[np.lexsort((order, -sizes))][: np.count_nonzero(sizes)]
        if np.array_equal(wanted, order):
            inertia = float((distances[cache.rows] * cache.weights).sum())
            return Medoids(
                rows[order].astype(np.intp), labels, inertia, sizes.astype(int) if weights is None else sizes
            )
        order = wanted
