"""k-means++ and Hartigan's method (1975) on dense points, a tile at a time."""

from copy import copy
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from centroidal import progress
from centroidal.engine.init.local_search import is_finished
from centroidal.engine.init.plusplus import drawn_by
from centroidal.engine.lloyd.scoring import locate
from centroidal.kernels.dense.hartigan import (
    UNSEEN,
    UNUSED,
    Clusters,
    Points,
    Workspace,
    hartigan_pass,
    rank_tiles,
    recount,
)
from centroidal.kernels.dense.seeding import add_seeds
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, as_tiles, padded

# float32 serves while this many of its roundings fit between typical neighbours, and nothing nears overflow.
_ROUNDINGS_BETWEEN = 256
_FLOAT32_RANGE = 1e9
_FARTHEST = 1e120
_LONG_SEEDING = 200


@dataclass(frozen=True, eq=False)
class DensePoints:
    """Points moved to the origin and scaled, in float32 where that tells them apart. Weights have a mean of 1."""

    arrays: Points
    origin: np.ndarray
    scale: float

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> Self:
        origin, scale = locate(rows)
        moved = np.subtract(rows, origin, dtype=np.float64)
        lengths = np.maximum(moved.max(axis=1), -moved.min(axis=1))
        scale = min(scale, _FARTHEST / max(float(lengths.max()), 1e-100))
        moved *= scale
        dtype = np.float32 if _fits_float32(moved, lengths * scale, weights) else np.float64
        return cls(_laid_out(moved.astype(dtype, copy=False), weights / weights.mean()), origin, scale)

    def __len__(self) -> int:
        return len(self.arrays.rows)

    @property
    def dtype(self) -> np.dtype:
        return self.arrays.rows.dtype

    def at(self, seeds: np.ndarray) -> np.ndarray:
        """These points as centres."""
        return self.arrays.rows[seeds]

    def place(self, rows: np.ndarray) -> np.ndarray:
        """Other rows in these coordinates, held within the range that its type can square."""
        limit = _FLOAT32_RANGE if self.dtype == np.float32 else _FARTHEST
        return (np.subtract(rows, self.origin, dtype=np.float64) * self.scale).clip(-limit, limit).astype(self.dtype)

    def reordered(self, order: np.ndarray) -> Self:
        return replace(self, arrays=_laid_out(self.arrays.rows.take(order, axis=0), self.arrays.weights[order]))

    def plus_plus(self, k: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
        n = len(self)
        first = drawn_by(self.arrays.weights[:n], 1, rng)[0]
        offsets = self.arrays.rows - self.arrays.rows[first]
        costs = aligned(len(self.arrays.weights), self.dtype)
        costs[:n] = np.einsum("ij,ij->i", offsets, offsets)
        del offsets
        return np.append(first, self.more_seeds(costs, k - 1, n_trials, rng))

    def more_seeds(self, costs: np.ndarray, count: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
        """Draw `count` points, each the best of `n_trials`, and lower `costs` to suit."""
        size, slots, dtype = len(self.arrays.weights), padded(n_trials, UNROLL), self.dtype
        space = (
            np.empty(size // TILE),
            np.empty(slots, np.int32),
            aligned(slots * TILE, dtype),
            aligned(slots * size, dtype),
        )
        shares, seeds = rng.random((count, n_trials)), np.empty(count, np.int32)
        for start, stop in threads.split(count, 4 * slots * self.arrays.tiles.size):
            add_seeds(*self.arrays, costs, shares[start:stop], *space, seeds[start:stop])
            if count > _LONG_SEEDING:
                progress.report("seeding", stop, count)
        return seeds

    def tile_order(self, centers: np.ndarray) -> np.ndarray:
        """An order in which the points of a tile share their nearest centres, so that bounds can pass over tiles."""
        search = DenseHartigan(self, centers)
        seconds = search.thin(0)
        return np.argsort(search.labels.astype(np.int64) * len(search.used) + seconds, kind="stable")

    def local_search(self, centers: np.ndarray, spare: int) -> "DenseHartigan":
        return DenseHartigan(self, centers, spare)


def _laid_out(rows: np.ndarray, weights: np.ndarray) -> Points:
    padded_weights = aligned(padded(len(rows)), rows.dtype)
    padded_weights[: len(rows)] = weights
    return Points(read_only(rows), as_tiles(rows), padded_weights)


def _fits_float32(rows: np.ndarray, lengths: np.ndarray, weights: np.ndarray) -> bool:
    if lengths.max() > _FLOAT32_RANGE or weights.max() > _FLOAT32_RANGE * weights.min():
        return False
    # Among a few points, tight groups far apart show as distances that are tiny beside the points' own size.
    step = -(-len(rows) // 64)
    few = rows[::step, :: -(-rows.shape[1] // 32)]
    distances = np.abs(few[:, None] - few).max(axis=2)
    blurred = (distances > 0) & (distances < _ROUNDINGS_BETWEEN * 2.0**-24 * lengths[::step])
    return bool(blurred.any(axis=1).mean() < 0.1)


class DenseHartigan:
    """A `LocalSearch` with bounds that pass over whole tiles."""

    def __init__(self, points: DensePoints, centers: np.ndarray, spare: int = 0) -> None:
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
        twin = copy(self)
        twin._clusters = Clusters(*(array.copy() for array in self._clusters))
        twin.used, twin.costs = self.used.copy(), self.costs.copy()
        return twin

    def grow(self, count: int, n_trials: int, rng: np.random.Generator) -> None:
        self.add(self.points.more_seeds(self.costs, count, n_trials, rng))
        self.work += 2 * count * UNROLL * self.points.arrays.tiles.size

    def add(self, seeds: np.ndarray) -> None:
        """Make each of these points a cluster of its own."""
        slots = np.flatnonzero(~self.used)[: len(seeds)]
        self.used[slots] = True
        self._clusters.labels[seeds] = slots
        self._clusters.slacks[:, slots] = UNSEEN
        self.recount()

    def thin(self, count: int, noise: np.ndarray | float = 1.0) -> np.ndarray:
        """Then each point goes to its nearest centre. Returns each point's second-nearest slot."""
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
        for _ in range(passes):
            gain, measured = hartigan_pass(self.points.arrays, self._clusters, self._space)
            self._spend(measured)
            self.work += 8 * self._clusters.slacks.size + 32 * len(self.costs)
            self.inertia -= gain
            if is_finished(gain, self.inertia, tolerance, goal):
                break

    def recount(self) -> None:
        """It makes `costs` current too."""
        self.inertia = recount(self.points.arrays, self._clusters, self.costs)
        self.work += 16 * len(self.costs) * (self.points.arrays.rows.shape[1] + 12)

    def _spend(self, measured: int) -> None:
        self.work += measured * TILE * (self.points.arrays.rows.shape[1] + 12)
        threads.give_up_if_stopped()
