"""Clusters set against classes that are known beforehand."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.metrics import Contingency
from centroidal.tables.cells.table import Table
from centroidal.tables.parsing.categories import MAX_CATEGORIES, as_words, merge_spellings
from centroidal.tables.parsing.columns import Column
from centroidal.wording import option, quoted

_MEASURES = {
    "purity": "purity",
    "rand": "rand_index",
    "adjusted_rand": "adjusted_rand_index",
    "jaccard": "jaccard",
    "entropy": "entropy",
    "mutual_information": "mutual_information",
    "normalized_mutual_information": "normalized_mutual_information",
}


def read_classes(table: Table, name: str, use: str = "truth", most: int = MAX_CATEGORIES) -> Column:
    """Each row's class, checked before any long work starts."""
    column = table.column(name)
    if column.kind == "number" and column.notes and table.cells_of(name).dtype == pl.String:
        # Among classes 1, 2 and 3, "other" is a class and not a bad number.
        column = as_words(table.cells_of(name), name)
    if column.kind in ("empty", "other"):
        raise InputError(f"Column {quoted(name)} has no classes to use as {option(use)}.")
    _check_count(name, column.values, use, most)
    return column


def _check_count(name: str, classes: pl.Series, use: str, most: int) -> None:
    if (n_classes := classes.drop_nulls().n_unique()) > most:
        raise InputError(
            f"Column {quoted(name)} has {n_classes:,} distinct values, and the limit for {option(use)} is {most:,}."
        )


def without_noise(labels: pl.Series) -> pl.Series:
    """Where clusters are numbered from 0, -1 marks noise or an outlier, and becomes null. Beside 1 it is a cluster."""
    has_noise = labels.dtype.is_numeric() and labels.min() == -1 and (labels == 0).any()
    return labels.set((labels == -1).fill_null(False), None) if has_noise else labels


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


def compare(name: str, classes: pl.Series, labels: np.ndarray, k: int, repeats: np.ndarray | None = None) -> Agreement:
    """`labels` number the clusters from 0, and are negative for a row that is in none. Rows count `repeats` times."""
    has_both = classes.is_not_null().to_numpy() & (labels >= 0)
    names, codes = numbered(classes.filter(has_both))
    counts = np.zeros((k, len(names)), dtype=np.int64)
    np.add.at(counts, (labels[has_both], codes), 1 if repeats is None else repeats[has_both])
    return Agreement(name, Contingency(counts, np.arange(k), np.array(names, dtype=object)))


class Comparison:
    """`compare`, a chunk at a time. `sample` holds rows from all over the table."""

    def __init__(self, sample: Table, name: str) -> None:
        self._name, self._first, self._pairs = name, read_classes(sample, name), pl.DataFrame()

    def add(self, chunk: Table, labels: np.ndarray) -> None:
        cells = chunk.cells_of(self._name)
        if cells.dtype in (pl.String, pl.Categorical, pl.Enum):
            cells = as_words(cells.cast(pl.String), self._name, self._first.spelling).values
        elif cells.dtype.is_float():
            cells = cells.set(~cells.is_finite().fill_null(True), None)
        pairs = pl.DataFrame({"class": cells, "label": labels}).group_by("class", "label").len("rows")
        pairs = pl.concat([self._pairs, pairs.cast({"rows": pl.Int64})], how="diagonal")
        self._pairs = pairs.group_by("class", "label").sum()
        _check_count(self._name, self._pairs["class"], "truth", MAX_CATEGORIES)

    def finish(self, k: int) -> Agreement:
        classes, labels, repeats = self._pairs
        if classes.dtype == pl.String:
            numbers = classes.cast(pl.Float64, strict=False)
            are_numbers = self._first.kind == "number" and numbers.count() == classes.count()
            # The sample's cells have the say in which spelling is the usual one.
            words = pl.concat([classes, self._first.values.cast(pl.String)])
            classes = numbers if are_numbers else merge_spellings(words)[0].head(len(classes))
        return compare(self._name, classes, labels.to_numpy(), k, repeats.to_numpy())
