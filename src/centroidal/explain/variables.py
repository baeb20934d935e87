"""A column as the sample shows it, and how far each cluster stands apart in it.

Numbers and dates are compared by rank, so neither skew nor outliers matter. A contrast is Somers' D against all other
rows: 1 if all the cluster's values lie above theirs, -1 if below, and for a category the difference in shares.
"""

import math
import re
import sys
from dataclasses import dataclass
from functools import cached_property
from itertools import compress
from typing import Any, cast

import numpy as np
import polars as pl

from centroidal.disclosure import MIN_SHARE, RARE, may_name
from centroidal.explain.clustering import Sample
from centroidal.explain.numerals import DAY, exact, moment, rounded
from centroidal.wording import joined, percent, short

_MAX_LEVELS = 200  # of a category; rarer ones count as "other"
_TELLING_SHARE = 0.1  # of a cluster, with which a category is named however small it is in the table
_FEW_VALUES = 12
_LONGEST_RUN = 16
_SHARE = re.compile(r"(?i)^share[ _]of[ _]|(?<!per)[ _]share$")
_WIDE_SHARES = 0.05  # a spread from which whole percentages tell clusters apart
MIN_CONTRAST = 0.15  # that is worth a word


def as_numbers(column: pl.Series) -> np.ndarray:
    """Floats with NaN for missing values. Dates are seconds since 1970, by the clock of their own time zone."""
    if is_date(column):
        times = column.cast(pl.Datetime("us")) if column.dtype == pl.Date else column.dt.replace_time_zone(None)
        return (times.dt.epoch("ms") // 1000).cast(pl.Float64).to_numpy()
    return (column if isinstance(column.dtype, pl.Float32 | pl.Float64) else column.cast(pl.Float64)).to_numpy()


def _as_written(column: pl.Series) -> np.ndarray:
    """Single precision's 0.7 is 0.69999999 when widened, which a reader would take to be at least 0.7."""
    return as_numbers(column.cast(pl.String).cast(pl.Float64) if column.dtype == pl.Float32 else column)


def is_date(column: pl.Series) -> bool:
    return isinstance(column.dtype, pl.Date | pl.Datetime)


def ratio(top: np.ndarray, bottom: np.ndarray | float) -> np.ndarray:
    return np.divide(top, bottom, out=np.zeros(np.broadcast(top, bottom).shape), where=bottom > 0)


@dataclass(frozen=True, eq=False)
class Variable:
    """`codes` give each sampled row's place among `levels`, the distinct values; `len(levels)` is missing."""

    name: str
    column: pl.Series
    forms: bool
    sample: Sample
    levels: Any
    codes: np.ndarray

    @cached_property
    def is_present(self) -> np.ndarray:
        return self.codes < len(self.levels)

    @cached_property
    def present(self) -> np.ndarray:
        """Each group's weight that has a value."""
        return self.sample.sums(self.is_present)

    @cached_property
    def missing_shares(self) -> np.ndarray:
        return ratio(self.sample.sums(~self.is_present), self.sample.totals)

    @cached_property
    def mass(self) -> np.ndarray:
        """Each level's share of the rows that have a value."""
        return ratio(np.bincount(self.codes, self.sample.weights, len(self.levels) + 1)[:-1], self.present.sum())

    def _against_rest(self, means: np.ndarray, overall: np.ndarray | float) -> np.ndarray:
        """From each group's mean and the overall one, the group's lead over all the other rows."""
        total = self.present.sum()
        rest = (self.present > 0) * ratio(total - self.present, total)
        return ratio((means - overall).T, rest).T.clip(-1, 1)


class Quantity(Variable):
    """Numbers or dates."""

    @cached_property
    def kind(self) -> str:
        return "date" if is_date(self.column) else "number"

    @cached_property
    def _ranks(self) -> np.ndarray:
        return np.concatenate([self.mass.cumsum() - self.mass / 2 - 0.5, [0]])[self.codes]

    @cached_property
    def standing(self) -> np.ndarray:
        """Each group's mean rank, from -0.5 to 0.5."""
        return ratio(self.sample.sums(self._ranks), self.present)

    @cached_property
    def contrasts(self) -> np.ndarray:
        return self._against_rest(2 * self.standing, 0.0)

    @cached_property
    def middling(self) -> np.ndarray:
        """How much nearer the middle each group's ranks lie than all rows' do: 1 at most."""
        squares = self.sample.sums(self._ranks**2)
        return (
            (self.present > 0)
            * (squares.sum() > 0)
            * (1 - ratio(squares * self.present.sum(), self.present * squares.sum()))
        )

    @cached_property
    def strength(self) -> float:
        """The share of the ranks' variance that lies between groups."""
        return float(ratio(self.present @ self.standing**2, self.sample.sums(self._ranks**2).sum()))

    @cached_property
    def values(self) -> np.ndarray:
        return np.append(self.levels, 0)[self.codes]

    @cached_property
    def zeros(self) -> np.ndarray:
        return ratio(self.sample.sums(self.is_present & (self.values == 0)), self.present)

    @cached_property
    def quartiles(self) -> np.ndarray:
        """(k + 1, 3): those of each cluster, NaN if it has no value, and last those of all rows."""
        found = np.full((self.sample.k + 1, 3), np.nan)
        for group in np.flatnonzero(self.present[:-1]).tolist():
            span = self.sample.span(group)
            codes, weights = self.codes[span][self.is_present[span]], self.sample.weights[span][self.is_present[span]]
            order = codes.argsort()
            found[group] = quartiles_of(self.levels[codes[order]], weights[order])
        found[-1] = quartiles_of(self.levels, self.mass)
        return found

    @cached_property
    def has_majority(self) -> bool:
        return bool(self.mass.max() > 0.5)

    @cached_property
    def statistic(self) -> str:
        """The median, unless it is too coarse to tell clusters apart, as it is for counts and for mostly zeros.

        The other one is taken if it more often lies on the side of all rows that the ranks say.
        """
        if self.kind != "number":
            return "median"
        is_coarse = len(self.levels) <= _FEW_VALUES or self.has_majority
        figures = {"median": self.quartiles[:, 1], "mean": self._means}
        usual = ("mean", "median") if is_coarse else ("median", "mean")
        is_told = np.abs(self.contrasts[:-1]) >= MIN_CONTRAST
        return min(usual, key=lambda name: int((is_told & (self._agreement(figures[name]) < 0)).sum()))

    def _agreement(self, figures: np.ndarray) -> np.ndarray:
        """For each cluster, 1 if its figure differs from that of all rows as its contrast says, and -1 if not."""
        return np.sign(self.contrasts[:-1]) * ((figures[:-1] > figures[-1]) * 1 - (figures[:-1] < figures[-1]))

    @cached_property
    def marks(self) -> np.ndarray:
        """The contrasts, with 0 for any that the typical values contradict."""
        return self.contrasts * np.append(self._agreement(self.typical) >= 0, True) + 0.0

    @cached_property
    def typical(self) -> np.ndarray:
        """The statistic of each cluster, NaN if it has no value, and last that of all rows."""
        return self.quartiles[:, 1] if self.statistic == "median" else self._means

    @cached_property
    def _means(self) -> np.ndarray:
        power = np.frexp(np.abs(self.levels).max())[1]  # Scaled by this, which is exact, no sum overflows.
        levels, sums = np.ldexp(self.levels, -power), self.sample.sums(np.ldexp(self.values, -power))
        means = np.where(self.present > 0, ratio(sums, self.present), np.nan)
        return np.ldexp(np.append(means[:-1], self.mass @ levels).clip(levels[0], levels[-1]), power)

    @cached_property
    def spread(self) -> float:
        low, middle, high = self.quartiles[-1] / 2  # Halves, whose differences cannot overflow.
        return min(2 * float(high - low or self.mass @ np.abs(self.levels / 2 - middle)), sys.float_info.max)

    def text(self, value: float) -> str | None:
        if math.isnan(value):
            return None
        if self.kind == "date":
            return moment(value, with_time=self.column.dtype != pl.Date and self.spread < 3 * DAY)
        if self.is_share:
            return percent(value) if self.spread >= _WIDE_SHARES else f"{rounded(100 * value, 100 * self.spread)}%"
        return rounded(float(value), self.spread, self.is_year)

    def threshold(self, value: float) -> str:
        if self.is_share:
            return f"{exact(float(f'{100 * value:.15g}'))}%"
        return moment(value) if self.kind == "date" else exact(value, self.is_year)

    @cached_property
    def typical_texts(self) -> list[str | None]:
        return [self.text(value) for value in self.typical.tolist()]

    @cached_property
    def is_year(self) -> bool:
        return bool(self.levels[0] >= 1500 and self.levels[-1] <= 2200 and not (self.levels % 1).any())

    @cached_property
    def is_share(self) -> bool:
        """Whether the name and the values both say so, as for "share of Toys" or "returned_share"."""
        return bool(_SHARE.search(self.name) and self.levels[0] >= 0 and self.levels[-1] <= 1)

    def cell(self, row: int) -> str | None:
        """A row's value, with its digits as far as they matter to a reader."""
        value = float(_as_written(self.column[row : row + 1])[0])
        if not np.isfinite(value):
            return None
        if self.kind == "date":
            return moment(value)
        if self.is_share:
            return self.text(value)
        if abs(value) >= 1e9:
            return rounded(value, self.spread)
        return exact(value if round(value, 2) == value else float(f"{value:.6g}"), self.is_year)


def quartiles_of(rising: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Whole weights act as repeated values, and a quartile that falls between two values is their mean."""
    reach, marks = weights.cumsum() / weights.sum(), np.array([0.25, 0.5, 0.75])
    return rising[np.searchsorted(reach, marks - 1e-11)] / 2 + rising[np.searchsorted(reach, marks + 1e-11)] / 2


class Category(Variable):
    """Its levels are text, commonest first. The last, None, stands for all those that are too rare to name."""

    kind = "category"

    @cached_property
    def shares(self) -> np.ndarray:
        """(k + 1, levels): each level's share of the group's rows that have a value."""
        width = len(self.levels) + 1
        table = np.bincount(self.sample.groups * width + self.codes, self.sample.weights, (self.sample.k + 1) * width)
        return ratio(table.reshape(-1, width)[:, :-1], self.present[:, None]).clip(max=1)

    @cached_property
    def contrasts(self) -> np.ndarray:
        return self._against_rest(self.shares, self.mass)

    @cached_property
    def strength(self) -> float:
        """The same share of variance as for numbers, over the levels' indicators: Goodman and Kruskal's tau."""
        between = self.present @ np.square(self.shares - self.mass).sum(axis=1)
        return float(ratio(between, self.present.sum() * (1 - self.mass @ self.mass)))

    @cached_property
    def yes(self) -> int | None:
        """The place of the level that means yes, if this column says yes or no."""
        words = [level.casefold() for level in self.levels[:-1]]
        pairs = (("1", "0"), ("true", "false"), ("yes", "no"), ("y", "n"))
        return next((words.index(yes) for yes, no in pairs if {yes} <= set(words) <= {yes, no}), None)

    def cells(self) -> pl.Series:
        return _as_words(self.column)

    def cell(self, row: int) -> str | None:
        word = _as_words(self.column[row : row + 1])[0]
        return word and (short(word, 60) if word in self.levels else RARE)


@dataclass(frozen=True, eq=False)
class Ordinal(Category):
    """Its levels are in their own order. If it `wraps`, the first follows the last."""

    order: list[str]  # with the levels that are not named
    wraps: bool

    yes = None

    @cached_property
    def runs(self) -> list[np.ndarray]:
        """The places of each stretch of neighbouring levels but the whole, shortest first."""
        n = len(self.levels) - 1
        lengths = range(1, min(n, _LONGEST_RUN))
        return [np.arange(at, at + size) % n for size in lengths for at in range(n if self.wraps else n - size + 1)]

    def said(self, run: list[str]) -> str:
        """A stretch of levels, by its ends unless it passes over one."""
        if len(run) > 2 and (self.order.index(run[-1]) - self.order.index(run[0])) % len(self.order) == len(run) - 1:
            return f"{short(run[0])} to {short(run[-1])}"
        return joined([short(level) for level in run], "or")


def coded(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The `levels` and `codes` of numbers."""
    levels, codes = np.unique(np.where(np.isfinite(values), values, np.inf), return_inverse=True)
    return levels[np.isfinite(levels)], codes


def variable(
    name: str, column: pl.Series, forms: bool, sample: Sample, is_ordered: bool = False, wraps: bool = False
) -> Quantity | Category | None:
    """None if the sample shows no value. An ordered column is an Enum."""
    cells = sample.cells(column)
    if is_date(cells) or cells.dtype.is_numeric():
        levels, codes = coded(_as_written(cells))
        # Two small whole numbers are codes, such as yes and no: a share says more of them than a mean does.
        is_coded = not is_date(cells) and len(levels) == 2 and set(levels.tolist()) <= {0, 1, 2}
        if not is_coded or (not sample.is_whole and column.drop_nulls().n_unique() > 2):
            return Quantity(name, column, forms, sample, levels, codes) if len(levels) else None
    words = _as_words(cells)
    if not words.count():
        return None
    counts = words.drop_nulls().value_counts().sort(["count", "cell"], descending=[True, False])

    def category(named: list[str]) -> Category:
        order = cast(pl.Enum, column.dtype).categories.to_list() if is_ordered else []
        named = sorted(named, key=order.index) if order else named
        places = words.cast(pl.Enum(named), strict=False).to_physical().cast(pl.Int64).fill_null(len(named)).to_numpy()
        fields = name, column, forms, sample, [*named, None], places + words.is_null().to_numpy()
        return Ordinal(*fields, order, wraps) if order else Category(*fields)

    # The codes 0, 1 and 2 name nobody.
    is_named = cells.dtype.is_numeric() | may_name(counts["cell"].to_list(), counts["count"].to_numpy())
    found = category(counts["cell"].filter(is_named).head(_MAX_LEVELS).to_list())
    matters = (found.mass >= MIN_SHARE) | (found.shares.max(axis=0) >= _TELLING_SHARE)
    return found if is_ordered or matters[:-1].all() else category(list(compress(found.levels[:-1], matters)))


def _as_words(cells: pl.Series) -> pl.Series:
    cells = cells.alias("cell")
    return (cells.cast(pl.Int64, strict=False) if cells.dtype.is_numeric() else cells).cast(pl.String)
