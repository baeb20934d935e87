"""A clustering of a cloud that a search can alter: add centres, remove them, and let points move."""

from copy import copy
from typing import Self

import numpy as np

from centroidal.engine.init.dense_points import DensePoints
from centroidal.engine.init.plusplus import more_seeds
from centroidal.kernels.dense.hartigan import UNSEEN, UNUSED, Clusters, Workspace, hartigan_pass, rank_tiles, recount
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, padded

# Gains shrink from pass to pass. If this many more of the last one would not reach the goal, none will.
HOPEFUL_PASSES = 20


class DenseHartigan:
    """Centres stand in slots, with `spare` free ones. `work` counts multiply-adds, or their equal in time."""

    def __init__(self, points: DensePoints, centers: np.ndarray, spare: int = 0) -> None:
        """The points go to the nearest of `centers` at the first call of `thin`."""
        (k, m), size, dtype = centers.shape, len(points.arrays.weights), points.dtype
        slots = padded(k + spare)
        self.points, self.used, self.work, self.inertia = points, np.arange(slots) < k, 0, np.inf
        self.costs = aligned(size, dtype)
        placed = np.zeros((slots, m), dtype)
        placed[:k] = centers
        slacks = np.tile(np.where(self.used, UNSEEN, UNUSED).astype(dtype), (size // TILE, 1))
        totals = np.zeros((slots, m)), np.zeros(slots), np.zeros(slots, np.intp)
        self._clusters = Clusters(np.zeros(size, np.int32), placed, *totals, slacks, placed.copy())
        self._space = Workspace(
            candidates=np.empty(slots + UNROLL, np.int32),
            squares=aligned((slots + UNROLL) * TILE, dtype),
            drifts=np.zeros(slots, dtype),
            masses=np.zeros(slots, dtype),
            leads=np.zeros(slots, dtype),
            found=np.empty(TILE, np.int32),
        )

    @property
    def centers(self) -> np.ndarray:
        return self._clusters.centers[self.used]

    @property
    def labels(self) -> np.ndarray:
        return (np.cumsum(self.used, dtype=np.int32) - 1)[self._clusters.labels[: len(self.points)]]

    def branch(self) -> Self:
        """A copy to experiment on, from the same thread."""
        twin = copy(self)
        twin._clusters = Clusters(*(array.copy() for array in self._clusters))
        twin.used, twin.costs = self.used.copy(), self.costs.copy()
        return twin

    def grow(self, count: int, n_trials: int, rng: np.random.Generator) -> None:
        """Draw some points as k-means++ does, and add them."""
        self.add(more_seeds(self.points, self.costs, count, n_trials, rng))
        self.work += 2 * count * UNROLL * self.points.arrays.tiles.size

    def add(self, seeds: np.ndarray) -> None:
        """Make each of these points a cluster of its own."""
        slots = np.flatnonzero(~self.used)[: len(seeds)]
        self.used[slots] = True
        self._clusters.labels[seeds] = slots
        self._clusters.slacks[:, slots] = UNSEEN
        self.recount()

    def thin(self, count: int, noise: np.ndarray | float = 1.0) -> np.ndarray:
        """Remove one at a time the `count` centres whose loss, times `noise`, costs least; then send each point to
        its nearest centre. Returns each point's second-nearest slot.
        """
        clusters, size = self._clusters, len(self.costs)
        firsts, seconds = np.zeros(size, np.int32), np.zeros(size, np.int32)
        losses = np.where(self.used, 0.0, np.inf)
        ranking = firsts, seconds, np.zeros_like(self.costs), losses, self._space
        self._spend(rank_tiles(self.points.arrays, clusters.centers, self.used, -1, *ranking))
        for _ in range(count):
            slot = int(np.where(self.used, losses * noise, np.inf).argmin())
            self.used[slot] = False
            clusters.slacks[:, slot] = UNUSED
            self._spend(rank_tiles(self.points.arrays, clusters.centers, self.used, slot, *ranking))
        changed = (firsts != clusters.labels).reshape(-1, TILE).any(axis=1)
        clusters.slacks[changed] = np.where(self.used, UNSEEN, UNUSED)
        clusters.labels[:] = firsts
        self.recount()
        return seconds[: len(self.points)]

    def descend(self, passes: int, tolerance: float, goal: float = np.inf) -> None:
        """Make Hartigan passes until one gains at most `tolerance` of the inertia, or `goal` is out of reach."""
        for _ in range(passes):
            gain, measured = hartigan_pass(self.points.arrays, self._clusters, self._space)
            self._spend(measured)
            self.work += 8 * self._clusters.slacks.size + 32 * len(self.costs)
            self.inertia -= gain
            if gain <= tolerance * self.inertia or self.inertia - HOPEFUL_PASSES * gain > goal or not gain:
                break

    def recount(self) -> None:
        """Make `inertia` exact and `costs` current; `descend` only subtracts its gains."""
        self.inertia = recount(self.points.arrays, self._clusters, self.costs)
        self.work += 16 * len(self.costs) * (self.points.arrays.rows.shape[1] + 12)

    def _spend(self, measured: int) -> None:
        self.work += measured * TILE * (self.points.arrays.rows.shape[1] + 12)
        threads.give_up_if_stopped()
