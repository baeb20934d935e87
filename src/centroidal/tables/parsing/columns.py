"""A typed column, its notes, and what the rest of the file says about it."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import polars as pl

from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import counted, listed, quoted

SAMPLE = 1000  # cells, which settle most questions about a column


@dataclass(frozen=True)
class Note:
    """What was repaired or assumed in a column, as data, so that the notes of many chunks add up to those of one table.

    Notes are shared with the results, so they cite rows by number and quote only what many rows hold. `template`
    follows the column's name, and may hold {cells}, {row} (that of the first) and {values}.
    """

    column: str
    template: str
    count: int = 0
    row: int = 0
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        told = self.template.format(cells=counted(self.count, "cell"), row=self.row, values=listed(self.values, 3))
        return f"Column {quoted(self.column)}{told}"


def merged_notes(notes: Iterable[Note]) -> list[Note]:
    """One note of each kind for a column. The notes come in the order of their rows."""
    merged: dict[tuple[str, str], Note] = {}
    for note in notes:
        if (first := merged.setdefault(key := (note.column, note.template), note)) is not note:
            values = tuple(dict.fromkeys(first.values + note.values))
            merged[key] = replace(first, count=first.count + note.count, values=values)
    return list(merged.values())


@dataclass(frozen=True)
class Column:
    """Typed values, null where missing.

    `notes` say what was repaired. `doubt` says why the values cannot be trusted; it is raised only if the column is
    used, so that an ambiguous column does not stop work on the others. `spelling` says how the cells were read, as
    plain data that quotes no cell, for `Table.column` to read another file alike.
    """

    kind: str  # number, date, category, text, code, empty or other; once it is read in a role, that role
    values: pl.Series
    notes: list[Note] = field(default_factory=list)
    doubt: str | None = None
    spelling: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    """What the rest of the file says about a column.

    `decimal_for(mark)` gives the decimal mark for a column whose only clue is a cell such as 1.234 or 1,234, or None.
    """

    name: str
    options: ReadOptions
    row_numbers: pl.Series
    decimal_for: Callable[[str], str | None]
    like: Mapping[str, Any]

    def first(self, cells: pl.Series, where: pl.Series) -> str:
        at = where.arg_true()[0]
        return f"{quoted(cells[at])} in row {self.row_numbers[at]}"

    def note(self, template: str, where: pl.Series, *values: str) -> list[Note]:
        """A note on these cells, if there are any."""
        rows = self.row_numbers.filter(where)
        return [Note(self.name, template, len(rows), rows[0], values)] if len(rows) else []

    def bad_cells(self, is_bad: pl.Series, expected: str) -> list[Note]:
        return self.note(f" should hold {expected}: took {{cells}} as missing, starting in row {{row}}.", is_bad)


def is_nearly_all(n_good: int, n_present: int) -> bool:
    n_bad = n_present - n_good
    return n_good > n_bad and n_bad <= max(3, n_present // 10)
