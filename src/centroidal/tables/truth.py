"""Clusters set against classes that are known beforehand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.categories import MAX_CATEGORIES
from centroidal.tables.columns import Column, as_words
from centroidal.tables.table import Table
from centroidal.tables.wording import quoted


def read_classes(table: Table, name: str) -> Column:
    """Each row's class, checked before any long work starts."""
    column = table.column(name)
    if column.kind == "number" and column.notes and table.cells_of(name).dtype == pl.String:
        column = as_words(
            table.cells_of(name), name
        )  # Among classes 1, 2 and 3, "other" is a class and not a bad number.
    if column.kind in ("empty", "other"):
        raise InputError(f"Column {quoted(name)} has no classes to use as the --truth.")
    if (n_classes := column.values.drop_nulls().n_unique()) > MAX_CATEGORIES:
        raise InputError(
            f"Column {quoted(name)} has {n_classes:,} distinct values, and the limit for --truth is {MAX_CATEGORIES:,}."
        )
    return column


@dataclass(frozen=True, eq=False)
class Agreement:
    """`counts[cluster, class]` covers the rows that have both."""

    column: str
    classes: list[str]
    counts: np.ndarray

    @property
    def matched(self) -> int:
        """The rows that agree under the best one-to-one pairing of clusters and classes."""
        from scipy.optimize import linear_sum_assignment  # Slow to import, and only needed here.

        return int(self.counts[linear_sum_assignment(self.counts, maximize=True)].sum())

    def summary(self) -> dict[str, Any]:
        return {
            "column": self.column,
            "rows": int(self.counts.sum()),
            "matched": self.matched,
            "classes": self.classes,
            "table": self.counts.tolist(),
        }


def compare(name: str, classes: pl.Series, labels: np.ndarray, k: int) -> Agreement:
    has_both = classes.is_not_null().to_numpy() & (labels >= 0)
    known = classes.filter(has_both)
    distinct = known.unique().sort()
    counts = np.zeros((k, len(distinct)), dtype=np.int64)
    np.add.at(counts, (labels[has_both], known.rank("dense").to_numpy().astype(np.intp) - 1), 1)
    names = [str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in distinct]
    return Agreement(name, names, counts)
