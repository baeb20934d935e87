"""`ClusterSums` for sparse rows and rows with missing values: a cluster whose members change is counted afresh.

Running totals would need a second k x d array, and would leave traces of rounding in columns that should be zero.
"""

import numpy as np

from centroidal.kernels.dense.pairs import row_costs
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.sparse import means
from centroidal.rows.base import Rows
from centroidal.rows.missing import IncompleteRows


class RecountedSums:
    """Threads share out whole clusters, so their number alters no bit."""

    def __init__(self, rows: Rows, centers: np.ndarray) -> None:
        n, k = rows.shape[0], len(centers)
        self._rows, self.labels = rows, np.full(n, UNCOUNTED, np.int32)
        weights = read_only(np.empty(0)) if rows.weights is None else rows.weights
        self._membership = means.Membership(np.empty(n, np.int32), np.zeros(k + 1, np.intp), np.zeros(k), weights)
        self._changed, self._costs = np.ones(k, np.bool_), np.zeros(k)
        self._last_means: np.ndarray | None = None

    @property
    def counts(self) -> np.ndarray:
        return np.diff(self._membership.firsts)

    @property
    def weights(self) -> np.ndarray:
        return self._membership.masses

    def record(self, labels: np.ndarray) -> int:
        return means.update_membership(labels, self.labels, self._membership, self._changed)

    def cost(self, centers: np.ndarray) -> float:
        return self._total(self._counted(centers, centers, recenter=False)[0])

    def means(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        result = centers.copy()
        self._costs, shifts = self._counted(centers, result, recenter=True)
        self._last_means, self._changed[:] = result, False
        return result, self._total(self._costs), float(shifts.sum())

    def _total(self, costs: np.ndarray) -> float:
        return float(costs.sum()) / (2 if self._rows.spherical else 1)

    def _counted(self, before: np.ndarray, centers: np.ndarray, recenter: bool) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's cost and squared shift."""
        rows, (k, d) = self._rows, centers.shape
        is_filled = self.counts > 0
        costs, shifts, own = self._costs * is_filled, np.zeros(k), np.arange(k, dtype=np.int32)
        due = np.flatnonzero(is_filled & (self._changed | (before is not self._last_means))).tolist()
        mean, manner = (
            (means.observed_mean, rows.fill)
            if isinstance(rows, IncompleteRows)
            else (means.sparse_mean, rows.spherical)
        )

        def count(start: int, stop: int) -> None:
            space = np.empty((4, d))
            for j in due[start:stop]:
                costs[j] = mean(rows.values, self._membership, j, centers[j], recenter, manner, space)
                row_costs(read_only(before), centers, own, j, j + 1, shifts)

        elements = rows.values.size if isinstance(rows, IncompleteRows) else len(rows.values.data)
        threads.run(count, threads.split(len(due), 64 * (elements / k + d)), rows.n_threads)
        return costs, shifts
