"""Whether a column holds dates, and which: the order of day, month and year, and the century of a short year."""

from datetime import date

import numpy as np
import polars as pl

from centroidal.tables.parsing import hints
from centroidal.tables.parsing.columns import SAMPLE, Column, Context, Note, is_nearly_all
from centroidal.tables.parsing.dates import ALL_SHORT, OPEN_ORDER, compact_dates, parse_dates
from centroidal.tables.parsing.missing import MISSING_VALUE, without_missing
from centroidal.wording import option

_USUAL_FUTURE, _FARTHEST_FUTURE = 12, 40  # years


def or_compact_dates(column: Column, context: Context) -> Column:
    """Whole numbers that all read as 20240325 are dates, once there are too many for that to be chance."""
    is_expected = context.like.get("kind") == "date"
    if column.kind != "number" or (column.values.count() < 3 and not is_expected):
        return column
    dates = compact_dates(column.values)
    return column if dates is None else Column("date", dates, column.notes)


def written_dates(cells: pl.Series, context: Context, _: bool) -> Column | list[Note]:
    text = without_missing(cells, MISSING_VALUE)
    sample = text.drop_nulls().sample(min(text.count(), SAMPLE), seed=0)
    has_digits = 2 * sample.str.contains("[0-9]{2}").sum() > len(sample)
    if not has_digits or all(2 * parse_dates(sample, order).count() <= len(sample) for order in ("dmy", "mdy", "ymd")):
        return []
    spellings = text.drop_nulls().unique()
    order, doubt = _order(spellings, text, context)
    spelling: dict[str, object] = {"date_order": order} if order and not doubt else {}
    order = order or "dmy"
    short = spellings.filter(~spellings.str.contains("[0-9]{4}"))
    years = parse_dates(short, order, 2099).dt.year().drop_nulls().to_numpy() if len(short) else np.empty(0)
    last_year, notes = _last_year(years, context), []
    if len(years):
        spelling["last_year"] = last_year
    if (years > last_year).any():
        span = f"{last_year - 99} to {last_year}"
        notes.append(Note(context.name, ": read its two-digit years as {values}.", values=(span,)))
    values = text.replace_strict(spellings, parse_dates(spellings, order, last_year), default=None)
    if not is_nearly_all(values.count(), text.count()):
        return []
    notes += context.bad_cells(values.is_null() & text.is_not_null(), "dates")
    return Column("date", values, notes, doubt, spelling)


def _order(spellings: pl.Series, text: pl.Series, context: Context) -> tuple[str | None, str | None]:
    """The likeliest order, if it matters, and any doubt."""
    given, earlier = context.options.date_order, context.like.get("date_order")
    is_short = spellings.str.contains(ALL_SHORT).any()
    if given and (given != "ymd" or is_short):
        return given, None
    orders = ["dmy", "mdy"] if spellings.str.contains(OPEN_ORDER).any() else ["dmy"]
    if is_short and (earlier == "ymd" or "last_year" not in context.like):
        orders.append("ymd")
    if len(orders) == 1:
        return None, None
    readings = {order: parse_dates(spellings, order) for order in orders}
    # The order is known only if some cell rules out the others, and none rules out this one.
    n_dates = pl.DataFrame(readings).select(pl.any_horizontal(pl.all().is_not_null())).to_series().sum()
    possible = [order for order, dates in readings.items() if dates.count() == n_dates]
    if earlier in possible:
        return earlier, None
    # 13/02/24 could be in 2013, but then the days of any month would be spread over decades.
    if "ymd" in possible and any(_span(readings["ymd"]) >= _span(readings[own]) for own in possible[:-1]):
        possible.remove("ymd")
    if len(possible) == 1:
        return possible[0], None
    rivals = possible or [order for order in orders if order != "ymd"] or orders
    disputed = spellings.filter(readings[rivals[0]].ne_missing(readings[rivals[-1]]))
    if not len(disputed):
        return None if possible else max(orders, key=lambda order: readings[order].count()), None
    parts = {"dmy": "the day", "mdy": "the month", "ymd": "the year"}
    doubt = (
        f"is ambiguous: in {context.first(text, text.is_in(disputed.implode()))},"
        f" {' or '.join(parts[order] for order in rivals)} may come first. Say which with"
        f" {' or '.join(option('date_order', order) for order in rivals)}."
    )
    return max(rivals, key=lambda order: readings[order].count()), doubt


def _span(dates: pl.Series) -> int:
    """The fewest years that hold these dates, whichever century they are in."""
    years = np.unique(dates.dt.year().drop_nulls().to_numpy() % 100)
    return int(100 - np.diff(years, append=years[0] + 100).max())


def _last_year(years: np.ndarray, context: Context) -> int:
    """The latest year that two digits stand for. `years` are read as in this century."""
    now = date.today().year
    if "last_year" in context.like:
        return max(int(context.like["last_year"]), now)
    if hints.names_birth(context.name):
        return now

    usual = now + (_FARTHEST_FUTURE if hints.names_future(context.name) else _USUAL_FUTURE)

    def rank(last: int) -> tuple[int, int]:
        """Years lie close together, and seldom far ahead or a century back."""
        read = np.where(years > last, years - 100, years) if len(years) else np.array([now])
        oddity = max(0, read.max() - max(now, usual - _USUAL_FUTURE)) + max(0, usual - 99 - read.min())
        return int(np.ptp(read) + 2 * oddity), abs(last - usual)

    years = np.unique(years)
    return min(range(now, min(now + _FARTHEST_FUTURE, 2099) + 1), key=rank)
