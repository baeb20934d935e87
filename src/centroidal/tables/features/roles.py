"""What each column is, and whether it forms the clusters, describes them, weights the rows or is left out."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.table import Table
from centroidal.tables.features.categorical import is_scattered
from centroidal.tables.features.downcasting import Held, lightened
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.values import read_as
from centroidal.tables.io.writing import result_columns
from centroidal.tables.parsing import hints
from centroidal.tables.parsing.categories import MAX_CATEGORIES
from centroidal.tables.parsing.columns import SAMPLE, Column
from centroidal.tables.parsing.notes import Note
from centroidal.tables.parsing.placeholders import learn_placeholders, without_placeholders
from centroidal.wording import listed, option, quoted

Use = Literal["forms", "describes", "weights", "left out"]

USABLE = ("number", "category", "date")
_MAX_GAPS = 0.6
_WHEN_RECORDED = "says when a row was recorded"
_ROLE_OF_KIND = {"code": "id", "empty": "ignored", "other": "ignored"}
_REASONS = {"id": "ID", "text": "text", "empty": "empty", "other": "not numbers, dates or words"}


class Decision(NamedTuple):
    role: str
    use: Use
    treatment: str = ""  # how the column is prepared or, if it does not form the clusters, why not


class NothingToClusterError(InputError):
    """No column is fit to form clusters."""


@dataclass
class Selection:
    """A decision for every column, and the typed values and spelling of those that are not left out."""

    decisions: dict[str, Decision] = field(default_factory=dict)
    values: dict[str, Held] = field(default_factory=dict)
    spellings: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def used_for(self, *uses: Use) -> dict[str, Held]:
        return {name: values for name, values in self.values.items() if self.decisions[name].use in uses}


def select_columns(table: Table, options: ColumnOptions) -> Selection:
    """`options` must spell the names as the table does."""
    selection, results = Selection(), result_columns(table.names)
    for name in table.names:
        decision, column = _decide(table, name, options, is_result=name in results)
        selection.decisions[name] = decision
        if column is not None:
            # Of a column that is left out, no value may be quoted.
            selection.notes += [note for note in column.notes if decision.use != "left out" or not note.values]
            if decision.use != "left out":
                is_scaled = decision.use != "weights" and options.transforms.get(name, options.scale) != "none"
                column, selection.values[name] = lightened(column) if is_scaled else (column, column.values)
                selection.spellings[name] = column.spelling
    for name in _dates_of_periods(selection):
        if not options.asks_for(name):
            selection.decisions[name] = Decision("date", "describes", _WHEN_RECORDED)
    if not selection.used_for("forms"):
        reasons = [f"{quoted(name)} ({decision.treatment})" for name, decision in selection.decisions.items()]
        raise NothingToClusterError(
            f"No column can form clusters: {listed(reasons)}. Name columns with {option('columns')}, or, if these are"
            f" not the file's columns, set {option('separator')} or {option('header_row')}."
        )
    for setting in ("transforms", "importance"):
        if idle := [name for name in getattr(options, setting) if selection.decisions[name].use != "forms"]:
            reason = selection.decisions[idle[0]].treatment
            raise InputError(
                f"Column {quoted(idle[0])} does not form the clusters ({reason}), so {option(setting)} is idle."
            )
    return selection


def _decide(table: Table, name: str, options: ColumnOptions, is_result: bool) -> tuple[Decision, Column | None]:
    role, is_listed, describes = options.roles.get(name), name in (options.columns or ()), name in options.describe
    if name == options.weight:
        return Decision("number", "weights", "weights the rows"), _with_values("number", table, name)
    if name == options.truth or name in options.ignore:
        return Decision(
            "ignored", "left out", "known classes, kept for comparison" if name == options.truth else "ignored"
        ), None
    if role and role not in USABLE:
        if is_listed or describes:
            raise InputError(
                f"Column {quoted(name)} has the role {role}, so it cannot be in {option('columns')} or"
                f" {option('describe')}."
            )
        return Decision(role, "left out", _REASONS.get(role, role)), None
    if options.columns is not None and not is_listed and not describes:
        return Decision("ignored", "left out", f"not in {option('columns')}"), None
    is_wanted = options.asks_for(name)
    if is_result and not is_wanted:
        return Decision("ignored", "left out", "an earlier result"), None
    if table.form != "array" and not is_wanted and hints.is_index(name, table.names):
        return Decision("id", "left out", "a saved index"), None

    column = table.column(name)
    if role is None:
        role = "number" if table.form == "array" and column.kind == "number" else _role_of(table, name, column)
        if is_wanted and role not in USABLE:
            role = "number" if table.column(name, as_number=True).kind == "number" else "category"
    if role not in USABLE:
        return Decision(role, "left out", _REASONS.get(role) or _REASONS[column.kind]), column
    is_judged = not is_wanted and table.form != "array"
    if is_judged and _is_constant(column.values):
        return Decision("ignored", "left out", "the same in every row"), column
    column = _with_values(role, table, name, column)
    if role != "category":
        given = table.options.placeholders
        rule = learn_placeholders(column) if given is None and table.form != "array" else {"placeholders": []}
        column = without_placeholders(column, name, rule, given)
        if column.kind == "empty":
            return Decision("ignored", "left out", "empty"), None
    elif is_judged and is_scattered(column.values):
        return Decision(role, "left out", "too many small categories"), None
    elif (n_levels := column.values.drop_nulls().n_unique()) > MAX_CATEGORIES and is_scattered(column.values):
        raise InputError(
            f"Column {quoted(name)} has {n_levels:,} categories, and the limit is {MAX_CATEGORIES:,}."
            " Group them, or leave the column out."
        )
    if describes:
        return Decision(role, "describes", "as asked"), column
    if is_judged and (reason := _why_only_describe(name, column)):
        return Decision(role, "describes", reason), column
    return Decision(role, "forms"), column


def _dates_of_periods(selection: Selection) -> list[str]:
    """The dates that would bring a period back into the clusters, since they tell which one a row is from."""
    describing = selection.used_for("describes")
    periods = [values[:] for name, values in describing.items() if hints.is_period(name, values[:])]
    return [
        name
        for name, dates in selection.used_for("forms").items()
        if selection.decisions[name].role == "date" and any(hints.follows_periods(dates[:], own) for own in periods)
    ]


def _role_of(table: Table, name: str, column: Column) -> str:
    values = column.values
    if column.kind == "category" and 2 < values.count() <= MAX_CATEGORIES and values.drop_nulls().is_unique().all():
        return "id"  # the names in a short table
    if column.kind in ("category", "text") and (role := hints.role_of_words(name)):
        return role
    if column.kind == "category" and "answers" not in column.spelling and hints.names_people(name, values):
        return "id"
    if column.kind != "number":
        return _ROLE_OF_KIND.get(column.kind, column.kind)
    if hints.is_serial_day(name, values):
        return "date"
    if hints.is_id(
        name, values, name == table.names[0] and len(table.names) > 1, partial(_is_measure, table, name, values)
    ):
        return "id"
    return "category" if hints.is_code(name, values) else "number"


def _is_measure(table: Table, name: str, values: pl.Series) -> bool:
    """An amount is written with marks, or rises and falls with another column. An account number does neither."""
    cells = table.cells_of(name).head(SAMPLE)
    if cells.dtype == pl.String and cells.str.contains(r"[\p{Sc},.]").any():
        return True
    first = next(table.blocks()).head(SAMPLE)
    ranks = values.head(len(first)).rank()
    others = (
        own.cast(pl.Float64, strict=False)
        for own in first
        if own.name != name and (own.dtype == pl.String or own.dtype.is_numeric())
    )
    pairs = (pl.DataFrame({"own": ranks, "other": own.rank()}).drop_nulls() for own in others)
    return any(
        abs(np.nan_to_num(own.select(pl.corr("own", "other")).item() or 0)) > 0.3 + 3 / len(own) ** 0.5
        for own in pairs
        if len(own)
    )


def _with_values(role: str, table: Table, name: str, column: Column | None = None) -> Column:
    column = read_as(role, table, name, column)
    if column.kind == "empty":
        raise InputError(f"Column {quoted(name)} has no values.")
    return replace(column, values=column.values.shrink_dtype()) if column.values.dtype.is_integer() else column


def _is_constant(values: pl.Series) -> bool:
    return all(part.drop_nulls().n_unique() <= 1 for part in (values.head(100), values))


def _why_only_describe(name: str, column: Column) -> str | None:
    values = column.values
    if values.null_count() > _MAX_GAPS * len(values):
        return "mostly empty"
    if hints.is_period(name, values):
        return _WHEN_RECORDED
    return None
