"""One-hot encoding of categories: 1 for a row's own category and 0 for the others.

Two rows of different categories are then as far apart as two random rows are in a standardised number. Standardising
the 0s and 1s instead would make the rarest category the strongest force in the table.
"""

import math
import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self, cast

import numpy as np
import polars as pl

from centroidal.disclosure import MIN_SHARE, may_name
from centroidal.errors import InputError
from centroidal.tables.features.base import Feature, InSql, Spelling
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.parsing.categories import plain_spelling
from centroidal.tables.parsing.floats import as_floats
from centroidal.tables.parsing.missing import FORMULA_GUARD
from centroidal.wording import counted, option, quoted

if TYPE_CHECKING:  # SQLGlot is slow to import.
    from centroidal.tables.sql.cells import Cells

MAX_LEVELS = 30
_MAX_COUNTED, _UNCOUNTED = 10_000, ""
_ANSWERS = {"yes": "1", "true": "1", "no": "0", "false": "0"}


def count_levels(values: pl.Series, weights: np.ndarray | None = None) -> tuple[list[str], np.ndarray]:
    """An Enum's categories, and the rows or weight of each."""
    names = _categories(values).to_list()
    return names, np.bincount(_places(values, len(names)), weights, len(names) + 1)[:-1]


@dataclass
class LevelCounts:
    """The accumulator of categories: the rows and weight of each, over chunks that chose their own spellings."""

    rows: Counter[str] = field(default_factory=Counter)
    weights: Counter[str] = field(default_factory=Counter)

    @classmethod
    def summarise(cls, values: pl.Series, weights: np.ndarray | None = None) -> Self:
        levels, rows = count_levels(values)
        totals = rows if weights is None else count_levels(values, weights)[1]
        return cls(*(Counter(dict(zip(levels, own.tolist(), strict=True))) for own in (rows, totals)))

    def add(self, more: Self) -> None:
        spellings = {_loosely(level): level for level in reversed(self.rows)}
        for level, rows in more.rows.most_common():
            usual = level if level in self.rows else spellings.setdefault(_loosely(level), level)
            usual = usual if usual in self.rows or len(self.rows) < _MAX_COUNTED else _UNCOUNTED
            self.rows[usual] += rows
            self.weights[usual] += more.weights[level]

    def merged(self) -> tuple[Self, None]:
        return self, None

    @property
    def shares(self) -> np.ndarray:
        weights = np.array(list(self.weights.values()))
        return (weights / weights.sum()).round(9)  # Row order changes the last bits of a sum of weights.

    def nameable(self) -> np.ndarray:
        levels = list(self.rows)
        rows, weights = (np.array(list(own.values())) for own in (self.rows, self.weights))
        return may_name(levels, rows, weights) & (np.array(levels, dtype=object) != _UNCOUNTED)

    def common(self) -> np.ndarray:
        """The places of the categories that get a coordinate, commonest first."""
        largest = np.argsort(-self.shares, kind="stable")
        return largest[(self.nameable() & (self.shares >= MIN_SHARE))[largest]][:MAX_LEVELS]


def is_scattered(values: pl.Series) -> bool:
    """Whether most rows are in categories too small to get a coordinate."""
    counts = LevelCounts.summarise(values)
    return bool(counts.shares[counts.common()].sum() < 0.5)


def _categories(values: pl.Series) -> pl.Series:
    return cast(pl.Enum, values.dtype).categories


def _places(values: pl.Series, missing: int) -> np.ndarray:
    return np.fmin(as_floats(values), missing).astype(np.intp)


def _loosely(level: str) -> str:
    key = plain_spelling(re.sub(FORMULA_GUARD, r"\1", level))
    return _ANSWERS.get(key, key.lstrip("0") or "0" if key.isdigit() else key)


@dataclass(frozen=True)
class CategoryFeature(Feature):
    """`levels` have a coordinate each, but two alone share one. A missing value is the mean.

    Rare categories are 0 in all, and only counted, since one may stand for a person. A new one joins them, if any.
    """

    encoding: ClassVar[str] = "category"
    is_indicator: ClassVar[bool] = True

    levels: list[str]
    shares: list[float]
    n_rare: int

    @classmethod
    def learn(
        cls, name: str, values: Any, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
    ) -> Self:
        if (transform := options.transforms.get(name, "auto")) not in ("auto", "all"):
            allowed = f"auto or all; to use it as a number, add {option('roles')}"
            raise InputError(f"{option('transforms')} for {quoted(name)} must be {allowed}.")
        counts = values if isinstance(values, LevelCounts) else LevelCounts.summarise(values, weights)
        levels, shares, common = list(counts.rows), counts.shares, counts.common()
        seen = np.argsort(-shares, kind="stable")[: np.count_nonzero(list(counts.weights.values()))]
        is_pair = len(seen) == 2 and counts.nameable()[seen].all()
        # A column with no common value is used only if the user names it.
        kept = seen if transform == "all" or is_pair or not len(common) else common
        return cls(name, [levels[at] for at in kept], shares[kept].tolist(), len(seen) - len(kept))

    def accumulator(self, sample: pl.Series, size: int) -> LevelCounts:
        return LevelCounts.summarise(sample.clear())  # no rows, but the sample's spellings

    @cached_property
    def _points(self) -> np.ndarray:
        """A column for each level, then for a rare category, a new one and a missing value."""
        points = np.array([[0, math.sqrt(2)]]) if self._is_pair else np.eye(len(self.levels))
        mean = (points * self.shares).sum(axis=1)
        return np.column_stack([points, np.zeros(len(points)), mean, mean])

    @property
    def _is_pair(self) -> bool:
        return len(self.levels) == 2 and not self.n_rare

    @property
    def width(self) -> int:
        return 1 if self._is_pair else len(self.levels)

    @property
    def variance(self) -> float:
        return sum(share * (1 - share) for share in self.shares)

    @property
    def rank(self) -> tuple[float, ...]:
        return 1, *self.shares

    @property
    def treatment(self) -> str:
        kept = f"a category with {counted(len(self.levels), 'value')}"
        return f"{kept}, and {counted(self.n_rare, 'rare one')} pooled" if self.n_rare else kept

    @property
    def coordinate_names(self) -> list[str]:
        return [f"{self.name}: {level}" for level in self.levels[-self.width :]]

    @cached_property
    def _codes(self) -> dict[str, int]:
        loose = {_loosely(level): at for at, level in reversed(list(enumerate(self.levels)))}
        return loose | {level: at for at, level in enumerate(self.levels)}

    def code_of(self, level: str) -> int:
        """The place among `levels`, or the next number for a rare category, or the one after for a new one."""
        if (code := self._codes.get(level, self._codes.get(_loosely(level)))) is not None:
            return code
        return len(self.levels) + (self.n_rare == 0)

    def bin_counts(self, levels: Mapping[str, int]) -> tuple[list[str], np.ndarray]:
        names = [*map(quoted, self.levels), "rare categories", "new categories"]
        return names, np.bincount([*map(self.code_of, levels)], list(levels.values()), len(names))

    def encode(self, values: pl.Series) -> np.ndarray:
        names = _categories(values)
        places, codes = _places(values, len(names)), np.full(len(names) + 1, len(self.levels) + 2)
        present = np.flatnonzero(np.bincount(places)[: len(names)])
        codes[present] = [self.code_of(names[at]) for at in present.tolist()]
        return self._points.take(codes[places], axis=1)

    def to_sql(self, cells: "Cells", spelling: Spelling) -> InSql:
        query, n = cells.query, len(self.levels)
        code = cells.category(self.name, spelling, self._codes, self.code_of, n + (self.n_rare == 0))
        indicator = "CAST(CASE WHEN code = own THEN height WHEN code <= rare THEN 0 ELSE mean END AS DOUBLE)"
        return InSql(
            code,
            [
                query.of(indicator, code=code, own=own, height=points[own], rare=n, mean=points[-1])
                for own, points in enumerate(self._points.tolist(), n - self.width)
            ],
        )

    def decode(self, coordinates: np.ndarray) -> dict[str, list[Any]]:
        """The level that most rows have, at each point that is a mean of rows. None if there is no such level."""
        if self._is_pair:
            return {self.name: [self.levels[int(place > math.sqrt(0.5))] for place in coordinates[:, 0]]}
        return {self.name: [self.levels[shares.argmax()] if shares.max() > 0.5 else None for shares in coordinates]}
