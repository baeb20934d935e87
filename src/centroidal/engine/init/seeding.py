"""Where the centres start."""

from typing import Any

import numpy as np

from centroidal.arguments import whole_number
from centroidal.engine.init.coreset import SearchSample
from centroidal.engine.init.plusplus import greedy_trials
from centroidal.errors import InputError
from centroidal.rows.base import Rows, Shaped
from centroidal.rows.checks import MAX_CENTER_ELEMENTS, as_matrix, check_values, is_sparse


def cluster_count(k: Any, rows: Shaped) -> int:
    k, n = whole_number("k (n_clusters)", k), rows.shape[0]
    if k > n:
        raise InputError(f"k={k} is above the number of rows (n_samples={n}). Ask for at most {n} clusters.")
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
