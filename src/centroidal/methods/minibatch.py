"""Mini-batch k-means (Sculley, 2010) on rows in memory: search a sample, step through random batches, label all rows.

The sample is drawn by importance, so a small far group has its centre before the first batch. The steps never see
most rows, which leaves the inertia a little above that of passes over all of them.

Centres that follow a stream of batches: each is the mean of all the rows that it was given (Sculley, 2010).

A light centre is never moved for being light, which is how rare groups get lost. A centre moves to rows that are badly
served only where that saves more inertia than joining its cluster to a neighbour costs. So a group that first
appears late in the stream still gets a centre.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from centroidal import progress
from centroidal.arguments import finite_number, whole_number
from centroidal.engine.init.seeding import given_centers
from centroidal.engine.init.starts import starts
from centroidal.engine.init.ward import cheapest_merge
from centroidal.engine.lloyd import predict
from centroidal.engine.lloyd.driver import settle
from centroidal.engine.lloyd.kinds import labels_of, sums_for
from centroidal.engine.lloyd.merged import MergedRows
from centroidal.engine.lloyd.numbering import number_clusters, ranking
from centroidal.engine.lloyd.partition import MemoryPartition
from centroidal.engine.lloyd.sphere import has_no_direction
from centroidal.engine.options import LloydOptions, gives_centers, start_count
from centroidal.engine.result import KMeansResult
from centroidal.kernels.methods.minibatch import pull_means
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.base import Rows
from centroidal.rows.distinct import FEW_ROWS, Distinct
from centroidal.rows.sparse import SparseRows
from centroidal.rows.sphere import unit_rows

_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])
_SHORT_MEAN = 1e-12  # keeps a direction, and weighs nothing against the next row
_START_ROWS_PER_CENTER = 32  # about what a start has learnt from, and so its weight against the batches


class Stream(NamedTuple):
    means: np.ndarray  # float64, in which small steps are not rounded away
    counts: np.ndarray  # the weight behind each

    def centers(self, dtype: np.dtype, spherical: bool) -> np.ndarray:
        """The means or, for `spherical` rows, their directions."""
        return np.array(unit_rows(self.means)[0] if spherical else self.means, dtype)


def absorb(stream: Stream, batch: Rows, k: int, least_saving: float) -> tuple[Stream, float]:
    """The stream after one batch, with up to k centres; and the batch's inertia before the step.

    The arrays of `stream` are used up.
    A centre is moved only to save more than the share `least_saving` of that inertia, and never if that is zero.
    """
    labels, costs = _assigned(stream, batch)
    weights = np.ones(len(costs)) if batch.weights is None else batch.weights
    inertia = float((weights * costs).sum())
    moved = _reassigned(stream, batch, weights, labels, costs, k, least_saving * inertia or np.inf)
    if moved is not stream:
        stream, labels = moved, _assigned(moved, batch)[0]

    before = stream.centers(stream.means.dtype, True) if batch.spherical else None
    if isinstance(batch, SparseRows):
        _pull_sparse(stream, batch, weights, labels)
    else:
        pull_means(batch.values, read_only(weights), labels, *stream)
    if before is None:
        return stream, inertia
    cancelled = has_no_direction(stream.means)
    stream.means[cancelled] = before[cancelled] * _SHORT_MEAN
    return stream, inertia / 2


def _pull_sparse(stream: Stream, batch: SparseRows, weights: np.ndarray, labels: np.ndarray) -> None:
    (means, counts), csr = stream, batch.values
    totals = counts + np.bincount(labels, weights, len(counts))
    means *= np.divide(counts, totals, out=np.ones(len(counts)), where=totals > 0)[:, None]
    shares, lengths = weights / np.where(weights > 0, totals[labels], 1.0), np.diff(csr.starts).astype(np.intp)
    places = labels.repeat(lengths).astype(np.intp) * means.shape[1] + csr.columns
    np.add.at(means.reshape(-1), places, csr.data * shares.repeat(lengths))
    counts[:] = totals


def _assigned(stream: Stream, batch: Rows) -> tuple[np.ndarray, np.ndarray]:
    centers = stream.centers(batch.dtype, batch.spherical)
    labels = labels_of(batch, centers)
    return labels, batch.costs(centers, labels)


def _reassigned(
    stream: Stream, batch: Rows, weights: np.ndarray, labels: np.ndarray, costs: np.ndarray, k: int, least: float
) -> Stream:
    """Add the centres that are missing, then move others while each saves more than `least`."""
    for _ in range(k if k > 1 and (least < np.inf or len(stream.means) < k) else 0):
        site, squares, gain = _best_site(batch, weights, costs)
        freed, is_missing = len(stream.means), len(stream.means) < k
        if gain <= (0 if is_missing else least):
            break
        if is_missing:
            stream = Stream(np.vstack([stream.means, site]), np.append(stream.counts, 0.0))
        else:
            totals = stream.counts + np.bincount(labels, weights * (squares >= costs), k)
            freed, into, rise = cheapest_merge(stream.means, totals, batch.n_threads)
            if gain - rise <= least:
                break
            means, counts = stream = Stream(stream.means.copy(), stream.counts.copy())
            counts[into], counts[freed] = counts[into] + counts[freed], 0
            means[into] += (means[freed] - means[into]) * (totals[freed] / (totals[freed] + totals[into] or 1.0))
            means[freed] = site
            labels = np.where(labels == freed, np.int32(into), labels)
            costs = batch.costs(stream.centers(batch.dtype, batch.spherical), labels)
        labels, costs = np.where(squares < costs, np.int32(freed), labels), np.minimum(squares, costs)
    return stream


def _best_site(batch: Rows, weights: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Of a few costly rows, the one where a new centre saves most; all squared distances to it; and that saving."""
    burdens = weights * costs
    running = np.cumsum(burdens)
    sites = batch.dense(np.append(burdens.argmax(), np.searchsorted(running, _QUANTILES * running[-1])))
    lengths = (
        batch.distances(sites)
        if isinstance(batch, SparseRows)
        else predict.distances(batch.values, sites, batch.n_threads)
    )
    squares = np.square(lengths.T, dtype=np.float64, order="C")
    gains = (np.maximum(costs - squares, 0) * weights).sum(axis=1)
    best = gains.argmax()
    return sites[best], squares[best], float(gains[best])


@dataclass(frozen=True)
class BatchOptions:
    init: Any
    n_init: Any
    init_size: Any
    batch_size: int
    max_iter: int
    tol: float
    max_no_improvement: int | None
    reassignment_ratio: float

    def __post_init__(self) -> None:
        LloydOptions(self.max_iter, self.tol)
        whole_number("batch_size", self.batch_size)
        start_count(self.n_init, self.init, "auto")
        if self.init_size is not None:
            whole_number("init_size", self.init_size)
        if self.max_no_improvement is not None:
            whole_number("max_no_improvement", self.max_no_improvement, least=0)
        finite_number("reassignment_ratio", self.reassignment_ratio)

    @property
    def has_centers(self) -> bool:
        return gives_centers(self.init)


class BatchFit(NamedTuple):
    stream: Stream
    labels: np.ndarray | None
    inertia: float
    n_steps: int
    n_iter: int


def first_centers(
    rows: Rows, distinct: Distinct, k: int, options: BatchOptions, rng: np.random.Generator
) -> np.ndarray:
    """The given centres, the distinct rows if there are at most k, or the best of `n_init` searches of a sample."""
    if options.has_centers:
        return given_centers(options.init, rows, k)
    if options.init_size is not None and (size := max(options.init_size, 3 * k)) < len(distinct.leaders):
        kept = np.sort(np.argpartition(rng.exponential(size=len(distinct.weights)) / distinct.weights, size)[:size])
        rows = rows.take(distinct.leaders[kept], distinct.weights[kept])
        distinct = rows.distinct()
    found = starts(rows, distinct, k, options.init, "auto", start_count(options.n_init, options.init, "auto"), rng)

    def inertia(centers: np.ndarray) -> float:
        costs = rows.costs(centers, labels_of(rows, centers))
        return float((costs[distinct.leaders] * distinct.weights).sum())

    return min(found, key=inertia) if len(found) > 1 else found[0]


def minibatch(rows: Rows, k: int, options: BatchOptions, labelled: bool, rng: np.random.Generator) -> BatchFit:
    """Unless `labelled`, no pass over all rows follows, and the inertia and the counts are the batches' estimates."""
    distinct = rows.distinct()
    centers = first_centers(rows, distinct, k, options, rng)
    batches = _Batches(rows, distinct, options.batch_size, rng)
    stream, inertia, n_steps = _stepped(batches, centers, options)
    n_iter, centers = -(-n_steps * batches.size // len(distinct.leaders)), stream.centers(rows.dtype, rows.spherical)
    if not labelled:
        order = np.arange(len(centers)) if options.has_centers else ranking(centers, stream.counts)
        counts = stream.counts[order] * (batches.total / stream.counts.sum())
        return BatchFit(Stream(stream.means[order], counts), None, inertia, n_steps, n_iter)

    merged = MergedRows(rows, distinct)
    del distinct, batches
    result, has_ties = _labelled(merged.rows, centers)
    if not options.has_centers:
        result = number_clusters(merged, result, has_ties, LloydOptions(max_iter=1))
    result = merged.expand(result)
    stream = Stream(result.centers.astype(np.float64), result.sizes.astype(np.float64))
    return BatchFit(stream, result.labels, result.inertia, n_steps, n_iter)


class _Batches:
    """Distinct rows drawn by weight, with replacement; or all of them, if a batch holds them."""

    def __init__(self, rows: Rows, distinct: Distinct, size: int, rng: np.random.Generator) -> None:
        self._rows, self._distinct, self._rng = rows, distinct, rng
        self.count, self.total = len(distinct.leaders), float(distinct.weights.sum())
        self.size = min(size, self.count)
        self._running = np.cumsum(distinct.weights) if np.ptp(distinct.weights) else None

    def draw(self) -> Rows:
        """A batch whose weights add up to its size."""
        leaders = self._distinct.leaders
        if self.size == self.count:
            return self._rows.take(leaders, self._distinct.weights * (self.size / self.total))
        if self._running is None:
            return self._rows.take(leaders[self._rng.integers(self.count, size=self.size)])
        marks = np.sort(self._rng.random(self.size)) * self._running[-1]
        return self._rows.take(leaders[np.searchsorted(self._running[:-1], marks, side="right")])


def _stepped(batches: _Batches, centers: np.ndarray, options: BatchOptions) -> tuple[Stream, float, int]:
    """Step until the smoothed inertia stalls or the centres rest. Returns that inertia, and the number of steps."""
    k, most = len(centers), options.max_iter * batches.count // batches.size
    is_learnt = not options.has_centers and batches.size < batches.count
    learnt = min(batches.count, options.init_size or max(FEW_ROWS, _START_ROWS_PER_CENTER * k)) if is_learnt else 0
    stream = Stream(centers.astype(np.float64), np.full(k, learnt / k))
    smoothing = min(1.0, 2 * batches.size / (batches.count + 1))
    smoothed, lowest, stalls, least_shift = 0.0, np.inf, 0, 0.0
    for step in range(1, most + 1):
        batch, before = batches.draw(), stream.means.copy() if options.tol else None
        stream, inertia = absorb(stream, batch, k, options.reassignment_ratio)
        inertia *= batches.total / batches.size
        smoothed += (inertia - smoothed) * max(smoothing, 1 / step)
        lowest, stalls = (smoothed, 0) if smoothed < lowest else (lowest, stalls + 1)
        progress.report("batches", step, most, smoothed)
        if options.tol and step == 1:
            least_shift = options.tol * _mean_variance(batch)
        if before is not None and np.square(stream.means - before).sum() <= least_shift:
            break
        if options.max_no_improvement is not None and stalls >= options.max_no_improvement:
            break
    return stream, smoothed, step


def _mean_variance(batch: Rows) -> float:
    origin = batch.dense(np.array([0]))
    sums = sums_for(batch, origin)
    sums.record(np.zeros(batch.shape[0], np.int32))
    return float(sums.means(origin)[1] / sums.weights[0] / batch.shape[1])


def _labelled(rows: Rows, centers: np.ndarray) -> tuple[KMeansResult, bool]:
    """One assignment, with any empty cluster repaired; and whether some row may be tied."""
    partition = MemoryPartition(rows, centers, "auto", passes=1)
    centers = settle(partition, centers, "reseed")
    inertia, sizes = partition.inertia(centers), partition.weights.copy()
    return KMeansResult(centers, partition.labels, inertia, sizes, 1, "max_iter", np.empty(0)), partition.saw_ties
