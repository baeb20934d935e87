"""FAISS. Its training gives no labels, so a search follows, as the last assignment does in the others."""

from types import SimpleNamespace
from typing import Any

import faiss
import numpy as np

from benchmarks.measure import Outcome


def passes(X: np.ndarray, start: np.ndarray, count: int, pruned: bool = False) -> Outcome:
    """With `pruned`, FAISS's own SuperKMeans: inexact, from a start of its own, for 32 columns or more."""
    trainer = faiss.SuperKmeans if pruned else faiss.Kmeans
    clustering = trainer(X.shape[1], len(start), niter=count, max_points_per_centroid=len(X))
    return _train(clustering, X, init_centroids=None if pruned else start)


def fit(X: np.ndarray, k: int, **options: int) -> Outcome:
    return _train(faiss.Kmeans(X.shape[1], k, **options), X)


def model(centers: np.ndarray) -> SimpleNamespace:
    index = faiss.IndexFlatL2(centers.shape[1])
    index.add(centers)
    return SimpleNamespace(predict=lambda X: index.search(X, 1)[1].ravel())


def _train(clustering: faiss.Kmeans, X: np.ndarray, **options: Any) -> Outcome:
    clustering.train(X, **options)
    return Outcome(clustering.centroids, clustering.assign(X)[1], len(clustering.obj))
