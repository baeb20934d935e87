"""A pass in which the farthest share of the weight belongs to no cluster."""

import numpy as np

from centroidal.engine.lloyd.partition import MemoryPartition
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.rows.base import Rows

OUTLIER = UNCOUNTED
_ROUND_UP = 1 + 1e-12  # 0.29 of 100 rows is 29, though the product falls short


def cutoff(costs: np.ndarray, weights: np.ndarray | None, trim: float) -> float:
    """The least of `costs` above which lies at most the share `trim` of the weight."""
    n = len(costs)
    count = min(int(trim * n * _ROUND_UP), n - 1)
    if weights is None:
        return float(np.partition(costs, n - 1 - count)[n - 1 - count])
    allowed = trim * weights.sum() * _ROUND_UP
    while True:  # Only the costliest rows are sorted.
        count = min(2 * count + 1, n)
        top = np.argpartition(costs, n - count)[n - count :]
        top = top[np.argsort(-costs[top])]
        place = np.searchsorted(np.cumsum(weights[top]), allowed, side="right")
        if place < count or count == n:
            return float(costs[top[min(place, count - 1)]])


class TrimmedPartition(MemoryPartition):
    """The `lloyd.Partition` whose rows are outliers where their cost is above `cutoff`. Equal costs stay together."""

    def __init__(self, rows: Rows, centers: np.ndarray, trim: float, algorithm: str, passes: int) -> None:
        super().__init__(rows, centers, algorithm, passes)
        self._trim, self.cutoff, self.costs = trim, np.inf, np.empty(0)

    def assign(self, centers: np.ndarray) -> int:
        self._step.assign(centers)
        self.costs = self._rows.costs(centers, self._step.labels)
        self.cutoff = cutoff(self.costs, self._rows.weights, self._trim)
        kept_before = self._sums.counts.sum()
        entered = self._sums.record(np.where(self.costs > self.cutoff, np.int32(OUTLIER), self._step.labels))
        return entered or int(kept_before - self._sums.counts.sum())

    def objective(self, centers: np.ndarray) -> float:
        """The inertia, less that of rows at the cutoff that a full trim would take. It is fair between runs."""
        total = len(self.costs) if self._rows.weights is None else self._rows.weights.sum()
        return self.inertia(centers) - self.cutoff * float(self.weights.sum() - (1 - self._trim) * total)

    def _reseeding_costs(self, centers: np.ndarray) -> np.ndarray:
        """An empty cluster must not take an outlier."""
        return np.where(self.labels == OUTLIER, 0.0, self.costs)
