"""Centroidal."""

from typing import Any

import numpy as np

import centroidal as ct
from benchmarks.measure import Outcome
from centroidal.engine.init.seeding import seed_centers


def passes(X: np.ndarray, start: np.ndarray, count: int, **options: Any) -> Outcome:
    return fit(X, len(start), init=start, max_iter=count, tol=0, **options)


def fit(X: np.ndarray, k: int, **options: Any) -> Outcome:
    result = ct.kmeans(X, k, **options)
    return Outcome(result.centers, result.labels, result.n_iter)


def seed(X: np.ndarray, k: int) -> Outcome:
    return Outcome(seed_centers(X, k, random_state=0))


def model(centers: np.ndarray) -> Any:
    return ct.KMeans.from_centers(centers)
