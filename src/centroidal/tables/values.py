"""A column's values in the role that it was given: numbers, dates, or categories as an Enum."""

from dataclasses import replace
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.columns import Column, as_words
from centroidal.tables.hints import is_whole
from centroidal.tables.table import Table, trusted
from centroidal.wording import quoted

_EPOCH = datetime(1970, 1, 1)
_SERIAL_EPOCH = 25_569  # a spreadsheet's number for that day
_TICKS_A_DAY = {"ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


class WrongKindError(InputError):
    """A column's cells do not suit its role."""


def read_as(role: str, table: Table, name: str, column: Column | None = None) -> Column:
    """The column in this role, or of the kind "empty". `column` is how it was first read, if it has been."""
    if column is None or (role in ("number", "date") and column.kind != role):
        column = table.column(name, like={"kind": role})
    if column.kind == "empty":
        return column
    if role == "category" and column.kind != "other":
        return _as_categories(table, name, column)
    if role == "date" and column.kind == "number" and column.values.cast(pl.Float64).is_between(1, 1e5).all():
        moments = (
            ((column.values.cast(pl.Float64) - _SERIAL_EPOCH) * _TICKS_A_DAY["us"])
            .cast(pl.Int64)
            .cast(pl.Datetime("us"))
        )
        column = replace(column, kind="date", values=moments.cast(pl.Date) if is_whole(column.values) else moments)
    if column.kind != role:
        wanted, example = role.replace("ry", "rie") + "s", quoted(column.values.drop_nulls()[0])
        raise WrongKindError(f"Column {quoted(name)} must hold {wanted}, but it has values such as {example}.")
    return trusted(name, column)


def _as_categories(table: Table, name: str, column: Column) -> Column:
    values = column.values
    if column.kind == "number" and not column.notes and not column.doubt:
        # Through the numbers, so that 1 and 1.0 are one category, and 2 comes before 10.
        levels = values.drop_nulls().unique().sort()
        names = levels.cast(pl.String).str.strip_suffix(".0")
        values = values.replace_strict(levels, names, default=None, return_dtype=pl.Enum(names))
        return replace(column, kind="category", values=values)
    if column.kind in ("number", "date"):
        column = as_words(table.cells_of(name).cast(pl.String), name)
    words = column.values.cast(pl.String)
    values = words.cast(pl.Enum(words.unique().drop_nulls().sort()))
    return Column("category", values, column.notes, spelling=column.spelling | {"kind": "category"})


def as_floats(values: pl.Series) -> np.ndarray:
    """Numbers as they are and dates as days since 1970, with NaN for a gap."""
    # NumPy converts, since each call of Polars costs more than a block's arithmetic.
    floats = (values if values.dtype.is_numeric() else values.to_physical()).to_numpy().astype(np.float64, copy=False)
    return floats / _TICKS_A_DAY[values.dtype.time_unit] if isinstance(values.dtype, pl.Datetime) else floats


def as_moments(days: np.ndarray) -> pl.Series:
    return pl.Series(np.rint(days * _TICKS_A_DAY["us"]).astype(np.int64)).cast(pl.Datetime("us"))


def day_of(as_of: date | str) -> float:
    try:
        return float(date.fromisoformat(str(as_of)[:10]).toordinal() - _EPOCH.toordinal())
    except ValueError:
        raise InputError(f"--as-of must be latest or a date such as 2026-04-30, not {as_of!r}.") from None


def written_day(day: float) -> str:
    return (_EPOCH + timedelta(days=min(max(day, -719_162), 2_932_896))).date().isoformat()  # the years 1 to 9999
