"""Cycles and places, as an explanation shows them.

A circle is cut open where that splits the clusters least. Ranks and rules then treat it as a line.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from centroidal.explain.clustering import Clustering, Sample
from centroidal.explain.variables import Quantity, as_numbers, coded, quartiles_of, ratio
from centroidal.tables.parsing.cycles import LONGITUDE, Cycle
from centroidal.tables.parsing.places import EARTH_RADIUS, degrees_of, on_globe

# Places at which to cut, as shares of the circle, the roundest first.
_CUTS = np.array(sorted(range(96), key=lambda step: -np.gcd(step, 96))) / 96


class Located(Quantity):
    """Rows as unit vectors. A cluster is not high or low in them, but somewhere."""

    @property
    def vectors(self) -> np.ndarray:
        """(width, sampled rows), with 0 for a missing value."""
        raise NotImplementedError

    @cached_property
    def mean_vectors(self) -> np.ndarray:
        """(k + 1, width)"""
        return ratio(np.column_stack([self.sample.sums(own) for own in self.vectors]), self.present[:, None])

    @cached_property
    def apartness(self) -> np.ndarray:
        """From 0 to 1: how much closer together each group's rows lie than all rows do, or how far from the rest."""
        overall = self.present @ self.mean_vectors / self.present.sum()
        lengths, variance = np.square(self.mean_vectors).sum(axis=1), 1 - overall @ overall
        if variance < 1e-14:
            return np.zeros(len(lengths))
        leads = ratio(np.linalg.norm(self.mean_vectors - overall, axis=1), 1 - self.present / self.present.sum())
        # Rows all round the circle are around no one point.
        return (lengths > 0.2) * np.maximum(1 - (1 - lengths) / variance, leads / np.sqrt(variance) / 2).clip(0, 1)


@dataclass(frozen=True, eq=False)
class Cyclic(Located):
    """Its values run for one period from `cut`."""

    cycle: Cycle
    cut: float

    kind = "cycle"
    statistic = "median"

    @classmethod
    def of(cls, name: str, column: pl.Series, forms: bool, sample: Sample, cycle: Cycle) -> "Cyclic":
        values = as_numbers(column).astype(np.float64)
        seen = values[sample.chosen]
        is_present, seen = ~np.isnan(seen), np.nan_to_num(seen)

        def scatter(cut: float) -> float:
            opened = is_present * ((seen - cut) % cycle.period / cycle.period)
            counts, sums, squares = (sample.sums(own) for own in (is_present, opened, opened**2))
            within, total = (
                (squares - ratio(sums**2, counts)).sum(),
                squares.sum() - ratio(sums.sum() ** 2, counts.sum()),
            )
            return round(float(ratio(within + total / 100, counts.sum())), 12)

        cut = min((cycle.start + cycle.period * _CUTS).tolist(), key=scatter)
        opened = values - cycle.period * np.floor((values - cut) / cycle.period)
        return cls(name, pl.Series(opened, nan_to_null=True), forms, sample, *coded(opened[sample.chosen]), cycle, cut)

    @cached_property
    def vectors(self) -> np.ndarray:
        angles = self.values * (2 * np.pi / self.cycle.period)
        return np.array([np.cos(angles), np.sin(angles)]) * self.is_present

    @cached_property
    def quartiles(self) -> np.ndarray:
        """Each group's own, with the circle cut opposite its mean."""
        period, groups = self.cycle.period, self.sample.groups
        found = np.full((self.sample.k + 1, 3), np.nan)
        for group in [*np.flatnonzero(self.present[:-1]).tolist(), -1]:
            rows = self.is_present & ((groups == group) | (group == -1))
            x, y = self.vectors[:, rows] @ self.sample.weights[rows]
            middle = np.arctan2(y, x) / (2 * np.pi) * period
            values = self.values[rows] - period * np.round((self.values[rows] - middle) / period)
            order = values.argsort()
            found[group] = quartiles_of(values[order], self.sample.weights[rows][order])
        return found

    @cached_property
    def typical(self) -> np.ndarray:
        return np.array([self.cycle.wrapped(value) for value in self.quartiles[:, 1]])

    @cached_property
    def marks(self) -> np.ndarray:
        return np.zeros(self.sample.k + 1)

    def text(self, value: float) -> str | None:
        return None if np.isnan(value) else self.threshold(self.cycle.rounded(value))

    def threshold(self, value: float) -> str:
        return self.cycle.written(value)

    def cell(self, row: int) -> str | None:
        return None if (value := self.column[row]) is None else self.threshold(value)


class Longitude(Cyclic):
    kind = "place"

    def text(self, value: float) -> str | None:
        return None if np.isnan(value) else self.threshold(_rounded_degrees(value, self.spread))

    def threshold(self, value: float) -> str:
        return _degrees(self.cycle.wrapped(value), "EW")


@dataclass(frozen=True, eq=False)
class Latitude(Located):
    """It speaks for the whole place."""

    longitude: Longitude

    kind = "place"
    statistic = "median"

    @cached_property
    def vectors(self) -> np.ndarray:
        return on_globe(self.values, self.longitude.values) * self.is_present

    @cached_property
    def center_texts(self) -> list[str]:
        """The middle of each cluster, and last that of all rows."""
        spread = max(self.spread, self.longitude.spread)
        centers = np.vstack([self.mean_vectors[:-1], self.present @ self.mean_vectors])
        return [
            f"{_degrees(_rounded_degrees(north, spread), 'NS')} {_degrees(_rounded_degrees(east, spread), 'EW')}"
            for north, east in zip(*degrees_of(centers.T), strict=True)
        ]

    def kilometres(self, data: Clustering) -> pl.Series:
        """How far each row of the table lies from the middle of its cluster, along the surface."""
        rows = on_globe(as_numbers(self.column), as_numbers(self.longitude.column))
        centers = on_globe(*degrees_of(self.mean_vectors.T))[:, data.groups]
        chords = np.linalg.norm(rows - centers, axis=0)
        return pl.Series(2 * EARTH_RADIUS * np.arcsin((chords / 2).clip(max=1)), nan_to_null=True).round(3)

    def text(self, value: float) -> str | None:
        return None if np.isnan(value) else self.threshold(_rounded_degrees(value, self.spread))

    def threshold(self, value: float) -> str:
        return _degrees(value, "NS")

    def cell(self, row: int) -> str | None:
        return None if (value := self.column[row]) is None else self.threshold(value)


def place_variables(north: str, east: str, data: Clustering, forms: bool, sample: Sample) -> tuple[Latitude, Longitude]:
    longitude, column = Longitude.of(east, data.columns[east], forms, sample, LONGITUDE), data.columns[north]
    assert isinstance(longitude, Longitude)
    return Latitude(north, column, forms, sample, *coded(as_numbers(column[sample.chosen])), longitude), longitude


def _rounded_degrees(value: float, spread: float) -> float:
    return round(float(value), int(np.clip(1 - np.floor(np.log10(spread or 1)), 1, 5)))


def _degrees(value: float, sides: str) -> str:
    size = f"{abs(value):.6f}".rstrip("0").rstrip(".")
    return f"{size}°{'' if size in ('0', '180') else sides[int(value < 0)]}"
