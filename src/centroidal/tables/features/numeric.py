"""Standardisation of numbers, dates and ranks, with heavy tails compressed and far values pulled in.

Every rule rests on quantiles and ratios, so a column's unit does not change its coordinate. Compression suits amounts
whose ratios matter. It loses where a long tail is the very thing to be split: `--transform COLUMN=standard` keeps it.
"""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.features.base import Feature, InSql, Spelling
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.quantiles import Sketches, even_sample, sorted_values
from centroidal.tables.parsing.floats import as_floats, day_of, written_day
from centroidal.wording import option, quoted

if TYPE_CHECKING:  # SQLGlot is slow to import.
    from centroidal.tables.sql.cells import Cells
    from centroidal.tables.sql.query import Query

_SAMPLE = 1 << 15
_MIN_TO_JUDGE = 20  # values. Fewer show no shape
_HEAVY_SKEW, _HEAVY_KURTOSIS = 1.0, 6.0
_REACH = 4.0  # deviations, beyond which a coordinate grows only as a logarithm
_SCALINGS = {
    "log": "large values compressed, then standardised",
    "linear": "standardised",
    "standard": "plain z-scores",
    "shared": "on a shared scale",
    "shape": "as part of the row's shape",
}


def latest_day(ordered: np.ndarray) -> float:
    """The last of these sorted days, passing over placeholders and slips far beyond the rest, such as 9999-12-31."""
    low, high = np.quantile(ordered, [0.1, 0.9], method="inverted_cdf")
    return float(ordered[ordered <= high + max(high - low, 31)][-1])


@dataclass(frozen=True)
class NumberFeature(Feature):
    """The coordinate is `(value - offset) / scale`, where `value` is `asinh(value / knee)` if there is a knee.

    A date's value is the days by which it precedes `reference`, or 0 if it is later.
    """

    encoding: ClassVar[str] = "number"
    width: ClassVar[int] = 1

    transform: str
    offset: float = 0.0
    scale: float = 1.0
    fill: float = 0.0  # the mean coordinate
    knee: float | None = None
    reference: float | None = None
    is_yes_or_no: bool = False

    @classmethod
    def learn(
        cls, name: str, values: pl.Series, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
    ) -> Self:
        day = None if options.as_of is None or options.as_of == "latest" else day_of(options.as_of)
        if (transform := options.transforms.get(name, options.scale)) == "all":
            allowed = "log, linear, standard, none, shared or shape"
            raise InputError(f"{option('transforms')} for {quoted(name)} must be {allowed}.")
        if values.dtype.is_temporal() and name not in options.transforms and transform in ("shared", "shape"):
            transform = "auto"  # Days are not the unit of the other columns.
        ordered, weights = sorted_values(as_floats(values), weights)
        reference = None
        if values.dtype.is_temporal():
            reference = latest_day(ordered) if day is None else day
            ordered, weights = _days_before(reference, ordered[::-1]), None if weights is None else weights[::-1]
        if (peak := max(-ordered[0], ordered[-1])) > 1e100:
            raise InputError(f"Column {quoted(name)} has values too large to square. Write it in a larger unit.")
        if 0 < peak < 1e-100:
            raise InputError(f"Column {quoted(name)} has only values too small to square. Write it in a smaller unit.")
        is_varied = ordered[0] < ordered[-1]
        sample = even_sample(ordered, weights, _SAMPLE)
        is_yes_or_no = _is_yes_or_no(sample)
        if transform == "auto":
            is_tame = len(sample) < _MIN_TO_JUDGE or is_yes_or_no or not _gains_by_compression(sample)
            transform = "linear" if is_tame else "log"
        knee = _knee(sample) if transform == "log" else None
        if transform in ("log", "linear") and sample[0] < sample[-1]:
            ordered, weights = _without_far_values(np.arcsinh(sample / knee) if knee else sample), None
        elif knee:
            ordered = np.arcsinh(ordered / knee)
        mean, deviation = _mean_and_deviation(ordered, weights)
        feature = partial(cls, name, transform, knee=knee, reference=reference, is_yes_or_no=is_yes_or_no)
        if transform == "none":
            return feature(fill=mean)
        if transform == "shape":
            return feature()
        # A constant's computed deviation is rounding error, which must not be blown up to 1.
        return feature(offset=mean, scale=deviation if is_varied and deviation > 0 else 1.0)

    def accumulator(self, sample: pl.Series, size: int) -> Sketches:
        return Sketches(size, of_dates=self.reference is not None)

    @property
    def role(self) -> str:
        return "number" if self.reference is None else "date"

    @property
    def rank(self) -> tuple[float, ...]:
        return 0, self.offset + self.fill, self.scale

    @property
    def treatment(self) -> str:
        scaling = _SCALINGS.get(self.transform, "unscaled")
        return scaling if self.reference is None else f"days before {written_day(self.reference)}, {scaling}"

    @property
    def coordinate_names(self) -> list[str]:
        return [self.name if self.treatment == "unscaled" else f"{self.name} (prepared)"]

    @property
    def sources(self) -> list[str]:
        return [f"{self.name} (shape)" if self.transform == "shape" else self.name]

    @property
    def mean(self) -> float:
        return self.fill

    @property
    def is_standardised(self) -> bool:
        return self.transform not in ("none", "shape")

    @property
    def is_indicator(self) -> bool:
        return self.is_yes_or_no and self.transform != "shape"

    def readings(self, sample: np.ndarray) -> list[np.ndarray]:
        """Dates have not drifted if they are as they were, or if they are just as recent in a later file."""
        if self.reference is None:
            return [sample]
        return [self.amounts(sample), np.maximum(max(latest_day(sample), self.reference) - sample, 0)]

    def amounts(self, floats: np.ndarray) -> np.ndarray:
        return floats if self.reference is None else _days_before(self.reference, floats)

    def encode(self, values: pl.Series) -> np.ndarray:
        amounts = self.amounts(as_floats(values))
        scores = ((np.arcsinh(amounts / self.knee) if self.knee else amounts) - self.offset) / self.scale
        if self.transform in ("log", "linear") and len(far := np.flatnonzero(np.abs(scores) > _REACH)):
            scores[far] = np.copysign(_REACH + np.log1p(np.abs(scores[far]) - _REACH), scores[far])
        return scores[None]

    def to_sql(self, cells: "Cells", spelling: Spelling) -> InSql:
        read = cells.number if self.reference is None else cells.days
        return self.scores_in_sql(cells.query, cells.query.let(read(self.name, spelling)))

    def scores_in_sql(self, query: "Query", value: Any) -> InSql:
        x = value
        if self.reference is not None:
            x = query.let("CASE WHEN x > last THEN 0 ELSE last - x END", x=x, last=float(self.reference))
        if self.knee:
            x = query.of("ASINH(x / knee)", x=x, knee=float(self.knee))
        x = query.let("(x - mean) / scale", x=x, mean=float(self.offset), scale=float(self.scale))
        if self.transform in ("log", "linear"):
            pulled_in = "CASE WHEN ABS(x) > reach THEN SIGN(x) * (reach + LN(1 + ABS(x) - reach)) ELSE x END"
            x = query.of(pulled_in, x=x, reach=_REACH)
        return InSql(value, [x])

    def decode(self, coordinates: np.ndarray) -> dict[str, list[Any]]:
        scores = coordinates[:, 0]
        if self.transform in ("log", "linear"):
            scores = scores.clip(-_REACH, _REACH) + np.sign(scores) * np.expm1((np.abs(scores) - _REACH).clip(min=0))
        amounts = scores * self.scale + self.offset
        amounts = np.sinh(amounts) * self.knee if self.knee else amounts
        own = amounts.tolist() if self.reference is None else [written_day(self.reference - days) for days in amounts]
        return {self.name: own}


@dataclass(frozen=True)
class OrderedFeature(NumberFeature):
    """An ordered category. Its value is the place among `levels`, so all steps are equally long."""

    encoding: ClassVar[str] = "ordered"
    role: ClassVar[str] = "ordered"

    levels: list[str] = field(default_factory=list)

    @classmethod
    def learn(
        cls, name: str, values: pl.Series, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
    ) -> Self:
        if options.transforms.get(name, options.scale) == "auto":  # Ranks have no long tail.
            options = replace(options, transforms={name: "linear"})
        return replace(super().learn(name, values, weights, options, spelling), levels=list(spelling["order"]))

    @property
    def treatment(self) -> str:
        return f"ranked from {quoted(self.levels[0])} to {quoted(self.levels[-1])}, {super().treatment}"

    def to_sql(self, cells: "Cells", spelling: Spelling) -> InSql:
        return self.scores_in_sql(cells.query, cells.rank(self.name, self.levels))

    def bin_counts(self, levels: Mapping[str, int]) -> tuple[list[str], np.ndarray]:
        return [*map(quoted, self.levels)], np.array([levels.get(level, 0) for level in self.levels], np.float64)

    def decode(self, coordinates: np.ndarray) -> dict[str, list[Any]]:
        """The nearest level."""
        ranks = super().decode(coordinates)[self.name]
        if self.transform == "shape":
            return {self.name: ranks}
        return {self.name: [self.levels[at] for at in np.rint(ranks).clip(0, len(self.levels) - 1).astype(int)]}


def _days_before(reference: float, days: np.ndarray) -> np.ndarray:
    return np.maximum(reference - days, 0)


def _mean_and_deviation(values: np.ndarray, weights: np.ndarray | None = None) -> tuple[float, float]:
    mean = _mean(values, weights)
    return mean, math.sqrt(_mean(np.square(values - mean), weights))


def _mean(values: np.ndarray, weights: np.ndarray | None = None) -> float:
    """As `np.average`, whose checks take most of its time on each of a wide table's short columns."""
    return float(values.sum() / len(values) if weights is None else (values * weights).sum() / weights.sum())


def _is_yes_or_no(sample: np.ndarray) -> bool:
    """Two values, or hardly more: 0, 1 and seldom 2 children. The step between them is no sign of groups."""
    if not 1 <= np.count_nonzero(sample[1:] != sample[:-1]) <= 4:  # The sample is sorted.
        return False
    return bool(np.sort(np.unique(sample, return_counts=True)[1])[-2:].sum() >= 0.9 * len(sample))


def _trimmed(sample: np.ndarray) -> np.ndarray:
    """The outer hundredths, and at least the outermost values, moved in to the next ones."""
    cut = max(1, len(sample) // 100)
    return sample.clip(sample[cut], sample[-1 - cut])


def _heaviness(sample: np.ndarray) -> float:
    """Above 1 for a long tail on one side or on both. A few far values alone do not make one."""
    body = _trimmed(sample)
    if body[0] == body[-1]:
        return 0.0
    scores = (body - body[0]) / (body[-1] - body[0])
    mean, deviation = _mean_and_deviation(scores)
    scores = (scores - mean) / deviation
    squares = scores * scores
    return max(abs(_mean(squares * scores)) / _HEAVY_SKEW, _mean(squares * squares) / _HEAVY_KURTOSIS)


def _gains_by_compression(sample: np.ndarray) -> bool:
    before = _heaviness(sample)
    return before > 1 and _heaviness(np.arcsinh(sample / _knee(sample))) < 0.9 * before


def _knee(sample: np.ndarray) -> float:
    """Where compression turns from linear to logarithmic."""
    sizes = np.abs(sample[sample != 0])
    if not len(sizes):
        return 1.0
    # Where values crowd on both sides of zero, a low knee would tear them into two false groups.
    straddles = min((sample < 0).sum(), (sample > 0).sum()) > 0.05 * len(sizes)
    return float(2 * np.median(sizes) if straddles else np.quantile(sizes, 0.1))


def _without_far_values(sample: np.ndarray) -> np.ndarray:
    """One mistyped value must not inflate the deviation, and so silence its whole column."""
    if len(sample) < _MIN_TO_JUDGE or (body := _trimmed(sample))[0] == body[-1]:
        return sample
    mean, deviation = _mean_and_deviation(body)
    return sample.clip(mean - _REACH * deviation, mean + _REACH * deviation)
