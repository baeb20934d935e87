"""Full tables of distances, by direct differences, so that near pairs keep their digits."""

import numpy as np

from centroidal.kernels.compiler import kernel
from centroidal.kernels.host import TILE, UNROLL
from centroidal.kernels.tiles import squared_gaps
from centroidal.kernels.vectors import load, sqrt, store

# Rows are taken a few at a time, so that they and a tile of centres stay in the cache together.
_ROWS_AT_ONCE = 8 * UNROLL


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
                squared_gaps(center_tiles, j * d, (0, d), X, rows, 0, None, squares)
                for u in range(UNROLL):
                    lengths = sqrt(load(squares, u * TILE))
                    if j + TILE <= k:
                        store(out, np.intp(rows[u]) * k + j, lengths)
                    else:
                        store(squares, 0, lengths)
                        for lane in range(k - j):
                            out[np.uintp(rows[u]), np.uintp(j + lane)] = squares[lane]
