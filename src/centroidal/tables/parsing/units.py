"""Numbers that carry their unit: 197 kg, and durations such as 26:16:00."""

from dataclasses import replace

import polars as pl

from centroidal.tables.parsing import hints
from centroidal.tables.parsing.columns import SAMPLE, Column, Context, Note, is_nearly_all
from centroidal.tables.parsing.missing import MISSING_VALUE, without_missing
from centroidal.tables.parsing.numbers import is_number, written_numbers
from centroidal.wording import quoted

_MEASURE = r"^(?<number>[-+\u2212]?[0-9][0-9.,\s]*?)\s?(?<unit>[\p{L}°][\p{L}°²³/.]{0,11}[23]?)$"
_DURATION = (
    r"^(?<sign>-)?(?:(?<days>[0-9]+) days?,? )?(?<first>[0-9]{1,6}):(?<second>[0-5][0-9])"
    r"(?::(?<third>[0-5][0-9]))?(?:[.,](?<fraction>[0-9]+))?$"
)
_NO_UNITS = ["st", "nd", "rd", "th", "am", "pm"]
# Beside bare numbers these multiply: 950 and 1.2k.
_MAGNITUDES = ["k", "m", "b", "mm", "mn", "bn", "mio", "mrd", "tsd", "thousand", "million", "billion"]
_IN_SECONDS = " holds durations, which are read as seconds."


def measured(cells: pl.Series, context: Context, as_number: bool) -> Column | list[Note]:
    """The column or, if it holds something else, any note on why its units are of no use."""
    like = context.like
    spread = cells.gather_every(-(-len(cells) // SAMPLE))
    sample = (spread if spread.count() >= 20 else cells).drop_nulls().head(SAMPLE)
    if "unit" not in like and "duration" not in like and not sample.str.contains(r"[0-9]\s?[\p{L}°:]").any():
        return []
    sample = without_missing(sample, MISSING_VALUE).drop_nulls()
    if "duration" in like or 2 * sample.str.contains(_DURATION).sum() > len(sample):
        return _durations(without_missing(cells, MISSING_VALUE), context, as_number)
    if "unit" in like or 2 * (sample.str.contains(_MEASURE) & ~is_number(sample)).sum() > len(sample):
        return _with_unit(without_missing(cells, MISSING_VALUE), context, as_number)
    return []


def stored_durations(cells: pl.Series, context: Context) -> Column:
    seconds = cells.dt.total_microseconds() / 1e6
    return Column("number", seconds, [Note(context.name, _IN_SECONDS)], spelling={"duration": "h:mm:ss"})


def _durations(text: pl.Series, context: Context, as_number: bool) -> Column | list[Note]:
    parts = text.str.extract_groups(_DURATION).struct.unnest()
    days, first, second, third = (parts[name].cast(pl.Float64) for name in ("days", "first", "second", "third"))
    # Beside 1:02:10, 59:30 is minutes and seconds. So is 59:30.2.
    has_seconds = third.count() or parts["fraction"].count()
    layout = context.like.get("duration") or ("h:mm:ss" if has_seconds else "h:mm")
    is_long = (first > 24).any() or days.count()
    is_meant = as_number or is_long or hints.suggests(context.name, hints.DURATION)
    is_clock = (parts["first"].str.len_bytes() == 2).all() and 2 * (first >= 6).sum() > first.count()
    if not is_meant and (layout == "h:mm" or is_clock or hints.suggests(context.name, hints.CLOCK)):
        return []
    sixtieths = 60 * first + second
    seconds = (60 * sixtieths + third).fill_null(sixtieths * (60 if layout == "h:mm" else 1))
    seconds += 86_400 * days.fill_null(0) + ("0." + parts["fraction"]).cast(pl.Float64).fill_null(0)
    seconds = (seconds * (1 - 2 * parts["sign"].is_not_null().cast(pl.Int8))).alias(text.name)
    if not is_nearly_all(seconds.count(), text.count()):
        return []
    notes = [Note(context.name, _IN_SECONDS), *context.bad_cells(seconds.is_null() & text.is_not_null(), "durations")]
    return Column("number", seconds, notes, spelling={"duration": layout})


def _with_unit(text: pl.Series, context: Context, as_number: bool) -> Column | list[Note]:
    parts = text.str.extract_groups(_MEASURE).struct.unnest()
    # One year and two years have one unit.
    units = parts["unit"].str.to_lowercase().str.strip_chars_end(".").str.replace(r"^(..+)s$", "${1}")
    counts = units.drop_nulls().alias("unit").value_counts().sort("count", "unit", descending=[True, False])
    unit = context.like.get("unit") or counts["unit"][0]
    is_other = (units != unit).fill_null(False)
    has_bare = is_number(text.filter(units.is_null())).any()
    is_label = text.n_unique() <= 10 and text.str.contains("^[0-9]+[A-Z]$").all()  # such as 4G and 5G
    is_no_unit = is_label or counts["unit"].is_in(_NO_UNITS).any() or (has_bare and unit in _MAGNITUDES)
    if is_no_unit and "unit" not in context.like:
        return []
    if "unit" in context.like and 2 * is_other.sum() > text.count():
        doubt = f"was in {quoted(unit)}, and now has {context.first(text, is_other)}. Write it in one unit."
        return Column("number", parts["number"].cast(pl.Float64, strict=False), doubt=doubt)
    bare = parts["number"].zip_with((units == unit).fill_null(False), text).alias(text.name)
    found = written_numbers(bare, context, as_number)
    if isinstance(found, Column) and found.kind == "number":
        notes = [Note(context.name, " is read as numbers, in {values}.", values=(quoted(unit),)), *found.notes]
        return replace(found, notes=notes, spelling=found.spelling | {"unit": unit})
    is_mixed = 1 < len(counts) <= 4 and text.n_unique() > 30
    told = " is read as text: it mixes units, starting in row {row}. Write it in one unit to use its numbers."
    return context.note(told, is_other) if is_mixed else []
