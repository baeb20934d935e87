"""How a new file's columns differ from those of the fit: drift, which is reported, and faults, which stop the run.

A fault must be plain. A file of only the best customers, or of three rows, is unlike the fit's and still honest.
"""

import math
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from centroidal.tables.drift.tallies import Tally
from centroidal.tables.features.categorical import CategoryFeature
from centroidal.tables.features.numeric import NumberFeature, latest_day
from centroidal.tables.features.preparation import Feature
from centroidal.wording import quoted

_BINS = 10
_MIN_SHIFT = 0.1  # of the rows
_SURE = 3.3  # standard errors: one false alarm in 2,000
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
    gaps, free = (before / m - after / n)[seen], seen.sum() - 1
    statistic = m * n * (gaps**2 / (before + after)[seen]).sum()
    critical = free * (1 - 2 / (9 * free) + _SURE * math.sqrt(2 / (9 * free))) ** 3  # Wilson and Hilferty
    moved = float(np.abs(gaps).sum() / 2)
    return moved, bool(min(m, n) >= ENOUGH_ROWS and moved >= _MIN_SHIFT and statistic > critical)


@dataclass(frozen=True)
class Baseline:
    """A column at the fit, in aggregates only.

    `counts` are by category, or between `edges`. `sizes` are quantiles of the nonzero values without their signs, and
    `reach` is their range, rounded outwards. `spelling` is how the cells were written.
    """

    n_rows: int
    n_gaps: int
    counts: list[float]
    spelling: dict[str, Any]
    edges: list[float] = field(default_factory=list)
    median: float = 0.0
    zero_share: float = 0.0
    sizes: list[float] = field(default_factory=list)
    reach: list[float] = field(default_factory=list)

    @classmethod
    def of(cls, feature: Feature, tally: Tally, spelling: dict[str, Any]) -> Self:
        if isinstance(feature, CategoryFeature):
            return cls(tally.n_rows, tally.n_gaps, _by_level(feature, tally).tolist(), spelling)
        amounts, n_bins = feature.amounts(tally.sample), min(_BINS, max(2, tally.n_values // _BINS))
        edges = np.unique(np.quantile(amounts, np.arange(1, n_bins) / n_bins))
        sizes = _sizes(amounts) if feature.reference is None else np.empty(0)
        return cls(
            tally.n_rows,
            tally.n_gaps,
            _by_bin(edges, amounts, tally.n_values).tolist(),
            spelling,
            edges.tolist(),
            float(np.median(amounts)),
            float((amounts == 0).mean()),
            np.quantile(sizes, _QUANTILES).tolist() if len(sizes) else [],
            [_rounded(sizes.min(), math.floor), _rounded(sizes.max(), math.ceil)] if len(sizes) else [],
        )

    def drift(self, feature: Feature, tally: Tally) -> dict[str, Any]:
        """A record of how far the column has moved, with a `note` if that is drift."""
        before, name = np.array(self.counts), quoted(feature.name)
        if tally.n_values == 0:
            moved, is_drift, how = 0.0, False, ""
        elif isinstance(feature, CategoryFeature):
            after = _by_level(feature, tally)
            moved, is_drift = shift(before, after)
            old, new = before / before.sum(), after / after.sum()
            at = int(np.abs(new - old).argmax())
            level = [*map(quoted, feature.levels), "rare categories", "new categories"][at]
            how = f"{level} went from {old[at]:.0%} to {new[at]:.0%} of the rows"
        else:
            (moved, is_drift), median = min(
                (shift(before, _by_bin(np.array(self.edges), amounts, tally.n_values)), float(np.median(amounts)))
                for amounts in _readings(feature, tally.sample)
            )
            unit = "" if feature.reference is None else " days ago"
            how = f"its median went from {_written(self.median)} to {_written(median)}{unit}"
            if _written(self.median) == _written(median):
                how = f"{moved:.0%} of its values have moved, though the median has not"
        notes = [how] if is_drift else []
        if shift(np.array([self.n_gaps, self.n_rows - self.n_gaps]), np.array([tally.n_gaps, tally.n_values]))[1]:
            notes.append(f"gaps went from {self.n_gaps / self.n_rows:.0%} to {tally.n_gaps / tally.n_rows:.0%}")
        note = f"Column {name} has drifted: {', and '.join(notes)}." if notes else None
        return {"column": feature.name, "shift": round(moved, 4), "drifted": bool(notes), "note": note}

    def fault(self, feature: Feature, tally: Tally) -> str | None:
        """Why the column plainly cannot be the one that was fitted, if that is so."""
        name, usual_gaps = quoted(feature.name), self.n_gaps / self.n_rows
        # In a row or two, or a few of a column that always had gaps, an empty column is just gaps.
        if tally.n_values == 0 and max(usual_gaps, 0.05) ** tally.n_rows < 1e-3:
            return f"Column {name} has no values."
        if tally.n_rows >= ENOUGH_ROWS and tally.n_values < 0.05 * (1 - usual_gaps) * tally.n_rows and usual_gaps < 0.5:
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


def _readings(feature: NumberFeature, sample: np.ndarray) -> list[np.ndarray]:
    """Dates have not drifted if they are as they were, or if they are just as recent in a later file."""
    if feature.reference is None:
        return [sample]
    return [feature.amounts(sample), np.maximum(max(latest_day(sample), feature.reference) - sample, 0)]


def _by_level(feature: CategoryFeature, tally: Tally) -> np.ndarray:
    counts = np.zeros(len(feature.levels) + 2)
    for level, count in tally.levels.items():
        counts[feature.code_of(level)] += count
    counts[-1] += tally.n_values - counts.sum()  # those beyond what a tally lists
    return counts


def _by_bin(edges: np.ndarray, amounts: np.ndarray, total: int) -> np.ndarray:
    return np.bincount(np.searchsorted(edges, amounts), minlength=len(edges) + 1) * (total / len(amounts))


def _sizes(amounts: np.ndarray) -> np.ndarray:
    return np.abs(amounts[amounts != 0])


def _rounded(size: float, towards: Any) -> float:
    unit = 10.0 ** max(math.floor(math.log10(size)) - 1, -300)
    return float(towards(size / unit) * unit)


def _written(number: float, digits: int = 4) -> str:
    return f"{float(f'{number:.{digits}g}'):,.12g}"
