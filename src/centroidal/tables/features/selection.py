"""What each column is, and whether it forms the clusters, describes them, weights the rows or is left out."""

from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, Literal, NamedTuple

import polars as pl

from centroidal.arguments import one_of
from centroidal.errors import InputError
from centroidal.tables.cells.meanings import holds_degrees
from centroidal.tables.cells.table import Table
from centroidal.tables.features.categorical import is_scattered
from centroidal.tables.features.downcasting import downcast
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.roles import ROLES, read_as, role_of
from centroidal.tables.io.writing import result_columns
from centroidal.tables.parsing import hints
from centroidal.tables.parsing.categories import MAX_CATEGORIES
from centroidal.tables.parsing.columns import Column, Note
from centroidal.tables.parsing.placeholders import learn_placeholders, without_placeholders
from centroidal.wording import listed, option, quoted

Use = Literal["forms", "describes", "weights", "left out"]

_MAX_MISSING = 0.6
_WHEN_RECORDED = "says when a row was recorded"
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
    values: dict[str, pl.Series] = field(default_factory=dict)
    spellings: dict[str, dict[str, Any]] = field(default_factory=dict)
    notes: list[Note] = field(default_factory=list)

    def used_for(self, *uses: Use) -> dict[str, pl.Series]:
        return {name: values for name, values in self.values.items() if self.decisions[name].use in uses}

    @property
    def numbers(self) -> dict[str, pl.Series]:
        return {name: own for name, own in self.used_for("forms").items() if self.decisions[name].role == "number"}

    def views(self) -> dict[str, pl.Series]:
        """The columns that an explanation shows."""
        views: dict[str, pl.Series] = {}
        for name, values in self.used_for("forms", "describes").items():
            if partners := self.spellings[name].get("partners"):
                views |= dict(zip([name, *partners], values.struct.unnest(), strict=True))
            elif not values.dtype.is_nested():
                views[name] = values
        return views


def select_columns(table: Table, options: ColumnOptions) -> Selection:
    """`options` must spell the names as the table does."""
    for name, role in options.roles.items():
        one_of(f"{option('roles')} for {quoted(name)}", role, list(ROLES))
    selection, results = Selection(), result_columns(table.names)
    for setting, roles in (("order", ("ordered", "cycle")), ("period", ("cycle",))):
        if idle := [name for name in getattr(options, setting) if options.roles[name] not in roles]:
            raise InputError(
                f"Column {quoted(idle[0])} has the role {options.roles[idle[0]]}, so {option(setting)} is idle."
            )
    longitudes = _find_places(table, options)
    for name in table.names:
        if name in longitudes.values():
            selection.decisions[name] = Decision("place", "left out")  # It follows its latitude.
            continue
        decision, column = _decide(table, name, options, name in results, longitudes.get(name))
        selection.decisions[name] = decision
        if column is not None:
            # Of a column that is left out, no value may be quoted.
            selection.notes += [note for note in column.notes if decision.use != "left out" or not note.values]
            if decision.use != "left out":
                is_scaled = decision.use != "weights" and options.transforms.get(name, options.scale) != "none"
                column = downcast(column) if is_scaled else column
                selection.values[name], selection.spellings[name] = column.values, column.spelling
    for name in _dates_of_periods(selection):
        if not options.asks_for(name):
            selection.decisions[name] = Decision("date", "describes", _WHEN_RECORDED)
    if options.columns is None:
        _leave_to_vectors(selection, options)
    for name, partner in longitudes.items():
        decision = selection.decisions[name]
        selection.decisions[partner] = decision._replace(
            treatment=decision.treatment or f"the longitude of {quoted(name)}"
        )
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


def _find_places(table: Table, options: ColumnOptions) -> dict[str, str]:
    """The longitude of each latitude: those that are given as places, and those whose names and values say so."""

    def said_of(name: str) -> tuple[Any, ...]:
        uses = (options.columns or (), options.ignore, options.describe, (options.weight, options.truth))
        return *(name in names for names in uses), options.importance.get(name)

    axes = ("latitude", "longitude")
    norths, easts = ({hints.place_named(name, axis): name for name in table.names} for axis in axes)
    found, given = {}, [name for name, role in options.roles.items() if role == "place"]
    for pair in ((name, easts[rest]) for rest, name in norths.items() if rest is not None and rest in easts):
        is_open = options.scale == "auto" and not {*pair} & {*options.roles, *options.transforms}
        is_open = is_open and said_of(pair[0]) == said_of(pair[1]) and pair[0] != pair[1]
        if {*pair} & {*given} or (is_open and all(map(partial(holds_degrees, table), pair, axes))):
            found[pair[0]] = pair[1]
    rest = [name for name in given if name not in (*found, *found.values())]
    if len(rest) % 2:
        raise InputError(
            f"Column {quoted(rest[-1])} is only half of a place. In {option('roles')}, name the latitude and then its"
            " longitude."
        )
    for pair in zip(rest[::2], rest[1::2], strict=True):
        is_reversed = hints.place_named(pair[1], axes[0]) is not None or hints.place_named(pair[0], axes[1]) is not None
        found[pair[is_reversed]] = pair[not is_reversed]
    for north, east in found.items():
        if said_of(north) != said_of(east):
            raise InputError(
                f"Columns {quoted(north)} and {quoted(east)} are one place, so name both in the same options."
            )
    return found


def _decide(
    table: Table, name: str, options: ColumnOptions, is_result: bool, longitude: str | None
) -> tuple[Decision, Column | None]:
    role, is_listed, describes = options.roles.get(name), name in (options.columns or ()), name in options.describe
    if name == options.weight:
        column = table.column(name, like={"kind": "number"})
        return Decision("number", "weights", "weights the rows"), _with_values("number", table, name, column)
    if name == options.truth:
        return Decision("ignored", "left out", "known classes, kept for comparison"), None
    if name in options.ignore:
        return Decision("ignored", "left out", "ignored"), None
    if role and not ROLES[role].feature:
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
    if longitude:
        role, column = "place", read_as("place", table, name, column, {"partners": [longitude]})
        if column.kind == "empty":
            return Decision("ignored", "left out", "empty"), None
    if role is None:
        role = "number" if table.form == "array" and column.kind == "number" else role_of(table, name, column)
        if (
            column.kind == "number"
            and role == "category"
            and options.transforms.get(name, "all") not in ("auto", "all")
        ):
            role = "number"
        if role == "ordered" and options.transforms.get(name) == "all":
            role = "category"
        if is_wanted and not ROLES[role].feature:
            role = "number" if table.column(name, as_number=True).kind == "number" else "category"
    if not ROLES[role].feature:
        return Decision(role, "left out", _REASONS.get(role) or _REASONS[column.kind]), column
    is_judged = not is_wanted and table.form != "array"
    if is_judged and role != "vector" and _is_constant(column.values):
        return Decision("ignored", "left out", "the same in every row"), column
    if not longitude:
        said = {key: own[name] for key in ("order", "period") if name in (own := getattr(options, key))}
        column = _with_values(role, table, name, column, said)
    if ROLES[role].has_placeholders:
        given = table.options.placeholders
        rule = learn_placeholders(column) if given is None and table.form != "array" else {"placeholders": []}
        column = without_placeholders(column, name, rule, given)
        if column.kind == "empty":
            return Decision("ignored", "left out", "empty"), None
    elif column.kind == "category" and is_scattered(column.values):
        if is_judged:
            return Decision(role, "left out", "too many small categories"), None
        if (n_levels := column.values.drop_nulls().n_unique()) > MAX_CATEGORIES:
            raise InputError(
                f"Column {quoted(name)} has {n_levels:,} categories, and the limit is {MAX_CATEGORIES:,}."
                " Group them, or leave the column out."
            )
    if describes:
        return Decision(role, "describes", "by default" if name in options.unasked else "as asked"), column
    if role == "vector":
        return Decision(role, "forms"), column
    if is_judged and column.values.null_count() > _MAX_MISSING * len(column.values):
        return Decision(role, "describes", "mostly empty"), column
    if is_judged and hints.is_period(name, column.values):
        return Decision(role, "describes", _WHEN_RECORDED), column
    return Decision(role, "forms"), column


def _leave_to_vectors(selection: Selection, options: ColumnOptions) -> None:
    """Beside an embedding, one standardised column would count as much as all of its numbers."""
    forming = {name: selection.decisions[name] for name in selection.used_for("forms")}
    vectors = [name for name, decision in forming.items() if decision.role == "vector"]
    if len(vectors) > 1:
        raise InputError(
            f"Several columns hold vectors: {listed([*map(quoted, vectors)])}. Leave all but one out with"
            f" {option('ignore')}, or name those to join with {option('columns')}."
        )
    for name in forming if vectors else ():
        if name not in (*vectors, *options.transforms, *options.importance):
            selection.decisions[name] = Decision(forming[name].role, "describes", f"beside {quoted(vectors[0])}")


def _dates_of_periods(selection: Selection) -> list[str]:
    """The dates that would bring a period back into the clusters, since they tell which one a row is from."""
    describing = selection.used_for("describes")
    periods = [values for name, values in describing.items() if hints.is_period(name, values)]
    return [
        name
        for name, dates in selection.used_for("forms").items()
        if selection.decisions[name].role == "date" and any(hints.follows_periods(dates, own) for own in periods)
    ]


def _with_values(role: str, table: Table, name: str, column: Column, said: dict[str, Any] | None = None) -> Column:
    column = read_as(role, table, name, column, said)
    if column.kind == "empty" or not column.values.count():
        raise InputError(f"Column {quoted(name)} has no values.")
    return replace(column, values=column.values.shrink_dtype()) if column.values.dtype.is_integer() else column


def _is_constant(values: pl.Series) -> bool:
    if values.dtype.is_numeric() and values.min() != values.max():
        return False
    return all(part.drop_nulls().n_unique() <= 1 for part in (values.head(100), values))
