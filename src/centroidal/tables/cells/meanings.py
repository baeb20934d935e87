"""Reading columns as ordered categories, cycles and places.

`like` is the column's spelling at the fit. In the fit itself it has no kind, and holds only what the user has said.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import polars as pl

from centroidal.disclosure import is_identifier
from centroidal.errors import InputError
from centroidal.tables.cells.table import Table, WrongKindError, trusted
from centroidal.tables.parsing import cycles, hints, orders, places
from centroidal.tables.parsing.columns import SAMPLE, Column, Note, is_nearly_all
from centroidal.tables.parsing.cycles import Cycle
from centroidal.tables.parsing.missing import MISSING_TEXT, MISSING_VALUE, without_missing
from centroidal.tables.parsing.numbers import is_whole
from centroidal.wording import listed, option, quoted

_MAX_STEPS = 30  # of an order that is found unasked
_MAX_ORDER = 1000


def is_ordered(table: Table, name: str, column: Column) -> bool:
    return column.kind == "category" and _evident_order(table, name, column) is not None


def _evident_order(table: Table, name: str, column: Column) -> list[str] | None:
    if "answers" in column.spelling or not 2 < column.values.drop_nulls().n_unique() <= _MAX_STEPS:
        return None
    declared = _declared_order(table, name)
    if declared and len(declared) <= _MAX_STEPS and not is_identifier(declared).any():
        return declared
    return orders.usual_order(dict(column.values.drop_nulls().cast(pl.String).alias("level").value_counts().rows()))


def _declared_order(table: Table, name: str) -> list[str] | None:
    if table.form not in ("frame", "parquet", "arrow"):
        return None
    dtype = table.cells_of(name).dtype
    return dtype.categories.to_list() if isinstance(dtype, pl.Enum) else None


def read_ordered(table: Table, name: str, column: Column, like: Mapping[str, Any]) -> Column:
    if column.kind == "empty":
        return column
    text = _text(table, name)
    order = like.get("order") or _declared_order(table, name) or _evident_order(table, name, column)
    if not order and column.kind == "number":
        text = trusted(name, column).values.cast(pl.String).str.strip_suffix(".0")
    order = order or (text.n_unique() <= _MAX_ORDER and orders.numbered_order(text.drop_nulls().unique()))
    if not order:
        raise InputError(f"Column {quoted(name)} has no evident order. List its levels with {option('order')}.")
    values = orders.in_order(text, order)
    notes = _checked(table, name, text, values, "levels of its order", order, like)
    return Column("ordered", values, notes, spelling={"kind": "text", "order": list(order)})


def is_clock(table: Table, name: str, column: Column) -> bool:
    if column.kind not in ("category", "text", "code"):
        return column.values.dtype == pl.Time
    head = without_missing(column.values.drop_nulls().head(SAMPLE).cast(pl.String), MISSING_VALUE).drop_nulls()
    if not is_nearly_all(cycles.clock_seconds(head).count(), len(head)):
        return False
    text = without_missing(column.values.cast(pl.String), MISSING_VALUE)
    are_ratios = text.str.contains("^[1-4]:[0-9]+$").all()  # such as the dilutions 1:10 and 1:50
    return not are_ratios and is_nearly_all(cycles.clock_seconds(text).count(), text.count())


def read_cycle(table: Table, name: str, column: Column, like: Mapping[str, Any]) -> Column:
    if column.kind == "empty":
        return column
    text, numbers = _text(table, name), column.kind == "number" and not column.spelling.keys() & {"duration", "unit"}
    cycle = Cycle(**like["cycle"]) if "cycle" in like else _cycle_of(name, text, column, numbers, like)
    spelling: dict[str, Any] = {"kind": "text"}
    if column.kind == "date":
        text, spelling = cycles.part_of_dates(trusted(name, column).values, cycle), column.spelling
    if cycle.is_clock or cycle.labels:
        values, wanted = cycle.read(text), "times of day" if cycle.is_clock else "names on its cycle"
    else:
        column = trusted(name, table.column(name, as_number=True, like=like if "kind" in like else None))
        values, spelling = _within(column, -cycle.period, cycle.period), column.spelling
        wanted = f"numbers up to {cycle.period:g}"
    notes = _checked(table, name, text, values, wanted, cycle.labels, like)
    return Column("cycle", values, notes, spelling=spelling | {"cycle": asdict(cycle)})


def _cycle_of(name: str, text: pl.Series, column: Column, are_numbers: bool, given: Mapping[str, Any]) -> Cycle:
    period = given.get("period")
    if "order" in given:
        return Cycle.of_labels(list(given["order"]))
    if column.kind == "date":
        parts = {24: cycles.CLOCK, 7: cycles.WEEK, 12: cycles.YEAR}
        if (period := period or (column.values.dtype != pl.Date and 24)) not in parts:
            raise InputError(
                f"Column {quoted(name)} holds dates. Give {option('period')} 7 for their weekdays, 12 for their months"
                " or 24 for their times of day."
            )
        return parts[period]
    if not are_numbers:
        cycle = max((cycles.CLOCK, cycles.WEEK, cycles.YEAR, cycles.COMPASS), key=lambda one: one.read(text).count())
        if 2 * cycle.read(text).count() > text.count():
            return cycle
        if column.kind != "number":
            raise InputError(
                f"Column {quoted(name)} holds no times, weekdays, months, compass points or numbers, but values such as"
                f" {quoted(text.drop_nulls()[0])}. List them in turn with {option('order')}."
            )
    if not (period := period or hints.period_of(name)):
        raise InputError(f"Column {quoted(name)} is a cycle of unknown length. Give {option('period')}, such as 24.")
    counts_from_1 = is_whole(column.values) and (column.values >= 1).all()
    if counts_from_1 and period == hints.period_of(name) == cycles.YEAR.period:
        return cycles.YEAR
    return Cycle(period, start=float(bool(counts_from_1) and period < 360))


def holds_degrees(table: Table, name: str, axis: str) -> bool:
    return is_nearly_all(_degrees(table, name, axis, {}).values.count(), _text(table, name, MISSING_VALUE).count())


def read_place(table: Table, name: str, column: Column, like: Mapping[str, Any]) -> Column:
    """The latitude's column with its partner. A place that lacks either is missing."""
    try:
        partner = table.find(like["partners"][0])
    except InputError as error:
        raise WrongKindError(str(error)) from None
    names = dict(zip(places.LIMITS, (name, partner), strict=True))
    parts = {axis: trusted(own, _degrees(table, own, axis, like)) for axis, own in names.items()}
    notes = []
    for axis, own in names.items():
        wanted = "{}s from {} to {}".format(axis, *places.LIMITS[axis])
        notes += _checked(table, own, _text(table, own, MISSING_VALUE), parts[axis].values, wanted, [], {})
    frame = pl.DataFrame({axis: own.values for axis, own in parts.items()})
    # Programs that find no address write 0, 0, which lies in the open sea.
    is_nowhere = ((frame["latitude"] == 0) & (frame["longitude"] == 0)).fill_null(False)
    notes += table.context(name).note(": took {cells} at 0°, 0° as missing, starting in row {row}.", is_nowhere)
    is_known = pl.all_horizontal(pl.all().is_not_null()) & ~pl.lit(is_nowhere)
    values = frame.select(pl.when(is_known).then(pl.struct(pl.all()))).to_series()
    spelling = parts["latitude"].spelling | {"partners": [partner]}
    return Column("place" if values.count() else "empty", values, notes, spelling=spelling)


def _degrees(table: Table, name: str, axis: str, like: Mapping[str, Any]) -> Column:
    cells = table.cells_of(name)
    if cells.dtype == pl.String and cells.drop_nulls().head(SAMPLE).str.contains(r"[0-9].{0,2}[NSEW]\s*$").any():
        text = _text(table, name)
        values = places.lettered_degrees(text, axis).fill_null(text.cast(pl.Float64, strict=False))
        column = Column("number", values, spelling={"kind": "number"})
    else:
        column = table.column(name, like={**like, "kind": "number"})
    return Column("number", _within(column, *places.LIMITS[axis]), doubt=column.doubt, spelling=column.spelling)


def _within(column: Column, low: float, high: float) -> pl.Series:
    if column.kind != "number":
        return pl.Series(dtype=pl.Float64).clear(len(column.values))
    values = column.values.cast(pl.Float64)
    return values.set(~values.is_between(low, high).fill_null(False), None)


def _text(table: Table, name: str, missing: frozenset[str] = MISSING_TEXT) -> pl.Series:
    cells = table.cells_of(name)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        raise WrongKindError(f"Column {quoted(name)} must hold words or numbers, not {cells.dtype}.")
    return without_missing(cells.cast(pl.String), missing)


def _checked(
    table: Table, name: str, text: pl.Series, values: pl.Series, wanted: str, levels: list[str], like: Mapping[str, Any]
) -> list[Note]:
    """A note on the few cells that could not be read. Many are an error, and so is any that a given order omits."""
    is_bad = values.is_null() & text.is_not_null()
    if is_bad.any():
        is_bad &= ~text.str.to_lowercase().str.replace("\u2019", "'").is_in(list(orders.NO_ANSWER)).fill_null(False)
    context, n_bad, is_given = table.context(name), int(is_bad.sum()), "order" in like and "kind" not in like
    if n_bad and (is_given or not is_nearly_all(values.count(), values.count() + n_bad)):
        shown = f" ({listed([quoted(level) for level in levels], 12)})" if levels else ""
        remedy = f" Add it to {option('order')}." if is_given else ""
        raise WrongKindError(
            f"Column {quoted(name)} must hold {wanted}{shown}, but it has {context.first(text, is_bad)}.{remedy}"
        )
    return context.bad_cells(is_bad, wanted)
