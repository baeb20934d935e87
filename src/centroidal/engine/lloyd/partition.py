"""How one pass is computed on rows in memory: an assignment step, and cluster sums that follow its labels."""

from functools import partial

import numpy as np

from centroidal.engine.lloyd.kinds import ClusterSums, step_for, sums_for
from centroidal.engine.lloyd.steps.choice import choose_step, filter_has_failed
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.engine.lloyd.sums import RunningSums
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows


class SummedPartition:
    """The part of a `lloyd.Partition` that its cluster sums answer."""

    _sums: ClusterSums

    @property
    def weights(self) -> np.ndarray:
        return self._sums.weights

    def update(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        return self._sums.means(centers)

    def inertia(self, centers: np.ndarray) -> float:
        return self._sums.cost(centers)

    def has_empty(self) -> bool:
        return 0 in self._sums.counts.tolist()


class MemoryPartition(SummedPartition):
    """The `lloyd.Partition` of rows in memory, of any kind."""

    def __init__(self, rows: Rows, centers: np.ndarray, algorithm: str, passes: int) -> None:
        self._rows, self._algorithm, self._passes = rows, algorithm, passes
        self._earlier_distances = 0
        self._begin(centers)

    def _begin(self, centers: np.ndarray) -> None:
        self._step = step_for(self._rows, centers, self._algorithm, self._passes)
        self._sums = sums_for(self._rows, centers)

    @property
    def labels(self) -> np.ndarray:
        return self._sums.labels

    @property
    def n_distances(self) -> int:
        return self._earlier_distances + self._step.n_distances

    @property
    def saw_ties(self) -> bool:
        return self._step.saw_ties

    def assign(self, centers: np.ndarray) -> int:
        step, sums = self._step, self._sums
        if isinstance(step, PlainStep) and filter_has_failed(step.scorer):
            assert isinstance(self._rows, DenseRows)
            self._earlier_distances = self.n_distances
            self._step = step = choose_step(self._rows, centers, self._algorithm, self._passes, may_quantize=False)
        if isinstance(step, PlainStep) and isinstance(sums, RunningSums) and sums.spans:  # both in one sweep
            step.assign(centers, sums.spans, partial(sums.record_span, step.labels))
            return sums.close()
        step.assign(centers)
        return sums.record(step.labels)

    def reseed(self, centers: np.ndarray) -> None:
        """Give each empty cluster the farthest row, with its copies, that another cluster can spare."""
        rows, labels, counts = self._rows, self.labels.copy(), self._sums.counts.copy()
        empty = np.flatnonzero(counts == 0).tolist()[::-1]
        costs = self._reseeding_costs(centers)
        if rows.weights is not None:
            costs[rows.weights == 0] = 0
        n_far = 4 * len(empty)
        while empty and costs.any():
            least = np.partition(costs, -n_far)[-n_far] if n_far < len(costs) else 0.0
            far = rows.distinct(np.flatnonzero((costs >= least) & (costs > 0)))
            copies, targets = np.bincount(far.groups), labels[far.leaders]
            for group in np.argsort(-costs[far.leaders], kind="stable"):
                if empty and counts[targets[group]] > copies[group]:
                    counts[targets[group]] -= copies[group]
                    targets[group] = empty.pop()
            labels[far.members] = targets[far.groups]
            costs[far.members] = 0
            n_far *= 8
        self._sums.record(labels)

    def _reseeding_costs(self, centers: np.ndarray) -> np.ndarray:
        return self._rows.costs(centers, self.labels)

    def drop_empty(self, centers: np.ndarray) -> np.ndarray:
        kept = self._sums.counts > 0
        numbers = np.maximum(np.cumsum(kept, dtype=np.int32) - 1, 0)
        labels = np.append(numbers, np.int32(UNCOUNTED))[self.labels]  # a row in no cluster stays so
        self._earlier_distances = self.n_distances
        del self._step, self._sums
        self._begin(centers[kept])
        self._sums.record(labels)
        return centers[kept]
