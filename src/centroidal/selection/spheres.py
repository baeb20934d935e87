"""Rows on a circle or a sphere, laid flat or filled in for the tests: the hollow inside would pass for a valley."""

from dataclasses import replace

import numpy as np

from centroidal.errors import InputError
from centroidal.selection.survey import SelectionSample

_MAX_ROWS, _TRIED_CUTS = 2_000, 200
_CONCENTRATION = 20  # of the kernel that finds the emptiest spot, which is then about 13 degrees wide
_MAX_HOLLOW_COLUMNS = 16  # In more, a Gaussian's rows lie near a sphere too.
_SAME_SQUARE, _ON_THE_SPHERE = 1e-3, 0.9  # of the usual square; of the rows


def laid_flat(survey: SelectionSample, spheres: list[list[int]]) -> SelectionSample:
    """Each list of columns becomes a map that keeps lengths on a circle and areas on a globe, and a column of zeros."""
    if any(len(columns) not in (2, 3) for columns in spheres):
        raise InputError("spheres must list two columns for each circle, and three for each globe.")
    values = survey.rows.values.copy()
    for columns in spheres:
        values[:, columns] = _map_of(values[:, columns].astype(np.float64))
    return replace(survey, rows=replace(survey.rows, values=values))


def filled_in(survey: SelectionSample) -> SelectionSample:
    """Rows of one length get the lengths that a Gaussian's have: the more so, the more of the sphere they cover."""
    values = survey.rows.values
    if not 1 < (d := values.shape[1]) <= _MAX_HOLLOW_COLUMNS or len(values) <= d + 1:
        return survey
    scaled = values.astype(np.float64) / np.abs(values).max()
    squares = np.square(scaled).sum(axis=1)
    if np.mean(np.abs(squares - (usual := np.median(squares))) < _SAME_SQUARE * usual) < _ON_THE_SPHERE:
        return survey
    coverage = max(1 - np.square(np.average(scaled, axis=0, weights=survey.weights)).sum() / usual, 0.0)
    factors = (np.random.default_rng(0).chisquare(d, (len(values), 1)) / d) ** (np.sqrt(coverage) / 2)
    return replace(survey, rows=replace(survey.rows, values=values * factors.astype(values.dtype)))


def _map_of(points: np.ndarray) -> np.ndarray:
    """It is cut open where the rows are fewest. For a globe, this is Lambert's azimuthal projection."""
    distinct, d = np.unique(points, axis=0), points.shape[1]
    if len(distinct) <= d + 1:
        return points
    offsets = points - _center_of(distinct)
    lengths = np.linalg.norm(offsets, axis=1, keepdims=True)
    directions = offsets / lengths.clip(min=1e-300)
    cuts = np.random.default_rng(0).normal(size=(_TRIED_CUTS, d))
    cuts /= np.linalg.norm(cuts, axis=1, keepdims=True)
    some = directions[:: 1 + len(points) // _MAX_ROWS]
    pole = -cuts[np.exp(_CONCENTRATION * cuts @ some.T).sum(axis=1).argmin()]
    across, height = directions @ np.linalg.svd(pole[None])[2][1:].T, directions @ pole
    flat = np.arctan2(across, height[:, None]) if d == 2 else across * np.sqrt(2 / (1 + height).clip(1e-12))[:, None]
    return np.pad((flat - flat.mean(axis=0)) * np.median(lengths), [(0, 0), (0, 1)])


def _center_of(points: np.ndarray) -> np.ndarray:
    """Of the sphere through distinct points. Filled gaps are one point inside it, nearest to the first estimate."""

    def fitted(own: np.ndarray) -> np.ndarray:
        return np.linalg.lstsq(np.column_stack([2 * own, np.ones(len(own))]), np.square(own).sum(axis=1), None)[0][:-1]

    return fitted(np.delete(points, np.square(points - fitted(points)).sum(axis=1).argmin(), axis=0))
