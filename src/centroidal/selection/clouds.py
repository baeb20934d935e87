"""Whether rows are more grouped than one cloud would be, by simulating such clouds.

A simulated cloud has the very values of each column and the same correlations, and no other pattern (Ruscio and
Kaczetow's comparison data, 2008). So skew, heavy tails and rounding are in it too. Categories are dealt out at random.
The test finds groups that overlap too much for a valley. It misses those that show in one column alone, and a strongly
curved cloud can pass for groups.
"""

from math import ceil

import numpy as np

from centroidal.engine.init.dense import DensePoints
from centroidal.rows.labelled import members_of
from centroidal.selection.criteria import nearest_others
from centroidal.selection.indicators import ColumnKinds
from centroidal.selection.rounding import spread_out
from centroidal.selection.survey import SelectionSample
from centroidal.selection.sweep import Sweep

_MAX_ROWS = 600
_STAGES = (5, 1.5), (7, 0.7), (12, 0.0)  # more clouds, and the distance from the mark that then settles it
_MORE_CLUSTERS = (1, 2, 3, 4, 5, 7, 9)  # than the groups that are known
_ROWS_PER_CLUSTER, _ROWS_PER_COLUMN = 8, 3
_MAX_COLUMNS, _DIRECTIONS, _MAX_INDICATORS = 64, 32, 256
_LINKS = 10
_ROUNDS = 3
_FEW_CUT = 0.002  # of the links. Less counts as none
_SLACK = np.array([0.05, 0.01])  # added to the deviations, as no real cloud is exactly of the simulated kind


class Clouds:
    """Compares a sample of a survey with simulated clouds."""

    def __init__(self, survey: SelectionSample, kinds: ColumnKinds, rng: np.random.Generator) -> None:
        self._rng = rng
        origins, weights = survey.observations(rng)
        self._origins = rng.permutation(origins[np.argsort(rng.exponential(size=len(origins)) / weights)[:_MAX_ROWS]])
        values = survey.rows.values[self._origins].astype(np.float64)
        values = (values - values[0]) / (np.ptp(values, axis=0).max() or 1.0)
        if sum(map(len, kinds.categories)) > _MAX_INDICATORS:  # So many add up to measures.
            measures, self._categories = values, []
        else:
            measures = spread_out(values[:, kinds.measures], rng)
            self._categories = [values[:, columns] for columns in kinds.categories]
        most = max(1, len(values) // _ROWS_PER_COLUMN)
        if measures.shape[1] > min(_MAX_COLUMNS, most):
            measures = _principal_components(measures, min(_DIRECTIONS, most))
        self._measures = measures

    def excess(self, groups: np.ndarray, mark: float) -> float:
        """By how many deviations the rows cluster better than if each of these groups of the survey were one cloud.

        For some k, k-means must both leave less inertia and cut fewer links between neighbours. More clouds
        are drawn while the answer is near `mark`.
        """
        members = [own for own in members_of(groups[self._origins]) if len(own)]
        ks = [len(members) + more for more in _MORE_CLUSTERS]
        rows = np.hstack([self._measures, *self._categories])
        if not (ks := [k for k in ks if k <= ceil(len(rows) / _ROWS_PER_CLUSTER)]) or not np.ptp(rows, axis=0).any():
            return 0.0
        own, simulated = self._looseness(rows, ks), list[np.ndarray]()
        for count, doubt in _STAGES:
            simulated += [self._looseness(np.vstack([*map(self._cloud, members)]), ks) for _ in range(count)]
            gains = (np.mean(simulated, axis=0) - own) / (np.std(simulated, axis=0, ddof=1) + _SLACK)
            if abs((excess := float(gains.min(axis=1).max())) - mark) > doubt:
                break
        return excess

    def _cloud(self, members: np.ndarray) -> np.ndarray:
        categories = (columns[self._rng.permutation(members)] for columns in self._categories)
        return np.hstack([simulate_cloud(self._measures[members], self._rng), *categories])

    def _looseness(self, rows: np.ndarray, ks: list[int]) -> np.ndarray:
        """For each k, the logarithms of the share of links cut, against chance, and of the share of inertia left."""
        rows = np.ascontiguousarray(rows)
        sweep, near = Sweep(DensePoints.of(rows, np.ones(len(rows))), self._rng), nearest_others(rows, _LINKS)
        sweep.cover(ks)
        figures = []
        for _, labels, _, inertia in map(sweep.found.__getitem__, ks):
            by_chance = 1 - np.square(np.bincount(labels) / len(labels)).sum()
            cut = (labels[near] != labels[:, None]).mean()
            figures.append([(cut + _FEW_CUT) / (by_chance + _FEW_CUT), inertia / sweep.found[1].inertia])
        return np.log(np.maximum(figures, 1e-12))


def simulate_cloud(rows: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Normal noise that is given the rows' correlations and each column's values, in turn, until it has both."""
    cloud, varies = rows.copy(), np.ptp(rows, axis=0) > 0
    if varies.sum() < 2:
        return cloud
    means, deviations = rows[:, varies].mean(axis=0), rows[:, varies].std(axis=0).clip(min=1e-150)
    scores = (rows[:, varies] - means) / deviations
    correlating, rising, drawn = _scatter_power(scores, 0.5), np.sort(scores, axis=0), rng.normal(size=scores.shape)
    for _ in range(_ROUNDS):
        drawn -= drawn.mean(axis=0)
        drawn = drawn @ (_scatter_power(drawn, -0.5) @ correlating)
        np.put_along_axis(drawn, drawn.argsort(axis=0), rising, axis=0)
    cloud[:, varies] = drawn * deviations + means
    return cloud


def _scatter_power(offsets: np.ndarray, power: float) -> np.ndarray:
    values, vectors = np.linalg.eigh(offsets.T @ offsets)
    is_real = values > 1e-9 * values[-1]
    return (vectors[:, is_real] * values[is_real] ** power) @ vectors[:, is_real].T


def _principal_components(rows: np.ndarray, count: int) -> np.ndarray:
    offsets = rows - rows.mean(axis=0)
    if offsets.shape[1] < len(offsets):
        return offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -count:]
    values, vectors = np.linalg.eigh(offsets @ offsets.T)
    return vectors[:, -count:] * np.sqrt(values[-count:].clip(min=0))
