"""From the text of a file to a grid of cells, a block at a time, with no view yet on which rows are the table."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, islice
from statistics import mode
from typing import Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.storage import check_width
from centroidal.tables.io.text.aligned import split_aligned
from centroidal.tables.io.text.separators import find_separator
from centroidal.wording import counted

_NUMBER = re.compile(r"\W{0,2}[0-9][0-9.,:/ -]*\W?")
_LINES_AHEAD = 6
_STRETCH = 1 << 19  # bytes
HEAD_ROWS = 200


class StrayQuotes:
    """Rewrites the lines whose quotes quote nothing. `sample` is the file's start, which shows its width.

    Such quotes are part of a cell, as ditto marks are. Taken as quoting, two of them swallow the rows between.
    """

    def __init__(self, sample: list[str], separator: str) -> None:
        self.separator, self.count = separator, 0
        mark = f"\\x{ord(separator):02x}"
        self._cell = re.compile(rf'("| *"(?:[^"]|"")*+" *|[^{mark}]*){mark}')
        plain = rf'(?:"(?:[^"]|"")*"|[^"{mark}][^{mark}]*|)'
        self._sound = rf"^{plain}(?:{mark}{plain})*$"
        self._two_alone = rf'(?:^|{mark})"{mark}(?:.*{mark})?"(?:{mark}|$)'
        self._sample = sample

    @cached_property
    def _width(self) -> int:
        return mode([len(self._cells(line)) for line in self._sample if line.strip()] or [1])

    def escaped(self, text: bytes) -> bytes:
        """`text` starts with a row. In the result, the cells that hold stray quotes are properly quoted."""
        if b'"' not in text or self._width == 1:
            return text
        lines = pl.Series([text]).cast(pl.String).str.split("\n").explode()
        suspects = (~lines.str.contains(self._sound) | lines.str.contains(self._two_alone)).arg_true()
        if suspects.is_empty():
            return text
        rows, resume = lines.to_list(), 0
        for at in suspects:
            if at < resume:
                continue
            cells, end = self._cells(rows[at]), at
            if rows[at].count('"') % 2:
                end = next((later for later in range(at + 1, len(rows)) if rows[later].count('"') % 2), len(rows))
            if len(cells) == self._width and self._are_rows(rows[at : min(end, at + _LINES_AHEAD) + 1], end == at):
                rewritten = self.separator.join(map(_quoted_if_stray, cells))
                self.count += rewritten != rows[at]
                rows[at] = rewritten
            else:
                resume = end + 1
        return "\n".join(rows).encode()

    def _cells(self, line: str) -> list[str]:
        return self._cell.findall(line + self.separator)

    def _are_rows(self, lines: list[str], is_closed: bool) -> bool:
        """Whether the lines that a quote would join are each a row. Prose may have as many commas by chance."""
        rows = [self._cells(line) for line in lines if line.strip()]
        if any(len(row) != self._width for row in rows):
            return False
        if is_closed:
            return self.separator == "\t" or '"' in rows[0]
        numeric = [[bool(_NUMBER.fullmatch(cell)) for cell in column] for column in zip(*rows, strict=True)]
        n_numeric = sum(map(all, numeric))
        if not n_numeric and any(column[0] for column in numeric):
            return False
        signs = n_numeric + ('"' in rows[0]) + (self.separator == "\t")
        return signs * (len(rows) - 1 + bool(self.count)) >= 2


def _quoted_if_stray(cell: str) -> str:
    is_sound = not cell.startswith('"') or re.fullmatch(r'"(?:[^"]|"")*" *', cell)
    return cell if is_sound else '"' + cell.replace('"', '""') + '"'


@dataclass(frozen=True)
class Grid:
    """Every row of a file as text, in columns called 0, 1 and so on. `blocks` can be read once.

    `head` repeats the first rows at their own lengths, which `blocks` pad. `notes` is complete after the last block.
    With each block, `padded` gains the `number` and `length` of its rows that were padded.
    """

    blocks: Iterator[pl.DataFrame]
    head: list[list[str]]
    separator: str | None
    notes: list[str] = field(default_factory=list)
    padded: list[pl.DataFrame] = field(default_factory=list)

    @classmethod
    def of(cls, cells: pl.DataFrame, separator: str | None) -> Self:
        return cls(iter([cells]), [list(row) for row in cells.head(HEAD_ROWS).fill_null("").rows()], separator)


def split_cells(blocks: Iterator[bytes], separator: str | None, n_head: int = HEAD_ROWS) -> Grid:
    first, blocks = with_head(blocks, n_head)
    if not first or first.isspace():
        raise InputError("The file is empty.")
    separator = separator or find_separator(first)
    if separator == " ":
        return Grid.of(split_aligned(b"".join(blocks)), separator)
    notes: list[str] = []
    strays = StrayQuotes([line.decode().rstrip("\n") for line in islice(io.BytesIO(first), HEAD_ROWS)], separator)
    first, blocks = with_head(_strict_blocks(blocks, strays, notes), n_head)
    try:
        head = list(islice(_records(first, separator), n_head))
    except csv.Error as error:
        raise InputError(f"The file cannot be split into cells: {error}.") from None
    padded: list[pl.DataFrame] = []
    return Grid(_split_blocks(blocks, separator, max(map(len, head)), padded), head, separator, notes, padded)


def _split_blocks(
    blocks: Iterable[bytes], separator: str, width: int, padded: list[pl.DataFrame]
) -> Iterator[pl.DataFrame]:
    first = 1
    for text in blocks:
        cells = _split_block(text, separator, width)
        # Polars tells no empty cell from an absent one. Without quotes, the number of separators does.
        if cells[:, -1].has_nulls() and (b'"' in text or _count(text, separator) < len(cells) * (cells.width - 1)):
            rows = pl.DataFrame({"length": _row_lengths(text, separator)}).with_row_index("number", first)
            padded.append(rows.filter(pl.col("length") < cells.width))
        first += len(cells)
        yield cells


def _row_lengths(text: bytes, separator: str) -> np.ndarray:
    """The cells of each row, if the quoting is strict."""
    codes = np.frombuffer(text if text.endswith(b"\n") else text + b"\n", np.uint8)
    marks = codes[(codes == ord(separator)) | (codes == ord("\n")) | (codes == ord('"'))]
    is_quote = marks == ord('"')
    ends = marks[~(np.logical_xor.accumulate(is_quote) | is_quote)]
    return np.diff(np.flatnonzero(ends == ord("\n")), prepend=-1)


def with_head(blocks: Iterator[bytes], n_head: int = HEAD_ROWS) -> tuple[bytes, Iterator[bytes]]:
    """Enough text to hold the first rows, and all the blocks still."""
    taken, n_lines = [], 0
    while n_lines < n_head and (block := next(blocks, None)) is not None:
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
        n_lines += _count(text, "\n") - _count(rest, "\n")
        if rows:
            yield rows
    if rest:
        rows, unclosed = _requote(rest, separator, n_lines)
        if unclosed:
            raise _unclosed_quote(n_lines + rest.count(b"\n") - unclosed.count(b"\n") + 1)
        yield rows
    if strays.count:
        notes.append(f"Took the quotes in {counted(strays.count, 'row')} as text, because they enclose no cell.")


def _count(text: bytes, mark: str) -> int:
    """`bytes.count` takes several times as long, and keeps the other reader waiting."""
    codes = np.frombuffer(text, np.uint8)
    return sum(int(np.count_nonzero(codes[at : at + _STRETCH] == ord(mark))) for at in range(0, len(codes), _STRETCH))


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
