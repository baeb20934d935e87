"""What a column's cells mean. The whole column decides, so a few odd cells cannot change its kind."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal

import polars as pl

from centroidal.tables.categories import MAX_CATEGORIES, clean_text, merge_spellings
from centroidal.tables.dates import OPEN_ORDER, compact_dates, parse_dates
from centroidal.tables.missing import MISSING_VALUE, without_missing
from centroidal.tables.numbers import (
    both_readings,
    cast_plain,
    currencies,
    is_number,
    parse_numbers,
    reads_either_way,
    shown_decimal,
    undecorated,
)
from centroidal.tables.options import ReadOptions
from centroidal.wording import counted, listed, quoted

Kind = Literal["number", "date", "category", "text", "code", "empty", "other"]

_SAMPLE = 1000


@dataclass(frozen=True)
class Column:
    """Typed values, null where missing.

    `notes` say what was repaired. `doubt` says why the values cannot be trusted; it is raised only if the column is
    used, so that an ambiguous column does not stop work on the others. `spelling` says how the cells were read, as
    plain data that quotes no cell, for `Table.column` to read another file alike.
    """

    kind: Kind
    values: pl.Series
    notes: list[str] = field(default_factory=list)
    doubt: str | None = None
    spelling: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Context:
    """What the rest of the file says about a column.

    `decimal_for(mark)` gives the decimal mark for a column whose only clue is a cell such as 1.234 or 1,234, or None.
    """

    name: str
    options: ReadOptions
    row_numbers: pl.Series
    decimal_for: Callable[[str], str | None]
    like: Mapping[str, Any]

    def first(self, cells: pl.Series, where: pl.Series) -> str:
        at = where.arg_true()[0]
        return f"{quoted(cells[at])} in row {self.row_numbers[at]}"


def interpret(cells: pl.Series, context: Context, as_number: bool = False) -> Column:
    """Type one column. With `as_number`, codes such as 007 and columns with many bad cells are numbers too."""
    dtype = cells.dtype
    if cells.null_count() == len(cells):
        return Column("empty", cells)
    kind = None if as_number else context.like.get("kind")
    if kind in ("category", "text", "code") and dtype != pl.Boolean and not dtype.is_nested():
        return _as_kind(kind, cells, context)
    if dtype.is_numeric() or (as_number and dtype == pl.Boolean):
        column = _stored_numbers(cells, context)
        return column if as_number else _or_compact_dates(column, context)
    if dtype in (pl.Date, pl.Datetime):
        return Column("date", cells)
    if dtype == pl.Boolean:
        return Column("category", cells)
    if dtype in (pl.Categorical, pl.Enum) and not as_number and kind != "date":
        return as_words(cells.cast(pl.String), context.name)
    if dtype not in (pl.String, pl.Categorical, pl.Enum):
        return Column("other", cells)
    column = _written(cells.cast(pl.String), context, as_number)
    return column if as_number else _or_compact_dates(column, context)


def _as_kind(kind: Kind, cells: pl.Series, context: Context) -> Column:
    if cells.dtype.is_float():  # pandas makes floats of whole numbers that have gaps.
        cells = cells.cast(pl.String).str.strip_suffix(".0")
    column = as_words(cells.cast(pl.String), context.name, context.like.get("keeps_na"))
    return replace(column, kind=kind if column.values.count() else "empty")


def _or_compact_dates(column: Column, context: Context) -> Column:
    """Whole numbers that all read as 20240325 are dates, once there are too many for that to be chance."""
    is_expected = context.like.get("kind") == "date"
    if column.kind != "number" or (column.values.count() < 3 and not is_expected):
        return column
    dates = compact_dates(column.values)
    return column if dates is None else Column("date", dates, column.notes)


def _stored_numbers(cells: pl.Series, context: Context) -> Column:
    if cells.dtype.is_integer():
        return Column("number", cells)
    values = cells if cells.dtype == pl.Float32 else cells.cast(pl.Float64)
    notes = _bad_cells(cells, values.is_infinite(), "finite numbers", context)
    if not values.is_finite().all():
        values = values.set(~values.is_finite().fill_null(True), None)
    return Column("empty" if values.null_count() == len(values) else "number", values, notes)


def _written(cells: pl.Series, context: Context, as_number: bool) -> Column:
    # Most cells of most files are plain numbers, so only the others are examined closely.
    decimal = context.options.decimal or ("," if _starts_with_decimal_commas(cells) else ".")
    plain = cast_plain(cells, decimal)
    is_plain = plain.is_finite().fill_null(False)
    others = cells.filter(~is_plain).drop_nulls()
    others = without_missing(others, MISSING_VALUE).drop_nulls() if len(others) else others
    n_present = int(is_plain.sum()) + len(others)
    if n_present == 0:
        column = as_words(cells, context.name)
        return Column("empty", column.values) if column.values.null_count() == len(cells) else column

    sample = others.sample(min(len(others), _SAMPLE), seed=0)
    has_dressed_numbers = len(others) > 0 and bool(is_number(others if is_plain.any() or as_number else sample).any())
    notes = []
    if is_plain.any() or has_dressed_numbers:
        digits = cells if is_plain.all() else cells.filter(is_plain)
        if not as_number and _is_code(digits, len(others)):
            return Column("code", clean_text(cells))
        values, doubt = _plain_numbers(cells, plain, is_plain), None
        is_settled = context.options.decimal or decimal == "," or values.dtype.is_integer()
        # A column such as 1.234, 5.678 is plain too, if the rest of the file has decimal points.
        is_settled = is_settled or not _only_clue_is_a_point(digits) or context.decimal_for(".") == "."
        if has_dressed_numbers or not is_settled:
            values, decimal, doubt = _dressed_numbers(without_missing(cells, MISSING_VALUE), context)
        elif values.dtype.is_integer():
            decimal = ""
        spelling = {"decimal": decimal} if decimal and not doubt else {}
        n_good = len(values) - values.null_count()
        if n_good == n_present:
            return Column("number", values, [], doubt, spelling)
        is_bad = values.is_null() & without_missing(cells, MISSING_VALUE).is_not_null()
        if _is_nearly_all(n_good, n_present) or (as_number and 2 * n_good >= n_present):
            return Column("number", values, _bad_cells(cells, is_bad, "numbers", context), doubt, spelling)
        if 2 * n_good >= n_present:
            notes.append(
                f"Column {quoted(context.name)} is read as text: {n_present - n_good:,} of its {n_present:,} values are"
                f" not numbers, such as {context.first(cells, is_bad)}. Name it in --columns to use its numbers."
            )
    has_digits = 2 * sample.str.contains("[0-9]{2}").sum() > len(sample)
    if has_digits and any(2 * parse_dates(sample, order).count() > len(sample) for order in ("dmy", "mdy")):
        dates = _dates(cells, context)
        if _is_nearly_all(dates.values.count(), n_present):
            return dates
    column = as_words(cells, context.name)
    return replace(column, notes=notes + column.notes)


def _is_nearly_all(n_good: int, n_present: int) -> bool:
    n_bad = n_present - n_good
    return n_good > n_bad and n_bad <= max(3, n_present // 10)


def _is_code(digits: pl.Series, n_others: int) -> bool:
    """Digits of one length with leading zeros (00021, 02134), or too many digits for a quantity."""
    if len(digits) <= n_others or not digits.head(_SAMPLE).str.contains("^[0-9]{3,}$").all():
        return False
    lengths = digits.str.len_bytes()
    if (lengths > 19).all():
        return True
    is_padded = digits.str.contains("^0[0-9]+$")
    return bool(is_padded.any() and (lengths.n_unique() == 1 or 10 * is_padded.sum() >= len(digits)))


def _starts_with_decimal_commas(cells: pl.Series) -> bool:
    first = cells.head(_SAMPLE)
    return bool((first.str.contains("^-?[0-9]+,[0-9]+$") & ~reads_either_way(first)).any())


def _only_clue_is_a_point(numbers: pl.Series) -> bool:
    """Whether there are points, and each of them could be grouping thousands."""
    for cells in (numbers.head(_SAMPLE), numbers):
        pointed = cells.filter(cells.str.contains(".", literal=True))
        if not reads_either_way(pointed).all():
            return False
    return len(pointed) > 0


def _plain_numbers(cells: pl.Series, plain: pl.Series, is_plain: pl.Series) -> pl.Series:
    if not cells.head(_SAMPLE).filter(is_plain.head(_SAMPLE)).str.contains("[.,]").any():
        whole = cells.cast(pl.Int64, strict=False)
        if whole.count() == is_plain.sum():
            return whole
    return plain if plain.count() == is_plain.sum() else plain.set(~is_plain, None)


def _dressed_numbers(text: pl.Series, context: Context) -> tuple[pl.Series, str, str | None]:
    """The values, the decimal mark if one was found, and any doubt."""
    bare = undecorated(text)
    found = decimal = context.options.decimal
    doubt = None
    if decimal:
        values = parse_numbers(bare, decimal)
    else:
        readings = both_readings(bare)
        open_cells = reads_either_way(bare)
        decimal = shown_decimal(readings)
        if decimal is None and open_cells.any():
            marks = bare.filter(open_cells).str.slice(-4, 1).unique()
            shows_both = (readings["."].is_null() != readings[","].is_null()).any()
            decimal = context.decimal_for(marks[0]) if len(marks) == 1 and not shows_both else None
            if decimal is None:
                doubt = (
                    f"is ambiguous: in {context.first(text, open_cells)}, the mark may start decimals or group"
                    " thousands. Say which mark starts decimals with --decimal point or --decimal comma."
                )
        found, decimal = decimal, decimal or "."
        # A stray 12,5 among points can mean only one thing.
        values = readings[decimal].fill_null(readings["," if decimal == "." else "."])

    doubt = doubt or _mixed_units(text, values, context)
    if not bare.filter(values.is_not_null()).str.contains(f"[{decimal}eE]").any():
        # From the digits, because a float rounds long whole numbers.
        whole = bare.str.replace_all("[., ]", "").cast(pl.Int64, strict=False).set(values.is_null(), None)
        if (whole == values).sum() == values.count():
            values = whole
    return values, found or "", doubt


def _mixed_units(text: pl.Series, values: pl.Series, context: Context) -> str | None:
    remedy = "Write them in one unit, or leave the column out with --ignore."
    signs = currencies(text.filter(values.is_not_null() & text.str.contains("[^0-9.,-]")))
    if len(signs) > 1:
        return f"mixes currencies ({listed(signs)}). {remedy}"
    is_percent = text.str.contains("%", literal=True) & values.is_not_null()
    is_fraction = ~is_percent & values.abs().is_between(0, 1, closed="none")
    if is_percent.any() and is_fraction.any():
        return f"mixes {context.first(text, is_percent)} with {context.first(text, is_fraction)}. {remedy}"
    return None


def _dates(cells: pl.Series, context: Context) -> Column:
    text = without_missing(cells, MISSING_VALUE)
    spellings = text.drop_nulls().unique()
    order, doubt = context.options.date_order, None
    best = parse_dates(spellings, order or "dmy")
    if not order and spellings.str.contains(OPEN_ORDER).any():
        readings = {"dmy": best, "mdy": parse_dates(spellings, "mdy")}
        # The order is known only if some cell rules out the other one, and none rules out this one.
        is_date = best.is_not_null() | readings["mdy"].is_not_null()
        possible = [name for name, dates in readings.items() if dates.count() == is_date.sum()]
        earlier = context.like.get("date_order")
        order = possible[0] if len(possible) == 1 else earlier if earlier in possible else None
        best = readings[order] if order else max(readings.values(), key=pl.Series.count)
        disputed = spellings.filter(readings["dmy"].ne_missing(readings["mdy"]))
        if not order and len(disputed):
            doubt = (
                f"is ambiguous: in {context.first(text, text.is_in(disputed.implode()))}, the day or the month may"
                " come first. Say which with --date-order dmy or --date-order mdy."
            )
    values = text.replace_strict(spellings, best, default=None)
    notes = _bad_cells(cells, values.is_null() & text.is_not_null(), "dates", context)
    return Column("date", values, notes, doubt, {"date_order": order} if order else {})


def as_words(cells: pl.Series, name: str, keeps_na: bool | None = None) -> Column:
    """The column as categories, codes or free text. Unless `keeps_na` says, its values tell whether NA is one."""
    text = clean_text(cells, keeps_na)
    spelling = {"keeps_na": True} if (text == "NA").any() else {}
    n_distinct = text.drop_nulls().n_unique()
    if n_distinct <= MAX_CATEGORIES:
        merged, respelled = merge_spellings(text)
        if n_distinct - len(respelled) <= max(10, text.count() // 2):
            changes = [f"{quoted(stray)} as {quoted(usual)}" for stray, usual in respelled.items()]
            notes = [f"Column {quoted(name)}: read {listed(changes, 3)}."] if changes else []
            return Column("category", merged, notes, spelling=spelling)
    is_code = n_distinct == text.count() and not text.str.contains(" ", literal=True).any()
    return Column("code" if is_code else "text", text, spelling=spelling)


def _bad_cells(cells: pl.Series, is_bad: pl.Series, expected: str, context: Context) -> list[str]:
    if not is_bad.any():
        return []
    return [
        f"Column {quoted(context.name)} should hold {expected}: took {counted(int(is_bad.sum()), 'other cell')} as"
        f" missing, starting with {context.first(cells, is_bad)}."
    ]
