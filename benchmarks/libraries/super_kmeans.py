"""SuperKMeans. Its pruning is inexact, and it accepts no start."""

from typing import Any

import numpy as np
from superkmeans import SuperKMeans

from benchmarks.measure import Outcome


def passes(X: np.ndarray, start: np.ndarray, count: int, **options: Any) -> Outcome:
    every_row = {"hierarchical": False, "sampling_fraction": 1.0, "max_points_per_cluster": len(X)}
    return fit(X, len(start), iters=count, early_termination=False, **every_row, **options)


def fit(X: np.ndarray, k: int, **options: Any) -> Outcome:
    clustering = SuperKMeans(k, X.shape[1], **options)
    centers = clustering.train(X)
    labels = clustering.assign_training_points(X, centers)  # Its faster way to label the rows it trained on.
    return Outcome(centers, labels, None if clustering.hierarchical_ else len(clustering.iteration_stats))
