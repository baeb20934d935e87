"""Which method clusters these rows best: k-means, k-means in a learned metric, a regularised mixture or a graph.

K-means stands unless another is clearly better, by one of two tests. Where groups overlap, the test is how well a
Gaussian for each cluster describes the rows, plus how far the other methods agree. Where they are apart, it is whether
the borders run through gaps. It loses where skew or a few wild rows are better described than the true groups are.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal import progress
from centroidal.arguments import generator
from centroidal.methods.graph import CHAIN_LINKS
from centroidal.methods.labeller import Labeller
from centroidal.methods.mixture import CLEAR_GAIN
from centroidal.methods.sampling import numbering, stratified
from centroidal.metrics import adjusted_rand_index
from centroidal.rows.blas import one_blas_thread
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import means_of
from centroidal.selection.borders import fullest_borders, unrounded
from centroidal.selection.methods.candidates import Space, tie_chances
from centroidal.wording import percent

MAX_CLUSTERS = 50
_SAMPLE_ROWS, _SAMPLE_ROWS_A_CLUSTER = 2_000, 60
_MIN_ROWS, _MIN_ROWS_A_CLUSTER = 30, 5
_FEW_VALUES = 10
_MAX_CATEGORICAL = 1 / 3  # of the variance
_MIN_PARTED = 0.5  # of the pairs of rows that k-means parts
_GAP, _NO_GAP = 0.25, 0.75  # links across a border, as a share of those across a cluster's middle
_CLEAR_ERRORS = 3
_SAME, _ANOTHER_SHAPE = 0.95, 0.6  # as adjusted Rand indices


class Candidate(NamedTuple):
    name: str
    title: str
    rule: str  # ends the sentence "A new row takes"


KMEANS = Candidate("kmeans", "k-means", "the nearest centre")
METRIC = Candidate("metric", "k-means in a learned metric", "the nearest centre, in the learned metric")
MIXTURE = Candidate("mixture", "a regularised Gaussian mixture", "its most probable cluster")
GRAPH = Candidate("graph", "a graph of neighbours", "the cluster of the nearest prototype, a mean of a few rows")


class Winner(NamedTuple):
    """`labeller` is None where k-means stands."""

    candidate: Candidate
    reason: str
    labels: np.ndarray
    labeller: Labeller | None = None


class _Score(NamedTuple):
    """How much better a clustering is than that of k-means."""

    gain: float  # in mean log likelihood
    error: float  # the standard error of that (Vuong, 1989)
    agreement: float  # in the mean adjusted Rand index with the labels of all methods

    @property
    def total(self) -> float:
        return self.gain + self.agreement

    @property
    def is_clear(self) -> bool:
        return self.gain > 0 and self.total >= CLEAR_GAIN and max(self.gain, self.total) >= _CLEAR_ERRORS * self.error

    @property
    def reason(self) -> str:
        ratio = np.exp(self.gain)
        gain = f"{percent(ratio - 1)} more likely" if ratio < 2 else f"{ratio:,.0f} times as likely"
        agrees = ", and the methods that were tried agree more with them" if self.agreement > 0 else ""
        return f"Its clusters describe the rows better than those of k-means: they make a typical row {gain}{agrees}."


def choose_method(rows: DenseRows, kmeans_labels: np.ndarray, random_state: Any, is_k_open: bool = False) -> Winner:
    """The best clustering with as many clusters as k-means made. If `is_k_open`, gaps may set another number."""
    distinct = rows.distinct()
    numbers, own = np.unique(kmeans_labels[distinct.leaders], return_inverse=True)
    if (k := len(numbers)) > MAX_CLUSTERS:
        return Winner(KMEANS, f"The other methods are tried for up to {MAX_CLUSTERS} clusters.", kmeans_labels)
    if k == 1:
        return Winner(KMEANS, "With one cluster, all methods agree.", kmeans_labels)
    most = max(_SAMPLE_ROWS, _SAMPLE_ROWS_A_CLUSTER * k)
    chosen, weights, own = stratified(distinct.leaders, distinct.weights, own, most)
    if len(chosen) < max(_MIN_ROWS, _MIN_ROWS_A_CLUSTER * k):
        return Winner(KMEANS, "There are too few distinct rows to learn the clusters' shapes.", kmeans_labels)
    sample = rows.values[chosen].astype(np.float64)
    contest = _Contest(sample, weights / weights.mean(), own, generator(random_state), rows.n_threads)
    with one_blas_thread():
        best = contest.decide(is_k_open)
    if best.labeller is None:
        return best._replace(labels=kmeans_labels)
    labels = best.labeller.label(rows.values, rows.n_threads)
    order = numbering(labels, rows.weights, means_of(sample, best.labels, weights))
    return best._replace(labels=order.argsort().astype(np.int32)[labels], labeller=best.labeller.reordered(order))


class _Contest:
    def __init__(
        self, rows: np.ndarray, weights: np.ndarray, labels: np.ndarray, rng: np.random.Generator, n_threads: int
    ) -> None:
        self._rows, self._weights, self._kmeans, self._k = rows, weights, labels, int(labels.max()) + 1
        self._rng, self._n_threads, self._ties = rng, n_threads, tie_chances(rows, weights)

    def decide(self, is_k_open: bool) -> Winner:
        leader = self._by_likelihood()
        return self._by_gaps(leader.labels, is_k_open) or leader

    def _by_likelihood(self) -> Winner:
        n_values = np.array([len(np.unique(column)) for column in self._rows.T])
        variances = self._weights @ (self._rows - np.average(self._rows, axis=0, weights=self._weights)) ** 2
        if variances[n_values < _FEW_VALUES].sum() > _MAX_CATEGORICAL * variances.sum():
            return self._stands("Much of the variation is in columns of few values, which mislead the other methods.")

        space = self._space(self._rows, n_values > 1)
        entries, votes = self._entries(space)

        plain, (n, d), shares = space.likelihoods(self._kmeans), space.points.shape, self._weights / self._weights.sum()

        def agreement(labels: np.ndarray) -> float:
            return float(np.mean([adjusted_rand_index(vote, labels) for vote in votes]))

        def scored(labels: np.ndarray) -> _Score:
            gains = space.likelihoods(labels) - plain
            error = np.sqrt(shares @ (gains - shares @ gains) ** 2 / n)
            return _Score(float(shares @ gains), float(error), agreement(labels) - agreement(self._kmeans))

        scores = [scored(entry.labels) for entry in entries]
        if not scores or not (score := max(scores, key=lambda one: one.total)).is_clear:
            return self._stands("No other method describes the rows clearly better.")
        best = entries[scores.index(score)]
        if adjusted_rand_index(self._kmeans, best.labels) >= _SAME:
            return self._stands("The best of the other methods finds nearly the same clusters.")
        # As in Akaike's criterion, each further centre and share costs what it would gain by chance.
        if score.gain + shares @ (plain - space.likelihoods(np.zeros_like(self._kmeans))) < (self._k - 1) * (d + 1) / n:
            return self._stands("No method's clusters describe the rows better than one cloud does.")
        return best._replace(reason=score.reason)

    def _entries(self, space: Space) -> tuple[list[Winner], list[np.ndarray]]:
        """The rivals of k-means, and the labels of all methods, which vote."""
        k = self._k
        entries = [Winner(METRIC, "", *space.kmeans_in(space.learned_metric, k))]
        votes = [self._kmeans, entries[0].labels, space.spectral(space.near, k), space.spectral(space.learned_near, k)]
        starts = [start for start in (*votes, *space.further_starts(k)) if start.max() + 1 == k]
        for done, start in enumerate(starts):
            progress.report("trying other methods", done, len(starts))
            entries.append(Winner(MIXTURE, "", *space.mixture_from(start)))
            votes.append(entries[-1].labels)
        # Setting a few wild rows aside gains much likelihood, and divides nothing.
        least = _MIN_PARTED * self._parted(self._kmeans)
        return [one for one in entries if len(np.unique(one.labels)) == k and self._parted(one.labels) >= least], votes

    def _by_gaps(self, leader: np.ndarray, is_k_open: bool) -> Winner | None:
        """The clustering with the emptiest borders, if gaps part it and the `leader` cuts through a group or joins two.

        Only columns of many values count, since gaps part the values of any category.
        """
        is_measured = self._ties < 1 / _FEW_VALUES
        if is_measured.sum() < 2:
            return None
        rows = self._rows.copy()
        rows[:, is_measured] = unrounded(rows[:, is_measured])
        space = self._space(rows, is_measured)
        points, near = space.points @ space.learned_metric, space.learned_near
        few = near[:, : CHAIN_LINKS[-1]]

        def fullness(labels: np.ndarray) -> float:
            """That of the fullest border. Along a sparse curve, only a row's nearest few stay on it."""
            most = float(fullest_borders(points, labels, near).max())
            return most if fullest_borders(points, labels, few).any() else min(most, _GAP)

        def is_another_shape(labels: np.ndarray) -> bool:
            plain = space.kmeans_in(np.eye(points.shape[1]), int(labels.max()) + 1)[0]
            return adjusted_rand_index(plain, labels) < _ANOTHER_SHAPE

        borders, chained, cuts = fullest_borders(points, leader, near), list(space.chained()), []
        if borders.max() >= _NO_GAP:
            if fullness(self._kmeans) <= _GAP:
                return self._stands("Gaps part its clusters.")
            cuts = [*(labels for labels in chained if labels.max() + 1 == self._k), space.spectral(near, self._k)]
        if is_k_open:
            # The choice of k has weighed round groups. Clusters that mostly have thin borders are not joined either.
            fewest = 2 if np.median(borders) >= _NO_GAP else self._k + 1
            cuts += [labels for labels in chained if labels.max() + 1 >= fewest and is_another_shape(labels)]
        if not (cuts := sorted((labels for labels in cuts if fullness(labels) <= _GAP), key=fullness)):
            return None
        best = max((labels for labels in cuts if fullness(labels) < _GAP), key=np.max, default=cuts[0])  # the finest
        labeller = space.prototypes(best)
        labels = labeller.label(self._rows, self._n_threads)
        if len(np.unique(labels)) <= best.max() or adjusted_rand_index(leader, labels) >= _SAME:
            return None
        ours, theirs = (percent((one[few] != one[:, None]).mean()) for one in (labels, self._kmeans))
        reason = f"Gaps part its clusters: it cuts {ours} of the links between neighbouring rows, and k-means {theirs}."
        return Winner(GRAPH, reason, labels, labeller)

    def _stands(self, reason: str) -> Winner:
        return Winner(KMEANS, reason, self._kmeans)

    def _space(self, rows: np.ndarray, is_used: np.ndarray) -> Space:
        return Space(rows, self._weights, is_used, self._ties, self._rng, self._n_threads)

    def _parted(self, labels: np.ndarray) -> float:
        """The share of pairs of rows that are in different clusters."""
        return float(1 - np.square(np.bincount(labels, self._weights) / self._weights.sum()).sum())
