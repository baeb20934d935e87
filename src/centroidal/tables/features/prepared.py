"""A table made ready for clustering: its coordinates, and the decisions that led to them."""

from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal import progress
from centroidal.arguments import thread_count
from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.tables.cells.table import Table
from centroidal.tables.features.one_unit import shared_factors, with_shared_scale
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.preparation import Preparation, learn_feature
from centroidal.tables.features.selection import Decision, Selection, select_columns
from centroidal.tables.features.truth import read_classes
from centroidal.tables.parsing.floats import as_floats
from centroidal.wording import counted, listed, option, quoted

_LONG_COLUMN = 5000  # rows. On shorter ones, threads only wait for each other's Python.


@dataclass(frozen=True, eq=False)
class PreparedTable:
    """`rows` and `weights` cover the rows that have a value. `has_value` and the selection's columns cover all."""

    preparation: Preparation
    rows: np.ndarray
    weights: np.ndarray | None
    has_value: np.ndarray
    selection: Selection
    classes: tuple[str, pl.Series] | None  # the truth column's name and values
    notes: list[str]
    incomplete_rows: np.ndarray | None = None  # with NaN where `rows` are imputed, if the preparation keeps those

    @property
    def fitted_rows(self) -> np.ndarray:
        return self.rows if self.incomplete_rows is None else self.incomplete_rows

    @classmethod
    def of(cls, table: Table, options: ColumnOptions, n_threads: int | None = None) -> Self:
        progress.report("preparing")
        options, is_array = options_for(table, options), table.form == "array"
        classes = None if options.truth is None else read_classes(table, options.truth)
        selection = select_columns(table, options)
        values = selection.used_for("forms")
        options = with_shared_scale(options, selection.numbers)
        weights = None
        if (name := options.weight) is not None:
            weights = checked_weights(table, name, selection.values[name])
            if not weights.any():
                raise InputError(f"Column {quoted(name)} is given as {option('weight')}, but every weight is 0.")
        columns = [
            (selection.decisions[name].role, name, own, weights, options, selection.spellings[name])
            for name, own in values.items()
        ]
        features = threads.run(
            lambda at, _: learn_feature(*columns[at]),
            list(pairwise(range(len(columns) + 1))),
            thread_count(n_threads) if table.n_rows >= _LONG_COLUMN else 1,
        )
        preparation = Preparation.of(features, values, weights, options, is_array, table.n_rows, n_threads)
        rows, has_value = replace(preparation, keeps_gaps=False).coordinates(values, n_threads)
        n_missing = {name: column.null_count() for name, column in values.items()}
        is_incomplete = preparation.keeps_gaps and any(n_missing.values())
        incomplete = preparation.coordinates(values, n_threads)[0] if is_incomplete else None
        notes = [*table.notes, *map(str, selection.notes + (classes.notes if classes else []))]
        notes += imputation_notes(preparation, n_missing, len(has_value) - len(rows))
        known = None if options.truth is None or classes is None else (options.truth, classes.values)
        weights = None if weights is None else weights[has_value]
        return cls(preparation, rows, weights, has_value, selection, known, notes, incomplete)

    @property
    def decisions(self) -> dict[str, Decision]:
        """For every column, in the table's order."""
        decisions, shared = dict(self.selection.decisions), shared_factors(self.preparation.features)
        for feature in self.preparation.features:
            factor = round(feature.importance / shared.get(feature.name, 1), 9)
            importance = "" if factor == 1 else f", importance {factor:g}"
            decisions[feature.name] = Decision(feature.role, "forms", feature.treatment + importance)
        return decisions

    def views(self) -> dict[str, pl.Series]:
        """The columns that an explanation shows, for the rows that have a value."""
        views = self.selection.views()
        if not self.has_value.all():
            views = {name: values.filter(self.has_value) for name, values in views.items()}
        for feature, at in self.preparation.shaped:
            if feature.name in views:
                shape = pl.Series(self.rows[:, at] / feature.importance).round(4)
                views[feature.sources[0]] = shape.set(views[feature.name].is_null(), None)
        return views

    def summary(self) -> dict[str, Any]:
        decisions = self.decisions
        return {
            "columns": {name: decision.role for name, decision in decisions.items()},
            "preparation": [{"column": name, **decision._asdict()} for name, decision in decisions.items()],
        }


def options_for(table: Table, options: ColumnOptions) -> ColumnOptions:
    options = options.spelled_as(table.names)
    return replace(options, scale="none") if table.form == "array" and options.scale == "auto" else options


def checked_weights(table: Table, name: str, values: pl.Series) -> np.ndarray:
    weights = as_floats(values)
    if (is_bad := ~(weights >= 0)).any():
        at = int(is_bad.argmax())
        fault = "no weight" if np.isnan(weights[at]) else f"the weight {weights[at]:g}"
        raise InputError(
            f"Column {quoted(name)} is given as {option('weight')}, but row {table.row_numbers[at]} has {fault}. Give"
            " every row a weight of 0 or more."
        )
    return weights


def imputation_notes(preparation: Preparation, n_missing: dict[str, int], n_unlabelled: int) -> list[str]:
    categories = {feature.name for feature in preparation.features if feature.role == "category"}
    mean = "the column's mean" + (", adjusted for the row's other numbers" if preparation.factors else "")
    notes = []
    for how, is_category in ((mean, False), ("the usual mix of categories", True)):
        missing = {
            name: count - n_unlabelled
            for name, count in n_missing.items()
            if count > n_unlabelled and (name in categories) == is_category
        }
        if missing:
            where = listed([f"{quoted(name)} ({count:,})" for name, count in missing.items()])
            count = counted(sum(missing.values()), "missing value")
            done = f"Left {count} out of the distances" if preparation.keeps_gaps else f"Imputed {count} with {how}"
            notes.append(f"{done}: {where}.")
    if n_unlabelled:
        notes.append(f"Left {counted(n_unlabelled, 'row')} unlabelled, with no value in any clustered column.")
    return notes
