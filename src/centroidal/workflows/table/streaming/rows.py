"""A file's prepared rows in parts, and the choice of k and the fit on them."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from centroidal.engine.lloyd.numbering import ranking, reordered
from centroidal.engine.result import KMeansResult
from centroidal.partitioned.coreset import weighted_sample
from centroidal.partitioned.fit import fit
from centroidal.partitioned.parts import Parts
from centroidal.partitioned.sources import from_chunks, from_npy, without_rows
from centroidal.selection.choice import Choice
from centroidal.selection.rule import USUAL_REACH
from centroidal.selection.survey import MIN_GROUP
from centroidal.tables.cells.table import Table
from centroidal.tables.features.chunked import PreparedChunks
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.sampling import draw_sample
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.quality import choose_for
from centroidal.workflows.table.streaming.resources import Resources

ColumnsOf = Callable[[Table], ColumnOptions]

_POOL_ROWS, _POOL_COPIES = 1 << 14, 4  # Choosing k copies its rows a few times.


@dataclass(frozen=True, eq=False)
class PreparedRows:
    """The rows that have a value. With a `client`, its workers compute on them."""

    local: Parts
    client: Any

    @property
    def count(self) -> int:
        return self.local.n_rows or 0

    def parts(self, without: np.ndarray | None = None) -> Parts:
        parts = without_rows(self.local, np.empty(0, np.intp) if without is None else without)
        if self.client is None:
            return parts
        from centroidal.partitioned.dask import on_client

        return on_client(parts, self.client)

    def choose(self, table: PreparedChunks, ks: Iterable[int] | None, random_state: int) -> Choice:
        """The numbers of its outliers count among all rows."""
        room = self.local.budget.sample_rows(_POOL_COPIES * self.local.layout.row_bytes)
        pool = weighted_sample(self.parts(), max(128, min(_POOL_ROWS, room)), USUAL_REACH, random_state)
        rows, weights, numbers = pool.rows.values, pool.rows.weights, pool.numbers
        if not pool.is_complete and (pool.totals > 1).any() and not (pool.totals % 1).any():
            # A sample's weights do not count as observations, so many copies of one row would pass for an outlier.
            copies = np.minimum(pool.totals, MIN_GROUP).astype(np.intp)
            rows, weights, numbers = (np.repeat(own, copies, axis=0) for own in (rows, weights / copies, numbers))
        choice = choose_for(replace(table.prepared, rows=rows, weights=weights), ks, random_state, self.local.n_threads)
        choice = replace(choice, outliers=np.unique(numbers[choice.outliers]))
        if pool.is_complete or choice.sample_rows:
            return choice
        note = f"The figures for each k are estimates from a weighted sample of {len(pool.numbers):,} rows."
        return replace(choice, sample_rows=len(pool.numbers), notes=(note, *choice.notes))

    def fit(self, choice: Choice, options: FitOptions, checkpoint: Path) -> KMeansResult:
        """As `fit_rows` does in memory, but the result has no labels, and its inertia leaves out the outliers."""
        shared: dict[str, Any] = {"effort": options.effort, "random_state": options.random_state}
        if options.k is not None:
            return fit(self.parts(), options.k, checkpoint=checkpoint, **shared).result
        init = choice.centers if options.effort == "auto" else "k-means++"
        result = fit(
            self.parts(choice.outliers), len(choice.centers), init=init, checkpoint=checkpoint, **shared
        ).result
        return reordered(result, ranking(result.centers, result.sizes))


@contextmanager
def prepared_rows(table: PreparedChunks, resources: Resources, scratch: Path, client: Any) -> Iterator[PreparedRows]:
    shared: dict[str, Any] = {"memory": resources.budget.total, "n_threads": resources.n_threads, "scratch": scratch}
    path = table.sample.path if table.is_plain else None
    with from_npy(path, **shared) if path else from_chunks(table.rows(), stage=None, **shared) as parts:
        yield PreparedRows(parts, client)


def choose_for_file(
    file: Path, reading: ReadOptions, columns_of: ColumnsOf, ks: Iterable[int] | None, seed: int, resources: Resources
) -> tuple[Choice, PreparedTable, int]:
    """The choice, a prepared sample, and how many rows have a value."""
    scratch = resources.scratch_near(Path())
    with ExitStack() as stack:
        client = stack.enter_context(resources.client())
        chunks = stack.enter_context(resources.chunks(file, reading, scratch))
        columns = columns_of(chunks[0]).spelled_as(chunks.names)
        table = PreparedChunks(chunks, draw_sample(chunks), columns, resources.n_threads)
        rows = stack.enter_context(prepared_rows(table, resources, scratch, client))
        return rows.choose(table, ks, seed), table.prepared, rows.count
