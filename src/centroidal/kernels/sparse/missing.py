"""Partial distances: over the observed elements of rows in which NaN marks a missing value."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import WIDE_LANES
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import accumulator, pack_tile, prefetch_row
from centroidal.kernels.runtime.vectors import (
    Emitter,
    bits,
    lane_sum,
    load,
    load_wide,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
)

_UNDERFLOW = 1e-30


class Workspace(NamedTuple):
    """One thread's working space."""

    rows: np.ndarray  # (TILE,)
    tile: np.ndarray  # (d * TILE,)
    origin: np.ndarray  # (d,) zeros
    candidates: np.ndarray  # the centres' numbers, with the last repeated up to a multiple of UNROLL
    squares: np.ndarray  # a vector for each of those
    labels: np.ndarray  # (TILE,)


def _add_observed_difference(emit: Emitter, column: Any, value: Any, total: Any) -> Any:
    builder = emit.builder
    diff = builder.select(builder.fcmp_ordered("ord", column, column), builder.fsub(value, column), column.type(None))
    return emit.fma(diff, diff, total)


_observed_differences = accumulator(_add_observed_difference)


@inline
def observed_distance(X: np.ndarray, i: int, centers: np.ndarray, j: int) -> float:
    """`pairs.squared_distance` without the missing values. A complete row gets the same bits from both."""
    d = X.shape[1]
    whole = d - d % WIDE_LANES
    total = 0.0
    if whole:
        squares = splat(load_wide(X, 0, WIDE_LANES), 0)
        for f in range(0, whole, WIDE_LANES):
            diff = load_wide(X, i * d + f, WIDE_LANES) - load_wide(centers, j * d + f, WIDE_LANES)
            squares += maximum(diff * diff, 0)
        total = lane_sum(squares)
    for f in range(whole, d):
        step = np.float64(X[i, f]) - np.float64(centers[j, f])
        total += step * step if step == step else 0.0
    return total


@kernel
def label_rows(
    X: np.ndarray, chosen: np.ndarray, centers: np.ndarray, labels: np.ndarray, leads: np.ndarray, space: Workspace
) -> None:
    """Label the chosen rows, and bound from below how much nearer each one's centre is than any other.

    Differences are direct, in the rows' own type, so their error is relative and an offset does no harm.
    """
    (k, d), last = centers.shape, len(chosen) - 1
    error = (d + 16) * np.finfo(X.dtype).eps
    for at in range(0, len(chosen), TILE):
        for lane in range(TILE):
            space.rows[lane] = chosen[min(at + lane, last)]
            prefetch_row(X, chosen[min(at + TILE + lane, last)])
        pack_tile(X, space.rows, space.origin, 1.0, space.tile, 0)
        for slot in range(0, k, UNROLL):
            _observed_differences(space.tile, 0, (0, d), centers, space.candidates, slot, None, space.squares)
        best = second = splat(X, np.inf)
        label = splat(labels, 0)
        for j in range(k):
            square = load(space.squares, j * TILE)
            label = select(square < best, j, label)
            second, best = minimum(maximum(square, best), second), minimum(square, best)
        rival = maximum(minimum(second, np.finfo(X.dtype).max) * (1 - error) - _UNDERFLOW, 0)
        lead = sqrt(rival) - sqrt(best * (1 + error) + _UNDERFLOW)
        store(leads, at, maximum(lead * (1 - error), 0))
        store(space.labels, 0, label)
        doubtful = bits(lead <= 0)
        while doubtful:
            lane, least = lowest_bit(doubtful), np.inf
            doubtful &= doubtful - 1
            for j in range(k):
                distance = observed_distance(X, np.intp(space.rows[lane]), centers, j)
                if distance < least:
                    space.labels[lane], least = j, distance
        for lane in range(TILE):
            labels[np.uintp(space.rows[lane])] = space.labels[lane]


@kernel
def row_costs(X: np.ndarray, centers: np.ndarray, labels: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    for i in range(start, stop):
        out[i] = observed_distance(X, i, centers, np.intp(labels[i]))


@kernel
def distance_table(X: np.ndarray, centers: np.ndarray, start: int, stop: int, out: np.ndarray) -> None:
    for i in range(start, stop):
        for j in range(len(centers)):
            out[i, j] = np.sqrt(observed_distance(X, i, centers, j))


@kernel
def count_observed(X: np.ndarray, start: int, stop: int, counts: np.ndarray) -> float:
    """Count each row's observed elements, and return the largest magnitude among them."""
    peak = 0.0
    for i in range(np.uintp(start), np.uintp(stop)):
        count, largest = 0, 0.0
        for f in range(X.shape[1]):
            size = abs(np.float64(X[i, f]))
            count += size == size
            largest = size if size > largest else largest
        counts[i], peak = count, max(peak, largest)
    return peak


@kernel
def total_observed(X: np.ndarray, chosen: np.ndarray, weights: np.ndarray, totals: np.ndarray) -> None:
    """Add the chosen rows' observed elements to `totals[0]`, and their weights to `totals[1]`."""
    for place in range(len(chosen)):
        row, weight = X[chosen[place]], weights[place]
        for f in range(len(row)):
            value = np.float64(row[f])
            totals[0, f] += weight * (value if value == value else 0.0)
            totals[1, f] += weight * (value == value)
