"""Far outliers: rows with too few companions to be a group, yet far enough to win a centre from one."""

import numpy as np

from centroidal.engine.init.breathing import local_optimum
from centroidal.engine.init.plusplus import greedy_trials
from centroidal.engine.lloyd.predict import distances
from centroidal.methods.neighbours import smallest
from centroidal.selection.survey import MIN_GROUP, SelectionSample

_MAX_ROUGH_CENTERS, _MAX_ON_A_LINE = 24, 6
_ROWS_PER_CENTER = 20
_REACH = 5  # in radii of rough clusters, a radius holding 90% of the rows
_MAX_SHARE = 0.05  # more than this are a thin part of the data, and not exceptions
_ROUNDS = 3  # the farthest outliers take rough centres, which widens the radius and hides nearer ones
_SLAB_ROWS = 256


def set_aside(survey: SelectionSample, rng: np.random.Generator) -> tuple[SelectionSample, np.ndarray]:
    """The survey without its far outliers, and their numbers in the input."""
    allowance = max(_MAX_SHARE, (MIN_GROUP - 0.5) / survey.evidence) * survey.weights.sum()
    outliers = np.empty(0, np.intp)
    for _ in range(_ROUNDS):
        far = _far_rows(survey, allowance, rng)
        if not far.any():
            break
        allowance -= survey.weights[far].sum()
        outliers = np.append(outliers, survey.chosen[far])
        survey = survey.only(np.flatnonzero(~far))
    return survey, outliers


def _far_rows(survey: SelectionSample, allowance: float, rng: np.random.Generator) -> np.ndarray:
    # On a line, many centres would make the radius so small that the tail of a Gaussian looked far.
    most = _MAX_ROUGH_CENTERS if survey.rows.values.shape[1] > 1 else _MAX_ON_A_LINE
    k = min(most, int(survey.evidence + 0.5) // _ROWS_PER_CENTER, len(survey) // 4)
    if k == 0:
        return np.zeros(len(survey), bool)
    points = survey.laid_out(k).points
    coordinates = points.arrays.rows
    rough = local_optimum(points, coordinates[points.plus_plus(k, greedy_trials(k), rng)], k, 1e-2)
    radii = np.sqrt(rough.costs[: len(survey)])
    reach = _REACH * float(np.quantile(radii, 0.9, weights=survey.weights, method="inverted_cdf"))
    if reach == 0:
        return np.zeros(len(survey), bool)

    # Rows within half the reach of one centre are within reach of each other, so few need a look.
    is_inner = radii <= reach / 2
    company = np.bincount(rough.labels, survey.copies * is_inner)[rough.labels]
    suspects = np.flatnonzero((~is_inner | (company < MIN_GROUP)) & (survey.copies < MIN_GROUP))
    isolation = np.zeros(len(survey))
    for start in range(0, len(suspects), _SLAB_ROWS):
        slab = suspects[start : start + _SLAB_ROWS]
        isolation[slab] = _span_of_group(
            distances(coordinates[slab], coordinates, survey.rows.n_threads), survey.copies
        )
    while survey.weights[isolation > reach].sum() > max(allowance, 0):
        reach *= 2
    return isolation > reach


def _span_of_group(table: np.ndarray, copies: np.ndarray) -> np.ndarray:
    """For each row of a table of distances, how far it must reach to gather a group."""
    count = min(MIN_GROUP, table.shape[1])
    near, dists = smallest(table, count)
    last = (copies[near].cumsum(axis=1) < MIN_GROUP).sum(axis=1).clip(max=count - 1)
    return dists[np.arange(len(table)), last]
