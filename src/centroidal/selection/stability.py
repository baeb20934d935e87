"""How well each cluster survives resampling (Hennig, "Cluster-wise assessment of cluster stability", 2007).

A stable cluster need not be a separate group: one long cloud cut in two is very stable.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.arguments import generator, thread_count, whole_number
from centroidal.engine.init.breathing import SearchBudget, breathing_search, local_optimum
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.plusplus import greedy_trials
from centroidal.engine.init.starts import suits_bytes
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.options import KMeansOptions
from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.metrics.inputs import encode
from centroidal.rows.blas import one_blas_thread
from centroidal.rows.dense import DenseRows
from centroidal.rows.labelled import order_by_label
from centroidal.rows.opening import checked_rows
from centroidal.selection.survey import SelectionSample

MAX_CLUSTERS = 256
_TOLERANCE = 2e-3
_CLEAR_GAIN = 0.3  # of an average cluster's inertia
# A refit ends at its first cycle without such a gain or, while it has done less than this work, after this many.
_FAILURES, _LEAST_WORK = 12, 3e8
_MAX_COPIES = 1e12  # the Poisson generator has a limit, and beyond this a resample changes nothing


@dataclass(frozen=True, eq=False)
class Stability:
    """
    Attributes
    ----------
    clusters : ndarray of shape (k,)
        The distinct labels, sorted.
    scores : ndarray of shape (k,)
        Each cluster's mean Jaccard overlap with its best match in a resample's clustering, from 0 to 1. NaN for a
        cluster that was in no resample.
    sample_rows : int or None
        The size of the sample that was resampled, or None if that was all rows.
    """

    clusters: np.ndarray
    scores: np.ndarray
    sample_rows: int | None


@one_blas_thread()
def stability(
    X: Any,
    labels: Any,
    *,
    sample_weight: Any = None,
    n_resamples: int = 20,
    random_state: Any = 0,
    n_threads: int | None = None,
) -> Stability:
    """Cluster bootstrap resamples of `X` into as many clusters as `labels` has, and see which clusters come back."""
    rows, rng = checked_rows(X, sample_weight, thread_count(n_threads)), generator(random_state)
    generators = rng.spawn(whole_number("n_resamples", n_resamples))
    clusters, codes = encode(labels, "labels", rows.shape[0])
    if len(clusters) > MAX_CLUSTERS:
        raise InputError(f"There are {len(clusters):,} clusters, and the limit for stability is {MAX_CLUSTERS}.")
    survey = SelectionSample.of(rows, rows.distinct(), len(clusters), rng)
    survey = survey.only(order_by_label(codes[survey.chosen], len(clusters)))  # so that bounds can pass over tiles
    codes, coordinates = codes[survey.chosen].astype(np.intp), survey.laid_out(len(clusters)).points.arrays.rows
    copies = np.minimum(survey.copies, _MAX_COPIES)

    def resample(own: np.random.Generator) -> np.ndarray:
        weights = survey.weights * own.poisson(copies) / copies
        drawn = np.flatnonzero(weights)
        if not len(drawn):
            return np.full(len(clusters), np.nan)
        resampled = DenseRows(read_only(coordinates[drawn]), weights[drawn], n_threads=1)
        return _best_overlaps(resampled, codes[drawn], len(clusters), own)

    with progress.within("resampling"):
        scores = np.ma.masked_invalid(threads.each(resample, generators, rows.n_threads)).mean(axis=0).filled(np.nan)
    return Stability(clusters, scores, len(survey) if survey.is_sample else None)


def _refit(rows: DenseRows, k: int, rng: np.random.Generator) -> np.ndarray:
    """Labels from a brief search, which keeps an unlucky start from passing for instability.

    It never starts from the given clusters: among many near optima it would stay in theirs, and flatter them.
    """
    assert rows.weights is not None
    if suits_bytes(rows, k, "k-means++"):
        from centroidal.engine.init.wide.search import search_on_bytes  # here, so that narrow fits start no later

        everyone = np.arange(rows.shape[0], dtype=np.int32)
        if starts := search_on_bytes(rows, everyone, rows.weights, k, KMeansOptions(), rng):
            return labels_of(rows, starts[0])
    points = DensePoints.of(rows.values, rows.weights)
    first = local_optimum(points, points.at(points.plus_plus(k, greedy_trials(k), rng)), k, _TOLERANCE)
    return breathing_search(first, SearchBudget(np.inf, _FAILURES, _CLEAR_GAIN / k, 1, _LEAST_WORK), rng).labels


def _best_overlaps(rows: DenseRows, codes: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    present = np.unique(codes)
    k = len(present)
    shared = np.bincount(codes * k + _refit(rows, k, rng), rows.weights, n_clusters * k).reshape(n_clusters, k)[present]
    scores = np.full(n_clusters, np.nan)
    scores[present] = (shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)).max(axis=1)
    return scores
