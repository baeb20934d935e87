"""How one pass is computed on rows in memory: an assignment step, and a ledger that follows its labels."""

from functools import partial

import numpy as np

from centroidal.engine.lloyd.kinds import ledger_for, step_for
from centroidal.engine.lloyd.steps.choice import choose_step, sketch_has_failed
from centroidal.kernels.dense import nearest
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows


class MemoryPartition:
    """The `lloyd.Partition` of rows in memory, of any kind."""

    def __init__(self, rows: Rows, centers: np.ndarray, algorithm: str, passes: int) -> None:
        self._rows, self._algorithm, self._passes = rows, algorithm, passes
        self._earlier_distances = 0
        self._begin(centers)

    def _begin(self, centers: np.ndarray) -> None:
        self._step = step_for(self._rows, centers, self._algorithm, self._passes)
        self._ledger = ledger_for(self._rows, centers)
        self._passes_made = 0

    @property
    def labels(self) -> np.ndarray:
        return self._ledger.labels

    @property
    def weights(self) -> np.ndarray:
        return self._ledger.weights

    @property
    def n_distances(self) -> int:
        return self._earlier_distances + self._step.n_distances

    @property
    def saw_ties(self) -> bool:
        """Whether some row may have been exactly as near to two centres."""
        return not isinstance(self._rows, DenseRows) or self._step.lens.count(nearest.TIED) > 0

    def assign(self, centers: np.ndarray) -> int:
        if isinstance(self._rows, DenseRows) and sketch_has_failed(self._step.lens, self._passes_made):
            self._earlier_distances = self.n_distances
            self._step = choose_step(self._rows, centers, self._algorithm, self._passes, may_sketch=False)
        self._passes_made += 1
        step, ledger = self._step, self._ledger
        if ledger.spans:
            step.assign(centers, ledger.spans, partial(ledger.record_span, step.labels))
            return ledger.close()
        step.assign(centers)
        return ledger.record(step.labels)

    def update(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        return self._ledger.means(centers)

    def inertia(self, centers: np.ndarray) -> float:
        return self._ledger.cost(centers)

    def has_empty(self) -> bool:
        return 0 in self._ledger.counts.tolist()

    def reseed(self, centers: np.ndarray) -> None:
        """Give each empty cluster the farthest row, with its copies, that another cluster can spare."""
        rows, labels, counts = self._rows, self.labels.copy(), self._ledger.counts.copy()
        empty = np.flatnonzero(counts == 0).tolist()[::-1]
        costs = self._reseeding_costs(centers)
        if rows.weights is not None:
            costs[rows.weights == 0] = 0
        pool_size = 4 * len(empty)
        while empty and costs.any():
            least = np.partition(costs, -pool_size)[-pool_size] if pool_size < len(costs) else 0.0
            pool = rows.distinct(np.flatnonzero((costs >= least) & (costs > 0)))
            copies, homes = np.bincount(pool.groups), labels[pool.leaders]
            for group in np.argsort(-costs[pool.leaders], kind="stable"):
                if empty and counts[homes[group]] > copies[group]:
                    counts[homes[group]] -= copies[group]
                    homes[group] = empty.pop()
            labels[pool.members] = homes[pool.groups]
            costs[pool.members] = 0
            pool_size *= 8
        self._ledger.record(labels)

    def _reseeding_costs(self, centers: np.ndarray) -> np.ndarray:
        return self._rows.costs(centers, self.labels)

    def drop_empty(self, centers: np.ndarray) -> np.ndarray:
        kept = self._ledger.counts > 0
        numbers = np.maximum(np.cumsum(kept, dtype=np.int32) - 1, 0)
        labels = np.append(numbers, np.int32(UNCOUNTED))[self.labels]  # a row in no cluster stays so
        self._earlier_distances = self.n_distances
        del self._step, self._ledger
        self._begin(centers[kept])
        self._ledger.record(labels)
        return centers[kept]
