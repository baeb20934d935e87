"""k-means++ and Hartigan's method (1975) on dense points, a tile at a time."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from centroidal import progress
from centroidal.engine.lloyd.scoring import locate
from centroidal.kernels.dense.hartigan import (
    UNSEEN,
    UNUSED,
    Clusters,
    Points,
    Ranking,
    Workspace,
    hartigan_passes,
    measure_costs,
    recenter,
    remove_centers,
)
from centroidal.kernels.dense.seeding import add_seeds
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, as_tiles, padded
from centroidal.rows.labelled import order_by_label

# float32 serves while this many of its roundings fit between typical neighbours, and nothing nears overflow.
_ROUNDINGS_BETWEEN = 256
_FLOAT32_RANGE = 1e9
_FARTHEST = 1e120
_LONG_SEEDING = 200
_MAX_TABLE = 1 << 17  # distances that are kept while centres are removed
_NO_SEEDS = np.empty(0, np.int32)
_WORK_AT_ONCE = 1 << 31  # multiply-adds in one call, which keeps Ctrl-C prompt


@dataclass(frozen=True, eq=False)
class DensePoints:
    """Points moved to the origin and scaled, in float32 where that tells them apart. Weights have a mean of 1."""

    arrays: Points
    origin: np.ndarray
    scale: float

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> Self:
        origin, scale = locate(rows)
        reach = max(float(rows.max()) - float(origin.min()), float(origin.max()) - float(rows.min()))
        if rows.dtype == np.float32 and reach < _FLOAT32_RANGE:
            moved = rows - origin  # with the rounding that it would get later
        else:
            moved = np.subtract(rows, origin, dtype=np.float64)
        longest = max(float(moved.max()), -float(moved.min()), 1e-100)
        scale = min(scale, _FARTHEST / longest)
        if longest * scale <= _FLOAT32_RANGE and _fits_float32(moved, weights):
            points = np.multiply(moved, scale, out=moved if moved.dtype == np.float32 else np.empty_like(moved, "f"))
        else:
            points = np.subtract(rows, origin, dtype=np.float64) if moved.dtype == np.float32 else moved
            points *= scale
        return cls(_laid_out(points, weights * (len(weights) / weights.sum())), origin, scale)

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

    def reorder(self, order: np.ndarray) -> None:
        """`reordered` in place, for a quarter less memory."""
        rows, weights = self.arrays.rows.view(), self.arrays.weights
        rows.flags.writeable = True
        rows[:], weights[: len(order)] = rows.take(order, axis=0), weights[order]
        self.arrays.tiles[:] = as_tiles(rows)

    def plus_plus(self, k: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
        costs, space = aligned(len(self.arrays.weights), self.dtype), self.seeding_space(n_trials)
        costs[:] = 1e27 if self.dtype == np.float32 else 1e270  # beyond any distance, so weights alone draw the first
        first = self.more_seeds(costs, 1, 1, rng, space)
        return np.concatenate([first, self.more_seeds(costs, k - 1, n_trials, rng, space)])

    def seeding_space(self, n_trials: int) -> tuple[np.ndarray, ...]:
        size, slots, dtype = len(self.arrays.weights), padded(n_trials, UNROLL), self.dtype
        vectors = aligned(slots * (TILE + size), dtype)
        return np.empty(size // TILE), np.empty(slots, np.int32), vectors[: slots * TILE], vectors[slots * TILE :]

    def more_seeds(
        self, costs: np.ndarray, count: int, n_trials: int, rng: np.random.Generator, space: tuple[np.ndarray, ...] = ()
    ) -> np.ndarray:
        """Draw `count` points, each the best of `n_trials`, and lower `costs` to suit."""
        space = space or self.seeding_space(n_trials)
        shares, seeds = rng.random((count, n_trials)), np.empty(count, np.int32)
        at_once = max(1, _WORK_AT_ONCE // (32 * len(space[1]) * self.arrays.tiles.size))
        for start in range(0, count, at_once):
            stop = min(start + at_once, count)
            add_seeds(*self.arrays, costs, shares[start:stop], *space, seeds[start:stop])
            if count > _LONG_SEEDING:
                progress.report("seeding", stop, count)
        return seeds

    def tile_order(self, centers: np.ndarray) -> np.ndarray:
        """An order in which the points of a tile share their nearest centres, so that bounds can pass over tiles."""
        k, ranking = len(centers), DenseHartigan(self, centers).rank(0)[1]
        keys = ranking.firsts[: len(self)].astype(np.int64) * k + ranking.seconds[: len(self)]
        return order_by_label(keys, k * k)

    def local_search(self, centers: np.ndarray, spare: int) -> "DenseHartigan":
        return DenseHartigan(self, centers, spare)


def _laid_out(rows: np.ndarray, weights: np.ndarray) -> Points:
    padded_weights = aligned(padded(len(rows)), rows.dtype)
    padded_weights[: len(rows)] = weights
    return Points(read_only(rows), as_tiles(rows), padded_weights)


def _fits_float32(rows: np.ndarray, weights: np.ndarray) -> bool:
    if weights.max() > _FLOAT32_RANGE * weights.min():
        return False
    # Among a few points, tight groups far apart show as distances that are tiny beside the points' own size.
    few = rows[:: -(-len(rows) // 64)]
    columns = np.ascontiguousarray(few[:, :: -(-rows.shape[1] // 32)].T)
    blur = _ROUNDINGS_BETWEEN * 2.0**-24 * np.abs(few).max(axis=1)
    line = np.sort(columns[0])
    if np.count_nonzero(line[1:] - line[:-1] < blur.max()) < 0.05 * len(few):  # one column tells nearly all apart
        return True
    distances = np.abs(columns[:, :, None] - columns[:, None]).max(axis=0)
    return bool(((distances > 0) & (distances < blur)).any(axis=1).mean() < 0.1)


class DenseHartigan:
    """A `LocalSearch` with bounds that pass over whole tiles."""

    def __init__(self, points: DensePoints, centers: np.ndarray, spare: int = 0) -> None:
        (k, m), size, dtype = centers.shape, len(points.arrays.weights), points.dtype
        slots = padded(k + spare)
        self.points, self.used, self.work, self.inertia = points, np.arange(slots) < k, 0, np.inf
        self.costs = aligned(size, dtype)
        placed = np.zeros((slots, m), dtype)
        placed[:k] = centers
        slacks = np.empty((size // TILE, slots), dtype)
        slacks[:, :k], slacks[:, k:] = UNSEEN, UNUSED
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
        self._seeding_space: tuple[np.ndarray, ...] = ()
        self._tile_work = TILE * (m + 12)
        self._passes_at_once = max(1, _WORK_AT_ONCE // (size * slots * (m + 12)))
        width = padded(k + spare, UNROLL)
        keeps_table = spare > 0 and size * width <= _MAX_TABLE and k + spare <= self._passes_at_once
        table = aligned(size * width, dtype).reshape(-1, width * TILE) if keeps_table else self._space.squares[None]
        (firsts, seconds), (costs, stakes) = np.zeros((2, size), np.int32), np.zeros((2, size), dtype)
        self._ranking = Ranking(firsts, seconds, costs, stakes, np.empty(slots), table)

    @property
    def centers(self) -> np.ndarray:
        return self._clusters.centers[self.used]

    @property
    def labels(self) -> np.ndarray:
        return (np.cumsum(self.used, dtype=np.int32) - 1)[self._clusters.labels[: len(self.points)]]

    def branch(self) -> Self:
        self._seeding_space = self._seeding_space or self.points.seeding_space(UNROLL)
        twin = object.__new__(type(self))
        twin.__dict__.update(self.__dict__)  # several times quicker than `copy`
        twin._clusters = Clusters(*[array.copy() for array in self._clusters])
        twin.used, twin.costs = self.used.copy(), self.costs.copy()
        return twin

    def grow(self, count: int, n_trials: int, rng: np.random.Generator) -> None:
        seeds = self.points.more_seeds(self.costs, count, n_trials, rng, self._seeding_space * (n_trials <= UNROLL))
        self._recenter(seeds)
        self.work += 2 * count * UNROLL * self.points.arrays.tiles.size

    def thin(self, count: int, noise: np.ndarray | None = None) -> None:
        self.inertia = self.rank(count, noise)[0] - self._recenter()

    def rank(self, removals: int, noise: np.ndarray | None = None) -> tuple[float, Ranking]:
        """Remove some centres, and give each point the nearest of the others. Returns the cost there too."""
        clusters, noise = self._clusters, np.ones(len(self.used)) if noise is None else noise
        state = self.points.arrays, clusters.centers, clusters.labels, clusters.slacks, self.used, noise
        for start in range(0, removals + 1, self._passes_at_once):
            stop = min(start + self._passes_at_once, removals + 1)
            cost, measured = remove_centers(*state, start, stop, self._ranking, self._space.candidates)
            self._spend(measured)
        return cost, self._ranking

    def descend(self, passes: int, tolerance: float, goal: float = np.inf) -> None:
        state, is_finished = (self.points.arrays, self._clusters, self._space), False
        while passes and not is_finished:
            self.inertia, done, measured, is_finished = hartigan_passes(
                *state, min(passes, self._passes_at_once), self.inertia, float(tolerance), goal
            )
            self._spend(measured)
            self.work += done * (8 * self._clusters.slacks.size + 32 * len(self.costs))
            passes -= done

    def recount(self) -> None:
        """It makes `costs` current too."""
        (rows, _, weights), clusters = self.points.arrays, self._clusters
        self._recenter()
        self.inertia = measure_costs(rows, weights, clusters.centers, clusters.labels, self.costs)

    def _recenter(self, seeds: np.ndarray = _NO_SEEDS) -> float:
        self.work += 16 * len(self._clusters.slacks) * self._tile_work
        return recenter(self.points.arrays.rows, self.points.arrays.weights, self._clusters, self.used, seeds)

    def _spend(self, measured: int) -> None:
        self.work += measured * self._tile_work
        threads.give_up_if_stopped()
