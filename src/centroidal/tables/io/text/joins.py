"""Files that were joined with their headers, each of which may order the columns in its own way."""

from itertools import pairwise

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.parsing.missing import PADDING
from centroidal.tables.parsing.numbers import is_number
from centroidal.wording import option


class Joins:
    """Follows a table's rows in order. `first_row` is the first below the header."""

    def __init__(self, header: list[str], first_row: list[str]) -> None:
        self._names = _tidy(header)
        self._words = {
            name
            for name, numeric in zip(
                self._names, is_number(pl.Series(header[: len(self._names)], dtype=pl.String)), strict=True
            )
            if not numeric
        }
        self._words.discard("")
        # Where names are values too, as in a ranking, a row of them is data.
        self._may_differ = len(self._words) > 1 and not self._words & set(_tidy(first_row))
        spellings = (str.strip, str.lower, str.upper, str.title)
        self._starts = [
            spell(name.strip()) for name in header if name.strip().casefold() in self._words for spell in spellings
        ]
        self._starts_with_digit = any(name[0].isdigit() for name in self._starts)
        self._order: list[int | None] | None = None
        self.reordered: list[int] = []

    def aligned(self, cells: pl.DataFrame, numbers: pl.Series) -> tuple[pl.DataFrame, pl.Series]:
        """The rows with their cells in the first header's order, and which of them are headers."""
        is_name = pl.all().str.strip_chars(PADDING).is_in(pl.Series(self._starts, dtype=pl.String).implode())
        # Comparing is far quicker than stripping, and rules out the many cells that start with a digit.
        is_numeric = pl.all().is_between(pl.lit("0"), pl.lit(":"), closed="left") & (not self._starts_with_digit)
        suspects = cells[:, :2].select(~pl.all_horizontal(is_numeric.fill_null(True))).to_series().arg_true()
        suspects = suspects.filter(cells[suspects, :2].select(pl.any_horizontal(is_name)).to_series())
        orders = {0: self._order}
        is_header = pl.repeat(False, len(cells), eager=True)
        for at in suspects:
            row = _tidy(cells.row(at))
            if row == self._names:
                orders[at] = self._order = None
            elif self._is_other_header(row):
                orders[at] = self._order = self._order_of(row, numbers[at])
            else:
                continue
            is_header[at] = True
        if any(orders.values()):
            spans = pairwise([*orders, len(cells)])
            cells = pl.concat([_reordered(cells[start:end], orders[start]) for start, end in spans], how="diagonal")
        return cells, is_header

    def _is_other_header(self, row: list[str]) -> bool:
        n_names = len(self._words.intersection(row))
        is_most = n_names > 1 and 2 * n_names > sum(map(bool, row))
        return self._may_differ and (is_most or sorted(row) == sorted(self._names))

    def _order_of(self, row: list[str], number: int) -> list[int | None]:
        """Where each of the table's columns stands below this header."""
        if len(set(row)) < len(row) or len(set(self._names)) < len(self._names) or not set(row) <= set(self._names):
            raise InputError(
                f"Row {number} is a second header, with other columns than the first. Give both the same names, or"
                f" leave out the rows from there on with {option('footer_rows')}."
            )
        self.reordered.append(number)
        order = [row.index(name) if name in row else None for name in self._names]
        return [*order, len(row)]


def _tidy(row: list[str] | tuple[str | None, ...]) -> list[str]:
    cells = [(cell or "").strip(PADDING).casefold() for cell in row]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _reordered(cells: pl.DataFrame, order: list[int | None] | None) -> pl.DataFrame:
    """The last place in `order` is that of the first cell with no name. Such cells stay behind the named ones."""
    if order is None:
        return cells
    places = [*order[:-1], *range(order[-1] or 0, cells.width)]
    return cells.select(
        (pl.lit(None, pl.String) if place is None else pl.nth(place)).alias(str(at)) for at, place in enumerate(places)
    )
