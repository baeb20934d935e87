"""Whether clusters are parted by valleys: fewer rows midway between neighbours than at either centre.

k-means cuts any cloud, and in many dimensions it finds a line on which the very rows it saw look parted. So the line
is fitted to some rows and judged on the others. Groups that overlap so much that no valley is left are missed.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from centroidal.engine.lloyd.kinds import sums_for
from centroidal.engine.lloyd.predict import distances
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import members_of
from centroidal.selection.rounding import spread_out
from centroidal.selection.survey import MIN_GROUP, WIDE, SelectionSample, lay_out

_MAX_ROWS = 16_384
_FOLDS = 5
_NEIGHBOURS = 4
_TUBE = 0.9  # the share of a pair's rows that the tube about their line holds
_TUBE_DEVIATIONS = 1.28  # that share's, for a Gaussian
_SHELL = 6  # columns. In fewer, a Gaussian's rows do not lie about a shell
_WINDOW = 0.15  # of the line's length, to either side of its ends and its middle
_MIN_DEPTH, _MIN_POOLED_DEPTH = 1.0, 3.0  # in standard errors
_SHALLOW_SHARE = 0.1  # of the clusters may lack a valley
_PEAK_DEPTH = -2.5  # but none may have a clear peak there, which is one group cut in two
# Centres count as apart at this many times their clusters' summed deviations along their line. The cells of one cloud
# reach 1.9, and more when they are many and have many dimensions to spread in.
_APART_AT_K, _APART = (12, 35), (2.0, 2.5)
# Cells also move apart by fitting chance, as the root of their centres' coordinates per row.
_AT_FREEDOM, _BY_CHANCE = (0.3, 1.5), (0.0, 0.6)
_LONE_DEPTH = 5.0  # for one cluster among many that were tried
_MINGLED = 0.75  # the halves of a Gaussian reach 1.3
_PLAIN_DEPTH, _PLAIN_SHALLOW_SHARE = 3.0, 1 / 3  # if most valleys are this deep, more clusters may lack one
_AMPLE_ROWS = 20  # in a pair, for each column. Then its clusters cannot have been fitted to chance gaps
_POWER_STEPS, _LLOYD_STEPS = 6, 4


class Counts(NamedTuple):
    """The rows at the emptier end of a line less those at its middle, and the variance of that."""

    surplus: float
    variance: float

    @property
    def depth(self) -> float:
        return float(self.surplus / np.sqrt(self.variance)) if self.variance else 0.0


class _Clusters:
    """Who is in each cluster, and how far they lie from each other."""

    def __init__(self, points: np.ndarray, weights: np.ndarray, labels: np.ndarray) -> None:
        self.labels, self.key = labels, labels.tobytes()
        self.members = members = members_of(labels)
        near = points[[own[0] for own in members]]
        sums = sums_for(DenseRows(read_only(points), read_only(weights)), near)
        sums.record(labels)
        centers = sums.means(near)[0].astype(np.float64)
        self.squared_distances = np.square(distances(centers, centers, 1))
        np.fill_diagonal(self.squared_distances, np.inf)
        freedom = np.sqrt(centers.size / len(points))
        self._apart = float(np.interp(len(members), _APART_AT_K, _APART) + np.interp(freedom, _AT_FREEDOM, _BY_CHANCE))

        @cache
        def deviations(cluster: int) -> np.ndarray:
            """A cluster's deviation towards each other one, times their distance."""
            offsets = points.take(members[cluster], axis=0)
            offsets -= centers[cluster].astype(points.dtype)
            return _times(centers - centers[cluster], offsets.T).std(axis=1)

        self._deviations = deviations

    def _separation(self, one: int, other: int) -> float:
        spread = self._deviations(one)[other] + self._deviations(other)[one]
        return (
            float(self.squared_distances[one, other] / spread)
            if spread
            else np.inf
            if self.squared_distances[one, other]
            else 0.0
        )

    def are_apart(self, one: int, other: int, least: float | None = None) -> bool:
        return self._separation(one, other) > (least or self._apart)

    def least_apart_from(self, one: int) -> int:
        """Not just the nearest: half of a long group can lie nearer to the next group than to its other half."""
        nearest = self.squared_distances[one].argsort(kind="stable")[:_NEIGHBOURS].tolist()
        return min(nearest, key=lambda other: self._separation(one, other))


class Valleys:
    """Judges clusterings of a survey by the given columns."""

    def __init__(self, survey: SelectionSample, columns: np.ndarray, rng: np.random.Generator) -> None:
        # Copies of a row are separate observations: each gets its own fold and its own place within the rounding.
        self._origins, self._weights = survey.observations(rng)
        values = spread_out(survey.rows.values.take(columns, axis=1)[self._origins], rng)
        rows = DenseRows(values, None, survey.rows.n_threads)
        points = lay_out(rows, self._weights, _MAX_ROWS).points.arrays.rows
        self._points = points if points.shape[1] > WIDE else points.astype(np.float64)
        self._blur = 1e-9 if self._points.dtype == np.float64 else 1e-5  # more than the rounding of a product
        self._folds = [np.ascontiguousarray(self._points[fold::_FOLDS]) for fold in range(_FOLDS)]
        self._fold_squares = [_squares(own) for own in self._folds]
        self._counted: dict[tuple[bytes, int, int], Counts] = {}  # Neighbours pick each other, and both tests ask.

    def part(self, labels: np.ndarray, k: int) -> bool:
        """Whether nearly every cluster is parted from its nearest neighbour, and all together clearly so."""
        if (clusters := self._clusters(labels, k)) is None:
            return False
        found: list[Counts] = []
        for cluster in clusters.squared_distances.min(axis=1).argsort(kind="stable"):  # the closest fail soonest
            found.append(self._count(clusters, cluster))
            n_shallow = sum(counts.depth <= _MIN_DEPTH for counts in found)
            if n_shallow > _PLAIN_SHALLOW_SHARE * k or found[-1].depth < _PEAK_DEPTH:
                return False
        if n_shallow > _SHALLOW_SHARE * k and np.median([counts.depth for counts in found]) <= _PLAIN_DEPTH:
            return False
        return bool(Counts(*np.sum(found, axis=0)).depth > _MIN_POOLED_DEPTH)

    def lone(self, labels: np.ndarray, k: int) -> list[int]:
        """The clusters that lie apart from all others, behind a deep valley."""
        if (clusters := self._clusters(labels, k)) is None:
            return []
        apart = (one for one in range(k) if all(clusters.are_apart(one, other) for other in range(k)))
        return [one for one in apart if self._count(clusters, one).depth > _LONE_DEPTH]

    def _clusters(self, labels: np.ndarray, k: int) -> _Clusters | None:
        labels = labels[self._origins]
        is_too_fine = np.bincount(labels, minlength=k).min() < MIN_GROUP
        return None if is_too_fine else _Clusters(self._points, self._weights, labels)

    def _count(self, clusters: _Clusters, one: int) -> Counts:
        """The valley between a cluster and its closest neighbour."""
        other = clusters.least_apart_from(one)
        if (key := (clusters.key, min(one, other), max(one, other))) not in self._counted:
            self._counted[key] = self._count_between(clusters, *key[1:])
        return self._counted[key]

    def _count_between(self, clusters: _Clusters, one: int, other: int) -> Counts:
        if not clusters.are_apart(one, other, _MINGLED):  # other columns parted them, so a valley here is not theirs
            return Counts(0.0, 0.0)
        members = np.concatenate([clusters.members[one], clusters.members[other]])
        sums, squares = self._windows(members, clusters.labels, len(clusters.members))
        # A neighbouring cell of the same cloud fills the middle, and must count. In many dimensions the fringe of a
        # separate group reaches into the tube too, and must not.
        for third in np.flatnonzero(sums.any(axis=0)).tolist():
            if third not in (one, other) and clusters.are_apart(one, third) and clusters.are_apart(other, third):
                sums[:, third] = squares[:, third] = 0
        sums, squares = sums.sum(axis=1), squares.sum(axis=1)
        end = 0 if sums[0] <= sums[2] else 2
        return Counts(sums[end] - sums[1], squares[end] + squares[1])

    def _windows(self, pair: np.ndarray, labels: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
        """Each cluster's weights, and their squares, at one end, the middle and the other end of a pair's line."""
        points = self._points.take(pair, axis=0)
        points -= (middle := points.mean(axis=0))
        is_seen = pair % _FOLDS != np.arange(_FOLDS)[:, None]
        seen_weights = is_seen * self._weights[pair]
        if len(pair) >= _AMPLE_ROWS * points.shape[1]:  # 2-means would cut a large, wide group rather than part the two
            starts, ends = _side_means(points, seen_weights, labels[pair] == labels[pair[0]])
        else:
            starts, ends = _two_means(points, seen_weights)
        sums, squares, pair_squares = np.zeros((3, k)), np.zeros((3, k)), _squares(points)
        lines = ends - starts
        products = _times(np.concatenate([starts, lines]), points.T).reshape(2, _FOLDS, -1)
        for fold, (start, line, seen) in enumerate(zip(starts, lines, is_seen, strict=True)):
            if not (length := line @ line):
                continue
            along, across = (own[seen] for own in _beside_line(products[:, fold], pair_squares, start, line))
            width = _tube_width(across, points.shape[1])
            # The folds' lines may point anywhere. Adding one's full end to another's empty end would fake a valley.
            fullness = (np.abs(along - [[0], [1]]) <= _WINDOW) @ self._weights[pair[seen]]
            marks = [0, 0.5, 1] if fullness[0] <= fullness[1] else [1, 0.5, 0]
            origin, own_squares = start + middle, self._fold_squares[fold]
            own_products = [_times(one, self._folds[fold].T) for one in (origin, line)]  # quicker than both at once
            along, across = _beside_line(own_products, own_squares, origin, line)
            near = np.flatnonzero(np.abs(along - 0.5) <= 0.5 + _WINDOW)
            # Far from the points' own origin, products lose digits. Where that could matter, differences decide.
            doubt = self._blur * (own_squares[near] + origin @ origin + length) + 1e-6 * length
            doubtful = near[np.abs(across[near] - width) <= doubt]
            across[doubtful] = _across(self._folds[fold][doubtful] - origin, line)
            near = near[across[near] <= width + self._blur * length]
            for window, mark in enumerate(marks):
                inside = near[np.abs(along[near] - mark) <= _WINDOW] * _FOLDS + fold
                sums[window] += np.bincount(labels[inside], self._weights[inside], k)
                squares[window] += np.bincount(labels[inside], self._weights[inside] ** 2, k)
        return sums, squares


def _tube_width(across: np.ndarray, n_columns: int) -> float:
    """The square of a radius that holds most rows, and is no tighter about the usual one than a Gaussian's would be.

    Rows of one length, such as embeddings, lie all but equally far from a line, and nearest it at its ends. A tube that
    left some out would leave out those at the middle, and so dig a valley.
    """
    rising = np.sort(across)
    width, usual = rising[int(_TUBE * len(across))], rising[len(across) // 2]
    return max(width, usual * (1 + _TUBE_DEVIATIONS * np.sqrt(2 / n_columns))) if n_columns >= _SHELL else width


def _times(factors: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Their product as float64, with no wider copy of the points."""
    return (factors.astype(points.dtype, copy=False) @ points).astype(np.float64, copy=False)


def _squares(offsets: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", offsets, offsets).astype(np.float64, copy=False)


def _beside_line(
    products: np.ndarray | list[np.ndarray], squares: np.ndarray, start: np.ndarray, line: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Points' places along a line, in its lengths, and squared distances from it, by their products with both."""
    along = (products[1] - start @ line) / (line @ line)
    return along, squares + start @ start - 2 * products[0] - along**2 * (line @ line)


def _across(offsets: np.ndarray, line: np.ndarray) -> np.ndarray:
    """Squared distances from a line through the origin."""
    return _squares(offsets) - (offsets @ line) ** 2 / (line @ line)


def _two_means(points: np.ndarray, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two centres for each row of `weights`, from the best cut across the direction of greatest spread."""
    shares = weights / weights.sum(axis=1, keepdims=True).clip(min=1e-300)
    means = _times(shares, points)

    def along(directions: np.ndarray) -> np.ndarray:
        return _times(directions, points.T) - (directions * means).sum(axis=1, keepdims=True)

    lengths = _squares(points) - 2 * _times(means, points.T)
    directions = points[np.where(shares > 0, lengths, -np.inf).argmax(axis=1)] - means
    for _ in range(_POWER_STEPS):
        directions = _times(shares * along(directions), points)
        directions /= np.abs(directions).max(axis=1, keepdims=True).clip(min=1e-300)

    places = along(directions)
    order = places.argsort(axis=1)
    masses, moments = (np.take_along_axis(terms, order, axis=1).cumsum(axis=1) for terms in (shares, shares * places))
    cuts = (moments**2 / (masses * (1 - masses)).clip(min=1e-12)).argmax(axis=1)
    folds = np.arange(len(weights))
    is_low = places <= places[folds, order[folds, cuts], None]
    for _ in range(_LLOYD_STEPS):
        low, high = _side_means(points, shares, is_low)
        was_low, is_low = is_low, _times(high - low, points.T) <= np.vecdot(high - low, high + low)[:, None] / 2
        if np.array_equal(was_low, is_low):
            break
    return low, high


def _side_means(points: np.ndarray, weights: np.ndarray, is_low: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    sides = np.concatenate([weights * is_low, weights * ~is_low])
    low, high = (_times(sides, points) / sides.sum(axis=1, keepdims=True).clip(min=1e-300)).reshape(2, len(weights), -1)
    return low, high
