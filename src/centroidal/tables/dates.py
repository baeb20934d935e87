"""Dates and times in their usual spellings, which may be mixed in a column."""

import polars as pl

_TIME = (
    r"[t ,]+(?<hour>[01]?[0-9]|2[0-3]):(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))? ?(?<half>[ap]m)?"
    r" ?(?:z|utc|gmt|(?<sign>[+-])(?<zone_hours>[0-9]{2}):?(?<zone_minutes>[0-9]{2})?)?$"
)
_SHORT = "[0-9]{1,2}"
_YEARS = {"%Y": "[0-9]{4}", "%y": "[0-9]{2}"}


def parse_dates(text: pl.Series, order: str) -> pl.Series:
    """Dates, or datetimes if a cell has a time (in UTC if it has an offset); null where a cell is neither.

    `order`, "dmy" or "mdy", applies to spellings such as 01/02/2024. With points, the day always comes first.
    """
    lowered = pl.first().str.to_lowercase()
    parts = text.to_frame("cell").select(
        written=lowered.str.replace(_TIME, "")
        .str.replace(r"([0-9])(?:st|nd|rd|th)\b", "${1}")
        .str.replace(r"sept\b", "sep"),
        time=lowered.str.extract_groups(_TIME),
    )
    parts = parts.with_columns(fields=pl.col("written").str.replace_all(r"[ ,./-]+", " ")).unnest("time")

    layouts = {rf"^[0-9]{{4}}[-/.]{_SHORT}[-/.]{_SHORT}$": "%Y %m %d"}
    for year, digits in _YEARS.items():
        # 1.2.10 is a version, so a short year after points needs a full day and month.
        day = _SHORT if year == "%Y" else "[0-9]{2}"
        layouts[rf"^{day}\.{day}\.{digits}$"] = f"%d %m {year}"
        layouts[rf"^{_SHORT}[-/]{_SHORT}[-/]{digits}$"] = f"%d %m {year}" if order == "dmy" else f"%m %d {year}"
        layouts[rf"^{_SHORT}[ ./-]+[a-z]{{3,9}}[ ,./-]+{digits}$"] = f"%d %B {year}"
        layouts[rf"^[a-z]{{3,9}}[ ./-]+{_SHORT}[ ,/-]+{digits}$"] = f"%B %d {year}"
    date = pl.coalesce(
        pl.when(pl.col("written").str.contains(pattern)).then("fields").str.to_date(layout, strict=False)
        for pattern, layout in layouts.items()
    )
    if parts["hour"].is_null().all():
        return parts.select(date).to_series()
    return parts.select(date.cast(pl.Datetime("us")) + _time_of_day()).to_series()


def _time_of_day() -> pl.Expr:
    def field(name: str) -> pl.Expr:
        return pl.col(name).cast(pl.Float64).fill_null(0)

    half = pl.col("half")
    hour = pl.when(half.is_null()).then(field("hour")).otherwise(field("hour") % 12 + 12 * (half == "pm"))
    offset = (60 * field("zone_hours") + field("zone_minutes")) * pl.when(pl.col("sign") == "-").then(-1).otherwise(1)
    seconds = 60 * (60 * hour + field("minute") - offset) + field("second")
    return pl.duration(microseconds=(seconds * 1e6).round().cast(pl.Int64))
