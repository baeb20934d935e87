"""How lines become customers, as plain data that a model keeps. It names columns and common categories, and nobody."""

import re
from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from datetime import date
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.parsing.floats import day_of, written_day
from centroidal.tables.parsing.hints import suggests
from centroidal.tables.parsing.missing import MISSING_TEXT, without_missing
from centroidal.tables.transactions.amounts import Formula, columns_in
from centroidal.wording import option

AsOf = date | str | None

RECENCY, FREQUENCY, TENURE = "recency_days", "frequency", "tenure_days"
TOTAL, TYPICAL, RETURNED = "total_amount", "amount_per_order", "returned_share"
NONE = "none"  # as an option's value: do without such a column
PER_OPTIONS = ("per", "amount", "date_column", "order_column", "category_column")
WRONG_RATIO = 2  # of the lengths of two periods
MANY_CUSTOMERS = 30  # Fewer may well all be new, and so have a short period.

# A sum of cents is then free of rounding errors, in whatever order it was taken.
_ROUNDED = "CAST(ROUND(CAST({} AS DOUBLE), 8) AS DOUBLE)"
_SHARE = _ROUNDED.format("CASE WHEN bought > 0 THEN ({}) / bought ELSE 0 END")
_DAYS_SINCE = "CASE WHEN {0} > today THEN 0 ELSE today - {0} END"
# Pages write "a" before these.
_MEMBERS = (
    "customer client user member patient household buyer shopper donor guest subscriber student player"
    " supplier vendor seller merchant card store shop product"
)
_MAX_TENURE = 36_500  # days. More is no customer's, and may be no date.


@dataclass(frozen=True)
class Recipe:
    """The names are those of the lines' columns.

    Attributes
    ----------
    order : without it, a customer's lines of one day are an order or, without a date too, each line is.
    shares : for each main value of `category`, the column of its share.
    carried : the columns that say something of the customer, such as a country. Its last line that has one decides.
    nobody : what the customer's column holds, in lower case, if a line has no customer.
    spellings : how the date and the amount's columns were written.
    first_day, last_day : the period of the fit. Recency and tenure were measured from its last day.
    """

    customer: str
    date: str | None = None
    order: str | None = None
    amount: Formula | None = None
    category: str | None = None
    shares: dict[str, str] = field(default_factory=dict)
    carried: list[str] = field(default_factory=list)
    nobody: list[str] = field(default_factory=list)
    spellings: dict[str, dict[str, Any]] = field(default_factory=dict)
    first_day: str | None = None
    last_day: str | None = None

    @property
    def amount_columns(self) -> list[str]:
        return [] if self.amount is None else columns_in(self.amount)

    @property
    def needed(self) -> list[str]:
        return [name for name in (self.customer, self.date, self.order, *self.amount_columns, self.category) if name]

    @property
    def measures(self) -> list[str]:
        """The columns of a customer's row that form the clusters by default."""
        timing = [RECENCY, FREQUENCY, TENURE] if self.date else [FREQUENCY]
        return [*timing, *([TOTAL, TYPICAL] if self.amount else []), *self.shares.values()]

    @property
    def formulas(self) -> dict[str, str]:
        """The columns of a customer's row, as SQL that both Polars and a database work out.

        It is of `today` and the sums of `Summing.by_customer`. A customer who only returned things has no measures.
        """
        formulas = {RECENCY: _DAYS_SINCE.format("last_day"), TENURE: _DAYS_SINCE.format("first_day")}
        formulas |= {FREQUENCY: "orders", TOTAL: _ROUNDED.format("net"), TYPICAL: _ROUNDED.format("net / orders")}
        formulas |= {name: _SHARE.format(f"in_{at}") for at, name in enumerate(self.shares.values())}
        formulas[RETURNED] = _SHARE.format(
            "CASE WHEN net < 0 THEN bought WHEN net < bought THEN bought - net ELSE 0 END"
        )
        names = [*self.measures, *([RETURNED] if self.amount else [])]
        return {name: f"CASE WHEN orders > 0 THEN {formulas[name]} END" for name in names}

    def cut_off(self, as_of: AsOf) -> float | None:
        """The day after which lines are left out."""
        as_of = self.last_day or as_of if as_of == "fit" else as_of
        return None if as_of is None or as_of == "latest" or not self.date else day_of(as_of)

    @property
    def n_days(self) -> int | None:
        """The length of the period."""
        return int(day_of(self.last_day) - day_of(self.first_day)) + 1 if self.first_day and self.last_day else None

    def over_period_of(self, fitted: Self, name: str, values: np.ndarray) -> np.ndarray | None:
        """A measure's values, without what a longer or shorter period than the `fitted` one can explain, if any."""
        now, before = self.n_days, fitted.n_days
        if not now or not before or now == before:
            return None
        if name in (RECENCY, TENURE):
            return (values - (now - before)).clip(min=0)
        if name == FREQUENCY:
            return (np.floor if now > before else np.ceil)(values * before / now).clip(min=1)
        return values * before / now if name == TOTAL else None

    def inherited_by(self, forming: Mapping[str, pl.Series]) -> Self | None:
        """The recipe for a refit on customers' rows, if it gives every column that forms the new clusters.

        Such rows have no dates, so the period keeps its first day, and is as long as the longest tenure.
        """
        if not {*forming} <= {*self.formulas, *self.carried}:
            return None
        longest = forming[TENURE].max() if TENURE in forming else None
        if self.first_day and isinstance(longest, int | float) and 0 <= longest < _MAX_TENURE:
            return replace(self, last_day=written_day(day_of(self.first_day) + int(longest)))
        return self

    def to_saved(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> Self:
        recipe = cls(**body)
        if not all(isinstance(name, str) for name in (*recipe.needed, *recipe.measures, *recipe.carried)):
            raise InputError("its recipe for customers has a name that is not text")
        for day in filter(None, (recipe.first_day, recipe.last_day)):
            day_of(day)
        return recipe


@dataclass(frozen=True)
class PerOptions:
    """What a user says about the lines. None is left to the `earlier` model's recipe, or else to the file."""

    per: str | None = None
    amount: str | None = None
    date_column: str | None = None
    order_column: str | None = None
    category_column: str | None = None
    as_of: AsOf = None
    insist: bool = False
    earlier: Recipe | None = None
    is_fit: bool = True

    def __post_init__(self) -> None:
        for name, value in self.given.items():
            if not isinstance(value, str):
                raise InputError(f"{option(name)} takes the name of a column, not {value!r}.")
            if self.per is None and self.earlier is None:
                raise InputError(f"{option(name)} is for lines of orders. Name their customer with {option('per')}.")

    @property
    def given(self) -> dict[str, str]:
        return {name: value for name in PER_OPTIONS if (value := getattr(self, name)) is not None}


def member_named(id_name: str) -> str:
    """What the IDs of such a column stand for: a patient for `PatientID`, and a customer if the name does not say."""
    nouns = (noun for noun in _MEMBERS.split() if suggests(id_name, re.compile(rf"\b{noun}(s|id)?\b")))
    return next(nouns, "customer")


def as_keys(cells: pl.Series) -> pl.Series:
    """IDs or categories as text, in which 17850.0 is 17850 and 007 stays. Each cell is judged alone."""
    keys = cells.cast(pl.String)
    if cells.dtype.is_integer() or not len(odd := (~keys.str.contains("^[A-Za-z_-]*[0-9][0-9A-Za-z_-]*$")).arg_true()):
        return keys
    tidy = without_missing(keys.gather(odd), MISSING_TEXT)
    if tidy.str.contains(r"^[0-9]+\.0$").all():  # as pandas writes them, and several times faster
        tidy = tidy.str.strip_suffix(".0")
    else:
        tidy = tidy.str.replace(r"^(-?[0-9]+)[.,]00?$", "${1}")
    return tidy if len(odd) == len(keys) else keys.clone().scatter(odd, tidy)
