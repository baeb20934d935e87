"""The kinds of distance that a silhouette can use. Each sums distances from a few rows to whole clusters."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.dense.distances import EUCLIDEAN, MANHATTAN, SQUARED
from centroidal.kernels.methods.silhouette import distance_sums
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.tiles import aligned, as_tiles, padded
from centroidal.rows.checks import DISTANCE_ROUNDING, check_distances

Metric = str | Callable[[np.ndarray, np.ndarray], float]

# Between rows of unit length, the squared distance is twice the cosine distance. A silhouette has no unit.
_KERNELS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cityblock": MANHATTAN, "cosine": SQUARED}


class Targets(NamedTuple):
    """Weighted points, as `Space.locate` gives them. Cluster c is `points[bounds[c] : bounds[c + 1]]`."""

    points: np.ndarray
    weights: np.ndarray
    bounds: np.ndarray


@dataclass(frozen=True, eq=False)
class Space:
    values: np.ndarray
    metric: Metric

    def __post_init__(self) -> None:
        if self.metric == "precomputed":
            check_distances(self.values, is_square=True)
        elif not (callable(self.metric) or self.is_compiled):
            raise InputError(
                f"metric must be euclidean, manhattan, cosine, precomputed or a function, not {self.metric!r}."
            )
        elif self.metric == "cosine" and not (has_length := self.values.any(axis=1)).all():
            raise InputError(
                f"X at row {has_length.argmin()} is all zeros, so it has no cosine distance. Leave such rows out."
            )

    @property
    def is_compiled(self) -> bool:
        return isinstance(self.metric, str) and self.metric in _KERNELS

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
        by_point = np.empty(len(targets.points))
        kind = _KERNELS[str(self.metric)]
        distance_sums(as_tiles(probes), tile_weights, *targets, kind, by_cluster, by_point)
        return by_cluster[:, : len(probes)], by_point
