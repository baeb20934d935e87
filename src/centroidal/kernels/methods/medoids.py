"""Tables of dissimilarities in float64, and FasterPAM's search for a swap."""

from typing import Any

import numpy as np

from centroidal.kernels.dense.distances import distances_to_two
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import absolute, fma, lane_sum, load, maximum, minimum, select, splat, store

GOWER = -1  # beside the metrics of `distances`
TALLIES = 4  # for each medoid, so that a run of rows of one cluster does not wait on one sum


@inline
def _gower(tile: np.ndarray, points: np.ndarray, p: int) -> Any:
    """Gower's distance: the mean difference, at most 1 each, over the columns observed on both sides, or else 1."""
    total = shared = splat(tile, 0.0)
    for f in range(points.shape[1]):
        diff = absolute(load(tile, f * TILE) - points[p, f])
        is_shared = diff == diff
        total += select(is_shared, minimum(diff, 1.0), 0.0)
        shared = select(is_shared, shared + 1.0, shared)
    return select(shared == 0.0, 1.0, total / shared)


@kernel
def pair_table(
    points: np.ndarray,
    X: np.ndarray,
    rows: np.ndarray,
    start: int,
    stop: int,
    metric: int,
    tile: np.ndarray,
    out: np.ndarray,
) -> None:
    """Set `out[p, at]` to the distance from point p to `X[rows[at]]`, in whole tiles from `start` to `stop`."""
    count, width = len(points), out.shape[1]
    for at in range(start, stop, TILE):
        for lane in range(TILE):
            prefetch_row(X, rows[min(at + TILE + lane, stop - 1)])
            i = np.uintp(rows[min(at + lane, stop - 1)])
            for f in range(X.shape[1]):
                tile[np.uintp(f * TILE + lane)] = X[i, f]
        if metric == GOWER:
            for p in range(count):
                store(out, p * width + at, _gower(tile, points, p))
        else:
            for p in range(0, count, 2):
                q = min(p + 1, count - 1)
                to_p, to_q = distances_to_two(tile, 0, points, np.uintp(p), np.uintp(q), metric)
                store(out, p * width + at, to_p)
                store(out, q * width + at, to_q)


@kernel
def first_swap(
    table: np.ndarray,
    start: int,
    stop: int,
    weights: np.ndarray,
    nearest: np.ndarray,
    second: np.ndarray,
    tallies: np.ndarray,
    least_gain: float,
    rises: np.ndarray,
    losses: np.ndarray,
) -> tuple[int, int]:
    """The first candidate from `start` that gains by replacing a medoid, and the best medoid for it; or `stop`.

    `table[c]` holds candidate c's distances to the rows, and `nearest` and `second` those of each row's two medoids.
    `tallies` is a row's place in `losses`: TALLIES times its label, plus less than TALLIES. One sweep prices all k
    swaps. The paper subtracts from each medoid's removal loss; summing what is left avoids that cancellation.
    """
    width = table.shape[1]
    for candidate in range(start, stop):
        gains = splat(table, 0.0)
        for i in range(0, width, TILE):
            distance, near, weight = load(table, candidate * width + i), load(nearest, i), load(weights, i)
            gains = fma(maximum(near - distance, 0.0), weight, gains)
            store(rises, i, (minimum(maximum(distance, near), load(second, i)) - near) * weight)
        losses[:] = 0.0
        for i in range(width):
            losses[tallies[i]] += rises[i]
        medoid, least = -1, lane_sum(gains) - least_gain
        for j in range(len(losses) // TALLIES):
            loss = 0.0
            for part in range(TALLIES):
                loss += losses[j * TALLIES + part]
            if loss < least:
                medoid, least = j, loss
        if medoid >= 0:
            return candidate, medoid
    return stop, -1
