"""Labelled rows as weighted points: duplicates merged, cluster by cluster, in an order that ignores row order."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.dense.distances import EUCLIDEAN, MANHATTAN, SQUARED
from centroidal.kernels.methods.silhouette import distance_sums
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned, as_tiles, padded
from centroidal.metrics.inputs import Labelled
from centroidal.rows.checks import DISTANCE_ROUNDING, check_distances

Metric = str | Callable[[np.ndarray, np.ndarray], float]

# Between rows of unit length, the squared distance is twice the cosine distance. A silhouette has no unit.
KERNELS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cityblock": MANHATTAN, "cosine": SQUARED}
_SLAB_ROWS = 256  # Their tiles stay in the cache while every target streams past.
_SLAB_ELEMENTS = 1 << 17  # of its table of clusters by probes
_SLAB_WORK = 1 << 32  # Keeps Ctrl-C prompt.


class Targets(NamedTuple):
    """Weighted points, as `Space.locate` gives them. Cluster c is `points[bounds[c] : bounds[c + 1]]`."""

    points: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray


@dataclass(frozen=True, eq=False)
class Space:
    """A kind of distance that a silhouette can use. It sums distances from a few rows to whole clusters."""

    values: Any
    metric: Metric

    def __post_init__(self) -> None:
        if self.metric == "precomputed":
            check_distances(self.values, is_square=True)
        elif not (callable(self.metric) or self.is_compiled):
            raise InputError(
                f"metric must be euclidean, manhattan, cosine, precomputed or a function, not {self.metric!r}."
            )
        elif self.metric == "cosine" and not (has_length := self._has_length()).all():
            raise InputError(
                f"X at row {has_length.argmin()} is all zeros, so it has no cosine distance. Leave such rows out."
            )

    def _has_length(self) -> np.ndarray:
        return self.values.any(axis=1)

    @property
    def is_compiled(self) -> bool:
        return isinstance(self.metric, str) and self.metric in KERNELS

    @property
    def pair_work(self) -> int:
        """Roughly what one distance costs, in multiply-adds."""
        return self.values.shape[1] + 16 if self.is_compiled else 40_000 if callable(self.metric) else 1000

    def locate(self, rows: np.ndarray) -> np.ndarray:
        """What distances are computed from: coordinates, or places in a precomputed matrix."""
        if self.metric == "precomputed":
            return rows
        points = self.values.take(rows, axis=0).astype(np.float64, copy=False)
        if self.metric == "cosine":
            points /= np.abs(points).max(axis=1, keepdims=True)  # Or a tiny row's squares would vanish.
            points /= np.linalg.norm(points, axis=1, keepdims=True)
        return read_only(points)

    def middles(self, points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        """Coordinates amid each cluster of some located points."""
        return np.array([np.median(points[first:end], axis=0) for first, end in pairwise(bounds)])

    def sums(self, probes: np.ndarray, targets: Targets) -> np.ndarray:
        """Weighted sums of distances, of shape (clusters, probes)."""
        if self.is_compiled:
            return self.sums_both_ways(probes, np.zeros(len(probes)), targets)[0]
        if callable(self.metric):
            table = np.array([[self.metric(probe, point) for point in targets.points] for probe in probes], float)
            if table.ndim != 2 or not np.isfinite(table).all() or table.min() < -DISTANCE_ROUNDING:
                raise InputError("The metric must return one finite number, not negative, for each pair of rows.")
        else:
            table = self.values[np.ix_(probes, targets.points)]
        return np.add.reduceat(table.clip(0) * targets.weights, targets.bounds[:-1], axis=1).T

    def sums_both_ways(
        self, probes: np.ndarray, weights: np.ndarray, targets: Targets
    ) -> tuple[np.ndarray, np.ndarray]:
        """`sums`, and each target's weighted sum of distances to the probes. Compiled metrics only."""
        width = padded(len(probes))
        tile_weights = aligned(width, np.float64)
        tile_weights[: len(probes)] = weights
        by_cluster = aligned((len(targets.bounds) - 1) * width, np.float64).reshape(-1, width)
        by_point = np.zeros(len(targets.points))
        self._add_sums(probes, tile_weights, targets, by_cluster, by_point)
        return by_cluster[:, : len(probes)], by_point

    def _add_sums(self, probes: np.ndarray, weights: np.ndarray, targets: Targets, *results: np.ndarray) -> None:
        distance_sums(as_tiles(probes), weights, *targets, KERNELS[str(self.metric)], *results)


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
        rows = replace(data.rows, weights=None)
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

    def widths(self, rows: np.ndarray, own: np.ndarray, nearest: np.ndarray) -> np.ndarray:
        codes = self.data.codes[rows]
        return widths_from(own, nearest, np.where(codes < 0, 0, self.sizes[codes]), self.data.weights[rows])


def own_and_nearest(sums: np.ndarray, codes: np.ndarray, sizes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From `Space.sums`: each probe's sum to its own cluster, and its least mean distance to another."""
    own = codes, np.arange(len(codes))
    means = sums / sizes[:, None]
    means[own] = np.inf
    return sums[own], means.min(axis=0)


def widths_from(own: np.ndarray, nearest: np.ndarray, sizes: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """(b - a) / max(a, b), or 0 for a row that is alone in its cluster. `sizes` are those of each row's own."""
    # A row leaves out one copy of itself, so that whole weights act as repeated rows.
    others = sizes - np.minimum(weights, 1)
    within = np.divide(own, others, out=np.zeros(len(own)), where=others > 0)
    larger = np.maximum(within, nearest)
    return np.divide(nearest - within, larger, out=np.zeros(len(own)), where=(others > 0) & (larger > 0))
