"""Which columns form the clusters, and why the others are left out."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.columns import Column
from centroidal.tables.table import Table, trusted
from centroidal.tables.wording import listed, quoted

Role = Literal["number", "category", "date", "text", "id", "ignored"]

_THING = "customer|cust|client|user|member|account|order|invoice|product|item|store|patient|student|employee|sample|row"
_ID_NAME = re.compile(
    rf"^id\b|\b(id|uuid|guid|sku|zip|zipcode|postcode|phone)$|\b(zip|postal|post) code$"
    rf"|\b({_THING}|phone|serial) ?(id|no|nr|number|code|key)$"
)
# These may also name a quantity (price index, atomic number), so the values must be distinct too.
_MAYBE_ID_NAME = re.compile(r"^(index|idx|key|row|no|nr|number|code|unnamed 0)$|\b(no|nr|key|code)$")
_DATE_NAME = re.compile(r"\b(date|dt|datum|timestamp|dob|created|updated)\b")
_SERIAL_DAYS = (10_000, 60_000)  # How spreadsheets store the years 1927 to 2064.
_LEFT_OUT: dict[str, tuple[Role, str]] = {
    "category": ("category", "category"),
    "date": ("date", "date"),
    "text": ("text", "text"),
    "code": ("id", "ID"),
    "empty": ("ignored", "empty"),
    "other": ("ignored", "not numbers"),
}


@dataclass
class Selection:
    """The role of every column, the reason for each that is left out, and the values of the rest."""

    roles: dict[str, Role] = field(default_factory=dict)
    reasons: dict[str, str] = field(default_factory=dict)
    numbers: dict[str, pl.Series] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)

    def leave_out(self, name: str, role: Role, reason: str) -> None:
        self.roles[name], self.reasons[name] = role, reason


def select_columns(table: Table, columns: Sequence[str] | None, ignore: Sequence[str], truth: str | None) -> Selection:
    wanted = None if columns is None else {table.find(name) for name in columns}
    excluded = {table.find(name): "ignored" for name in ignore} | ({truth: "truth"} if truth is not None else {})
    if both := sorted((wanted or set()) & excluded.keys()):
        raise InputError(f"Column {quoted(both[0])} is in --columns, so it cannot be in --ignore or be the --truth.")

    selection = Selection()
    for name in table.names:
        if name in excluded or (wanted is not None and name not in wanted):
            selection.leave_out(name, "ignored", excluded.get(name, "not in --columns"))
            continue
        column = table.column(name, as_number=wanted is not None)
        if wanted is not None:
            require_numbers(name, column)
        elif exclusion := _exclusion(name, column, table):
            selection.leave_out(name, *exclusion)
            selection.notes += column.notes
            continue
        selection.roles[name], selection.numbers[name] = "number", trusted(name, column).values
        selection.notes += column.notes
    if not selection.numbers:
        reasons = [f"{quoted(name)} ({reason})" for name, reason in selection.reasons.items()]
        raise InputError(
            f"No column holds numbers to cluster. Left out: {listed(reasons)}. Name columns with --columns, or, if"
            " these are not the file's columns, set --separator or --header-row."
        )
    return selection


def require_numbers(name: str, column: Column) -> None:
    if column.kind == "empty":
        raise InputError(f"Column {quoted(name)} has no values.")
    if column.kind != "number":
        example = quoted(column.values.drop_nulls()[0])
        raise InputError(f"Column {quoted(name)} must hold numbers, but it has values such as {example}.")


def _exclusion(name: str, column: Column, table: Table) -> tuple[Role, str] | None:
    if column.kind != "number":
        return _LEFT_OUT[column.kind]
    if table.form == "array":
        return None
    if _DATE_NAME.search(_words_of(name)) and column.values.cast(pl.Float64).is_between(*_SERIAL_DAYS).all():
        return "date", "date"
    if _is_id(name, column.values, is_first=name == table.names[0] and len(table.names) > 1):
        return "id", "ID"
    return ("ignored", "constant") if column.values.min() == column.values.max() else None


def _words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()


def _is_id(name: str, values: pl.Series, is_first: bool) -> bool:
    if values.dtype.is_float() and not (values == values.floor()).all():
        return False
    words = _words_of(name)
    if _ID_NAME.search(words):
        return True
    if _MAYBE_ID_NAME.search(words) or name in ("#", "№"):
        return values.drop_nulls().n_unique() == values.count()
    # A short run such as ages 21 to 32 is chance. One that leads the table from 0 or 1, or a long one, counts rows.
    could_count_rows = len(values) >= 100 or (is_first and len(values) >= 5 and values[0] in (0, 1))
    return could_count_rows and values.is_sorted() and not values.has_nulls() and bool((values.diff() == 1).all())
