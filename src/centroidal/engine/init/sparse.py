"""k-means++ and Hartigan's method on sparse points: rows that are mostly zero, or that have missing values.

A few principal components, on which wide dense rows are searched, hold little of what tells documents apart, and no
imputation is true to the objective of incomplete rows. So here the search works on the non-zero or observed elements
themselves. It loses to the dense search where most are non-zero.
"""

from copy import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from centroidal import progress
from centroidal.engine.init.plusplus import drawn_by
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.kernels.dense.hartigan import is_finished
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned, padded
from centroidal.kernels.sparse import hartigan
from centroidal.kernels.sparse.hartigan import UNASSIGNED, Clusters, Points
from centroidal.rows.base import Rows
from centroidal.rows.missing import IncompleteRows
from centroidal.rows.sparse import csr_of

_FLOAT32_SPREAD = 1e4  # of weights, and of squared lengths
_CANDIDATES = 32  # candidate seeds measured in one sweep, the same on every host


@dataclass(frozen=True, eq=False)
class SparsePoints:
    """Here a centre is the set of points whose mean it is: a row with a bit for each point."""

    rows: Rows
    chosen: np.ndarray
    arrays: Points

    @classmethod
    def of(cls, rows: Rows, chosen: np.ndarray, weights: np.ndarray) -> Self:
        (values, columns), starts = rows.listed(chosen), np.append(0, np.cumsum(rows.element_counts(chosen)))
        weights, geometry = weights / weights.mean(), hartigan.SPHERE if rows.spherical else hartigan.EUCLIDEAN
        uses = np.bincount(columns, minlength=rows.shape[1])
        if isinstance(rows, IncompleteRows):
            values, geometry = np.subtract(values, rows.fill[columns], dtype=np.float64), hartigan.INCOMPLETE
        elif not rows.spherical and uses.max() == len(chosen):  # a column without zeros may lie far from them
            origin = rows.dense(chosen[len(chosen) // 2 :][:1])[0] * (uses == len(chosen))
            values -= origin[columns]
        if not rows.spherical:
            np.ldexp(values, -np.frexp(np.abs(values).max(initial=0))[1], out=values)
        places = np.cumsum(uses > 0, dtype=np.uint32)
        listed, norms = csr_of(values, (places - 1)[columns], starts, max(places[-1], 1)), np.empty(len(chosen))
        hartigan.measure_points(listed, norms)
        is_tame = max(weights.max() / weights.min(), norms.max() / (np.median(norms) or 1.0)) < _FLOAT32_SPREAD
        dtype = np.float32 if is_tame and geometry != hartigan.INCOMPLETE else np.float64
        listed = csr_of(values.astype(dtype, copy=False), *listed[1:])
        hartigan.measure_points(listed, norms)
        return cls(rows, chosen, Points(listed, norms, weights, weights.min() / 2, geometry))

    def __len__(self) -> int:
        return len(self.chosen)

    def at(self, seeds: np.ndarray) -> np.ndarray:
        """These points as centres."""
        centers = np.zeros((len(seeds), -(-len(self) // 8)), np.uint8)
        centers[np.arange(len(seeds)), seeds // 8] = 128 >> seeds % 8
        return centers

    def place(self, centers: np.ndarray) -> np.ndarray:
        """Centres in the rows' own columns, as the sets of points nearest to each."""
        return _sets(labels_of(self.rows.take(self.chosen), centers), len(centers))

    def no_clusters(self, count: int) -> Clusters:
        slots, X = padded(count), self.arrays.csr
        sums = aligned(X.d * slots, X.dtype).reshape(X.d, slots)
        seen = np.zeros((X.d if self.arrays.geometry == hartigan.INCOMPLETE else 0, slots), X.dtype)
        return Clusters(sums, seen, np.zeros(slots), np.zeros(slots), np.where(np.arange(slots) < count, 0, np.inf))

    def move(self, chosen: np.ndarray, sources: Any, goals: Any, clusters: Clusters) -> float:
        ends = (np.broadcast_to(end, len(chosen)).astype(np.int32) for end in (sources, goals))
        return hartigan.move_points(self.arrays, chosen.astype(np.int32), *ends, clusters)

    def work(self, n_points: int, slots: int) -> int:
        """The multiply-adds, or their equal in time, of pricing some points."""
        each = 32 if self.arrays.geometry == hartigan.INCOMPLETE else 3
        return int(n_points * slots * (each * len(self.arrays.csr.data) / len(self) + 64))

    def plus_plus(self, k: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
        first = drawn_by(self.arrays.weights, 1, rng)
        return np.append(first, self.more_seeds(self._distances(first)[0], k - 1, n_trials, rng))

    def more_seeds(self, costs: np.ndarray, count: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
        """Draw `count` points, each the best of `n_trials`, and lower `costs` to suit.

        One sweep measures a batch of candidates, which serves several seeds: a candidate is passed over with the
        chance by which its cost has fallen since, so the draws are still those of k-means++.
        """
        seeds, weights = np.empty(count, np.int32), self.arrays.weights
        candidates: list[tuple[int, float, np.ndarray]] = []
        for step in range(count):
            trials: list[tuple[int, np.ndarray]] = []
            while len(trials) < n_trials:
                if not candidates:
                    drawn = drawn_by(weights * costs if costs.any() else weights, _CANDIDATES, rng)
                    candidates = list(
                        zip(drawn, costs[drawn] * rng.random(_CANDIDATES), self._distances(drawn), strict=True)
                    )
                point, bar, squares = candidates.pop()
                if costs[point] >= bar:
                    trials.append((point, np.minimum(squares, costs)))
            seeds[step], costs[:] = min(trials, key=lambda trial: np.einsum("i,i", trial[1], weights))
            costs[seeds[step]] = 0
            if count > 8 * _CANDIDATES:
                progress.report("seeding", step + 1, count)
        return seeds

    def local_search(self, centers: np.ndarray, spare: int) -> "SparseHartigan":
        return SparseHartigan(self, centers, spare)

    def _distances(self, seeds: np.ndarray) -> np.ndarray:
        """From each seed to every point."""
        clusters = self.no_clusters(len(seeds))
        self.move(seeds, UNASSIGNED, np.arange(len(seeds)), clusters)
        table = np.empty((len(self), len(clusters.masses)))
        spans = threads.split(len(self), self.work(1, table.shape[1]))
        threads.run(lambda *span: hartigan.distances(self.arrays, *span, clusters, table), spans, self.rows.n_threads)
        return table.T[: len(seeds)].copy()


def _sets(labels: np.ndarray, k: int) -> np.ndarray:
    return np.array([np.packbits(labels == j) for j in range(k)])


class SparseHartigan:
    """A `LocalSearch` in which a point's cost is what its cluster would save without it."""

    def __init__(self, points: SparsePoints, centers: np.ndarray, spare: int = 0) -> None:
        n, k = len(points), len(centers)
        self.points, self.work, self.inertia, self.costs = points, 0, np.inf, np.zeros(n)
        self._clusters = points.no_clusters(k + spare)
        self._clusters.tolls[k:] = np.inf
        for slot, members in enumerate(centers):
            points.move(np.flatnonzero(np.unpackbits(members)), UNASSIGNED, slot, self._clusters)
        self._labels, self._everyone = np.full(n, UNASSIGNED, np.int32), np.arange(n, dtype=np.int32)
        self._ranks, self._leads = np.zeros((2, n), np.int32), np.zeros(n)

    @property
    def used(self) -> np.ndarray:
        return self._clusters.tolls == 0

    @property
    def labels(self) -> np.ndarray:
        return (np.cumsum(self.used, dtype=np.int32) - 1)[self._labels]

    @property
    def centers(self) -> np.ndarray:
        return _sets(self.labels, int(self.used.sum()))

    def branch(self) -> Self:
        twin = copy(self)
        sums = aligned(self._clusters.sums.size, self._clusters.sums.dtype).reshape(self._clusters.sums.shape)
        sums[:] = self._clusters.sums
        twin._clusters = Clusters(sums, *(array.copy() for array in self._clusters[1:]))
        twin.costs, twin._labels = self.costs.copy(), self._labels.copy()
        twin.work += 16 * sums.size
        return twin

    def grow(self, count: int, n_trials: int, rng: np.random.Generator) -> None:
        seeds = self.points.more_seeds(self.costs, count, n_trials, rng)
        self.work += -(-count * n_trials // _CANDIDATES) * 2 * self.points.work(len(self.points), TILE)
        for seed, slot in zip(seeds, np.flatnonzero(~self.used), strict=False):
            self._clusters.tolls[slot] = 0
            self._send(np.array([seed]), slot)

    def thin(self, count: int, noise: np.ndarray | None = None) -> None:
        (firsts, seconds), tolls = self._ranks, self._clusters.tolls
        is_new = self._labels[0] == UNASSIGNED
        self._offer(self._everyone, may_move=False)
        for _ in range(count):
            losses = np.bincount(firsts, self._leads * self.points.arrays.weights, len(tolls))
            slot = ((losses if noise is None else losses * noise) + tolls).argmin()
            tolls[slot] = np.inf
            self._offer(self._everyone[(firsts == slot) | (seconds == slot)], may_move=False)
        if is_new:
            self._labels[:] = firsts
            self.recount()
        else:
            orphans = np.flatnonzero(tolls[self._labels])
            self._send(orphans, firsts[orphans])

    def descend(self, passes: int, tolerance: float, goal: float = np.inf) -> None:
        for _ in range(passes):
            gain = self._offer(self._everyone, may_move=True)
            self.inertia -= gain
            if is_finished(gain, self.inertia, tolerance, goal):
                break

    def recount(self) -> None:
        for totals in self._clusters[:-1]:
            totals[:] = 0
        self.inertia = self.points.move(self._everyone, UNASSIGNED, self._labels, self._clusters)
        self.work += self.points.work(len(self.points), 64)

    def _send(self, chosen: np.ndarray, slots: Any) -> None:
        self.inertia += self.points.move(chosen, self._labels[chosen], slots, self._clusters)
        self._labels[chosen] = slots

    def _offer(self, chosen: np.ndarray, may_move: bool) -> float:
        points, slots = self.points, len(self._clusters.masses)
        state = self._labels, self._clusters, self._ranks, self.costs, self._leads

        def offer(start: int, stop: int) -> float:
            threads.give_up_if_stopped()
            return hartigan.offer_moves(points.arrays, chosen[start:stop], may_move, *state, np.empty(slots))

        self.work += points.work(len(chosen), slots)
        spans = threads.split(len(chosen), points.work(1, slots))
        return sum(threads.run(offer, spans, 1 if may_move else points.rows.n_threads))
