"""How one pass is computed on rows in parts: each part says how its moved rows change the clusters' totals.

A part's answer depends only on its rows and on the question, never on what it kept from earlier passes. So a lost
worker, or a run resumed from a checkpoint, changes no bit.
"""

import hashlib
from dataclasses import dataclass, replace
from functools import partial
from operator import add
from typing import NamedTuple, Self
from weakref import proxy

import numpy as np

from centroidal.engine.lloyd.partition import SummedPartition
from centroidal.engine.lloyd.sphere import SphericalSums
from centroidal.engine.lloyd.steps.choice import choose_step, filter_has_failed
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.engine.lloyd.sums import RunningSums
from centroidal.engine.options import LloydOptions
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.kernels.runtime.compiler import read_only
from centroidal.partitioned.parts import Part, Parts
from centroidal.partitioned.stats import hashes_of
from centroidal.progress import Event
from centroidal.rows.checks import as_rows
from centroidal.rows.dense import DenseRows

_TRACKER = "tracker"
_NO_ROWS = np.empty((0, 0))
_STATE_PER_ROW = 48  # bytes, besides half of the row's own
# Below this many multiply-adds for each row, a plain pass is quicker than writing bounds to disk and reading them.
_WORTH_SPILLING = 1 << 16


@dataclass(frozen=True, eq=False)
class Labelling:
    """A rule from which any part can work out its labels: the nearest centre, except for rows with certain hashes."""

    centers: np.ndarray
    key: bytes
    numbers: np.ndarray | None = None  # of the centres, if they are not 0, 1, 2, ...
    exceptions: tuple[np.ndarray, np.ndarray] | None = None  # rising hashes, and their labels

    @classmethod
    def nearest(cls, centers: np.ndarray) -> Self:
        return cls(centers, hashlib.sha256(centers.tobytes()).digest())

    @property
    def is_plain(self) -> bool:
        return self.numbers is None and self.exceptions is None

    def renumbered(self, numbers: np.ndarray) -> Self:
        numbers = numbers.astype(np.int32)
        exceptions = self.exceptions and (self.exceptions[0], numbers[self.exceptions[1]])
        return replace(self, numbers=numbers if self.numbers is None else numbers[self.numbers], exceptions=exceptions)


class Tracker:
    """A part's assignment step. It is kept between passes, so that its bounds go on pruning."""

    def __init__(self, algorithm: str, passes: int) -> None:
        self._algorithm, self._passes = algorithm, passes
        self._step: PlainStep | None = None
        self._key = b""
        self.n_distances = 0

    @classmethod
    def of(cls, part: Part, algorithm: str = "auto", passes: int = 1) -> "Tracker":
        tracker = part.recall(_TRACKER, take=True) or cls(algorithm, passes)
        tracker._algorithm, tracker._passes, tracker.n_distances = algorithm, passes, 0
        return tracker

    def keep(self, part: Part) -> None:
        if self._step:
            self._step.scorer.bind(_NO_ROWS)  # The rows may be mapped, and their pages must be given back.
        part.keep(_TRACKER, self)

    @property
    def saw_ties(self) -> bool:
        return self._step is not None and self._step.saw_ties

    def labels(self, part: Part, labelling: Labelling) -> np.ndarray:
        """The part's labels, in an array of their own."""
        if self._step is None or labelling.key != self._key:
            centers = np.array(labelling.centers)  # Dask hands over read-only arrays, which would compile anew.
            self._step = step = self._step_for(part, centers)
            self.n_distances -= step.n_distances
            step.assign(centers)
            self.n_distances += step.n_distances
            self._key = labelling.key
        labels = self._step.labels.copy() if labelling.numbers is None else labelling.numbers[self._step.labels]
        if labelling.exceptions:
            (moved, targets), hashes = labelling.exceptions, hashes_of(part.rows)
            places = np.searchsorted(moved[:-1], hashes)
            np.copyto(labels, targets[places], where=moved[places] == hashes)
        return labels

    def _step_for(self, part: Part, centers: np.ndarray) -> PlainStep:
        if self._step:
            self._step.scorer.bind(part.rows.values)
        fits = self._step is not None and self._step.scorer.k == len(centers)
        if self._step and fits and not filter_has_failed(self._step.scorer):
            return self._step
        values, algorithm = part.rows.values, self._algorithm
        has_room = part.store.room >= values.nbytes // 2 + _STATE_PER_ROW * len(values)
        if algorithm == "auto" and not has_room and centers.size < _WORTH_SPILLING:
            algorithm = "lloyd"
        self._step = None
        return choose_step(part.rows, centers, algorithm, self._passes, may_quantize=not fits)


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
        if not len(self.costs):
            return self
        distinct = DenseRows(as_rows(self.values), read_only(self.copies)).distinct()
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
