"""K-means on vectors with nothing around it: no preparation, verdict or report, and none of their libraries."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from centroidal import progress
from centroidal.api import kmeans
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.estimators.storage import encode_array, load, read_model, write_model
from centroidal.rows.blocks import located
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.io.vectors import VECTOR_COLUMN, VectorFiles
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import counted, option
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.resources import Resources

if TYPE_CHECKING:
    from centroidal.tables.cells.table import Table

ColumnsOf = Callable[["Table"], ColumnOptions]

_BLOCK_BYTES = 1 << 26


class Bare(NamedTuple):
    """A fit, and the table's column that held its vectors."""

    result: KMeansResult
    options: FitOptions
    column: str | None
    notes: list[str]

    @property
    def summary(self) -> dict[str, Any]:
        k = len(self.result.centers)
        notes = self.notes + [f"There are only {counted(k, 'distinct row')}."] * (k != self.options.k)
        counts = {"k": k, "rows": len(self.result.labels), "sizes": self.result.sizes.astype(int).tolist()}
        return counts | {"inertia": self.result.inertia, "warnings": notes}

    def save(self, path: Path) -> None:
        """Write a `KMeans` without importing it: scikit-learn takes as long to load as many a fit does to run."""
        options, fitted = self.options, {"cluster_centers_": encode_array(self.result.centers)}
        given = {"n_clusters": options.k, "effort": options.effort, "metric": options.metric}
        body = {"parameters": given | {"random_state": options.random_state}, "feature_names": None, "fitted": fitted}
        write_model(path, options.method, body | {"vector_column": self.column})


def fit_bare(
    file: Path, reading: ReadOptions, resources: Resources, options: FitOptions, columns_of: ColumnsOf
) -> Bare:
    if options.k is None:
        raise InputError(f"A bare fit does not look for the number of clusters. Give {option('k')}.")
    shared: dict[str, Any] = {"memory": resources.budget.total, "n_threads": resources.n_threads}
    with _opened(file, reading, resources, columns_of) as (rows, column), ExitStack() as stack:
        notes = rows.notes if isinstance(rows, VectorFiles) else []
        if isinstance(rows, VectorFiles) and resources.budget.holds(len(rows), 2 * rows.row_bytes):
            rows = rows[:]
        elif not isinstance(rows, np.ndarray):
            from centroidal.partitioned.sources import from_array, from_chunks

            open_parts: Any = from_array if isinstance(rows, VectorFiles) else from_chunks
            rows = stack.enter_context(open_parts(rows, scratch=resources.working_folder(), **shared))
        with located(str(file)):
            result = kmeans(rows, options.k, effort=options.effort, metric=options.metric, **shared | options.running)
    return Bare(result, options, column, notes)


def predict_bare(
    path: Path, file: Path, reading: ReadOptions, resources: Resources
) -> tuple[np.ndarray, dict[str, Any]]:
    """The labels that the estimator saved in `path` gives, and the summary."""
    model, found, done = load(path).set_params(n_threads=resources.n_threads), [], 0

    def columns_of(table: "Table") -> ColumnOptions:
        fitted = read_model(path)[1].get("vector_column")
        return ColumnOptions([fitted] if fitted in table.names else None)

    with _opened(file, reading, resources, columns_of) as (rows, _):
        notes = rows.notes if isinstance(rows, VectorFiles) else []
        if isinstance(files := rows, VectorFiles):
            rows = (files[span] for span in files.spans(min(_BLOCK_BYTES, resources.budget.total // 10)))
        progress.report("assigning")
        for block in [rows] if isinstance(rows, np.ndarray) else rows:
            if block.shape[1] != model.n_features_in_:
                raise InputError(
                    f"{file} has vectors of {block.shape[1]:,} numbers, but {path} was fitted on"
                    f" {model.n_features_in_:,}. Give vectors of the same kind."
                )
            with located(str(file), done):
                found.append(model.predict(block))
            done += len(block)
    labels, k = (
        np.concatenate(found),
        len(model.cluster_centers_ if hasattr(model, "cluster_centers_") else model.sizes_),
    )
    sizes = np.bincount(labels[labels >= 0], minlength=k).tolist()
    return labels, {"k": k, "rows": len(labels), "sizes": sizes, "warnings": notes}


@contextmanager
def _opened(
    file: Path, reading: ReadOptions, resources: Resources, columns_of: ColumnsOf
) -> Iterator[tuple[Any, str | None]]:
    """Vector files, or a table's vectors and their column: as one array, or in chunks if they exceed the budget."""
    if files := VectorFiles.of(file, replace(reading, vector_column=VECTOR_COLUMN)):
        yield files, None
        return
    from centroidal.tables.features.vectors import complete_vectors, only_vector_column
    from centroidal.tables.io.reading import open_table

    if resources.must_stream(file, reading):
        with resources.chunks(file, reading) as chunks:
            name = only_vector_column(chunks[0], columns_of(chunks[0]))
            yield complete_vectors(chunks, name), name
    else:
        progress.report("reading")
        name = only_vector_column(table := open_table(file, reading), columns_of(table))
        rows = next(complete_vectors([table], name))
        del table  # The fit needs the room.
        yield rows, name
