"""Triangle-inequality bounds that pass over rows and centres which cannot have changed places."""

from typing import Any

import numpy as np

from centroidal.kernels.dense.nearest import Targets, View, label_tile, take_rows
from centroidal.kernels.dense.pairs import ROUND_DOWN, ROUND_UP, squared_distance
from centroidal.kernels.filters import floats, int8
from centroidal.kernels.filters.int8 import ByteView
from centroidal.kernels.filters.scratch import FAR_ROW, FAR_SCORE, SCORED, Scratch
from centroidal.kernels.runtime.compiler import by_first_type, inline, kernel
from centroidal.kernels.runtime.host import ALL_LANES, TILE, UNROLL
from centroidal.kernels.runtime.vectors import (
    bits,
    gather,
    lane_max,
    lane_min,
    lane_sum,
    load,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
)

_LONGEST_DRIFT = 1e30
_WORD = 64
# A block measures its own distances if this many centres would come due within a few such drifts.
_WORTH_MEASURING, _HORIZON = 64, 3


@kernel
def measure_drifts(old: np.ndarray, new: np.ndarray, unit: float, drifts: np.ndarray) -> None:
    """How far each centre has moved, in the units of the scores, rounded up."""
    for j in range(len(new)):
        drifts[j] = min(np.sqrt(squared_distance(old, j, new, j) * unit) * ROUND_UP, _LONGEST_DRIFT)


@kernel
def overtaken_rows(
    labels: np.ndarray, margins: np.ndarray, travel: np.ndarray, start: int, stop: int, chosen: np.ndarray
) -> int:
    """List the rows whose margin the centres' travel has used up, and return how many there are."""
    count = 0
    for first in range(start, stop, _WORD):
        overtaken = 0
        if first + _WORD <= stop:
            for at in range(first, first + _WORD, TILE):
                overtaken |= bits(load(margins, at) <= gather(travel, load(labels, at))) << (at - first)
        else:
            for i in range(first, stop):
                overtaken |= (margins[i] <= travel[labels[i]]) << (i - first)
        while overtaken:
            chosen[np.uintp(count)] = first + lowest_bit(overtaken)
            overtaken &= overtaken - 1
            count += 1
    return count


@inline
def _measure_own(
    view: ByteView, targets: Targets, order: np.ndarray, at: int, last: int, own: np.ndarray, scratch: Scratch
) -> Any:
    """An upper bound on the distance from each row of a tile to the nearest of those rows' `own` centres."""
    lanes, count = ALL_LANES, 0
    while lanes:
        scratch.candidates[np.uintp(count)] = label = own[at + lowest_bit(lanes)]
        lanes, count = lanes & bits(load(own, at) != label), count + 1
    for slot in range(count, count + UNROLL):
        scratch.candidates[slot] = len(targets.centers)
    take_rows(order, at, last, scratch)
    norm, _, _, reach, _ = int8.score_tile(view, targets, count, scratch)
    scratch.counts[SCORED] += count * TILE
    return sqrt(select(norm < FAR_ROW, select(reach < FAR_SCORE / 10, reach, np.inf), np.inf)) * ROUND_UP


@inline
def _leave_unmeasured(
    view: View, targets: Targets, order: np.ndarray, at: int, last: int, own: np.ndarray, scratch: Scratch
) -> Any:
    return splat(scratch.reach, np.inf)


_own_distances = by_first_type({ByteView: _measure_own, floats.View: _leave_unmeasured})


@kernel
def label_blocks(
    view: View,
    targets: Targets,
    order: np.ndarray,
    block_rows: int,
    start: int,
    stop: int,
    slacks: np.ndarray,
    drifts: np.ndarray,
    placed: np.ndarray,
    labels: np.ndarray,
    uppers: np.ndarray,
    lows: np.ndarray,
    scratch: Scratch,
) -> None:
    """Label blocks `start` to `stop` of the rows in `order`, each against the centres whose slack has run out.

    `slacks[block, j]` is the least by which centre j is farther from a row of the block than the row's own centre.
    `placed` holds the labels in the order of `order`, padded to whole tiles; `lows` has a vector for each centre.

    In many columns a centre moves nearly at right angles to its rows, so its drift overstates their loss. Unless empty,
    `uppers` bounds each placed row's distance to its centre, and a block that has much to gain measures that again.
    """
    k, width, candidates = len(targets.centers), slacks.shape[1], scratch.candidates
    for block in range(start, stop):
        first, last = block * block_rows, min((block + 1) * block_rows, len(order))
        own_drifts = splat(drifts, 0)
        for at in range(first, last, TILE):
            own_drifts = maximum(gather(drifts, load(placed, at)), own_drifts)
        own_drift = lane_max(own_drifts)
        measures = False
        if len(uppers) and own_drift > 0:
            at_stake = splat(drifts, 0)
            for j in range(0, width, TILE):
                at_stake += select(load(slacks, block * width + j) < _HORIZON * own_drift, splat(drifts, 1), 0)
            measures, growth = lane_sum(at_stake) > _WORTH_MEASURING, splat(drifts, 0)
            for at in range(first, last, TILE):
                upper = (load(uppers, at) + gather(drifts, load(placed, at))) * ROUND_UP
                if measures:
                    upper = minimum(_own_distances(view, targets, order, at, last, placed, scratch), upper)
                growth = maximum(upper - load(uppers, at), growth)
                store(uppers, at, upper)
            own_drift = lane_max(growth) * np.float32(ROUND_UP)
        count = 0
        for j in range(0, width, TILE):
            slack = load(slacks, block * width + j) * ROUND_DOWN - (load(drifts, j) + own_drift)
            store(slacks, block * width + j, slack)
            lanes = bits(slack <= 0)
            while lanes:
                candidates[np.uintp(count)] = j + lowest_bit(lanes)
                lanes &= lanes - 1
                count += 1
        if count == 1:
            continue
        for slot in range(count, count + UNROLL):
            candidates[slot] = k

        widest = splat(lows, 0)
        for at in range(first, last, TILE):
            take_rows(order, at, last, scratch)
            base = label_tile(view, targets, count, scratch)[0]
            changed = bits(load(scratch.labels, 0) != load(placed, at))
            store(placed, at, load(scratch.labels, 0))
            while changed:
                lane = lowest_bit(changed)
                changed &= changed - 1
                labels[np.uintp(scratch.rows[lane])] = scratch.labels[lane]
            reach = load(scratch.reach, 0)
            if measures:  # A closer bound now would only seem to grow when it is next measured by bytes.
                reach = load(uppers, at) * load(uppers, at) * ROUND_UP
            elif len(uppers):
                store(uppers, at, minimum(sqrt(reach) * ROUND_UP, load(uppers, at)))
                reach *= ROUND_UP**3
            widest, limit = maximum(reach, widest), reach - base
            for slot in range(count):
                lead = load(scratch.scores, slot * TILE) - limit
                store(lows, slot * TILE, lead if at == first else minimum(lead, load(lows, slot * TILE)))

        # A lead in squared distance is worth least, as a distance, to the row farthest from its centre.
        square, leads = lane_max(widest), scratch.scores
        for slot in range(count):
            leads[slot] = lane_min(load(lows, slot * TILE))
        for slot in range(0, count, TILE):
            least = maximum(load(leads, slot), 0)
            store(leads, slot, least / (sqrt(least + square) + np.sqrt(square)))
        for slot in range(count):
            slacks[np.uintp(block), np.uintp(candidates[slot])] = leads[slot]
