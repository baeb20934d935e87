"""A table with a row for each customer, from their lines, with an account of what was assumed and left out."""

import math
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import find_name, unused_name
from centroidal.tables.cells.storage import StoredCells, numbers_from
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.numeric import latest_day
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.selection import select_columns
from centroidal.tables.parsing.floats import day_of, written_day
from centroidal.tables.sampling import draw_sample
from centroidal.tables.transactions.amounts import written
from centroidal.tables.transactions.detection import detect_recipe
from centroidal.tables.transactions.recipe import (
    FREQUENCY,
    MANY_CUSTOMERS,
    WRONG_RATIO,
    PerOptions,
    Recipe,
    member_named,
)
from centroidal.tables.transactions.summing import Summing
from centroidal.wording import counted, joined, option, percent, quoted

_SAMPLED_LINES, _SEARCHED_LINES, _MIN_SEARCHED_CHUNKS = 40_000, 1_000_000, 8
_SHARES_COUNT_AS = 2  # columns, however many they are
_NOTABLE_RATIO = 1.25  # of the lengths of two periods


@dataclass(frozen=True, eq=False)
class Customers:
    """`table` is sorted by its first column, the ID. `summary` names no customer."""

    table: Table
    recipe: Recipe
    summary: dict[str, Any]

    def weighted_by(self, name: str | None) -> Table:
        """A customer who only returned things has no measures, and so weighs nothing."""
        if name is None or name not in self.recipe.measures:
            return self.table
        cells = self.table.cells
        return replace(self.table, store=StoredCells(cells.with_columns(cells[name].fill_null(0))))

    def completed(self, options: ColumnOptions, may_weigh: bool = True) -> ColumnOptions:
        """Unless the options say otherwise, the measures form the clusters, and the other columns describe them."""
        table, recipe = self.table, self.recipe
        claimed = {options.weight, options.truth, *options.ignore, *options.describe}
        roles = dict.fromkeys(recipe.measures, "number") | dict(options.roles)
        columns, unasked = options.columns, list[str]()
        if columns is None:
            varying = [name for name in recipe.measures if table.cells_of(name).drop_nulls().n_unique() > 1]
            wanted = dict.fromkeys([*(varying or [FREQUENCY]), *options.transforms, *options.importance])
            columns = [name for name in wanted if name not in claimed and roles.get(name) not in ("ignored", "id")]
            others = [name for name in table.names[1:] if name not in {*claimed, *columns}]
            unasked = _fit_to_describe(table, others, options)
        shares = [name for name in recipe.shares.values() if name in columns]
        factor = round(min(1, math.sqrt(_SHARES_COUNT_AS / max(1, len(shares)))), 2)
        return replace(
            options,
            columns=columns,
            describe=[*options.describe, *unasked],
            unasked=[*options.unasked, *unasked],
            roles={table.names[0]: "id"} | {name: role for name, role in roles.items() if name in columns},
            importance=dict.fromkeys(shares if may_weigh else (), factor) | dict(options.importance),
            transforms=dict.fromkeys(shares if options.scale == "auto" else (), "linear") | dict(options.transforms),
        )


def _fit_to_describe(table: Table, names: list[str], options: ColumnOptions) -> list[str]:
    """Naming a column in `describe` would show its values even if they were people's names."""
    others = [name for name in table.names if name not in (*names, FREQUENCY)]
    trial = ColumnOptions(ignore=others, roles={FREQUENCY: "number", **options.roles})
    return [name for name in select_columns(table, trial).values if name in names]


def are_lines(names: list[str], options: PerOptions) -> bool:
    """A model that was fitted on lines also takes a table that has its measures already."""
    if options.earlier is None or (options.per and not _found([FREQUENCY], names)):
        return options.per is not None
    recipe = options.earlier
    measures, has_all = _found(recipe.measures, names), _found(recipe.needed, names) == recipe.needed
    return measures != recipe.measures and (has_all or not measures)


def _found(wanted: list[str], names: list[str]) -> list[str]:
    found = []
    for name in wanted:
        with suppress(InputError):
            find_name(name, names)
            found.append(name)
    return found


def sum_up(chunks: Chunks, options: PerOptions, max_lines: int | None = None) -> Customers:
    """The orders of no more than about `max_lines` are in memory at once."""
    sample, old = _sample_of(chunks), options.earlier
    if old and not options.given and (absent := [own for own in old.needed if not _found([own], sample.names)]):
        raise InputError(
            f"The model was fitted on lines of orders, and these lack {joined([*map(quoted, absent)])}. Give lines with"
            f" the same columns, or a row for each customer with {joined([*map(quoted, old.measures)])}."
        )
    if old and not options.is_fit:
        recipe, notes = replace(old, carried=_found(old.carried, sample.names)), list[str]()
    else:
        recipe, notes = detect_recipe(sample, options)
    cut_off = recipe.cut_off(options.as_of)
    summing = Summing(recipe, sample, cut_off)
    sums = _sorted(summing.by_customer(chunks, math.ceil(chunks.n_rows / (max_lines or chunks.n_rows))))
    counts, days = summing.account.counts, np.array(sorted(summing.account.days), float)
    _check_counts(recipe, counts, len(days), options.is_fit)

    last = cut_off
    if recipe.date:
        earliest = day_of(old.last_day) if old and old.last_day and not options.is_fit else -math.inf
        last = max(latest_day(days), earliest) if last is None else last
        recipe = replace(recipe, first_day=written_day(-latest_day(-days[::-1])), last_day=written_day(last))
        notes += _period_notes(old, recipe, len(sums), options.insist) if old else []
    cells = _rows_of(sums, recipe, last, sample.cells_of(sample.find(recipe.customer)).dtype.is_numeric())
    summary = {
        **{key: getattr(recipe, key) for key in ("customer", "date", "order", "category", "first_day", "last_day")},
        "amount": recipe.amount and written(recipe.amount),
        "customers": len(cells),
        "only_returns": cells[FREQUENCY].null_count(),
        "orders": int(sums["orders"].sum()),
        "lines": {key: counts[key] for key in ("used", "no_customer", "later", "returns", "no_date", "no_amount")},
    }
    told = [*(_assumed(recipe, summary) if options.is_fit else ()), *_left_out(recipe, summary, counts), *notes]
    table = replace(
        sample,
        store=StoredCells(cells),
        row_numbers=numbers_from(1, len(cells)),
        form="frame" if sample.form == "array" else sample.form,
        options=replace(sample.options, placeholders="none"),  # 999 days are 999 days.
        notes=[*told, *sample.notes, *map(str, summing.account.notes)],
    )
    return Customers(table, recipe, summary)


def _sample_of(chunks: Chunks) -> Table:
    """From chunks all over the file, which spares a pass over the others."""
    n_chunks = max(_MIN_SEARCHED_CHUNKS, _SEARCHED_LINES * len(chunks) // chunks.n_rows)
    some = np.unique(np.linspace(0, len(chunks) - 1, n_chunks).round().astype(int)).tolist()
    lengths = [chunks.lengths[at] for at in some]
    return draw_sample(Chunks(lengths, lambda at: chunks[some[at]], chunks.spool, chunks.n_readers), _SAMPLED_LINES)


def _check_counts(recipe: Recipe, counts: Any, n_days: int, is_fit: bool) -> None:
    if not counts["used"]:
        if counts["later"]:
            raise InputError(f"No customer has a line by that day. Give a later {option('as_of')}.")
        raise InputError(f"No line has a customer in {quoted(recipe.customer)}. Name another with {option('per')}.")
    if recipe.date and not n_days:
        raise InputError(f"Column {quoted(recipe.date)} has no values.")
    if recipe.amount and counts["no_amount"] == counts["used"]:
        raise InputError(f"No line has an amount, {written(recipe.amount)}. Mend its columns.")
    if recipe.amount and is_fit and 2 * counts["returns"] > counts["used"]:
        turned = option("amount", f"-({written(recipe.amount)})")
        raise InputError(f"Most amounts are negative, and so would be returns. If they are purchases, give {turned}.")


def _sorted(sums: pl.DataFrame) -> pl.DataFrame:
    return sums.sort(pl.col("customer").cast(pl.Int64, strict=False), "customer", nulls_last=True)


def _rows_of(sums: pl.DataFrame, recipe: Recipe, last_day: float | None, has_numeric_ids: bool) -> pl.DataFrame:
    sums = sums.with_columns(pl.col("orders", "first_day", "last_day").cast(pl.Int64), today=int(last_day or 0))
    columns = {name: sums.select(pl.sql_expr(formula)).to_series() for name, formula in recipe.formulas.items()}
    ids, whole = sums["customer"], sums["customer"].cast(pl.Int64, strict=False)
    ids = whole if has_numeric_ids and not whole.has_nulls() else ids
    carried = {name: sums[f"carried {at}"] for at, name in enumerate(recipe.carried) if name not in columns}
    return pl.DataFrame({unused_name(recipe.customer, {*columns}): ids, **columns, **carried})


def _period_notes(old: Recipe, new: Recipe, n_customers: int, insist: bool) -> list[str]:
    """Frequency and totals grow with the period, so those of another length belong to other clusters."""
    before, now = old.n_days, new.n_days
    if not (before and now and new.last_day):
        return []
    ratio = max(now, before) / min(now, before)
    if ratio < _NOTABLE_RATIO or (now < before and n_customers < MANY_CUSTOMERS):
        return []
    fact = (
        f"These lines cover {counted(now, 'day')}, from {new.first_day} to {new.last_day}, and those of the fit"
        f" covered {before:,}, so customers seem to buy {'less' if now < before else 'more'}."
    )
    if ratio > WRONG_RATIO and not insist:
        since = written_day(day_of(new.last_day) - before + 1)
        raise InputError(f"{fact} Give the lines since {since}, or go on all the same with {option('insist', True)}.")
    return [fact]


def _assumed(recipe: Recipe, summary: dict[str, Any]) -> Iterator[str]:
    lines, orders = counted(summary["lines"]["used"], "line"), counted(summary["orders"], "order")
    customers = counted(summary["customers"], member_named(recipe.customer))
    yield f"Summed up {lines} in {orders} by {quoted(recipe.customer)}, into {customers}."
    order = "a customer's lines of one day" if recipe.date else "each line"
    taken = [
        *([f"{quoted(recipe.date)} as the date"] if recipe.date else []),
        f"{quoted(recipe.order) if recipe.order else order} as the order",
        *([f"{summary['amount']} as the amount"] if recipe.amount else []),
        *([f"{quoted(recipe.category)} as the category"] if recipe.category else []),
    ]
    period = f" The lines start on {recipe.first_day}, and days are counted back from {recipe.last_day}."
    yield f"Took {joined(taken)}.{period if recipe.date else ''}"


def _left_out(recipe: Recipe, summary: dict[str, Any], counts: Any) -> Iterator[str]:
    def lines(key: str) -> str:
        return counted(counts[key], "line")

    if counts["no_customer"]:
        share = counts["no_customer_amount"] / ((counts["amount"] + counts["no_customer_amount"]) or math.nan)
        worth = f", with {percent(share)} of the amount" if recipe.amount and 0 <= share <= 1 else ""
        yield f"Left out {lines('no_customer')} without a customer{worth}."
    if counts["later"]:
        yield f"Left out {lines('later')} after {recipe.last_day}."
    if counts["returns"]:
        yield f"Took {lines('returns')} with a negative amount as returns, which lower the totals and are no orders."
    if summary["only_returns"]:
        returning = counted(summary["only_returns"], member_named(recipe.customer))
        yield f"Found only returns for {returning}, who therefore got no cluster."
    if counts["no_date"]:
        yield f"Counted {lines('no_date')} without a date in all but recency and tenure."
    if counts["no_amount"]:
        yield f"Took the missing amount of {lines('no_amount')} as 0."
