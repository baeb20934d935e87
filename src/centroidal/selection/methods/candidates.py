"""The clusterings that `auto` chooses among, each made on a sample and each with its rule for new rows."""

import warnings
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.predict import nearest
from centroidal.engine.result import KMeansResult
from centroidal.errors import FewerClustersWarning
from centroidal.methods.graph import CHAIN_LINKS, NOISE, chains, spectral_embedding, usual_link_count
from centroidal.methods.labeller import Labeller
from centroidal.methods.neighbours import links_from
from centroidal.methods.regularised import regularised_mixture
from centroidal.methods.whitening import whitener_of, whitener_of_close_pairs, whitener_of_neighbours
from centroidal.rows.labelled import means_of, members_of

_MAX_DIRECTIONS, _ROWS_A_DIRECTION = 40, 5
_RIDGE = 1e-3  # of the mean variance
_MIN_CHAIN_ROWS, _MIN_CHAIN_SHARE, _MAX_NOISE = 10, 0.03, 0.15
_MAX_PROTOTYPES = 300
_ROWS_A_PROTOTYPE, _MIN_ROWS_A_PROTOTYPE = 6, 3  # A mean of fewer would tell of its rows.


def tie_chances(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """For each column, the chance that two rows have the same value: 1/m for m values that are equally common."""
    shares = weights / weights.sum()
    return np.array([np.square(np.bincount(np.unique(own, return_inverse=True)[1], shares)).sum() for own in points.T])


class Space:
    """Distinct rows along the leading directions of the columns that `is_used` marks, and ways to cluster them."""

    def __init__(
        self,
        rows: np.ndarray,
        weights: np.ndarray,
        is_used: np.ndarray,
        ties: np.ndarray,
        rng: np.random.Generator,
        n_threads: int,
    ) -> None:
        self.weights, self._rng, self._n_threads = weights, rng, n_threads
        self._origin, shares = np.average(rows, axis=0, weights=weights), weights / weights.sum()
        offsets = (rows - self._origin) * is_used
        variances = shares @ offsets**2
        unit = np.sqrt(np.average(variances, weights=variances / variances.max()))  # a typical column's deviation
        directions = _leading_directions(offsets * (np.sqrt(shares)[:, None] / unit))
        self._axes = directions / unit
        self.points = offsets @ self._axes
        # Rounding to m values hides a variance of 1/m². Without it, rows that share a value would seem a tight group.
        ridge = _RIDGE * (shares @ self.points**2).mean() * np.eye(directions.shape[1])
        self._floor = (directions.T * ties**2) @ directions + ridge
        self._n_links = usual_link_count(len(rows))

    @cached_property
    def near(self) -> np.ndarray:
        return links_from(self.points, CHAIN_LINKS[0], self._n_threads)

    @cached_property
    def learned_metric(self) -> np.ndarray:
        near = self.near[:, : self._n_links]
        return whitener_of_neighbours(self.points, self.weights, near, self._floor, self._n_threads)

    @cached_property
    def learned_near(self) -> np.ndarray:
        return links_from(self.points @ self.learned_metric, CHAIN_LINKS[0], self._n_threads)

    def kmeans_in(self, metric: np.ndarray, k: int) -> tuple[np.ndarray, Labeller]:
        found = self._kmeans(self.points @ metric, k, self.weights)
        return found.labels, self._labeller(found.centers, metric)

    def further_starts(self, k: int) -> list[np.ndarray]:
        """K-means with all directions made equal, and in the units of close pairs.

        The first finds groups that one strong trend, such as size, hides. The second finds long parallel groups.
        """
        covariance = (self.points.T * self.weights) @ self.points / self.weights.sum()
        metrics = whitener_of(covariance + self._floor), whitener_of_close_pairs(self.points, self.weights)
        return [self.kmeans_in(metric, k)[0] for metric in metrics if metric.size]

    def spectral(self, near: np.ndarray, k: int) -> np.ndarray:
        return self._kmeans(spectral_embedding(near[:, : self._n_links], k, self._rng), k, self.weights).labels

    def chained(self) -> Iterator[np.ndarray]:
        """The sets that mutual links connect, at each number of links that leaves several. Strays join the nearest."""
        points, near = self.points @ self.learned_metric, self.learned_near
        least = max(_MIN_CHAIN_ROWS, _MIN_CHAIN_SHARE * len(near))
        for count in CHAIN_LINKS:
            found = chains(near[:, :count])
            is_kept = (found != NOISE) & (np.bincount(found + 1)[found + 1] >= least)
            numbers, labels = np.unique(found[is_kept], return_inverse=True)
            if len(numbers) > 1 and is_kept.mean() >= 1 - _MAX_NOISE:
                yield labels[nearest(points, points[is_kept], self._n_threads)]

    def mixture_from(self, start: np.ndarray) -> tuple[np.ndarray, Labeller]:
        mixture = regularised_mixture(self.points, self.weights, start, self._floor)
        labeller = self._labeller(mixture.means, np.eye(self.points.shape[1]))
        return mixture.label(self.points), labeller._replace(shares=mixture.weights, covariances=mixture.covariances)

    def likelihoods(self, labels: np.ndarray) -> np.ndarray:
        """The log likelihood of each row and its label together, with a regularised Gaussian for each cluster."""
        mixture = regularised_mixture(self.points, self.weights, labels, self._floor, max_steps=0)
        logs = np.concatenate(list(mixture.log_joints(self.points)))
        return logs[np.arange(len(labels)), labels]

    def prototypes(self, labels: np.ndarray) -> Labeller:
        """Clusters of any shape, as the means of small pieces of each."""
        points, means = self.points @ self.learned_metric, []
        rows_each = max(_ROWS_A_PROTOTYPE, len(points) / _MAX_PROTOTYPES)
        for members in members_of(labels):
            own = points[members]
            pieces = self._kmeans(own, max(1, int(len(own) / rows_each)), None).labels
            counts = np.bincount(pieces)
            means.append(means_of(own, pieces)[counts >= min(_MIN_ROWS_A_PROTOTYPE, counts.max())])
        owners = np.arange(len(means), dtype=np.int32).repeat([len(own) for own in means])
        return self._labeller(np.vstack(means), self.learned_metric)._replace(owners=owners)

    def _labeller(self, means: np.ndarray, metric: np.ndarray) -> Labeller:
        return Labeller(means, np.arange(len(means), dtype=np.int32), self._origin, self._axes @ metric)

    def _kmeans(self, points: np.ndarray, k: int, weights: np.ndarray | None) -> KMeansResult:
        with warnings.catch_warnings(action="ignore", category=FewerClustersWarning):
            return fit_in_memory(points, k, sample_weight=weights, random_state=self._rng, n_threads=self._n_threads)


def _leading_directions(offsets: np.ndarray) -> np.ndarray:
    """As columns of length 1, and only as many as there are rows to learn a covariance in."""
    n, d = offsets.shape
    values, vectors = np.linalg.eigh(offsets.T @ offsets if d <= n else offsets @ offsets.T)
    count = min(_MAX_DIRECTIONS, n // _ROWS_A_DIRECTION, int((values > 1e-10 * values[-1]).sum()))
    return vectors[:, -count:] if d <= n else offsets.T @ vectors[:, -count:] / np.sqrt(values[-count:])
