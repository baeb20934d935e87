"""A prepared table and its labels, in the form that an explanation takes."""

from typing import TypeVar

import numpy as np
import polars as pl

from centroidal.explain import Clustering
from centroidal.tables.lightening import Held
from centroidal.tables.prepared import PreparedTable
from centroidal.tables.table import Table

Cells = TypeVar("Cells", pl.Series, Held)

_PROBE_ROWS = 1000
_LONGEST_ID = 60


def clustering_of(table: Table, prepared: PreparedTable, labels: np.ndarray, k: int) -> Clustering:
    def kept(column: Cells) -> Cells:
        return column if len(labels) == len(column) else column.filter(prepared.has_value)

    ids = _identifying_column(table, prepared)
    return Clustering(
        columns={name: kept(values) for name, values in prepared.selection.used_for("forms", "describes").items()},
        rows=prepared.rows,
        sources=prepared.preparation.sources,
        labels=labels,
        k=k,
        weights=prepared.weights,
        row_numbers=kept(table.row_numbers).to_numpy(),
        ids=None if ids is None else kept(ids),
    )


def _identifying_column(table: Table, prepared: PreparedTable) -> pl.Series | None:
    """The first ID or short text that tells nearly all rows apart."""
    for name, decision in prepared.selection.decisions.items():
        if decision.role in ("id", "text"):
            cells = table.cells_of(name)
            first = cells.head(_PROBE_ROWS).cast(pl.String)
            if first.drop_nulls().n_unique() >= 0.9 * len(first) and (first.str.len_chars() <= _LONGEST_ID).all():
                return cells.alias(name)
    return None
