"""DBSCAN's clusters of core rows (Ester, Kriegel, Sander and Xu, 1996), in memory that the radius does not affect.

scikit-learn's class lists every pair of rows within the radius, which a dense cluster makes quadratic. Here a few
near neighbours join most rows, and searches between the parts find the links that remain.
"""

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from centroidal.methods.neighbours import Neighbours, closest

_FIRST_LINKS = 8


def connected(points: np.ndarray, radius: float, n_threads: int) -> np.ndarray:
    """Number the sets of points that steps of at most `radius` connect."""
    labels = np.arange(len(points))
    found, dists = Neighbours(points, n_threads).of(labels, min(len(points), _FIRST_LINKS))
    is_near = dists <= radius
    labels = _joined(labels, is_near.nonzero()[0], found[is_near])
    del found, dists, is_near
    while True:
        # Any two parts differ in some bit of their numbers, so a round that joins nothing proves that none can be.
        parts = labels
        for bit in range(int(parts.max()).bit_length()):
            has_bit = (parts >> bit & 1).astype(bool)
            fewer, more = sorted((np.flatnonzero(has_bit), np.flatnonzero(~has_bit)), key=len)
            found, dists = closest(points[fewer], points[more], n_threads, radius)
            labels = _joined(labels, fewer[dists <= radius], more[found[dists <= radius]])
        if labels.max() == parts.max():
            return labels


def _joined(labels: np.ndarray, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
    count = labels.max() + 1
    links = coo_array((np.ones(len(starts), bool), (labels[starts], labels[ends])), shape=(count, count))
    return connected_components(links, directed=False)[1][labels]
