"""What a user can say about a file, where the file itself leaves it open."""

from dataclasses import dataclass

from centroidal.errors import InputError

SEPARATOR_WORDS = {"tab": "\t", "\\t": "\t", "space": " ", "comma": ",", "semicolon": ";"}
DECIMAL_WORDS = {"point": ".", "comma": ","}


@dataclass
class ReadOptions:
    """None means "work it out from the file". Messages name these as the command line spells them.

    Attributes
    ----------
    encoding : a Python codec name
    separator : one character, "tab" or "space"
    header_row : the row that holds the names, from 1; 0 if none does
    footer_rows : how many rows at the end are not data
    decimal : "point" or "comma"
    date_order : "dmy" or "mdy"
    sheet : a workbook's sheet, by name or by number from 1
    """

    encoding: str | None = None
    separator: str | None = None
    header_row: int | None = None
    footer_rows: int | None = None
    decimal: str | None = None
    date_order: str | None = None
    sheet: str | int | None = None

    def __post_init__(self) -> None:
        if self.separator is not None:
            self.separator = SEPARATOR_WORDS.get(self.separator, self.separator)
            if len(self.separator) != 1 or not self.separator.isascii() or self.separator in '"\r\n':
                raise InputError(f"--separator must be one ASCII character, tab or space, not {self.separator!r}.")
        if self.decimal is not None:
            self.decimal = DECIMAL_WORDS.get(self.decimal, self.decimal)
            if self.decimal not in DECIMAL_WORDS.values():
                raise InputError(f"--decimal must be point or comma, not {self.decimal!r}.")
        if self.date_order not in (None, "dmy", "mdy"):
            raise InputError(f"--date-order must be dmy or mdy, not {self.date_order!r}.")
        if min(self.header_row or 0, self.footer_rows or 0) < 0:
            raise InputError("--header-row and --footer-rows cannot be negative.")
