"""How a new file's columns differ from those of the fit: drift, which is reported, and faults, which stop the run.

A fault must be plain. A file of only the best customers, or of three rows, is unlike the fit's and still honest.
"""

import math
from collections import Counter
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal.tables.features.base import Feature
from centroidal.tables.features.categorical import count_levels
from centroidal.tables.features.quantiles import even_sample, sorted_values
from centroidal.tables.parsing.floats import as_floats, round_bound
from centroidal.wording import quoted

_BINS, _SKETCH, _MAX_LEVELS = 10, 4096, 10_000
_MIN_SHIFT = 0.1  # of the rows
_FALSE_ALARMS = 1 / 2000
_FEW, ENOUGH_ROWS = 5, 30  # rows
_QUANTILES = np.arange(1, 10) / 10
_MEDIAN = 4
_MIN_FACTOR, _PLAIN_FACTOR = 1.5, 5.0  # a mile is 1.6 kilometres


def shift(before: np.ndarray, after: np.ndarray) -> tuple[float, bool]:
    """The share of rows that would have to change bins to match two sets of counts, and whether that is drift.

    It is drift if it is large, and if a chi-squared test rules out chance.
    """
    m, n, seen = before.sum(), after.sum(), before + after > 0
    if min(m, n) == 0 or seen.sum() < 2:
        return 0.0, False
    differences = (before / m - after / n)[seen]
    if (moved := float(np.abs(differences).sum() / 2)) < _MIN_SHIFT or min(m, n) < ENOUGH_ROWS:
        return moved, False
    from scipy.special import chdtri  # Slow to import, and most files do not get here.

    statistic = m * n * (differences**2 / (before + after)[seen]).sum()
    return moved, bool(statistic > chdtri(seen.sum() - 1, _FALSE_ALARMS))


@dataclass
class Tally:
    """What a column looks like, gathered a chunk at a time in bounded memory.

    `sample` holds the numbers or days in order: all of them, or evenly spaced quantiles.
    """

    feature: Feature
    n_rows: int = 0
    n_missing: int = 0
    sample: np.ndarray = field(default_factory=lambda: np.empty(0))
    levels: Counter[str] = field(default_factory=Counter)

    @property
    def n_values(self) -> int:
        return self.n_rows - self.n_missing

    def add(self, values: pl.Series) -> None:
        """A `sample` that is there already stands for all chunks."""
        self.n_rows += len(values)
        self.n_missing += values.null_count()
        if (view := self.feature.watched(values)) is None:
            return
        if view.dtype == pl.Enum:
            for level, count in zip(*count_levels(view), strict=True):
                if count and (len(self.levels) < _MAX_LEVELS or level in self.levels):
                    self.levels[level] += int(count)
        elif not len(self.sample):
            self.sample = even_sample(*sorted_values(as_floats(view), None), _SKETCH)


@dataclass(frozen=True)
class Baseline:
    """A column at the fit, in aggregates only.

    `counts` are by category, or between `edges`. `sizes` are quantiles of the nonzero values without their signs, and
    `reach` is their range, rounded outwards. `spelling` is how the cells were written.
    """

    n_rows: int
    n_gaps: int  # missing values
    counts: list[float]
    spelling: dict[str, Any]
    edges: list[float] = field(default_factory=list)
    median: float = 0.0
    zero_share: float = 0.0
    sizes: list[float] = field(default_factory=list)
    reach: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, feature: Feature, tally: Tally, spelling: dict[str, Any]) -> Self:
        if not len(tally.sample):
            return cls(tally.n_rows, tally.n_missing, _by_level(feature, tally)[1].tolist(), spelling)
        amounts, n_bins = feature.readings(tally.sample)[0], min(_BINS, max(2, tally.n_values // _BINS))
        *marks, median = _quantiles(amounts, np.append(np.arange(1, n_bins), n_bins / 2) / n_bins).tolist()
        edges = np.array(sorted(set(marks)))
        sizes = _sizes(amounts) if feature.role == "number" else np.empty(0)  # Only these can change unit.
        return cls(
            tally.n_rows,
            tally.n_missing,
            _by_bin(edges, amounts, tally.n_values).tolist(),
            spelling,
            edges.tolist(),
            median,
            float((len(amounts) - np.count_nonzero(amounts)) / len(amounts)),
            _quantiles(sizes, _QUANTILES).tolist() if len(sizes) else [],
            [round_bound(sizes.min(), math.floor), round_bound(sizes.max(), math.ceil)] if len(sizes) else [],
        )

    def drift(self, feature: Feature, tally: Tally, corrected: np.ndarray | None = None) -> dict[str, Any]:
        """A record of how far the column has moved, with a `note` if that is drift.

        `corrected` is the tally's sample without a change that was to be expected. Any part of that change is excused.
        """
        before, name = np.array(self.counts), quoted(feature.name)
        if tally.n_values == 0:
            moved, is_drift, how = 0.0, False, ""
        elif not len(tally.sample):
            names, after = _by_level(feature, tally)
            moved, is_drift = shift(before, after)
            old, new = before / before.sum(), after / after.sum()
            at = int(np.abs(new - old).argmax())
            how = f"{names[at]} went from {old[at]:.0%} to {new[at]:.0%} of the rows"
        else:
            (moved, is_drift), median = min(
                (shift(before, self._binned(amounts, corrected, tally.n_values)), float(np.median(amounts)))
                for amounts in feature.readings(tally.sample)
            )
            unit = " days ago" if feature.role == "date" else ""
            how = f"its median went from {_written(self.median)} to {_written(median)}{unit}"
            if _written(self.median) == _written(median):
                how = f"{moved:.0%} of its values have moved, though the median has not"
        notes = [how] if is_drift else []
        if shift(np.array([self.n_gaps, self.n_rows - self.n_gaps]), np.array([tally.n_missing, tally.n_values]))[1]:
            shares = f"{self.n_gaps / self.n_rows:.0%} to {tally.n_missing / tally.n_rows:.0%}"
            notes.append(f"its missing values went from {shares}")
        note = f"Column {name} has drifted: {', and '.join(notes)}." if notes else None
        return {"column": feature.name, "shift": round(moved, 4), "drifted": bool(notes), "note": note}

    def _binned(self, amounts: np.ndarray, corrected: np.ndarray | None, total: int) -> np.ndarray:
        """The counts nearest to the fit's among those that lie between the two readings."""
        counts = _by_bin(np.array(self.edges), amounts, total)
        if corrected is None:
            return counts
        low, high = np.sort([counts.cumsum(), _by_bin(np.array(self.edges), corrected, total).cumsum()], axis=0)
        return np.diff((np.cumsum(self.counts) * total / sum(self.counts)).clip(low, high), prepend=0)

    def fault(self, feature: Feature, tally: Tally) -> str | None:
        """Why the column plainly cannot be the one that was fitted, if that is so."""
        name, missing = quoted(feature.name), self.n_gaps / self.n_rows
        # In a row or two, or a few of a column that was always incomplete, an empty column is chance.
        if tally.n_values == 0 and max(missing, 0.05) ** tally.n_rows < 1e-3:
            return f"Column {name} has no values."
        if tally.n_rows >= ENOUGH_ROWS and tally.n_values < 0.05 * (1 - missing) * tally.n_rows and missing < 0.5:
            return f"Column {name} is nearly empty: only {tally.n_values:,} of {tally.n_rows:,} rows have a value."
        if not self.sizes:
            return None
        sizes = _sizes(tally.sample)
        if not len(sizes) and tally.n_values >= ENOUGH_ROWS and self.zero_share < 0.05:
            return f"Column {name} holds only zeros."
        if len(sizes) >= _FEW and (factor := self._unit_factor(sizes)):
            size = f"{_written(factor, 2)} times as large" if factor > 1 else f"1/{_written(1 / factor, 2)} as large"
            return (
                f"Column {name} seems to be in another unit: its values are about {size} as at the fit (typically"
                f" {_written(float(np.median(sizes)))}, against {_written(self.sizes[_MEDIAN])})."
            )
        return None

    def _unit_factor(self, sizes: np.ndarray) -> float | None:
        """The usual ratio of the deciles, if the values have left their range, or all have moved by one factor."""
        ratios = np.log(np.quantile(sizes, _QUANTILES)) - np.log(self.sizes)
        middle, is_known = np.median(ratios), (self.n_rows - self.n_gaps) * (1 - self.zero_share) >= ENOUGH_ROWS
        if abs(middle) < math.log(_MIN_FACTOR if is_known else 2 * _PLAIN_FACTOR):
            return None
        outside = (sizes > self.reach[1] if middle > 0 else sizes < self.reach[0]).mean()
        # A file of the largest values alone has moved as far, but its low deciles have moved much more than its high.
        # Two deciles are excused, as one that lies between groups of values jumps by chance.
        scatter = np.sort(np.abs(ratios - middle))[:-2].mean()
        is_uniform = is_known and len(sizes) >= ENOUGH_ROWS and scatter < 0.06 * abs(middle)
        is_plain = outside >= 0.8 or (is_uniform and (outside >= 0.3 or abs(middle) >= math.log(_PLAIN_FACTOR)))
        return math.exp(np.clip(middle, -700, 700)) if is_plain else None


def _by_level(feature: Feature, tally: Tally) -> tuple[list[str], np.ndarray]:
    names, counts = feature.bin_counts(tally.levels)
    counts[-1] += tally.n_values - counts.sum()  # those beyond what a tally lists
    return names, counts


def _by_bin(edges: np.ndarray, amounts: np.ndarray, total: int) -> np.ndarray:
    return np.bincount(np.searchsorted(edges, amounts), minlength=len(edges) + 1) * (total / len(amounts))


def _quantiles(values: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """As `np.quantile`, whose checks take most of its time on each of a wide table's short columns."""
    return np.interp(shares * (len(values) - 1), np.arange(len(values)), np.sort(values))


def _sizes(amounts: np.ndarray) -> np.ndarray:
    return np.abs(amounts[amounts != 0])


def _written(number: float, digits: int = 4) -> str:
    rounded = float(f"{number:.{digits}g}")
    return f"{rounded:,.12g}" if abs(rounded) >= 10_000 else f"{rounded:.12g}"  # Four digits may be a year.
