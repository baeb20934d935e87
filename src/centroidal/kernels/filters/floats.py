"""The float32 filter: |x|^2 + |c|^2 - 2 x.c, about a point amid the data, less the worst rounding error."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.filters.scratch import FAR_CENTER, FAR_SCORE, UNDERFLOW, Scratch, highest_square
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import dot_products, pack_tile, prefetch_row
from centroidal.kernels.runtime.vectors import fma, load, maximum, minimum, select, splat


class View(NamedTuple):
    """The rows as the filter sees them: (rows - origin) * scale."""

    rows: np.ndarray  # (n, d)
    origin: np.ndarray  # (d,)
    scale: float
    unit: float  # turns a true squared distance into the units of the scores
    error: float  # a score is off by at most error * (|x|^2 + |c|^2)


class Targets(NamedTuple):
    """The centres, ready for scoring. Entry k is a filler that never wins."""

    centers: np.ndarray  # (k, d)
    factors: np.ndarray  # (k + 1, d): -2 c
    norms: np.ndarray  # (k + 1,): |c|^2, less its share of the error


@kernel
def prepare_targets(origin: np.ndarray, scale: float, error: float, targets: Targets) -> None:
    k, d = targets.centers.shape
    for j in range(k):
        norm = 0.0
        for f in range(d):
            value = (np.float64(targets.centers[j, f]) - origin[f]) * scale
            targets.factors[j, f] = -2 * value
            norm += value * value
        targets.norms[j] = norm * (1 - error)
        if not norm < FAR_CENTER:
            for f in range(d):
                targets.factors[j, f] = 0
            targets.norms[j] = FAR_SCORE
    targets.norms[k] = np.inf


@inline
def score_tile(view: View, targets: Targets, count: int, scratch: Scratch) -> tuple[Any, Any, Any, Any, Any]:
    tile, candidates, d = scratch.tile, scratch.candidates, view.rows.shape[1]
    pack_tile(view.rows, scratch.rows, view.origin, view.scale, tile, 0)
    norm = splat(tile, 0)
    for f in range(d):
        column = load(tile, f * TILE)
        norm = fma(column, column, norm)
    upcoming, share = TILE, TILE // ((count + UNROLL - 1) // UNROLL) + 1
    for slot in range(0, count, UNROLL):
        # Asked for a few at a time, the next rows arrive while this tile is scored. All at once, they would stall it.
        for _ in range(min(share, 2 * TILE - upcoming)):
            prefetch_row(view.rows, scratch.rows[np.uintp(upcoming)])
            upcoming += 1
        dot_products(tile, 0, (0, d), targets.factors, candidates, slot, targets.norms, scratch.scores)

    best = second = splat(tile, np.inf)
    label = splat(candidates, candidates[0])
    for slot in range(count):
        score = load(scratch.scores, slot * TILE)
        label = select(score < best, candidates[slot], label)
        second = minimum(maximum(score, best), second)
        best = minimum(score, best)
    base = norm * (1 - view.error) - UNDERFLOW
    return norm, base, label, highest_square(best + base, norm, view.error), second + base
