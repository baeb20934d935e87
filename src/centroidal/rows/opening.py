"""From what a user passes, with a metric and a rule for missing values, to rows of the kind that serves.

Every kind but the plain one is imported only when it is met, so that plain fits start no later for them.
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.base import Rows
from centroidal.rows.checks import as_matrix, as_rows, as_weights, check_not_tiny, check_values, is_sparse
from centroidal.rows.dense import DenseRows

NO_BLANKS = read_only(np.empty(0, np.intp))


class Blanks(NamedTuple):
    """Rows without a direction or an observed element. They join cluster 0, and move no centre."""

    rows: np.ndarray
    weight: float


def opened(X: Any, n_threads: int, spherical: bool, ignores_missing: bool) -> tuple[Rows, np.ndarray, float]:
    """The checked rows, the numbers of the blank ones, and the largest magnitude.

    A blank row has no direction, or no observed element. It is equally far from every centre.
    """
    rows: Rows
    columns = getattr(X, "columns", None)
    if is_sparse(X):
        from centroidal.rows.sparse import SparseRows, as_csr, check_nonzeros

        rows = SparseRows(as_csr(X, n_threads), None, n_threads)
        if ignores_missing and np.isnan(rows.values.data).any():
            raise InputError(
                "X is sparse and holds NaN. Missing values need a dense array: convert it with .toarray()."
            )
        peak = check_nonzeros(rows.values, n_threads)
    elif ignores_missing:
        from centroidal.rows.missing import IncompleteRows, count_observed

        rows = DenseRows(as_matrix(X, allow_missing=True), None, n_threads)
        counts, peak = count_observed(rows.values, n_threads, columns)
        if counts.min() < rows.shape[1]:
            return IncompleteRows(rows.values, None, n_threads), np.flatnonzero(counts == 0), peak
    else:
        rows = DenseRows(as_rows(X), None, n_threads)
        peak = check_values(rows.values, "X", n_threads, columns)
    if not spherical:
        return rows, NO_BLANKS, peak
    from centroidal.rows.sphere import as_directions

    values, is_zero = as_directions(rows.values, n_threads)
    return replace(rows, values=values, spherical=True), np.flatnonzero(is_zero), 1.0


def opened_for_fit(
    X: Any, sample_weight: Any, n_threads: int, spherical: bool, ignores_missing: bool
) -> tuple[Rows, Blanks, bool]:
    """Weighted rows in which the blank ones count for nothing, those blanks, and whether weights were given."""
    rows, blanks, peak = opened(X, n_threads, spherical, ignores_missing)
    check_not_tiny(peak)
    weights = given = as_weights(sample_weight, rows.shape[0])
    if len(blanks):
        weights = np.ones(rows.shape[0]) if given is None else given.copy()
        weights[blanks] = 0
        if not weights.any():
            lack = "is all zeros, and the cosine metric needs a direction" if spherical else "is all NaN"
            raise InputError(f"Every row of X{'' if given is None else ' of positive weight'} {lack}. Give others.")
    if weights is not None:
        rows = replace(rows, weights=read_only(weights))
    if hasattr(rows, "with_fill"):
        rows = rows.with_fill(getattr(X, "columns", None))
    weight = len(blanks) if given is None else np.sort(given[blanks]).sum()
    return rows, Blanks(blanks, float(weight)), given is not None


def checked_rows(X: Any, sample_weight: Any, n_threads: int) -> Rows:
    """Complete weighted rows for a measure: sparse, or a plain array."""
    if is_sparse(X):
        return opened_for_fit(X, sample_weight, n_threads, spherical=False, ignores_missing=False)[0]
    return DenseRows.checked(X, sample_weight, n_threads)
