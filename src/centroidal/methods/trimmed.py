"""Trimmed k-means (Cuesta-Albertos, Gordaliza and Matrán, 1997): the farthest share of the weight moves no centre.

Seeding and searching see each cost capped at the trimming's cutoff, so how far an outlier lies does not matter to
them. The method loses where outliers outweigh the trim; and a real group lighter than the trim may be trimmed whole.
"""

from numbers import Real
from typing import Any, NamedTuple

import numpy as np

from centroidal import progress
from centroidal.arguments import one_of, whole_number
from centroidal.engine.init.breathing import SearchBudget, breathing_search, local_optimum
from centroidal.engine.init.coreset import SearchSample, draw_sample
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.seeding import given_centers
from centroidal.engine.init.ward import cheapest_merge
from centroidal.engine.lloyd import predict
from centroidal.engine.lloyd.driver import lloyd
from centroidal.engine.lloyd.merged import MergedRows
from centroidal.engine.lloyd.numbering import number_clusters
from centroidal.engine.lloyd.partition import MemoryPartition
from centroidal.engine.options import LloydOptions, gives_centers
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.tiles import aligned
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct

OUTLIER = UNCOUNTED
_ROUND_UP = 1 + 1e-12  # 0.29 of 100 rows is 29, though the product falls short
_TRIALS = 12
_TOLERANCE = 1e-4
_BRIEF, _LONG = LloydOptions(max_iter=2), LloydOptions(max_iter=30, inertia_tol=_TOLERANCE)
_FAILURES = 4
_SWAP_WORK = 2e10  # multiply-adds, were no pass pruned
_SEARCH = SearchBudget(work=4e9, failures=16, tolerance=_TOLERANCE)


def cutoff(costs: np.ndarray, weights: np.ndarray | None, trim: float) -> float:
    """The least of `costs` above which lies at most the share `trim` of the weight."""
    n = len(costs)
    count = min(int(trim * n * _ROUND_UP), n - 1)
    if weights is None:
        return float(np.partition(costs, n - 1 - count)[n - 1 - count])
    allowed = trim * weights.sum() * _ROUND_UP
    while True:  # Only the costliest rows are sorted.
        count = min(2 * count + 1, n)
        top = np.argpartition(costs, n - count)[n - count :]
        top = top[np.argsort(-costs[top])]
        place = np.searchsorted(np.cumsum(weights[top]), allowed, side="right")
        if place < count or count == n:
            return float(costs[top[min(place, count - 1)]])


class TrimmedPartition(MemoryPartition):
    """The `lloyd.Partition` whose rows are outliers where their cost is above `cutoff`. Equal costs stay together."""

    def __init__(self, rows: Rows, centers: np.ndarray, trim: float, algorithm: str, passes: int) -> None:
        super().__init__(rows, centers, algorithm, passes)
        self._trim, self.cutoff, self.costs = trim, np.inf, np.empty(0)

    def assign(self, centers: np.ndarray) -> int:
        self._step.assign(centers)
        self.costs = self._rows.costs(centers, self._step.labels)
        self.cutoff = cutoff(self.costs, self._rows.weights, self._trim)
        kept_before = self._sums.counts.sum()
        entered = self._sums.record(np.where(self.costs > self.cutoff, np.int32(OUTLIER), self._step.labels))
        return entered or int(kept_before - self._sums.counts.sum())

    def objective(self, centers: np.ndarray) -> float:
        """The inertia, less that of rows at the cutoff that a full trim would take. It is fair between runs."""
        total = len(self.costs) if self._rows.weights is None else self._rows.weights.sum()
        return self.inertia(centers) - self.cutoff * float(self.weights.sum() - (1 - self._trim) * total)

    def _reseeding_costs(self, centers: np.ndarray) -> np.ndarray:
        """An empty cluster must not take an outlier."""
        return np.where(self.labels == OUTLIER, 0.0, self.costs)


class Trimmed(NamedTuple):
    result: KMeansResult  # its inertia and sizes leave the outliers out
    cutoff: float  # a squared distance
    objective: float


def trimmed(
    rows: DenseRows, k: int, trim: Any, init: Any, n_init: int, options: LloydOptions, rng: np.random.Generator
) -> Trimmed:
    """The best of `n_init` fits, or one from the centres given as `init`."""
    if not isinstance(trim, Real) or not 0 <= float(trim) < 1:
        raise InputError(f"trim must be a share of at least 0 and below 1, such as 0.05, not {trim!r}.")
    is_given = gives_centers(init)
    if not is_given:
        one_of("init", init, ["k-means++"])
    trim, n_init, distinct = float(trim), whole_number("n_init", n_init), rows.distinct()
    if is_given:
        starts = [given_centers(init, rows, k)]
    elif len(distinct.leaders) <= k:
        starts = [rows.values[distinct.leaders]]
    else:
        sample = draw_sample(rows, distinct, k, rng)
        starts = [_start(rows, sample, k, trim, rng) for _ in range(n_init)]
        del sample
    merged = _TrimmedRows(rows, distinct, trim)
    del distinct

    best = min((_run(merged.rows, start, trim, options) for start in starts), key=lambda run: run.objective)
    merged.last = best
    result = best.result if is_given else number_clusters(merged, best.result, True, LloydOptions(max_iter=1))
    return best._replace(result=merged.expand(result), cutoff=merged.last.cutoff)


class _TrimmedRows(MergedRows):
    last: Trimmed | TrimmedPartition  # whose cutoff holds

    def __init__(self, rows: DenseRows, distinct: Distinct, trim: float) -> None:
        super().__init__(rows, distinct)
        self._trim = trim

    def partition(self, centers: np.ndarray, options: LloydOptions) -> TrimmedPartition:
        self.last = TrimmedPartition(self.rows, centers, self._trim, options.algorithm, passes=1)
        return self.last

    def renumber(self, result: KMeansResult, order: np.ndarray, has_ties: bool, options: LloydOptions) -> bool:
        return True  # Some labels mark outliers, so rows are labelled again rather than compared.

    def _label_afresh(self, centers: np.ndarray) -> np.ndarray:
        return label(self._all.values, centers, self.last.cutoff, self._all.n_threads)


def label(X: Any, centers: np.ndarray, cutoff: float, n_threads: int | None) -> np.ndarray:
    """Each row's nearest centre, or -1 if its squared distance is above `cutoff`."""
    labels = predict.nearest(X, centers, n_threads)
    labels[predict.costs(X, centers, labels, n_threads) > cutoff] = OUTLIER
    return labels


def _run(rows: Rows, centers: np.ndarray, trim: float, options: LloydOptions) -> Trimmed:
    partition = TrimmedPartition(rows, centers, trim, options.algorithm, options.max_iter + 1)
    result = lloyd(partition, centers, options)
    return Trimmed(result, partition.cutoff, partition.objective(result.centers))


def _start(rows: DenseRows, sample: SearchSample, k: int, trim: float, rng: np.random.Generator) -> np.ndarray:
    """Seed, swap centres between the groups that are kept and those that are trimmed, then search among the kept."""
    points, sampled = sample.points, DenseRows(sample.points.arrays.rows, read_only(sample.weights), rows.n_threads)
    best = _swapped(points, sampled, _run(sampled, _seeds(points, sampled, k, trim, rng), trim, _LONG), trim, rng)
    kept, found = np.flatnonzero(best.result.labels != OUTLIER), best.result.centers
    searched = breathing_search(
        local_optimum(points.reordered(kept), found, len(found), _TOLERANCE), _SEARCH, rng, reports=True
    )
    result = min(best, _run(sampled, searched.centers, trim, _LONG), key=lambda run: run.objective).result
    kept = np.flatnonzero(result.labels != OUTLIER)
    centers = sample.reordered(kept).means(rows, result.labels[kept], len(result.centers))
    return centers[np.arange(k) % len(centers)]  # Copies start empty, and so are reseeded among all rows.


def _capped(points: DensePoints, sampled: DenseRows, centers: np.ndarray, trim: float) -> np.ndarray:
    costs = sampled.costs(centers, predict.nearest(sampled.values, centers, sampled.n_threads))
    capped = aligned(len(points.arrays.weights), points.dtype)
    capped[: len(costs)] = np.minimum(costs, cutoff(costs, sampled.weights, trim))
    return capped


def _seeds(points: DensePoints, sampled: DenseRows, k: int, trim: float, rng: np.random.Generator) -> np.ndarray:
    """Greedy k-means++ on capped costs. The first seed is the best of a few as well, as it could be an outlier."""
    assert sampled.weights is not None
    weights, n = sampled.weights, len(points)
    firsts = rng.choice(n, _TRIALS // 2, p=weights / weights.sum())
    trials = ((first, _capped(points, sampled, sampled.values[[first]], trim)) for first in firsts)
    first, costs = min(trials, key=lambda trial: (trial[1][:n] * weights).sum())
    seeds = [first]
    while len(seeds) < k:
        count = min(1 + len(seeds) // 16, k - len(seeds))  # The cutoff falls ever more slowly.
        seeds.extend(points.more_seeds(costs, count, _TRIALS, rng))
        np.minimum(costs, cutoff(costs[:n], weights, trim), out=costs)
        progress.report("seeding", len(seeds), k)
    return sampled.values[seeds]


def _swapped(points: DensePoints, sampled: DenseRows, best: Trimmed, trim: float, rng: np.random.Generator) -> Trimmed:
    """Add a centre and remove the least useful one, for as long as that helps."""
    failures = 0
    cycle_work = _LONG.max_iter / 4 * len(best.result.centers) * len(points) * (sampled.values.shape[1] + 12)
    for _ in range(min(int(_SWAP_WORK / cycle_work), _FAILURES + 2 * len(best.result.centers))):
        centers = best.result.centers
        site = points.more_seeds(_capped(points, sampled, centers, trim), 1, 4 * _TRIALS, rng)
        trial = _run(sampled, np.vstack([centers, sampled.values[site]]), trim, _BRIEF)
        if len(trial.result.centers) <= len(centers):
            break
        trial = _run(sampled, _less_one(sampled, trial), trim, _LONG)
        failures = 0 if trial.objective < best.objective * (1 - _TOLERANCE) else failures + 1
        best = min(best, trial, key=lambda run: run.objective)
        if failures == _FAILURES:
            break
    return best


def _less_one(sampled: DenseRows, run: Trimmed) -> np.ndarray:
    """The centres, with two clusters joined or one left to be trimmed, whichever costs less."""
    centers, sizes, labels = run.result.centers.copy(), run.result.sizes, run.result.labels
    kept_labels = np.maximum(labels, 0)
    losses = np.bincount(
        kept_labels, np.maximum(run.cutoff - sampled.costs(centers, kept_labels), 0) * sampled.weights, len(sizes)
    )
    freed, into, rise = cheapest_merge(centers, sizes, sampled.n_threads)
    if losses.min() < rise:
        return np.delete(centers, losses.argmin(), axis=0)
    centers[into] = np.average(centers[[freed, into]], axis=0, weights=sizes[[freed, into]])
    return np.delete(centers, freed, axis=0)
