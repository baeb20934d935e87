"""Which of a file's first rows names the columns, and where the data starts."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain, zip_longest

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.io.text.delimited import HEAD_ROWS, Grid
from centroidal.tables.parsing.missing import MISSING_VALUE, without_missing
from centroidal.tables.parsing.numbers import cast_plain, is_number
from centroidal.wording import option

_YEAR = re.compile(r"(18|19|20|21)\d\d")
_UNIT = re.compile(r"(?i)(?!.*(?:inf|err|fail))[^\d#]{1,12}[23]?")
_MAX_TITLE_ROWS = 30


@dataclass(frozen=True)
class Top:
    """Positions of rows in the grid. `header` is None if the columns have no names."""

    header: int | None
    first_data: int
    groups: int | None = None  # a row just above the header, whose merged cells complete it


class _Head:
    """The first rows, with each cell classed as blank, missing, a number or text."""

    def __init__(self, grid: Grid) -> None:
        width = max(map(len, grid.head))
        self.rows = [[*map(str.strip, row)] + [""] * (width - len(row)) for row in grid.head]
        flat = pl.Series(list(chain.from_iterable(self.rows)), dtype=pl.String)
        # Plain numbers, which are nearly all of a wide table's cells, need no closer look.
        numeric = cast_plain(flat, ".").is_finite().fill_null(False).to_numpy().copy()
        present, others = numeric.copy(), np.flatnonzero(~numeric)
        text = without_missing(flat.gather(others), MISSING_VALUE)
        present[others], numeric[others] = text.is_not_null().to_numpy(), is_number(text).to_numpy()
        self.filled = (flat != "").to_numpy().reshape(-1, width)
        self.present, self.numeric = present.reshape(-1, width), numeric.reshape(-1, width)

        self.content = [at for at, row in enumerate(self.rows) if self.filled[at].any() and not _is_remark(row)]
        # Titles and names come first, so the later rows show what data looks like.
        self.body = self.content[len(self.content) // 2 :]
        self.used = self.filled[self.body].any(axis=0)
        self.number_columns = 2 * self.numeric[self.body].sum(axis=0) >= self.present[self.body].sum(axis=0).clip(1)
        self.n_filled = self.filled.sum(axis=1)
        self.n_numbers = (self.numeric & self.number_columns).sum(axis=1)
        self.n_words = (self.present & ~self.numeric & self.number_columns).sum(axis=1)

    def first_data(self) -> int | None:
        """The first row that has numbers where the later rows do, and is not a line of export details."""
        # Names that are wider than everything above them show that those rows were details, numbers or not.
        widest = max(self.content[:_MAX_TITLE_ROWS], key=lambda at: self.n_filled[at])
        start = widest if self.n_words[widest] and not self.n_numbers[widest] and not self._follows_names(widest) else 0
        fewest_cells = self.n_filled[self.body].min()
        for at in self.content:
            is_short = 2 * self.n_filled[at] < fewest_cells and not self.numeric[at][0]
            is_detail = at < start or is_short or self.rows[at][0].endswith(":")
            if self.n_numbers[at] > self.n_words[at] and not is_detail:
                return at
        return None

    def _follows_names(self, row: int) -> bool:
        return any(self.n_words[at] == self.number_columns.sum() for at in self.content if at < row)

    def spans_table(self, at: int) -> bool:
        """Whether a row has enough cells to be the names. An index column often has none."""
        # NA may be a name, in a row that plainly is not data.
        is_named = (self.filled if self.n_words[at] else self.present)[at][self.used]
        return bool(2 * is_named.sum() > len(is_named) or (len(is_named) > 1 and is_named[1:].all()))

    def lacks_one_name(self, at: int) -> bool:
        """In a table of words, whether a row is the names although the next is fuller, and so looks more like them."""
        if at not in self.content or self.n_filled[at] + 1 != self.n_filled[at + 1]:
            return False
        following = self.rows[at + 1]
        later = [self.rows[row] for row in self.content if row > at and self.rows[row] != following]
        # An index column often has no name, and a name does not recur among its own column's values.
        recurs = any(cell and cell == other for row in later for cell, other in zip(following, row, strict=True))
        return bool(recurs or not self.filled[at][0]) and not re.search("[0-9:]", "".join(self.rows[at]))

    def may_be_numbered_header(self, at: int) -> bool:
        """Whether a row such as store,1,2,3 or country,2020 could as well be names as data."""
        words = np.flatnonzero(self.present[at] & ~self.numeric[at])
        below = [row for row in self.content if row > at]
        if not len(words) or not below or any(self.rows[row][words[0]] == self.rows[at][words[0]] for row in below):
            return False
        columns = np.flatnonzero(self.numeric[at])
        labels = [self.rows[at][column] for column in columns]
        if len(labels) == 1:
            return bool(_YEAR.fullmatch(labels[0])) and not any(
                _YEAR.fullmatch(self.rows[row][columns[0]]) for row in below
            )
        return any(labels == [str(first + step) for step in range(len(labels))] for first in (0, 1))

    def is_numbered_header(self, at: int) -> bool:
        """Whether a row's numbers are labels: years, or 0, 1, 2 above columns that hold something else."""
        labels = [self.rows[at][column] for column in np.flatnonzero(self.numeric[at])]
        if not all(label.isdecimal() and len(label) < 10 for label in labels):
            return False
        below = [
            self.rows[row][column]
            for row in self.content
            if row > at
            for column in np.flatnonzero(self.numeric[at] & self.numeric[row])
        ]
        steps = np.diff([int(label) for label in labels])
        if not below or not ((steps > 0).all() or (steps < 0).all()):
            return False
        if len(labels) > 1 and all(map(_YEAR.fullmatch, labels)):
            return 2 * sum(bool(_YEAR.fullmatch(cell.split(".")[0])) for cell in below) < len(below)
        if labels[0] == "0" and (steps == 1).all() and not self.filled[at][0] and self.number_columns[0]:
            return True
        is_even_run = len(set(steps)) == 1 and (len(labels) > 2 or labels == ["0", "1"])
        return is_even_run and 10 * sum(cell.isdecimal() for cell in below) < len(below)

    def completes(self, lower: int, upper: int) -> bool:
        """Whether two rows name the columns only together, as they do where cells were merged."""
        above, below = self.filled[upper][self.used], self.filled[lower][self.used]
        names = [name for name in self.rows[lower] if name]
        is_detail = above.sum() == 2 and re.search(r"\b[0-9]|:", " ".join(self.rows[upper]))  # Exported,2024-01-05
        lacks_names = len(set(names)) < len(names) or not (below.all() or is_detail)
        is_merged = 1 < above.sum() < len(above) and (above & below).any() and (above | below).all()
        return bool(lacks_names and is_merged and self.present[lower][self.filled[lower]].all())

    def is_units(self, at: int) -> bool:
        """Whether a row has short words above the numbers, and nothing above the text."""
        if all(re.fullmatch(":?-{3,}:?|={3,}", cell) for cell in self.rows[at] if cell):
            return True  # a rule under the names
        if not self.present[at].any():  # A dash stands for no unit.
            is_dash = np.array(self.rows[at]) == "-"
            return bool((is_dash == self.number_columns).all() and not is_dash[self.used].all())
        cells = [(self.rows[at][column], self.number_columns[column]) for column in np.flatnonzero(self.present[at])]
        return bool(cells) and all(
            re.fullmatch(r"[(\[].*[)\]]", cell) or (above_numbers and _UNIT.fullmatch(cell))
            for cell, above_numbers in cells
        )


def _is_remark(row: list[str]) -> bool:
    first = row[0]
    return first.startswith(("```", "sep=")) or (first.startswith("#") and not any(row[1:]))


def find_top(grid: Grid, header_row: int | None) -> Top:
    if header_row == 0:
        return Top(None, 0)
    if header_row is not None:
        if header_row > len(grid.head):
            raise InputError(f"{option('header_row')} must be within the first {min(HEAD_ROWS, len(grid.head))} rows.")
        return Top(header_row - 1, header_row)

    head = _Head(grid)
    if not head.content:
        raise InputError(f"There is no table in the first {HEAD_ROWS} rows.")
    first_data = head.first_data()
    above = [at for at in head.content if first_data is None or at < first_data]
    candidates = [at for at in above if head.spans_table(at)]
    if first_data is None:
        header = max(candidates or above, key=lambda at: head.n_filled[at])
        header -= head.lacks_one_name(header - 1)
        return Top(header, header + 1)

    if head.is_numbered_header(first_data) and all(head.n_filled[at] < head.n_filled[first_data] for at in candidates):
        return Top(first_data, first_data + 1)
    if not candidates and above[-2:] == [first_data - 2, first_data - 1] and head.completes(*above[:-3:-1]):
        candidates = above[-1:]
    if not candidates:
        _refuse_split_numbers(grid, head, above, first_data)
        if head.may_be_numbered_header(first_data):
            raise InputError(
                f"Row {first_data + 1} may be names or data. Pass {option('header_row', first_data + 1)} if it names"
                f" the columns, or {option('header_row', 0)} if no row does."
            )
        # Rows such as NA,NA before the first numbers are data too.
        while (
            first_data > 0 and head.filled[first_data - 1][head.used].all() and not head.present[first_data - 1].any()
        ):
            first_data -= 1
        return Top(None, first_data)

    def fitness(at: int) -> tuple[int, bool, bool, int]:
        """Most distinct names, then not a comment, then no blank row between it and the data, then first."""
        names = {
            name
            for name, present in zip(head.rows[at], head.present[at], strict=True)
            if present and not name.endswith(":")
        }
        is_comment = head.rows[at][0].startswith("# ")
        return len(names), not is_comment, bool(head.filled[at:first_data].any(axis=1).all()), -at

    header = max(candidates, key=fitness)
    if header + 1 < first_data and head.completes(header + 1, header):
        header += 1
    has_units = header + 1 < first_data and head.is_units(header + 1)
    has_groups = header - 1 in head.content and head.completes(header, header - 1)
    return Top(header, header + 1 + has_units, header - 1 if has_groups else None)


def headings(grid: Grid, top: Top) -> list[str] | None:
    """The header's cells. One that is blank or repeated takes the name of the merged cell above it."""
    if top.header is None:
        return None
    if top.groups is None:
        return grid.head[top.header]
    pairs = [(a.strip(), b.strip()) for a, b in zip_longest(grid.head[top.groups], grid.head[top.header], fillvalue="")]
    counts, names, group = Counter(name for _, name in pairs), [], ""
    for above, name in pairs:
        group = above or group
        names.append(above if not name else f"{group} {name}".strip() if counts[name] > 1 else name)
    return names


def _refuse_split_numbers(grid: Grid, head: _Head, above: list[int], first_data: int) -> None:
    """One name above 12,5 may be one column with decimal commas, or a title above two columns."""
    separator = grid.separator or ""
    if separator in (",", " ") and above and above[-1] == first_data - 1 and head.n_filled[first_data - 1] == 1:
        lines = [separator.join(grid.head[at]).strip() for at in head.content if at >= first_data]
        if is_number(pl.Series(lines)).all():
            raise InputError(
                f"Row {first_data + 1} may be one number or several cells. If the file has one column, pass"
                f" {option('separator', ';')}. If not, add a row of names."
            )
