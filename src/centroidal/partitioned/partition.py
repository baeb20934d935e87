"""How one pass is computed on rows in parts: each part says how its moved rows change the clusters' totals.

A part's answer depends only on its rows and on the question, never on what it kept from earlier passes. So a lost
worker, or a run resumed from a checkpoint, changes no bit.
"""

from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple
from weakref import proxy

import numpy as np

from centroidal.engine.lloyd.partition import SummedPartition
from centroidal.engine.lloyd.sphere import SphericalSums
from centroidal.engine.lloyd.sums import RunningSums
from centroidal.engine.options import LloydOptions
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.kernels.runtime.compiler import read_only
from centroidal.partitioned.labelling import Labelling, Tracker
from centroidal.partitioned.parts import Part, Parts
from centroidal.partitioned.stats import hashes_of
from centroidal.progress import Event
from centroidal.rows.dense import DenseRows


class _Change(NamedTuple):
    totals: np.ndarray
    moved: int
    n_distances: int
    ties: int

    def plus(self, other: "_Change") -> "_Change":
        return _Change(*map(add, self, other))


class _Moves(RunningSums):
    """One part's change to totals that are kept elsewhere."""

    def between(self, before: np.ndarray | None, after: np.ndarray, anchors: np.ndarray) -> tuple[np.ndarray, int]:
        self._anchors = np.array(anchors)
        if before is not None:
            self.labels = before
        moved = self.record(after)
        return self._totals, moved


class _Totals(RunningSums):
    """The totals of all parts. It has no rows of its own, and asks its `owner` for those of stale clusters."""

    def __init__(self, centers: np.ndarray, n_threads: int, owner: "PartsPartition") -> None:
        super().__init__(DenseRows(read_only(centers[:1]), None, n_threads), centers)
        self.anchors, self.totals = self._anchors, self._totals
        self._owner = proxy(owner)  # A cycle would keep a spool, or the workers' rows, until the next collection.

    def _recount(self, centers: np.ndarray) -> None:
        self.anchors[self._stale] = centers[self._stale]
        self.totals[self._stale] = 0
        self._owner.recount(self._stale.copy())


class _SphereTotals(_Totals, SphericalSums):
    pass


@dataclass(frozen=True, eq=False)
class _Transition:
    """The task of a pass. Rows go from one labelling to another; those of `stale` clusters are counted afresh."""

    before: Labelling | None
    after: Labelling
    anchors: np.ndarray
    stale: np.ndarray | None
    options: LloydOptions

    def __call__(self, part: Part) -> _Change:
        tracker = Tracker.of(part, self.options.algorithm, self.options.max_iter + 1)
        before = None if self.before is None else tracker.labels(part, self.before)
        after = tracker.labels(part, self.after)
        if before is not None and self.stale is not None:
            before[self.stale[before]] = UNCOUNTED
        totals, moved = _Moves(part.rows, self.anchors).between(before, after, self.anchors)
        tracker.keep(part)
        return _Change(totals, moved, tracker.n_distances, tracker.saw_ties)


def changes_labels(parts: Parts, before: Labelling, after: Labelling, options: LloydOptions) -> bool:
    task = _Transition(before, after, after.centers.astype(np.float64), None, options)
    change = parts.fold(task, _Change.plus, Event("numbering"))
    return change is not None and change.moved > 0


class _FarRows(NamedTuple):
    values: np.ndarray
    costs: np.ndarray
    labels: np.ndarray
    copies: np.ndarray

    def farthest(self, count: int) -> "_FarRows":
        """The first `count` distinct ones, in the order in which a fit in memory takes them."""
        distinct = DenseRows(read_only(self.values), read_only(self.copies)).distinct()
        order = np.argsort(-self.costs[distinct.leaders], kind="stable")[:count]
        chosen = distinct.leaders[order]
        return _FarRows(self.values[chosen], self.costs[chosen], self.labels[chosen], distinct.weights[order])


def _far_rows(labelling: Labelling, count: int, options: LloydOptions, part: Part) -> _FarRows:
    rows, tracker = part.rows, Tracker.of(part, options.algorithm, options.max_iter + 1)
    labels = tracker.labels(part, labelling)
    tracker.keep(part)
    costs = rows.costs(np.array(labelling.centers), labels)
    copies = (costs > 0) * (1.0 if rows.weights is None else (rows.weights > 0).astype(np.float64))
    return _FarRows(rows.values, costs, labels, copies).farthest(count)


def _farthest_of_both(count: int, a: _FarRows, b: _FarRows) -> _FarRows:
    return _FarRows(*map(np.concatenate, zip(a, b, strict=True))).farthest(count)


class PartsPartition(SummedPartition):
    """The `Resumable` partition of rows in parts. It holds no labels, only the `labelling` that gives them."""

    labels = read_only(np.empty(0, np.int32))

    def __init__(self, parts: Parts, centers: np.ndarray, options: LloydOptions) -> None:
        self._parts, self._options = parts, options
        self._stage = Event("passes", 0, options.max_iter)
        self._sums: _Totals = self._new_sums(centers)
        self.labelling: Labelling | None = None
        self.n_distances, self.saw_ties = 0, False

    def _new_sums(self, centers: np.ndarray) -> _Totals:
        kind = _SphereTotals if self._parts.layout.spherical else _Totals
        return kind(centers, self._parts.n_threads, self)

    def state(self) -> dict[str, np.ndarray] | None:
        """What `restore` needs, or None just after a repair."""
        if self.labelling is None or not self.labelling.is_plain:
            return None
        return {"assigned": self.labelling.centers, "anchors": self._sums.anchors, "totals": self._sums.totals}

    def restore(self, state: dict[str, np.ndarray]) -> None:
        self.labelling = Labelling.nearest(state["assigned"])
        self._stage = self._stage._replace(done=len(state["history"]))
        self._sums.anchors[:], self._sums.totals[:] = state["anchors"], state["totals"]

    def assign(self, centers: np.ndarray) -> int:
        return self._move(Labelling.nearest(centers))

    def update(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        means, inertia, shift = self._sums.means(centers)
        self._stage = self._stage._replace(done=min(self._stage.done + 1, self._options.max_iter), inertia=inertia)
        return means, inertia, shift

    def reseed(self, centers: np.ndarray) -> None:
        """Give each empty cluster the farthest row, with its copies, that another cluster can spare."""
        assert self.labelling
        counts = self._sums.counts.copy()
        empty = np.flatnonzero(counts == 0).tolist()[::-1]
        # Each cluster holds back at most one distinct row, so k of them are enough.
        task = partial(_far_rows, self.labelling, len(counts), self._options)
        far = self._parts.fold(task, partial(_farthest_of_both, len(counts)), self._stage)
        assert far
        chosen, targets = [], []
        for at, (label, copies) in enumerate(zip(far.labels, far.copies, strict=True)):
            if empty and counts[label] > copies:
                counts[label] -= copies
                chosen.append(at)
                targets.append(empty.pop())
        if chosen:
            hashes = hashes_of(DenseRows(read_only(far.values[chosen])))
            order = hashes.argsort()
            self._move(replace(self.labelling, exceptions=(hashes[order], np.array(targets, np.int32)[order])))

    def drop_empty(self, centers: np.ndarray) -> np.ndarray:
        assert self.labelling
        kept = self._sums.counts > 0
        labelling, self.labelling = self.labelling.renumbered(np.maximum(np.cumsum(kept) - 1, 0)), None
        self._sums = self._new_sums(centers[kept])
        self._move(labelling)
        return centers[kept]

    def recount(self, stale: np.ndarray) -> None:
        assert self.labelling
        self._move(self.labelling, stale)

    def _move(self, labelling: Labelling, stale: np.ndarray | None = None) -> int:
        task = _Transition(self.labelling, labelling, self._sums.anchors, stale, self._options)
        change = self._parts.fold(task, _Change.plus, self._stage, reads=stale is None)
        assert change
        self._sums.totals += change.totals
        self.labelling = labelling
        self.n_distances += change.n_distances
        self.saw_ties |= change.ties > 0
        return change.moved
