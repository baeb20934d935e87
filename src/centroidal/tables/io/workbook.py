"""A sheet of an Excel or OpenDocument workbook as a grid of text, so that its table is found as a CSV's is.

Its XML is read for what calamine does not say: formulas with no result, and OpenDocument's merged cells.
"""

import io
import re
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, datetime, time, timedelta
from functools import reduce
from typing import Any
from xml.etree import ElementTree
from xml.etree.ElementTree import ParseError
from zipfile import ZipFile

import numpy as np
import polars as pl
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

from centroidal.errors import InputError
from centroidal.tables.cells.storage import check_width, with_plain_line_ends
from centroidal.tables.io.text.delimited import Grid
from centroidal.tables.io.text.header import find_top
from centroidal.tables.io.xlsx import PROFILES_SHEET, ROWS_SHEET, SUMMARY_SHEET
from centroidal.tables.parsing.missing import PADDING
from centroidal.tables.parsing.numbers import both_readings, is_number, reads_either_way, shown_decimal, undecorated
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import counted, listed, option, quoted

_SURVEYED_ROWS = 1000
_NUMBERS = (float, int)
_DAY_ZERO = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}  # of a workbook's two calendars
Range = tuple[tuple[int, int], tuple[int, int]]  # the first and last cell, as row and column from 0

_FORMULA_CELL = re.compile(
    rb'<(?:\w+:)?c ([^>]*?)\br="([A-Z]+)([0-9]+)"([^>]*)>\s*<(?:\w+:)?f\b(?:[^>]*/>|[^>]*>[^<]*<[^>]*>)'
    rb"\s*(?:<(?:\w+:)?v(?: [^>/]*)?>([^<]*))?"
)
_TABLE = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"


def sheet_grid(data: bytes, options: ReadOptions, max_unpacked: int) -> Grid:
    """The sheet that was asked for, or else the first that holds a table."""
    try:
        archive = zipfile.ZipFile(io.BytesIO(data)) if data.startswith(b"PK") else None
        if archive and sum(member.file_size for member in archive.infolist()) > max_unpacked:
            raise InputError(f"It unpacks to more than {max_unpacked >> 30} GiB. Save the table as CSV.")
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        name, notes = _choose(book) if options.sheet is None else (_find(book.sheet_names, options.sheet), [])
        if archive and "content.xml" in archive.namelist():
            sheet, merges = _load(book, name), opendocument_merges(archive, name)
        else:
            sheet = _load(book, name, with_merges=True)
            merges = sheet.merged_cell_ranges
        formulas = uncalculated(archive, name) if archive else {}
    except (CalamineError, zipfile.BadZipFile, ParseError, KeyError):
        raise InputError(
            "This is a damaged workbook, one with a password, or another kind of archive. Save the table as an"
            " unprotected .xlsx or CSV file."
        ) from None
    grid = _grid(sheet, merges, formulas, options)
    return replace(grid, notes=notes + _formula_notes(formulas))


def _load(book: CalamineWorkbook, name: str, with_merges: bool = False) -> CalamineSheet:
    try:
        return book.get_sheet_by_name(name, load_merged_cells=with_merges)
    except CalamineError as error:
        if not (limit := re.search(r"Cell limit exceeded.*max ([0-9]+)", str(error))):
            raise
        raise InputError(
            f"The sheet {quoted(name)} spans more than {int(limit[1]):,} cells. Delete any stray cell far from its"
            f" table (Ctrl+End finds it), save the table as CSV, or name another {option('sheet')}."
        ) from None


def _find(names: list[str], wanted: str | int) -> str:
    by_number = {str(number): name for number, name in enumerate(names, 1)}
    by_name = {name.strip().casefold(): name for name in names} if isinstance(wanted, str) else {}
    if name := (by_number | by_name).get(str(wanted).strip().casefold()):
        return name
    raise InputError(f"There is no sheet {quoted(wanted)}. The sheets are: {listed(list(map(quoted, names)), 20)}.")


def _choose(book: CalamineWorkbook) -> tuple[str, list[str]]:
    if len(book.sheet_names) == 1:
        return book.sheet_names[0], []
    if book.sheet_names in ([SUMMARY_SHEET, PROFILES_SHEET, ROWS_SHEET], [SUMMARY_SHEET, ROWS_SHEET]):
        return ROWS_SHEET, []  # Our own, whose profiles may outweigh a few rows.
    # Descriptions and summaries have few cells beside the data, and fewer numbers.
    scores = {}
    for about in book.sheets_metadata:
        if about.visible == SheetVisibleEnum.Visible and about.typ == SheetTypeEnum.WorkSheet:
            sheet = _load(book, about.name)
            rows = sheet.to_python(nrows=_SURVEYED_ROWS)
            if cells := [str(cell) for row in rows for cell in row if cell != ""]:
                scores[about.name] = (
                    (int(is_number(pl.Series(cells)).sum()) + len(cells) / 10) * sheet.height / len(rows)
                )
    if not scores:
        raise InputError(f"No visible sheet has any cells. Name a hidden one with {option('sheet')}.")
    chosen = next(name for name, score in scores.items() if 3 * score >= max(scores.values()))
    others = listed([quoted(name) for name in scores if name != chosen])
    note = f"Read the sheet {quoted(chosen)}, not {others}. {option('sheet')} picks another."
    return chosen, [note] if others else []


def _grid(sheet: CalamineSheet, merges: list[Range], formulas: dict[str, list[int]], options: ReadOptions) -> Grid:
    if sheet.start is None:
        raise InputError(f"The sheet {quoted(sheet.name)} is empty.")
    check_width(sheet.width)
    left = sheet.start[1]
    rows: list[list[Any]] = sheet.to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
    for letters, places in formulas.items():
        column = reduce(lambda number, letter: 26 * number + ord(letter) - ord("A") + 1, letters, 0) - 1
        for row in places:
            if row < len(rows) and column < len(rows[row]):
                rows[row][column] = None
    grid = Grid.of(as_text(list(zip(*rows, strict=True))[left:], options.decimal), None)
    if not (tall := [(top, bottom, at - left) for (top, at), (bottom, _) in merges if bottom > top]):
        return grid
    # The empty cells that merged cells leave in a header show how its rows fit together, so those stay.
    first_data, columns = find_top(grid, options.header_row).first_data, next(grid.blocks).get_columns()
    origins = {at: np.arange(len(rows)) for _, _, at in tall if 0 <= at < len(columns)}
    for top, bottom, at in tall:
        if top >= first_data and at in origins:
            origins[at][top : bottom + 1] = top
    filled = [column.gather(origins[at]) if at in origins else column for at, column in enumerate(columns)]
    return replace(grid, blocks=iter([pl.DataFrame(filled)]))


def _formula_notes(formulas: dict[str, list[int]]) -> list[str]:
    if not formulas:
        return []
    count = counted(sum(map(len, formulas.values())), "formula")
    return [
        f"Took {count} in the sheet's column {listed(list(formulas))} as missing: the workbook was never calculated."
        " To use the results, open it in a spreadsheet program, calculate it and save it."
    ]


def as_text(columns: Sequence[Sequence[Any]], decimal: str | None) -> pl.DataFrame:
    """Stored values as the text that a CSV of them would hold, with no digit lost."""
    split = list(map(_text_and_numbers, columns))
    marks = [decimal or _decimal_of(text) for text, _ in split]
    spelled = {
        str(at): _written(values, mark or ".", is_mixed="," in marks).fill_null(text)
        for at, ((text, values), mark) in enumerate(zip(split, marks, strict=True))
    }
    return with_plain_line_ends(pl.DataFrame(spelled))


def _text_and_numbers(cells: Sequence[Any]) -> tuple[pl.Series, pl.Series]:
    if _are_long_times(cells):
        cells = list(map(_elapsed, cells))
    text = [None if cell is None or type(cell) in _NUMBERS else _spelled(cell) for cell in cells]
    numbers = [cell if type(cell) in _NUMBERS else None for cell in cells]
    return pl.Series("cell", text, pl.String), pl.Series("cell", numbers, pl.Float64, strict=False)


def _are_long_times(cells: Sequence[Any]) -> bool:
    """In a format such as h:mm, a time of 24 hours or more comes as one of the calendar's first days."""
    kinds = set(map(type, cells))
    if not kinds & {date, datetime} or not kinds & {datetime, time, timedelta}:
        return False
    return all(cell.year in _DAY_ZERO and cell.month < 3 for cell in cells if isinstance(cell, date))


def _elapsed(cell: Any) -> Any:
    if isinstance(cell, time):
        return datetime.combine(date.min, cell) - datetime.min
    if isinstance(cell, date):
        return (cell if isinstance(cell, datetime) else datetime.combine(cell, time())) - _DAY_ZERO[cell.year]
    return cell


def _spelled(cell: Any) -> str:
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bool):
        return str(cell).lower()
    if isinstance(cell, CellError):
        return cell.value
    if isinstance(cell, timedelta):
        minutes, milliseconds = divmod(round(abs(cell) / timedelta(milliseconds=1)), 60_000)
        seconds = f"{milliseconds / 1000:06.3f}".removesuffix(".000")
        return f"{'-' * (cell < timedelta())}{minutes // 60}:{minutes % 60:02}:{seconds}"
    text = str(cell).removesuffix(" 00:00:00")
    return text.removesuffix("000") if "." in text else text


def _decimal_of(text: pl.Series) -> str | None:
    return shown_decimal(both_readings(undecorated(text.drop_nulls().str.strip_chars(PADDING))))


def _written(values: pl.Series, decimal: str, is_mixed: bool) -> pl.Series:
    """True numbers in full, with the decimal mark of those that their column stores as text."""
    text = values.cast(pl.String).str.strip_suffix(".0").str.replace(".", decimal, literal=True)
    # A fourth decimal keeps a true 1.234 from being read as thousands.
    return (text + "0").zip_with(reads_either_way(text), text) if is_mixed else text


def uncalculated(archive: ZipFile, sheet: str) -> dict[str, list[int]]:
    """For each column's letters, the rows from 0 whose formula was never calculated.

    Libraries that write formulas save no result, or save 0 and ask for a calculation on opening.
    """
    if "xl/workbook.xml" not in archive.namelist():
        return {}
    book = ElementTree.fromstring(archive.read("xl/workbook.xml"))
    is_pending = any(own.get("fullCalcOnLoad") in ("1", "true") for own in book.iterfind("{*}calcPr"))
    entry = next(own for own in book.iterfind("{*}sheets/*") if own.get("name") == sheet)
    key = next(value for name, value in entry.items() if name.endswith("}id"))
    links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
    target = next(own.attrib["Target"] for own in links if own.get("Id") == key)
    markup = archive.read("xl/" + target.lstrip("/").removeprefix("xl/"))

    empty, zero, calculated = defaultdict(list), defaultdict(list), set()
    for cell in _FORMULA_CELL.finditer(markup) if re.search(rb"[<:]f[ >/]", markup) else ():
        letters, row, result = cell[2].decode(), int(cell[3]) - 1, cell[5]
        if not result and (is_pending or b't="str"' not in cell[1] + cell[4]):
            empty[letters].append(row)
        elif result == b"0" and is_pending:
            zero[letters].append(row)
        else:
            calculated.add(letters)
    found = {own: empty[own] + ([] if own in calculated else zero[own]) for own in sorted({*empty, *zero})}
    return {letters: rows for letters, rows in found.items() if rows}


def opendocument_merges(archive: ZipFile, sheet: str) -> list[Range]:
    markup = archive.read("content.xml")
    if not re.search(rb'number-rows-spanned="(?!1")', markup):
        return []
    table = next(
        own for own in ElementTree.fromstring(markup).iter(f"{_TABLE}table") if own.get(f"{_TABLE}name") == sheet
    )
    merges, row = [], 0
    for cells in table.iter(f"{_TABLE}table-row"):
        column = 0
        for cell in cells:
            if (height := int(cell.get(f"{_TABLE}number-rows-spanned", 1))) > 1:
                merges.append(((row, column), (row + height - 1, column)))
            column += int(cell.get(f"{_TABLE}number-columns-repeated", 1))
        row += int(cells.get(f"{_TABLE}number-rows-repeated", 1))
    return merges
