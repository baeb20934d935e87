"""The exact optimum for one column.

Clusters of sorted values are segments, so dynamic programming finds the best. Rather than a table for each number of
segments, it puts a price on a segment and searches for the price at which k is best (Aggarwal, Schieber and Tokuyama,
1994; Grønlund and others, 2017). Time and memory are then near linear in the rows, whatever k is.
"""

from typing import NamedTuple

import numpy as np

from centroidal import progress
from centroidal.kernels.dense.exact_1d import extend_cuts, trace_cuts
from centroidal.kernels.runtime import threads
from centroidal.rows.dense import DenseRows


class _Cuts(NamedTuple):
    edges: np.ndarray  # from 0 to n
    inertia: float

    @property
    def k(self) -> int:
        return len(self.edges) - 1


def exact_centers(rows: DenseRows, k: int) -> np.ndarray:
    """The best k centres, or all distinct values if there are no more than that."""
    values, weights = _sorted_distinct(rows)
    centers = values if len(values) <= k else _means(values, weights, _best_edges(values, weights, k))
    return centers.astype(rows.values.dtype)[:, None]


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


def _means(values: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> np.ndarray:
    firsts = edges[:-1]
    offsets = values - np.repeat(values[firsts], np.diff(edges))
    offsets *= weights
    return values[firsts] + np.add.reduceat(offsets, firsts) / np.add.reduceat(weights, firsts)


def _scored(values: np.ndarray, weights: np.ndarray, edges: np.ndarray) -> _Cuts:
    offsets = values - np.repeat(_means(values, weights, edges), np.diff(edges))
    return _Cuts(edges, float(np.einsum("i,i,i", offsets, offsets, weights)))


def _best_edges(values: np.ndarray, weights: np.ndarray, k: int) -> np.ndarray:
    n = len(values)
    fewer, more = _scored(values, weights, np.array([0, n])), _Cuts(np.arange(n + 1, dtype=np.int32), 0.0)
    # On smooth data the inertia falls as 1 / k^2, which gives good guesses for as long as they narrow the range.
    guess = 2 * fewer.inertia / k**3
    while fewer.k < k < more.k:
        progress.report("solving", 0, None)
        price = guess or (fewer.inertia - more.inertia) / (more.k - fewer.k)
        found = _scored(values, weights, _edges_at(values, weights, price))
        if fewer.k < found.k < more.k:
            fewer, more = (found, more) if found.k <= k else (fewer, found)
            guess *= (found.k / k) ** 3
        elif guess:
            guess = 0.0
        else:
            return _spliced(fewer.edges, more.edges, k)
    return fewer.edges


def _edges_at(values: np.ndarray, weights: np.ndarray, price: float) -> np.ndarray:
    n = len(values)
    # A gap that alone costs more than the price is always cut. Narrowing it saves the digits that outliers would take.
    sums = np.zeros(n + 1)
    np.minimum(np.diff(values), np.sqrt(8 * max(price, 0.0) / np.minimum(weights[1:], weights[:-1])), out=sums[2:])
    np.cumsum(sums, out=sums)
    sums[1:] -= np.einsum("i,i", sums[1:], weights) / weights.sum()
    sums[1:] *= weights
    np.cumsum(sums, out=sums)
    masses = np.append(0.0, np.cumsum(weights))

    worths, previous, queue = np.zeros(n + 1), np.zeros(n + 1, np.int32), np.zeros((n + 1, 2), np.int32)
    ends = 0, 1
    for start, stop in threads.split(n, 4096):
        ends = extend_cuts(sums, masses, price, start + 1, stop + 1, *ends, worths, previous, queue)
    cuts = queue.ravel()
    return cuts[: trace_cuts(previous, cuts)][::-1].copy()


def _spliced(fewer: np.ndarray, more: np.ndarray, k: int) -> np.ndarray:
    """Edges of k segments from two sets that are best at one price.

    Where a segment of `more` lies inside one of `fewer`, the start of one set joins the end of the other at no cost.
    """
    extra = k + 1 - len(fewer)
    place = np.argmax(more[extra + 1 : k + 1] <= fewer[1:])
    return np.concatenate([more[: place + extra + 1], fewer[place + 1 :]])
