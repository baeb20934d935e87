"""Approximate k-means on quantised rows, in which each row looks only at a short list of centres.

Rows are numbered by their places in `view.codes`, and squares are in the units of the scores.
"""

import numpy as np

from centroidal.kernels.dense.nearest import take_rows
from centroidal.kernels.filters.int8 import (
    ByteTargets,
    ByteView,
    load_tile,
    paired_squares,
    prepare_target,
    quantized_squares,
)
from centroidal.kernels.filters.quantization import add_row, rotate_back
from centroidal.kernels.filters.scratch import Scratch
from centroidal.kernels.runtime.byte_products import PAIRS, four_of
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import gather, load, minimum, scatter, select, splat, store

_MOST_OF_A_CLUSTER = 2 / 3


@kernel
def accept_seeds(
    view: ByteView,
    X: np.ndarray,
    picks: np.ndarray,
    proposals: np.ndarray,
    thresholds: np.ndarray,
    targets: ByteTargets,
    count: int,
    seeds: np.ndarray,
    scratch: Scratch,
) -> int:
    """Make each proposal in turn a seed, and a target, if its square from each new seed exceeds its threshold.

    The proposals are the rows `picks` of `X`, and `seeds` receives their places. Returns the new `count` of seeds.
    """
    first = count
    for at in range(0, len(proposals), TILE):
        take_rows(proposals, at, len(proposals), scratch)
        step, _, norm = load_tile(view, scratch)
        store(scratch.reach, 0, splat(norm, np.inf))
        scored = first
        for lane in range(min(TILE, len(proposals) - at)):
            if count == len(seeds):
                return count
            if scored < count and scratch.reach[lane] > thresholds[at + lane]:
                best = quantized_squares(view, step, norm, targets, scored, count, scratch)[1]
                store(scratch.reach, 0, minimum(best, load(scratch.reach, 0)))
                scored = count
            if scratch.reach[lane] > thresholds[at + lane]:
                seeds[count] = at + lane
                prepare_target(X, np.intp(picks[at + lane]), view, scratch.tile.rotated, targets, count)
                count += 1
    return count


@kernel
def list_nearest(
    view: ByteView,
    targets: ByteTargets,
    chosen: np.ndarray,
    count: int,
    shortlists: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
    scratch: Scratch,
) -> None:
    """List near centres for the `chosen` rows, among the first `count` candidates, and lower `squares` to the least.

    The candidates are dealt into as many hands as a shortlist has places, and each hand's nearest is listed. That finds
    most of the very nearest at a fraction of the cost of sorting.
    """
    hands = shortlists.shape[1]
    for at in range(0, len(chosen), TILE):
        take_rows(chosen, at, len(chosen), scratch)
        step, _, norm = load_tile(view, scratch)
        label, least = quantized_squares(view, step, norm, targets, 0, count, scratch)
        rows = load(scratch.rows, 0)
        scatter(labels, rows, label)
        scatter(squares, rows, minimum(least, gather(squares, rows)))
        for hand in range(hands):
            nearest, best = label, splat(norm, np.inf)
            for slot in range(hand, count, hands):
                square = load(scratch.scores, slot * TILE)
                nearest, best = (
                    select(square < best, scratch.candidates[np.uintp(slot)], nearest),
                    minimum(square, best),
                )
            store(scratch.labels, 0, nearest)
            for lane in range(TILE):
                shortlists[np.uintp(scratch.rows[lane]), hand] = scratch.labels[lane]


@inline
def _price(square: float, weight: float, mass: float, spherical: bool) -> float:
    """What a row adds to the inertia by joining a cluster, for each unit of its weight. A negative weight leaves.

    A mass is the cluster's weight or, if `spherical`, the length of its rows' sum.
    """
    if spherical:
        cosine = 1 - square / 2
        length = np.sqrt(max(mass * mass + weight * (2 * mass * cosine + weight), 0.0))
        return 1 - (2 * mass * cosine + weight) / (length + mass)
    return square * mass / (mass + weight) if mass + weight > 1e-6 * mass else 0.0


@kernel
def choose_from_shortlists(
    view: ByteView,
    targets: ByteTargets,
    start: int,
    stop: int,
    weights: np.ndarray,
    masses: np.ndarray,
    spherical: bool,
    shortlists: np.ndarray,
    labels: np.ndarray,
    squares: np.ndarray,
    measured: np.ndarray,
) -> None:
    """Move rows by Hartigan's rule, all at once: a row's own centre is judged as it would be without the row."""
    words, per_unit = view.codes.words, 1 / view.unit if spherical else 1.0
    for i in range(start, stop):
        prefetch_row(words, i + 2)
        row, least, choice = np.uintp(i), np.inf, 0
        own, listed = labels[row], shortlists[row]
        for place in range(0, len(listed), PAIRS):
            paired_squares(view.codes, (i, i, i, i), targets, four_of(listed, place), 0.0, measured[place:])
        for place, j in enumerate(listed):
            weight = -weights[row] if j == own else weights[row]
            price = _price(measured[place] * per_unit, weight, masses[np.uintp(j)], spherical)
            if j == own and weights[row] > _MOST_OF_A_CLUSTER * masses[np.uintp(j)]:
                price = -np.inf  # Any light cluster is cheap for such a row, so several would pick the same one.
            choice, least = place if price < least else choice, min(price, least)
        labels[row], squares[row] = listed[choice], measured[choice]


@kernel
def move_to_means(
    view: ByteView,
    targets: ByteTargets,
    start: int,
    stop: int,
    members: np.ndarray,
    edges: np.ndarray,
    weights: np.ndarray,
    spherical: bool,
    masses: np.ndarray,
    rotated: np.ndarray,
) -> None:
    """Move centres `start` to `stop`, and their targets, to the means of `members[edges[j] : edges[j + 1]]`."""
    for j in range(start, stop):
        if edges[j] == edges[j + 1]:
            continue
        mass, center = 0.0, targets.centers[j]
        for place in range(edges[j], edges[j + 1]):
            mass += weights[members[place]]
        for f in range(len(rotated)):
            rotated[f] = 0
        for place in range(edges[j], edges[j + 1]):
            prefetch_row(view.codes.words, members[min(place + 4, len(members) - 1)])
            add_row(view.codes, np.intp(members[place]), weights[members[place]] / mass, rotated)
        rotate_back(rotated, view.rotation, center)
        if spherical:
            length = 0.0
            for value in center:
                length += value * value
            length = max(np.sqrt(length), 1e-30)
            for f in range(len(center)):
                center[f] /= length
            mass *= length
        masses[j] = mass
        prepare_target(targets.centers, j, view, rotated, targets, j)
