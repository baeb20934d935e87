"""RaBitQKMeans, which scores one-bit codes of 64 columns or more. It is inexact, and accepts no start."""

import numpy as np
from rabitqlib import RaBitQKMeans

from benchmarks.measure import Outcome


def passes(X: np.ndarray, start: np.ndarray, count: int) -> Outcome:
    return fit(X, len(start), niter=count)


def fit(X: np.ndarray, k: int, **options: int) -> Outcome:
    clustering = RaBitQKMeans(X.shape[1], k, min_points_per_centroid=1, **options)
    clustering.train(X)
    return Outcome(clustering.centroids, clustering.assignments, len(clustering.obj))
