"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000): cut one cluster in two until there are k.

Each cut is the best of a few 2-means on a sample of the cluster, drawn by importance so that a small far group is
seen. One pass then parts all its rows, so a fit reads each row about log2(k) times. A cut is never undone, which
leaves the inertia above that of k-means.
"""

import heapq
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from centroidal import progress
from centroidal.engine.fit import for_all_rows, merged
from centroidal.engine.options import LloydOptions, one_of, whole_number
from centroidal.engine.result import KMeansResult
from centroidal.engine.runs import numbered, run_from
from centroidal.engine.seeding import given_centers
from centroidal.engine.tree import Tree
from centroidal.kernels import halves, threads
from centroidal.kernels.halves import SQUARES, SUMS, WEIGHT, Members
from centroidal.kernels.tiles import aligned, padded
from centroidal.rows.dense import DenseRows

STRATEGIES = ("biggest_gain", "biggest_inertia", "largest_cluster", "random")

_SAMPLE_CELLS = 1 << 19
_LEAST_SAMPLE, _MOST_SAMPLE = 64, 2_048
_CELLS_AT_ONCE = 1 << 26  # keeps Ctrl-C prompt
# Totals about a pivot that lies far from its rows have lost digits, and are counted again about the mean.
_TRUSTED_SHARE, _MOST_RECOUNTS = 1e-4, 24
_MOST_THREADS = 16  # each holds a sample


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


class _Node(NamedTuple):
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


def grow(rows: DenseRows, k: int, options: CutOptions, rng: np.random.Generator) -> tuple[Tree, np.ndarray]:
    """A tree of k leaves, or of one for each distinct row if they are fewer; and each row's leaf."""
    distinct = rows.distinct()
    members = Members(distinct.leaders.copy(), distinct.weights, np.zeros(len(distinct.leaders)))
    cutter = _Cutter(rows, members, options)
    nodes, splits = _grown(cutter, k, options.strategy, rng, min(rows.n_threads, _MOST_THREADS))
    parts = (np.array([getattr(node, name) for node in nodes]) for name in ("center", "size", "inertia", "pivot"))
    tree = Tree(np.array(splits, np.int32), *parts)
    if len(distinct.members) < len(rows.values):
        return tree, tree.descend(rows.values, rows.n_threads)
    leaves = np.empty(len(rows.values), np.int32)
    for leaf in np.delete(np.arange(len(nodes)), tree.splits):
        leaves[members.rows[nodes[leaf].start : nodes[leaf].stop]] = leaf
    has_copies = len(members.rows) < len(leaves)
    return tree, leaves.take(distinct.leaders).take(distinct.groups) if has_copies else leaves


def refined(rows: DenseRows, tree: Tree, options: LloydOptions) -> KMeansResult:
    """Lloyd's passes from the leaves' centres."""
    working, groups = merged(rows, rows.distinct())
    result, has_ties = run_from(working, tree.centers[tree.leaves], options)
    return for_all_rows(numbered(working, result, has_ties, options), rows, groups)


def _grown(
    cutter: "_Cutter", k: int, strategy: str, rng: np.random.Generator, n_threads: int
) -> tuple[list[_Node], list[int]]:
    """All nodes, and the numbers of those that were split, in order."""
    nodes, splits = [cutter.root(int(rng.integers(2**63)))], list[int]()
    waiting = [(-np.inf if strategy == "biggest_gain" else 0.0, 0)]  # a heap of leaves, the least key first
    ready: dict[tuple[int, int], list[_Node]] = {}  # the children of each span that has been cut
    while waiting and len(splits) < k - 1:
        if nodes[waiting[0][1]].span not in ready:
            # Nodes that are likely to be next are cut ahead of their turn, to keep all threads busy.
            likely = heapq.nsmallest(min(16 * n_threads, (k - len(splits)) // 2), waiting)
            leaves = [nodes[number] for _, number in likely]
            due = [node for leaf in leaves for node in ready.get(leaf.span, [leaf]) if node.span not in ready]
            due.sort(key=lambda node: node.start - node.stop)
            cuts = threads.run(lambda at, _, due=due: cutter.cut(due[at]), [(n, n) for n in range(len(due))], n_threads)
            ready.update((node.span, children) for node, children in zip(due, cuts, strict=True))
            progress.report("splits", len(splits), k - 1)
        key, number = heapq.heappop(waiting)
        children = ready[nodes[number].span]
        change = sum(child.inertia for child in children) - nodes[number].inertia
        if strategy == "biggest_gain" and key < change:  # Its key was only a bound, as no cut gains all the inertia.
            heapq.heappush(waiting, (change, number))
        elif children:
            splits.append(number)
            for child in children:
                heapq.heappush(waiting, (_key(child, key, strategy, rng), len(nodes)))
                nodes.append(child)
    return nodes, splits


def _key(node: _Node, parent_key: float, strategy: str, rng: np.random.Generator) -> float:
    if strategy == "random":  # Such a wait has no memory, so every leaf is as likely to be next.
        return parent_key + rng.exponential()
    return -node.size if strategy == "largest_cluster" else -node.inertia


class _Cutter:
    def __init__(self, rows: DenseRows, members: Members, options: CutOptions) -> None:
        self._rows, self._members, self._options = rows, members, options
        self._width = padded(rows.values.shape[1])
        self._sample_size = min(max(_SAMPLE_CELLS // self._width, _LEAST_SAMPLE), _MOST_SAMPLE)

    def root(self, seed: int) -> _Node:
        X, members = self._rows.values, self._members
        few = slice(None, None, -(-len(members.rows) // _LEAST_SAMPLE))
        pivot = np.average(X[members.rows[few]], axis=0, weights=members.weights[few])
        return self._parted(0, len(members.rows), np.array([pivot, pivot]), [seed, seed])[0]

    def cut(self, node: _Node) -> list[_Node]:
        """Two children, or none if the rows are the same or their differences are too small to square."""
        if node.stop - node.start == 1:
            return []
        rng = np.random.default_rng(node.seed)
        seeds = rng.integers(2**63, size=2).tolist()
        children = self._parted(node.start, node.stop, self._pivots(node, rng), seeds)
        if len(children) < 2:  # A start from the user was far off, or float32 blurred the sample.
            members = self._members
            farthest = node.start + int(members.costs[node.start : node.stop].argmax())
            ends = members.rows[[farthest, node.start + (farthest == node.start)]]
            children = self._parted(node.start, node.stop, self._rows.values[ends].astype(np.float64), seeds)
        return children if len(children) == 2 else []

    def _pivots(self, node: _Node, rng: np.random.Generator) -> np.ndarray:
        X, options, sample = self._rows.values, self._options, self._sample(node, rng)
        count, d = len(sample.rows), X.shape[1]
        scale = float(sample.costs.max() or 1.0) ** -0.5
        space = aligned((count + 2) * self._width, np.float32).reshape(-1, self._width)
        points, pair, sides = space[:count], space[count:], np.empty(count, np.int8)
        halves.place_points(X, sample.rows, node.anchor, scale, points)
        best, best_gain = pair[:, :d].copy(), 0.0
        for shares in rng.random((options.n_init, 2)):
            if callable(options.init):
                given = options.init(X[sample.rows], 2, np.random.RandomState(rng.integers(2**32)))
                pair[:, :d] = ((given_centers(given, self._rows, 2) - node.anchor) * scale).clip(-1e3, 1e3)
            else:
                halves.seed_pair(points, sample.weights, shares, options.init == "k-means++", pair)
            gain = halves.settle_pair(
                points, sample.weights, int(options.lloyd.max_iter), float(options.lloyd.tol), sides, pair
            )
            if gain > best_gain:
                best, best_gain = pair[:, :d].copy(), gain
            threads.give_up_if_stopped()
        return node.anchor + best.astype(np.float64) / scale

    def _sample(self, node: _Node, rng: np.random.Generator) -> Members:
        """Half is drawn by weight and half by cost (Bachem, Lucic and Krause's lightweight coreset, 2018)."""
        size = self._sample_size
        if node.stop - node.start <= size:
            return Members(*(part[node.start : node.stop] for part in self._members))
        drawn = Members(np.empty(size + 1, np.int32), np.empty(size + 1), np.empty(size + 1))
        rates = size / 2 / node.size, size / 2 / (node.squares or 1.0)
        count = halves.draw_members(self._members, node.start, node.stop, *rates, rng.random(), drawn)
        return Members(*(part[:count] for part in drawn))

    def _parted(self, start: int, stop: int, pivots: np.ndarray, seeds: list[int]) -> list[_Node]:
        """The nodes of those pivots that some member is nearer to."""
        middle, totals = self._tallied(start, stop, pivots)
        spans = zip((start, middle), (middle, stop), pivots, totals, seeds, strict=True)
        return [self._node(*span) for span in spans if span[0] < span[1]]

    def _tallied(self, start: int, stop: int, pivots: np.ndarray) -> tuple[int, np.ndarray]:
        X = self._rows.values
        totals, middle, step = np.zeros((2, SUMS + X.shape[1])), start, _CELLS_AT_ONCE // (X.shape[1] + 8)
        for first in range(start, stop, step):
            middle = halves.part_members(X, self._members, middle, first, min(first + step, stop), pivots, totals)
            threads.give_up_if_stopped()
        return middle, totals

    def _node(self, start: int, stop: int, pivot: np.ndarray, totals: np.ndarray, seed: int) -> _Node:
        X, size, anchor = self._rows.values, totals[WEIGHT], pivot
        if stop - start == 1:
            return _Node(start, stop, seed, pivot, X[self._members.rows[start]], size, 0.0, anchor, 0.0)
        for _ in range(_MOST_RECOUNTS):
            mean = anchor + totals[SUMS:] / size
            if size * np.square(mean - anchor).sum() <= (1 - _TRUSTED_SHARE) * totals[SQUARES]:
                break
            anchor, totals = mean, self._tallied(start, stop, np.array([mean, mean]))[1][0]
        center = mean.astype(X.dtype)
        offset = center - anchor
        inertia = totals[SQUARES] + (offset * (size * offset - 2 * totals[SUMS:])).sum()
        return _Node(start, stop, seed, pivot, center, size, inertia, anchor, totals[SQUARES])
