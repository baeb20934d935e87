"""One pass over the lines, which sums each chunk up by order, and then the orders by customer.

Orders are dealt by customer into piles, each of which is summed up alone. They go to disk if they exceed the memory.
"""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import NamedTuple

import numpy as np
import polars as pl

from centroidal.tables.cells.storage import PackedCells, StoredCells
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.column_reader import ColumnReader
from centroidal.tables.features.roles import read_like
from centroidal.tables.io.spool import Spool
from centroidal.tables.parsing.categories import folded
from centroidal.tables.parsing.columns import Column, Note, merged_notes
from centroidal.tables.transactions.amounts import evaluate
from centroidal.tables.transactions.recipe import Recipe, as_keys

_CUSTOMER, _ORDER, _DAY, _AMOUNT = pl.col("customer"), pl.col("order"), pl.col("day"), pl.col("amount")
_CARRIED_CELLS = pl.col("^carried .*$")
_CARRIED = _CARRIED_CELLS.last(ignore_nulls=True)
_KEYS, _SUMS, _COUNTS = ("customer", "order", "day"), ("net", "bought", "^in_.*$"), ("used", "returns", "no_amount")
_PILE_LINES, _MAX_PILES = 1_000_000, 8  # Grouping takes twice the room of its rows, so piles pay in memory too.
_CHUNK_BYTES = 16 << 20


@dataclass
class Account:
    """What became of the lines: `counts` has the keys of `summary["per"]`. `days` are those that have a line."""

    counts: Counter[str] = field(default_factory=Counter)
    days: set[int] = field(default_factory=set)
    notes: list[Note] = field(default_factory=list)


class _Summed(NamedTuple):
    orders: pl.DataFrame
    account: Account


class Summing:
    """`recipe` spells the names as the lines do. Lines after `cut_off` are left out."""

    def __init__(self, recipe: Recipe, sample: Table, cut_off: float | None) -> None:
        self._recipe, self._cut_off, self.account = recipe, cut_off, Account()
        self._find, self._readers = sample.find, dict[str, ColumnReader]()
        for name, spelling in recipe.spellings.items():
            role, own = "date" if name == recipe.date else "number", sample.find(name)
            column = read_like(role, sample, own, spelling)
            self._readers[name] = ColumnReader.of(sample, own, role, column.values, spelling | column.spelling)

    def by_customer(self, chunks: Chunks, n_piles: int) -> pl.DataFrame:
        """In no order: `customer`, its `orders`, `first_day`, `last_day`, `net` and `bought` amount, `in_0` and on
        for what it bought in each main category, and `carried 0` and on."""
        store = list[pl.DataFrame]() if n_piles == 1 else chunks.spool()
        piles = _piled(self._orders(chunks), store, max(n_piles, min(_MAX_PILES, chunks.n_rows // _PILE_LINES)))
        sums = pl.col(*_SUMS).sum()
        counts = _ORDER.drop_nulls().n_unique().alias("orders"), pl.col("first_day").min(), pl.col("last_day").max()
        return pl.concat(pile.group_by("customer").agg(*counts, sums, _CARRIED) for pile in piles)

    def _orders(self, chunks: Chunks) -> Iterator[pl.DataFrame]:
        for orders, account in chunks.map(lambda _, chunk: self._sum_chunk(chunk), "summing up"):
            self.account.counts.update(account.counts)
            self.account.days |= account.days
            self.account.notes = merged_notes(self.account.notes + account.notes)
            yield orders

    def _sum_chunk(self, chunk: Table) -> _Summed:
        """A row for each order and day. Its `order` is a number that stands for it, or null for returns alone."""
        recipe, (lines, notes) = self._recipe, self._lines_of(chunk)
        if self._cut_off is not None:
            lines = lines.filter((self._cut_off >= _DAY).fill_null(True))
        orders = _sum_runs(lines, len(recipe.shares))
        if 2 * len(orders) > len(lines):  # An order's lines may lie apart.
            orders = orders.group_by(_KEYS, maintain_order=True).agg(pl.col(*_SUMS, *_COUNTS).sum(), _CARRIED)
        # IDs are tidied only now that there are fewer. The sum by customer joins those that turn out to be the same.
        customers, numbers = as_keys(orders["customer"]), as_keys(orders["order"])
        is_nobody = customers.str.to_lowercase().is_in(recipe.nobody).fill_null(True)
        orders = orders.with_columns(customer=customers, order=numbers)
        nobody, orders = orders.filter(is_nobody), orders.filter(~is_nobody)
        counts = orders.select(
            pl.col(*_COUNTS).sum(),
            no_date=pl.col("used").filter(_DAY.is_null()).sum() if recipe.date else 0,
            amount=pl.col("net").sum(),
            no_customer=nobody["used"].sum(),
            no_customer_amount=nobody["net"].sum(),
            later=chunk.n_rows - len(lines),
        )
        is_purchase = pl.col("returns") < pl.col("used")
        number = pl.when(_ORDER.is_null()).then(_DAY.hash()).otherwise(_ORDER.hash())
        day = pl.when(is_purchase).then(_DAY)
        orders = orders.with_columns(order=pl.when(is_purchase).then(number), first_day=day, last_day=day)
        account = Account(Counter(counts.row(0, named=True)), set(lines["day"].unique().drop_nulls()), notes)
        return _Summed(orders.drop("day", *_COUNTS), account)

    def _lines_of(self, chunk: Table) -> tuple[pl.DataFrame, list[Note]]:
        recipe, nothing = self._recipe, pl.Series(dtype=pl.Int32).clear(chunk.n_rows)
        columns = {name: _read(reader, chunk) for name, reader in self._readers.items()}
        values = {name: column.values for name, column in columns.items()}
        lines = {
            "customer": chunk.cells_of(self._find(recipe.customer)),
            "order": nothing if recipe.date else chunk.row_numbers,
            "day": values[recipe.date].cast(pl.Date).to_physical() if recipe.date else nothing,
            "amount": evaluate(recipe.amount, values) if recipe.amount else pl.Series(np.ones(chunk.n_rows)),
            **{f"carried {at}": chunk.cells_of(self._find(name)) for at, name in enumerate(recipe.carried)},
        }
        if recipe.order:
            lines["order"] = chunk.cells_of(self._find(recipe.order))
        if recipe.category:
            lines["category"] = _places(chunk.cells_of(self._find(recipe.category)), list(recipe.shares))
        return pl.DataFrame(lines), [note for own in columns.values() for note in own.notes]


def _sum_runs(lines: pl.DataFrame, n_categories: int) -> pl.DataFrame:
    """A row for each run of lines with the same keys. Finding these takes a fraction of the time of grouping."""
    keys = pl.col(*_KEYS)
    is_last = pl.any_horizontal(keys.ne_missing(keys.shift(-1))) | (pl.int_range(pl.len()) == pl.len() - 1)
    ends = lines.select(is_last.arg_true()).to_series()
    used: np.ndarray = np.diff(ends.to_numpy().astype(np.int64), prepend=-1)
    run, n, amounts = np.repeat(np.arange(len(used)), used), len(used), lines["amount"].fill_null(0).to_numpy()
    places = (lines["category"].to_numpy().astype(np.int64) + 1) * n if n_categories else 0
    bought = _sums_at(run + places, amounts.clip(min=0), (n_categories + 1) * n).reshape(n_categories + 1, n)
    return lines.select(keys)[ends].with_columns(
        net=_sums_at(run, amounts, n),
        bought=bought.sum(axis=0),
        **{f"in_{at}": own for at, own in enumerate(bought[1:])},
        used=used,
        returns=np.bincount(run[amounts < 0], minlength=n),
        no_amount=np.bincount(run[lines["amount"].is_null().to_numpy()], minlength=n),
        **{own.name: _detached(_last_present(own, ends, used)) for own in lines.select(_CARRIED_CELLS)},
    )


def _sums_at(places: np.ndarray, amounts: np.ndarray, n: int) -> np.ndarray:
    """Floats also if there are no amounts, for which `bincount` gives integers."""
    return np.bincount(places, amounts, n).astype(np.float64, copy=False)


def _last_present(cells: pl.Series, ends: pl.Series, lengths: np.ndarray) -> pl.Series:
    if not cells.has_nulls():
        return cells.gather(ends)
    latest = np.maximum.accumulate(np.where(cells.is_null().to_numpy(), -1, np.arange(len(cells))))[ends.to_numpy()]
    return cells.gather(np.maximum(latest, ends.to_numpy() - lengths + 1))


def _detached(cells: pl.Series) -> pl.Series:
    """Gathered text still points into the buffers of all lines."""
    return cells + "" if cells.dtype == pl.String else cells


def in_chunks(table: Table, n_readers: int) -> Chunks:
    """The lines of a text file are held packed, and unpacking them all at once would take several times the room."""
    if not isinstance(store := table.store, PackedCells):
        return Chunks.of(table)
    step = max(1, _CHUNK_BYTES * len(store.lengths) // max(1, store.n_bytes))
    spans = [slice(at, at + step) for at in range(0, len(store.lengths), step)]
    lengths = [sum(store.lengths[span]) for span in spans]
    starts = list(accumulate(lengths, initial=0))

    def read(at: int) -> Table:
        cells = PackedCells({name: own[spans[at]] for name, own in store.pieces.items()}, store.lengths[spans[at]])
        return replace(table, store=cells, row_numbers=table.row_numbers.slice(starts[at], lengths[at]))

    return Chunks(lengths, read, Chunks.of(table).spool, n_readers)


def _read(reader: ColumnReader, chunk: Table) -> Column:
    """Dates are slow to parse, and the lines of an order repeat theirs, so only the first of each run is read."""
    cells = chunk.cells_of(reader.name)

    def read(cells: pl.Series, row_numbers: pl.Series) -> Column:
        return reader.read(
            replace(chunk, store=StoredCells(pl.DataFrame({reader.name: cells})), row_numbers=row_numbers)
        )

    if reader.role == "date" and cells.dtype == pl.String:
        is_first = cells.ne_missing(cells.shift()).scatter(0, True)
        column = read(cells.filter(is_first), chunk.row_numbers.filter(is_first))
        if not any(note.count for note in column.notes):  # Those would count runs, and not cells.
            return replace(column, values=column.values.gather(is_first.cum_sum() - 1))
    return read(cells, chunk.row_numbers)


def _places(cells: pl.Series, categories: list[str]) -> pl.Series:
    """Each cell's place among the categories, however it is spelled, or -1."""
    cells, known = cells.cast(pl.String), {key: at for at, key in enumerate(folded(pl.Series(categories)))}
    distinct = cells.unique().drop_nulls()
    places = folded(as_keys(distinct)).replace_strict(known, default=-1)
    return places.cast(pl.Int8).gather(cells.cast(pl.Enum(distinct)).to_physical()).fill_null(-1)


def _piled(orders: Iterator[pl.DataFrame], store: Spool | list[pl.DataFrame], n_piles: int) -> Iterator[pl.DataFrame]:
    count = 0
    for own in orders:
        piles = own["customer"].hash() % n_piles
        for at in range(n_piles):
            store.append(own.filter(piles == at))
        count += n_piles
    return (pl.concat(store[place] for place in range(at, count, n_piles)) for at in range(n_piles))
