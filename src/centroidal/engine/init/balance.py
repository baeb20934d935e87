"""Evening out the clusters' sizes by moving centres: the smallest clusters give theirs up, to halve the largest.

Rows still go to their nearest centre, as an inverted-file index needs. For strict limits see `methods.constrained`.
"""

import heapq

import numpy as np

from centroidal import progress
from centroidal.engine.init.coreset import cluster_means
from centroidal.engine.init.pca import SLAB_ELEMENTS
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import members_of

_ROUNDS = 4
_RATIO = 2.5  # a cluster gives its centre to one that is this many times as heavy
_FAR = 16  # a cluster stays if the next centre is this many times as far, in squares, as rows are from their own


def balance(rows: Rows, chosen: np.ndarray, weights: np.ndarray, centers: np.ndarray) -> np.ndarray:
    """Centres near the given ones, whose clusters of the `chosen` rows weigh more alike."""
    k, slabs = len(centers), np.array_split(chosen, -(-len(chosen) * rows.shape[1] // (4 * SLAB_ELEMENTS)))
    for done in range(_ROUNDS):
        progress.report("searching", done, _ROUNDS)
        parts = [_label(rows.take(slab), centers) for slab in slabs if len(slab)]
        labels, costs = (np.concatenate(arrays) for arrays in zip(*parts, strict=True))
        masses, members, counted = np.bincount(labels, weights, k), members_of(labels, k), weights.copy()
        heaviest = [(-mass, j) for j, mass in enumerate(masses) if mass > masses.mean()]
        heapq.heapify(heaviest)
        for spare in _dispensable(centers, masses, np.bincount(labels, costs * weights, k), rows.n_threads):
            while heaviest and len(members[heaviest[0][1]]) < 2:
                heapq.heappop(heaviest)
            if not heaviest or -heaviest[0][0] < max(_RATIO * masses[spare], 1.2 * masses.mean()):
                break
            j = heapq.heappop(heaviest)[1]
            counted[members[spare]], whole = 0, members[j]
            for number, half in zip((j, spare), _halves(rows.take(chosen[whole], weights[whole])), strict=True):
                members[number], labels[whole[half]] = whole[half], number
                heapq.heappush(heaviest, (-weights[whole[half]].sum(), number))
        centers = cluster_means(rows, chosen, counted, labels, centers)
    return centers


def _label(rows: Rows, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    labels = labels_of(rows, centers)
    return labels, rows.costs(centers, labels)


def _dispensable(centers: np.ndarray, masses: np.ndarray, inertias: np.ndarray, n_threads: int) -> np.ndarray:
    """The light clusters, lightest first, apart from those far from all heavier ones."""
    light = np.argsort(masses, kind="stable")[: np.count_nonzero(masses < 0.75 * masses.mean())]
    if not len(light):
        return light
    squares = _label(DenseRows(read_only(centers[light]), None, n_threads), np.delete(centers, light, axis=0))[1]
    spreads = np.maximum(inertias[light] / masses[light].clip(1e-300), inertias.sum() / masses.sum())
    return light[squares <= _FAR * spreads]


def _halves(rows: Rows) -> tuple[np.ndarray, np.ndarray]:
    """The rows' places in two sets of like weight, cut across a line along which they spread."""
    n, weights = rows.shape[0], rows.weights
    assert weights is not None
    places, sides, ends = np.arange(n), np.zeros(n, np.int32), rows.dense(np.array([0, n - 1]))
    for turn in range(2):
        if turn:
            ends = cluster_means(rows, places, weights, sides, ends)
        first = np.zeros(n, np.int32)
        near, far = rows.costs(ends, first), rows.costs(ends, first + 1)
        # Sparse rows often tie, and the rounding of their storage must not order them.
        order = np.argsort(np.round((near - far) / ((near + far).max() or 1.0), 5), kind="stable")
        cut = np.searchsorted(weights[order].cumsum(), weights.sum() / 2).clip(1, n - 1)
        sides[order] = places >= cut
    return order[:cut], order[cut:]
