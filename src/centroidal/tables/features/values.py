"""A column's values in the role that it was given: numbers, dates, or categories as an Enum."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.table import Table, trusted
from centroidal.tables.parsing.categories import as_words
from centroidal.tables.parsing.columns import Column
from centroidal.tables.parsing.floats import as_floats, as_moments
from centroidal.tables.parsing.numbers import is_whole
from centroidal.tables.parsing.placeholders import without_placeholders
from centroidal.wording import quoted

_SERIAL_EPOCH = 25_569  # a spreadsheet's number for the first day of 1970


class WrongKindError(InputError):
    """A column's cells do not suit its role."""


def read_like(role: str, table: Table, name: str, spelling: Mapping[str, Any]) -> Column:
    """The column in this role, read as the one with this `spelling` was."""
    column = read_as(role, table, name, table.column(name, like=spelling))
    if "placeholders" not in spelling or column.kind == "empty":
        return column
    return without_placeholders(column, name, spelling, table.options.placeholders)


def read_as(role: str, table: Table, name: str, column: Column | None = None) -> Column:
    """The column in this role, or of the kind "empty". `column` is how it was first read, if it has been."""
    if column is None or (role in ("number", "date") and column.kind != role):
        column = table.column(name, like={"kind": role})
    if column.kind == "empty":
        return column
    if role == "category" and column.kind != "other":
        return _as_categories(table, name, column)
    if role == "date" and column.kind == "number" and column.values.cast(pl.Float64).is_between(1, 1e5).all():
        moments = as_moments(as_floats(column.values.fill_null(0)) - _SERIAL_EPOCH).set(column.values.is_null(), None)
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
        answers = {"answers": ["1", "0"]} if names.to_list() == ["0", "1"] else {}
        return replace(column, kind="category", values=values, spelling=column.spelling | answers)
    if column.kind in ("number", "date"):
        column = as_words(table.cells_of(name).cast(pl.String), name)
    words = column.values.cast(pl.String)
    values = words.cast(pl.Enum(words.unique().drop_nulls().sort()))
    return Column("category", values, column.notes, spelling=column.spelling | {"kind": "category"})
