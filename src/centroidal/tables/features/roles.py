"""The registry of column roles: how each is detected, read, encoded and shown."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import polars as pl

from centroidal.tables.cells import meanings
from centroidal.tables.cells.table import Table, WrongKindError, trusted
from centroidal.tables.features.base import Feature, Spelling
from centroidal.tables.features.categorical import CategoryFeature
from centroidal.tables.features.circular import CycleFeature, PlaceFeature
from centroidal.tables.features.numeric import NumberFeature, OrderedFeature
from centroidal.tables.features.vectors import VectorFeature, holds_vectors, read_vectors
from centroidal.tables.parsing import hints
from centroidal.tables.parsing.categories import MAX_CATEGORIES, as_words
from centroidal.tables.parsing.columns import SAMPLE, Column
from centroidal.tables.parsing.floats import as_floats, as_moments
from centroidal.tables.parsing.numbers import is_whole
from centroidal.tables.parsing.placeholders import without_placeholders
from centroidal.tables.parsing.places import PLACE
from centroidal.wording import quoted

_SERIAL_EPOCH = 25_569  # a spreadsheet's number for the first day of 1970


@dataclass(frozen=True)
class Role:
    """A column whose role has no `feature` is left out.

    `read` turns the column as first typed into one whose kind is the role's name, given the spelling of the fit if
    there was one. Its values may be nested, and its spelling names the `partners`: any other columns that they hold.
    """

    detect: Callable[[Table, str, Column], bool]
    feature: type[Feature] | None = None
    read: Callable[[Table, str, Column, Spelling], Column] = lambda table, name, column, like: column
    dtype: Any = pl.Float64  # of a column in which every value is missing
    has_placeholders: bool = False


def role_of(table: Table, name: str, column: Column) -> str:
    return next(role for role, own in reversed(ROLES.items()) if own.detect(table, name, column))


def read_as(role: str, table: Table, name: str, column: Column, like: Spelling | None = None) -> Column:
    """The column in this role, or of the kind "empty"."""
    column = ROLES[role].read(table, name, column, like or {})
    if column.kind not in (role, "empty"):
        wanted, example = role.replace("ry", "rie") + "s", quoted(column.values.drop_nulls()[0])
        raise WrongKindError(f"Column {quoted(name)} must hold {wanted}, but it has values such as {example}.")
    return trusted(name, column)


def read_like(role: str, table: Table, name: str, spelling: Spelling) -> Column:
    """The column in this role, read as the one with this `spelling` was."""
    column = read_as(role, table, name, table.column(name, like=spelling), spelling)
    if "placeholders" not in spelling or column.kind == "empty":
        return column
    return without_placeholders(column, name, spelling, table.options.placeholders)


def all_missing(role: str, n: int) -> pl.Series:
    return pl.Series(dtype=ROLES[role].dtype).clear(n)


def _as_numbers(table: Table, name: str, column: Column, _: Spelling) -> Column:
    return column if column.kind == "number" else table.column(name, like={"kind": "number"})


def _as_dates(table: Table, name: str, column: Column, _: Spelling) -> Column:
    column = column if column.kind == "date" else table.column(name, like={"kind": "date"})
    if column.kind != "number" or not column.values.cast(pl.Float64).is_between(1, 1e5).all():
        return column
    moments = as_moments(as_floats(column.values.fill_null(0)) - _SERIAL_EPOCH).set(column.values.is_null(), None)
    return replace(column, kind="date", values=moments.cast(pl.Date) if is_whole(column.values) else moments)


def _as_categories(table: Table, name: str, column: Column, _: Spelling) -> Column:
    values = column.values
    if column.kind in ("empty", "other"):
        return column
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


def _is_category(table: Table, name: str, column: Column) -> bool:
    return column.kind == "category" or (column.kind == "number" and hints.is_code(name, column.values))


def _is_date(table: Table, name: str, column: Column) -> bool:
    return column.kind == "date" or (column.kind == "number" and hints.is_serial_day(name, column.values))


def _is_text(table: Table, name: str, column: Column) -> bool:
    return column.kind == "text" or (column.kind == "category" and hints.role_of_words(name) == "text")


def _is_id(table: Table, name: str, column: Column) -> bool:
    values = column.values
    if column.kind == "number" and not _is_date(table, name, column):
        is_first = name == table.names[0] and len(table.names) > 1
        return hints.is_id(name, values, is_first, partial(_is_measure, table, name, values))
    if column.kind == "category" and 2 < values.count() <= MAX_CATEGORIES and values.drop_nulls().is_unique().all():
        return True  # the names in a short table
    if column.kind in ("category", "text") and (role := hints.role_of_words(name)):
        return role == "id"
    is_word = column.kind == "category" and "answers" not in column.spelling
    return column.kind == "code" or (is_word and hints.names_people(name, values))


def _is_measure(table: Table, name: str, values: pl.Series) -> bool:
    """An amount is written with marks, or rises and falls with another column. An account number does neither."""
    cells = table.cells_of(name).head(SAMPLE)
    if cells.dtype == pl.String and cells.str.contains(r"[\p{Sc},.]").any():
        return True
    first = next(table.blocks()).head(SAMPLE)
    ranks = values.head(len(first)).rank()
    others = (
        own.cast(pl.Float64, strict=False)
        for own in first
        if own.name != name and (own.dtype == pl.String or own.dtype.is_numeric())
    )
    pairs = (pl.DataFrame({"own": ranks, "other": own.rank()}).drop_nulls() for own in others)
    return any(
        abs(np.nan_to_num(own.select(pl.corr("own", "other")).item() or 0)) > 0.3 + 3 / len(own) ** 0.5
        for own in pairs
        if len(own)
    )


# Where several roles suit a column, the last is taken.
ROLES: dict[str, Role] = {
    "number": Role(lambda table, name, column: True, NumberFeature, _as_numbers, has_placeholders=True),
    "category": Role(_is_category, CategoryFeature, _as_categories, pl.Enum([])),
    "date": Role(_is_date, NumberFeature, _as_dates, has_placeholders=True),
    "ordered": Role(meanings.is_ordered, OrderedFeature, meanings.read_ordered, pl.Enum([])),
    "text": Role(_is_text),
    "id": Role(_is_id),
    "ignored": Role(lambda table, name, column: column.kind in ("empty", "other")),
    "vector": Role(holds_vectors, VectorFeature, read_vectors),
    "cycle": Role(meanings.is_clock, CycleFeature, meanings.read_cycle),
    # Two columns make a place only if the options leave both alike, so the selection pairs them.
    "place": Role(lambda table, name, column: False, PlaceFeature, meanings.read_place, PLACE),
}
