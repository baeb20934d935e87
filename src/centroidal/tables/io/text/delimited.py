"""From the text of a file to a grid of cells, a block at a time, with no view yet on which rows are the table."""

import csv
import io
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import chain, islice
from typing import Self

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.storage import check_width
from centroidal.tables.io.text.aligned import split_aligned
from centroidal.tables.io.text.separators import find_separator
from centroidal.tables.io.text.stray_quotes import StrayQuotes
from centroidal.wording import counted

HEAD_ROWS = 200


@dataclass(frozen=True)
class Grid:
    """Every row of a file as text, in columns called 0, 1 and so on. `blocks` can be read once.

    `head` repeats the first rows at their own lengths, which `blocks` pad. `notes` is complete after the last block.
    """

    blocks: Iterator[pl.DataFrame]
    head: list[list[str]]
    separator: str | None
    notes: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, cells: pl.DataFrame, separator: str | None) -> Self:
        return cls(iter([cells]), [list(row) for row in cells.head(HEAD_ROWS).fill_null("").rows()], separator)


def split_cells(blocks: Iterator[bytes], separator: str | None) -> Grid:
    first, blocks = with_head(blocks)
    if not first or first.isspace():
        raise InputError("The file is empty.")
    separator = separator or find_separator(first)
    if separator == " ":
        return Grid.of(split_aligned(b"".join(blocks)), separator)
    notes: list[str] = []
    strays = StrayQuotes([line.decode().rstrip("\n") for line in islice(io.BytesIO(first), HEAD_ROWS)], separator)
    first, blocks = with_head(_strict_blocks(blocks, strays, notes))
    try:
        head = list(islice(_records(first, separator), HEAD_ROWS))
    except csv.Error as error:
        raise InputError(f"The file cannot be split into cells: {error}.") from None
    width = max(map(len, head))
    return Grid((_split_block(text, separator, width) for text in blocks), head, separator, notes)


def with_head(blocks: Iterator[bytes]) -> tuple[bytes, Iterator[bytes]]:
    """Enough text to hold the first rows, and all the blocks still."""
    taken, n_lines = [], 0
    while n_lines < HEAD_ROWS and (block := next(blocks, None)) is not None:
        taken.append(block)
        n_lines += block.count(b"\n")
    return b"".join(taken), chain(taken, blocks)


def _records(text: bytes, separator: str, forgiving: bool = False) -> "csv.Reader":  # type: ignore[name-defined]
    lines = io.TextIOWrapper(io.BytesIO(text), "utf-8", newline="")
    return csv.reader(lines, delimiter=separator, skipinitialspace=forgiving, strict=True)


def _is_strictly_quoted(text: bytes, separator: str) -> bool:
    """Polars is only defined on RFC 4180 quoting, which 5" nails and a space before a quoted cell both break."""
    if b'"' not in text:
        return True
    mark = f"\\x{ord(separator):02x}"
    cell = rf'(?:"(?:[^"]|"")*"|[^"\n{mark}]*)'
    return bool(pl.Series([text]).cast(pl.String).str.contains(rf"\A{cell}(?:[\n{mark}]{cell})*\z")[0])


def _strict_blocks(blocks: Iterable[bytes], strays: StrayQuotes, notes: list[str]) -> Iterator[bytes]:
    """Blocks of whole rows with strict quoting. A row whose quoted cell runs past a block's end goes into the next."""
    rest, n_lines, separator = b"", 0, strays.separator
    for block in blocks:
        text = strays.escaped(rest + block)
        end = _end_outside_quotes(text)
        if len(text) - end < csv.field_size_limit() and _is_strictly_quoted(text[:end], separator):
            rows, rest = text[:end], text[end:]
        else:
            rows, rest = _requote(text, separator, n_lines)
        n_lines += text.count(b"\n") - rest.count(b"\n")
        if rows:
            yield rows
    if rest:
        rows, unclosed = _requote(rest, separator, n_lines)
        if unclosed:
            raise _unclosed_quote(n_lines + rest.count(b"\n") - unclosed.count(b"\n") + 1)
        yield rows
    if strays.count:
        notes.append(f"Took the quotes in {counted(strays.count, 'row')} as text, because they enclose no cell.")


def _end_outside_quotes(text: bytes) -> int:
    end, is_inside = len(text), b'"' in text and text.count(b'"') % 2
    while is_inside:
        start = text.rfind(b"\n", 0, text.rfind(b'"', 0, end)) + 1
        end, is_inside = start, not text.count(b'"', start, end) % 2
    return end


def _requote(text: bytes, separator: str, lines_before: int) -> tuple[bytes, bytes]:
    """The complete rows with strict quoting, and the lines after them."""
    records, strict = _records(text, separator, forgiving=True), io.StringIO()
    writer, last_good_line = csv.writer(strict, delimiter=separator, lineterminator="\n"), 0
    try:
        for record in records:
            writer.writerow(record)
            last_good_line = records.line_num
    except csv.Error as error:
        if "unexpected end of data" not in str(error):
            raise _unclosed_quote(lines_before + last_good_line + 1) from None
    return strict.getvalue().encode(), b"".join(islice(io.BytesIO(text), last_good_line, None))


def _unclosed_quote(line: int) -> InputError:
    return InputError(
        f"Line {line} opens a quote that does not close at the end of a cell. Close it, and write quotes inside a"
        ' quoted cell twice ("").'
    )


def _split_block(text: bytes, separator: str, width: int) -> pl.DataFrame:
    try:
        return _split_strict(text, separator, width)
    except pl.exceptions.ComputeError:  # a row is longer than the first ones
        try:
            return _split_strict(text, separator, max(map(len, _records(text, separator))))
        except (csv.Error, pl.exceptions.ComputeError) as error:
            raise InputError(f"The file cannot be split into cells: {error}.") from None


def _split_strict(text: bytes, separator: str, width: int) -> pl.DataFrame:
    check_width(width)
    schema = {str(position): pl.String for position in range(width)}
    # A full row goes first: Polars judges the width by that row, and passes over blank lines or unpacks data there.
    text = f"{separator * (width - 1) or '0'}\n".encode() + text
    return pl.read_csv(text, has_header=False, separator=separator, schema=schema).slice(1)
