"""Running totals of each cluster, kept in float64 about an anchor near it, and changed only by rows that move."""

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import bits, fma, lane_sum, load, load_wide, lowest_bit, splat, store
from centroidal.kernels.runtime.widening import load_row_wide

# A cluster's totals are these, then the weighted sum of (row - anchor). The churn is all that was ever added: it
# tells how much rounding the running value has suffered.
COUNT, WEIGHT, SQUARES, WEIGHT_CHURN, SQUARES_CHURN, SUMS = range(6)
UNCOUNTED = -1

_LANES, _WIDE_LANES = 4, 16  # the same on every host, so that the order of a sum is too
_BATCH = 256
_LOOKAHEAD = 16
BATCH_SPACE = _BATCH + TILE


@inline
def _add_row(X: np.ndarray, i: int, weight: float, anchors: np.ndarray, j: int, totals: np.ndarray) -> float:
    """Add a row to cluster j, or with a negative weight take it out. Returns the change of its squares."""
    d = X.shape[1]
    wide, whole, sums = d - d % _WIDE_LANES, d - d % _LANES, j * (d + SUMS) + SUMS
    square = 0.0
    if wide:
        squares = splat(load_wide(anchors, 0, _WIDE_LANES), 0)
        for f in range(0, wide, _WIDE_LANES):
            diffs = load_row_wide(X, i, f, _WIDE_LANES) - load_wide(anchors, j * d + f, _WIDE_LANES)
            store(totals, sums + f, fma(diffs, weight, load_wide(totals, sums + f, _WIDE_LANES)))
            squares = fma(diffs, diffs, squares)
        square = lane_sum(squares)
    for f in range(wide, whole, _LANES):
        diff = load_row_wide(X, i, f, _LANES) - load_wide(anchors, j * d + f, _LANES)
        store(totals, sums + f, fma(diff, weight, load_wide(totals, sums + f, _LANES)))
        square += lane_sum(diff * diff)
    row, cluster = np.uintp(i), np.uintp(j)
    for f in range(whole, d):
        step = X[row, np.uintp(f)] - anchors[cluster, np.uintp(f)]
        totals[cluster, np.uintp(SUMS + f)] += weight * step
        square += step * step
    totals[cluster, WEIGHT] += weight
    totals[cluster, SQUARES] += weight * square
    return weight * square


@kernel
def tally_moves(
    X: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    counted: np.ndarray,
    start: int,
    stop: int,
    low: int,
    high: int,
    anchors: np.ndarray,
    totals: np.ndarray,
    batch: np.ndarray,
) -> int:
    """Move each row whose label differs from `counted`, in row order, in the totals of clusters `low` to `high`.

    Empty `weights` stand for ones. A call that covers all clusters also brings `counted` up to date. Returns how
    many rows of positive weight entered those clusters.
    """
    covers_all = high - low == len(anchors)
    entered = 0
    at = start
    while at < stop:
        found = 0
        while at < stop and found < _BATCH:
            if at + TILE <= stop:
                olds, news = load(counted, at), load(labels, at)
                lanes, step = bits(olds != news), TILE
                if not covers_all:
                    lanes &= (bits(olds < high) & ~bits(olds < low)) | (bits(news < high) & ~bits(news < low))
            else:
                lanes, step = np.int64(labels[at] != counted[at]), 1
            while lanes:
                batch[np.uintp(found)] = at + lowest_bit(lanes)
                lanes &= lanes - 1
                found += 1
            at += step
        for place in range(found):
            prefetch_row(X, batch[np.uintp(min(place + _LOOKAHEAD, found - 1))])
            i = np.uintp(batch[np.uintp(place)])
            old, new = np.intp(counted[i]), np.intp(labels[i])
            if covers_all:
                counted[i] = new
            weight = weights[i] if len(weights) else 1.0
            if weight > 0 and low <= old < high:
                _add_row(X, np.intp(i), -weight, anchors, old, totals)
                totals[np.uintp(old), COUNT] -= 1
            if weight > 0 and low <= new < high:
                totals[np.uintp(new), SQUARES_CHURN] += _add_row(X, np.intp(i), weight, anchors, new, totals)
                totals[np.uintp(new), WEIGHT_CHURN] += weight
                totals[np.uintp(new), COUNT] += 1
                entered += 1
    return entered


# Below this share of its churn, a running value has lost too many digits to cancellation.
_TRUSTED_SHARE = 1e-4


@kernel
def summarize(
    totals: np.ndarray,
    anchors: np.ndarray,
    before: np.ndarray,
    centers: np.ndarray,
    recenter: bool,
    start: int,
    stop: int,
    stale: np.ndarray,
) -> tuple[float, float, int]:
    """The cost of clusters `start` to `stop` about `centers`, which with `recenter` first become the means.

    Also returns the centres' squared shift from `before`, and the number of clusters that it marks as `stale`:
    their totals must be counted afresh.
    """
    d = anchors.shape[1]
    total = shift = 0.0
    n_stale = 0
    for j in range(np.uintp(start), np.uintp(stop)):
        stale[j], weight = False, totals[j, WEIGHT]
        if totals[j, COUNT] == 0:
            continue
        if recenter and weight > 0:
            for f in range(d):
                centers[j, f] = anchors[j, f] + totals[j, np.uintp(SUMS + f)] / weight
        cost, wide = totals[j, SQUARES], d - d % _WIDE_LANES
        if wide:
            costs = shifts = splat(load_wide(anchors, 0, _WIDE_LANES), 0)
            for f in range(0, wide, _WIDE_LANES):
                at = np.intp(j) * d + f
                center = load_wide(centers, at, _WIDE_LANES)
                sums = load_wide(totals, at + (np.intp(j) + 1) * SUMS, _WIDE_LANES)
                offsets = center - load_wide(anchors, at, _WIDE_LANES)
                steps = center - load_wide(before, at, _WIDE_LANES)
                costs, shifts = costs + offsets * (offsets * weight - sums * 2), shifts + steps * steps
            cost, shift = cost + lane_sum(costs), shift + lane_sum(shifts)
        for f in range(wide, d):
            offset, step = centers[j, f] - anchors[j, f], np.float64(centers[j, f]) - before[j, f]
            cost += offset * (weight * offset - 2 * totals[j, np.uintp(SUMS + f)])
            shift += step * step
        total += max(cost, 0.0)
        stale[j] = cost < _TRUSTED_SHARE * totals[j, SQUARES_CHURN] or weight < _TRUSTED_SHARE * totals[j, WEIGHT_CHURN]
        n_stale += stale[j]
    return total, shift, n_stale
