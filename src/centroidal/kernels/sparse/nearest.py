"""Distances from sparse rows to dense centres.

Centres are laid out column by column, so one non-zero meets a whole vector of them. That gives float32 scores with
a known error. Close calls go to the same formula in float64, and the closest to `pairs.squared_distance` itself, bit
for bit, so a sparse row gets the label of its dense twin.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import FLOAT32_ROUNDING, WIDE_LANES
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.vectors import (
    bits,
    fma,
    lane_min,
    lane_sum,
    load,
    load_wide,
    lowest_bit,
    minimum,
    splat,
    store,
)
from centroidal.kernels.sparse.rows import Csr

WORD_COLUMNS = 64 * WIDE_LANES
_COLUMNS_AT_ONCE = 64
_FAR_ROW, _UNDERFLOW = 1e30, 1e-30  # squared lengths, in the table's units
_TRUSTED_SHARE = 1e-5  # a distance below this share of the squared lengths has lost too many digits


class Centers(NamedTuple):
    values: np.ndarray  # (k, d)
    norms: np.ndarray  # squared lengths; infinite from k to the end of the last vector
    blocks: np.ndarray  # (k, words): a bit for each WIDE_LANES columns that are not all zero


class Workspace(NamedTuple):
    """One thread's working space."""

    row: np.ndarray  # (d,) zeros between uses
    blocks: np.ndarray  # (words,) likewise
    scores: np.ndarray  # as long as the norms


@kernel
def describe_centers(centers: Centers, start: int, stop: int) -> None:
    d = centers.values.shape[1]
    whole = d - d % WIDE_LANES
    for j in range(start, stop):
        total = 0.0
        for word in range(centers.blocks.shape[1]):
            found, first = np.int64(0), word * WORD_COLUMNS
            squares = splat(load_wide(centers.norms, 0, WIDE_LANES), 0)
            for block in range(min(64, (whole - first) // WIDE_LANES)):
                elements = load_wide(centers.values, j * d + first + block * WIDE_LANES, WIDE_LANES)
                squares = fma(elements, elements, squares)
                found |= np.int64(bits(elements != 0) != 0) << block
            centers.blocks[j, word] = found
            total += lane_sum(squares)
        for f in range(whole, d):
            total += np.float64(centers.values[j, f]) ** 2
        centers.norms[j] = total


@kernel
def lay_out(centers: np.ndarray, scale: float, start: int, stop: int, table: np.ndarray) -> None:
    """Fill rows `start` to `stop` of the table with those columns of the centres."""
    for first in range(start, stop, _COLUMNS_AT_ONCE):
        for j in range(np.uintp(len(centers))):
            for f in range(np.uintp(first), np.uintp(min(first + _COLUMNS_AT_ONCE, stop))):
                table[f, j] = centers[j, f] * scale


@inline
def products(X: Csr, i: int, scale: float, table: np.ndarray, out: np.ndarray) -> None:
    """The products of row i, times `scale`, with each column of a table, and then junk up to a multiple of TILE."""
    width, slots = table.shape[1], len(out)
    for j in range(0, slots - TILE, 2 * TILE):
        low = high = splat(table, 0)
        for at in range(X.starts[i], X.starts[i + 1]):
            place, value = np.intp(X.columns[at]) * width + j, X.data[at] * scale
            low, high = fma(load(table, place), value, low), fma(load(table, place + TILE), value, high)
        store(out, j, low)
        store(out, j + TILE, high)
    if slots // TILE % 2:
        last = splat(table, 0)
        for at in range(X.starts[i], X.starts[i + 1]):
            last = fma(load(table, np.intp(X.columns[at]) * width + slots - TILE), X.data[at] * scale, last)
        store(out, slots - TILE, last)


@inline
def place_of_least(scores: np.ndarray) -> int:
    """The first, among a multiple of TILE."""
    lows = splat(scores, np.inf)
    for j in range(0, len(scores), TILE):
        lows = minimum(load(scores, j), lows)
    least, place = lane_min(lows), 0
    for j in range(len(scores) - TILE, -1, -TILE):
        lanes = bits(load(scores, j) == least)
        if lanes:
            place = j + lowest_bit(lanes)
    return place


@inline
def squared_length(X: Csr, i: int) -> float:
    total = 0.0
    for at in range(X.starts[i], X.starts[i + 1]):
        total += np.float64(X.data[at]) * np.float64(X.data[at])
    return total


@inline
def _expanded(X: Csr, i: int, norm: float, centers: Centers, j: int) -> float:
    total = 0.0
    for at in range(X.starts[i], X.starts[i + 1]):
        total += np.float64(X.data[at]) * np.float64(centers.values[np.uintp(j), X.columns[at]])
    return norm + centers.norms[j] - 2 * total


@inline
def expansion_error(X: Csr, i: int) -> float:
    """How far |x|^2 + |c|^2 - 2 x.c in float64 can be from the direct sum, as a share of its first two terms."""
    return (np.intp(X.starts[i + 1] - X.starts[i]) + X.d // WIDE_LANES + 128) * 2.0**-51


@inline
def direct_distance(X: Csr, i: int, centers: Centers, j: int, space: Workspace) -> float:
    """The sum of `pairs.squared_distance`, in its order, without the blocks in which both sides are zero."""
    whole = X.d - X.d % WIDE_LANES
    for at in range(X.starts[i], X.starts[i + 1]):
        f = np.intp(X.columns[at])
        space.row[f] = X.data[at]
        space.blocks[f // WORD_COLUMNS] |= np.int64(f < whole) << (f // WIDE_LANES % 64)
    squares = splat(load_wide(space.scores, 0, WIDE_LANES), 0)
    for word in range(len(space.blocks)):
        blocks = space.blocks[word] | centers.blocks[j, word]
        space.blocks[word] = 0
        while blocks:
            f = np.intp(word) * WORD_COLUMNS + lowest_bit(blocks) * WIDE_LANES
            blocks &= blocks - 1
            diff = load_wide(space.row, f, WIDE_LANES) - load_wide(centers.values, j * X.d + f, WIDE_LANES)
            squares += diff * diff
    total = lane_sum(squares)
    for column in range(whole, X.d):
        step = space.row[column] - np.float64(centers.values[j, column])
        total += step * step
    for at in range(X.starts[i], X.starts[i + 1]):
        space.row[X.columns[at]] = 0
    return total


@inline
def _settle(X: Csr, i: int, norm: float, centers: Centers, reach: float, space: Workspace) -> int:
    """The nearest of the centres whose score is not above `reach`."""
    k, scores = len(centers.values), space.scores
    error, limit = expansion_error(X, i), np.inf
    for j in range(k):
        if scores[j] > reach:
            scores[j] = np.inf
        else:
            distance, doubt = _expanded(X, i, norm, centers, j), error * (norm + centers.norms[j]) + 1e-300
            scores[j], limit = distance - doubt, min(limit, distance + doubt)
    label = rivals = 0
    for j in range(k):
        rivals += scores[j] <= limit
    least = np.inf
    for j in range(k):
        if scores[j] <= limit:
            distance = direct_distance(X, i, centers, j, space) if rivals > 1 else 0.0
            if distance < least:
                label, least = j, distance
    return label


@kernel
def label_rows(
    X: Csr,
    chosen: np.ndarray,
    centers: Centers,
    table: np.ndarray,
    scale: float,
    skips_empty: bool,
    labels: np.ndarray,
    leads: np.ndarray,
    space: Workspace,
) -> None:
    """Label the chosen rows, and bound from below how much nearer each one's centre is than any other.

    `table` holds the centres times `scale`, none longer than 1.
    """
    scores, unit = space.scores, scale * scale
    for place in range(len(chosen)):
        i = chosen[place]
        count, norm = np.intp(X.starts[i + 1] - X.starts[i]), squared_length(X, i)
        if skips_empty and not count:
            labels[i], leads[place] = 0, np.inf
            continue
        products(X, i, scale, table, scores)
        error = (2 * count + 24) * FLOAT32_ROUNDING
        for j in range(0, len(scores), TILE):
            low = fma(load(scores, j), -2 / unit, (load(centers.norms, j) + norm) * (1 - error)) - _UNDERFLOW / unit
            store(scores, j, low)
        label = place_of_least(scores)
        best, scores[label] = scores[label], np.inf
        rival = scores[place_of_least(scores)]
        reach = best + 2 * error * (norm + centers.norms[label]) + 2 * _UNDERFLOW / unit
        is_tame = norm * unit < _FAR_ROW and error < 0.5
        if is_tame and reach < rival:
            labels[i], leads[place] = label, np.sqrt(rival) - np.sqrt(reach)
        else:
            scores[label] = best
            labels[i], leads[place] = _settle(X, i, norm, centers, reach if is_tame else np.inf, space), 0


@kernel
def row_costs(
    X: Csr, centers: Centers, labels: np.ndarray, start: int, stop: int, out: np.ndarray, space: Workspace
) -> None:
    for i in range(start, stop):
        norm, j = squared_length(X, i), np.intp(labels[i])
        out[i] = _expanded(X, i, norm, centers, j)
        if out[i] < _TRUSTED_SHARE * (norm + centers.norms[j]):
            out[i] = direct_distance(X, i, centers, j, space)


@kernel
def distance_table(
    X: Csr, centers: Centers, table: np.ndarray, start: int, stop: int, out: np.ndarray, space: Workspace
) -> None:
    """`table` holds the centres in float64."""
    for i in range(start, stop):
        norm = squared_length(X, i)
        products(X, i, 1.0, table, space.scores)
        for j in range(out.shape[1]):
            square = norm + centers.norms[j] - 2 * space.scores[j]
            if square < _TRUSTED_SHARE * (norm + centers.norms[j]):
                square = direct_distance(X, i, centers, j, space)
            out[i, j] = np.sqrt(square)
