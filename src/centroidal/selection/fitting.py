"""Clustering all rows as a choice of k recommends."""

from dataclasses import replace
from math import fsum
from typing import Any

import numpy as np

from centroidal.engine.apply import costs
from centroidal.engine.fit import kmeans
from centroidal.engine.options import LloydOptions, thread_count
from centroidal.engine.result import KMeansResult
from centroidal.engine.runs import numbered
from centroidal.rows.dense import DenseRows
from centroidal.selection.choice import Choice


def usual_weights(choice: Choice | None, n: int) -> np.ndarray | None:
    """Weights under which the far outliers count for nothing, or None if there are none."""
    if choice is None or not len(choice.outliers):
        return None
    weights = np.ones(n)
    weights[choice.outliers] = 0
    return weights


def fit_choice(X: np.ndarray, choice: Choice, effort: str, random_state: Any, n_threads: int | None) -> KMeansResult:
    """Far outliers move no centre, but they join the nearest one, and count in the sizes and the inertia.

    The default effort goes on from the very clusters that were judged. Any other starts afresh with their k.
    """
    weights = usual_weights(choice, len(X))
    init = choice.centers if effort == "auto" else "k-means++"
    k = len(choice.centers)
    result = kmeans(
        X, k, sample_weight=weights, init=init, effort=effort, random_state=random_state, n_threads=n_threads
    )
    rows = DenseRows.checked(X, weights, thread_count(n_threads))
    result = _counted(numbered(rows, _counted(result), has_ties=True, options=LloydOptions()))
    if weights is None:
        return result
    far = choice.outliers
    return replace(result, inertia=result.inertia + fsum(costs(X[far], result.centers, result.labels[far])))


def _counted(result: KMeansResult) -> KMeansResult:
    return replace(result, sizes=np.bincount(result.labels, minlength=len(result.centers)))
