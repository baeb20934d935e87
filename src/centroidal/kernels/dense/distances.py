"""Distances from tiles of rows, by direct differences, so that near pairs keep their digits."""

from typing import Any

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import squared_differences
from centroidal.kernels.runtime.vectors import absolute, fma, load, splat, sqrt, store

EUCLIDEAN, MANHATTAN, SQUARED = range(3)

# Rows are taken a few at a time, so that they and a tile of centres stay in the cache together.
_ROWS_AT_ONCE = 8 * UNROLL


@inline
def distances_to_two(tiles: np.ndarray, i: int, points: np.ndarray, p: int, q: int, metric: int) -> tuple[Any, Any]:
    """From the tile that starts at row i to two points. In float64, more than two would spill registers."""
    d = points.shape[1]
    to_p = to_q = splat(tiles, 0.0)
    if metric == MANHATTAN:
        for f in range(d):
            column = load(tiles, i * d + f * TILE)
            to_p += absolute(column - points[p, f])
            to_q += absolute(column - points[q, f])
        return to_p, to_q
    for f in range(d):
        column = load(tiles, i * d + f * TILE)
        diff_p, diff_q = column - points[p, f], column - points[q, f]
        to_p, to_q = fma(diff_p, diff_p, to_p), fma(diff_q, diff_q, to_q)
    return (sqrt(to_p), sqrt(to_q)) if metric == EUCLIDEAN else (to_p, to_q)


@kernel
def distance_table(
    X: np.ndarray,
    center_tiles: np.ndarray,
    start: int,
    stop: int,
    rows: np.ndarray,
    squares: np.ndarray,
    out: np.ndarray,
) -> None:
    """Fill `out[start:stop]`. `rows` has room for UNROLL numbers and `squares` for as many vectors."""
    d, k = X.shape[1], out.shape[1]
    for block in range(start, stop, _ROWS_AT_ONCE):
        for j in range(0, k, TILE):
            for first in range(block, min(block + _ROWS_AT_ONCE, stop), UNROLL):
                for u in range(UNROLL):
                    rows[u] = min(first + u, stop - 1)
                squared_differences(center_tiles, j * d, (0, d), X, rows, 0, None, squares)
                for u in range(UNROLL):
                    lengths = sqrt(load(squares, u * TILE))
                    if j + TILE <= k:
                        store(out, np.intp(rows[u]) * k + j, lengths)
                    else:
                        store(squares, 0, lengths)
                        for lane in range(k - j):
                            out[np.uintp(rows[u]), np.uintp(j + lane)] = squares[lane]
