"""A column as a spreadsheet should hold it: numbers and dates as such, and as text whatever they would change."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from centroidal.tables.cells.table import Table
from centroidal.tables.parsing import hints
from centroidal.tables.parsing.dates import OPEN_ORDER, parse_dates
from centroidal.tables.parsing.missing import PADDING
from centroidal.tables.parsing.numbers import currencies, is_whole, parse_numbers, undecorated

TEXT, DAY, MOMENT = "@", "yyyy-mm-dd", "yyyy-mm-dd hh:mm:ss"

_DIGITS = 15  # that a spreadsheet keeps of a number
_MAX_DECIMALS = 6  # that are shown
_MICROSECONDS = 86_400e6  # in a day
# Excel takes 1900 for a leap year, so programs agree on serial days only from that March on.
_DAY_ZERO, _DAYS = datetime(1899, 12, 30), (61, 2_958_466)
_CODE = r"^(?:0[0-9]+|\+[0-9 ]{7,})$"  # a postcode or a phone number
_PLAIN_WHOLE = rf"^(?:0|-?[1-9][0-9]{{0,{_DIGITS - 1}}})$"
_ZONE = r":[0-9]{2}(?:\.[0-9]+)? ?(?i:[ap]m)? ?[+-][0-9:]+$"


class Cells(NamedTuple):
    """A cell is its `value` or, where that is null, its `text`."""

    values: pl.Series
    texts: pl.Series
    number_format: str

    @classmethod
    def of_text(cls, texts: pl.Series) -> Self:
        return cls(pl.repeat(None, len(texts), dtype=pl.Float64, eager=True), texts, TEXT)


def stored_cells(column: pl.Series) -> Cells:
    """The cells of a column that has a type of its own."""
    dtype = column.dtype
    if dtype == pl.Duration:
        days = column.dt.total_microseconds() / _MICROSECONDS
        return Cells(_only(days, days >= 0), column.dt.to_string("polars"), "[h]:mm:ss")
    if dtype == pl.Binary:
        return Cells.of_text(column.bin.encode("hex"))
    if dtype.is_nested() or dtype == pl.Object:
        return Cells.of_text(
            pl.Series([None if own is None else str(own) for own in column.to_list()], dtype=pl.String)
        )
    texts = (column.fill_nan(None) if dtype.is_float() else column).cast(pl.String)
    if dtype == pl.Boolean:
        return Cells(column, texts, "General")
    if dtype == pl.Time:
        return Cells(column.cast(pl.Int64) / (1000 * _MICROSECONDS), texts, "hh:mm:ss")
    if dtype in (pl.Date, pl.Datetime):
        days = _serial_days(column)
        return Cells(days, texts, DAY if is_whole(days) else MOMENT)
    if not dtype.is_numeric():
        return Cells.of_text(texts)
    values = texts.cast(pl.Float64)  # by way of its digits, so that a float32's 0.1 stays 0.1
    if dtype.is_float():
        return Cells(values := _only(values, values.is_finite()), texts, _format_of(values))
    digits = texts.str.replace(r"\.(.*?)0*$", "${1}").str.strip_chars_start("-0")
    if not dtype.is_integer():
        return Cells(_only(values, digits.str.len_bytes() <= _DIGITS), texts, _format_of(values))
    return Cells(values, texts, "0") if (digits.str.len_bytes() <= _DIGITS).all() else Cells.of_text(texts)


@dataclass(frozen=True)
class Written:
    """How a column of text writes numbers or dates. `sign` is its currency or %."""

    spelling: Mapping[str, Any]
    number_format: str
    sign: str = ""

    @classmethod
    def of(cls, sample: Table, name: str, role: str | None) -> Self | None:
        """None for a column of words or codes, or one that can be read in two ways."""
        if (cells := sample.cells_of(name)).dtype != pl.String or role == "text":
            return None
        text, column = cells.str.strip_chars(PADDING), sample.column(name, as_number=role == "number")
        is_label = role in ("id", "category", "ordered") or (role != "number" and hints.role_of_words(name))
        if is_label:  # 1.10 is not 1.1, nor 2E3 2000.
            return cls({"kind": "number"}, "0") if text.replace("", None).str.contains(_PLAIN_WHOLE).all() else None
        if column.doubt or column.kind not in ("number", "date"):
            return None
        if column.kind == "date":
            return cls(column.spelling, stored_cells(column.values).number_format)
        if role != "number" and text.str.contains(_CODE).any():
            return None
        if (column.values.dtype.is_integer() and (column.values.cast(pl.Float64).abs() >= 10**_DIGITS).any()) or (
            column.spelling.keys() & {"unit", "duration"}
        ):
            return None
        digits = "0" if is_whole(column.values) else "0.00"
        if text.str.ends_with("%").any():
            return cls(column.spelling, f"{digits}%", "%")
        if signs := currencies(text.filter(column.values.is_not_null())):
            is_first = text.str.contains(rf"^[-+(]? ?{re.escape(signs[0])}").any()
            shown = f'"{signs[0]}"#,##{digits}' if is_first else f'#,##{digits} "{signs[0]}"'
            return cls(column.spelling, shown, signs[0])
        return cls(column.spelling, _format_of(column.values))

    def read(self, cells: pl.Series) -> Cells:
        text = cells.str.strip_chars(PADDING)
        values = self._days(text) if self.spelling["kind"] == "date" else self._numbers(text)
        return Cells(values, cells, self.number_format)

    def _numbers(self, text: pl.Series) -> pl.Series:
        values = parse_numbers(undecorated(text), self.spelling.get("decimal") or ".")
        unsigned = text.str.replace(self.sign, "", literal=True)
        is_changed = unsigned.str.contains(rf"{_CODE}|[%\p{{Sc}}\pL--eE]") | (
            (values.abs() >= 10**_DIGITS) & ~text.str.contains("[0-9][eE]")
        )
        return _only(values / 100 if self.sign == "%" else values, ~is_changed)

    def _days(self, text: pl.Series) -> pl.Series:
        order = self.spelling.get("date_order")
        # A spreadsheet knows no time zones. A sample may not have shown whether the day comes first.
        text = _only(text, ~text.str.contains(_ZONE if order else f"{_ZONE}|{OPEN_ORDER}"))
        text = text.str.replace(r"^([0-9]{4})([0-9]{2})([0-9]{2})$", "${1}-${2}-${3}")
        if not text.count():
            return text.cast(pl.Float64)
        return _serial_days(parse_dates(text, order or "dmy", self.spelling.get("last_year", 2039)))


def _format_of(numbers: pl.Series) -> str:
    """The same decimals throughout: as many as the numbers have, or as a typical one needs for four digits."""
    sizes = numbers.cast(pl.Float64).abs().drop_nulls().to_numpy()
    if not len(sizes := sizes[sizes > 0]) or sizes.max() >= 10**_DIGITS:
        return "General"
    if (needed := max(2, 3 - math.floor(math.log10(np.median(sizes))))) > _MAX_DECIMALS:
        return "General"
    decimals = next((own for own in range(needed) if (sizes.round(own) == sizes).all()), needed)
    return f"0.{'0' * decimals}".rstrip(".")


def _serial_days(dates: pl.Series) -> pl.Series:
    local = dates.dt.replace_time_zone(None) if dates.dtype == pl.Datetime else dates
    days = (local.cast(pl.Datetime("us"), strict=False) - _DAY_ZERO).dt.total_microseconds() / _MICROSECONDS
    return _only(days, days.is_between(*_DAYS, closed="left"))


def _only(values: pl.Series, is_kept: pl.Series) -> pl.Series:
    return pl.select(pl.when(is_kept).then(values)).to_series()
