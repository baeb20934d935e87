"""Many dense rows, a tile at a time, with the lower bounds of any filter."""

import numpy as np

from centroidal.kernels.dense.nearest import Targets, View, score_tile, take_rows
from centroidal.kernels.dense.pairs import rough_error, rough_squared_distance, squared_distance
from centroidal.kernels.filters.scratch import FAR_CENTER, FAR_ROW, MEASURED, UNDERFLOW, Scratch
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.vectors import bits, load, lowest_bit, minimum, select, splat, store
from centroidal.kernels.search import heap

_HANDS_PER_PLACE = 4


@inline
def _pick_by_scores(k: int, scratch: Scratch, keys: np.ndarray, labels: np.ndarray) -> None:
    """Fill the heap of each lane with centres of low score: most of the very lowest, at a fraction of their cost.

    The centres are dealt into a few hands for each place of the heap, and only each hand's lowest is offered.
    """
    hands = min(k, _HANDS_PER_PLACE * keys.shape[1])
    for lane in range(len(keys)):
        heap.clear(keys[lane], labels[lane])
    for hand in range(hands):
        label, least = splat(scratch.labels, hand), splat(scratch.reach, FAR_CENTER)
        for j in range(hand, k, hands):
            score = load(scratch.scores, j * TILE)
            label, least = select(score < least, j, label), minimum(score, least)
        store(scratch.labels, 0, label)
        store(scratch.reach, 0, least)
        for lane in range(len(keys)):
            heap.offer(keys[lane], labels[lane], np.float64(scratch.reach[lane]), np.intp(scratch.labels[lane]))


@kernel
def search_rows(
    view: View,
    targets: Targets,
    start: int,
    stop: int,
    all_squares: np.ndarray,
    all_labels: np.ndarray,
    scratch: Scratch,
) -> None:
    """Fill rows `start` to `stop` of the two results, of shape (rows, n). Those of a bad row are not finite."""
    X, centers, scores = view.rows, targets.centers, scratch.scores
    (k, d), n = centers.shape, all_squares.shape[1]
    tolerance = 1 + 3 * rough_error(d)
    for slot in range(k + UNROLL):
        scratch.candidates[slot] = min(slot, k)
    for at in range(start, stop, TILE):
        take_rows(scratch.rows[:0], at, stop, scratch)
        norm, base = score_tile(view, targets, k, scratch)[:2]
        count = min(TILE, stop - at)
        squares, labels, lanes_used = all_squares[at : at + count], all_labels[at : at + count], (1 << count) - 1
        if lanes_used & ~bits(norm < FAR_ROW):
            base = select(norm < FAR_ROW, base, 0)
            for j in range(k):
                store(scores, j * TILE, select(norm < FAR_ROW, load(scores, j * TILE), 0))
        _pick_by_scores(k, scratch, squares, labels)

        for lane in range(count):
            for place in range(n - 1, -1, -1):
                own = np.intp(labels[lane, place])
                scores[own * TILE + lane] = np.nan  # so that it is not measured again
                heap.sink(squares[lane], labels[lane], n, place, squared_distance(X, at + lane, centers, own), own)
            scratch.reach[lane] = squares[lane, 0] * view.unit * tolerance + UNDERFLOW
        for j in range(k):
            lanes = bits(load(scores, j * TILE) <= load(scratch.reach, 0) - base) & lanes_used
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                rough = rough_squared_distance(X, at + lane, centers, j) if d >= TILE else 0.0
                if not max(squares[lane, 0] * tolerance, 1e-25) < rough < np.inf:
                    heap.offer(squares[lane], labels[lane], squared_distance(X, at + lane, centers, j), j)
                    scratch.reach[lane] = squares[lane, 0] * view.unit * tolerance + UNDERFLOW
                scratch.counts[MEASURED] += 1
        for lane in range(count):
            heap.sort(squares[lane], labels[lane])
