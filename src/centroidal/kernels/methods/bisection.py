"""Cutting a set of rows in two, and following such cuts down a tree.

A cut is found on a small float32 sample, whose rows are padded with zeros to whole vectors. Rows are then sent to
the nearer of two float64 pivots by `squared_distance`, with ties to the first, in a fit and in a prediction alike.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import WIDE_LANES, squared_distance
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import fma, lane_sum, load, load_wide, splat, store
from centroidal.kernels.runtime.widening import load_row_wide

WEIGHT, SQUARES, SUMS = range(3)  # a half's totals about its pivot
_LOOKAHEAD = 12
MIN_LEFT = 1e-9  # of a half's weight, when a point leaves. Less would be mostly rounding


class Members(NamedTuple):
    """Distinct rows, arranged so that those of each node are together."""

    rows: np.ndarray  # their numbers
    weights: np.ndarray
    costs: np.ndarray  # squared distances to the node's pivot


@kernel
def draw_members(
    members: Members, start: int, stop: int, by_weight: float, by_cost: float, phase: float, drawn: Members
) -> int:
    """Systematic sampling, with the chance weight * (by_weight + by_cost * cost). Returns how many were drawn."""
    count = 0
    for at in range(np.uintp(start), np.uintp(stop)):
        chance = min(1.0, members.weights[at] * (by_weight + by_cost * members.costs[at]))
        phase += chance
        if phase >= 1 and count < len(drawn.rows):
            phase -= 1
            drawn.rows[count], drawn.costs[count] = members.rows[at], members.costs[at]
            drawn.weights[count] = members.weights[at] / chance
            count += 1
    return count


@kernel
def place_points(X: np.ndarray, rows: np.ndarray, origin: np.ndarray, scale: float, points: np.ndarray) -> None:
    """Fill the leading columns of `points` with (X[rows] - origin) * scale."""
    for at in range(len(rows)):
        prefetch_row(X, rows[min(at + _LOOKAHEAD, len(rows) - 1)])
        i = np.uintp(rows[at])
        for f in range(X.shape[1]):
            points[at, f] = (X[i, f] - origin[f]) * scale


@inline
def _squared_distances(points: np.ndarray, i: int, pair: np.ndarray) -> tuple[float, float]:
    width = points.shape[1]
    first = second = splat(points, 0)
    for f in range(0, width, TILE):
        point = load(points, i * width + f)
        a, b = point - load(pair, f), point - load(pair, width + f)
        first, second = fma(a, a, first), fma(b, b, second)
    return np.float64(lane_sum(first)), np.float64(lane_sum(second))


@inline
def _pull(pair: np.ndarray, side: int, points: np.ndarray, i: int, share: float) -> None:
    width = points.shape[1]
    for f in range(0, width, TILE):
        center = load(pair, side * width + f)
        store(pair, side * width + f, fma(load(points, i * width + f) - center, share, center))


@kernel
def seed_pair(points: np.ndarray, weights: np.ndarray, shares: np.ndarray, by_distance: bool, pair: np.ndarray) -> None:
    """Draw two points with two uniform `shares`: by weight, and the second perhaps by squared distance as well."""
    first = -1
    for side in range(2):
        total, drawn, share = 0.0, 0, shares[side]
        for i in range(len(points)):
            mass = weights[i] * (
                _squared_distances(points, i, pair)[0] if side and by_distance else np.float64(i != first)
            )
            total += mass
            # A reservoir of one, which uses the same number again by stretching what is left of it.
            if share * total < mass:
                drawn, share = i, share * total / mass
            elif mass > 0:
                share = (share * total - mass) / (total - mass)
        first = drawn
        for f in range(points.shape[1]):
            pair[side, f] = points[drawn, f]


@kernel
def settle_pair(
    points: np.ndarray, weights: np.ndarray, passes: int, tolerance: float, sides: np.ndarray, pair: np.ndarray
) -> float:
    """Part the points between `pair`, then move them one at a time by Hartigan's rule. `pair` ends as the means.

    It stops when a pass gains at most `tolerance` of the inertia. Returns the sum of squares between the halves.
    """
    inertia = left = right = 0.0
    for i in range(len(points)):
        a, b = _squared_distances(points, i, pair)
        sides[i] = b < a
    for i in range(len(points)):
        left, right = left + weights[i] * (1 - sides[i]), right + weights[i] * sides[i]
        _pull(pair, np.intp(sides[i]), points, i, weights[i] / (right if sides[i] else left))
    for _ in range(passes):
        inertia = gain = 0.0
        for i in range(len(points)):
            a, b = _squared_distances(points, i, pair)
            weight, side = weights[i], np.intp(sides[i])
            near, far, source, away = (b, a, right, left) if side else (a, b, left, right)
            inertia += weight * near
            if far * away * (source - weight) < near * source * (away + weight) and source - weight > MIN_LEFT * source:
                gain += weight * (near * source / (source - weight) - far * away / (away + weight))
                _pull(pair, side, points, i, -weight / (source - weight))
                _pull(pair, 1 - side, points, i, weight / (away + weight))
                left, right = (away + weight, source - weight) if side else (source - weight, away + weight)
                sides[i] = 1 - side
        if gain <= tolerance * inertia:
            break
    return _squared_distances(pair, 0, pair)[1] * left * right / (left + right)


@kernel
def part_members(
    X: np.ndarray, members: Members, middle: int, start: int, stop: int, pivots: np.ndarray, totals: np.ndarray
) -> int:
    """Add members `start` to `stop` to the totals of the nearer pivot, and move those of the first before `middle`.

    Members from `middle` to `start` belong to the second pivot. Returns the new middle.
    """
    d = X.shape[1]
    whole = d - d % WIDE_LANES
    rows, weights, costs = members
    for place in range(start, stop):
        prefetch_row(X, rows[np.uintp(min(place + _LOOKAHEAD, stop - 1))])
        at, to = np.uintp(place), np.uintp(middle)
        i, weight = np.intp(rows[at]), weights[at]
        a, b = squared_distance(X, i, pivots, 0), squared_distance(X, i, pivots, 1)
        side, cost = np.intp(b < a), min(a, b)
        sums = side * (SUMS + d) + SUMS
        for f in range(0, whole, WIDE_LANES):
            diff = load_row_wide(X, i, f, WIDE_LANES) - load_wide(pivots, side * d + f, WIDE_LANES)
            store(totals, sums + f, fma(diff, weight, load_wide(totals, sums + f, WIDE_LANES)))
        half = np.uintp(side)
        for f in range(whole, d):
            totals[half, np.uintp(SUMS + f)] += weight * (X[np.uintp(i), np.uintp(f)] - pivots[half, np.uintp(f)])
        totals[half, WEIGHT] += weight
        totals[half, SQUARES] += weight * cost
        # Swapping always spares a branch that no processor could predict.
        rows[at], weights[at], costs[at] = rows[to], weights[to], costs[to]
        rows[to], weights[to], costs[to] = i, weight, cost
        middle += int(1 - side)
    return middle


@kernel
def descend(X: np.ndarray, firsts: np.ndarray, pivots: np.ndarray, start: int, stop: int, nodes: np.ndarray) -> None:
    """The leaf that each row reaches. A node's children are `firsts[node]` and the next; a leaf has 0 there."""
    for i in range(start, stop):
        node = 0
        while firsts[np.uintp(node)]:
            first = int(firsts[np.uintp(node)])
            node = first + (squared_distance(X, i, pivots, first + 1) < squared_distance(X, i, pivots, first))
        nodes[np.uintp(i)] = node
