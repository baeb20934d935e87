"""The ways in which people and programs write "no value"."""

from collections.abc import Callable

import polars as pl

_ANYWHERE = ["", "na", "n/a", "n.a.", "#n/a", "#na", "<na>", "nan", "-nan", "nat", "null", "(null)", "\\n", "(blank)"]
_ERRORS = [f"#{name}!" for name in ("div/0", "value", "ref", "num", "null", "spill", "calc")] + ["#name?"]
_MARKS = ["?", ".", "..", "...", "-", "--", "---", "\N{EN DASH}", "\N{EM DASH}"]
# Among words, these can be real answers.
_AMONG_VALUES = ["none", "nil", "missing", "unknown", "undefined", "not available", "nd", "n.d.", "n/d", "k.a."]
_NO_DATES = ["0000-00-00", "0000-00-00 00:00:00", "00/00/0000", "00.00.0000"]

MISSING_TEXT = frozenset(_ANYWHERE + _ERRORS + _MARKS)
MISSING_VALUE = MISSING_TEXT | frozenset(_AMONG_VALUES + _NO_DATES)

# Fixed-width exports pad with NUL, and web pages leave no-break and zero-width spaces.
PADDING = " \t\r\n\0\xa0\u2009\u200b\u200e\u200f\u202f\u3000\ufeff"

# The apostrophe that keeps a spreadsheet from running a cell as a formula is no part of its value.
FORMULA_GUARD = r"^'(\s*[-+=@])"

# As are most numbers and dates, which spares them the work.
_PLAINLY_PRESENT = "^-?(?:[1-9]|0[.,])[0-9 .,:/T-]*[0-9]$"
_PROBE = 5000


def without_missing(cells: pl.Series, spellings: frozenset[str]) -> pl.Series:
    """The cells with their padding removed, and null wherever one of `spellings` stood."""
    text = pl.first().str.replace(FORMULA_GUARD, "${1}").str.strip_chars(PADDING)
    present = pl.when(~text.str.to_lowercase().is_in(list(spellings))).then(text)

    def respell(cells: pl.Series) -> pl.Series:
        if len(cells) < _PROBE or not cells.head(100).str.contains(_PLAINLY_PRESENT).any():
            return cells.to_frame("cell").select(present).to_series()
        if not len(others := (~cells.str.contains(_PLAINLY_PRESENT)).arg_true()):
            return cells.alias("cell")
        return cells.alias("cell").scatter(others, cells.gather(others).to_frame("cell").select(present).to_series())

    return for_each_spelling(cells, respell)


def is_repetitive(cells: pl.Series) -> bool:
    """Whether it pays to look only at the distinct cells."""
    return len(cells) >= 4 * _PROBE and 2 * cells.head(_PROBE).n_unique() <= _PROBE


def for_each_spelling(cells: pl.Series, respell: Callable[[pl.Series], pl.Series]) -> pl.Series:
    """`respell(cells)`. A long column that repeats itself has only its distinct cells looked at."""
    if not is_repetitive(cells):
        return respell(cells)
    before = cells.unique().drop_nulls()
    after = respell(before)
    is_changed = before.ne_missing(after)
    return cells.replace(before.filter(is_changed), after.filter(is_changed)) if is_changed.any() else cells
