"""Rousseeuw's silhouette: how much nearer a row is to its own cluster than to the next, from -1 to 1."""

from dataclasses import dataclass
from math import fsum
from typing import Any

import numpy as np

from centroidal.arguments import generator
from centroidal.errors import InputError
from centroidal.kernels.runtime.host import TILE
from centroidal.metrics.all_pairs import exact_widths
from centroidal.metrics.inputs import Labelled, require_two
from centroidal.metrics.points import Points
from centroidal.metrics.sampled import QUICK_WORK, estimate, estimate_pairs
from centroidal.metrics.spaces import Metric, Space


@dataclass(frozen=True, eq=False)
class Silhouette:
    """The mean silhouette width, overall and for each cluster.

    Attributes
    ----------
    score : float
    standard_error : float
        Of an estimated score; 0.0 if `exact`.
    clusters, cluster_scores : ndarray of shape (k,)
        The sorted labels, and the mean width of each.
    rows, values, labels : ndarray
        The rows that were scored, their widths and their labels: all rows if `exact`, or else the sample, in which
        a row may recur and small clusters have more than their share.
    """

    score: float
    standard_error: float
    exact: bool
    clusters: np.ndarray
    cluster_scores: np.ndarray
    rows: np.ndarray
    values: np.ndarray
    labels: np.ndarray

    def __repr__(self) -> str:
        kind = "exact" if self.exact else f"estimated, standard error {self.standard_error:.2g}"
        return f"<Silhouette {self.score:.4f} ({kind}), {len(self.clusters)} clusters>"


def silhouette(
    X: Any,
    labels: Any,
    *,
    metric: Metric = "euclidean",
    sample_weight: Any = None,
    exact: bool | None = None,
    random_state: int | None = 0,
    n_threads: int | None = None,
) -> Silhouette:
    """The silhouette, exact or estimated; the result says which.

    Parameters
    ----------
    X : array of shape (n, d), or (n, n) for a precomputed metric
    labels : numbers or text, one for each row
    metric : "euclidean", "manhattan", "cosine", "precomputed", or a function of two rows
    sample_weight : whole numbers act as repeated rows
    exact : by default, exact where that is quick. False asks for the estimate, sampled within each cluster.
    """
    if exact not in (None, True, False):
        raise InputError(f"exact must be True, False or None, not {exact!r}.")
    rng = generator(random_state)
    data = Labelled.checked(X, labels, sample_weight, n_threads)
    require_two(len(data.clusters), "The silhouette")
    points = Points.merged(Space(data.rows.values, metric), data)
    if exact is None:
        exact = _exact_is_cheap(points)

    if exact:
        rows, values, error = np.arange(len(data.codes)), exact_widths(points), 0.0
        terms = values * data.weights
        rising = terms.argsort()  # Order decides the rounding.
        scores = np.bincount(data.codes[rising].clip(0), terms[rising]) / points.sizes
    else:
        rows, values, scores, error = estimate(points, rng)
    score = fsum(scores * points.sizes) / fsum(points.sizes)
    return Silhouette(score, error, bool(exact), data.clusters, scores, rows, values, data.labels[rows])


def _exact_is_cheap(points: Points) -> bool:
    if points.space.metric == "precomputed":  # It takes one look at what the user has already computed.
        return True
    pairs = len(points.leaders) ** 2
    if points.space.is_compiled:
        # Each pair is measured once, but each cluster pads its last tile.
        pairs = (pairs + TILE * len(points.sizes) * len(points.leaders)) // 2
    return pairs <= max(QUICK_WORK // points.space.pair_work, estimate_pairs(points))


def silhouette_samples(
    X: Any, labels: Any, *, metric: Metric = "euclidean", sample_weight: Any = None, n_threads: int | None = None
) -> np.ndarray:
    """The exact width of every row. The arguments are those of `silhouette`."""
    return silhouette(X, labels, metric=metric, sample_weight=sample_weight, exact=True, n_threads=n_threads).values


def silhouette_score(
    X: Any, labels: Any, *, metric: Metric = "euclidean", sample_weight: Any = None, n_threads: int | None = None
) -> float:
    """The exact mean width. The arguments are those of `silhouette`."""
    return silhouette(X, labels, metric=metric, sample_weight=sample_weight, exact=True, n_threads=n_threads).score
