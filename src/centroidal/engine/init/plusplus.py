"""k-means++ on a cloud: each new seed is drawn in proportion to its squared distance from the seeds so far."""

from math import log
from typing import TYPE_CHECKING

import numpy as np

from centroidal import progress
from centroidal.engine.init.dense_points import DensePoints
from centroidal.kernels.dense.seeding import add_seeds
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, padded

if TYPE_CHECKING:
    from centroidal.engine.init.sparse import SparsePoints

_LONG_SEEDING = 200


def greedy_trials(k: int) -> int:
    """The customary 2 + ln k, to the nearest number that the kernel tries at the price of one."""
    return UNROLL * max(1, round((2 + log(k)) / UNROLL))


def drawn_by(chances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Places drawn with replacement, in proportion to `chances`; the last if all are zero."""
    running = np.cumsum(chances, dtype=np.float64)
    return np.searchsorted(running[:-1], rng.random(count) * running[-1], side="right")


def more_seeds(
    points: DensePoints, costs: np.ndarray, count: int, n_trials: int, rng: np.random.Generator
) -> np.ndarray:
    """Draw `count` points, each the best of `n_trials`, and lower `costs` to suit."""
    size, slots, dtype = len(points.arrays.weights), padded(n_trials, UNROLL), points.dtype
    space = (
        np.empty(size // TILE),
        np.empty(slots, np.int32),
        aligned(slots * TILE, dtype),
        aligned(slots * size, dtype),
    )
    shares, seeds = rng.random((count, n_trials)), np.empty(count, np.int32)
    for start, stop in threads.split(count, 4 * slots * points.arrays.tiles.size):
        add_seeds(*points.arrays, costs, shares[start:stop], *space, seeds[start:stop])
        if count > _LONG_SEEDING:
            progress.report("seeding", stop, count)
    return seeds


def plus_plus(points: "DensePoints | SparsePoints", k: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
    """The numbers of k points. The first is drawn by weight alone."""
    if not isinstance(points, DensePoints):
        return points.plus_plus(k, n_trials, rng)
    n = len(points)
    first = drawn_by(points.arrays.weights[:n], 1, rng)[0]
    offsets = points.arrays.rows - points.arrays.rows[first]
    costs = aligned(len(points.arrays.weights), points.dtype)
    costs[:n] = np.einsum("ij,ij->i", offsets, offsets)
    del offsets
    return np.append(first, more_seeds(points, costs, k - 1, n_trials, rng))
