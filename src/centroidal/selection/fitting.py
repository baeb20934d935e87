"""Clustering all rows as a choice of k recommends."""

from dataclasses import replace
from math import fsum
from typing import Any

import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.merged import MergedRows
from centroidal.engine.lloyd.numbering import number_clusters
from centroidal.engine.lloyd.predict import costs
from centroidal.engine.options import LloydOptions
from centroidal.engine.result import KMeansResult
from centroidal.rows.dense import DenseRows
from centroidal.selection.choice import Choice


def usual_weights(choice: Choice | None, n: int, weights: np.ndarray | None = None) -> np.ndarray | None:
    """The rows' weights, changed so that the far outliers count for nothing."""
    if choice is None or not len(choice.outliers):
        return weights
    weights = np.ones(n) if weights is None else weights.copy()
    weights[choice.outliers] = 0
    return weights


def fit_choice(
    X: np.ndarray,
    choice: Choice,
    effort: str,
    random_state: Any,
    n_threads: int | None,
    given: np.ndarray | None = None,
) -> KMeansResult:
    """Far outliers move no centre, but they join the nearest one, and count in the sizes and the inertia.

    The default effort goes on from the very clusters that were judged. Any other starts afresh with their k. `given`
    are the rows' own weights.
    """
    weights = usual_weights(choice, len(X), given)
    init = choice.centers if effort == "auto" else "k-means++"
    k = len(choice.centers)
    result = fit_in_memory(
        X, k, sample_weight=weights, init=init, effort=effort, random_state=random_state, n_threads=n_threads
    )
    rows = DenseRows.checked(X, weights, thread_count(n_threads))
    result = number_clusters(MergedRows(rows), _counted(result, given), has_ties=True, options=LloydOptions())
    if not len(far := choice.outliers):
        return result
    far_costs = costs(X[far], result.centers, result.labels[far]) * (1 if given is None else given[far])
    return replace(_counted(result, given), inertia=result.inertia + fsum(far_costs))


def _counted(result: KMeansResult, weights: np.ndarray | None) -> KMeansResult:
    return replace(result, sizes=np.bincount(result.labels, weights, len(result.centers)))
