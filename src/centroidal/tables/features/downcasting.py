"""Long columns of short decimals as float32. As float64 they would take twice their size in the file."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
import polars as pl

from centroidal.tables.parsing.columns import Column
from centroidal.tables.parsing.floats import as_floats

_LONG_COLUMN = 200_000


def downcast(column: Column) -> Column:
    """A long column as float32, if that keeps its digits, which are at most six."""
    if column.values.dtype != pl.Float64 or len(column.values) <= _LONG_COLUMN:
        return column
    floats = as_floats(column.values)
    largest = max(np.nanmax(floats), -np.nanmin(floats))
    if not 1e-20 < largest < 1e6:
        return column
    digits = floats * 10.0 ** (5 - math.floor(math.log10(largest)))
    if (np.abs(digits - np.rint(digits)) > 1e-6).any():
        return column
    return replace(column, values=column.values.cast(pl.Float32), spelling=column.spelling | {"float32": True})


def rounded_like(values: pl.Series, spelling: Mapping[str, Any]) -> pl.Series:
    """A later file's numbers, rounded as `downcast` rounded the fit's, so that equal rows get equal results."""
    return values.cast(pl.Float64).clip(-1e38, 1e38).cast(pl.Float32) if spelling.get("float32") else values
