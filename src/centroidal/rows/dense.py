"""Rows in memory, with their weights."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from centroidal.kernels.dense.pairs import row_costs
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.widening import Matrix, Widened
from centroidal.rows import checks
from centroidal.rows.base import Rows
from centroidal.rows.checks import as_matrix, as_weights, check_not_tiny, check_values


@dataclass(frozen=True, eq=False)
class ArrayRows(Rows):
    """What rows in a two-dimensional array share, whether or not it has missing values."""

    values: Any  # an array; in a `DenseRows` from `opened` or from a part, perhaps a `Widened`

    def take(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> Self:
        if isinstance(self.values, Widened) and len(chosen) * self.shape[1] > checks.COPIED_ELEMENTS:
            values: Matrix = self.values.only(chosen)
        else:
            values = read_only(self.values.take(chosen, axis=0))
        return replace(self, values=values, weights=None if weights is None else read_only(weights))

    def element_counts(self, chosen: np.ndarray) -> np.ndarray:
        spans = threads.split(len(chosen), 64 * self.shape[1])
        return np.concatenate([self._is_listed(self.values[chosen[start:stop]]).sum(axis=1) for start, stop in spans])

    def listed(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        values, columns = [], []
        for start, stop in threads.split(len(chosen), 64 * self.shape[1]):
            slab = self.values[chosen[start:stop]]
            places = np.flatnonzero(self._is_listed(slab))
            values.append(slab.take(places))
            columns.append((places % self.shape[1]).astype(np.uint32))
        return np.concatenate(values), np.concatenate(columns)

    def box(self) -> tuple[np.ndarray, np.ndarray]:
        low, high = np.full(self.shape[1], np.inf), np.full(self.shape[1], -np.inf)
        for start, stop in threads.split(self.shape[0], 64 * self.shape[1]):
            slab = self.values[start:stop]
            counted = True if self.weights is None else (self.weights[start:stop] > 0)[:, None]
            low = np.fmin(low, np.fmin.reduce(slab, axis=0, where=counted, initial=np.inf))
            high = np.fmax(high, np.fmax.reduce(slab, axis=0, where=counted, initial=-np.inf))
        return low, high

    def for_callers(self) -> np.ndarray:
        return np.asarray(self.values)

    def _is_listed(self, slab: np.ndarray) -> np.ndarray:
        return slab != 0

    def _costs_by(self, kernel: Any, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        n, d = self.shape
        costs = np.empty(n)
        spans = threads.split(n, 16 * d + 64)
        threads.run(lambda start, stop: kernel(self.values, centers, labels, start, stop, costs), spans, self.n_threads)
        return costs


class DenseRows(ArrayRows):
    @classmethod
    def checked(cls, X: Any, sample_weight: Any, n_threads: int) -> Self:
        values = as_matrix(X)
        check_not_tiny(check_values(values, "X", n_threads, getattr(X, "columns", None)))
        return cls(values, as_weights(sample_weight, len(values)), n_threads)

    def dense(self, chosen: np.ndarray) -> np.ndarray:
        return self.values.take(chosen, axis=0)

    def costs(self, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self._costs_by(row_costs, centers, labels)
