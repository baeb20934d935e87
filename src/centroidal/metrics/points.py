"""Labelled rows as weighted points: duplicates merged, cluster by cluster, in an order that ignores row order."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from centroidal.kernels.runtime.host import TILE
from centroidal.metrics.inputs import Labelled
from centroidal.metrics.spaces import Space
from centroidal.rows.dense import DenseRows

_SLAB_ROWS = 256  # Their tiles stay in the cache while every target streams past.
_SLAB_ELEMENTS = 1 << 17  # of its table of clusters by probes
_SLAB_WORK = 1 << 32  # Keeps Ctrl-C prompt.


@dataclass(frozen=True, eq=False)
class Points:
    """Cluster c is the points `bounds[c] : bounds[c + 1]`. Those before `bounds[0]` are in no cluster."""

    space: Space
    data: Labelled
    leaders: np.ndarray  # for each point, a row that holds it
    of_row: np.ndarray  # for each row, its point
    weights: np.ndarray
    bounds: np.ndarray
    sizes: np.ndarray

    @classmethod
    def merged(cls, space: Space, data: Labelled) -> Self:
        n = len(data.codes)
        rows = DenseRows(space.values, None, data.rows.n_threads)
        groups = np.arange(n) if space.metric == "precomputed" else rows.distinct().groups
        # Not np.unique, whose inverse takes five times the memory.
        order = np.lexsort((groups, data.codes)).astype(np.int32)
        is_first = np.append(True, (np.diff(groups[order]) != 0) | (np.diff(data.codes[order]) != 0))
        leaders, of_row = order[is_first], np.empty(n, np.int32)
        of_row[order] = is_first.cumsum(dtype=np.int32) - 1
        del groups, order
        rising = slice(None) if data.rows.weights is None else data.weights.argsort()  # Order decides the rounding.
        weights = np.bincount(of_row[rising], data.weights[rising])
        bounds = data.codes[leaders].searchsorted(np.arange(len(data.clusters) + 1))
        return cls(space, data, leaders, of_row, weights, bounds, np.add.reduceat(weights, bounds[:-1]))

    def slabs(self, start: int, stop: int, n_targets: int) -> list[tuple[int, int]]:
        """Spans of probes to measure at once against that many targets."""
        size = min(_SLAB_ROWS, _SLAB_ELEMENTS // len(self.sizes), _SLAB_WORK // (n_targets * self.space.pair_work))
        size = max(TILE, size // TILE * TILE) if self.space.is_compiled else max(1, size)
        return [(first, min(first + size, stop)) for first in range(start, stop, size)]

    def own_and_nearest(self, sums: np.ndarray, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """From `Space.sums`: each probe's sum to its own cluster, and its least mean distance to another."""
        own = codes, np.arange(len(codes))
        means = sums / self.sizes[:, None]
        means[own] = np.inf
        return sums[own], means.min(axis=0)

    def widths(self, rows: np.ndarray, own: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        """(b - a) / max(a, b), or 0 for a row that is alone in its cluster."""
        codes = self.data.codes[rows]
        # A row leaves out one copy of itself, so that whole weights act as repeated rows.
        others = np.where(codes < 0, 0, self.sizes[codes] - np.minimum(self.data.weights[rows], 1))
        within = np.divide(own, others, out=np.zeros(len(rows)), where=others > 0)
        larger = np.maximum(within, nearest)
        return np.divide(nearest - within, larger, out=np.zeros(len(rows)), where=(others > 0) & (larger > 0))
