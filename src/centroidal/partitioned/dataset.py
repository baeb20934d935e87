"""The `Dataset` of rows in parts: out-of-core, or held by the workers of a cluster."""

from functools import partial
from typing import Any

import numpy as np

from centroidal.engine.fit import fit
from centroidal.engine.init.coreset import sample_size
from centroidal.engine.init.seeding import cluster_count, given_centers
from centroidal.engine.lloyd.query import Query
from centroidal.engine.options import KMeansOptions, LloydOptions
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.files import StrPath
from centroidal.partitioned.coreset import Coreset, draw_from_parts
from centroidal.partitioned.partition import Labelling, PartsPartition, Tracker, changes_labels
from centroidal.partitioned.parts import Part, Parts
from centroidal.partitioned.query import Model, PartsQuery, joined
from centroidal.partitioned.stats import scan_parts
from centroidal.progress import Event
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct

_LINE_ROWS = 1 << 17  # the distinct values of one column that are solved exactly


class PartitionedDataset:
    """It closes the parts if it `owns` them, and has a digest if it must be `resumable`."""

    def __init__(self, parts: Parts, resumable: bool = False, owns: bool = False) -> None:
        self.source: tuple[Any, Any] = parts, None
        self._parts, self._resumable, self._owns = parts, resumable, owns

    @property
    def header(self) -> Any:
        names, width = self._parts.layout.names, self._parts.layout.width
        if not names or not all(isinstance(name, str) for name in names):
            return np.zeros((1, width))
        import polars as pl

        return pl.DataFrame({name: [0.0] for name in names})

    def scan(self, k: int, options: KMeansOptions) -> None:
        if options.missing == "ignore":
            raise InputError('missing="ignore" needs all rows in memory. Impute them, or give an array that fits.')
        self.spherical = options.metric == "cosine"
        parts = self._parts = self._parts.seen_as(self.spherical)
        self.shape, self.dtype = (parts.n_rows or 2**40, parts.layout.width), parts.layout.dtype

        # What can be refused without reading the rows is refused first.
        parts.budget.require_room(cluster_count(k, self), parts.layout.width)
        if options.has_centers:
            given_centers(options.init, self, k)

        stats = self._stats = scan_parts(parts, hashes=self._resumable or not options.has_centers)
        self.shape, self.n_distinct = (stats.n_rows, parts.layout.width), stats.n_distinct
        self.is_weighted, self.blank_weight = stats.is_weighted, stats.blank_weight
        self.digest = stats.digest if self._resumable else None
        self._renumbered: Labelling | None = None

    def coreset(self, k: int, size: int, rng: np.random.Generator) -> tuple[DenseRows, Distinct]:
        drawn = self._draw(k, size, rng)
        return drawn.rows, drawn.distinct

    def column(self, k: int, rng: np.random.Generator) -> tuple[DenseRows, bool]:
        drawn = self._draw(k, max(_LINE_ROWS, 8 * k), rng)
        return drawn.rows, drawn.is_complete

    def _draw(self, k: int, size: int, rng: np.random.Generator) -> Coreset:
        budget, layout = self._parts.budget, self._parts.layout
        room = budget.sample_rows(layout.row_bytes)
        if size <= sample_size(self, self.n_distinct, k):  # A larger coreset is searched a region at a time.
            room = min(room, budget.search_rows(layout.width))
        return draw_from_parts(self._parts, self._stats, k, min(size, max(room, 2 * k)), rng)

    def partition(self, centers: np.ndarray, options: LloydOptions) -> PartsPartition:
        return PartsPartition(self._parts, centers, options)

    def renumber(self, result: KMeansResult, order: np.ndarray, has_ties: bool, options: LloydOptions) -> bool:
        numbers = np.argsort(order)
        renumbered = Labelling.nearest(result.centers[numbers]).renumbered(numbers)
        self._renumbered = None if has_ties else renumbered
        return has_ties and changes_labels(self._parts, renumbered, Labelling.nearest(result.centers), options)

    def labels(self, result: KMeansResult) -> Any:
        """The fit's last pass left each part's labels behind, so rows are not read again."""
        task = partial(_labels, self._renumbered or Labelling.nearest(result.centers))
        return joined(self._parts, self._parts.each(task, Event("labelling"), reads=False))

    def query(self, centers: np.ndarray, metric: str, missing: str) -> Query:
        return PartsQuery(self._parts, Model(centers.copy(), metric, missing))

    def close(self) -> None:
        if self._owns:
            self.source[0].close()


def _labels(labelling: Labelling, part: Part) -> np.ndarray:
    labels = Tracker.of(part).labels(part, labelling)
    labels[part.blanks] = 0
    return labels


class _Unlabelled(PartitionedDataset):
    def labels(self, result: KMeansResult) -> np.ndarray:
        return result.labels


def fit_parts(parts: Parts, k: int, *, checkpoint: StrPath | None = None, **options: Any) -> KMeansResult:
    """`kmeans` for a caller that labels the rows itself: the result's `labels` are empty."""
    return fit(_Unlabelled(parts, resumable=checkpoint is not None), k, KMeansOptions(**options), checkpoint)
