"""What a column's cells mean. The whole column decides, so a few odd cells cannot change its kind."""

from dataclasses import replace

import polars as pl

from centroidal.tables.parsing.categories import as_words, or_flag
from centroidal.tables.parsing.columns import Column, Context
from centroidal.tables.parsing.dates import or_compact_dates, written_dates
from centroidal.tables.parsing.numbers import plain_numbers, stored_numbers, written_numbers
from centroidal.tables.parsing.units import measured, stored_durations

# Eight numbers or more, or four that start with a fraction. Fewer are an interval, a place or some codes.
_NUMBER_LIST = r'^\[(?:(?:[-+0-9.eE" ]+,){7}|[-"0-9 ]*\.(?:[-+0-9.eE" ]+,){3})'


def interpret(cells: pl.Series, context: Context, as_number: bool = False) -> Column:
    """Type one column. With `as_number`, codes such as 007 and columns with many bad cells are numbers too."""
    column = _typed(cells, context, as_number)
    column = column if as_number else or_compact_dates(column, context)
    return or_flag(column, context) if context.like or not as_number else column


def _typed(cells: pl.Series, context: Context, as_number: bool) -> Column:
    dtype = cells.dtype
    if cells.null_count() == len(cells):
        return Column("empty", cells)
    kind = None if as_number else context.like.get("kind")
    if kind in ("category", "text", "code") and dtype != pl.Boolean and not dtype.is_nested():
        return _as_kind(kind, cells, context)
    if dtype.is_numeric() or (as_number and dtype == pl.Boolean):
        return stored_numbers(cells, context)
    if dtype == pl.Duration:
        return stored_durations(cells, context)
    if dtype in (pl.Date, pl.Datetime):
        return Column("date", cells)
    if dtype == pl.Boolean:
        return Column("category", cells)
    if dtype in (pl.Categorical, pl.Enum) and not as_number and kind != "date":
        return as_words(cells.cast(pl.String), context.name)
    if dtype == pl.String and (column := plain_numbers(cells, context)):
        return column
    if dtype not in (pl.String, pl.Categorical, pl.Enum) or (dtype == pl.String and _lists_numbers(cells)):
        return Column("other", cells)
    return _written(cells.cast(pl.String), context, as_number)


def _lists_numbers(cells: pl.Series) -> bool:
    first = cells.drop_nulls().head(20)
    return 2 * first.str.contains(_NUMBER_LIST).sum() > (first != "[]").sum()


def _as_kind(kind: str, cells: pl.Series, context: Context) -> Column:
    if cells.dtype.is_float():  # pandas makes floats of whole numbers with missing values.
        cells = cells.cast(pl.String).str.strip_suffix(".0")
    column = as_words(cells.cast(pl.String), context.name, context.like)
    return replace(column, kind=kind if column.values.count() else "empty")


def _written(cells: pl.Series, context: Context, as_number: bool) -> Column:
    notes = []
    is_date = context.like.get("kind") == "date" and not as_number  # Ruling the others out takes time.
    for read in (written_dates, measured, written_numbers) if is_date else (measured, written_numbers, written_dates):
        found = read(cells, context, as_number)
        if isinstance(found, Column):
            return found
        notes += found
    column = as_words(cells, context.name)
    if column.values.null_count() == len(cells):
        return Column("empty", column.values)
    return replace(column, notes=notes + column.notes)
