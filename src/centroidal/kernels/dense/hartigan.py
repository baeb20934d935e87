"""Hartigan's single-point moves (Hartigan and Wong, 1979), and the greedy removal of centres, on tiles of points.

Bounds here only steer a search, so they ignore rounding and the change of cluster weights. The exact passes that
follow a search do not rely on them.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import squared_distance
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import ALL_LANES, TILE, UNROLL
from centroidal.kernels.runtime.tiles import squared_differences
from centroidal.kernels.runtime.vectors import (
    bits,
    gather,
    lane_max,
    lane_min,
    lane_sum,
    load,
    load_wide,
    lowest_bit,
    maximum,
    minimum,
    select,
    splat,
    sqrt,
    store,
)

UNSEEN, UNUSED = -np.inf, np.inf  # the slack of a pair never measured, and of a slot without a centre
_CLEAR_GAIN = 1 - 1e-6  # so that rounding cannot send a point to and fro
_TINY = 1e-30
# Gains shrink from pass to pass. If this many more of the last one would not reach the goal, none will.
_HOPEFUL_PASSES = 20


class Points(NamedTuple):
    rows: np.ndarray  # (n, m)
    tiles: np.ndarray
    weights: np.ndarray  # zero past n, to the end of the last tile


class Clusters(NamedTuple):
    """A partition of the points among some slots. The number of slots is a multiple of TILE."""

    labels: np.ndarray  # as long as the weights
    centers: np.ndarray  # (slots, m)
    sums: np.ndarray  # (slots, m) float64
    masses: np.ndarray  # float64
    counts: np.ndarray
    slacks: np.ndarray  # (tiles, slots): how far a centre is from drawing any point of a tile
    marks: np.ndarray  # the centres as the slacks know them


class Workspace(NamedTuple):
    candidates: np.ndarray  # (slots + UNROLL,)
    squares: np.ndarray  # a vector for each of those
    drifts: np.ndarray  # (slots,)
    masses: np.ndarray  # (slots,) in the points' type
    leads: np.ndarray  # (slots,)
    found: np.ndarray  # (TILE,)


class Ranking(NamedTuple):
    """Each point's nearest two centres."""

    firsts: np.ndarray
    seconds: np.ndarray
    costs: np.ndarray  # weighted, at the first
    stakes: np.ndarray  # what the point would pay to lose that
    losses: np.ndarray  # (slots,) the sum of each centre's stakes
    table: np.ndarray  # squared distances, in a row for each tile if one call takes all steps, or else in one row


def is_finished(gain: float, inertia: float, tolerance: float, goal: float) -> bool:
    """Whether a pass gained at most `tolerance` of the inertia, or so little that `goal` is out of reach."""
    return gain <= 0 or gain <= tolerance * inertia or inertia - _HOPEFUL_PASSES * gain > goal


_is_finished = inline(is_finished)


@inline
def _try_move(rows: np.ndarray, i: int, weight: float, clusters: Clusters, to: int) -> float:
    """Move a point if, with both means following, that lowers the inertia. Returns by how much."""
    labels, centers, sums, masses, counts, _, _ = clusters
    own = np.intp(labels[i])
    point, source, target = np.uintp(i), np.uintp(own), np.uintp(to)
    left, joined = masses[source] - weight, masses[target] + weight
    if counts[source] == 1 or masses[source] * _CLEAR_GAIN <= weight:
        return 0.0
    stay = squared_distance(rows, i, centers, own) * masses[source] / left
    go = squared_distance(rows, i, centers, to) * masses[target] / joined
    if not go < stay * _CLEAR_GAIN:
        return 0.0
    for j, change in ((source, -weight), (target, weight)):
        masses[j] += change
        share = 1 / masses[j]
        for f in range(np.uintp(rows.shape[1])):
            total = sums[j, f] + change * rows[point, f]
            sums[j, f], centers[j, f] = total, total * share
    counts[source] -= 1
    counts[target] += 1
    labels[point] = to
    return weight * (stay - go)


@inline
def _measure_tile(
    tiles: np.ndarray, at: int, centers: np.ndarray, candidates: np.ndarray, count: int, squares: np.ndarray
) -> None:
    m = centers.shape[1]
    for slot in range(count, count + UNROLL):
        candidates[np.uintp(slot)] = candidates[0]
    for slot in range(0, count, UNROLL):
        squared_differences(tiles, at * m, (0, m), centers, candidates, slot, None, squares)


@kernel
def hartigan_passes(
    points: Points,
    clusters: Clusters,
    space: Workspace,
    passes: int,
    inertia: float,
    tolerance: float,
    goal: float,
) -> tuple[float, int, int, bool]:
    """Offer each point a move, at most `passes` times.

    Returns the inertia, the passes made, the pairs of tile and centre measured, and whether the descent `is_finished`.
    """
    rows, tiles, weights = points
    labels, centers, _, exact_masses, _, slacks, marks = clusters
    candidates, squares, drifts, masses, leads, found = space
    slots, measured = len(masses), 0
    for done in range(passes):
        for j in range(np.uintp(slots)):
            travel = 0.0
            for f in range(np.uintp(centers.shape[1])):
                step = centers[j, f] - marks[j, f]
                travel += step * step
                marks[j, f] = centers[j, f]
            drifts[j], masses[j] = np.sqrt(travel), exact_masses[j]

        gain = 0.0
        for tile in range(len(slacks)):
            at = tile * TILE
            label = load(labels, at)
            own_drift = lane_max(gather(drifts, label))
            count = stirred = 0
            for first in range(0, slots, TILE):
                drift = load(drifts, first)
                slack = load(slacks, tile * slots + first) - (drift + own_drift)
                store(slacks, tile * slots + first, slack)
                lanes = bits(slack <= 0)
                if lanes:
                    stirred |= lanes & (bits(drift != 0) | bits(slack == UNSEEN))
                while lanes:
                    candidates[np.uintp(count)] = first + lowest_bit(lanes)
                    lanes &= lanes - 1
                    count += 1
            if count < 2 or not stirred:
                continue
            _measure_tile(tiles, at, centers, candidates, count, squares)
            measured += count

            weight, mass, stay = load(weights, at), gather(masses, label), splat(squares, 0)
            for slot in range(count):
                stay = select(label == candidates[slot], load(squares, slot * TILE), stay)
            stay = select(weight == 0, 0, select(weight < mass, stay * mass / (mass - weight), 0))
            weight = maximum(weight, _TINY)
            best, target = stay, label
            for slot in range(count):
                rival = candidates[slot]
                other = splat(squares, masses[np.uintp(rival)])
                go = select(label == rival, stay, load(squares, slot * TILE) * (other / (weight + other)))
                target, best = select(go < best, rival, target), minimum(go, best)
                leads[slot] = lane_min(go - stay)
            widest = lane_max(stay) + _TINY
            for slot in range(0, count, TILE):
                lead = maximum(load(leads, slot), 0)
                store(leads, slot, lead / (sqrt(lead + widest) + np.sqrt(widest)))
            for slot in range(count):
                slacks[tile, np.uintp(candidates[slot])] = leads[slot]

            movers = bits(target != label)
            store(found, 0, target)
            while movers:
                lane = lowest_bit(movers)
                movers &= movers - 1
                own, to = np.uintp(labels[at + lane]), np.uintp(found[lane])
                gain += _try_move(rows, at + lane, np.float64(weights[at + lane]), clusters, np.intp(to))
                masses[own], masses[to] = exact_masses[own], exact_masses[to]
        inertia -= gain
        if _is_finished(gain, inertia, tolerance, goal):
            return inertia, done + 1, measured, True
    return inertia, passes, measured, False


@kernel
def recenter(rows: np.ndarray, weights: np.ndarray, clusters: Clusters, used: np.ndarray, seeds: np.ndarray) -> float:
    """Give each of `seeds` a slot of its own, and derive sums and means from the labels.

    Returns by how much moving the centres to the means lowers the inertia.
    """
    labels, centers, sums, masses, counts, slacks, _ = clusters
    m, slots, placed = np.uintp(rows.shape[1]), np.uintp(len(masses)), 0
    for j in range(slots):
        if placed < len(seeds) and not used[j]:
            used[j], labels[seeds[placed]] = True, j
            placed += 1
            for tile in range(len(slacks)):
                slacks[tile, j] = UNSEEN
        masses[j], counts[j] = 0, 0
        for f in range(m):
            sums[j, f] = 0
    for i in range(len(rows)):
        own, weight = np.uintp(labels[i]), np.float64(weights[i])
        masses[own] += weight
        counts[own] += 1
        for f in range(m):
            sums[own, f] += weight * rows[i, f]
    gain = 0.0
    for j in range(slots):
        if counts[j]:
            for f in range(m):
                mean = sums[j, f] / masses[j]
                step, centers[j, f] = mean - centers[j, f], mean
                gain += masses[j] * step * step
    return gain


@kernel
def measure_costs(
    rows: np.ndarray, weights: np.ndarray, centers: np.ndarray, labels: np.ndarray, costs: np.ndarray
) -> float:
    """Each point's squared distance to its centre. Returns the inertia."""
    inertia = 0.0
    for i in range(len(rows)):
        costs[i] = cost = squared_distance(rows, i, centers, np.intp(labels[i]))
        inertia += weights[i] * cost
    return inertia


@kernel
def remove_centers(
    points: Points,
    centers: np.ndarray,
    labels: np.ndarray,
    slacks: np.ndarray,
    used: np.ndarray,
    noise: np.ndarray,
    start: int,
    stop: int,
    ranking: Ranking,
    candidates: np.ndarray,
) -> tuple[float, int]:
    """Steps `start` to `stop` of thinning the centres in `used`. Each point then has the label of its nearest.

    Step 0 ranks the centres. Each other removes the one of least loss times `noise`, and ranks again where it was
    one of the nearest two. Returns the cost about the centres, and the pairs of tile and centre measured.
    """
    _, tiles, weights = points
    firsts, seconds, costs, stakes, losses, table = ranking
    count = measured = 0
    for step in range(start, stop):
        removed, least = -1, np.inf
        for j in range(len(used)):
            if not step:
                losses[j] = 0
            elif used[j] and (removed < 0 or losses[j] * noise[j] < least):
                removed, least = j, losses[j] * noise[j]
        if step:
            used[removed] = False
            for tile in range(len(slacks)):
                slacks[tile, removed] = UNUSED
        must_measure = step == start or len(table) == 1
        if must_measure:
            count = 0
            for j in range(len(used)):
                candidates[np.uintp(count)] = j
                count += used[j]
        for tile in range(len(slacks)):
            at, squares = tile * TILE, table[tile if len(table) > 1 else 0]
            old_first, old_stake = load(firsts, at), load(stakes, at)
            lanes = bits(old_first == removed) | bits(load(seconds, at) == removed) if step else ALL_LANES
            if not lanes:
                continue
            if must_measure:
                _measure_tile(tiles, at, centers, candidates, count, squares)
                measured += count
            best = next_best = splat(squares, np.inf)
            first = second = splat(firsts, candidates[0])
            for slot in range(count):
                square, rival = load(squares, slot * TILE), candidates[slot]
                if used[np.uintp(rival)]:
                    second = select(square < best, first, select(square < next_best, rival, second))
                    first = select(square < best, rival, first)
                    next_best, best = minimum(maximum(square, best), next_best), minimum(square, best)
            store(firsts, at, first)
            store(seconds, at, second)
            store(stakes, at, (next_best - best) * load(weights, at))
            # A point's first changes only if that was removed, whose loss no longer matters.
            store(costs, at, load(stakes, at) - select(first == old_first, old_stake, 0) if step else load(stakes, at))
            while lanes:
                i = np.uintp(at + lowest_bit(lanes))
                lanes &= lanes - 1
                losses[np.uintp(firsts[i])] += costs[i]
            store(costs, at, best * load(weights, at))

    cost = 0.0
    for tile in range(len(slacks)):
        at = tile * TILE
        cost += lane_sum(load_wide(costs, at, TILE))
        if bits(load(firsts, at) != load(labels, at)):
            store(labels, at, load(firsts, at))
            for slot in range(0, len(used), TILE):
                slack = load(slacks, tile * len(used) + slot)
                store(slacks, tile * len(used) + slot, select(slack == UNUSED, slack, UNSEEN))
    return cost, measured
