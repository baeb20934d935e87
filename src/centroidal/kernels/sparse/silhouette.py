"""`methods.silhouette.distance_sums` for sparse float64 rows.

A tile of probes is laid out over the columns that they use. A target then corrects each probe's length by its own
non-zeros alone. Where that cancels, the two rows are merged and measured directly.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.distances import EUCLIDEAN, MANHATTAN
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.vectors import absolute, bits, fma, lane_sum, load, lowest_bit, sqrt, store
from centroidal.kernels.sparse.rows import Csr

_TRUSTED_SHARE = 1e-4


class Workspace(NamedTuple):
    """All are zero between calls, apart from the last two."""

    slots: np.ndarray  # (d,) int32: each column's vector in `tile`. Vector 0 stays zero
    tile: np.ndarray  # a vector for each non-zero of a tile's probes, and one more
    lengths: np.ndarray  # (TILE,)
    found: np.ndarray  # (TILE,)


@inline
def _cost(difference: float, metric: int) -> float:
    return abs(difference) if metric == MANHATTAN else difference * difference


@inline
def _direct(X: Csr, i: int, j: int, metric: int) -> float:
    a, a_stop, b, b_stop = (
        np.intp(X.starts[i]),
        np.intp(X.starts[i + 1]),
        np.intp(X.starts[j]),
        np.intp(X.starts[j + 1]),
    )
    total = 0.0
    while a < a_stop or b < b_stop:
        f, g = X.columns[a] if a < a_stop else X.d, X.columns[b] if b < b_stop else X.d
        total += _cost((X.data[a] if f <= g else 0.0) - (X.data[b] if g <= f else 0.0), metric)
        a, b = a + (f <= g), b + (g <= f)
    return total


@inline
def _lay_out(X: Csr, probes: np.ndarray, metric: int, space: Workspace) -> int:
    """Returns how many vectors of the tile are in use."""
    used = 1
    for lane, i in enumerate(probes):
        space.lengths[lane] = 0
        for at in range(X.starts[i], X.starts[i + 1]):
            if not space.slots[X.columns[at]]:
                space.slots[X.columns[at]] = used
                used += 1
            space.tile[np.intp(space.slots[X.columns[at]]) * TILE + lane] = X.data[at]
            space.lengths[lane] += _cost(X.data[at], metric)
    return used


@kernel
def distance_sums(
    X: Csr,
    probes: np.ndarray,
    probe_weights: np.ndarray,
    points: np.ndarray,
    weights: np.ndarray,
    bounds: np.ndarray,
    metric: int,
    by_cluster: np.ndarray,
    by_point: np.ndarray,
    space: Workspace,
) -> None:
    """`probes`, in whole tiles, and `points` are numbers of rows. Both results must be zero on entry."""
    for first in range(0, len(probes), TILE):
        own = probes[first : first + TILE]
        used = _lay_out(X, own, metric, space)
        for cluster in range(len(bounds) - 1):
            for place in range(bounds[cluster], bounds[cluster + 1]):
                j, length, total = points[place], 0.0, load(space.lengths, 0)
                for at in range(X.starts[j], X.starts[j + 1]):
                    value, column = X.data[at], load(space.tile, np.intp(space.slots[X.columns[at]]) * TILE)
                    length += _cost(value, metric)
                    if metric == MANHATTAN:
                        total += absolute(column - value) - absolute(column)
                    else:
                        total = fma(fma(column, -2.0, value), value, total)
                lanes = bits(total < (load(space.lengths, 0) + length) * _TRUSTED_SHARE)
                if lanes:
                    store(space.found, 0, total)
                    while lanes:
                        space.found[lowest_bit(lanes)] = _direct(X, own[lowest_bit(lanes)], j, metric)
                        lanes &= lanes - 1
                    total = load(space.found, 0)
                total, to = sqrt(total) if metric == EUCLIDEAN else total, cluster * len(probes) + first
                store(by_cluster, to, fma(total, weights[place], load(by_cluster, to)))
                by_point[place] += lane_sum(total * load(probe_weights, first))
        for slot in range(used * TILE):
            space.tile[slot] = 0
        for i in own:
            for at in range(X.starts[i], X.starts[i + 1]):
                space.slots[X.columns[at]] = 0
