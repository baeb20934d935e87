"""Where the centres start."""

from typing import Any

import numpy as np

from centroidal.arguments import generator, thread_count, whole_number
from centroidal.engine.init.coreset import (
    SearchSample,
    distinct_count,
    draw_coreset,
    sample_size,
    search_elements,
    search_sample,
)
from centroidal.engine.init.plusplus import greedy_trials
from centroidal.errors import InputError, warn_if_fewer
from centroidal.rows.base import Rows, Shaped
from centroidal.rows.checks import MAX_CENTER_ELEMENTS, as_matrix, check_values, is_sparse
from centroidal.rows.opening import opened_for_fit


def cluster_count(k: Any, rows: Shaped) -> int:
    k, n = whole_number("k (n_clusters)", k), rows.shape[0]
    if k > n:
        raise InputError(
            f"k={k} is above the number of rows (n_samples={n} should be >= n_clusters={k}). Ask for at most {n}."
        )
    if k * rows.shape[1] > MAX_CENTER_ELEMENTS:
        raise InputError(
            f"{k:,} centres of {rows.shape[1]:,} columns are dense, and above the limit of {MAX_CENTER_ELEMENTS:,} "
            "elements. Use fewer columns or fewer clusters."
        )
    return k


def given_centers(init: Any, rows: Shaped, k: int) -> np.ndarray:
    """A checked copy of centres that the user supplied, in the rows' float type."""
    given, shape = as_matrix(init.toarray() if is_sparse(init) else init, "init"), (k, rows.shape[1])
    if given.shape != shape:
        raise InputError(f"init has shape {given.shape}. Give {k} centres with the {shape[1]} columns of X.")
    if check_values(given, "init") > float(np.finfo(rows.dtype).max):
        raise InputError("init has values too large for the float32 of X. Give centres amid the data.")
    if not rows.spherical:
        return given.astype(rows.dtype)
    from centroidal.rows.sphere import unit_centers  # here, so that other fits start no later

    return unit_centers(given.astype(rows.dtype), "init")


def seed_points(sample: SearchSample, k: int, init: str, rng: np.random.Generator) -> np.ndarray:
    """The places in the sample of k seeds."""
    if init == "random":
        return np.argsort(rng.exponential(size=len(sample.weights)) / sample.weights)[:k]
    return sample.points.plus_plus(k, greedy_trials(k) if init == "k-means++" else 1, rng)


def seed(rows: Rows, sample: SearchSample, k: int, init: Any, rng: np.random.Generator) -> np.ndarray:
    """k starting centres, by a named method or from a callable."""
    if callable(init):
        return given_centers(init(rows.for_callers(), k, np.random.RandomState(rng.integers(2**32))), rows, k)
    if init == "box":
        return given_centers(rng.uniform(*rows.box(), (k, rows.shape[1])), rows, k)
    return rows.dense(sample.chosen[seed_points(sample, k, init, rng)])


def kmeans_plusplus(
    X: Any,
    n_clusters: int,
    *,
    sample_weight: Any = None,
    x_squared_norms: Any = None,
    random_state: Any = 0,
    n_local_trials: int | None = None,
    n_threads: int | None = None,
) -> tuple[np.ndarray, np.ndarray]:
    """Seeds by greedy k-means++, and their row numbers, as from scikit-learn's function of this name.

    Parameters
    ----------
    X : array-like or SciPy sparse matrix of shape (n, d)
        Of many rows, a weighted sample that keeps small far groups is drawn first.
    n_clusters : int
        With fewer distinct rows than this, each is a seed, and a `FewerClustersWarning` says so.
    sample_weight : array-like of shape (n,), optional
    x_squared_norms : array-like of shape (n,), optional
        Accepted for scikit-learn's sake, and not needed.
    random_state : int, Generator, RandomState or None
    n_local_trials : int, optional
        The candidates for each seed, of which the best is kept: about 2 + ln k by default, and 1 for plain k-means++.
    n_threads : int, optional

    Returns
    -------
    centers : ndarray of shape (n_clusters, d)
    indices : ndarray of shape (n_clusters,)
    """
    rows = opened_for_fit(X, sample_weight, thread_count(n_threads), spherical=False, ignores_missing=False)[0]
    k, rng = cluster_count(n_clusters, rows), generator(random_state)
    trials = greedy_trials(k) if n_local_trials is None else whole_number("n_local_trials", n_local_trials)
    if x_squared_norms is not None and np.shape(x_squared_norms) != rows.shape[:1]:
        raise InputError(f"The length of x_squared_norms must be the number of rows, {rows.shape[0]}. Leave it out.")
    distinct = rows.distinct()
    n_distinct = distinct_count(distinct)
    chosen, weights = draw_coreset(rows, distinct, k, sample_size(rows, n_distinct, k), rng)[2:4]
    warn_if_fewer(len(chosen), k)
    if len(chosen) > k:
        sample = search_sample(rows, chosen, weights, k, search_elements(rows, n_distinct))
        chosen = sample.chosen[sample.points.plus_plus(k, trials, rng)]
    return rows.dense(chosen), chosen.astype(np.intp)
