"""Rows sorted into the leaves of a k-d tree, and labelled a box at a time."""

import numpy as np

from centroidal.kernels.dense.pairs import squared_distance
from centroidal.kernels.filters.scratch import SCORED, TIED
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import ALL_LANES, TILE
from centroidal.kernels.runtime.tiles import pack_tile
from centroidal.kernels.runtime.vectors import (
    bits,
    fma,
    lane_max,
    lane_min,
    load,
    lowest_bit,
    maximum,
    minimum,
    prefetch,
    select,
    splat,
    store,
)
from centroidal.kernels.runtime.widening import as_stored

SHARED = -1  # the owner of a box whose rows may have several labels
_ROWS_IN_FLIGHT = 128


@kernel
def grow_tree(sample: np.ndarray, edges: np.ndarray, axes: np.ndarray, cuts: np.ndarray) -> None:
    """Cut each node at the mean of its most varied column. Node i has the children 2i and 2i + 1, and the root is 1.

    `sample` is reordered; `edges[node]` holds the span of a node's rows in it.
    """
    d = sample.shape[1]
    edges[1, 0], edges[1, 1] = 0, len(sample)
    for node in range(1, len(axes)):
        first, last = edges[node, 0], edges[node, 1]
        axes[node], cuts[node], most = 0, np.inf, 0.0
        for f in range(d if last > first else 0):
            total = squares = 0.0
            for i in range(first, last):
                offset = np.float64(sample[np.uintp(i), f]) - sample[first, f]
                total, squares = total + offset, squares + offset * offset
            mean = total / (last - first)
            if squares - total * mean > most:
                axes[node], cuts[node], most = f, sample[first, f] + mean, squares - total * mean
        middle = first
        for i in range(first, last):
            a, b = np.uintp(i), np.uintp(middle)
            middle += sample[a, axes[node]] <= cuts[node]
            for f in range(d):
                sample[a, f], sample[b, f] = sample[b, f], sample[a, f]
        edges[2 * node, 0], edges[2 * node, 1] = first, middle
        edges[2 * node + 1, 0], edges[2 * node + 1, 1] = middle, last


@kernel
def find_leaves(
    X: np.ndarray, start: int, stop: int, axes: np.ndarray, cuts: np.ndarray, leaves: np.ndarray, sizes: np.ndarray
) -> None:
    """Send rows down the tree, many abreast so that their waits for memory overlap, and count them in `sizes`."""
    for first in range(start, stop, _ROWS_IN_FLIGHT):
        low, high = np.uintp(first), np.uintp(min(first + _ROWS_IN_FLIGHT, stop))
        for i in range(low, high):
            leaves[i] = 1
        for _ in range(lowest_bit(len(axes))):
            for i in range(low, high):
                node = leaves[i]
                leaves[i] = node + node + np.uint32(X[i, axes[node]] > cuts[node])
        for i in range(low, high):
            leaves[i] -= len(axes)
            sizes[leaves[i]] += 1


@kernel
def place_rows(leaves: np.ndarray, start: int, stop: int, cursors: np.ndarray, order: np.ndarray) -> None:
    for i in range(np.uintp(start), np.uintp(stop)):
        order[np.uintp(cursors[leaves[i]])] = i
        cursors[leaves[i]] += 1


@kernel
def fill_boxes(
    X: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    sizes: np.ndarray,
    start: int,
    stop: int,
    zero: np.ndarray,
    tiles: np.ndarray,
    corners: np.ndarray,
) -> None:
    """Pad boxes `start` to `stop` to whole tiles with their last row, copy their rows, and find their corners."""
    d = X.shape[1]
    for box in range(start, stop):
        for at in range(edges[box] + sizes[box], edges[box + 1]):
            order[at] = order[at - 1]
    for box in range(start, stop):
        for at in range(edges[box], edges[box + 1], TILE):
            for later in range(at + 3 * TILE, min(at + 4 * TILE, edges[stop])):
                prefetch(as_stored(X), np.intp(order[np.uintp(later)]) * d)
            pack_tile(X, order[at:], zero, 1.0, tiles, at * d)
        for f in range(d):
            low, high = splat(tiles, np.inf), splat(tiles, -np.inf)
            for at in range(edges[box], edges[box + 1], TILE):
                column = load(tiles, at * d + f * TILE)
                low, high = minimum(column, low), maximum(column, high)
            corners[box, 0, f], corners[box, 1, f] = lane_min(low), lane_max(high)


@inline
def _candidates(
    corners: np.ndarray, box: int, centers: np.ndarray, columns: np.ndarray, slop: float, tiny: float, out: np.ndarray
) -> int:
    """List the centres that can be nearest somewhere in the box (Kanungo and others, 2002).

    A centre is out if it loses to the one nearest the box's middle even at the corner that favours it most.
    """
    k, d = centers.shape
    best, favourite = np.inf, 0
    for j in range(0, k, TILE):
        square = splat(columns, 0)
        for f in range(d):
            diff = load(columns, j * d + f * TILE) - (corners[box, 0, f] + corners[box, 1, f]) / 2
            square = fma(diff, diff, square)
        least = lane_min(square)
        if least < best:
            best, favourite = least, j + lowest_bit(bits(square == least))
    diagonal = 0.0
    for f in range(d):
        side = np.float64(corners[box, 1, f]) - corners[box, 0, f]
        diagonal += side * side
    count = 0
    for j in range(0, k, TILE):
        theirs = ours = splat(columns, 0)
        for f in range(d):
            column = load(columns, j * d + f * TILE)
            corner = select(column < centers[favourite, f], splat(columns, corners[box, 0, f]), corners[box, 1, f])
            diff, own_diff = corner - column, corner - centers[favourite, f]
            theirs, ours = fma(diff, diff, theirs), fma(own_diff, own_diff, ours)
        lanes = ~bits(fma(ours + theirs + diagonal, slop, ours) + tiny < theirs) & ((1 << min(TILE, k - j)) - 1)
        while lanes:
            out[np.uintp(count)] = j + lowest_bit(lanes)
            lanes &= lanes - 1
            count += 1
    return count


@kernel
def label_boxes(
    X: np.ndarray,
    centers: np.ndarray,
    columns: np.ndarray,
    order: np.ndarray,
    edges: np.ndarray,
    tiles: np.ndarray,
    corners: np.ndarray,
    start: int,
    stop: int,
    slop: float,
    tiny: float,
    owners: np.ndarray,
    placed: np.ndarray,
    labels: np.ndarray,
    candidates: np.ndarray,
    found: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Label boxes `start` to `stop`. `columns` holds the centres as tiles, and `placed` the labels in `order`.

    Squared distances within a share `slop` of each other, or within `tiny`, are compared again exactly.
    """
    k, d = centers.shape
    for box in range(start, stop):
        count = _candidates(corners, box, centers, columns, slop, tiny, candidates)
        counts[SCORED] += 2 * k
        owner = candidates[0] if count == 1 else SHARED
        if owner != SHARED and owner == owners[box]:
            continue
        owners[box] = owner
        counts[SCORED] += count * (edges[box + 1] - edges[box]) if count > 1 else 0
        for at in range(edges[box], edges[box + 1], TILE):
            label = splat(found, candidates[0])
            if count > 1:
                best = second = splat(tiles, np.inf)
                for slot in range(count):
                    j = np.uintp(candidates[slot])
                    square = splat(tiles, 0)
                    for f in range(d):
                        diff = load(tiles, at * d + f * TILE) - centers[j, f]
                        square = fma(diff, diff, square)
                    label = select(square < best, j, label)
                    second = minimum(maximum(square, best), second)
                    best = minimum(square, best)
                doubtful = ALL_LANES & ~bits(fma(best, 1 + slop, tiny) < second)
                if doubtful:
                    store(found, 0, label)
                    while doubtful:
                        lane = lowest_bit(doubtful)
                        doubtful &= doubtful - 1
                        least = np.inf
                        for slot in range(count):
                            exact = squared_distance(X, np.intp(order[at + lane]), centers, np.intp(candidates[slot]))
                            counts[TIED] += exact == least
                            if exact < least:
                                least, found[lane] = exact, candidates[slot]
                    label = load(found, 0)
            changed = bits(label != load(placed, at))
            if changed:
                store(placed, at, label)
                while changed:
                    place = np.uintp(at + lowest_bit(changed))
                    changed &= changed - 1
                    labels[np.uintp(order[place])] = placed[place]
