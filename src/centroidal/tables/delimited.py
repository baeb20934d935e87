"""From the bytes of a text file to a grid of cells, with no view yet on which rows are the table."""

import csv
import io
import re
from dataclasses import dataclass
from itertools import islice

import chardet
import clevercsv
import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.options import ReadOptions

MAX_COLUMNS = 10_000
HEAD_ROWS = 200

# Look-alike code pages (cp1250, Mac Roman) are left out: short Western files get taken for them.
_ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252", "cp1251", "cp932", "gb18030", "cp949"]
_SEPARATORS = ",;\t| "
_DIALECT_SAMPLE = 20_000


@dataclass(frozen=True)
class Grid:
    """Every row of a file as text. `head` repeats the first rows at their own lengths, which `cells` pads."""

    cells: pl.DataFrame
    head: list[list[str]]
    separator: str


def decode(data: bytes, encoding: str | None) -> bytes:
    """The file as UTF-8, with plain line ends."""
    encoding = encoding or chardet.detect(data, include_encodings=_ENCODINGS, max_bytes=len(data) + 1)["encoding"]
    if encoding is None:
        raise InputError("This is not a text, Parquet or .npy file. If it is text, name its --encoding.")
    try:
        return io.TextIOWrapper(io.BytesIO(data), encoding).read().removeprefix("\ufeff").encode()
    except (UnicodeError, LookupError) as error:
        raise InputError(f"The file cannot be read as {encoding} ({error}). Name its --encoding.") from None


def split_cells(text: bytes, options: ReadOptions) -> Grid:
    if not text or text.isspace():
        raise InputError("The file is empty.")
    separator = options.separator or _find_separator(text)
    if separator == " ":
        cells = _split_aligned(text)
        return Grid(cells, [list(row) for row in cells.head(HEAD_ROWS).fill_null("").rows()], separator)
    if not _is_strictly_quoted(text, separator):
        text = _requote(text, separator)
    try:
        head = list(islice(_records(text, separator), HEAD_ROWS))
        try:
            cells = _split_strict(text, separator, max(map(len, head)))
        except pl.exceptions.ComputeError:  # a later row is longer
            cells = _split_strict(text, separator, max(map(len, _records(text, separator))))
    except csv.Error as error:
        raise InputError(f"The file cannot be split into cells: {error}.") from None
    return Grid(cells, head, separator)


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Use ct.kmeans.")


def _find_separator(text: bytes) -> str:
    if declared := re.match(rb'"?sep=([ -~\t])"?\n', text):
        return declared[1].decode()
    lines = b"".join(islice(io.BytesIO(text), HEAD_ROWS)).decode().split("\n")
    sample = "\n".join(line for line in lines if line.strip() and not line.startswith(("# ", "```")))
    sample = sample[:_DIALECT_SAMPLE].replace("\0", "")  # CleverCSV rejects NUL.
    dialect = clevercsv.Detector().detect(sample, delimiters=_SEPARATORS) if sample else None
    if dialect is None:
        raise InputError("It is not clear what separates the cells. Say so with --separator.")
    return dialect.delimiter or " "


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


def _requote(text: bytes, separator: str) -> bytes:
    records, strict = _records(text, separator, forgiving=True), io.StringIO()
    writer, last_good_line = csv.writer(strict, delimiter=separator, lineterminator="\n"), 0
    try:
        for record in records:
            writer.writerow(record)
            last_good_line = records.line_num
    except csv.Error:
        raise InputError(
            f"Line {last_good_line + 1} opens a quote that does not close at the end of a cell. Close it, and write"
            ' quotes inside a quoted cell twice ("").'
        ) from None
    return strict.getvalue().encode()


def _split_strict(text: bytes, separator: str, width: int) -> pl.DataFrame:
    check_width(width)
    schema = {str(position): pl.String for position in range(width)}
    return pl.read_csv(text, has_header=False, separator=separator, schema=schema, missing_columns="insert")


def _split_aligned(text: bytes) -> pl.DataFrame:
    """Split at runs of spaces or, where cells hold spaces or are blank, at the gutters between aligned columns."""
    lines = pl.Series(text.decode().split("\n")).str.replace(r"^[-=+ ]*[-=]{3}[-=+ ]*$", "")
    is_comment = lines.str.contains(r"^\s*(#|```)")
    words = lines.str.replace(r"^\s*#", "").str.extract_all(r'"[^"]*"|\S+')
    counts = words.list.len()
    is_content = (counts > 0) & ~is_comment
    if not is_content.any():
        raise InputError("The file has no rows of data.")
    width = counts.filter(is_content).mode().sort()[-1]
    check_width(width)

    is_full = is_content & (counts == width)
    has_number = lines.str.contains(r"(^|\s)[-+]?[0-9][0-9.,eE+-]*(\s|$)")
    has_gutter = is_content & lines.str.contains(r"\S {2,}\S")
    is_ragged = is_content & ~is_full & (has_gutter | has_number)
    is_ragged &= ~lines.str.contains(r"(?i)^\W*(total\b|[0-9]+ rows)")
    # Titles come before the first row that is set in columns.
    is_ragged &= (has_gutter | is_full).cum_sum() > 0
    if is_ragged.any():
        if 2 * has_gutter.sum() > is_content.sum():
            return _split_at_gutters(lines, has_gutter)
        at = is_ragged.arg_true()[0]
        raise InputError(
            f"Line {at + 1} has {counts[at]} cells between spaces, but most lines have {width}. Mark missing cells"
            " with NA and quote cells that hold spaces, or name another --separator."
        )
    # NumPy writes its header as a comment.
    is_split = (counts == width) & (~is_comment | (is_content.cum_sum() == 0))
    names_at = (has_gutter & is_full & ~has_number).arg_true()
    if len(names_at) and not (has_number & is_full).head(names_at[0]).any():
        is_split &= pl.int_range(len(lines), eager=True) >= names_at[0]  # A title may have as many words by chance.
    cell = pl.col("words").list
    return pl.DataFrame({"line": lines, "words": words, "split": is_split}).select(
        pl.when("split")
        .then(cell.get(position, null_on_oob=True).str.strip_chars('"'))
        .otherwise(pl.col("line") if position == 0 else None)
        .alias(str(position))
        for position in range(width)
    )


def _split_at_gutters(lines: pl.Series, has_gutter: pl.Series) -> pl.DataFrame:
    characters = np.array(lines.filter(has_gutter).to_list())
    is_inked = (characters.view(np.uint32).reshape(len(characters), -1) > ord(" ")).any(axis=0)
    spans = [span.span() for span in re.finditer(rb"\x01+(?:\x00\x01+)*", is_inked.tobytes())]
    ends = [start for start, _ in spans[1:]]
    cells = pl.DataFrame(
        lines.str.slice(start, None if end is None else end - start).str.strip_chars().alias(str(position))
        for position, (start, end) in enumerate(zip([0, *ends], [*ends, None], strict=True))
    )
    is_merged = cells.select(pl.any_horizontal(pl.all().str.contains(r"\S {2,}\S"))).to_series()
    if is_merged.any():
        raise InputError(
            f"The columns do not line up at line {is_merged.arg_true()[0] + 1}, and lines differ in their number of"
            " cells. Mark missing cells with NA and quote cells that hold spaces, or name another --separator."
        )
    return cells
