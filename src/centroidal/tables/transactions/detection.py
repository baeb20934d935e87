"""Which columns of the lines are the date, the order, the amount and the category, judged on a sample of them.

Names are understood in English, and a few in German. Where they leave a choice, the user must make it.
"""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import polars as pl

from centroidal.disclosure import may_name
from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names
from centroidal.tables.cells.table import Table
from centroidal.tables.features.roles import read_as, role_of
from centroidal.tables.features.selection import Decision
from centroidal.tables.parsing.categories import folded
from centroidal.tables.parsing.hints import suggests
from centroidal.tables.parsing.numbers import is_whole
from centroidal.tables.parsing.placeholders import learn_placeholders
from centroidal.tables.transactions.amounts import Formula, parse_formula
from centroidal.tables.transactions.recipe import NONE, PerOptions, Recipe, as_keys
from centroidal.wording import joined, listed, option, quoted

_SALE = (
    "order|invoice|transaction|trans|txn|receipt|basket|purchase|sale|sales|booking|bill|ticket|rechnungs?|auftrags?"
)
_NUMBERED = "id|no|nr|num|number|nummer|code|key|ref|reference"
_CUSTOMER = re.compile(
    r"^id$|\b(customer|cust|client|user|member|account|patient|household|buyer|shopper|donor|guest|subscriber|card"
    rf"|kunden?) ?({_NUMBERED}|name|e ?mail)?$"
)
# In each list, an earlier pattern is preferred.
_DATE = [re.compile(rf"\b({_SALE})(?! (deliver|ship|approv|due|estimat))"), re.compile(r"^(date|datum|timestamp)$")]
_ORDER = [re.compile(rf"\b({_SALE}) ?({_NUMBERED})$|^(order|invoice|transaction|receipt|basket|booking)$")]
_CATEGORY = [
    re.compile(r"^((product|item|main) )?(category|kategorie)( name)?$"),
    re.compile(r"\b(category|department|genre|warengruppe)\b|\b(product|item) (line|group|type|family|class)\b"),
    re.compile(r"^(product|item|brand|service|description)( name)?$"),
]
_TOTAL = re.compile(r"\b(amount|amt|total|subtotal|revenue|sales|spend|spent|value|turnover|paid|betrag|umsatz)\b")
_QUANTITY = re.compile(r"\b(quantity|qty|units|pieces|menge|anzahl)\b")
_PRICE = re.compile(r"price\b|preis\b|\b(unit|each)\b")
_NOT_SALES = re.compile(r"\b(tax|vat|discount|shipping|freight|postage|cost|fee|tip|profit|margin|refund\w*|points)\b")
_NOBODY = ["-1", "anonymous", "guest", "none", "unknown", "walk-in"]

_MAIN_SHARE, _MAX_MAIN = 0.03, 8  # of the lines, and categories
_NEARLY_ALL = 0.98
_MIN_GROUPS = 5  # with several lines, to tell whether a column varies within them
_HEAD = 200_000


def detect_recipe(sample: Table, options: PerOptions) -> tuple[Recipe, list[str]]:
    """The recipe without its period, and any remarks. Of an earlier recipe, all stays that the options leave open."""
    old = options.earlier
    lines = _Lines(sample, sample.find(options.per or (old.customer if old else "")))

    def chosen(what: str, detect: Callable[[], str | None]) -> str | None:
        if (given := getattr(options, f"{what}_column")) is None:
            return detect() if old is None else getattr(old, what) and sample.find(getattr(old, what))
        return None if given.lower() == NONE and given not in sample.names else sample.find(given)

    date = lines.date = chosen("date", lines.find_date)
    order = lines.order = chosen("order", lines.find_order)
    if options.amount is None:
        amount = old.amount if old else lines.find_amount()
    else:
        is_none = options.amount.lower() == NONE and options.amount not in sample.names
        amount = None if is_none else parse_formula(options.amount, sample.names)
    category = chosen("category", lines.find_category)
    shares = old.shares if old and options.category_column is None else lines.shares_of(category)
    recipe = Recipe(lines.customer, date, order, amount, category, shares, nobody=lines.nobody)
    carried = [name for name in lines.of_customers if name not in recipe.needed + recipe.measures]
    spellings = {name: lines.spelling_of(name, "number", old) for name in recipe.amount_columns}
    spellings |= {date: lines.spelling_of(date, "date", old)} if date else {}
    return replace(recipe, carried=carried, spellings=spellings), lines.notes


def repetition_notes(table: Table, decisions: Mapping[str, Decision]) -> list[str]:
    """Advice, if the rows are plainly the same customers' many times over."""
    for name, decision in decisions.items():
        if decision.role in ("id", "text") and suggests(name, _CUSTOMER):
            cells = table.cells_of(name).head(_HEAD).drop_nulls()
            if 1 < cells.n_unique() <= len(cells) / 2:
                return [
                    f"Column {quoted(name)} repeats, so these are clusters of single lines. To cluster the customers,"
                    f" add {option('per', name)}."
                ]
    return []


class _Lines:
    """A sample of the lines. Its `date` and `order` are set as soon as they are known."""

    def __init__(self, sample: Table, customer: str) -> None:
        self._sample, self.customer, self.notes = sample, customer, list[str]()
        self.date: str | None = None
        self.order: str | None = None
        if sample.cells_of(customer).dtype.is_nested():
            raise InputError(f"Column {quoted(customer)} holds lists, so it cannot be {option('per')}.")
        keys = as_keys(sample.cells_of(customer)).alias("key")
        # 0 is as good an ID as any, unless it has far more lines than all others.
        n_lines, most = (keys == "0").sum(), keys.filter(keys != "0").unique_counts().to_numpy().max(initial=0)
        self.nobody = _NOBODY + (["0"] if n_lines > 10 * most else [])
        self._keys = keys.set(keys.str.to_lowercase().is_in(self.nobody).fill_null(True), None)
        self._names = [
            name for name in sample.names if name != customer and not sample.cells_of(name).dtype.is_nested()
        ]

    @cached_property
    def _columns(self) -> dict[str, Any]:
        return {name: self._sample.column(name) for name in self._names}

    @cached_property
    def _roles(self) -> dict[str, str]:
        return {name: role_of(self._sample, name, column) for name, column in self._columns.items()}

    @cached_property
    def of_customers(self) -> list[str]:
        """The columns that stay the same from one of a customer's orders to the next."""
        occasion = self.order or self.date
        return [name for name in self._names if name != occasion and self._is_fixed(name, self._keys, occasion)]

    def _is_fixed(self, name: str, groups: pl.Series, occasion: str | None = None) -> bool:
        """Whether the column has one value in nearly every group that has several lines, or several occasions."""
        cells = self._sample.cells_of(name)
        occasions = self._sample.cells_of(occasion) if occasion else self._sample.row_numbers
        lines = pl.DataFrame({"group": groups, "cell": cells, "occasion": occasions}).drop_nulls()
        counts = lines.group_by("group").agg(pl.col("cell", "occasion").n_unique()).filter(pl.col("occasion") > 1)
        return len(counts) >= _MIN_GROUPS and (counts["cell"] == 1).sum() >= _NEARLY_ALL * len(counts)

    def find_date(self) -> str:
        dates = [name for name, column in self._columns.items() if "date" in (column.kind, self._roles[name])]
        if not dates:
            raise InputError(
                f"No column holds the dates of the orders. Name it with {option('date_column')}, or do without recency"
                f" and tenure with {option('date_column', NONE)}."
            )
        dates = [name for name in dates if not self._is_fixed(name, self._keys)] or dates
        return _only(_preferred(dates, _DATE) or dates, "the date of an order", "date_column")

    def find_order(self) -> str | None:
        names = [name for name, column in self._columns.items() if name != self.date and column.kind != "empty"]
        orders = _preferred(names, _ORDER)
        # Of an order's number and a number for each of its lines, the first is meant.
        repeating = [name for name in orders if self._sample.cells_of(name).drop_nulls().is_duplicated().any()]
        return _only(repeating or orders, "the number of an order", "order_column") if orders else None

    def find_amount(self) -> Formula:
        numbers = [
            name
            for name, column in self._columns.items()
            if (column.kind == "number" or self._roles[name] == "number")
            and self._roles[name] not in ("id", "date")
            and name not in (self.date, self.order)
            and not suggests(name, _NOT_SALES)
        ]
        quantities, prices = (_preferred(numbers, [pattern]) for pattern in (_QUANTITY, _PRICE))
        totals = [name for name in _preferred(numbers, [_TOTAL]) if name not in quantities]
        totals = [name for name in totals if name not in prices or suggests(name, re.compile(r"\btotal\b"))]
        prices = [name for name in prices if name not in totals]
        # A total of the whole order, written on each of its lines, would be counted many times.
        orders = self._sample.cells_of(self.order) if self.order else None
        repeated = [name for name in totals if orders is not None and self._is_fixed(name, orders)]
        totals = [name for name in totals if name not in repeated]
        products = [f"{quantity}*{price}" for quantity in quantities for price in prices]
        if not quantities:  # An "amount" in whole numbers beside a price may count pieces.
            counts = [name for name in totals if is_whole(self._columns[name].values)]
            totals += [f"{count}*{price}" for count in counts for price in prices]
        others = [name for name in numbers if name not in repeated and name not in self.of_customers]
        if not (candidates := totals or products or prices or others):
            why = f" {quoted(repeated[0])} is the same on all lines of an order." if repeated else ""
            raise InputError(
                f"No column holds the amount of a line.{why} Give it with {option('amount')}, or count orders alone"
                f" with {option('amount', NONE)}."
            )
        return parse_formula(_only(candidates, "the amount of a line", "amount"), self._sample.names)

    def find_category(self) -> str | None:
        taken = (self.date, self.order, *self.of_customers)
        names = [name for name, role in self._roles.items() if role == "category" and name not in taken]
        names = [name for name in names if len(self._main_values(name)) > 1]
        if categories := _preferred(names, _CATEGORY):
            return _only(categories, "the category of a line", "category_column")
        if names:
            self.notes.append(
                f"Took no column for the category of a line. For the shares of {listed([*map(quoted, names)], 3)}, name"
                f" it with {option('category_column')}."
            )
        return None

    def shares_of(self, category: str | None) -> dict[str, str]:
        if category is None:
            return {}
        if not (values := self._main_values(category)):
            raise InputError(
                f"Column {quoted(category)} has no main category: none is on {_MAIN_SHARE:.0%} of the lines, of several"
                f" customers. Name a coarser column with {option('category_column')}."
            )
        return dict(zip(values, distinct_names(f"share of {value}" for value in values), strict=True))

    def _main_values(self, name: str) -> list[str]:
        """Each in its commonest spelling. None stands for one customer."""
        value, customer = pl.col("value"), pl.col("customer")
        lines = pl.DataFrame({"value": as_keys(self._sample.cells_of(name)), "customer": self._keys}).drop_nulls()
        found = (
            lines.group_by(key=folded(value))
            .agg(value.mode().min(), customer.n_unique(), n_lines=pl.len())
            .sort("n_lines", "key", descending=[True, False])
        )
        found = found.filter(may_name(found["value"].to_list(), found["customer"].to_numpy()))
        main = found.filter(pl.col("n_lines") >= _MAIN_SHARE * len(lines)).head(_MAX_MAIN)
        return main.sort("key")["value"].to_list()

    def spelling_of(self, name: str, role: str, old: Recipe | None) -> dict[str, Any]:
        """No amount is suspected of being a placeholder: a quantity of -1 is a return."""
        name, like = self._sample.find(name), old.spellings.get(name, {}) if old else {}
        column = read_as(role, self._sample, name, self._sample.column(name, role == "number", like), like)
        if column.kind == "empty":
            raise InputError(f"Column {quoted(name)} has no values.")
        return column.spelling | (learn_placeholders(column) if role == "date" else {"placeholders": []})


def _preferred(names: Sequence[str], patterns: Sequence[re.Pattern[str]]) -> list[str]:
    matches = ([name for name in names if suggests(name, pattern)] for pattern in patterns)
    return next(filter(None, matches), [])


def _only(candidates: Sequence[str], what: str, setting: str) -> str:
    if len(candidates) > 1:
        choices = joined([option(setting, name) for name in candidates[:5]], "or")
        raise InputError(f"Several columns could give {what}. Say which with {choices}.")
    return candidates[0]
