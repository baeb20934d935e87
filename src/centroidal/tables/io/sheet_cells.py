"""A sheet's stored values as the text that a CSV of it would hold, with no digit lost."""

from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

import polars as pl
from python_calamine import CellError

from centroidal.tables.cells.storage import with_plain_line_ends
from centroidal.tables.parsing.missing import PADDING
from centroidal.tables.parsing.numbers import both_readings, reads_either_way, shown_decimal, undecorated

_NUMBERS = (float, int)
_DAY_ZERO = {1900: datetime(1899, 12, 31), 1904: datetime(1904, 1, 1)}  # of a workbook's two calendars


def as_text(columns: Sequence[Sequence[Any]], decimal: str | None) -> pl.DataFrame:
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
