"""PCA projection: a row's coordinates along a few orthonormal directions, then the length of what they leave out."""

from typing import Any

import numpy as np

from centroidal.kernels.dense.pairs import FLOAT32_ROUNDING, WIDE_LANES
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, dot_products, pack_tile, padded
from centroidal.kernels.runtime.vectors import fma, lane_sum, load, load_wide, maximum, splat, sqrt, store

# Sums run in blocks, which keeps a block of the tile in the first cache, and the rounding error low.
_BLOCK = 64


def projection_error(d: int, m: int) -> float:
    """The worst error of the square left out, as a share of the row's own. It is twice that of the m coordinates."""
    roundings = _BLOCK + d // _BLOCK + 4  # in a sum over the columns, with those of the row and of the basis
    return ((2 * m**0.5 + 1) * roundings + m + 8) * FLOAT32_ROUNDING


def new_space(d: int, m: int) -> np.ndarray:
    return aligned((d + 2 * padded(m, UNROLL) + 1) * TILE, np.float32)


@inline
def project_tile(
    X: np.ndarray,
    rows: np.ndarray,
    origin: np.ndarray,
    scale: float,
    basis: np.ndarray,
    directions: np.ndarray,
    spare: float,
    space: np.ndarray,
    out: np.ndarray,
) -> Any:
    """Project (X[rows] - origin) * scale into `out`, as far as that has room, and return the squared lengths.

    The square left out is raised by a `spare` share of those.
    """
    d, m, slots = X.shape[1], len(basis), len(directions)
    tile, part, total = space, space[d * TILE :], space[(d + slots) * TILE :]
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
    store(total, m * TILE, sqrt(maximum(fma(norm, spare, norm - kept), 0)))
    for lane in range(min(TILE, len(out))):
        for slot in range(m + 1):
            out[np.uintp(lane), np.uintp(slot)] = total[np.uintp(slot * TILE + lane)]
    return norm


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
    for at in range(start, stop, TILE):
        for lane in range(TILE):
            rows[lane] = min(at + lane, stop - 1)
        project_tile(X, rows, origin, scale, basis, directions, 0.0, space, out[at:stop])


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
