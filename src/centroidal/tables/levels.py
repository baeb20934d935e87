"""Categories as coordinates: 1 for a row's own category and 0 for the others.

Two rows of different categories are then as far apart as two random rows are in a standardised number. Standardising
the 0s and 1s instead would make the rarest category the strongest force in the table.
"""

import hashlib
import math
import unicodedata
from collections import Counter
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar, Self, cast

import numpy as np
import polars as pl

from centroidal.tables.categories import TYPOGRAPHIC
from centroidal.tables.values import as_floats
from centroidal.wording import counted

MOST_LEVELS = 30
_LEAST_SHARE, _LEAST_ROWS = 0.01, 2
_PLAIN = str.maketrans(TYPOGRAPHIC)
_ANSWERS = {"yes": "1", "true": "1", "no": "0", "false": "0"}


def count_levels(values: pl.Series, weights: np.ndarray | None = None) -> tuple[list[str], np.ndarray]:
    """An Enum's categories, and the rows or weight of each."""
    names = _categories(values).to_list()
    return names, np.bincount(_places(values, len(names)), weights, len(names) + 1)[:-1]


def merged_levels(totals: Counter[str], sample: pl.Series) -> tuple[pl.Series, np.ndarray]:
    """Each category once, and its total, from those of chunks that each chose a spelling. The sample's is kept."""
    merged = dict.fromkeys(_categories(sample).to_list(), 0.0)
    spellings = {_loosely(level): level for level in reversed(merged)}
    for level, total in totals.most_common():
        usual = level if level in merged else spellings.setdefault(_loosely(level), level)
        merged[usual] = merged.get(usual, 0.0) + total
    return pl.Series(list(merged), dtype=pl.Enum(list(merged))), np.array(list(merged.values()))


def is_scattered(values: pl.Series) -> bool:
    """Whether most rows are in categories too small to get a coordinate."""
    counts = count_levels(values)[1]
    return bool(2 * counts[_common(counts, counts)].sum() < counts.sum())


def _categories(values: pl.Series) -> pl.Series:
    return cast(pl.Enum, values.dtype).categories


def _places(values: pl.Series, gap: int) -> np.ndarray:
    return np.fmin(as_floats(values), gap).astype(np.intp)


def _common(totals: np.ndarray, rows: np.ndarray) -> np.ndarray:
    largest = np.argsort(-totals, kind="stable")[:MOST_LEVELS]
    return largest[(totals[largest] >= _LEAST_SHARE * totals.sum()) & (rows[largest] >= _LEAST_ROWS)]


def _loosely(level: str) -> str:
    key = " ".join(unicodedata.normalize("NFKC", level).casefold().split()).rstrip(".").translate(_PLAIN)
    return _ANSWERS.get(key, key.lstrip("0") or "0" if key.isdigit() else key)


def _digest(level: str) -> str:
    return hashlib.sha256(_loosely(level).encode()).hexdigest()[:8]


@dataclass(frozen=True)
class CategoryFeature:
    """`levels` have a coordinate each, but two alone share one. Rare categories are 0 in all, and a gap is the mean.

    Of a rare category only a digest is kept: enough to know it again, without quoting what may be one row's cell.
    """

    encoding: ClassVar[str] = "category"
    role: ClassVar[str] = "category"

    name: str
    levels: list[str]
    shares: list[float]
    rare: list[str]
    importance: float = 1.0

    @classmethod
    def learn(cls, name: str, values: pl.Series, weights: np.ndarray | None, keeps_all: bool) -> Self:
        names, totals = count_levels(values, weights)
        shares = (totals / totals.sum()).round(9)  # Row order changes the last bits of a sum of weights.
        seen = np.argsort(-shares, kind="stable")[: np.count_nonzero(totals)]
        common = _common(shares, np.maximum(totals, count_levels(values)[1]))
        kept = seen if keeps_all or len(seen) <= 2 or not len(common) else common
        rare = sorted(_digest(names[at]) for at in np.setdiff1d(seen, kept))
        return cls(name, [names[at] for at in kept], shares[kept].tolist(), rare)

    @cached_property
    def _points(self) -> np.ndarray:
        """A column for each level, then for a rare category, a new one and a gap."""
        points = np.array([[0, math.sqrt(2)]]) if self._is_pair else np.eye(len(self.levels))
        mean = (points * self.shares).sum(axis=1)
        return np.column_stack([points, np.zeros(len(points)), mean, mean])

    @property
    def _is_pair(self) -> bool:
        return len(self.levels) == 2 and not self.rare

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
        return f"{kept}, and {counted(len(self.rare), 'rare one')} pooled" if self.rare else kept

    @property
    def coordinate_names(self) -> list[str]:
        return [f"{self.name}: {level}" for level in self.levels[-self.width :]]

    @cached_property
    def _codes(self) -> tuple[dict[str, int], dict[str, int]]:
        digests = {_digest(level): at for at, level in reversed(list(enumerate(self.levels)))}
        return {level: at for at, level in enumerate(self.levels)}, dict.fromkeys(self.rare, len(self.levels)) | digests

    def code_of(self, level: str) -> int:
        """The place among `levels`, or the next number for a rare category, or the one after for a new one."""
        exact, loose = self._codes
        return exact[level] if level in exact else loose.get(_digest(level), len(self.levels) + 1)

    def encode(self, values: pl.Series) -> np.ndarray:
        """Shape (width, n)."""
        names = _categories(values)
        places, codes = _places(values, len(names)), np.full(len(names) + 1, len(self.levels) + 2)
        present = np.flatnonzero(np.bincount(places)[: len(names)])
        codes[present] = [self.code_of(names[at]) for at in present.tolist()]
        return self._points.take(codes[places], axis=1)

    def decode(self, coordinates: np.ndarray) -> list[Any]:
        """The level that most rows have, at each point that is a mean of rows. None if there is no such level."""
        if self._is_pair:
            return [self.levels[int(place > math.sqrt(0.5))] for place in coordinates[:, 0]]
        return [self.levels[shares.argmax()] if shares.max() > 0.5 else None for shares in coordinates]
