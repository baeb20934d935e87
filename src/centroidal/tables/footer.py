"""Rows among or below the data that are not data: totals, notes and repeats of the header."""

import re
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.missing import PADDING
from centroidal.tables.numbers import is_number, parse_numbers, undecorated
from centroidal.wording import quoted

_TOTAL = (
    r"(?i)^\W*(?:grand |overall )?(?:totals?|totale|totaal|sum|summe|suma|gesamt|gesamtsumme|gesamtergebnis|average"
    r"|mean|итого|合計|合计)(?:\W*$|\s*[:(])"
)
_NOTE = r"(?i)^(?:#|```|\*|©|\(?\d+ (?:rows?|records?)\b|(?:source|notes?|generated|exported|total|end of)\b)|: "
MOST_FOOTER_ROWS = 20

Above = Callable[[list[int]], Iterable[pl.DataFrame]]  # gives these columns of the rows above, a block at a time


def count_footer(cells: pl.DataFrame, row_numbers: pl.Series, earlier: Above) -> int:
    """How many of a file's last rows are totals or notes. `earlier` has the rows before `cells`."""
    end = len(cells)
    if cells.width == 1 and not cells.to_series().head(10).str.contains(r"^\P{L}+$").any():
        return int(cells.item(-1, 0) == "```")  # Among sentences, "Re: my order" is one more.

    def above(columns: list[int]) -> Iterator[pl.DataFrame]:
        yield from earlier(columns)
        last = cells.head(end - 1)
        yield last.filter(~is_interruption(last, None))[:, columns]

    while end > max(1, len(cells) - MOST_FOOTER_ROWS):
        row = [(cell or "").strip() for cell in cells.row(end - 1)]
        follows_gap = row_numbers[end - 1] - row_numbers[end - 2] > 1
        if not (_is_note(row, follows_gap) or _is_total(row, above, row_numbers[end - 1], len(cells) - end)):
            break
        end -= 1
    return len(cells) - end


def is_interruption(cells: pl.DataFrame, header: list[str] | None) -> pl.Series:
    """Subtotals, and the header again where files were joined."""
    found = pl.nth(0).str.contains(r"(?i)^\s*(?:sub[- ]?total|zwischensumme)\b")
    if header and not is_number(pl.Series(header)).all():
        is_repeat = cells.to_series(0).fill_null("").str.strip_chars(PADDING) == header[0].strip()
        if is_repeat.any():
            same = (pl.nth(at).fill_null("").str.strip_chars(PADDING) == name.strip() for at, name in enumerate(header))
            found |= pl.all_horizontal(same)
    return cells.select(found.fill_null(False)).to_series()


def _is_note(row: list[str], follows_gap: bool) -> bool:
    if not row[0] or any(row[1:]):
        return False
    return bool(re.search(_NOTE, row[0])) or (follows_gap and len(row) > 1 and " " in row[0])


def _is_total(row: list[str], above: Above, row_number: int, n_below: int) -> bool:
    numeric = is_number(pl.Series(row)).to_list()
    words = [at for at, cell in enumerate(row) if cell and not numeric[at]]
    numbers = [at for at in range(len(row)) if numeric[at]]
    if not words:
        # With no label, a total shows only by a blank first cell and sums that all agree.
        return (
            not row[0]
            and sum(map(len, above([0]))) > 2
            and all(_sums_up(row[at], (block.to_series() for block in above([at])), exactly=True) for at in numbers)
        )

    label_at, label = words[0], row[words[0]]
    if not re.search(_TOTAL, label):
        return False
    if any((block.to_series().str.strip_chars() == label).any() for block in above([label_at])):
        return False
    if not numbers or is_number(next(iter(above([label_at]))).to_series().head(10)).any():
        return True

    def data_above(at: int) -> Iterator[pl.Series]:
        """Rows above may be totals too, as in Total and then Average."""
        for labels, cells in above([label_at, at]):
            yield cells.filter(~labels.str.contains(_TOTAL).fill_null(False))

    if any(_sums_up(row[at], data_above(at), exactly=False) for at in numbers):
        return True
    raise InputError(
        f"Row {row_number} is labelled {quoted(label)}, but it is not the sum or mean of the rows above. Pass"
        f" --footer-rows {n_below + 1} to leave it out, or --footer-rows {n_below} to keep it."
    )


def _sums_up(cell: str, above: Iterable[pl.Series], exactly: bool) -> bool:
    tallies = {decimal: np.zeros(2) for decimal in ".,"}
    for cells in above:
        bare = undecorated(cells.str.strip_chars(PADDING))
        for decimal, tally in tallies.items():
            values = parse_numbers(bare, decimal)
            tally += (float(values.sum()), values.count())
    for decimal, (added, count) in tallies.items():
        total = parse_numbers(undecorated(pl.Series([cell])), decimal)[0]
        if total and count:
            expected = [added] if exactly else [added, added / count]
            if np.isclose(expected, total, rtol=1e-6 if exactly else 5e-3, atol=0).any():
                return True
    return False
