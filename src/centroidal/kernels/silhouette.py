"""Weighted sums of distances between a few rows and whole clusters, by direct differences in float64."""

from typing import Any

import numpy as np

from centroidal.kernels.compiler import kernel
from centroidal.kernels.host import TILE, UNROLL
from centroidal.kernels.tiles import _accumulator, squared_gaps
from centroidal.kernels.vectors import Emitter, fma, lane_sum, load, splat, sqrt, store

EUCLIDEAN, MANHATTAN, SQUARED = range(3)


def _add_absolute_gap(emit: Emitter, column: Any, value: Any, total: Any) -> Any:
    gap = emit.builder.fsub(value, column)
    return emit.builder.fadd(total, emit.call(f"llvm.fabs.v{TILE}f64", gap.type, gap))


_absolute_gaps = _accumulator(_add_absolute_gap)


@kernel
def distance_sums(
    tiles: np.ndarray,
    tile_weights: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    metric: int,
    chosen: np.ndarray,
    scratch: np.ndarray,
    by_cluster: np.ndarray,
    by_point: np.ndarray,
) -> None:
    """Sum each distance both ways, so that no pair is measured twice.

    Cluster c is `points[bounds[c] : bounds[c + 1]]`. `by_cluster[c, i]`, zero on entry, gets the weighted sum from
    row i of the tiles to that cluster, and `by_point[j]` the one from point j to all rows of the tiles. `chosen` has
    room for UNROLL numbers and `scratch` for twice as many vectors.
    """
    d, width = points.shape[1], len(tile_weights)
    for cluster in range(len(bounds) - 1):
        stop = bounds[cluster + 1]
        for first in range(bounds[cluster], stop, UNROLL):
            count = min(UNROLL, stop - first)
            for u in range(UNROLL):
                chosen[u] = min(first + u, stop - 1)
                store(scratch, (UNROLL + u) * TILE, splat(scratch, 0.0))
            for i in range(0, width, TILE):
                if metric == MANHATTAN:
                    _absolute_gaps(tiles, i * d, (0, d), points, chosen, 0, None, scratch)
                else:
                    squared_gaps(tiles, i * d, (0, d), points, chosen, 0, None, scratch)
                total = load(by_cluster, cluster * width + i)
                for u in range(count):
                    lengths = load(scratch, u * TILE)
                    if metric == EUCLIDEAN:
                        lengths = sqrt(lengths)
                    total = fma(lengths, weights[np.uintp(first + u)], total)
                    at = (UNROLL + u) * TILE
                    store(scratch, at, fma(lengths, load(tile_weights, i), load(scratch, at)))
                store(by_cluster, cluster * width + i, total)
            for u in range(count):
                by_point[np.uintp(first + u)] = lane_sum(load(scratch, (UNROLL + u) * TILE))
