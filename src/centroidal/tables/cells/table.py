"""A table's cells as the user gave them, and their meaning on request."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Literal

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.frames import ArrayCells
from centroidal.tables.cells.names import find_name
from centroidal.tables.cells.storage import PackedCells, StoredCells
from centroidal.tables.parsing.columns import Column, Context
from centroidal.tables.parsing.inference import interpret
from centroidal.tables.parsing.missing import PADDING
from centroidal.tables.parsing.numbers import both_readings, shown_decimal, undecorated
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import quoted

Form = Literal["text", "parquet", "arrow", "array", "frame", "workbook", "json"]

_EVIDENCE_ROWS = 5000


class WrongKindError(InputError):
    """A column's cells do not suit its role."""


@dataclass(frozen=True, eq=False)
class Table:
    """The data rows of a file or frame, in order.

    Attributes
    ----------
    store : PackedCells, StoredCells or ArrayCells
        Untouched: text for a text file, the stored types otherwise.
    row_numbers : Series
        Where each row stands in the file, from 1, for messages.
    notes : list of str
        What was skipped or assumed to find the table.
    lines : dict
        What became of the whole input's records, the same in every chunk. `header`, `data`, `empty` and `skipped` add
        up to `total`.
    """

    store: PackedCells | StoredCells | ArrayCells
    row_numbers: pl.Series
    form: Form
    options: ReadOptions
    path: Path | None = None
    separator: str | None = None
    notes: list[str] = field(default_factory=list)
    lines: dict[str, int] = field(default_factory=dict)

    @cached_property
    def names(self) -> list[str]:
        return self.store.names

    @property
    def n_rows(self) -> int:
        return len(self.row_numbers)

    @property
    def cells(self) -> pl.DataFrame:
        """All cells at once, which for text takes 16 bytes a cell. `blocks` and `cells_of` take less."""
        return self.store.whole()

    def unpacked(self) -> "Table":
        """The same table, with its text split into cells once and for all."""
        return replace(self, store=StoredCells(self.cells)) if isinstance(self.store, PackedCells) else self

    def blocks(self) -> Iterator[pl.DataFrame]:
        """The cells in order, a few megabytes at a time."""
        return self.store.blocks()

    def find(self, name: str) -> str:
        return find_name(name, self.names)

    def cells_of(self, name: str) -> pl.Series:
        return self.store.column(name)

    def column(self, name: str, as_number: bool = False, like: Mapping[str, Any] | None = None) -> Column:
        """Type a column. `like` is the `spelling` of the same column in an earlier file.

        That sets its kind, and settles what this file, which may have a single row, leaves open.
        """
        like = like or {}
        column = interpret(self.cells_of(name), self.context(name, like), as_number or like.get("kind") == "number")
        spelling = {"kind": column.kind, **column.spelling}
        if column.kind == "number":
            # Whole numbers show no mark, but the next file's 1.234 will follow this file's custom.
            decimal = spelling.get("decimal") or self.options.decimal or self._only_decimal
            spelling |= {"decimal": decimal, "separator": self.separator} if decimal else {}
        return replace(column, spelling=spelling)

    def context(self, name: str, like: Mapping[str, Any] | None = None) -> Context:
        like = like or {}
        return Context(name, self.options, self.row_numbers, partial(self._decimal_for, like), like)

    def typed(self) -> tuple[pl.DataFrame, list[str]]:
        """Every column's values, and all the notes on reading them."""
        columns = {name: trusted(name, interpret(self.cells_of(name), self.context(name))) for name in self.names}
        notes = self.notes + [str(note) for column in columns.values() for note in column.notes]
        return pl.DataFrame({name: column.values for name, column in columns.items()}), notes

    def _decimal_for(self, like: Mapping[str, Any], mark: str) -> str | None:
        shown = self._shown_decimals
        # A file with another separator was saved by another program, or with other settings.
        earlier = like.get("decimal") if like.get("separator") == self.separator else None
        if earlier in (".", ",") and (earlier in shown or not shown):
            return earlier
        # Decimal commas go with semicolons or tabs. Elsewhere, the point is the rule unless other columns break it.
        if self.separator in (";", "\t") or (mark == "," and self.separator != "," and shown):
            return self._only_decimal
        return "." if "," not in shown and (mark == "." or self.separator == ",") else None

    @property
    def _only_decimal(self) -> str | None:
        return next(iter(self._shown_decimals)) if len(self._shown_decimals) == 1 else None

    @cached_property
    def _shown_decimals(self) -> set[str]:
        shown: set[str] = set()
        for column in next(self.blocks()).head(_EVIDENCE_ROWS):
            cells = column.alias("cell")
            if cells.dtype != pl.String or not cells.str.contains("," if "." in shown else "[.,]").any():
                continue
            readings = both_readings(undecorated(cells.str.strip_chars(PADDING)))
            if (mark := shown_decimal(readings)) and 2 * readings[mark].count() > cells.count():
                shown.add(mark)
        return shown


def trusted(name: str, column: Column) -> Column:
    """The column, unless its values are in doubt."""
    if column.doubt:
        raise InputError(f"Column {quoted(name)} {column.doubt}")
    return column
