"""Clusters set against classes that are known beforehand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.metrics import Contingency
from centroidal.tables.categories import MAX_CATEGORIES
from centroidal.tables.columns import Column, as_words
from centroidal.tables.table import Table
from centroidal.tables.wording import quoted

_MEASURES = {
    "purity": "purity",
    "rand": "rand_index",
    "adjusted_rand": "adjusted_rand_index",
    "jaccard": "jaccard",
    "entropy": "entropy",
    "mutual_information": "mutual_information",
    "normalized_mutual_information": "normalized_mutual_information",
}


def read_classes(table: Table, name: str, option: str = "--truth", most: int = MAX_CATEGORIES) -> Column:
    """Each row's class, checked before any long work starts."""
    column = table.column(name)
    if column.kind == "number" and column.notes and table.cells_of(name).dtype == pl.String:
        # Among classes 1, 2 and 3, "other" is a class and not a bad number.
        column = as_words(table.cells_of(name), name)
    if column.kind in ("empty", "other"):
        raise InputError(f"Column {quoted(name)} has no classes to use as the {option}.")
    if (n_classes := column.values.drop_nulls().n_unique()) > most:
        raise InputError(
            f"Column {quoted(name)} has {n_classes:,} distinct values, and the limit for {option} is {most:,}."
        )
    return column


def numbered(values: pl.Series) -> tuple[list[str], np.ndarray]:
    """The names of the distinct values in order, and each value's place among them. None may be missing."""
    distinct = values.unique().sort()
    names = [str(int(value) if isinstance(value, float) and value.is_integer() else value) for value in distinct]
    return names, values.rank("dense").to_numpy().astype(np.intp) - 1


@dataclass(frozen=True, eq=False)
class Agreement:
    """`contingency` covers the rows that have both a cluster and a class. Every cluster has a row in its table."""

    column: str
    contingency: Contingency

    def summary(self) -> dict[str, Any]:
        found = self.contingency
        return {
            "column": self.column,
            "rows": found.n_rows,
            "matched": found.matched,
            **{key: getattr(found, measure) if found.n_rows else None for key, measure in _MEASURES.items()},
            "pairs": found.pair_counts._asdict(),
            "classes": found.classes.tolist(),
            "table": found.table.tolist(),
        }


def compare(name: str, classes: pl.Series, labels: np.ndarray, k: int) -> Agreement:
    """`labels` number the clusters from 0, and are negative for a row that is in none."""
    has_both = classes.is_not_null().to_numpy() & (labels >= 0)
    names, codes = numbered(classes.filter(has_both))
    counts = np.zeros((k, len(names)), dtype=np.int64)
    np.add.at(counts, (labels[has_both], codes), 1)
    return Agreement(name, Contingency(counts, np.arange(k), np.array(names, dtype=object)))
