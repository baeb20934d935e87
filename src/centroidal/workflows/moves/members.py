"""Each ID's cluster in a labelled table, and which IDs of two tables are the same."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import unguarded
from centroidal.tables.cells.table import Table
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.categories import clean_text
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import counted, option, quoted

MAX_CLUSTERS = 1000

_ROUNDED = r"^[0-9](?:[.,][0-9]+)?[eE]\+[0-9]+$"
_KEY = pl.col("key")
# Each is used only if it keeps all IDs of each table apart.
_LOOSER = {
    "letter case": _KEY.str.to_lowercase(),
    "marks between thousands": pl.when(_KEY.str.contains(r"^[0-9]{1,3}(?:[,.'\s][0-9]{3})+$"))
    .then(_KEY.str.replace_all("[^0-9]", ""))
    .otherwise(_KEY),
    "leading zeros": _KEY.str.replace("^0+([0-9]+)$", "${1}"),
}


@dataclass(frozen=True, eq=False)
class Members:
    """`rows` has each `id` once, as written, with its `key` for the join and its `cluster`, which is -1 for none."""

    rows: pl.DataFrame
    id_column: str
    names: dict[int, str]
    notes: list[str]

    @classmethod
    def of(cls, source: Any, id_column: str, side: str, reading: ReadOptions) -> Self:
        """`side` is "old" or "new"."""
        if getattr(source, "customers", None) is not None and hasattr(source, "labels"):
            source = source.customers.hstack(source.to_frame())
        table = open_table(source, reading)
        try:
            return cls._of_table(table, table.find(id_column), side)
        except InputError as error:
            raise InputError(f"In {table.path or f'the {side} table'}: {error}") from None

    @classmethod
    def _of_table(cls, table: Table, id_column: str, side: str) -> Self:
        number, name = _result_columns(table)
        ids, clusters = _ids(table, id_column), _clusters(table, number)
        rows = pl.DataFrame({"id": ids, "cluster": clusters, "row": table.row_numbers}).drop_nulls("id")
        rows = rows.with_columns(key=pl.col("id").str.replace("^(-?[0-9]+)[.,]0{1,2}$", "${1}"))
        distinct = rows.unique(["key", "cluster"], keep="first", maintain_order=True)
        if not len(distinct):
            raise InputError(f"Column {quoted(id_column)} has no IDs. Name another with {option('id')}.")
        if len(torn := distinct.filter(_KEY.is_duplicated())):
            first, second = torn.filter(torn["key"][0] == _KEY)["row"][:2]
            raise InputError(
                f"Rows {first:,} and {second:,} have the same {quoted(id_column)} and different clusters. Name a column"
                f" that tells the rows apart with {option('id')} or, if they are lines of orders, fit with"
                f" {option('per')}."
            )
        notes = [f"Left out {counted(n, 'row')} with no ID in the {side} table."] if (n := ids.null_count()) else []
        if n := len(rows) - len(distinct):
            notes.append(f"Left out {counted(n, 'row')} with an earlier row's ID and cluster in the {side} table.")
        return cls(distinct.drop("row"), id_column, _names(clusters, table.cells_of(name)) if name else {}, notes)


def _result_columns(table: Table) -> tuple[str, str | None]:
    """Those of the latest fit or prediction."""
    numbers = [name for name in table.names if re.fullmatch(r"cluster(_\d+)?", name, re.IGNORECASE)]
    if not numbers:
        raise InputError("There is no column 'cluster'. Give the rows that fit or predict wrote.")
    names = [name for name in table.names if re.fullmatch(r"cluster[_ ]name(_\d+)?", name, re.IGNORECASE)]
    return numbers[-1], names[-1] if names else None


def _text(table: Table, name: str) -> pl.Series:
    cells = table.cells_of(name)
    if cells.dtype.is_nested() or cells.dtype in (pl.Object, pl.Duration):
        raise InputError(f"Column {quoted(name)} must hold words or numbers, not {cells.dtype}.")
    return clean_text(cells.bin.encode("hex") if cells.dtype == pl.Binary else cells.cast(pl.String))


def _ids(table: Table, name: str) -> pl.Series:
    ids = _text(table, name)
    if (is_rounded := ids.str.contains(_ROUNDED)).any():
        raise InputError(
            f"Column {quoted(name)} has {table.context(name).first(ids, is_rounded)}, an ID that was rounded as a"
            " number. Export it again, with the column as text."
        )
    return ids


def _clusters(table: Table, name: str) -> pl.Series:
    text = _text(table, name).str.replace("\N{MINUS SIGN}", "-")
    numbers = text.str.replace("[.,]0+$", "").cast(pl.Int32, strict=False)
    if (is_bad := text.is_not_null() & ~numbers.is_between(-1, MAX_CLUSTERS - 1).fill_null(False)).any():
        raise InputError(
            f"Column {quoted(name)} must hold clusters' numbers, from -1 to {MAX_CLUSTERS - 1}, but it has"
            f" {table.context(name).first(text, is_bad)}."
        )
    return numbers.fill_null(-1)


def _names(clusters: pl.Series, cells: pl.Series) -> dict[int, str]:
    """Those that most rows of each cluster have. If any has none, the column may name people, and is not used."""
    rows = pl.DataFrame({"cluster": clusters, "name": cells.cast(pl.String)}).filter(clusters >= 0)
    usual = rows.group_by("cluster", "name").len().filter(2 * pl.col("len") > pl.col("len").sum().over("cluster"))
    names = {at: tidy for at, name, _ in usual.rows() if (tidy := " ".join(unguarded(name or "").split()))}
    return names if len(names) == rows["cluster"].n_unique() else {}


def spelled_alike(old: Members, new: Members) -> tuple[Members, Members, list[str]]:
    """The two with keys that ignore a way of spelling, wherever that joins more IDs, and a note for each such way."""
    notes, n_shared = [], _n_shared(old, new)
    for what, looser in _LOOSER.items():
        if n_shared == min(len(old.rows), len(new.rows)):
            break
        trial = [replace(own, rows=own.rows.with_columns(key=looser)) for own in (old, new)]
        if (more := _n_shared(*trial)) > n_shared and all(own.rows["key"].is_unique().all() for own in trial):
            notes.append(f"Matched {counted(more - n_shared, 'ID')} by ignoring {what}.")
            (old, new), n_shared = trial, more
        elif more > n_shared:
            notes.append(f"Some IDs within one table differ only in {what}, so all that do count as different.")
    return old, new, notes


def _n_shared(old: Members, new: Members) -> int:
    return len(old.rows.join(new.rows, "key", "semi"))
