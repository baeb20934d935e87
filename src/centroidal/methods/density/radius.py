"""Choosing DBSCAN's radius: where the clustering holds still while the radius grows.

One spanning tree of mutual reachability (Campello, Moulavi and Sander, 2013) holds DBSCAN's clusters at every radius.
The number of pairs of rows that share a cluster only rises with the radius: fast while clusters form or join, and
hardly at all while the radius crosses an empty gap. A long plateau wins. It loses when groups touch, or
when the gap between dense groups is no wider than the spacing within a sparse one.
"""

from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from centroidal.methods.neighbours import Neighbours
from centroidal.methods.sampling import are_whole

_RADII = 400
_RISE = 1.15  # of the pairs, along a plateau
_MIN_COVER = 0.7  # the share of rows that are core rows at a plateau's start
_MIN_APART = 0.05  # the share of core rows outside the largest cluster
_MIN_SPAN, _AMPLE_SPAN = 1.15, 1.5  # a plateau's last radius over its first, in two columns
_MAX_COLUMNS = 50  # wider rows seldom fill their space
_PLACES = np.array([0.5, 0.85])  # along the plateau: its start leaves fringes out, and its end lets noise in
_FENCE = 2.0  # times the upper decile of the core distances. Rows that must reach farther are noise
_CRUMB, _HEAVY_SHARE = 0.01, 0.05  # shares of all rows


class Radius(NamedTuple):
    value: float
    span: float  # its plateau's last radius over its first, as if in two columns. 1 if no groups stand apart


def usual_min_samples(weights: np.ndarray) -> float:
    """The weight of 3 to 8 usual rows, so that copying every row or scaling the weights changes little."""
    count = min(len(weights), int(np.clip(round(np.log2(len(weights)) - 5.25), 3, 8)))
    needed = count * float(np.median(weights))
    # Where there are only a few values, each much repeated, one of them is enough for a cluster.
    return min(needed, max(count, _HEAVY_SHARE * float(weights.sum()))) if are_whole(weights) else needed


def choose_radius(points: np.ndarray, weights: np.ndarray, min_samples: float, n_threads: int) -> Radius:
    """A radius for these distinct rows. The time grows with the square of their number."""
    if len(points) == 1:
        return Radius(0.0, 1.0)
    neighbours = Neighbours(points, n_threads)
    spacings = neighbours.of(np.arange(len(points)), 2)[1][:, 1]
    cores = neighbours.core_distances(weights, min(min_samples, weights.sum()))
    shares = weights / weights.sum()
    covering, decile = np.quantile(cores, [_MIN_COVER, 0.9], weights=shares, method="inverted_cdf")
    fence = _FENCE * decile or spacings.min() / 2

    order, links = _spanning_order(points, cores)
    # Below the usual spacing, rounded values would each be a cluster of their own.
    lowest, highest = max(covering, np.median(spacings)), links[1:].max()
    if not 0 < lowest < highest:
        return Radius(float(fence), 1.0)
    radii = np.geomspace(lowest, highest, _RADII)
    cores, shares = cores[order], shares[order]
    sizes = [np.add.reduceat(shares * (cores <= radius), np.flatnonzero(links > radius)) for radius in radii]
    pairs = np.array([size @ size for size in sizes])
    is_parted = np.array([size.max() <= (1 - _MIN_APART) * size.sum() for size in sizes])

    lasts = np.searchsorted(pairs, _RISE * pairs, side="right") - 1
    lengths = np.where(is_parted, radii[lasts] / radii, 1.0)
    # Distances grow more alike with each column, so the same length means more.
    planes = min(points.shape[1], _MAX_COLUMNS) / 2
    spans = lengths ** min(planes, np.sqrt(planes))
    # Among ample plateaus the finest wins, or a far group would make one cluster of all the near ones. But a dense
    # group holds still while a sparse one is yet in pieces, so rows that will be noise or in crumbs count against it.
    held = np.array([size[size >= _CRUMB].sum() for size in sizes])[(np.arange(_RADII) + lasts) // 2]
    scores = np.log(spans.clip(max=_AMPLE_SPAN)) * -np.log(pairs) * held**3 * (spans >= _MIN_SPAN)
    if not scores.any():
        return Radius(float(fence), 1.0)
    level = pairs[scores.argmax()]
    best = np.argmax(spans * ((level <= pairs) & (pairs <= _RISE * level)))
    return Radius(float(np.clip(fence, *radii[best] * lengths[best] ** _PLACES)), float(spans[best]))


def _spanning_order(points: np.ndarray, cores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The order in which Prim's method reaches the points, and the radius at which each joins those before it.

    At any radius, a cluster is a run of this order.
    """
    n = len(points)
    order, points, cores, links = np.arange(n), points.copy(), cores.copy(), np.full(n, np.inf)
    for done in range(1, n):
        dists = cdist(points[done - 1 : done], points[done:])[0].clip(min=cores[done - 1])
        np.minimum(links[done:], np.maximum(dists, cores[done:], out=dists), out=links[done:])
        best = done + int(links[done:].argmin())
        for values in (order, cores, links):
            values[done], values[best] = values[best], values[done]
        points[[done, best]] = points[[best, done]]
    return order, links
