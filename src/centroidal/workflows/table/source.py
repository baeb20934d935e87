"""The source of a table's rows: all in memory or, for a file that exceeds the budget, out-of-core in chunks."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from centroidal import progress
from centroidal.explain.views import member_of, reworded
from centroidal.selection.choice import Choice
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.truth import compare
from centroidal.tables.io.addresses import as_path
from centroidal.tables.io.reading import open_table
from centroidal.tables.io.writing import blocks_with, write_blocks
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.transactions.customers import Customers, are_lines, sum_up
from centroidal.tables.transactions.recipe import PerOptions
from centroidal.tables.transactions.summing import in_chunks
from centroidal.workflows.methods.constraints import Constraints
from centroidal.workflows.methods.fitting import Fitted, fit_rows
from centroidal.workflows.table.labels import Labelled, Shown, spread
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.quality import as_judged, choose_for
from centroidal.workflows.table.resources import Resources, Workspace

_LINE_BYTES = 1000  # of memory for a line that is summed up, if it is an order of its own


class TableSource(Protocol):
    """A fit calls `check`, `prepare`, `choose_k`, `fit` and `label`, in that order."""

    is_complete: bool  # whether the sample holds every row
    n_clustered: int  # the rows that have a value, once they are prepared
    customers: Customers | None  # if the rows were summed up from lines

    @property
    def chunks(self) -> Chunks: ...

    @property
    def sample(self) -> Table: ...

    def gather(self, batches: Iterable[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        """Join each chunk's arrays end to end, within the budget."""

    def check(self, fitting: FitOptions) -> None:
        """Refuse a method that cannot work on this source, before any long work."""

    def prepare(self, options: ColumnOptions, n_threads: int | None) -> PreparedTable:
        """The rows of the sample, with the preparation that all rows decide."""

    def choose_k(self, ks: Iterable[int] | None, fitting: FitOptions) -> Choice: ...

    def fit(self, choice: Choice, fitting: FitOptions, constraints: Constraints | None) -> Fitted:
        """The clusters of all rows, with the labels of the sample."""

    def label(self, fitted: Fitted, choice: Choice) -> Labelled: ...


class MemorySource:
    """A table that is its own sample and its only chunk."""

    is_complete = True

    def __init__(self, table: Table, customers: Customers | None = None) -> None:
        self.sample, self.chunks, self.n_clustered, self.customers = table, Chunks.of(table), 0, customers

    def gather(self, batches: Iterable[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
        (arrays,) = batches
        return arrays

    def check(self, fitting: FitOptions) -> None:
        """Every method works in memory."""

    def prepare(self, options: ColumnOptions, n_threads: int | None) -> PreparedTable:
        table = self.customers.weighted_by(options.weight) if self.customers else self.sample
        self._prepared = PreparedTable.of(table, options, n_threads)
        self.n_clustered = len(self._prepared.rows)
        return self._prepared

    def choose_k(self, ks: Iterable[int] | None, fitting: FitOptions) -> Choice:
        return choose_for(as_judged(self._prepared, fitting), ks, fitting.random_state, fitting.n_threads)

    def fit(self, choice: Choice, fitting: FitOptions, constraints: Constraints | None) -> Fitted:
        return fit_rows(self._prepared, choice, fitting, constraints)

    def label(self, fitted: Fitted, choice: Choice) -> Labelled:
        prepared, k = self._prepared, len(fitted.clusters.centers)
        del self._prepared  # Writing needs the room.
        labels = spread(fitted.labels, prepared.has_value)
        return Labelled(
            labels,
            noise=prepared.has_value & (labels < 0),
            sizes=np.bincount(labels[labels >= 0], minlength=k).tolist(),
            inertia=fitted.inertia,
            truth=prepared.classes and compare(*prepared.classes, labels, k),
            shown=Shown(self.sample, prepared, fitted.labels, choice.outliers),
        )


@contextmanager
def open_source(
    table: Any,
    reading: ReadOptions,
    resources: Resources | None,
    workspace: Workspace | None = None,
    per: PerOptions | None = None,
) -> Iterator[TableSource]:
    """Open a path, a frame or an array. Only a path is streamed, and only if it exceeds the `resources`.

    With a `workspace`, an out-of-core fit keeps a checkpoint until the block ends without an error. If `per`
    says that the rows are lines of orders, the source holds their customers instead, in memory.
    """
    with _open_rows(table, reading, resources, workspace) as source:
        if per is None or not (per.per or per.earlier) or not are_lines(source.chunks.names, per):
            yield source
            return
        if resources and not source.is_complete:
            customers = sum_up(source.chunks, per, resources.budget.total // _LINE_BYTES)
        else:
            customers = sum_up(in_chunks(source.sample, resources.n_threads if resources else 1), per)
    del source  # The fit needs the room.
    yield MemorySource(customers.table, customers)


@contextmanager
def _open_rows(
    table: Any, reading: ReadOptions, resources: Resources | None, workspace: Workspace | None
) -> Iterator[TableSource]:
    file = as_path(table) if isinstance(table, str | PathLike) else None
    if file and resources and ((workspace and workspace.resumes) or resources.must_stream(file, reading)):
        from centroidal.workflows.table.out_of_core import ChunkedSource  # Small tables need not wait for it to load.

        with ExitStack() as stack:
            yield ChunkedSource(file, reading, resources, workspace, stack)
    else:
        progress.report("reading")
        yield MemorySource(open_table(table, reading))


def completed(source: TableSource, options: ColumnOptions, metric: str | None = None) -> ColumnOptions:
    """The options with the defaults for the source's customers, if it has any."""
    return source.customers.completed(options, may_weigh=metric != "gower") if source.customers else options


def with_customers(source: TableSource, summary: dict[str, Any]) -> dict[str, Any]:
    """If the rows are customers, the summary speaks of them so, and says how they were summed up."""
    if source.customers is None:
        return summary
    summary = summary | {"per": source.customers.summary}
    return reworded(summary, member_of(summary), source.customers.table.notes)


def write_results(source: TableSource, path: Path, to_frame: Callable[[slice], pl.DataFrame]) -> None:
    write_blocks(path, labelled_blocks(source, to_frame))


def labelled_blocks(source: TableSource, to_frame: Callable[[slice], pl.DataFrame]) -> Iterator[pl.DataFrame]:
    """Every row of the source, and after its cells the columns that `to_frame` gives for a span of rows."""
    chunks = replace(source.chunks, n_readers=1)  # Writing is slower than reading, and needs the room.
    labelled = zip(chunks.map(lambda _, chunk: chunk, "writing"), chunks.spans, strict=True)
    return (block for chunk, span in labelled for block in blocks_with(chunk, to_frame(span)))
