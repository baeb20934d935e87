"""The fused distance-and-argmin kernel.

Rows are scored in float32 as |x|^2 + |c|^2 - 2 x.c, about a point amid the data, less the worst rounding error. A
score is therefore a lower bound on the squared distance, and the best one has a known upper bound. Where another
score falls between the two, direct differences decide. So labels are exact, whatever the data's type or offset.

The same code scores a PCA projection of the rows (see `projection`): only the two bounds lie wider apart.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import rough_error, rough_squared_distance, squared_distance
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import ALL_LANES, TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, dot_products, pack_tile, prefetch_row
from centroidal.kernels.runtime.vectors import (
    bits,
    fma,
    gather,
    lane_numbers,
    load,
    lowest_bit,
    maximum,
    minimum,
    scatter,
    select,
    splat,
    sqrt,
    store,
)

# Squared lengths, in the scaled units of the scores, beyond which float32 could overflow. Such a row is settled by
# direct differences alone. Such a centre gets a score that is a lower bound for every other row.
_FAR_ROW, _FAR_SCORE, _FAR_CENTER = 1e26, 1e29, 1e30
_UNDERFLOW = 1e-30
ROUND_UP, ROUND_DOWN = 1 + 2.0**-20, 1 - 2.0**-20

_AHEAD = 32  # rows. A narrow tile is scored sooner than memory can deliver the next.

# The places in `Scratch.counts`.
SCORED, MEASURED, TIED, NOT_FINITE = range(4)


class View(NamedTuple):
    """The rows as the filter sees them: (scored - origin) * scale."""

    rows: np.ndarray  # (n, d)
    scored: np.ndarray  # (n, m): the rows again, or their projection
    origin: np.ndarray  # (m,)
    scale: float
    unit: float  # turns a true squared distance into the units of the scores
    error: float  # a score is off by at most error * (|x|^2 + |c|^2)
    projected: bool


class Targets(NamedTuple):
    """The centres, ready for scoring. Entry k is a filler that never wins."""

    centers: np.ndarray  # (k, d)
    factors: np.ndarray  # (k + 1, m): -2 c
    norms: np.ndarray  # (k + 1,): |c|^2, less its share of the error
    leftovers: np.ndarray  # (k + 1,): the length of what a projection leaves out


class Scratch(NamedTuple):
    """One thread's working space. After `label_tile` it holds the tile's results."""

    rows: np.ndarray  # (2 * TILE,): this tile's, then those to ask memory for
    tile: np.ndarray  # (m * TILE,)
    candidates: np.ndarray  # (k + UNROLL,) in rising order, then fillers
    scores: np.ndarray  # (candidates * TILE,), each still to be raised by its row's base
    labels: np.ndarray  # (TILE,)
    reach: np.ndarray  # (TILE,): upper bounds on the squared distance to the nearest centre
    nearest: np.ndarray  # (TILE,): that distance in true units, for rows in doubt
    counts: np.ndarray


def new_scratch(m: int, k: int) -> Scratch:
    slots = k + UNROLL
    floats = aligned((m + slots + 1) * TILE, np.float32)
    return Scratch(
        rows=np.empty(2 * TILE, np.int32),
        tile=floats[: m * TILE],
        candidates=np.empty(slots, np.int32),
        scores=floats[m * TILE : -TILE],
        labels=np.empty(TILE, np.int32),
        reach=floats[-TILE:],
        nearest=np.empty(TILE),
        counts=np.zeros(16, np.int64),  # padded, so that threads share no cache line
    )


@kernel
def prepare_targets(scored: np.ndarray, origin: np.ndarray, scale: float, error: float, targets: Targets) -> None:
    """Fill `targets` from the centres as the filter sees them."""
    k, m = scored.shape
    for j in range(k):
        norm = 0.0
        for f in range(m):
            value = (np.float64(scored[j, f]) - origin[f]) * scale
            targets.factors[j, f] = -2 * value
            norm += value * value
        targets.norms[j] = norm * (1 - error)
        if not norm < _FAR_CENTER:
            for f in range(m):
                targets.factors[j, f] = 0
            targets.norms[j] = _FAR_SCORE
        targets.leftovers[j] = -0.5 * targets.factors[j, m - 1]
    targets.norms[k] = np.inf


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
        scratch.reach[lane] = nearest[lane] * view.unit * tolerance + _UNDERFLOW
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
            scratch.reach[lane] = distance * view.unit * tolerance + _UNDERFLOW
            limit = load(scratch.reach, 0) - base


@inline
def label_tile(view: View, targets: Targets, count: int, scratch: Scratch) -> tuple[Any, Any]:
    """Label `scratch.rows` with the nearest of the first `count` candidates.

    Returns each row's base, and a lower bound on its squared distance to the other candidates.
    """
    tile, candidates, m = scratch.tile, scratch.candidates, view.scored.shape[1]
    pack_tile(view.scored, scratch.rows, view.origin, view.scale, tile, 0)
    norm = splat(tile, 0)
    for f in range(m):
        column = load(tile, f * TILE)
        norm = fma(column, column, norm)
    upcoming, share = TILE, TILE // ((count + UNROLL - 1) // UNROLL) + 1
    for slot in range(0, count, UNROLL):
        # Asked for a few at a time, the next rows arrive while this tile is scored. All at once, they would stall it.
        for _ in range(min(share, 2 * TILE - upcoming)):
            prefetch_row(view.scored, scratch.rows[np.uintp(upcoming)])
            upcoming += 1
        dot_products(tile, 0, (0, m), targets.factors, candidates, slot, targets.norms, scratch.scores)
    scratch.counts[SCORED] += count * TILE

    best = second = splat(tile, np.inf)
    label = splat(candidates, candidates[0])
    if view.projected:
        # A score takes the two leftovers as parallel. The likeliest case is at right angles, and the worst opposed.
        twice, lowest = load(tile, (m - 1) * TILE) * 2, best
        for slot in range(count):
            score = load(scratch.scores, slot * TILE)
            likely = fma(twice, targets.leftovers[np.uintp(candidates[slot])], score)
            label = select(likely < best, candidates[slot], label)
            best = minimum(likely, best)
            second = minimum(maximum(score, lowest), second)
            lowest = minimum(score, lowest)
        best = fma(twice, gather(targets.leftovers, label), best)
    else:
        for slot in range(count):
            score = load(scratch.scores, slot * TILE)
            label = select(score < best, candidates[slot], label)
            second = minimum(maximum(score, best), second)
            best = minimum(score, best)

    base = norm * (1 - view.error) - _UNDERFLOW
    # The error depends on the winner's length too, but |c|^2 <= 2 |x|^2 + 2 |x - c|^2.
    reach = (fma(norm, 6 * view.error, best + base) + 2 * _UNDERFLOW) * (1 + 8 * view.error)
    rival = second + base
    store(scratch.labels, 0, label)
    store(scratch.reach, 0, reach)

    wild = ALL_LANES & ~(bits(norm < _FAR_ROW) & bits(best < _FAR_SCORE / 10))
    doubtful = wild | ALL_LANES & ~bits(reach < rival)
    if doubtful:
        rival = select(reach < rival, rival, 0)
        if wild:
            base, rival = select(norm < _FAR_ROW, base, 0), splat(tile, 0)
            for slot in range(count):
                store(scratch.scores, slot * TILE, select(norm < _FAR_ROW, load(scratch.scores, slot * TILE), 0))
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
