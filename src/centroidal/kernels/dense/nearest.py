"""The fused distance-and-argmin kernel.

A filter gives each pair a score, which is a lower bound on its squared distance, and the best one has a known upper
bound. Where another score falls between the two, direct differences decide. So labels are exact, whatever the filter
and the data's type or offset.
"""

from typing import Any

import numpy as np

from centroidal.kernels.dense.pairs import ROUND_DOWN, ROUND_UP, rough_error, rough_squared_distance, squared_distance
from centroidal.kernels.filters import floats, int8, projected
from centroidal.kernels.filters.scratch import (
    FAR_ROW,
    FAR_SCORE,
    MEASURED,
    NOT_FINITE,
    SCORED,
    TIED,
    UNDERFLOW,
    Scratch,
)
from centroidal.kernels.runtime.compiler import by_first_type, inline, kernel
from centroidal.kernels.runtime.host import ALL_LANES, TILE, UNROLL
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import (
    bits,
    gather,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    scatter,
    select,
    splat,
    sqrt,
    store,
)

_AHEAD = 96  # rows. Narrow tiles are scored sooner than memory can deliver the next.

View = floats.View | int8.ByteView | projected.ProjectedView
Targets = floats.Targets | int8.ByteTargets | projected.ProjectedTargets

# Writes the scores of `scratch.rows` for the first `count` candidates. Returns for each row |x|^2, the base of its
# scores, its favourite, an upper bound on the squared distance to that, and a lower bound on that to the others.
score_tile = by_first_type(
    {floats.View: floats.score_tile, int8.ByteView: int8.score_tile, projected.ProjectedView: projected.score_tile}
)


@inline
def _measure(X: np.ndarray, i: int, centers: np.ndarray, j: int) -> float:
    if X.shape[1] >= TILE:
        rough = rough_squared_distance(X, i, centers, j)
        if 1e-25 < rough < np.inf:
            return rough
    return squared_distance(X, i, centers, j)


@inline
def _settle(view: View, centers: np.ndarray, count: int, doubtful: int, base: Any, scratch: Scratch) -> None:
    """Decide the lanes in `doubtful`: measure the favourite, then every candidate whose score is below that."""
    X, labels, nearest = view.rows, scratch.labels, scratch.nearest
    tolerance = 1 + 3 * rough_error(X.shape[1])
    lanes = doubtful
    while lanes:
        prefetch_row(X, scratch.rows[lowest_bit(lanes)])
        lanes &= lanes - 1
    lanes = doubtful
    while lanes:
        lane = lowest_bit(lanes)
        lanes &= lanes - 1
        nearest[lane] = _measure(X, np.intp(scratch.rows[lane]), centers, np.intp(labels[lane]))
        scratch.reach[lane] = nearest[lane] * view.unit * tolerance + UNDERFLOW
        scratch.counts[MEASURED] += 1
        if not nearest[lane] < np.inf:
            scratch.counts[NOT_FINITE] += 1
    favourites, limit = load(labels, 0), load(scratch.reach, 0) - base
    for slot in range(count):
        lanes = bits(load(scratch.scores, slot * TILE) <= limit) & doubtful
        if not lanes:
            continue
        j = np.intp(scratch.candidates[slot])
        lanes &= bits(favourites != j)
        while lanes:
            lane = lowest_bit(lanes)
            lanes &= lanes - 1
            i = np.intp(scratch.rows[lane])
            distance = _measure(X, i, centers, j)
            scratch.counts[MEASURED] += 1
            if distance > nearest[lane] * tolerance:
                continue
            if distance * tolerance >= nearest[lane]:
                holder = np.intp(labels[lane])
                lead = squared_distance(X, i, centers, holder) - squared_distance(X, i, centers, j)
                scratch.counts[TIED] += lead == 0
                if lead < 0 or (lead == 0 and holder < j):
                    continue
            labels[lane], nearest[lane] = j, distance
            scratch.reach[lane] = distance * view.unit * tolerance + UNDERFLOW
            limit = load(scratch.reach, 0) - base


@inline
def label_tile(view: View, targets: Targets, count: int, scratch: Scratch) -> tuple[Any, Any]:
    """Label `scratch.rows` with the nearest of the first `count` candidates.

    Returns each row's base, and a lower bound on its squared distance to the other candidates.
    """
    norm, base, label, reach, rival = score_tile(view, targets, count, scratch)
    scratch.counts[SCORED] += count * TILE
    store(scratch.labels, 0, label)
    store(scratch.reach, 0, reach)

    wild = ALL_LANES & ~(bits(norm < FAR_ROW) & bits(reach < FAR_SCORE / 10))
    doubtful = wild | ALL_LANES & ~bits(reach < rival)
    if doubtful:
        rival = select(reach < rival, rival, 0)
        if wild:
            base, rival = select(norm < FAR_ROW, base, 0), splat(rival, 0)
            for slot in range(count):
                store(scratch.scores, slot * TILE, select(norm < FAR_ROW, load(scratch.scores, slot * TILE), 0))
        _settle(view, targets.centers, count, doubtful, base, scratch)
    return base, rival


@inline
def take_rows(order: np.ndarray, at: int, stop: int, scratch: Scratch) -> None:
    """Put the rows at places `at` onward of `order` in the scratch, or those very rows if `order` is empty.

    The last before `stop` fills up the tile.
    """
    if not len(order):
        store(scratch.rows, 0, select(lane_numbers() < stop - at, lane_numbers() + at, stop - 1))
        store(scratch.rows, TILE, lane_numbers() + (at + _AHEAD))
    elif at + TILE <= stop and at + _AHEAD + TILE <= len(order):
        store(scratch.rows, 0, load(order, at))
        store(scratch.rows, TILE, load(order, at + _AHEAD))
    else:
        for lane in range(2 * TILE):
            scratch.rows[lane] = order[min(at + lane, stop - 1)]


@kernel
def label_rows(
    view: View,
    targets: Targets,
    chosen: np.ndarray,
    start: int,
    stop: int,
    labels: np.ndarray,
    reaches: np.ndarray,
    margins: np.ndarray,
    travel: np.ndarray,
    scratch: Scratch,
) -> None:
    """Label rows `start` to `stop`, or the rows at those places of `chosen` unless it is empty.

    Unless empty, `reaches` receives each row's upper bound, and `margins` how much nearer its centre is than any
    other, plus that centre's `travel`.
    """
    k = len(targets.centers)
    for slot in range(k + UNROLL):
        scratch.candidates[slot] = min(slot, k)
    for at in range(start, stop, TILE):
        take_rows(chosen, at, stop, scratch)
        rival = label_tile(view, targets, k, scratch)[1]
        rows, found = load(scratch.rows, 0), load(scratch.labels, 0)
        if len(chosen) or at + TILE > stop:
            scatter(labels, rows, found)
        else:
            store(labels, at, found)
        if len(reaches):
            scatter(reaches, rows, load(scratch.reach, 0))
        if len(margins):
            lead = sqrt(maximum(rival, 0)) * ROUND_DOWN - sqrt(load(scratch.reach, 0)) * ROUND_UP
            store(scratch.nearest, 0, maximum(lead, -1))
            scatter(margins, rows, load(scratch.nearest, 0) + gather(travel, found))
