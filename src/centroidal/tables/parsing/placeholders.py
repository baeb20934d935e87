"""Numbers and days that stand for a missing value, such as -999 and 1900-01-01.

Only the usual ones are suspected, and only where they lie far beyond the column's other values.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from centroidal.tables.parsing.columns import Column, Note
from centroidal.tables.parsing.floats import as_floats, day_of, round_bound, written_day
from centroidal.wording import option

_NINES = [10.0**digits - 1 for digits in range(2, 11)]
_DECIMAL_NINES = [99.9, 999.9, 9999.9, 999.99, 9999.99, 99999.99]
NUMBERS: np.ndarray = np.unique(
    [
        sign * own
        for sign in (1, -1)
        for own in (*_NINES, *_DECIMAL_NINES, *np.array(_DECIMAL_NINES, np.float32).tolist())
    ]
    + [-9, -32767, -32768, 32767, 65535, 2**31 - 1, -(2**31), 2**32 - 1]
)
_FIRST_DAYS = [date(year, 1, 1) for year in (1, 1601, 1753, 1800, 1900, 1901, 1904, 1970, 2099, 2100)]
_LAST_DAYS = [date(1899, 12, 30), *(date(year, 12, 31) for year in (1899, 1969, 2099, 2100, 2199)), date(2262, 4, 11)]
DAYS = np.array([day_of(day) for day in _FIRST_DAYS + _LAST_DAYS])
NEVER = day_of(date(2900, 1, 1))
_OFTEN = 3  # rows


def learn_placeholders(column: Column) -> dict[str, Any]:
    """The keys of a spelling: the `placeholders` that the column has, and the `range` beyond which others are some."""
    is_date = column.kind == "date"
    values = _comparable(column.values)
    low, high = float(np.fmin.reduce(values)), float(np.fmax.reduce(values))
    found: list[float] = []
    if _is_suspect(np.array([low, high]), is_date).any() or low == -1:
        distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
        found = _among(distinct, counts, is_date)
        low, high = np.setdiff1d(distinct, found)[[0, -1]].tolist()
    margin = max(2 * (high - low), 3650 if is_date else 0)
    bounds = [round_bound(low - margin, math.floor), round_bound(high + margin, math.ceil)]
    return {"placeholders": [written_day(own) if is_date else own for own in found], "range": bounds}


def without_placeholders(column: Column, name: str, spelling: Mapping[str, Any], given: Sequence[Any] | None) -> Column:
    """Each cell is judged alone, so a row is read alike in any file. `given` replaces what `spelling` says."""
    is_date = column.kind == "date"
    rule = {key: spelling[key] for key in ("placeholders", "range") if key in spelling}
    rule = rule if given is None else {"placeholders": list(given)}
    column = replace(column, spelling=column.spelling | rule)
    listed = [day_of(own) if is_date else own for own in rule["placeholders"] if isinstance(own, str) == is_date]
    values = _comparable(column.values)
    low, high = rule.get("range", (-np.inf, np.inf))
    is_far = (values < low) | (values > high)
    if not listed and not is_far.any():
        return column
    is_placeholder = np.isin(values, np.array(listed, np.float32) if column.values.dtype == pl.Float32 else listed)
    is_placeholder[is_far] |= _is_suspect(values[is_far], is_date)
    if not is_placeholder.any():
        return column
    shown = tuple(written_day(own) if is_date else f"{own:.10g}" for own in np.unique(values[is_placeholder]).round(2))
    told = f": took {{values}} as missing, in {{cells}}. If such values are real, add {option('placeholders', 'none')}."
    notes = [*column.notes, Note(name, told, int(is_placeholder.sum()), values=shown)]
    kept = column.values.clone().scatter(np.flatnonzero(is_placeholder), None)
    return replace(column, kind=column.kind if kept.count() else "empty", values=kept, notes=notes)


def _comparable(values: pl.Series) -> np.ndarray:
    return np.floor(as_floats(values)) if values.dtype.is_temporal() else as_floats(values)


def _is_suspect(values: np.ndarray, is_date: bool) -> np.ndarray:
    if is_date:
        return np.isin(values, DAYS) | (values >= NEVER)
    return NUMBERS.take(NUMBERS.searchsorted(values), mode="clip") == values  # `isin` would sort them for each column.


def _among(distinct: np.ndarray, counts: np.ndarray, is_date: bool) -> list[float]:
    is_suspect = _is_suspect(distinct, is_date)
    if not is_date:
        # Surveys write 97 and 98 for "refused" and "does not know", beside 99.
        nines = np.intersect1d(np.abs(distinct), _NINES)
        is_suspect |= np.isin(np.abs(distinct), [nines - 1, nines - 2]) | (distinct == -1)
    ordinary = np.flatnonzero(~is_suspect)
    if len(ordinary) < 2:
        return []
    first, last = ordinary[0], ordinary[-1]
    if not is_date and 2 * np.count_nonzero(np.abs(distinct[ordinary]) // 1 % 10 == 9) > len(ordinary):
        return []  # a price list, in which 999 is one more price
    while last + 1 < len(distinct) and not _ends_before(distinct[first:], counts[first:], last + 1 - first, is_date):
        last += 1
    mirrored, tallies = -distinct[last::-1], counts[last::-1]
    while first > 0 and not (
        _ends_before(mirrored, tallies, last + 1 - first, is_date)
        or (not is_date and _is_negative_code(distinct, counts, first))
    ):
        first -= 1
    return [*distinct[:first].tolist(), *distinct[last + 1 :].tolist()]


def _ends_before(rising: np.ndarray, counts: np.ndarray, stop: int, is_date: bool) -> bool:
    """Whether the values from `stop` on lie too far above the others to belong with them."""
    step, span = rising[stop] - rising[stop - 1], rising[stop - 1] - rising[0]
    if is_date:
        return bool(step > max(366, span / 10, 2 * np.median(np.diff(rising[:stop]))))
    if abs(rising[stop]) == 1:
        return False
    if counts[stop:].sum() < _OFTEN:
        return bool(step > 10 * span)
    low, high = rising[np.searchsorted(counts[:stop].cumsum(), np.array([0.1, 0.9]) * counts[:stop].sum())]
    # A long tail may well go on.
    tail = (rising[stop - 1] - high) / (high - low) if high > low else np.inf
    return bool(step > span * np.clip(tail, 0.5, 2))


def _is_negative_code(distinct: np.ndarray, counts: np.ndarray, first: int) -> bool:
    """-1 or -99 in a column that has no other negative value. In -1, 0, 1, 2 it is one more step."""
    if distinct[first] < 0 or distinct[first - 1] > 0 or counts[:first].sum() < _OFTEN:
        return False
    n_zeros = counts[first] if distinct[first] == 0 else 0
    return bool(distinct[first - 1] < -1 or (len(distinct) - first >= 5 and counts[first - 1] > 2 * n_zeros))
