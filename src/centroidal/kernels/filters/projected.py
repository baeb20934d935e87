"""The projected filter: the 8-bit one, first on a point's leading coordinates and the length of the rest.

No two points are farther apart there than in all their columns, so few pairs are left to score in full. It wins with
thousands of centres, which pay for projecting the row.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import ROUND_DOWN
from centroidal.kernels.dense.projection import project_tile
from centroidal.kernels.filters import int8
from centroidal.kernels.filters.int8 import ByteTargets, ByteTile, ByteView
from centroidal.kernels.filters.quantization import FACTS, NORM, RESIDUAL, quantize
from centroidal.kernels.filters.scratch import Scratch
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import bits, gather, lane_numbers, load, lowest_bit, splat, store

# With a projection's error e, rounding adds at most 4 e (|x|^2 + |c|^2) to a squared distance. As
# |c|^2 <= 2 |x|^2 + 2 |x - c|^2, that is at most these multiples of e |x|^2 and of e |x - c|^2, rounded up.
ROW_ERRORS, DISTANCE_ERRORS = 13, 9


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
    due: np.ndarray  # candidates to score in full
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
def _score_in_full(view: ProjectedView, full: ByteTargets, lane: int, j: int, scratch: Scratch) -> float:
    """The pair's score. If the centre seems the nearest so far, it becomes the row's favourite."""
    codes, unit = scratch.tile.full.codes, view.unit / view.full.unit
    row, center = codes.facts[np.uintp(lane)], full.codes.facts[np.uintp(j)]
    distance = np.sqrt(int8.quantized_square(codes, lane, full, j, row[NORM] * (1 - view.full.error)))
    blur = row[RESIDUAL] + center[RESIDUAL]
    least, most = max(distance * ROUND_DOWN - blur, 0.0), distance + blur
    if most * most * unit < scratch.reach[lane]:
        scratch.labels[lane], scratch.reach[lane] = j, most * most * unit
    return least * least * unit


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
        _score_in_full(view, targets.full, lane, np.intp(labels[lane]), scratch)
    base, due = norm * (-ROW_ERRORS * view.error), tile.due
    for first in range(0, count, len(due)):
        # Listed first, the centres can be on their way from memory together.
        limit, found = load(reach, 0) - base, 0
        for slot in range(first, min(first + len(due), count)):
            due[np.uintp(found)] = slot
            found += bits(load(scores, slot * TILE) <= limit) != 0
        for place in range(found):
            prefetch_row(targets.full.codes.words, candidates[due[min(place + 2, found - 1)]])
            slot = int(due[place])
            lanes = bits(load(scores, slot * TILE) <= limit)
            while lanes:
                lane = lowest_bit(lanes)
                lanes &= lanes - 1
                scores[slot * TILE + lane] = _score_in_full(
                    view, targets.full, lane, np.intp(candidates[slot]), scratch
                )
    full_norm, in_doubt = gather(tile.full.codes.facts, lane_numbers() * FACTS + NORM), splat(norm, 0)
    return norm + short_norm + full_norm, base, load(labels, 0), in_doubt, in_doubt
