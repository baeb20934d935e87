"""scikit-learn, and through `estimator` the libraries that copy its class."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.cluster import KMeans, kmeans_plusplus

from benchmarks.measure import Outcome


def passes(X: np.ndarray, start: np.ndarray, count: int, estimator: Callable[..., Any] = KMeans) -> Outcome:
    return fit(X, len(start), estimator, init=start, n_init=1, max_iter=count, tol=0)


def fit(X: np.ndarray, k: int, estimator: Callable[..., Any] = KMeans, **options: Any) -> Outcome:
    fitted = estimator(n_clusters=k, **options).fit(X)
    return Outcome(fitted.cluster_centers_, fitted.labels_, int(fitted.n_iter_))


def seed(X: np.ndarray, k: int) -> Outcome:
    return Outcome(kmeans_plusplus(X, k, random_state=0)[0])


def model(centers: np.ndarray, estimator: Callable[..., Any] = KMeans) -> Any:
    # A fit on the centres leaves them in place. Intel's class needs more rows than clusters.
    return estimator(n_clusters=len(centers), init=centers, n_init=1, max_iter=1).fit(np.repeat(centers, 2, axis=0))
