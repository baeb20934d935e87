"""Distances between one row and one centre, by direct differences.

`squared_distance` defines "nearest" for the whole library. Every faster formula is only a filter with a known error.
"""

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.vectors import fma, lane_numbers, lane_sum, load, load_wide, select, splat
from centroidal.kernels.runtime.widening import load_row, load_row_wide

WIDE_LANES = 8  # the same on every host, so that the order of the sum is too
FLOAT32_ROUNDING = 2.0**-24
ROUND_UP, ROUND_DOWN = 1 + 2.0**-20, 1 - 2.0**-20


@inline
def squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """|a[i] - b[j]|^2 in float64."""
    d = a.shape[1]
    whole = d - d % WIDE_LANES
    total = 0.0
    if whole:
        diff = load_row_wide(a, i, 0, WIDE_LANES) - load_wide(b, j * d, WIDE_LANES)
        squares = diff * diff
        for f in range(WIDE_LANES, whole, WIDE_LANES):
            diff = load_row_wide(a, i, f, WIDE_LANES) - load_wide(b, j * d + f, WIDE_LANES)
            squares += diff * diff
        total = lane_sum(squares)
    for f in range(whole, d):
        step = np.float64(a[i, f]) - np.float64(b[j, f])
        total += step * step
    return total


@inline
def rough_squared_distance(a: np.ndarray, i: int, b: np.ndarray, j: int) -> float:
    """|a[i] - b[j]|^2 in the arrays' own precision, to a relative error of `rough_error(d)`. Needs d >= TILE."""
    d = a.shape[1]
    y = j * d
    even = odd = splat(a, 0)
    f = 0
    while f + 2 * TILE <= d:
        diff = load_row(a, i, f, TILE) - load(b, y + f)
        further = load_row(a, i, f + TILE, TILE) - load(b, y + f + TILE)
        even, odd = fma(diff, diff, even), fma(further, further, odd)
        f += 2 * TILE
    while f < d:
        at = min(f, d - TILE)  # the last vector overlaps the one before
        diff = select(lane_numbers() < f - at, 0, load_row(a, i, at, TILE) - load(b, y + at))
        even = fma(diff, diff, even)
        f += TILE
    return np.float64(lane_sum(even + odd))


@inline
def rough_error(d: int) -> float:
    return (d // TILE + 16) * FLOAT32_ROUNDING


@kernel
def row_costs(X: np.ndarray, centers: np.ndarray, labels: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    for i in range(start, stop):
        out[i] = squared_distance(X, i, centers, np.intp(labels[i]))


@kernel
def label_directly(X: np.ndarray, centers: np.ndarray, labels: np.ndarray) -> int:
    """Give each row its nearest centre. Returns a count that is positive if some row is as near to two."""
    ties = 0
    for i in range(len(labels)):
        label, least = 0, np.inf
        for j in range(len(centers)):
            distance = squared_distance(X, i, centers, j)
            ties += distance == least
            if distance < least:
                label, least = j, distance
        labels[i] = label
    return ties
