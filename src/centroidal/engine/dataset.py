"""`Dataset`: what a fit and a model ask of rows, wherever they live. Seeding and searching see only a coreset."""

from functools import cached_property
from math import prod
from typing import Any, Protocol

import numpy as np

from centroidal.engine.init.coreset import distinct_count, draw_coreset
from centroidal.engine.init.seeding import cluster_count
from centroidal.engine.lloyd.driver import Partition
from centroidal.engine.lloyd.merged import SMALL_ELEMENTS, MergedRows
from centroidal.engine.lloyd.numbering import Clusterable
from centroidal.engine.lloyd.query import MemoryQuery, Query
from centroidal.engine.options import KMeansOptions, LloydOptions, geometry
from centroidal.engine.result import KMeansResult
from centroidal.rows.base import Rows, Shaped
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct
from centroidal.rows.opening import opened_for_fit


class Dataset(Shaped, Clusterable, Protocol):
    """It serves one fit. Only `source`, `header`, `query` and `close` may be used before `scan`."""

    source: tuple[Any, Any]  # the rows and their weights, in a form that can be opened again
    n_distinct: int
    is_weighted: bool
    blank_weight: float  # of the rows that are equally far from every centre
    digest: int | None  # of the rows and weights. With one, partitions must be `Resumable`

    @property
    def header(self) -> Any:
        """Something with the rows' columns, which scikit-learn can inspect."""

    def scan(self, k: int, options: KMeansOptions) -> None:
        """Check and count the rows."""

    def coreset(self, k: int, size: int, rng: np.random.Generator) -> tuple[Rows, Distinct]:
        """Rows in memory, and at most `size` of them weighted to stand for all."""

    def column(self, k: int, rng: np.random.Generator) -> tuple[DenseRows, bool]:
        """The values of the only column, and whether those are all of them rather than a coreset."""

    def labels(self, result: KMeansResult) -> Any:
        """The label of every row of the input, given the fit's last run."""

    def query(self, centers: np.ndarray, metric: str, missing: str) -> Query: ...

    def close(self) -> None: ...


class MemoryDataset:
    """A dense or sparse matrix, perhaps with missing values."""

    digest: int | None = None

    def __init__(self, X: Any, sample_weight: Any, n_threads: int) -> None:
        self.source, self.header, self._n_threads = (X, sample_weight), X, n_threads

    def scan(self, k: int, options: KMeansOptions) -> None:
        kind = geometry(options.metric, options.missing)
        rows, (self._blanks, self.blank_weight), self.is_weighted = opened_for_fit(*self.source, self._n_threads, *kind)
        self._rows, self.shape, self.dtype, self.spherical = rows, rows.shape, rows.dtype, rows.spherical
        cluster_count(k, rows)  # Rows that are too wide are refused before they are hashed.
        needs_seeds = not options.has_centers and not options.solves_exactly(rows)
        self._distinct = rows.distinct() if needs_seeds or prod(rows.shape) <= SMALL_ELEMENTS else None
        self.n_distinct = distinct_count(self._distinct) if self._distinct else rows.shape[0]

    def coreset(self, k: int, size: int, rng: np.random.Generator) -> tuple[Rows, Distinct]:
        assert self._distinct
        return self._rows, draw_coreset(self._rows, self._distinct, k, size, rng)

    def column(self, k: int, rng: np.random.Generator) -> tuple[DenseRows, bool]:
        rows = self._rows
        if not isinstance(rows, DenseRows):
            rows = DenseRows(rows.dense(np.arange(rows.shape[0])), rows.weights)
        return rows, True

    @cached_property
    def _merged(self) -> MergedRows:
        distinct, self._distinct = self._distinct, None  # The passes need its memory.
        return MergedRows(self._rows, distinct)

    def partition(self, centers: np.ndarray, options: LloydOptions) -> Partition:
        return self._merged.partition(centers, options)

    def renumber(self, result: KMeansResult, order: np.ndarray, has_ties: bool, options: LloydOptions) -> bool:
        return self._merged.renumber(result, order, has_ties, options)

    def labels(self, result: KMeansResult) -> np.ndarray:
        labels = self._merged.labels(result)
        labels[self._blanks] = 0
        return labels

    def query(self, centers: np.ndarray, metric: str, missing: str) -> Query:
        return MemoryQuery(self.source[0], centers, metric, missing, self._n_threads, self.source[1])

    def close(self) -> None:
        pass
