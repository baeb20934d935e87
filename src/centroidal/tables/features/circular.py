"""Cycles as points of a circle, and places as points of the globe.

A distance is that of the straight line between two points, which rises with the way round. The points are centred and
divided by one scale, so a cycle varies as much as one standardised number, and a place as much as two.
"""

import math
from abc import abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.features.base import Feature, InSql, Spelling
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.parsing.cycles import Cycle
from centroidal.tables.parsing.floats import as_floats
from centroidal.tables.parsing.places import EARTH_RADIUS, degrees_of, on_globe
from centroidal.wording import option, quoted

if TYPE_CHECKING:  # SQLGlot is slow to import.
    from centroidal.tables.sql.cells import Cells

_MIN_SCALE = 1e-7  # radians, below which a spread is rounding error
_MAX_ARCS, _FEW_STEPS = 12, 61
_CHANCE = 3  # standard errors
_QUARTERS = ("south-west", "south-east", "north-west", "north-east")
_FAR = 6  # scales from the middle


@dataclass
class VectorSums:
    """The accumulator of unit vectors: their weight, their weighted sum, and then any `counts` of their feature."""

    feature: "UnitVectorFeature"
    total: Any = 0.0

    def summarise(self, values: pl.Series, weights: np.ndarray | None) -> np.ndarray:
        terms = np.vstack([np.ones(len(values)), self.feature.vectors(values)]) * (1 if weights is None else weights)
        # Exact sums do not depend on the order of the rows.
        sums = [math.fsum(own.tolist()) for own in terms[:, values.is_not_null().to_numpy()]]
        return np.append(sums, self.feature.counts(values, weights))

    def add(self, sums: np.ndarray) -> None:
        self.total = self.total + sums

    def merged(self) -> tuple[np.ndarray, None]:
        return self.total, None


@dataclass(frozen=True)
class UnitVectorFeature(Feature):
    center: list[float] = field(default_factory=list, kw_only=True)  # the mean vector
    scale: float = field(default=1.0, kw_only=True)

    @abstractmethod
    def vectors(self, values: pl.Series) -> np.ndarray:
        """Shape (width, n), with NaN for a missing value."""

    def accumulator(self, sample: pl.Series, size: int) -> VectorSums:
        return VectorSums(self)

    def counts(self, values: pl.Series, weights: np.ndarray | None) -> np.ndarray:
        return np.empty(0)

    def _with_counts(self, counts: np.ndarray) -> Self:
        return self

    def _fitted(self, values: Any, weights: np.ndarray | None, options: ColumnOptions) -> Self:
        if options.transforms.get(self.name, "auto") != "auto":
            raise InputError(
                f"Column {quoted(self.name)} is a {self.role}, which takes no {option('transforms')}. To use it as a"
                f" number, say so with {option('roles')}."
            )
        sums = values if isinstance(values, np.ndarray) else VectorSums(self).summarise(values, weights)
        center = sums[1 : 1 + self.width] / sums[0]
        scale = math.sqrt(max(1 - math.fsum(center**2), 0) / self.variance)
        found = replace(
            self, center=center.round(12).tolist(), scale=float(f"{scale:.4g}") if scale > _MIN_SCALE else 1.0
        )
        return found._with_counts(sums[1 + self.width :])

    def encode(self, values: pl.Series) -> np.ndarray:
        return (self.vectors(values) - np.array(self.center)[:, None]) / self.scale

    def _centered_in_sql(self, cells: "Cells", vector: tuple[str, ...], **angles: Any) -> list[Any]:
        return [
            cells.query.let(f"({part} - mean) / scale", mean=float(mean), scale=float(self.scale), **angles)
            for part, mean in zip(vector, self.center, strict=True)
        ]


@dataclass(frozen=True)
class CycleFeature(UnitVectorFeature):
    """The vector is the cosine and sine of `2 pi value / period`. `cycle` has the fields of a `Cycle`."""

    encoding: ClassVar[str] = "cycle"

    cycle: dict[str, Any]
    is_ring: bool = False  # whether the values go far round the circle, with one peak at most

    @classmethod
    def learn(
        cls, name: str, values: Any, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
    ) -> Self:
        return cls(name, dict(spelling["cycle"]))._fitted(values, weights, options)

    @cached_property
    def _cycle(self) -> Cycle:
        return Cycle(**self.cycle)

    def vectors(self, values: pl.Series) -> np.ndarray:
        angles = as_floats(values) * (math.tau / self._cycle.period)
        return np.array([np.cos(angles), np.sin(angles)])

    def to_sql(self, cells: "Cells", spelling: Spelling) -> InSql:
        angle = cells.query.let(cells.query.dot([cells.cycle(self.name, spelling)], [math.tau / self._cycle.period]))
        return InSql(angle, self._centered_in_sql(cells, ("COS(a)", "SIN(a)"), a=angle))

    def counts(self, values: pl.Series, weights: np.ndarray | None) -> np.ndarray:
        period = self._cycle.period
        n_arcs = int(period) if period in range(2, _FEW_STEPS) else 24
        arcs = np.nan_to_num(as_floats(values) * n_arcs // period % n_arcs, nan=n_arcs).astype(np.intp)
        return np.bincount(arcs, None if weights is None else np.maximum(weights, weights > 0), n_arcs + 1)[:-1]

    def _with_counts(self, counts: np.ndarray) -> Self:
        counts = np.roll(counts, -counts.argmin())
        rims = np.minimum(np.maximum.accumulate(counts), np.maximum.accumulate(counts[::-1])[::-1])
        has_valley = (rims - counts > _CHANCE * np.sqrt(rims + counts)).any()
        return replace(self, is_ring=bool(not has_valley and (counts > 0).mean() > 0.5))

    def decode(self, coordinates: np.ndarray) -> dict[str, list[Any]]:
        """The circular mean."""
        cycle, (x, y) = self._cycle, (coordinates * self.scale + self.center).T
        values = (np.arctan2(y, x) * (cycle.period / math.tau)).tolist()
        is_text = cycle.is_clock or cycle.labels
        return {self.name: [cycle.written(cycle.rounded(one)) if is_text else cycle.wrapped(one) for one in values]}

    @property
    def coordinate_names(self) -> list[str]:
        return [f"{self.name} (cosine)", f"{self.name} (sine)"]

    @property
    def treatment(self) -> str:
        cycle = self._cycle
        if cycle.labels:
            return f"on a circle from {quoted(cycle.labels[0])} round to {quoted(cycle.labels[-1])}"
        return "a time of day, on a circle" if cycle.is_clock else f"on a circle of {cycle.period:g}"

    @property
    def is_indicator(self) -> bool:
        """Neither the steps between weekdays nor the hole in a ring is a sign of groups."""
        return self.is_ring or self._cycle.period <= _MAX_ARCS

    @property
    def _n_arcs(self) -> int:
        period = self._cycle.period
        return int(period) if self._cycle.labels or period in range(2, _MAX_ARCS) else _MAX_ARCS

    def watched(self, values: pl.Series) -> pl.Series:
        cycle = self._cycle
        return _as_bins((as_floats(values) - cycle.start) * self._n_arcs // cycle.period % self._n_arcs, self._n_arcs)

    def bin_counts(self, levels: Mapping[str, int]) -> tuple[list[str], np.ndarray]:
        cycle = self._cycle
        ends = [cycle.written(cycle.start + at * cycle.period / self._n_arcs) for at in range(self._n_arcs + 1)]
        names = [*map(quoted, cycle.labels)] or [
            f"values from {ends[at]} to {ends[at + 1]}" for at in range(self._n_arcs)
        ]
        return names, _counts(levels, len(names))


@dataclass(frozen=True)
class PlaceFeature(UnitVectorFeature):
    """`name` is the latitude's column. The globe is turned so that the coordinates point east, north and up."""

    encoding: ClassVar[str] = "place"
    variance: ClassVar[float] = 2.0

    longitude: str

    @classmethod
    def learn(
        cls, name: str, values: Any, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
    ) -> Self:
        return cls(name, spelling["partners"][0])._fitted(values, weights, options)

    @cached_property
    def axes(self) -> np.ndarray:
        """East, north and up at the middle of the places, a row each."""
        north, east = degrees_of(np.array(self.center))
        return on_globe(np.array([0, north + 90, north]), np.array([east + 90, east, east])).T.round(12)

    def vectors(self, values: pl.Series) -> np.ndarray:
        return on_globe(*map(as_floats, values.struct.unnest()))

    def encode(self, values: pl.Series) -> np.ndarray:
        x, y, z = super().encode(values)  # The last bits of a matrix product would vary with the number of rows.
        return self.axes[:, :1] * x + self.axes[:, 1:2] * y + self.axes[:, 2:] * z

    def to_sql(self, cells: "Cells", spelling: Spelling) -> InSql:
        query = cells.query
        north, east = (query.dot([own], [math.pi / 180]) for own in cells.place(self.name, self.longitude))
        point = self._centered_in_sql(cells, ("COS(n) * COS(e)", "COS(n) * SIN(e)", "SIN(n)"), n=north, e=east)
        return InSql(north, [query.dot(point, axis) for axis in self.axes])

    def decode(self, coordinates: np.ndarray) -> dict[str, list[Any]]:
        north, east = degrees_of((coordinates @ self.axes * self.scale + self.center).T)
        return {self.name: north.tolist(), self.longitude: east.tolist()}

    @property
    def coordinate_names(self) -> list[str]:
        return [f"{self.name}, {self.longitude} ({way})" for way in ("east", "north", "up")]

    @property
    def sources(self) -> list[str]:
        return [self.longitude, self.name, self.name]

    @property
    def treatment(self) -> str:
        return f"a place on the globe, in units of {float(f'{self.scale * EARTH_RADIUS:.3g}'):,g} km"

    def watched(self, values: pl.Series) -> pl.Series:
        east, north, _ = points = self.encode(values)
        distances = np.sqrt(np.square(points).sum(axis=0))
        bins = np.where(distances > _FAR, 8, (east > 0) + 2 * (north > 0) + 4 * (distances > 1.2))
        return _as_bins(np.where(np.isnan(distances), np.nan, bins), 9)

    def bin_counts(self, levels: Mapping[str, int]) -> tuple[list[str], np.ndarray]:
        names = [f"places {how} {quarter} of the middle" for how in ("just", "well") for quarter in _QUARTERS]
        return [*names, "places far from those of the fit"], _counts(levels, 9)


def _as_bins(bins: np.ndarray, count: int) -> pl.Series:
    names = [str(at) for at in range(count)]
    return pl.Series(names, dtype=pl.Enum(names)).gather(pl.Series(bins, nan_to_null=True).cast(pl.UInt32))


def _counts(levels: Mapping[str, int], count: int) -> np.ndarray:
    return np.array([levels.get(str(at), 0) for at in range(count)], np.float64)
