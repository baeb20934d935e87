"""K-medoids: the k rows with the least weighted sum of distances from each row to the nearest of them.

Tiny inputs are solved by trying every choice. Others get FasterPAM, shaken and repeated. Large ones get that on a
sample, and then swaps with drawn rows and each cluster's most central ones, priced on all rows. There,
some other single swap may still gain a little.
"""

from itertools import chain, combinations
from math import comb
from typing import NamedTuple

import numpy as np

from centroidal import progress
from centroidal.engine.init.coreset import draw
from centroidal.engine.init.plusplus import drawn_by
from centroidal.engine.shortfall import warn_if_fewer
from centroidal.methods.dissimilarity import Dissimilarity
from centroidal.methods.medoids.swaps import KEPT_ROWS, DistanceCache, FasterPam
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import members_of

_EXHAUSTIVE_WORK = 2e7  # distances looked at, as below
_SEARCH_WORK = _ROUND_WORK = 1.2e8
_DRAWING_ROUNDS = 4
_MAX_FAILURES = 30
_MAX_ROUGH_MEDOIDS = 64
_PROBES, _SHORT_LIST, _CANDIDATES = 128, 256, 128
_MIN_CANDIDATES_EACH = 4
_TOLERANCE = 1e-4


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
