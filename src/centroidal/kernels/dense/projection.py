"""PCA projection: a row's coordinates along a few orthonormal directions, then the length of what they leave out."""

import numpy as np

from centroidal.kernels.dense.pairs import WIDE_LANES
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import dot_products, pack_tile
from centroidal.kernels.runtime.vectors import fma, lane_sum, load, load_wide, maximum, splat, sqrt, store

# Sums run in blocks, which keeps a block of the tile in the first cache, and the rounding error low.
_BLOCK = 64


@kernel
def project_rows(
    X: np.ndarray,
    start: int,
    stop: int,
    origin: np.ndarray,
    scale: float,
    basis: np.ndarray,
    directions: np.ndarray,
    rows: np.ndarray,
    space: np.ndarray,
    out: np.ndarray,
) -> None:
    """Project (X - origin) * scale into `out`.

    `directions` numbers the rows of `basis`, padded to UNROLL; `space` holds a tile and twice that many vectors.
    """
    d, m, slots = X.shape[1], len(basis), len(directions)
    tile, part, total = space, space[d * TILE :], space[(d + slots) * TILE :]
    for at in range(start, stop, TILE):
        for lane in range(TILE):
            rows[lane] = min(at + lane, stop - 1)
        pack_tile(X, rows, origin, scale, tile, 0)
        norm = splat(tile, 0)
        for slot in range(m):
            store(total, slot * TILE, norm)
        for first in range(0, d, _BLOCK):
            last = min(first + _BLOCK, d)
            squares = splat(tile, 0)
            for f in range(first, last):
                column = load(tile, f * TILE)
                squares = fma(column, column, squares)
            norm += squares
            for slot in range(0, slots, UNROLL):
                dot_products(tile, 0, (first, last), basis, directions, slot, None, part)
            for slot in range(m):
                store(total, slot * TILE, load(total, slot * TILE) + load(part, slot * TILE))
        kept = splat(tile, 0)
        for slot in range(m):
            kept = fma(load(total, slot * TILE), load(total, slot * TILE), kept)
        store(total, m * TILE, sqrt(maximum(norm - kept, 0)))
        for lane in range(min(TILE, stop - at)):
            for slot in range(m + 1):
                out[np.uintp(at + lane), np.uintp(slot)] = total[np.uintp(slot * TILE + lane)]


@inline
def _dot(vectors: np.ndarray, a: int, b: int) -> float:
    d = vectors.shape[1]
    total = load_wide(vectors, a * d, WIDE_LANES) * load_wide(vectors, b * d, WIDE_LANES)
    for f in range(WIDE_LANES, d, WIDE_LANES):
        total = fma(load_wide(vectors, a * d + f, WIDE_LANES), load_wide(vectors, b * d + f, WIDE_LANES), total)
    return lane_sum(total)


@kernel
def orthonormalize(vectors: np.ndarray) -> None:
    """Gram-Schmidt in place, on float64 rows padded to WIDE_LANES. A row that adds no direction becomes zero.

    Dropping rows that nearly cancel keeps the rest orthogonal far below float32's rounding.
    """
    d = vectors.shape[1]
    for a in range(len(vectors)):
        before = _dot(vectors, a, a)
        for b in range(a):
            overlap = -_dot(vectors, a, b)
            for f in range(0, d, WIDE_LANES):
                row = load_wide(vectors, a * d + f, WIDE_LANES)
                store(vectors, a * d + f, fma(load_wide(vectors, b * d + f, WIDE_LANES), overlap, row))
        after = _dot(vectors, a, a)
        factor = after**-0.5 if after > 1e-8 * before else 0.0
        for f in range(d):
            vectors[a, f] *= factor
