"""Hartigan's single-point moves (Hartigan and Wong, 1979), and the greedy removal of centres, on tiles of points.

Bounds here only steer a search, so they ignore rounding and the change of cluster weights. The exact passes that
follow a search do not rely on them.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import squared_distance
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import squared_differences
from centroidal.kernels.runtime.vectors import (
    bits,
    gather,
    lane_max,
    lane_min,
    load,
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


@inline
def _shift(points: Points, i: int, weight: float, clusters: Clusters, j: int) -> None:
    clusters.masses[j] += weight
    share = 1 / clusters.masses[j]
    for f in range(points.rows.shape[1]):
        clusters.sums[j, f] += weight * points.rows[i, f]
        clusters.centers[j, f] = clusters.sums[j, f] * share


@inline
def _try_move(points: Points, i: int, clusters: Clusters, to: int) -> float:
    """Move a point if, with both means following, that lowers the inertia. Returns by how much."""
    own, weight = np.intp(clusters.labels[i]), np.float64(points.weights[i])
    mass, other = clusters.masses[own], clusters.masses[to]
    if clusters.counts[own] == 1 or mass * _CLEAR_GAIN <= weight:
        return 0.0
    stay = squared_distance(points.rows, i, clusters.centers, own) * mass / (mass - weight)
    go = squared_distance(points.rows, i, clusters.centers, to) * other / (other + weight)
    if not go < stay * _CLEAR_GAIN:
        return 0.0
    _shift(points, np.uintp(i), -weight, clusters, np.uintp(own))
    _shift(points, np.uintp(i), weight, clusters, np.uintp(to))
    clusters.counts[own] -= 1
    clusters.counts[to] += 1
    clusters.labels[i] = to
    return weight * (stay - go)


@inline
def _measure_tile(points: Points, at: int, centers: np.ndarray, count: int, space: Workspace) -> None:
    m = points.rows.shape[1]
    for slot in range(count, count + UNROLL):
        space.candidates[np.uintp(slot)] = space.candidates[0]
    for slot in range(0, count, UNROLL):
        squared_differences(points.tiles, at * m, (0, m), centers, space.candidates, slot, None, space.squares)


@kernel
def hartigan_pass(points: Points, clusters: Clusters, space: Workspace) -> tuple[float, int]:
    """Offer each point a move. Returns the fall of the inertia, and how many pairs of tile and centre were measured."""
    slots, candidates, squares = len(clusters.masses), space.candidates, space.squares
    for j in range(slots):
        space.drifts[j] = np.sqrt(squared_distance(clusters.centers, j, clusters.marks, j))
        space.masses[j] = clusters.masses[j]
        for f in range(clusters.centers.shape[1]):
            clusters.marks[j, f] = clusters.centers[j, f]

    gain, measured = 0.0, 0
    for tile in range(len(clusters.slacks)):
        at = tile * TILE
        label = load(clusters.labels, at)
        own_drift = lane_max(gather(space.drifts, label))
        count = stirred = 0
        for j in range(0, slots, TILE):
            drift = load(space.drifts, j)
            slack = load(clusters.slacks, tile * slots + j) - (drift + own_drift)
            store(clusters.slacks, tile * slots + j, slack)
            lanes = bits(slack <= 0)
            if lanes:
                stirred |= lanes & (bits(drift != 0) | bits(slack == UNSEEN))
            while lanes:
                candidates[np.uintp(count)] = j + lowest_bit(lanes)
                lanes &= lanes - 1
                count += 1
        if count < 2 or not stirred:
            continue
        _measure_tile(points, at, clusters.centers, count, space)
        measured += count

        weight, mass, stay = load(points.weights, at), gather(space.masses, label), splat(squares, 0)
        for slot in range(count):
            stay = select(label == candidates[slot], load(squares, slot * TILE), stay)
        stay = select(weight == 0, 0, select(weight < mass, stay * mass / (mass - weight), 0))
        weight = maximum(weight, _TINY)
        best, target = stay, label
        for slot in range(count):
            j = candidates[slot]
            other = splat(squares, space.masses[np.uintp(j)])
            go = select(label == j, stay, load(squares, slot * TILE) * (other / (weight + other)))
            target, best = select(go < best, j, target), minimum(go, best)
            space.leads[slot] = lane_min(go - stay)
        widest = lane_max(stay) + _TINY
        for slot in range(0, count, TILE):
            lead = maximum(load(space.leads, slot), 0)
            store(space.leads, slot, lead / (sqrt(lead + widest) + np.sqrt(widest)))
        for slot in range(count):
            clusters.slacks[tile, np.uintp(candidates[slot])] = space.leads[slot]

        movers = bits(target != label)
        store(space.found, 0, target)
        while movers:
            lane = lowest_bit(movers)
            movers &= movers - 1
            own, to = clusters.labels[at + lane], np.intp(space.found[lane])
            gain += _try_move(points, at + lane, clusters, to)
            space.masses[own], space.masses[to] = clusters.masses[own], clusters.masses[to]
    return gain, measured


@kernel
def recount(points: Points, clusters: Clusters, costs: np.ndarray) -> float:
    """Derive sums and means from the labels, and each point's squared distance. Returns the inertia."""
    n, m = points.rows.shape
    for j in range(len(clusters.masses)):
        clusters.masses[j], clusters.counts[j] = 0, 0
        for f in range(m):
            clusters.sums[j, f] = 0
    for i in range(n):
        own, weight = np.uintp(clusters.labels[i]), np.float64(points.weights[i])
        clusters.masses[own] += weight
        clusters.counts[own] += 1
        for f in range(m):
            clusters.sums[own, f] += weight * points.rows[i, f]
    for j in range(len(clusters.masses)):
        for f in range(m if clusters.counts[j] else 0):
            clusters.centers[j, f] = clusters.sums[j, f] / clusters.masses[j]
    inertia = 0.0
    for i in range(n):
        cost = squared_distance(points.rows, i, clusters.centers, np.intp(clusters.labels[i]))
        costs[i] = cost
        inertia += points.weights[i] * cost
    return inertia


@kernel
def rank_tiles(
    points: Points,
    centers: np.ndarray,
    used: np.ndarray,
    removed: int,
    firsts: np.ndarray,
    seconds: np.ndarray,
    stakes: np.ndarray,
    losses: np.ndarray,
    space: Workspace,
) -> int:
    """Find each point's nearest two of the centres in `used`: everywhere, or only where `removed` was one of them.

    A point's stake is what it would pay to lose its nearest centre; `losses` keeps their sum for each centre.
    Returns how many pairs of tile and centre were measured.
    """
    count = measured = 0
    for j in range(len(used)):
        if used[j]:
            space.candidates[count] = j
            count += 1
    for at in range(0, len(firsts), TILE):
        if removed >= 0 and not bits(load(firsts, at) == removed) | bits(load(seconds, at) == removed):
            continue
        _measure_tile(points, at, centers, count, space)
        measured += count
        best = next_best = splat(space.squares, np.inf)
        first = second = splat(firsts, space.candidates[0])
        for slot in range(count):
            square, j = load(space.squares, slot * TILE), space.candidates[slot]
            second = select(square < best, first, select(square < next_best, j, second))
            first = select(square < best, j, first)
            next_best, best = minimum(maximum(square, best), next_best), minimum(square, best)
        for i in range(at, at + TILE):
            losses[np.uintp(firsts[i])] -= stakes[i]
        store(firsts, at, first)
        store(seconds, at, second)
        store(stakes, at, (next_best - best) * load(points.weights, at))
        for i in range(at, at + TILE):
            losses[np.uintp(firsts[i])] += stakes[i]
    return measured
