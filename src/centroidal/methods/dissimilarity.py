"""Rows under a dissimilarity, which is measured on demand and a slab at a time."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.dense.distances import EUCLIDEAN, MANHATTAN, SQUARED
from centroidal.kernels.methods.medoids import GOWER, pair_table
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned, padded
from centroidal.rows.sphere import unit_rows

SLAB_ELEMENTS = 1 << 20
# Between rows of unit length, the squared distance is twice the cosine distance.
_KERNELS = {"euclidean": EUCLIDEAN, "manhattan": MANHATTAN, "cosine": SQUARED, "squared": SQUARED, "gower": GOWER}


@dataclass(frozen=True, eq=False)
class Dissimilarity:
    """`values` are unit rows for "cosine", and for "precomputed" each row's distances to the rows of the fit.

    For "gower", numbers are scaled to a range of 1, categories are whole numbers, and NaN is missing.
    """

    values: np.ndarray
    metric: str
    n_threads: int = 1

    def locate(self, rows: np.ndarray) -> np.ndarray:
        """What `table` measures from: coordinates, or columns of a precomputed matrix."""
        return rows if self.metric == "precomputed" else self.values[rows].astype(np.float64, copy=False)

    def table(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Distances of shape (points, rows), with finite filler after the rows up to a whole tile."""
        if self.metric == "precomputed":
            table = np.zeros((len(points), padded(len(rows))))
            for start, stop in threads.split(len(rows), 64 * len(points)):
                table[:, start:stop] = self.values[np.ix_(rows[start:stop], points)].T.clip(0)
            return table
        table, d = np.empty((len(points), padded(len(rows)))), self.values.shape[1]
        rows, kind = rows.astype(np.int32, copy=False), _KERNELS[self.metric]

        def fill(start: int, stop: int) -> None:
            pair_table(points, self.values, rows, start, stop, kind, aligned(d * TILE, np.float64), table)

        threads.run(fill, threads.split(len(rows), (len(points) + 4) * (d + 8), TILE), self.n_threads)
        if self.metric == "cosine":
            table /= 2
        return table

    def slabs(self, points: np.ndarray, rows: np.ndarray) -> Iterator[tuple[slice, np.ndarray]]:
        """`table` for one run of rows after another, without the filler."""
        size = max(SLAB_ELEMENTS // len(points), TILE)
        for start in range(0, len(rows), size):
            part = slice(start, start + size)
            yield part, self.table(points, rows[part])[:, : len(rows[part])]

    def nearest(self, points: np.ndarray, rows: np.ndarray | None = None) -> tuple[np.ndarray, np.ndarray]:
        """Each row's nearest point, with ties to the lower index, and its distance."""
        rows = np.arange(len(self.values), dtype=np.int32) if rows is None else rows
        labels, distances = np.empty(len(rows), np.int32), np.empty(len(rows))
        for part, table in self.slabs(points, rows):
            labels[part], distances[part] = table.argmin(axis=0), table.min(axis=0)
        return labels, distances


def directions(values: np.ndarray) -> np.ndarray:
    """The rows at unit length, in their own float type."""
    units, is_zero = unit_rows(values)
    if is_zero.any():
        raise InputError(f"X at row {is_zero.argmax()} is all zeros, so it has no cosine distance. Leave it out.")
    return units
