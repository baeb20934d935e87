"""Dates and times in their usual spellings, which may be mixed in a column.

The whole column decides whether it holds dates, the order of day, month and year, and the century of a short year.
"""

from datetime import date

import numpy as np
import polars as pl

from centroidal.tables.parsing import hints
from centroidal.tables.parsing.columns import SAMPLE, Column, Context, Note, is_nearly_all
from centroidal.tables.parsing.missing import MISSING_VALUE, without_missing
from centroidal.wording import option

_TIME = (
    r"(?:[t ,]+| at )(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?"
    r" ?(?<half>[ap]m)? ?(?:z|utc|gmt|(?<sign>[+-])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?$"
)
_SHORT = "[0-9]{1,2}"
_YEARS = {"%Y": "[0-9]{4}", "%y": "[0-9]{2}"}
_YEAR_AND_MORE = "^(?:19|20)[0-9]{2}-[0-9]{2}$"
_WEEKDAY = r"^(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +"
# English, German, French, Spanish, Italian, Portuguese and Dutch, in full and cut short.
_MONTHS = {
    "jan": "januar januari jänner janvier janv enero ene gennaio gen janeiro",
    "feb": "februar februari février févr fév febrero febbraio fevereiro fev",
    "mar": "märz mär mrz mars marzo março maart mrt",
    "apr": "avril avr abril abr aprile",
    "may": "mai mayo maggio mag maio mei",
    "jun": "juni juin junio giugno giu junho",
    "jul": "juli juillet juil julio luglio lug julho",
    "aug": "août agosto ago augustus",
    "sep": "sept septembre septiembre settembre set setembro",
    "oct": "oktober okt octobre octubre ottobre ott outubro out",
    "nov": "novembre noviembre novembro",
    "dec": "dezember dez décembre déc diciembre dicembre dic dezembro",
}
_IN_ENGLISH = {f" {name} ": f" {month} " for month, names in _MONTHS.items() for name in names.split()}
_ISO_DAY = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}$"
_ISO_TIME = r"^[0-9]{4}-[0-9]{2}-[0-9]{2}[T ][0-9]{2}:[0-9]{2}:[0-5][0-9](?:\.[0-9]{1,6})?Z?$"

OPEN_ORDER = rf"(?:^| ){_SHORT}[-/]{_SHORT}[-/]"  # where the day or the month may come first
ALL_SHORT = r"^[0-9]{2}[-/.][0-9]{2}[-/.][0-9]{2}\b"  # where the year may, too
_USUAL_FUTURE, _FARTHEST_FUTURE = 12, 40  # years


def parse_dates(text: pl.Series, order: str, last_year: int = 2039) -> pl.Series:
    """Dates, or datetimes if a cell has a time (in UTC if it has an offset); null where a cell is neither.

    `order`, "dmy", "mdy" or "ymd", applies to spellings such as 01/02/24. With points, the month never comes first.
    Years of two digits are in the century that ends with `last_year`.
    """
    if _all_match(text, _ISO_DAY):
        return text.str.to_date("%Y-%m-%d", strict=False)
    if _all_match(text, _ISO_TIME):
        plain = text.str.strip_suffix("Z").str.replace(" ", "T", literal=True)
        fraction = "%.f" if plain.str.len_bytes().max() != len("2024-01-31T12:00:00") else ""  # which is slow to read
        return plain.str.to_datetime(f"%Y-%m-%dT%H:%M:%S{fraction}", time_unit="us", strict=False, cache=False)
    lowered = pl.first().str.to_lowercase()
    parts = text.to_frame("cell").select(day=lowered.str.replace(_TIME, ""), time=lowered.str.extract_groups(_TIME))
    days = parts["day"].drop_nulls().unique()  # A million moments fall on a few days.
    date = pl.col("day").replace_strict(days, _days(days, order, last_year), default=None, return_dtype=pl.Date)
    parts = parts.unnest("time")
    if parts["hour"].is_null().all():
        return parts.select(date).to_series()
    return parts.select(date.cast(pl.Datetime("us")) + _time_of_day()).to_series()


def _all_match(text: pl.Series, pattern: str) -> bool:
    return bool(text.count() and text.head(100).str.contains(pattern).all() and text.str.contains(pattern).all())


def _days(lowered: pl.Series, order: str, last_year: int) -> pl.Series:
    written = (
        lowered.str.replace(_WEEKDAY, "")
        .str.replace(r"([0-9])(?:st|nd|rd|th|er)\b", "${1}")
        .str.replace_all(" (?:de|of) ", " ")
        .str.replace(r"^([0-9]{4})[年년] ?([0-9]+)[月월] ?([0-9]+)[日일]$", "${1}-${2}-${3}")
        .str.replace(r"^([0-9]{1,2})([a-z]{3})([0-9]{2}|[0-9]{4})$", "${1} ${2} ${3}")
        .str.replace(r"^([0-9]{1,2})\. ([0-9]{1,2})\. ", "${1}.${2}.")
    )
    fields = (" " + written.str.replace_all(r"[ ,./-]+", " ") + " ").str.replace_many(_IN_ENGLISH).str.strip_chars()
    month = r"\p{L}{3,10}"
    layouts = {
        rf"^[0-9]{{4}}[-/.]{_SHORT}[-/.]{_SHORT}$": "%Y %m %d",
        rf"^[0-9]{{4}}[ /-]{month}[ /-]{_SHORT}$": "%Y %B %d",
        # A month stands for its first day.
        r"^[01][0-9]/(?:19|20)[0-9]{2}$": "%m %Y",
        rf"^{month}[ ,./-]+[0-9]{{4}}$": "%B %Y",
    }
    if not _are_seasons(written.filter(written.str.contains(_YEAR_AND_MORE))):
        layouts[_YEAR_AND_MORE] = "%Y %m"
    for year, digits in _YEARS.items():
        # 1.2.10 is a version, so a short year after points needs a full day and month.
        day = _SHORT if year == "%Y" else "[0-9]{2}"
        layouts[rf"^{day}\.{day}\.{digits}$"] = f"%d %m {year}"
        layouts[rf"^{_SHORT}[-/]{_SHORT}[-/]{digits}$"] = f"%m %d {year}" if order == "mdy" else f"%d %m {year}"
        layouts[rf"^{_SHORT}[ ./-]+{month}[ ,./-]+{digits}$"] = f"%d %B {year}"
        layouts[rf"^{month}[ ./-]+{_SHORT}[ ,/-]+{digits}$"] = f"%B %d {year}"
    if order == "ymd":
        layouts[rf"{ALL_SHORT}$"] = "%y %m %d"
    if not written.str.contains(r"\p{L}").any():  # Each pattern with letters takes milliseconds to compile.
        layouts = {pattern: layout for pattern, layout in layouts.items() if "%B" not in layout}
    dates = pl.repeat(None, len(written), dtype=pl.Date, eager=True)
    for pattern, layout in layouts.items():
        at = written.str.contains(pattern).arg_true()
        if len(at):
            dates = dates.scatter(at, _read(fields.gather(at), layout, last_year))
    return dates


def _are_seasons(spellings: pl.Series) -> bool:
    """2008-09 beside 2009-10 is a season or a fiscal year, and not September."""
    return len(spellings) > 1 and all((int(cell[:4]) + 1) % 100 == int(cell[5:]) for cell in spellings)


def _read(fields: pl.Series, layout: str, last_year: int) -> pl.Series:
    if "%d" not in layout:
        fields, layout = fields + " 1", layout + " %d"
    dates = fields.str.to_date(layout, strict=False)
    if "%y" in layout:
        centuries = (last_year - dates.dt.year()) // 100
        return dates.dt.offset_by((100 * centuries).cast(pl.String) + "y")
    return dates


def compact_dates(numbers: pl.Series) -> pl.Series | None:
    """The dates, if every number is one such as 20240325."""
    if not (numbers.min() >= 1900_00_00 and numbers.max() < 2100_00_00):  # type: ignore[operator]
        return None
    dates = numbers.cast(pl.String).str.strip_suffix(".0").str.to_date("%Y%m%d", strict=False)
    # IDs may count up from such a number, but soon reach a day 32.
    return dates if dates.count() == numbers.count() else None


def _time_of_day() -> pl.Expr:
    def field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(field("hour")).otherwise(field("hour") % 12 + 12 * (half == "pm"))
    offset = (60 * field("zone_hours") + field("zone_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 60 * (60 * hour + field("minute") - offset) + field("second")
    return pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))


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
    if hints.suggests(context.name, hints.BIRTH):
        return now

    usual = now + (_FARTHEST_FUTURE if hints.suggests(context.name, hints.FUTURE) else _USUAL_FUTURE)

    def rank(last: int) -> tuple[int, int]:
        """Years lie close together, and seldom far ahead or a century back."""
        read = np.where(years > last, years - 100, years) if len(years) else np.array([now])
        oddity = max(0, read.max() - max(now, usual - _USUAL_FUTURE)) + max(0, usual - 99 - read.min())
        return int(np.ptp(read) + 2 * oddity), abs(last - usual)

    years = np.unique(years)
    return min(range(now, min(now + _FARTHEST_FUTURE, 2099) + 1), key=rank)
