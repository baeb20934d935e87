"""The exact optimum for one column, and for many columns of one length."""

from typing import NamedTuple

import numpy as np

from centroidal import progress
from centroidal.kernels.dense.exact_1d import label_lines, new_search, place_centers, search_cuts, solve_lines
from centroidal.rows.checks import LARGEST_VALUE, SMALLEST_VALUE
from centroidal.rows.dense import DenseRows

STEPS_AT_ONCE = 1 << 20  # keeps Ctrl-C prompt


class Lines(NamedTuple):
    """A row for each problem. An inertia of NaN marks one that is left to a whole fit."""

    centers: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    inertias: np.ndarray


def exact_centers(rows: DenseRows, k: int) -> tuple[np.ndarray, float]:
    """The best k centres, or all distinct values if there are no more than that, and the inertia about them."""
    values, weights = _sorted_distinct(rows)
    if len(values) <= k:
        return values.astype(rows.dtype)[:, None], 0.0
    search, centers = new_search(len(values), k), np.empty(k, rows.dtype)
    while not search_cuts(values, weights, len(values), k, search, STEPS_AT_ONCE):
        progress.report("solving", 0, None)
    return centers[:, None], place_centers(values, weights, search.fewer, centers)[0]


def exact_lines(lines: np.ndarray, k: int) -> Lines:
    """What a fit gives for each row of a matrix of floats, taken as a column. The values need not be checked."""
    (count, n), rising = lines.shape, np.sort(lines, axis=1)
    peaks = np.abs(rising[:, [0, -1]], dtype=np.float64).max(axis=1)
    rising[~((peaks >= SMALLEST_VALUE) & (peaks <= LARGEST_VALUE))] = 0
    centers, firsts = np.zeros((2, count, k), lines.dtype)
    sizes, inertias, labels = np.zeros((count, k), np.int64), np.full(count, np.nan), np.empty((count, n), np.int32)
    solve_lines(rising, np.empty(n), np.empty(n), new_search(n, k), centers, firsts, sizes, inertias)
    order = np.argsort(-sizes, axis=1, kind="stable")
    label_lines(lines, firsts, order.argsort(axis=1), labels)
    each = np.arange(count)[:, None]
    return Lines(centers[each, order, None], labels, sizes[each, order], inertias)


def _sorted_distinct(rows: DenseRows) -> tuple[np.ndarray, np.ndarray]:
    column = rows.values[:, 0]
    if rows.weights is None:
        values, weights = np.unique(column, return_counts=True)
    else:
        order = np.lexsort((rows.weights, column))
        order = order[rows.weights[order] > 0]
        values, firsts = np.unique(column[order], return_index=True)
        weights = np.add.reduceat(rows.weights[order], firsts)
    return values.astype(np.float64) + 0.0, weights.astype(np.float64)
