"""A few rows against the centres as they lie in memory, in one sweep, with nothing prepared.

Preparing centres for the tiled filters costs as much as scanning a hundred rows. Prepared ones could be kept, but
checking that the user has not written into the centres since would take a sweep too.
"""

from typing import Any

import numpy as np

from centroidal.kernels.dense.pairs import rough_error, squared_distance
from centroidal.kernels.dense.sphere import OTHER, ZERO, kind_of, rescale
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import CACHE_LINE
from centroidal.kernels.runtime.vectors import fma, lane_numbers, lane_sum, load, load_like, select, splat, store
from centroidal.kernels.search.heap import ranker

_TINY = 1e-25  # a rough square below it may have lost digits to underflow
_HUGE = 1e200  # the square of the largest value that rows may have


@inline
def _add_squares(sums: tuple[Any, Any], first: Any, second: Any) -> tuple[Any, Any]:
    return fma(first, first, sums[0]), fma(second, second, sums[1])


@inline
def _rough_squares(X: np.ndarray, centers: np.ndarray, room: np.ndarray, out: np.ndarray) -> None:
    """All squared distances to within `rough_error`, two rows by two centres at a time."""
    (m, d), k = X.shape, len(centers)
    if d < TILE:
        for i in range(m):
            for j in range(k):
                out[i, j] = squared_distance(X, i, centers, j)
        return
    rows = room[-np.intp(room.ctypes.data) % CACHE_LINE // room.itemsize :]  # so that no vector straddles two lines
    for f in range(0, m * d, TILE):
        store(rows, min(f, m * d - TILE), load(X, min(f, m * d - TILE)))
    zero, whole, half = splat(rows, 0), d - d % TILE, (k + 1) // 2
    is_old = lane_numbers() < TILE - d % TILE  # a last vector overlaps the one before
    for j in range(half):
        other = min(j + half, k - 1)  # Two long streams come from memory faster than one.
        for i in range(0, m, 2):
            below = min(i + 1, m - 1)
            upper = lower = zero, zero
            for f in range(0, whole, TILE):
                p, q = load_like(rows, centers, j * d + f), load_like(rows, centers, other * d + f)
                x, y = load(rows, i * d + f), load(rows, below * d + f)
                upper, lower = _add_squares(upper, x - p, x - q), _add_squares(lower, y - p, y - q)
            if whole < d:
                f = d - TILE
                p, q = load_like(rows, centers, j * d + f), load_like(rows, centers, other * d + f)
                x, y = load(rows, i * d + f), load(rows, below * d + f)
                upper = _add_squares(upper, select(is_old, 0, x - p), select(is_old, 0, x - q))
                lower = _add_squares(lower, select(is_old, 0, y - p), select(is_old, 0, y - q))
            out[i, j], out[i, other] = lane_sum(upper[0]), lane_sum(upper[1])
            out[below, j], out[below, other] = lane_sum(lower[0]), lane_sum(lower[1])


@inline
def _square_to_center(pairs: tuple[np.ndarray, np.ndarray], i: int, j: int) -> float:
    return squared_distance(pairs[0], i, pairs[1], j)


@inline
def _square_to_direction(pairs: tuple[np.ndarray, np.ndarray, np.ndarray], i: int, j: int) -> float:
    X, centers, spare = pairs
    center = centers[j]
    for f in range(len(center)):
        spare[0, f] = center[f]
    if kind_of(spare[0]) == OTHER:
        rescale(spare[0])
    return squared_distance(X, i, spare, 0)


_rank_centers, _rank_directions = ranker(_square_to_center), ranker(_square_to_direction)


@kernel
def scan_centers(
    X: np.ndarray,
    centers: np.ndarray,
    room: np.ndarray,
    bounds: np.ndarray,
    squares: np.ndarray,
    labels: np.ndarray,
) -> bool:
    """Fill `squares` and `labels`, of shape (rows, n). False if a row or a centre may hold a bad value.

    `room` holds the elements of `X` and a cache line, in the wider of the two types. `bounds` has the shape (rows, k).
    """
    share = 1 - 2 * rough_error(X.shape[1])
    _rough_squares(X, centers, room, bounds)
    for i in range(len(X)):
        own, tame = bounds[i], 0
        for j in range(len(own)):
            tame += own[j] < _HUGE
            own[j] = own[j] * share - _TINY
        if tame < len(own):
            return False
        _rank_centers((X, centers), i, own, squares[i], labels[i])
    return True


@kernel
def scan_directions(
    X: np.ndarray,
    centers: np.ndarray,
    room: np.ndarray,
    bounds: np.ndarray,
    squares: np.ndarray,
    labels: np.ndarray,
    spare: np.ndarray,
) -> bool:
    """`scan_centers` with all points scaled to length 1, the rows in place. False too if one may have no direction.

    `X` has one more row than the results. It is zero, and so gives the centres' lengths. `spare` holds one centre.
    """
    m = len(squares)
    for i in range(m):
        kind = kind_of(X[i])
        if kind == ZERO:
            return False
        if kind == OTHER:
            rescale(X[i])
    _rough_squares(X, centers, room, bounds)
    # Both rough squares are at most 2 (1 + |c|^2). The rest of the margin is for lengths that are not quite 1.
    norms, slack = bounds[m], 1 + 16 * rough_error(X.shape[1])
    for i in range(m):
        own, tame = bounds[i], 0
        for j in range(len(own)):
            tame += (norms[j] > _TINY) & (norms[j] + own[j] < _HUGE)
            own[j] = 2 - ((1 + norms[j]) * slack - own[j]) / np.sqrt(norms[j])
        if tame < len(own):
            return False
        _rank_directions((X, centers, spare), i, own, squares[i], labels[i])
    return True
