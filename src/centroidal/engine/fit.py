"""`kmeans`: check the input, merge identical rows, start, iterate, and keep the best run."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from centroidal.engine import apply
from centroidal.engine.line import exact_centers
from centroidal.engine.options import EFFORTS, SEEDINGS, LloydOptions, generator, one_of, thread_count, whole_number
from centroidal.engine.result import KMeansResult
from centroidal.engine.runs import numbered, run_from
from centroidal.engine.seeding import cluster_count, given_centers
from centroidal.engine.starts import starts
from centroidal.errors import FewerClustersWarning
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct

# Up to this many cells, rows are always merged and sorted, so that their order cannot change even the rounding.
_SMALL_CELLS = 1 << 18
_QUICK_PASSES, _QUICK_GAIN = 16, 3e-4


def kmeans(
    X: Any,
    k: int,
    *,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    inertia_tol: float = 0.0,
    algorithm: str = "auto",
    effort: str = "auto",
    on_empty: str = "reseed",
    random_state: Any = 0,
    n_threads: int | None = None,
    record_centers: bool = False,
) -> KMeansResult:
    """Part the rows of `X` into `k` clusters with the least weighted sum of squared distances to their centres.

    Parameters
    ----------
    X : array-like of shape (n, d)
        It is never changed. float32 stays float32; all else becomes float64.
    k : int
        With fewer distinct rows than this, each is a cluster, and a `FewerClustersWarning` says so.
    sample_weight : array-like of shape (n,), optional
        Whole numbers act as repeated rows. Rows of weight zero get a label and affect nothing.
    init : str, array-like of shape (k, d), or callable
        "k-means++" (greedy), "plain-k-means++", "random" (rows), "box" (points in the data's box), centres, which
        keep their order, or `init(X, k, random_state)`.
    n_init : int or "auto"
        How often to start afresh; the best run is kept. "auto" is 1, or 10 for "plain" with a random seeding.
    max_iter : int
        The most passes over all rows in one run.
    tol : float
        Stop when the centres' summed squared shift is at most this share of the columns' mean variance.
    inertia_tol : float
        If above zero, stop when a pass lowers the inertia by at most this share.
    algorithm : {"auto", "lloyd", "elkan"}
        How a pass is computed. It never changes the result.
    effort : {"auto", "plain", "quick", "thorough"}
        "auto" seeds, searches for a better optimum, and iterates; one column it solves exactly. "plain" only seeds
        and iterates. "quick" makes few passes, for vector indexes. "thorough" searches far longer. Given centres are
        always just iterated from.
    on_empty : {"reseed", "drop"}
        Whether a cluster that loses all its rows takes the farthest row, or goes.
    random_state : int, Generator, RandomState or None
    n_threads : int, optional
        By default as many as CPU affinity, container limits and OMP_NUM_THREADS allow. It never changes the result.
    record_centers : bool
        Keep the centres of every pass in `center_history`.
    """
    options = LloydOptions(max_iter, tol, inertia_tol, algorithm, on_empty, record_centers)
    effort = one_of("effort", effort, EFFORTS)
    n_starts = _start_count(n_init, init, effort)
    rows = DenseRows.checked(X, sample_weight, thread_count(n_threads))
    k = cluster_count(k, rows)

    is_given = not isinstance(init, str) and not callable(init)
    is_exact = not is_given and rows.values.shape[1] == 1 and effort in ("auto", "thorough")
    needs_seeds = not is_given and not is_exact
    distinct = rows.distinct() if needs_seeds or rows.values.size <= _SMALL_CELLS else None
    if is_given:
        centers = [given_centers(init, rows, k)]
    elif is_exact:
        centers = [exact_centers(rows, k)]
    else:
        assert distinct
        centers = starts(rows, distinct, k, init, effort, n_starts, generator(random_state))
        if effort == "quick":
            options = replace(options, max_iter=min(max_iter, _QUICK_PASSES), inertia_tol=max(inertia_tol, _QUICK_GAIN))
    working, groups = _merged(rows, distinct)
    del distinct

    result, has_ties = min((run_from(working, start, options) for start in centers), key=lambda run: run[0].inertia)
    if not is_given:
        result = numbered(working, result, has_ties, options)
    if is_exact:
        result = replace(result, stop_reason="exact")
    if len(result.centers) < k and (on_empty == "reseed" or result.inertia == 0):
        found = len(result.centers)
        message = f"X has only {found} distinct rows, so there are {found} clusters instead of {k}."
        warnings.warn(message, FewerClustersWarning, stacklevel=2)
    return _for_all_rows(result, rows, groups)


def _start_count(n_init: Any, init: Any, effort: str) -> int:
    if isinstance(init, str):
        one_of("init", init, SEEDINGS)
    if isinstance(n_init, str):
        one_of("n_init", n_init, ["auto"])
        return 10 if effort == "plain" else 1
    return whole_number("n_init", n_init)


def _merged(rows: DenseRows, distinct: Distinct | None) -> tuple[DenseRows, np.ndarray | None]:
    """The rows to iterate on: one weighted copy of each, where that is small or saves much.

    With them comes the place among those copies of each row of positive weight.
    """
    if distinct is None:
        return rows, None
    n, d = rows.values.shape
    count = len(distinct.leaders)
    # The copy's memory must leave room for bounds; narrow rows fit in the allowance for each row.
    share = 0.75 if d * rows.values.itemsize <= 16 else 0.2
    if count * d > _SMALL_CELLS and count > share * n:
        return rows, None
    return rows.take(distinct.leaders, distinct.weights), distinct.groups


def _for_all_rows(result: KMeansResult, rows: DenseRows, groups: np.ndarray | None) -> KMeansResult:
    labels, sizes = result.labels, result.sizes
    if groups is not None and len(groups) < len(rows.values):
        labels = apply.nearest(rows.values, result.centers, rows.n_threads)
    elif groups is not None:
        labels = labels.take(groups)
    return replace(result, labels=labels, sizes=sizes.astype(np.int64) if rows.weights is None else sizes)
