"""A table made ready for clustering: its coordinates, and the decisions that led to them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal import progress
from centroidal.errors import InputError
from centroidal.tables.preparation import NumberFeature, coordinates
from centroidal.tables.roles import Selection, select_columns
from centroidal.tables.table import Table
from centroidal.tables.truth import read_classes
from centroidal.tables.wording import counted, listed, quoted

Names = Sequence[str] | str


@dataclass(frozen=True, eq=False)
class PreparedTable:
    features: list[NumberFeature]
    rows: np.ndarray  # those that have a value
    has_value: np.ndarray
    is_standardized: bool
    selection: Selection
    classes: tuple[str, pl.Series] | None  # the truth column's name and values
    notes: list[str]

    @classmethod
    def of(cls, table: Table, columns: Names | None, ignore: Names, truth: str | None, scale: str) -> Self:
        """The arguments are those of `segment`."""
        if scale not in ("auto", "standard", "none"):
            raise InputError(f"--scale must be auto, standard or none, not {scale!r}.")
        standardize = scale == "standard" or (scale == "auto" and table.form != "array")
        progress.report("preparing")
        truth = None if truth is None else table.find(truth)
        classes = None if truth is None else read_classes(table, truth)
        selection = select_columns(table, None if columns is None else _names(columns), _names(ignore), truth)
        numbers = selection.numbers
        features = [NumberFeature.learn(name, values, standardize) for name, values in numbers.items()]
        if table.form != "array":
            # An order that comes from the values keeps the result the same when columns are moved or renamed.
            features.sort(key=lambda feature: (feature.fill, feature.scale, feature.name))
        is_single = all(values.dtype == pl.Float32 for values in numbers.values())
        dtype = np.dtype(np.float32 if is_single else np.float64)
        rows, has_value = coordinates(features, [numbers[feature.name] for feature in features], dtype)
        notes = table.notes + selection.notes + (classes.notes if classes else []) + gap_notes(numbers, has_value)
        numbers.clear()  # Free the typed columns before the fit takes its memory.
        known = None if truth is None or classes is None else (truth, classes.values)
        return cls(features, rows, has_value, standardize, selection, known, notes)

    def summary(self) -> dict[str, Any]:
        return {
            "scale": "standard" if self.is_standardized else "none",
            "columns": self.selection.roles,
            "left_out": self.selection.reasons,
        }


def _names(names: Names) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def gap_notes(numbers: dict[str, pl.Series], has_value: np.ndarray) -> list[str]:
    n_unlabelled = int((~has_value).sum())
    gaps = {name: count for name, values in numbers.items() if (count := values.null_count() - n_unlabelled)}
    notes = []
    if gaps:
        where = listed([f"{quoted(name)} ({count:,})" for name, count in gaps.items()])
        notes.append(f"Filled {counted(sum(gaps.values()), 'gap')} with the column's mean: {where}.")
    if n_unlabelled:
        notes.append(f"Left {counted(n_unlabelled, 'row')} unlabelled, with no value in any clustered column.")
    return notes
