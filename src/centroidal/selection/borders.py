"""Whether clusters of any shape are separate groups: are their borders emptier than their middles?

Rows are linked where each is among the other's nearest. Two clusters are parted if far fewer links join them than
cross a straight cut through the middle of either. A ring passes, and a slice of one cloud does not. It loses on a
single column and on thin curves, where chance leaves gaps, and it cannot judge a cluster of a few rows.
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine.lloyd.predict import nearest
from centroidal.methods.neighbours import Neighbours, are_mutual
from centroidal.methods.sampling import copies
from centroidal.rows.dense import DenseRows
from centroidal.selection.rounding import spread_out

_MAX_ROWS, _MIN_ROWS = 3_000, 30
_LINKS, _FEW_LINKS = 15, 7
_MIN_GROUP = 10
_THIN = 0.25  # of the links across the middle
_MIN_LEVELS = 10  # Rows line up along the values of a column with fewer, and the lines would pass for shapes.


class Borders(NamedTuple):
    is_apart: dict[int, bool]  # for each cluster with enough rows, whether it is parted from all others

    @property
    def judged(self) -> int:
        return len(self.is_apart)

    @property
    def apart(self) -> int:
        return sum(self.is_apart.values())


def measured_columns(points: np.ndarray) -> np.ndarray:
    return (np.diff(np.sort(points, axis=0), axis=0) != 0).sum(axis=0) + 1 >= _MIN_LEVELS


def unrounded(points: np.ndarray) -> np.ndarray:
    """Small counts lie in stripes, above all after a logarithm, and the stripes would pass for groups."""
    rng = np.random.default_rng(0)
    order = rng.permutation(len(points))
    return spread_out(points[order], rng)[order.argsort()]


def borders(rows: DenseRows, labels: np.ndarray) -> Borders | None:
    """None if there are too few rows, or fewer than two columns of ten values or more."""
    distinct = rows.distinct()
    chosen = distinct.leaders[copies(distinct.weights, _MAX_ROWS) > 0]
    whole = rows.values[chosen].astype(np.float64)
    if (is_measured := measured_columns(whole)).sum() < 2:
        return None
    points, firsts = np.unique(whole[:, is_measured], axis=0, return_index=True)
    if len(points) < _MIN_ROWS:
        return None
    points, labels = unrounded(points), labels[chosen][firsts]
    is_judged = (labels >= 0) & (np.bincount(labels + 1)[labels + 1] >= _MIN_GROUP)
    if not is_judged.any():
        return Borders({})
    # Other rows join the nearest cluster, or a belt of noise would pass for a gap.
    judged, labels = np.unique(labels[is_judged], return_inverse=True)
    labels = labels[nearest(points, points[is_judged], rows.n_threads)]
    near = Neighbours(points, rows.n_threads).of(np.arange(len(points)), _LINKS + 1)[0][:, 1:]
    # Along a sparse curve, that many links reach the next one. Fewer prove a gap only if not one crosses.
    shares = fullest_borders(points, labels, near) * (fullest_borders(points, labels, near[:, :_FEW_LINKS]) > 0)
    return Borders(dict(zip(judged.tolist(), ((shares < _THIN) & (len(shares) > 1)).tolist(), strict=False)))


def fullest_borders(points: np.ndarray, labels: np.ndarray, near: np.ndarray) -> np.ndarray:
    """For each cluster, its links to the neighbour that it touches most, as a share of those across a middle."""
    k = labels.max() + 1
    starts, places = np.nonzero(are_mutual(near))
    ends = near[starts, places]

    halves = 2 * labels
    for cluster in range(k):
        members = points[labels == cluster]
        offsets = members - members.mean(axis=0)
        along = np.linalg.svd(offsets[:, offsets.var(axis=0).argsort()[-100:]], full_matrices=False)[0][:, 0]
        halves[labels == cluster] += along > np.median(along)
    links = np.bincount(halves[starts] * 2 * k + halves[ends], minlength=4 * k * k).reshape(k, 2, k, 2)
    middles, between = links[np.arange(k), 0, np.arange(k), 1], links.sum(axis=(1, 3))
    np.fill_diagonal(between, 0)
    return (between / np.minimum.outer(middles, middles).clip(min=1)).max(axis=1)
