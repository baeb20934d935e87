"""A prepared table and its labels, in the form that an explanation takes."""

from typing import TypeVar

import numpy as np
import polars as pl

from centroidal.explain import Clustering
from centroidal.tables.cells.table import Table
from centroidal.tables.features.downcasting import Held
from centroidal.tables.features.prepared import PreparedTable

Cells = TypeVar("Cells", pl.Series, Held)


def clustering_of(table: Table, prepared: PreparedTable, labels: np.ndarray, k: int, label: str | None) -> Clustering:
    """`label` is the column that names the rows, if the user asked for one."""

    def kept(column: Cells) -> Cells:
        return column if len(labels) == len(column) else column.filter(prepared.has_value)

    return Clustering(
        columns={name: kept(values) for name, values in prepared.selection.used_for("forms", "describes").items()},
        rows=prepared.rows,
        sources=prepared.preparation.sources,
        labels=labels,
        k=k,
        weights=prepared.weights,
        row_numbers=kept(table.row_numbers).to_numpy(),
        ids=None if label is None else kept(table.cells_of(label)).alias(label),
    )
