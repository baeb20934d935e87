"""Centroidal."""

from typing import Any

import numpy as np

import centroidal as ct
from benchmarks.measure import Outcome
from centroidal.arguments import generator, thread_count
from centroidal.engine.init import seeding
from centroidal.engine.init.coreset import draw_sample
from centroidal.rows.dense import DenseRows


def passes(X: np.ndarray, start: np.ndarray, count: int, **options: Any) -> Outcome:
    return fit(X, len(start), init=start, max_iter=count, tol=0, **options)


def fit(X: np.ndarray, k: int, **options: Any) -> Outcome:
    result = ct.kmeans(X, k, **options)
    return Outcome(result.centers, result.labels, result.n_iter)


def seed(X: np.ndarray, k: int) -> Outcome:
    """The steps of a plain fit before its first pass."""
    rows, rng = DenseRows.checked(X, None, thread_count(None)), generator(0)
    return Outcome(seeding.seed(rows, draw_sample(rows, rows.distinct(), k, rng), k, "k-means++", rng))


def model(centers: np.ndarray) -> Any:
    return ct.KMeans.from_centers(centers)
