"""Cut the data rows out of a grid and name their columns, in one pass that holds only a block or two at a time."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Protocol

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells import Block, PackedCells, line_counts, numbers_from
from centroidal.tables.delimited import Grid
from centroidal.tables.footer import MOST_FOOTER_ROWS, count_footer, is_interruption
from centroidal.tables.header import find_top, headings
from centroidal.tables.missing import PADDING
from centroidal.tables.names import distinct_names
from centroidal.tables.options import ReadOptions
from centroidal.wording import counted, quoted

_SKIPPED_SHOWN = 4


class Shelf(Protocol):
    """Where blocks are put as they are read: a list, or a file."""

    def append(self, block: Block, /) -> None: ...

    def __getitem__(self, at: int, /) -> Block: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Layout:
    """What is known only after the last block. `names` maps the shelved blocks' columns to the table's."""

    names: dict[str, str]
    lines: dict[str, int]
    separator: str | None = None
    notes: list[str] = field(default_factory=list)


def shelve_rows(grid: Grid, options: ReadOptions, shelf: Shelf) -> Layout:
    return _Pass(grid, options, shelf).run()


class _Pass:
    def __init__(self, grid: Grid, options: ReadOptions, shelf: Shelf) -> None:
        self.grid, self.options, self.shelf = grid, options, shelf
        self.top = find_top(grid, options.header_row)
        self.header = headings(grid, self.top)
        lengths = [len(row) for row in grid.head if row]
        self.width = max(sorted(set(lengths)), key=lengths.count) if self.header is None else len(self.header)
        self.headings = list(self.header or [""] * self.width) or [""]
        self.headings[0] = re.sub(r"^# (?!of )(?=\S)", "", self.headings[0])  # NumPy writes its header as a comment.
        self.kept = {at for at, heading in enumerate(self.headings) if heading.strip()}
        self.n_skipped, self.skipped = 0, dict[int, str]()
        self.n_data = self.n_header = self.n_empty = 0

    def run(self) -> Layout:
        # The last rows wait until it is known whether they end the file, with enough above them to judge a footer.
        n_reserved = max(MOST_FOOTER_ROWS, self.options.footer_rows or 0) + 2
        waiting: list[tuple[pl.DataFrame, pl.Series]] = []
        for rows in self._below_header():
            waiting.append(rows)
            while sum(len(cells) for cells, _ in waiting[1:]) >= n_reserved:
                self._shelve(*waiting.pop(0))
        if waiting:
            cells = pl.concat([cells for cells, _ in waiting], how="diagonal")
            numbers = pl.concat([numbers for _, numbers in waiting])
            n_footer = self.options.footer_rows
            end = max(0, len(cells) - (count_footer(cells, numbers, self._shelved) if n_footer is None else n_footer))
            self._skip(cells[end:], numbers[end:])
            for block, _ in waiting:
                length = min(len(block), end)
                self._shelve(block.head(length), numbers.head(length))
                numbers, end = numbers[length:], end - length
        kept = sorted(self.kept)
        names = distinct_names(self.headings[at] for at in kept)
        lines = line_counts(self.n_data, self.n_header, self.n_empty, self.n_skipped)
        return Layout(dict(zip(map(str, kept), names, strict=True)), lines, self.grid.separator, self._notes())

    def _below_header(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        first = 1
        for cells in self.grid.blocks:
            numbers = numbers_from(first, len(cells))
            has_content = ~_is_blank(cells)
            self.n_empty += len(cells) - int(has_content.sum())
            if first <= self.top.first_data:
                naming = [at + 1 for at in (self.top.header, self.top.groups) if at is not None]
                is_title = has_content & (numbers <= self.top.first_data) & ~numbers.is_in(naming)
                self.n_header += int((has_content & numbers.is_in(naming)).sum())
                self._skip(cells.filter(is_title), numbers.filter(is_title))
            first += len(cells)
            is_data = has_content & (numbers > self.top.first_data)
            if is_data.any():
                yield _keep(cells, is_data), numbers.filter(is_data)

    def _shelve(self, cells: pl.DataFrame, numbers: pl.Series) -> None:
        if cells.is_empty():
            return
        if (is_skipped := is_interruption(cells, self.header)).any():
            self._skip(cells.filter(is_skipped), numbers.filter(is_skipped))
            cells, numbers = cells.filter(~is_skipped), numbers.filter(~is_skipped)
        for at, column in enumerate(cells):
            if at not in self.kept and (_is_filled(column.head(100)).any() or _is_filled(column).any()):
                if at >= self.width:
                    raise InputError(
                        f"Row {numbers[_is_filled(column).arg_true()[0]]} has more than the table's"
                        f" {counted(self.width, 'cell')}. Quote cells that hold {self.grid.separator!r} and give every"
                        " column a name, or set --separator or --header-row."
                    )
                self.kept.add(at)
        if len(cells):
            self.n_data += len(cells)
            self.shelf.append(Block(PackedCells.of(cells[:, : self.width]), numbers))

    def _shelved(self, columns: list[int]) -> Iterator[pl.DataFrame]:
        for at in range(len(self.shelf)):
            yield PackedCells.joined([self.shelf[at].cells], {str(column): str(column) for column in columns}).whole()

    def _skip(self, cells: pl.DataFrame, numbers: pl.Series) -> None:
        self.n_skipped += len(cells)
        for number, row in zip(numbers.head(_SKIPPED_SHOWN), cells.head(_SKIPPED_SHOWN).rows(), strict=True):
            self.skipped[number] = next(filter(None, row))
        self.skipped = dict(sorted(self.skipped.items())[:_SKIPPED_SHOWN])

    def _notes(self) -> list[str]:
        notes = []
        if self.n_skipped:
            shown = ", ".join(f"{number} ({quoted(cell, 30)})" for number, cell in self.skipped.items())
            more = f" and {self.n_skipped - len(self.skipped):,} more" if self.n_skipped > len(self.skipped) else ""
            notes.append(f"Skipped {counted(self.n_skipped, 'row')} of titles, units, totals or notes: {shown}{more}.")
        if self.header is None and self.options.header_row is None:
            notes.append(
                "The first row is data, so the columns are called column_1 and so on. --header-row overrides that."
            )
        return notes


def _keep(cells: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """Filter rows, without a copy in the usual case that they lie together."""
    at = wanted.arg_true()
    return cells.slice(at[0], len(at)) if at[-1] - at[0] + 1 == len(at) else cells.filter(wanted)


def _is_filled(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars(PADDING + "\x1a") != "").fill_null(False)


def _is_blank(cells: pl.DataFrame) -> pl.Series:
    is_blank = pl.repeat(True, len(cells), eager=True)
    for column in cells:
        suspects = is_blank.arg_true()
        if suspects.is_empty():
            break
        is_blank = is_blank.scatter(suspects, ~_is_filled(column.gather(suspects)))
    return is_blank
