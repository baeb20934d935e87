"""What a user can say about a file, where the file itself leaves it open."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date

from centroidal.errors import InputError
from centroidal.wording import option

SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_WORDS = {"point": ".", "comma": ","}


@dataclass
class ReadOptions:
    """None means "work it out from the file".

    Attributes
    ----------
    encoding : a Python codec name
    separator : one character, "tab" or "space"
    header_row : the row that holds the names, from 1; 0 if none does
    footer_rows : how many rows at the end are not data
    totals : "keep" every row, or "skip" also those that are labelled as totals but do not add up
    decimal : "point" or "comma"
    date_order : "dmy", "mdy" or "ymd"
    sheet : a workbook's sheet, by name or by number from 1
    placeholders : the numbers and days that stand for a missing value, such as [-999, "1900-01-01"], or "none"
    tensor : the tensor of a safetensors file
    query : the SELECT that gives the rows of a database
    vector_column : read the rows of an array as vectors, into one column of this name
    """

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    footer_rows: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | int | None = None
    placeholders: str | Sequence[float | date | str] | None = None
    totals: str | None = None
    tensor: str | None = None
    vector_column: str | None = None
    query: str | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            self.separator = SEPARATOR_WORDS.get(self.separator, self.separator)
            if len(self.separator) != 1 or not self.separator.isascii() or self.separator in '"\r\n':
                raise InputError(
                    f"{option('separator')} must be one ASCII character, tab or space, not {self.separator!r}."
                )
        if self.decimal is not None:
            self.decimal = DECIMAL_WORDS.get(self.decimal, self.decimal)
            if self.decimal not in DECIMAL_WORDS.values():
                raise InputError(f"{option('decimal')} must be point or comma, not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy", "ymd"):
            raise InputError(f"{option('date_order')} must be dmy, mdy or ymd, not {self.date_order!r}.")
        if self.totals not in (None, "keep", "skip"):
            raise InputError(f"{option('totals')} must be keep or skip, not {self.totals!r}.")
        if min(self.header_row or 0, self.footer_rows or 0) < 0:
            raise InputError(f"{option('header_row')} and {option('footer_rows')} cannot be negative.")
        if self.placeholders is not None:
            given = (
                self.placeholders if isinstance(self.placeholders, list | tuple) else str(self.placeholders).split(",")
            )
            self.placeholders = [_placeholder(text) for own in given if (text := str(own).strip()).lower() != "none"]


def _placeholder(text: str) -> float | str:
    """A number, or a day as 1900-01-01."""
    try:
        return date.fromisoformat(text).isoformat() if "-" in text[1:5] else float(text)
    except ValueError:
        raise InputError(
            f"{option('placeholders')} takes numbers and days, such as -999,1900-01-01, or none, and not {text!r}."
        ) from None
