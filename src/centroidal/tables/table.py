"""A table's cells as the user gave them, and their meaning on request."""

from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Literal

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.columns import Column, Context, interpret, shown_decimal
from centroidal.tables.missing import PADDING
from centroidal.tables.names import find_name
from centroidal.tables.numbers import parse_numbers, undecorated
from centroidal.tables.options import ReadOptions
from centroidal.tables.wording import quoted

Form = Literal["text", "parquet", "array", "frame"]

_EVIDENCE_ROWS = 5000


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of a file or frame, in order.

    Attributes
    ----------
    cells : DataFrame
        Untouched: text for a text file, the stored types otherwise.
    row_numbers : Series
        Where each row stands in the file, from 1, for messages.
    notes : list of str
        What was skipped or assumed to find the table.
    """

    cells: pl.DataFrame
    row_numbers: pl.Series
    form: Form
    options: ReadOptions
    path: Path | None = None
    separator: str | None = None
    notes: list[str] = field(default_factory=list)

    @cached_property
    def names(self) -> list[str]:
        return self.cells.columns

    def find(self, name: str) -> str:
        return find_name(name, self.names)

    def cells_of(self, name: str) -> pl.Series:
        # Polars takes a name such as * or ^a$ for a pattern, so the user's name stays out of its hands.
        return self.cells.get_column(name).alias("cell")

    def column(self, name: str, as_number: bool = False) -> Column:
        context = Context(name, self.options, self.row_numbers, self._decimal_for)
        return interpret(self.cells_of(name), context, as_number)

    def typed(self) -> tuple[pl.DataFrame, list[str]]:
        """Every column's values, and all the notes on reading them."""
        columns = {name: trusted(name, self.column(name)) for name in self.names}
        notes = self.notes + [note for column in columns.values() for note in column.notes]
        return pl.DataFrame({name: column.values for name, column in columns.items()}), notes

    def _decimal_for(self, mark: str) -> str | None:
        shown = self._shown_decimals
        # Decimal commas go with semicolons or tabs. Elsewhere, the point is the rule unless other columns break it.
        if self.separator in (";", "\t") or (mark == "," and self.separator != "," and shown):
            return next(iter(shown)) if len(shown) == 1 else None
        return "." if "," not in shown and (mark == "." or self.separator == ",") else None

    @cached_property
    def _shown_decimals(self) -> set[str]:
        shown = set()
        for name in self.names:
            cells = self.cells_of(name).head(_EVIDENCE_ROWS)
            if cells.dtype != pl.String:
                continue
            bare = undecorated(cells.str.strip_chars(PADDING))
            readings = {mark: parse_numbers(bare, mark) for mark in ".,"}
            if (mark := shown_decimal(readings)) and 2 * readings[mark].count() > cells.count():
                shown.add(mark)
        return shown


def trusted(name: str, column: Column) -> Column:
    """The column, unless its values are in doubt."""
    if column.doubt:
        raise InputError(f"Column {quoted(name)} {column.doubt}")
    return column
