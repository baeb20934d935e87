"""Rows in memory as Lloyd's passes see them: one weighted copy of each, where that is small or saves much."""

from dataclasses import replace

import numpy as np

from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.lloyd.partition import MemoryPartition
from centroidal.engine.options import LloydOptions
from centroidal.engine.result import KMeansResult
from centroidal.rows.base import Rows
from centroidal.rows.distinct import Distinct

# Up to this many elements, rows are always merged and sorted, so that their order cannot change even the rounding.
SMALL_ELEMENTS = 1 << 18


class MergedRows:
    """It is `Clusterable`. Without `distinct`, the rows stay as they are."""

    def __init__(self, rows: Rows, distinct: Distinct | None = None) -> None:
        self.rows = self._all = rows
        self._groups: np.ndarray | None = None  # the place among the copies of each row of positive weight
        if distinct is not None:
            (n, d), count = rows.shape, len(distinct.leaders)
            # The copy's memory must leave room for bounds; narrow rows fit in the allowance for each row.
            share = 0.75 if d * rows.dtype.itemsize <= 16 else 0.2
            if count * d <= SMALL_ELEMENTS or count <= share * n:
                self.rows, self._groups = rows.take(distinct.leaders, distinct.weights), distinct.groups

    def partition(self, centers: np.ndarray, options: LloydOptions) -> MemoryPartition:
        return MemoryPartition(self.rows, centers, options.algorithm, options.max_iter + 1)

    def renumber(self, result: KMeansResult, order: np.ndarray, has_ties: bool, options: LloydOptions) -> bool:
        return has_ties and not np.array_equal(result.labels, labels_of(self.rows, result.centers))

    def labels(self, result: KMeansResult) -> np.ndarray:
        """Those of all rows."""
        if self._groups is None:
            return result.labels
        if len(self._groups) < self._all.shape[0]:
            return self._label_afresh(result.centers)
        return result.labels.take(self._groups)

    def _label_afresh(self, centers: np.ndarray) -> np.ndarray:
        return labels_of(self._all, centers)

    def expand(self, result: KMeansResult) -> KMeansResult:
        """The result for all rows."""
        sizes = result.sizes.astype(np.int64) if self._all.weights is None else result.sizes
        return replace(result, labels=self.labels(result), sizes=sizes)
