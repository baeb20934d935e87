"""Rows in memory, with their weights."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels import threads
from centroidal.kernels.compiler import read_only
from centroidal.kernels.pairs import row_costs
from centroidal.rows.checks import SMALLEST_VALUE, as_matrix, as_weights, check_values
from centroidal.rows.distinct import Distinct, find_distinct


@dataclass(frozen=True, eq=False)
class DenseRows:
    values: np.ndarray
    weights: np.ndarray | None = None
    n_threads: int = 1

    @classmethod
    def checked(cls, X: Any, sample_weight: Any, n_threads: int) -> Self:
        values = as_matrix(X)
        peak = check_values(values, "X", n_threads, getattr(X, "columns", None))
        if 0 < peak < SMALLEST_VALUE:
            raise InputError(f"All values of X are below {SMALLEST_VALUE:g}, too small to square. Rescale the data.")
        return cls(values, as_weights(sample_weight, len(values)), n_threads)

    def take(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> Self:
        values = read_only(self.values.take(chosen, axis=0))
        return type(self)(values, None if weights is None else read_only(weights), self.n_threads)

    def costs(self, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's squared distance to its centre, unweighted."""
        n, d = self.values.shape
        costs = np.empty(n)
        spans = threads.split(n, 16 * d + 64)
        threads.run(
            lambda start, stop: row_costs(self.values, centers, labels, start, stop, costs), spans, self.n_threads
        )
        return costs

    def distinct(self, among: np.ndarray | None = None) -> Distinct:
        """The distinct rows of positive weight, in an order that only their content decides."""
        members = np.arange(len(self.values), dtype=np.int32) if among is None else among.astype(np.int32)
        return find_distinct(self.values, self.weights, members, self.n_threads)
