"""Whether k-means suits the shape of the clusters, and which method to try if not.

A method is named only if it was run on a sample and did clearly better: it parted the rows in a way that nearest
centres cannot, and cut hardly any links between neighbouring rows. So a skewed cloud, which every method cuts
somewhere, gets no remark, and nor do groups that overlap. Neighbours are found without the categories, so a method that
returns the combinations of those cuts many links. Every fit runs this, so scikit-learn is imported only to confirm
HDBSCAN.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.fit import fit_in_memory
from centroidal.errors import InputError
from centroidal.methods.graph import CHAIN_LINKS, NOISE, chains
from centroidal.methods.mixture import Mixture, fit_mixture
from centroidal.methods.neighbours import Neighbours, links_from
from centroidal.methods.sampling import copies
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import means_of
from centroidal.selection.borders import fullest_borders, measured_columns, unrounded
from centroidal.wording import option

_MAX_ROWS, _MIN_ROWS = 2_000, 60
_MAX_COLUMNS = 50
_LINKS = 6  # from each row
_MAX_STEPS, _MAX_DIRECTIONS = 20, 10  # of the mixture
_MIN_MOVED, _MIN_MOVED_ROWS = 0.03, 8
_MIN_MISPLACED = 0.05
_CLEANER = 0.5  # the most links that the other method may cut, for each that k-means cuts
_MAX_CUT = 0.02  # of all links. More, and no gap parts the groups
_THIN = 0.2  # the most of its cut links that k-means may have between dense rows. An even band has about 0.45
_WAIST = 0.5  # of the links across a cluster's middle
_MAX_NOISE = 0.15
_MIN_SPAN = 1.4
_ROWS_PER_COLUMN = 5  # in an average cluster, for covariances to mean something
_STRETCH = 2.0  # a cluster's longest deviation over its shortest

_SENTENCES = {
    "tilted": "The clusters look stretched or tilted, and k-means cuts across them.",
    "unequal": "The clusters look unequal in spread, and k-means gives part of a wide one to its neighbour.",
    "not round": "The rows form separate groups that are not round, and k-means cannot follow them.",
    "unequal density": "The rows form separate groups of unequal density, and k-means cannot follow them.",
}


class Diagnosis(NamedTuple):
    shape: str  # "tilted", "unequal", "not round" or "unequal density"
    method: str  # "gmm", "dbscan" or "hdbscan"

    @property
    def sentence(self) -> str:
        return f"{_SENTENCES[self.shape]} Try {option('method', self.method)}."


def diagnose(X: Any, labels: Any, sample_weight: Any = None, n_threads: int | None = None) -> Diagnosis | None:
    """What is wrong with the shapes that k-means `labels` assume for the rows of `X`, or None if nothing shows.

    It looks at 2,000 rows at most, and for gaps only in columns of ten values or more. Rows labelled -1 are left
    out.
    """
    rows, labels = DenseRows.checked(X, sample_weight, thread_count(n_threads)), np.asarray(labels)
    if labels.shape != (len(rows.values),) or labels.dtype.kind not in "iu":
        raise InputError(f"Give each of the {len(rows.values):,} rows one whole number as its label.")
    is_counted = labels >= 0 if rows.weights is None else (labels >= 0) & (rows.weights > 0)
    if is_counted.sum() < _MIN_ROWS:
        return None
    distinct = rows.distinct(np.flatnonzero(is_counted))
    drawn = copies(distinct.weights, _MAX_ROWS)
    chosen = distinct.leaders[drawn > 0]
    whole = rows.values[chosen].astype(np.float64)
    is_measured = measured_columns(whole)
    if not 2 <= is_measured.sum() <= _MAX_COLUMNS:
        return None
    points, firsts, places = np.unique(whole[:, is_measured], axis=0, return_index=True, return_inverse=True)
    if len(points) < _MIN_ROWS:
        return None
    weights = np.bincount(places.ravel(), drawn[drawn > 0]).astype(np.float64)
    labels = np.unique(labels[chosen][firsts], return_inverse=True)[1]
    return _Trial(unrounded(points), whole[firsts], weights, labels, rows.n_threads).verdict()


class _Trial:
    """Methods run on the `whole` rows. They are judged on `points`, which leave out the columns of few values."""

    def __init__(
        self, points: np.ndarray, whole: np.ndarray, weights: np.ndarray, labels: np.ndarray, n_threads: int
    ) -> None:
        self._points, self._whole, self._weights, self._n_threads = points, whole, weights, n_threads
        near, dists = Neighbours(points, n_threads, is_small=True).of(np.arange(len(points)), CHAIN_LINKS[0] + 1)
        self._wider, self._near, self._reaches = near[:, 1:], near[:, 1 : _LINKS + 1], dists[:, _LINKS]
        self._least_moved = max(_MIN_MOVED, _MIN_MOVED_ROWS / len(points))
        self._labels = labels

    def verdict(self) -> Diagnosis | None:
        if mixture := self._better_mixture():
            return Diagnosis("tilted" if _is_stretched(mixture) else "unequal", "gmm")
        if not (links := self._chain_links(self._wider)):
            return None
        from centroidal.methods.density import common  # Most fits are spared the import of SciPy's parts.

        whole, n_threads = self._whole, self._n_threads
        regions, radius, _ = common.by_dbscan(whole, self._weights, None, None, n_threads)
        if radius.span >= _MIN_SPAN and self._defies_centers(regions.label(whole, n_threads)):
            return Diagnosis("not round", "dbscan")
        # With the fewest links, chance alone breaks up a round cloud, so they count only where DBSCAN agrees.
        if links == CHAIN_LINKS[-1] or not self._chain_links(links_from(whole, CHAIN_LINKS[0], n_threads)):
            return None
        regions = common.by_hdbscan(whole, whole, np.arange(len(whole)), None, None, "eom", n_threads)
        return (
            Diagnosis("unequal density", "hdbscan") if self._defies_centers(regions.label(whole, n_threads)) else None
        )

    def _chain_links(self, near: np.ndarray) -> int:
        """The most links at which chains of rows defy centres, or 0."""
        return next((count for count in CHAIN_LINKS if self._defies_centers(chains(near[:, :count]))), 0)

    def _better_mixture(self) -> Mixture | None:
        """A quick trial comes first, and only if that passes the mixture that the user would get."""
        if not self._cut(self._labels):
            return None
        mixture = self._tried_mixture(_leading(self._points), floor=1e-3, max_iter=_MAX_STEPS)
        return mixture if mixture and self._tried_mixture(self._whole) else None

    def _tried_mixture(self, points: np.ndarray, **options: Any) -> Mixture | None:
        (n, d), k = points.shape, self._labels.max() + 1
        if n < _ROWS_PER_COLUMN * d * k:
            return None
        mixture = fit_mixture(points, self._weights, self._labels, self._n_threads, **options)[0]
        labels = mixture.label(points)
        is_cleaner = self._cut(labels) <= min(_MAX_CUT, _CLEANER * self._cut(self._labels))
        is_new = _differing(labels, self._labels, self._weights) >= self._least_moved
        return mixture if is_cleaner and is_new and self._misplaced(labels) >= self._least_moved else None

    def _defies_centers(self, labels: np.ndarray) -> bool:
        sizes = np.bincount(labels + 1, self._weights) / self._weights.sum()
        labels = np.where(sizes[labels + 1] >= self._least_moved, labels, NOISE)
        if self._share(labels == NOISE) > _MAX_NOISE or len(np.unique(labels[labels != NOISE])) < 2:
            return False
        if self._cut(labels) > _CLEANER * _MAX_CUT or self._are_chains_of_clusters(labels):
            return False
        return self._misplaced(labels) >= max(_MIN_MISPLACED, self._least_moved)

    def _are_chains_of_clusters(self, groups: np.ndarray) -> bool:
        """Whether k-means only parts these groups further, and where they are thin: round clusters that touch."""
        table = np.zeros((self._labels.max() + 1, groups.max() + 2))
        np.add.at(table, (self._labels, groups), self._weights)  # Noise falls in the last column.
        is_pure = table[:, :-1].max(axis=1).sum() >= (1 - _MIN_MOVED) * table[:, :-1].sum()
        usual = np.bincount(self._labels, self._reaches) / np.bincount(self._labels)
        is_dense = self._reaches <= usual[self._labels]
        is_thin = self._cut(np.where(is_dense, self._labels, NOISE)) <= _THIN * self._cut(self._labels)
        return is_pure and is_thin and np.median(fullest_borders(self._points, self._labels, self._wider)) < _WAIST

    def _misplaced(self, labels: np.ndarray) -> float:
        """The share of rows that k-means takes from these groups, when it is asked for just as many."""
        is_member = labels != NOISE
        points, weights = self._points[is_member], self._weights[is_member]
        labels = np.unique(labels[is_member], return_inverse=True)[1]
        centers = means_of(points, labels, weights)
        # From their own means even long parallel stripes stay put, so at the user's k it starts afresh.
        k = len(centers)
        init = "k-means++" if k == self._labels.max() + 1 else centers
        found = fit_in_memory(points, k, init=init, sample_weight=weights, n_threads=1).labels
        return _differing(labels, found, weights)

    def _cut(self, labels: np.ndarray) -> float:
        """The share of links that join two clusters."""
        own, other = labels[:, None], labels[self._near]
        return self._share(((own != other) & (own != NOISE) & (other != NOISE)).mean(axis=1))

    def _share(self, marks: np.ndarray) -> float:
        return float(np.average(marks, weights=self._weights))


def _leading(points: np.ndarray) -> np.ndarray:
    """Wide rows along their leading directions, because a mixture's cost grows with the square of the width."""
    if points.shape[1] <= _MAX_DIRECTIONS:
        return points
    offsets = points - points.mean(axis=0)
    return offsets @ np.linalg.eigh(offsets.T @ offsets)[1][:, -_MAX_DIRECTIONS:]


def _differing(one: np.ndarray, other: np.ndarray, weights: np.ndarray) -> float:
    """The share of rows whose labels differ, once each cluster is matched with the one that holds most of it."""
    k = max(one.max(), other.max()) + 1
    table = np.bincount(one * k + other, weights, k * k).reshape(k, k)
    return float(1 - min(table.max(axis=0).sum(), table.max(axis=1).sum()) / table.sum())


def _is_stretched(mixture: Mixture) -> bool:
    variances = np.linalg.eigvalsh(mixture.covariances)
    return bool(mixture.weights @ np.log(variances[:, -1] / variances[:, 0]) / 2 >= np.log(_STRETCH))
