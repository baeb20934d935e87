"""Long columns of short decimals in little memory. As float64 they would take twice their size in the file."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.tables.parsing.columns import Column
from centroidal.tables.parsing.floats import as_floats

_LONG_COLUMN = 200_000
_MAX_STEPS = 1 << 16


@dataclass(frozen=True, eq=False)
class Stepped:
    """Numbers on an even grid, each held as its place there in a byte or two. It answers as their Series would."""

    grid: pl.Series
    places: pl.Series

    @property
    def dtype(self) -> pl.DataType:
        return self.grid.dtype

    def __len__(self) -> int:
        return len(self.places)

    def __getitem__(self, rows: slice | np.ndarray) -> pl.Series:
        return self.grid.gather(self.places[rows])

    def filter(self, kept: np.ndarray) -> Self:
        return replace(self, places=self.places.filter(kept))

    def null_count(self) -> int:
        return self.places.null_count()

    def is_not_null(self) -> pl.Series:
        return self.places.is_not_null()


Held = pl.Series | Stepped


def lightened(column: Column) -> tuple[Column, Held]:
    """The column as float32 if that keeps its digits, which are at most six, and its values in the least memory."""
    if column.values.dtype != pl.Float64 or len(column.values) <= _LONG_COLUMN:
        return column, column.values
    floats = as_floats(column.values)
    largest = max(np.nanmax(floats), -np.nanmin(floats))
    if not 1e-20 < largest < 1e6:
        return column, column.values
    unit = 10.0 ** (5 - math.floor(math.log10(largest)))
    digits = np.rint(floats * unit)
    if (np.abs(floats * unit - digits) > 1e-6).any():
        return column, column.values
    column = replace(column, values=column.values.cast(pl.Float32), spelling=column.spelling | {"float32": True})
    return column, _stepped(column.values, digits, unit)


def _stepped(values: pl.Series, digits: np.ndarray, unit: float) -> Held:
    lowest = np.nanmin(digits)
    offsets = np.nan_to_num(digits - lowest).astype(np.int32)
    step = int(np.gcd.reduce(np.flatnonzero(np.bincount(offsets)))) or 1
    if (last := offsets.max() // step) >= _MAX_STEPS:
        return values
    grid = pl.Series(values.name, ((lowest + step * np.arange(last + 1)) / unit).astype(np.float32))
    places = pl.Series((offsets // step).astype(np.min_scalar_type(last)))
    stepped = Stepped(grid, places.set(values.is_null(), None) if values.has_nulls() else places)
    return stepped if stepped[:].equals(values) else values


def rounded_like(values: pl.Series, spelling: Mapping[str, Any]) -> pl.Series:
    """A later file's numbers, rounded as `lightened` rounded the fit's, so that equal rows get equal results."""
    return values.cast(pl.Float64).clip(-1e38, 1e38).cast(pl.Float32) if spelling.get("float32") else values
