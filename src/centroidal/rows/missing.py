"""Incomplete rows, in which NaN marks a missing value."""

from dataclasses import dataclass, field, replace
from typing import Any, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.kernels.sparse import missing
from centroidal.rows.checks import LARGEST_VALUE, check_values, column_name
from centroidal.rows.dense import ArrayRows
from centroidal.rows.distinct import FEW_ROWS


def count_observed(values: np.ndarray, n_threads: int, columns: Any = None) -> tuple[np.ndarray, float]:
    """How many elements each row has, and their largest magnitude. Infinity and huge values are refused."""
    counts, spans = np.empty(len(values), np.int32), threads.split(len(values), 16 * values.shape[1])
    peak = max(threads.run(lambda start, stop: missing.count_observed(values, start, stop, counts), spans, n_threads))
    if peak > LARGEST_VALUE:
        check_values(np.where(np.isnan(values), 0, values), "X", n_threads, columns)
    return counts, peak


@dataclass(frozen=True, eq=False)
class IncompleteRows(ArrayRows):
    """`fill` is each column's mean, which a centre takes where its rows observe nothing. Only a fit needs it."""

    fill: np.ndarray = field(default_factory=lambda: np.empty(0))

    def with_fill(self, columns: Any = None) -> Self:
        n, d = self.shape
        chosen, weights = np.arange(n), np.ones(n) if self.weights is None else self.weights
        if np.count_nonzero(weights) <= FEW_ROWS:  # so that row order cannot change even the rounding
            chosen, weights = self.distinct()[2:4]

        def total(start: int, stop: int) -> np.ndarray:
            totals = np.zeros((2, d))
            missing.total_observed(self.values, chosen[start:stop].astype(np.int32), weights[start:stop].copy(), totals)
            return totals

        sums, masses = sum(threads.run(total, threads.split(len(chosen), 16 * d), self.n_threads), np.zeros((2, d)))
        if not masses.all():
            raise InputError(
                f"Column {column_name(int(masses.argmin()), columns)} of X has no observed value"
                f"{'' if self.weights is None else ' in a row of positive weight'}. Leave the column out."
            )
        return replace(self, fill=(sums / masses).astype(self.dtype))

    def dense(self, chosen: np.ndarray) -> np.ndarray:
        rows = self.values.take(chosen, axis=0)
        return np.where(np.isnan(rows), self.fill, rows)

    def costs(self, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        return self._costs_by(missing.row_costs, centers, labels)

    def distances(self, centers: np.ndarray) -> np.ndarray:
        table = np.empty((self.shape[0], len(centers)), self.dtype)
        spans = threads.split(len(table), 16 * centers.size)
        threads.run(lambda *span: missing.distance_table(self.values, centers, *span, table), spans, self.n_threads)
        return table

    def _is_listed(self, slab: np.ndarray) -> np.ndarray:
        return ~np.isnan(slab)
