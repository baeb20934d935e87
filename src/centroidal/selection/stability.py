"""How well each cluster survives resampling (Hennig, "Cluster-wise assessment of cluster stability", 2007).

A stable cluster need not be a separate group: one long cloud cut in two is very stable.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.arguments import generator, thread_count, whole_number
from centroidal.engine.init.breathing import local_optimum
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.plusplus import greedy_trials
from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.metrics.inputs import encode
from centroidal.rows.blas import one_blas_thread
from centroidal.rows.opening import checked_rows
from centroidal.selection.survey import SelectionSample

MAX_CLUSTERS = 256
_TOLERANCE = 2e-3
_CLEARLY_WORSE = 0.15  # of an average cluster's inertia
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
    codes = codes.astype(np.uint8)
    progress.report("resampling")
    survey = SelectionSample.of(rows, rows.distinct(), len(clusters), rng)
    survey = survey.only(np.argsort(codes[survey.chosen], kind="stable"))  # so that bounds can pass over tiles
    codes, coordinates = codes[survey.chosen].astype(np.intp), survey.laid_out(len(clusters)).points.arrays.rows

    def resample(number: int, _: int) -> np.ndarray:
        own, copies = generators[number], np.minimum(survey.copies, _MAX_COPIES)
        weights = survey.weights * own.poisson(copies) / copies
        drawn = np.flatnonzero(weights)
        if not len(drawn):
            return np.full(len(clusters), np.nan)
        return _best_overlaps(DensePoints.of(coordinates[drawn], weights[drawn]), codes[drawn], len(clusters), own)

    spans = [(number, number + 1) for number in range(n_resamples)]
    scores = np.ma.masked_invalid(threads.run(resample, spans, rows.n_threads)).mean(axis=0).filled(np.nan)
    return Stability(clusters, scores, len(survey) if survey.is_sample else None)


def _best_overlaps(points: DensePoints, codes: np.ndarray, n_clusters: int, rng: np.random.Generator) -> np.ndarray:
    """The points come in the order of their `codes`."""
    coordinates, weights, present = points.arrays.rows, points.arrays.weights[: len(points)], np.unique(codes)
    k = len(present)
    firsts, weights = codes.searchsorted(present), weights.astype(np.float64)
    spans = map(slice, firsts, [*firsts[1:], None])
    means = np.array([weights[own] @ coordinates[own] / weights[own].sum() for own in spans])
    starts = means, coordinates[points.plus_plus(k, greedy_trials(k), rng)]
    warm, fresh = (local_optimum(points, start, k, _TOLERANCE) for start in starts)
    # An unlucky start must not pass for instability. But in a close call, starting from the answer would flatter it.
    found = warm if fresh.inertia > warm.inertia * (1 + _CLEARLY_WORSE / k) else fresh
    shared = np.bincount(codes * k + found.labels, weights, n_clusters * k).reshape(n_clusters, k)[present]
    scores = np.full(n_clusters, np.nan)
    scores[present] = (shared / (shared.sum(axis=1, keepdims=True) + shared.sum(axis=0) - shared)).max(axis=1)
    return scores
