"""The projected filter: the 8-bit one, first on a point's leading coordinates and the length of the rest.

No two points are farther apart there than in all their columns, so few pairs are left to score in full. It wins with
thousands of centres, which pay for projecting the row.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import ROUND_DOWN
from centroidal.kernels.dense.projection import project_tile
from centroidal.kernels.filters import int8
from centroidal.kernels.filters.int8 import ByteTargets, ByteTile, ByteView, paired_squares
from centroidal.kernels.filters.quantization import FACTS, NORM, RESIDUAL, quantize
from centroidal.kernels.filters.scratch import Scratch
from centroidal.kernels.runtime.byte_products import PAIRS, four_of
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import bits, gather, lane_numbers, load, lowest_bit, prefetch, splat, store

# With a projection's error e, rounding adds at most 4 e (|x|^2 + |c|^2) to a squared distance. As
# |c|^2 <= 2 |x|^2 + 2 |x - c|^2, that is at most these multiples of e |x|^2 and of e |x - c|^2, rounded up.
ROW_ERRORS, DISTANCE_ERRORS = 13, 9

_SLOTS_AT_ONCE, _PAIRS_AHEAD = 128, 2 * PAIRS
DUE_SPACE = _SLOTS_AT_ONCE * TILE + PAIRS + _PAIRS_AHEAD


class ProjectedView(NamedTuple):
    rows: np.ndarray  # (n, d)
    origin: np.ndarray  # (d,)
    scale: float
    basis: np.ndarray  # (m, d) float32, orthonormal
    directions: np.ndarray
    short: ByteView  # of points with m + 1 coordinates
    full: ByteView  # Neither keeps codes.
    unit: float  # turns a true squared distance into the most that its score can be
    error: float  # of the projection


class ProjectedTargets(NamedTuple):
    centers: np.ndarray  # (k, d)
    short: ByteTargets
    full: ByteTargets


class ProjectedTile(NamedTuple):
    space: np.ndarray
    points: np.ndarray  # (TILE, m + 1)
    lanes: np.ndarray  # 0 to TILE, twice
    due: tuple[np.ndarray, ...]  # pairs to score in full: lanes, centres, and places in the scores
    squares: np.ndarray  # of those pairs
    short: ByteTile
    full: ByteTile


@inline
def _project(X: np.ndarray, view: ProjectedView, scratch: Scratch) -> Any:
    tile = scratch.tile
    return project_tile(
        X, scratch.rows, view.origin, view.scale, view.basis, view.directions, view.error, tile.space, tile.points
    )


@kernel
def prepare_targets(view: ProjectedView, start: int, stop: int, short: ByteTargets, scratch: Scratch) -> None:
    tile = scratch.tile
    for first in range(start, stop, TILE):
        for lane in range(TILE):
            scratch.rows[lane] = min(first + lane, stop - 1)
        _project(short.centers, view, scratch)
        for lane in range(min(TILE, stop - first)):
            int8.prepare_target(tile.points, lane, view.short, tile.short.rotated, short, first + lane)


@inline
def _score_in_full(view: ProjectedView, full: ByteTargets, count: int, scratch: Scratch) -> None:
    """Score the first `count` pairs that are due. A centre that seems a row's nearest so far becomes its favourite."""
    (lanes, centers, places), squares = scratch.tile.due, scratch.tile.squares
    codes, unit = scratch.tile.full.codes, view.unit / view.full.unit
    for pair in range(count, count + PAIRS + _PAIRS_AHEAD):
        lanes[pair] = centers[pair] = 0
    for pair in range(-_PAIRS_AHEAD, count, PAIRS):
        for j in four_of(centers, pair + _PAIRS_AHEAD):
            prefetch_row(full.codes.words, j)
            prefetch(full.codes.facts, j * FACTS)
            prefetch(full.starts, j)
        if pair >= 0:
            paired_squares(codes, four_of(lanes, pair), full, four_of(centers, pair), view.full.error, squares[pair:])
    for pair in range(count):
        lane, j, distance = np.uintp(lanes[pair]), np.uintp(centers[pair]), np.sqrt(squares[pair])
        blur = codes.facts[lane, RESIDUAL] + full.codes.facts[j, RESIDUAL]
        least, most = max(distance * ROUND_DOWN - blur, 0.0), distance + blur
        scratch.scores[np.uintp(places[pair])] = least * least * unit
        if most * most * unit < scratch.reach[lane]:
            scratch.labels[lane], scratch.reach[lane] = j, most * most * unit


@inline
def _list_due(limit: Any, slot: int, count: int, scratch: Scratch) -> tuple[int, int]:
    """List some pairs whose scores are within `limit`, from `slot` on. Returns the next slot, and how many they are.

    Whether a pair is due is hard to guess, so each is written down and then counted or not, without a branch.
    """
    (lanes, centers, places), listed, found = scratch.tile.due, 0, 0
    while slot < count and listed < _SLOTS_AT_ONCE:
        due = bits(load(scratch.scores, slot * TILE) <= limit)
        centers[np.uintp(listed)], lanes[np.uintp(listed)] = slot, due
        listed, slot = listed + (due != 0), slot + 1
    for entry in range(listed):
        due, first = np.int64(np.uint32(lanes[entry])), centers[entry] * TILE
        while due:
            for _ in range(3):
                places[np.uintp(found)] = first + lowest_bit(due | 1 << TILE)
                found, due = found + (due != 0), due & (due - 1)
    for pair in range(found):
        place = np.uintp(places[pair])
        lanes[pair], centers[pair] = place % np.uintp(TILE), scratch.candidates[place // np.uintp(TILE)]
    return slot, found


@inline
def score_tile(
    view: ProjectedView, targets: ProjectedTargets, count: int, scratch: Scratch
) -> tuple[Any, Any, Any, Any, Any]:
    """It leaves every row in doubt, so that no upper bound needs a proof."""
    _, tile, candidates, scores, labels, reach, nearest, counts = scratch
    short, norm = view.short, _project(view.rows, view, scratch) * view.short.unit
    points = ByteView(tile.points, short.codes, short.rotation, short.unit, short.error)
    own = Scratch(tile.lanes, tile.short, candidates, scores, labels, reach, nearest, counts)
    short_norm, _, label, _, _ = int8.score_tile(points, targets.short, count, own)

    store(labels, 0, label)
    store(reach, 0, splat(norm, np.inf))
    for lane in range(TILE):
        quantize(
            view.rows, np.intp(scratch.rows[lane]), view.full.rotation, True, tile.full.rotated, tile.full.codes, lane
        )
    lanes, centers, places = tile.due
    store(lanes, 0, lane_numbers())
    store(centers, 0, label)
    store(places, 0, lane_numbers() + count * TILE)  # among the fillers' scores
    base, found, slot = norm * (-ROW_ERRORS * view.error), TILE, 0
    while found:
        _score_in_full(view, targets.full, found, scratch)
        slot, found = _list_due(load(reach, 0) - base, slot, count, scratch)
    full_norm, in_doubt = gather(tile.full.codes.facts, lane_numbers() * FACTS + NORM), splat(norm, 0)
    return norm + short_norm + full_norm, base, load(labels, 0), in_doubt, in_doubt
