"""Cut the data rows out of a grid and name their columns, in one pass that holds only a block or two at a time."""

import math
import re
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from typing import Any, Protocol

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names, unguarded
from centroidal.tables.cells.storage import Block, PackedCells, line_counts, numbers_from
from centroidal.tables.io.text.delimited import Grid
from centroidal.tables.io.text.header import find_top, headings
from centroidal.tables.io.text.joins import Joins
from centroidal.tables.io.text.totals import Totals
from centroidal.tables.parsing.missing import PADDING
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import counted, listed, option

_NOTE = r"(?i)^(?:#|```|\*|©|\(?\d+ (?:rows?|records?)\b|(?:source|notes?|generated|exported|total|end of)\b)|: "
MAX_FOOTER_ROWS = 20

_BLANK = PADDING + "\x1a"


class BlockStore(Protocol):
    """Where blocks are put as they are read: a list, or a file."""

    def append(self, block: Block, /) -> None: ...

    def __getitem__(self, at: int, /) -> Block: ...

    def __setitem__(self, at: int, block: Block, /) -> None: ...

    def __delitem__(self, at: int, /) -> None: ...

    def __len__(self) -> int: ...


@dataclass(frozen=True)
class Layout:
    """What is known only after the last block. `names` maps the stored blocks' columns to the table's."""

    names: dict[str, str]
    lines: dict[str, int]
    separator: str | None = None
    notes: list[str] = field(default_factory=list)


def store_rows(grid: Grid, options: ReadOptions, store: BlockStore) -> Layout:
    return _Pass(grid, options, store).run()


def skipped_note(numbers: list[int], kinds: str) -> list[str]:
    """Notes are shared, so they quote no cell."""
    return [f"Skipped {counted(len(numbers), 'row')} of {kinds}: {listed(list(map(str, numbers)))}."] if numbers else []


class _Pass:
    def __init__(self, grid: Grid, options: ReadOptions, store: BlockStore) -> None:
        self.grid, self.options, self.store = grid, options, store
        self.top = find_top(grid, options.header_row)
        self.header = headings(grid, self.top)
        lengths = [len(row) for row in grid.head if row]
        self.width = max(sorted(set(lengths)), key=lengths.count) if self.header is None else len(self.header)
        self.headings = list(self.header or [""] * self.width) or [""]
        self.headings[0] = re.sub(r"^# (?!of )(?=\S)", "", self.headings[0])  # NumPy writes its header as a comment.
        self.kept = {at for at, heading in enumerate(self.headings) if heading.strip()}
        self.skipped: list[int] = []
        self.short = pl.Series(dtype=pl.Int64)  # the numbers of the rows that end before the last named column
        first_row = next(filter(any, grid.head[self.top.first_data :]), [])
        self.joins, self.totals = Joins(self.header or [], first_row), Totals()
        self.n_data = self.n_header = self.n_empty = 0

    def run(self) -> Layout:
        # The last rows wait until it is known whether they end the file, with enough above them to judge a footer.
        n_reserved = max(MAX_FOOTER_ROWS, self.options.footer_rows or 0) + 2
        waiting: list[tuple[pl.DataFrame, pl.Series]] = []
        with _in_background(self._store_block) as store_block:
            for rows in self._below_header():
                waiting.append(rows)
                while sum(len(cells) for cells, _ in waiting[1:]) >= n_reserved:
                    store_block(*waiting.pop(0))
        n_footer = self.options.footer_rows
        if waiting:
            cells = pl.concat([cells for cells, _ in waiting], how="diagonal")
            numbers = pl.concat([numbers for _, numbers in waiting])
            n_footer = count_footer(cells, numbers, self.kept) if n_footer is None else n_footer
            end = max(0, len(cells) - n_footer)
            self.skipped.extend(numbers[end:])
            for block, _ in waiting:
                length = min(len(block), end)
                self._store_block(block.head(length), numbers.head(length))
                numbers, end = numbers[length:], end - length
        if self.n_data and self.width > 1 and self.options.totals != "keep":
            self._remove_totals(n_footer or 0)
        kept = sorted(self.kept)
        names = distinct_names(unguarded(self.headings[at]) for at in kept)
        lines = line_counts(self.n_data, self.n_header, self.n_empty, len(self.skipped))
        return Layout(dict(zip(map(str, kept), names, strict=True)), lines, self.grid.separator, self._notes())

    def _below_header(self) -> Iterator[tuple[pl.DataFrame, pl.Series]]:
        first, n_named = 1, max(self.kept, default=self.width - 1) + 1
        for cells in self.grid.blocks:
            numbers = numbers_from(first, len(cells))
            has_content = ~_is_blank(cells)
            self.n_empty += len(cells) - int(has_content.sum())
            if first <= self.top.first_data:
                naming = [at + 1 for at in (self.top.header, self.top.groups) if at is not None]
                is_title = has_content & (numbers <= self.top.first_data) & ~numbers.is_in(naming)
                self.n_header += int((has_content & numbers.is_in(naming)).sum())
                self.skipped.extend(numbers.filter(is_title))
            first += len(cells)
            is_data = has_content & (numbers > self.top.first_data)
            if self.grid.padded:
                short = self.grid.padded.pop().filter(pl.col("length") < n_named)["number"].cast(pl.Int64)
                self.short.append(short.filter(short.is_in(numbers.filter(is_data).cast(pl.Int64).implode())))
            if is_data.any():
                yield _keep(cells, is_data), numbers.filter(is_data)

    def _store_block(self, cells: pl.DataFrame, numbers: pl.Series) -> None:
        if cells.is_empty():
            return
        cells, is_header = self.joins.aligned(cells, numbers)
        if is_header.any():
            self.skipped.extend(numbers.filter(is_header))
            cells, numbers = cells.filter(~is_header), numbers.filter(~is_header)
        for at, column in enumerate(cells):
            if at not in self.kept and _has_content(column):
                if at >= self.width:
                    raise InputError(
                        f"Row {numbers[_is_filled(column).arg_true()[0]]} has more than the table's"
                        f" {counted(self.width, 'cell')}. Quote cells that hold {self.grid.separator!r} and give every"
                        f" column a name, or set {option('separator')} or {option('header_row')}."
                    )
                self.kept.add(at)
        if len(cells):
            self.n_data += len(cells)
            packed = PackedCells.of(cells[:, : self.width])
            self.totals.watch(cells[:, min(self.kept, default=0) : self.width], numbers, packed)
            self.store.append(Block(packed, numbers))

    def _remove_totals(self, n_footer: int) -> None:
        store, options = self.store, self.options
        blocks = (store[at] for at in range(len(store)))
        totals = self.totals.row_numbers(blocks, n_footer, options.footer_rows is not None, options.totals == "skip")
        for at in reversed(range(len(store) if totals else 0)):
            cells, numbers = store[at]
            is_data = ~numbers.is_in(totals)
            if not is_data.any():
                del store[at]
            elif not is_data.all():
                store[at] = Block(PackedCells.of(cells.whole().filter(is_data)), numbers.filter(is_data))
        self.skipped += totals
        self.n_data -= len(totals)

    def _notes(self) -> list[str]:
        notes = [*self.grid.notes, *skipped_note(sorted(self.skipped), "titles, units, totals or notes")]
        # Below a header of fewer names, rows are meant to be shorter.
        is_data = ~self.short.is_in(self.skipped) & (self.short < min(self.joins.reordered, default=math.inf))
        if len(short := self.short.filter(is_data)):
            notes.append(
                f"Found too few cells in {counted(len(short), 'row')}, starting in row {short[0]}, and took the last"
                " ones as missing. If an earlier cell was left out, those after it are in the wrong columns."
            )
        if self.joins.reordered:
            rows = listed(list(map(str, self.joins.reordered)))
            notes.append(f"Matched the columns by name below a further header, at row {rows}.")
        if self.header is None and self.options.header_row is None:
            notes.append(
                f"The first row is data, so the columns are called column_1 and so on. {option('header_row')}"
                " overrides that."
            )
        return notes


@contextmanager
def _in_background(work: Callable[..., None]) -> Iterator[Callable[..., None]]:
    """Each call goes on while its caller reads the next block, and ends before the next call begins."""
    running: list[Future[None]] = []

    def finish() -> None:
        if running:
            running.pop().result()

    def start(*arguments: Any) -> None:
        finish()
        running.append(worker.submit(copy_context().run, work, *arguments))

    with ThreadPoolExecutor(1, "centroidal-reader") as worker:
        try:
            yield start if pl.thread_pool_size() > 1 else work
        finally:
            finish()  # Its fault lies earlier in the file than any of the caller's.


def _keep(cells: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """Filter rows, without a copy in the usual case that they lie together."""
    at = wanted.arg_true()
    return cells.slice(at[0], len(at)) if at[-1] - at[0] + 1 == len(at) else cells.filter(wanted)


def _is_filled(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars(_BLANK) != "").fill_null(False)


def _has_content(column: pl.Series) -> bool:
    """The first cell nearly always tells, which spares a wide table a query for each column."""
    is_first_filled = len(column) > 0 and bool((column[0] or "").strip(_BLANK))
    return is_first_filled or _is_filled(column.head(100)).any() or _is_filled(column).any()


def _is_blank(cells: pl.DataFrame) -> pl.Series:
    first = cells.to_series()
    is_blank = ((first < "!") | (first > "~")).fill_null(True)  # Most rows start with a visible letter of ASCII.
    for column in cells:
        suspects = is_blank.arg_true()
        if suspects.is_empty():
            break
        is_blank = is_blank.scatter(suspects, ~_is_filled(column.gather(suspects)))
    return is_blank


def count_footer(cells: pl.DataFrame, row_numbers: pl.Series, used: set[int]) -> int:
    """How many last rows are notes: one text and no value. `used` has the places of the table's columns."""
    end = len(cells)
    if cells.width == 1 and not cells.to_series().head(10).str.contains(r"^\P{L}+$").any():
        return int(cells.item(-1, 0) == "```")  # Among sentences, "Re: my order" is one more.
    while end > max(1, len(cells) - MAX_FOOTER_ROWS):
        row = [(cell or "").strip() for cell in cells.row(end - 1)]
        if not _is_note(row, row_numbers[end - 1] - row_numbers[end - 2] > 1, used):
            break
        end -= 1
    return len(cells) - end


def _is_note(row: list[str], follows_blank_row: bool, used: set[int]) -> bool:
    filled = [at for at, cell in enumerate(row) if cell]
    if len(filled) != 1:
        return False
    at, text = filled[0], row[filled[0]]
    if at > min(used, default=0):
        return follows_blank_row and at not in used
    return bool(re.search(_NOTE, text)) or (follows_blank_row and len(row) > 1 and " " in text)
