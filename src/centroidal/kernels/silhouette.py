"""Weighted sums of distances between a few rows and whole clusters, by direct differences in float64."""

from typing import Any

import numpy as np

from centroidal.kernels.compiler import inline, kernel
from centroidal.kernels.host import TILE
from centroidal.kernels.vectors import absolute, fma, lane_sum, load, splat, sqrt, store

EUCLIDEAN, MANHATTAN, SQUARED = range(3)


@inline
def _distances(tiles: np.ndarray, i: int, points: np.ndarray, p: int, q: int, metric: int) -> tuple[Any, Any]:
    """From the tile that starts at row i to two points. In float64, more than two would spill registers."""
    d = points.shape[1]
    to_p = to_q = splat(tiles, 0.0)
    if metric == MANHATTAN:
        for f in range(d):
            column = load(tiles, i * d + f * TILE)
            to_p += absolute(column - points[p, f])
            to_q += absolute(column - points[q, f])
        return to_p, to_q
    for f in range(d):
        column = load(tiles, i * d + f * TILE)
        gap_p, gap_q = column - points[p, f], column - points[q, f]
        to_p, to_q = fma(gap_p, gap_p, to_p), fma(gap_q, gap_q, to_q)
    return (sqrt(to_p), sqrt(to_q)) if metric == EUCLIDEAN else (to_p, to_q)


@kernel
def distance_sums(
    tiles: np.ndarray,
    tile_weights: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    metric: int,
    by_cluster: np.ndarray,
    by_point: np.ndarray,
) -> None:
    """Sum each distance both ways, so that no pair is measured twice.

    Cluster c is `points[bounds[c] : bounds[c + 1]]`. `by_cluster[c, i]`, zero on entry, gets the weighted sum from
    row i of the tiles to that cluster, and `by_point[j]` the one from point j to all rows of the tiles.
    """
    width = len(tile_weights)
    for cluster in range(len(bounds) - 1):
        stop = bounds[cluster + 1]
        for first in range(bounds[cluster], stop, 2):
            p, q = np.uintp(first), np.uintp(min(first + 1, stop - 1))
            weight_p, weight_q = weights[p], weights[q] if q > p else 0.0
            sum_p = sum_q = splat(tiles, 0.0)
            for i in range(0, width, TILE):
                to_p, to_q = _distances(tiles, i, points, p, q, metric)
                at, row_weights = cluster * width + i, load(tile_weights, i)
                store(by_cluster, at, fma(to_q, weight_q, fma(to_p, weight_p, load(by_cluster, at))))
                sum_p, sum_q = fma(to_p, row_weights, sum_p), fma(to_q, row_weights, sum_q)
            by_point[p], by_point[q] = lane_sum(sum_p), lane_sum(sum_q)
