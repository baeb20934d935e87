"""Triangle-inequality bounds that pass over rows and centres which cannot have changed places."""

import numpy as np

from centroidal.kernels.dense.nearest import ROUND_DOWN, ROUND_UP, Targets, View, label_tile, take_rows
from centroidal.kernels.dense.pairs import squared_distance
from centroidal.kernels.filters.scratch import Scratch
from centroidal.kernels.runtime.compiler import kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.vectors import (
    bits,
    gather,
    lane_max,
    lane_min,
    load,
    lowest_bit,
    maximum,
    minimum,
    splat,
    sqrt,
    store,
)

_LONGEST_DRIFT = 1e30
_WORD = 64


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
    lows: np.ndarray,
    scratch: Scratch,
) -> None:
    """Label blocks `start` to `stop` of the rows in `order`, each against the centres whose slack has run out.

    `slacks[block, j]` is the least by which centre j is farther from a row of the block than the row's own centre.
    `placed` holds the labels in the order of `order`, padded to whole tiles; `lows` has a vector for each centre.
    """
    k, width, candidates = len(targets.centers), slacks.shape[1], scratch.candidates
    for block in range(start, stop):
        first, last = block * block_rows, min((block + 1) * block_rows, len(order))
        own_drifts = splat(drifts, 0)
        for at in range(first, last, TILE):
            own_drifts = maximum(gather(drifts, load(placed, at)), own_drifts)
        own_drift = lane_max(own_drifts)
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
