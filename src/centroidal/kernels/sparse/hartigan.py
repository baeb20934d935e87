"""Hartigan's single-point moves on points that list their elements: the non-zero ones, or the observed ones.

Clusters are kept as sums, so a move touches only the point's own columns. These moves matter most for documents: a
document's own words hold it to whichever centre they are counted in, which stalls Lloyd's algorithm (Dhillon, Guan
and Kogan, 2002).
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.vectors import (
    fma,
    lane_numbers,
    load,
    maximum,
    select,
    splat,
    sqrt,
    store,
)
from centroidal.kernels.sparse.nearest import place_of_least, products, squared_length
from centroidal.kernels.sparse.rows import Csr

EUCLIDEAN, SPHERE, INCOMPLETE = range(3)
UNASSIGNED = -1
_TINY = 1e-100


class Points(NamedTuple):
    csr: Csr
    norms: np.ndarray  # squared lengths
    weights: np.ndarray
    least: float  # a total below this, half the least weight, is only rounding
    geometry: int


class Clusters(NamedTuple):
    """The totals of some slots, whose number is a multiple of TILE."""

    sums: np.ndarray  # (m, slots)
    seen: np.ndarray  # (m, slots), the weight that observes each column; no rows unless values are missing
    squares: np.ndarray  # each sum's squared length
    masses: np.ndarray
    tolls: np.ndarray  # 0, or infinite for a slot out of use


@inline
def _price(points: Points, i: int, weight: float, own: int, clusters: Clusters, prices: np.ndarray) -> None:
    """What point i adds to each cluster's cost, for each unit of `weight`. At weight 0 that is the plain distance."""
    X, slots = points.csr, len(prices)
    if points.geometry != INCOMPLETE:
        products(X, i, 1.0, clusters.sums, prices)
    for j in range(0, slots, TILE):
        change = select(lane_numbers() == own - j, -weight, splat(prices, weight))
        dots, squares = load(prices, j), load(clusters.squares, j)
        if points.geometry == SPHERE:
            growth = fma(dots, 2, change)
            price = splat(prices, 1) - growth / (sqrt(maximum(fma(growth, change, squares), _TINY)) + sqrt(squares))
        elif points.geometry == EUCLIDEAN:
            mass = maximum(load(clusters.masses, j), _TINY)
            price = (squares / mass - dots * 2 + mass * points.norms[i]) / (mass + change)
            price = select(mass + change < min(points.least, weight), 0, price)
        else:
            total, signed = (
                splat(clusters.sums, 0),
                select(lane_numbers() == own - j, -weight, splat(clusters.sums, weight)),
            )
            for at in range(X.starts[i], X.starts[i + 1]):
                place = np.intp(X.columns[at]) * slots + j
                seen = maximum(load(clusters.seen, place), _TINY)
                diff = seen * X.data[at] - load(clusters.sums, place)
                total += select(seen + signed < min(points.least, weight), 0, diff * diff / (seen * (seen + signed)))
            store(prices, j, total)
            price = load(prices, j)
        store(prices, j, maximum(price, 0) + load(clusters.tolls, j))


@inline
def _shift(points: Points, i: int, weight: float, clusters: Clusters, slot: int) -> float:
    """Add a point to a cluster, or with a negative weight take it out. Returns the change of the cluster's cost."""
    X, j = points.csr, np.uintp(slot)
    mass, square, growth = clusters.masses[j], clusters.squares[j], 0.0
    clusters.masses[j] = mass + weight if mass + weight > points.least else 0.0
    if points.geometry == INCOMPLETE:
        for at in range(X.starts[i], X.starts[i + 1]):
            f, value = X.columns[at], X.data[at]
            seen, total = clusters.seen[f, j], clusters.sums[f, j]
            if seen + weight < points.least:
                clusters.seen[f, j] = clusters.sums[f, j] = 0
            else:
                clusters.seen[f, j], clusters.sums[f, j] = seen + weight, total + weight * value
                growth += (seen * value - total) ** 2 / (seen * (seen + weight)) if seen else 0.0
        return weight * growth
    for at in range(X.starts[i], X.starts[i + 1]):
        before = np.float64(clusters.sums[X.columns[at], j])
        clusters.sums[X.columns[at], j] = before + weight * X.data[at]
        after = np.float64(clusters.sums[X.columns[at], j])
        growth += (after - before) * (after + before)
    clusters.squares[j] = max(square + growth, 0.0) if clusters.masses[j] else 0.0
    if points.geometry == SPHERE:
        return weight + np.sqrt(square) - np.sqrt(clusters.squares[j])
    return weight * points.norms[i] + square / max(mass, _TINY) - clusters.squares[j] / max(clusters.masses[j], _TINY)


@kernel
def measure_points(X: Csr, norms: np.ndarray) -> None:
    for i in range(len(norms)):
        norms[i] = squared_length(X, i)


@kernel
def move_points(
    points: Points, chosen: np.ndarray, sources: np.ndarray, goals: np.ndarray, clusters: Clusters
) -> float:
    """Move the chosen points from their sources, if they have any, to their goals. Returns the rise of the inertia."""
    rise = 0.0
    for place in range(len(chosen)):
        i = chosen[place]
        if sources[place] != UNASSIGNED:
            rise += _shift(points, i, -points.weights[i], clusters, sources[place])
        if goals[place] != UNASSIGNED:
            rise += _shift(points, i, points.weights[i], clusters, goals[place])
    return rise


@kernel
def distances(points: Points, start: int, stop: int, clusters: Clusters, out: np.ndarray) -> None:
    """Each point's cost at each cluster's centre as it stands."""
    for i in range(start, stop):
        _price(points, i, 0.0, UNASSIGNED, clusters, out[i])


@kernel
def offer_moves(
    points: Points,
    chosen: np.ndarray,
    may_move: bool,
    labels: np.ndarray,
    clusters: Clusters,
    ranks: np.ndarray,
    costs: np.ndarray,
    leads: np.ndarray,
    prices: np.ndarray,
) -> float:
    """Find each chosen point's two cheapest slots, its cost in the first, and the lead over the second.

    With `may_move`, the point then joins the first. Returns the fall of the inertia.
    """
    gain, clear = 0.0, 1 - 64 * np.finfo(clusters.sums.dtype).eps  # so that rounding cannot send a point to and fro
    for i in chosen:
        own, weight = labels[i], points.weights[i]
        _price(points, i, 0.0 if own == UNASSIGNED else weight, own, clusters, prices)
        if own != UNASSIGNED:
            prices[own] *= clear
        first = place_of_least(prices)
        if may_move and (prices[first] == prices[own] or clusters.masses[own] - weight < points.least):
            first = own
        costs[i], prices[first] = prices[first], np.inf
        second = place_of_least(prices)
        ranks[0, i], ranks[1, i], leads[i] = first, second, prices[second] - costs[i]
        if may_move and first != own:
            gain -= _shift(points, i, -weight, clusters, own) + _shift(points, i, weight, clusters, first)
            labels[i] = first
    return gain
