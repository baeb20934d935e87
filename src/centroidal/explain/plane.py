"""A sample of the rows laid on a plane, for the report's map."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from centroidal.engine.init.projection import leading_directions
from centroidal.explain.circular import Latitude
from centroidal.explain.clustering import Sample
from centroidal.explain.geometry import Geometry
from centroidal.explain.thresholds import round_cuts
from centroidal.explain.variables import Category, Quantity, ratio

_ROWS_FITTED = 4000
_MIN_ROWS = 40  # of each cluster
_FEW_COLUMNS, _SPARE_DIRECTIONS = 64, 16  # More columns are first cut down to so many directions.
_FLAT = 0.9


class Direction(NamedTuple):
    """An axis. It is one column's own if it has `ticks`, which pair a position with a value of the column."""

    columns: list[str]
    ticks: list[tuple[float, str]]


class Plane(NamedTuple):
    """`kept` is the share of the rows' variance that the plane shows. `y` is None if one number was clustered."""

    points: np.ndarray
    labels: np.ndarray
    x: Direction
    y: Direction | None
    kept: float
    is_map: bool = False  # of places, seen from above
    names: list[str] | None = None  # of the points, if the user asked for rows to be named


def plane_of(geometry: Geometry, variables: Sequence[Quantity | Category]) -> Plane:
    """One or two numbers are shown as they are, and more on their principal components."""
    data, sample, rows = geometry.data, geometry.sample, geometry.rows
    shown = _in_proportion(sample)
    labels, quantities = (
        data.labels[sample.chosen[shown]],
        {one.name: one for one in variables if isinstance(one, Quantity)},
    )
    if len(set(data.sources)) == len(data.sources) <= 2 and all(name in quantities for name in data.sources):
        x, *others = (_own(quantities[name], rows[:, at]) for at, name in enumerate(data.sources))
        y = others[0] if others else None
        return Plane(np.pad(rows[shown], ((0, 0), (0, 2 - rows.shape[1]))), labels, x, y, 1.0)

    if (
        len(data.sources) == 3
        and isinstance(place := quantities.get(data.sources[1]), Latitude)
        and data.sources[0] == place.longitude.name
    ):
        kept = float(ratio(rows[:, :2].var(axis=0).sum(), rows.var(axis=0).sum()))
        if kept > _FLAT:  # a map with north at the top
            return Plane(
                rows[shown, :2],
                labels,
                Direction([data.sources[0]], []),
                Direction([place.name], []),
                kept,
                is_map=True,
            )

    shares = sample.weights / sample.weights.sum()
    centred = rows - shares @ rows
    basis = np.eye(rows.shape[1], max(2, min(rows.shape[1], _FEW_COLUMNS)))
    if rows.shape[1] > _FEW_COLUMNS:
        fitted = centred[:: -(-len(rows) // _ROWS_FITTED)]
        basis = leading_directions(fitted, _SPARE_DIRECTIONS, 1).basis.T.astype(np.float64)
    narrow = centred @ basis
    basis = basis @ np.linalg.eigh(narrow.T * shares @ narrow)[1][:, :-3:-1]
    basis *= np.where(basis[np.abs(basis).argmax(axis=0), [0, 1]] < 0, -1, 1)
    points = centred @ basis
    kept = float(ratio((shares @ points**2).sum(), (shares @ centred**2).sum()))
    x, y = (Direction(list(geometry.by_source(direction**2))[:2], []) for direction in basis.T)
    return Plane(points[shown], labels, x, y, min(kept, 1.0))


def _in_proportion(sample: Sample) -> np.ndarray:
    """The sample favours small clusters. On a map, that would make them look dense."""
    if sample.is_whole:
        return np.arange(len(sample.chosen))
    counts = np.bincount(sample.groups)[sample.groups]
    chances = np.maximum(sample.weights / np.quantile(sample.weights, 0.9), _MIN_ROWS / counts)
    return np.flatnonzero(np.random.default_rng(0).random(len(chances)) < chances)


def _own(variable: Quantity, coordinates: np.ndarray) -> Direction:
    """Ticks at round values, about evenly spaced however the preparation has bent the scale."""
    levels, places = variable.levels, np.zeros(len(variable.levels) + 1)
    places[variable.codes] = coordinates
    places, values = places[:-1], levels[:1]
    if places[0] != places[-1]:
        along = (places - places[0]) / (places[-1] - places[0])
        span = levels[-1] - levels[0]
        if variable.kind == "number" and np.allclose(along, (levels - levels[0]) / span, atol=0.05):
            step = next(
                step for step in 10 ** np.floor(np.log10(span / 8)) * np.array([1, 2, 5, 10]) if step >= span / 8
            )
            values = np.arange(np.ceil(levels[0] / step), np.floor(levels[-1] / step) + 1) * step
        else:
            bands = np.unique(np.interp((np.arange(5)[:, None] + [0.15, 0.85]) / 5, along, levels))
            values = round_cuts(bands, np.arange(len(bands)), variable.kind == "date")[0][::2]
    ticks = [(float(np.interp(value, levels, places)), str(variable.text(value))) for value in values]
    return Direction([variable.name], ticks)
