"""What the measures need of sparse rows. Only the clusters' means are dense."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned
from centroidal.kernels.sparse import silhouette
from centroidal.metrics.inputs import Labelled
from centroidal.metrics.points import KERNELS, Metric, Space, Targets
from centroidal.rows.checks import MAX_CENTER_ELEMENTS
from centroidal.rows.sparse import SparseRows
from centroidal.rows.sphere import unit_rows


def _check_means(k: int, d: int) -> None:
    if k * d > MAX_CENTER_ELEMENTS:
        raise InputError(
            f"The means of {k:,} clusters of {d:,} columns are dense, and above the limit of {MAX_CENTER_ELEMENTS:,} "
            "elements. Use fewer columns or fewer clusters."
        )


def anchored_means(data: Labelled, members: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A member of each cluster as its anchor, and the shift from there to its mean."""
    X, k, d = data.rows.values, len(members), data.rows.shape[1]
    _check_means(k, d)
    anchors, counts = data.rows.dense(members).astype(np.float64), np.diff(X.starts).astype(np.intp)
    places, weights = data.codes.clip(0).astype(np.intp).repeat(counts) * d + X.columns, data.weights.repeat(counts)
    stored = np.bincount(places, weights * (X.data - anchors.take(places)), k * d).reshape(k, d)
    of_zeros = data.sizes[:, None] - np.bincount(places, weights, k * d).reshape(k, d)
    return anchors, (stored - of_zeros * anchors) / data.sizes[:, None]


@dataclass(frozen=True, eq=False)
class SparseSpace(Space):
    """`values` are a float64 `Csr`, and points are located by their numbers in it."""

    @classmethod
    def of(cls, values: Any, metric: Metric) -> Self:
        values = values._replace(data=read_only(values.data.astype(np.float64, copy=False)))
        return cls(unit_rows(values)[0] if metric == "cosine" else values, metric)

    def __post_init__(self) -> None:
        if not self.is_compiled:
            raise InputError(f"For sparse rows, metric must be euclidean, manhattan or cosine, not {self.metric!r}.")
        super().__post_init__()

    def _has_length(self) -> np.ndarray:
        return np.diff(self.values.starts) > 0

    @property
    def pair_work(self) -> int:
        return len(self.values.data) // self.values.shape[0] + 16

    def locate(self, rows: np.ndarray) -> np.ndarray:
        return rows.astype(np.intp)

    def middles(self, points: np.ndarray, bounds: np.ndarray) -> np.ndarray:
        _check_means(len(bounds) - 1, self.values.d)
        matrix = SparseRows(self.values).for_callers()
        return np.array([matrix[points[first:end]].mean(axis=0) for first, end in pairwise(bounds)])

    def _add_sums(self, probes: np.ndarray, weights: np.ndarray, targets: Targets, *results: np.ndarray) -> None:
        X, probes = self.values, np.pad(probes, (0, len(weights) - len(probes)), "edge")
        most = int(SparseRows(X).element_counts(probes).reshape(-1, TILE).sum(axis=1).max())
        vectors = (aligned(count * TILE, np.float64) for count in (min(most, X.d) + 1, 1, 1))
        space = silhouette.Workspace(np.zeros(X.d, np.int32), *vectors)
        silhouette.distance_sums(X, probes, weights, *targets, KERNELS[str(self.metric)], *results, space)
