"""Clusters as dense regions, each known by some of its rows. A row takes the label of the nearest, if in its reach.

DBSCAN's clusters of core rows (Ester, Kriegel, Sander and Xu, 1996), in memory that the radius does not affect.

scikit-learn's class lists every pair of rows within the radius, which a dense cluster makes quadratic. Here a few
near neighbours join most rows, and searches between the parts find the links that remain.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from centroidal.errors import InputError
from centroidal.methods.density.radius import Radius, choose_radius, usual_min_samples
from centroidal.methods.neighbours import TREE_COLUMNS, Neighbours, closest
from centroidal.methods.sampling import copies, most_rows_for_pairs, numbering

NOISE = -1
MAX_WIDE_ROWS = 50_000  # with a given radius, and too many columns for a tree
MAX_NEIGHBOURS = 200_000_000  # rows times min_samples
_MIN_CLUSTER, _MIN_CLUSTER_SHARE = 10, 0.01
_MIN_SLACK = 1 + 1e-12  # for two ways of summing the same squares
_FIRST_LINKS = 8


class Regions(NamedTuple):
    points: np.ndarray
    labels: np.ndarray  # of the points
    reaches: np.ndarray  # one for each cluster

    def label(self, rows: np.ndarray, n_threads: int) -> np.ndarray:
        if not len(self.reaches):
            return np.full(len(rows), NOISE, np.int32)
        reaches = self.reaches * _MIN_SLACK
        found, dists = closest(rows, self.points, n_threads, reaches.max())
        labels = self.labels[found]
        return np.where(dists <= reaches[labels], labels, NOISE).astype(np.int32)

    def numbered(self, labels: np.ndarray, weights: np.ndarray | None) -> tuple["Regions", np.ndarray]:
        """The regions and their rows' labels, with the heaviest cluster first."""
        firsts = np.unique(self.labels, return_index=True)[1][int(NOISE in self.labels) :]
        order = numbering(labels, weights, self.points[firsts])
        numbers = np.append(order.argsort(), NOISE).astype(np.int32)
        return Regions(self.points, numbers[self.labels], self.reaches[order]), numbers[labels]


def by_dbscan(
    points: np.ndarray, weights: np.ndarray, radius: float | None, min_samples: float | None, n_threads: int
) -> tuple[Regions, Radius, float]:
    """The core rows among these distinct ones, with the radius and the `min_samples` that were used."""
    n, d = points.shape
    if radius is None and n > (most := most_rows_for_pairs(d)):
        drawn = copies(weights, most)
        points, weights = points[drawn > 0], drawn[drawn > 0].astype(np.float64)
    elif d > TREE_COLUMNS and n > MAX_WIDE_ROWS:
        raise InputError(
            f"With a given radius and more than {TREE_COLUMNS} columns, DBSCAN compares all pairs of rows. The limit "
            f"is {MAX_WIDE_ROWS:,} distinct rows, and there are {n:,}. Leave the radius out, to fit on a sample."
        )
    points = points.astype(np.float64, copy=False)
    min_samples = min_samples or usual_min_samples(weights)
    if len(points) * min(len(points), min_samples / np.median(weights)) > MAX_NEIGHBOURS:
        raise InputError(
            f"min_samples={min_samples:g} on {len(points):,} distinct rows needs more than the limit of "
            f"{MAX_NEIGHBOURS:,} neighbours in all. Lower it, or leave the radius out, to fit on a sample."
        )
    chosen = choose_radius(points, weights, min_samples, n_threads) if radius is None else Radius(radius, 1.0)
    cores = points[Neighbours(points, n_threads).core_distances(weights, min_samples) <= chosen.value]
    labels = connected(cores, chosen.value, n_threads) if len(cores) else np.empty(0, np.int32)
    return Regions(cores, labels, np.full(labels.max(initial=NOISE) + 1, chosen.value)), chosen, min_samples


def by_hdbscan(
    points: np.ndarray,
    observed: np.ndarray,
    origins: np.ndarray,
    min_cluster_size: int | None,
    min_samples: int | None,
    selection: str,
    n_threads: int,
) -> Regions:
    """scikit-learn's HDBSCAN on the `observed` rows, each of which stands for the point that `origins` names."""
    from sklearn.cluster import HDBSCAN  # Slow to import.

    n = len(observed)
    size = min_cluster_size or max(2, min(_MIN_CLUSTER, n // 4), round(_MIN_CLUSTER_SHARE * n))
    samples = min_samples or min(_MIN_CLUSTER, size)
    found = np.full(n, NOISE)
    if n >= max(size, samples):
        model = HDBSCAN(size, samples, cluster_selection_method=selection, algorithm="kd_tree", copy=True)
        found = model.fit(observed).labels_
    kept, firsts = np.unique(origins, return_index=True)
    labels = np.full(len(points), NOISE)
    np.maximum.at(labels, origins, found)  # A point is noise only if all its copies are.
    is_member = labels[kept] != NOISE
    numbers, labels[kept[is_member]] = np.unique(labels[kept[is_member]], return_inverse=True)
    reaches = np.zeros(len(numbers))
    cores = Neighbours(observed, n_threads).of(firsts[is_member], min(n, max(samples, 2)))[1][:, -1]
    np.maximum.at(reaches, labels[kept[is_member]], cores)
    return Regions(points[kept], labels[kept], reaches)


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
