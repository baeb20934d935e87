"""Cutting a cluster of sparse rows in two. Only the pivots are dense."""

from collections.abc import Iterator

import numpy as np

from centroidal.engine.lloyd.kinds import labels_of, sums_for
from centroidal.kernels.methods.bisection import SQUARES, SUMS, WEIGHT, Members
from centroidal.kernels.methods.sparse_bisection import settle_sparse_pair
from centroidal.kernels.runtime import threads
from centroidal.methods.bisecting.cuts import CutOptions, Cutter, Node
from centroidal.rows.base import Rows

_ELEMENTS_AT_ONCE = 1 << 19
_MIN_SAMPLE, _MAX_SAMPLE = 64, 8_192


def slabs(rows: Rows, chosen: np.ndarray) -> Iterator[slice]:
    """Parts of `chosen` whose rows are cheap to copy."""
    size = max(1, _ELEMENTS_AT_ONCE * len(chosen) // (int(rows.element_counts(chosen).sum()) + len(chosen) + 1))
    return (slice(start, start + size) for start in range(0, len(chosen), size))


class SparseCutter(Cutter):
    def __init__(self, rows: Rows, members: Members, options: CutOptions) -> None:
        super().__init__(rows, members, options)
        self._sample_size = min(max(next(slabs(rows, members.rows)).stop, _MIN_SAMPLE), _MAX_SAMPLE)

    def _pivots(self, node: Node, rng: np.random.Generator) -> np.ndarray:
        options, sample = self._options, self._sample(node, rng)
        part, trials = self._rows.take(sample.rows), []
        sides = np.empty(len(sample.rows), np.int8)
        for _ in range(options.n_init):
            start = self._users_pair(sample, rng) if callable(options.init) else self._pair(part, sample.weights, rng)
            pair = start.astype(np.float64)
            trials.append((settle_sparse_pair(part.values, sample.weights, *options.limits, sides, pair), pair))
            trials = [max(trials, key=lambda trial: trial[0])]
            threads.give_up_if_stopped()
        return trials[0][1]

    def _pair(self, part: Rows, weights: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        first = np.argmax(weights / rng.exponential(size=len(weights)))
        odds = weights / rng.exponential(size=len(weights))
        if self._options.init == "k-means++":
            odds *= part.costs(part.dense(np.array([first])).astype(np.float64), np.zeros(len(weights), np.int32))
        odds[first] = -1
        return part.dense(np.array([first, odds.argmax()]))

    def _tallied(self, start: int, stop: int, pivots: np.ndarray) -> tuple[int, np.ndarray]:
        span = Members(*(part[start:stop] for part in self._members))
        totals, sides = np.zeros((2, SUMS + pivots.shape[1])), np.empty(stop - start, np.int32)
        for slab in slabs(self._rows, span.rows):
            part = self._rows.take(span.rows[slab], span.weights[slab])
            labels = sides[slab] = labels_of(part, pivots)
            span.costs[slab] = part.costs(pivots, labels)
            sums = sums_for(part, pivots)
            sums.record(labels)
            totals[:, WEIGHT] += sums.weights
            totals[:, SQUARES] += np.bincount(labels, span.weights[slab] * span.costs[slab], 2)
            totals[:, SUMS:] += (sums.means(pivots)[0] - pivots) * sums.weights[:, None]
            threads.give_up_if_stopped()
        order = sides.argsort(kind="stable")
        for column in span:
            column[:] = column[order]
        return stop - int(sides.sum()), totals
