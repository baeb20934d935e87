"""Cutting one cluster in two: the best of a few 2-means on a sample, then one pass that parts all its rows.

The sample is drawn by importance, so that a small far group is seen.
"""

import sys
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from centroidal.arguments import one_of, whole_number
from centroidal.engine.init.seeding import given_centers
from centroidal.engine.lloyd.kinds import labels_of, sums_for
from centroidal.engine.lloyd.sphere import directions
from centroidal.engine.options import LloydOptions
from centroidal.kernels.methods import bisection as halves
from centroidal.kernels.methods.bisection import SQUARES, SUMS, WEIGHT, Members
from centroidal.kernels.methods.sparse_bisection import settle_sparse_pair
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.tiles import aligned, padded
from centroidal.rows.base import Rows
from centroidal.rows.sphere import unit_rows

STRATEGIES = ("biggest_gain", "biggest_inertia", "largest_cluster", "random")

_SAMPLE_ELEMENTS = 1 << 19
_MIN_SAMPLE, _MAX_SAMPLE = 64, 2_048
_ELEMENTS_AT_ONCE = 1 << 26  # keeps Ctrl-C prompt
# Totals about a pivot that lies far from its rows have lost digits, and are counted again about the mean.
_TRUSTED_SHARE, _MAX_RECOUNTS = 1e-4, 24
_NONZEROS_AT_ONCE = 1 << 19
_MAX_SPARSE_SAMPLE = 8_192


@dataclass(frozen=True)
class CutOptions:
    strategy: str
    init: Any
    n_init: int
    lloyd: LloydOptions

    def __post_init__(self) -> None:
        one_of("bisecting_strategy", self.strategy, STRATEGIES)
        whole_number("n_init", self.n_init)
        if not callable(self.init):
            one_of("init", self.init, ("k-means++", "random"))

    @property
    def limits(self) -> tuple[int, float]:
        """A trial's most passes and its tolerance, in the kernels' types."""
        return min(int(self.lloyd.max_iter), sys.maxsize), float(self.lloyd.tol)


class Node(NamedTuple):
    start: int  # among the members
    stop: int
    seed: int  # its own, so that neither the order of the cuts nor their thread matters
    pivot: np.ndarray
    center: np.ndarray
    size: float
    inertia: float
    anchor: np.ndarray  # a point amid the members, from which their costs are measured
    squares: float  # their weighted sum

    @property
    def span(self) -> tuple[int, int]:
        return self.start, self.stop


class Cutter:
    """It rearranges `members` only within the node that it cuts, so threads can cut other nodes meanwhile.

    Spherical rows are cut as points, and then parted by the directions of the two means.
    """

    def __init__(self, rows: Rows, members: Members, options: CutOptions) -> None:
        self._rows, self._members, self._options = replace(rows, spherical=False), members, options
        self._spherical = rows.spherical
        self._width = padded(rows.shape[1])
        self._sample_size = min(max(_SAMPLE_ELEMENTS // self._width, _MIN_SAMPLE), _MAX_SAMPLE)

    def root(self, seed: int) -> Node:
        members, count = self._members, min(_MIN_SAMPLE, _SAMPLE_ELEMENTS // self._width + 1)
        few = slice(None, None, -(-len(members.rows) // count))
        pivot = np.average(self._rows.dense(members.rows[few]), axis=0, weights=members.weights[few])
        return self._parted(0, len(members.rows), np.array([pivot, pivot]), [seed, seed])[0]

    def cut(self, node: Node) -> list[Node]:
        """Two children, or none if the rows are the same or their differences are too small to square."""
        if node.stop - node.start == 1:
            return []
        rng = np.random.default_rng(node.seed)
        seeds = rng.integers(2**63, size=2).tolist()
        pivots = self._pivots(node, rng)
        children = self._parted(
            node.start, node.stop, unit_rows(pivots)[0].copy() if self._spherical else pivots, seeds
        )
        if len(children) < 2:  # A start from the user was far off, or float32 blurred the sample.
            members = self._members
            farthest = node.start + int(members.costs[node.start : node.stop].argmax())
            ends = members.rows[[farthest, node.start + (farthest == node.start)]]
            children = self._parted(node.start, node.stop, self._rows.dense(ends).astype(np.float64), seeds)
        return children if len(children) == 2 else []

    def _pivots(self, node: Node, rng: np.random.Generator) -> np.ndarray:
        X, options, sample = self._rows.values, self._options, self._sample(node, rng)
        count, d = len(sample.rows), X.shape[1]
        scale = float(sample.costs.max() or 1.0) ** -0.5
        space = aligned((count + 2) * self._width, np.float32).reshape(-1, self._width)
        points, pair, sides = space[:count], space[count:], np.empty(count, np.int8)
        halves.place_points(X, sample.rows, node.anchor, scale, points)
        best, best_gain = pair[:, :d].copy(), 0.0
        for shares in rng.random((options.n_init, 2)):
            if callable(options.init):
                pair[:, :d] = ((self._users_pair(sample, rng) - node.anchor) * scale).clip(-1e3, 1e3)
            else:
                halves.seed_pair(points, sample.weights, shares, options.init == "k-means++", pair)
            gain = halves.settle_pair(points, sample.weights, *options.limits, sides, pair)
            if gain > best_gain:
                best, best_gain = pair[:, :d].copy(), gain
            threads.give_up_if_stopped()
        return node.anchor + best.astype(np.float64) / scale

    def _users_pair(self, sample: Members, rng: np.random.Generator) -> np.ndarray:
        rows = self._rows.take(sample.rows)
        return given_centers(
            self._options.init(rows.for_callers(), 2, np.random.RandomState(rng.integers(2**32))), rows, 2
        )

    def _sample(self, node: Node, rng: np.random.Generator) -> Members:
        """Half is drawn by weight and half by cost (Bachem, Lucic and Krause's lightweight coreset, 2018)."""
        size = self._sample_size
        if node.stop - node.start <= size:
            return Members(*(part[node.start : node.stop] for part in self._members))
        drawn = Members(np.empty(size + 1, np.int32), np.empty(size + 1), np.empty(size + 1))
        rates = size / 2 / node.size, size / 2 / (node.squares or 1.0)
        count = halves.draw_members(self._members, node.start, node.stop, *rates, rng.random(), drawn)
        return Members(*(part[:count] for part in drawn))

    def _parted(self, start: int, stop: int, pivots: np.ndarray, seeds: list[int]) -> list[Node]:
        """The nodes of those pivots that some member is nearer to."""
        middle, totals = self._tallied(start, stop, pivots)
        spans = zip((start, middle), (middle, stop), pivots, totals, seeds, strict=True)
        return [self._node(*span) for span in spans if span[0] < span[1]]

    def _tallied(self, start: int, stop: int, pivots: np.ndarray) -> tuple[int, np.ndarray]:
        X = self._rows.values
        totals, middle, step = np.zeros((2, SUMS + X.shape[1])), start, _ELEMENTS_AT_ONCE // (X.shape[1] + 8)
        for first in range(start, stop, step):
            middle = halves.part_members(X, self._members, middle, first, min(first + step, stop), pivots, totals)
            threads.give_up_if_stopped()
        return middle, totals

    def _node(self, start: int, stop: int, pivot: np.ndarray, totals: np.ndarray, seed: int) -> Node:
        rows, size, anchor = self._rows, totals[WEIGHT], pivot
        if stop - start == 1:
            return Node(start, stop, seed, pivot, rows.dense(self._members.rows[start:stop])[0], size, 0.0, anchor, 0.0)
        for _ in range(_MAX_RECOUNTS):
            mean = anchor + totals[SUMS:] / size
            if size * np.square(mean - anchor).sum() <= (1 - _TRUSTED_SHARE) * totals[SQUARES]:
                break
            anchor, totals = mean, self._tallied(start, stop, np.array([mean, mean]))[1][0]
        if self._spherical:
            mean = directions(mean[None], rows.dense(self._members.rows[start : start + 1]))[0]
        center = mean.astype(rows.dtype)
        offset = center - anchor
        inertia = totals[SQUARES] + (offset * (size * offset - 2 * totals[SUMS:])).sum()
        return Node(
            start, stop, seed, pivot, center, size, inertia / (2 if self._spherical else 1), anchor, totals[SQUARES]
        )


def slabs(rows: Rows, chosen: np.ndarray) -> Iterator[slice]:
    """Parts of `chosen` whose rows are cheap to copy."""
    size = max(1, _NONZEROS_AT_ONCE * len(chosen) // (int(rows.element_counts(chosen).sum()) + len(chosen) + 1))
    return (slice(start, start + size) for start in range(0, len(chosen), size))


class SparseCutter(Cutter):
    """For sparse rows. Only the pivots are dense."""

    def __init__(self, rows: Rows, members: Members, options: CutOptions) -> None:
        super().__init__(rows, members, options)
        self._sample_size = min(max(next(slabs(rows, members.rows)).stop, _MIN_SAMPLE), _MAX_SPARSE_SAMPLE)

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
