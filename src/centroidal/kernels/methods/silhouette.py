"""Weighted sums of distances between a few rows and whole clusters, by direct differences in float64."""

import numpy as np

from centroidal.kernels.dense.distances import distances_to_two
from centroidal.kernels.runtime.compiler import kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.vectors import fma, lane_sum, load, splat, store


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
                to_p, to_q = distances_to_two(tiles, i, points, p, q, metric)
                at, row_weights = cluster * width + i, load(tile_weights, i)
                store(by_cluster, at, fma(to_q, weight_q, fma(to_p, weight_p, load(by_cluster, at))))
                sum_p, sum_q = fma(to_p, row_weights, sum_p), fma(to_q, row_weights, sum_q)
            by_point[p], by_point[q] = lane_sum(sum_p), lane_sum(sum_q)
