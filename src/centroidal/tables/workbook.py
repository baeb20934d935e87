"""A sheet of an Excel or OpenDocument workbook as a grid of text, so that its table is found as a CSV's is."""

import io
import zipfile

import fastexcel
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells import check_width, with_plain_line_ends
from centroidal.tables.delimited import Grid
from centroidal.tables.missing import PADDING
from centroidal.tables.numbers import both_readings, is_number, reads_either_way, shown_decimal, undecorated
from centroidal.tables.options import ReadOptions
from centroidal.wording import listed, quoted

_SURVEYED_ROWS = 1000


def sheet_grid(data: bytes, options: ReadOptions, most_unpacked: int) -> tuple[Grid, list[str]]:
    """The sheet that was asked for or else the first that holds a table, and a note if there was a choice."""
    try:
        if data.startswith(b"PK") and _unpacked_size(data) > most_unpacked:
            raise InputError(f"It unpacks to more than {most_unpacked >> 30} GiB. Save the table as CSV.")
        book = fastexcel.read_excel(data)
        name, notes = _choose(book) if options.sheet is None else (_find(book.sheet_names, options.sheet), [])
        return Grid.of(_cells(book, name, options.decimal), None), notes
    except (fastexcel.FastExcelError, zipfile.BadZipFile):
        raise InputError(
            "This is a damaged workbook, one with a password, or another kind of archive. Save the table as an"
            " unprotected .xlsx or CSV file."
        ) from None


def _unpacked_size(data: bytes) -> int:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return sum(member.file_size for member in archive.infolist())


def _find(names: list[str], wanted: str | int) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names} if isinstance(wanted, str) else {}
    if name := (by_number | by_name).get(str(wanted).strip().casefold()):
        return name
    raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are: {listed(list(map(quoted, names)), 20)}.")


def _choose(book: fastexcel.ExcelReader) -> tuple[str, list[str]]:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0], []
    # Descriptions and summaries have few cells beside the data, and fewer numbers.
    scores = {}
    for name in book.sheet_names:
        sheet = book.load_sheet(name, header_row=None, n_rows=_SURVEYED_ROWS, dtypes="string")
        if sheet.visible == "visible" and sheet.width:
            cells = pl.concat(sheet.to_polars().get_columns()).drop_nulls()
            scores[name] = (int(is_number(cells).sum()) + len(cells) / 10) * sheet.total_height / max(1, sheet.height)
    if not scores:
        raise InputError("No visible sheet has any cells. Name a hidden one with --sheet.")
    chosen = next(name for name, score in scores.items() if 3 * score >= max(scores.values()))
    others = listed([quoted(name) for name in scores if name != chosen])
    return chosen, [f"Read the sheet {quoted(chosen)}, not {others}. --sheet picks another."] if others else []


def _cells(book: fastexcel.ExcelReader, name: str, decimal: str | None) -> pl.DataFrame:
    def load(dtype: fastexcel.DType) -> pl.DataFrame:
        sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes=dtype)
        check_width(sheet.width)
        return sheet.to_polars()

    text = load("string")
    if text.is_empty():
        raise InputError(f"The sheet {quoted(name)} is empty.")
    # As text, fastexcel rounds numbers to nine decimals. As booleans, it gives null for text that looks like a number.
    columns = [
        (cells.alias("cell"), values.set(flags.is_null() | cells.is_in(["true", "false"]).fill_null(False), None))
        for cells, values, flags in zip(text, load("float"), load("boolean"), strict=True)
    ]
    marks = [decimal or _decimal_of(cells.filter(values.is_null())) for cells, values in columns]
    spelled = {
        str(at): _written(values, mark or ".", is_mixed="," in marks).fill_null(_without_filler(cells))
        for at, ((cells, values), mark) in enumerate(zip(columns, marks, strict=True))
    }
    return with_plain_line_ends(pl.DataFrame(spelled))


def _decimal_of(text: pl.Series) -> str | None:
    return shown_decimal(both_readings(undecorated(text.drop_nulls().str.strip_chars(PADDING))))


def _written(values: pl.Series, decimal: str, is_mixed: bool) -> pl.Series:
    """True numbers in full, with the decimal mark of those that their column stores as text."""
    text = values.cast(pl.String).str.strip_suffix(".0").str.replace(".", decimal, literal=True)
    # A fourth decimal keeps a true 1.234 from being read as thousands.
    return (text + "0").zip_with(reads_either_way(text), text) if is_mixed else text


def _without_filler(text: pl.Series) -> pl.Series:
    """A date cell comes with midnight, and a time cell with the calendar's day zero."""
    return text.str.replace(r"^1899-12-3[01] ([0-9:.]{8,})$|^([0-9]{4}-[0-9]{2}-[0-9]{2}) 00:00:00$", "${1}${2}")
