"""`kmeans`: check the input, merge identical rows, start, iterate, and keep the best run."""

from dataclasses import replace
from math import prod
from typing import Any, TypeVar

import numpy as np

from centroidal.arguments import generator, one_of, thread_count, whole_number
from centroidal.engine.init.exact_1d import exact_centers
from centroidal.engine.init.seeding import cluster_count, given_centers
from centroidal.engine.init.starts import starts
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.lloyd.numbering import numbered, run_from
from centroidal.engine.options import EFFORTS, SEEDINGS, LloydOptions, geometry, gives_centers
from centroidal.engine.result import KMeansResult
from centroidal.engine.shortfall import warn_if_fewer
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct
from centroidal.rows.opening import opened_for_fit

Kind = TypeVar("Kind", bound=Rows)

# Up to this many cells, rows are always merged and sorted, so that their order cannot change even the rounding.
_SMALL_ELEMENTS = 1 << 18
_QUICK_PASSES, _QUICK_GAIN = 12, 3e-4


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
    metric: str = "euclidean",
    missing: str = "error",
    on_empty: str = "reseed",
    random_state: Any = 0,
    n_threads: int | None = None,
    record_centers: bool = False,
) -> KMeansResult:
    """Part the rows of `X` into `k` clusters with the least weighted sum of squared distances to their centres.

    Parameters
    ----------
    X : array-like or SciPy sparse matrix of shape (n, d)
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
    metric : {"euclidean", "cosine"}
        With "cosine" only a row's direction counts, centres have length 1, and the inertia sums 1 - cosine.
    missing : {"error", "ignore"}
        With "ignore" NaN marks a gap, and distances and means are taken over the observed cells.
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
    n_starts = start_count(n_init, init, effort)
    rows, blanks, weights = opened_for_fit(X, sample_weight, thread_count(n_threads), *geometry(metric, missing))
    k = cluster_count(k, rows)

    is_given = gives_centers(init)
    is_exact = not is_given and rows.shape[1] == 1 and not rows.spherical and effort in ("auto", "thorough")
    needs_seeds = not is_given and not is_exact
    distinct = rows.distinct() if needs_seeds or prod(rows.shape) <= _SMALL_ELEMENTS else None
    if is_given:
        centers = [given_centers(init, rows, k)]
    elif is_exact:
        centers = [exact_centers(_as_dense(rows), k)]
    else:
        assert distinct
        centers = starts(rows, distinct, k, init, effort, n_starts, generator(random_state))
        if effort == "quick":
            options = quickened(options)
    working, groups = merged(rows, distinct)
    del distinct

    result, has_ties = min((run_from(working, start, options) for start in centers), key=lambda run: run[0].inertia)
    if not is_given:
        result = numbered(working, result, has_ties, options)
    if is_exact:
        result = replace(result, stop_reason="exact")
    if on_empty == "reseed" or result.inertia == 0:
        warn_if_fewer(len(result.centers), k)
    return _with_blanks(for_all_rows(result, rows, groups), blanks, weights, rows.spherical)


def quickened(options: LloydOptions) -> LloydOptions:
    """The options of the passes that follow a "quick" start."""
    max_iter, inertia_tol = min(options.max_iter, _QUICK_PASSES), max(options.inertia_tol, _QUICK_GAIN)
    return replace(options, max_iter=max_iter, inertia_tol=inertia_tol)


def _as_dense(column: Rows) -> DenseRows:
    if isinstance(column, DenseRows):
        return column
    return DenseRows(column.dense(np.arange(column.shape[0])), column.weights)


def start_count(n_init: Any, init: Any, effort: str) -> int:
    if isinstance(init, str):
        one_of("init", init, SEEDINGS)
    if isinstance(n_init, str):
        one_of("n_init", n_init, ["auto"])
        return 10 if effort == "plain" else 1
    return whole_number("n_init", n_init)


def merged(rows: Kind, distinct: Distinct | None) -> tuple[Kind, np.ndarray | None]:
    """The rows to iterate on: one weighted copy of each, where that is small or saves much.

    With them comes the place among those copies of each row of positive weight.
    """
    if distinct is None:
        return rows, None
    n, d = rows.shape
    count = len(distinct.leaders)
    # The copy's memory must leave room for bounds; narrow rows fit in the allowance for each row.
    share = 0.75 if d * rows.dtype.itemsize <= 16 else 0.2
    if count * d > _SMALL_ELEMENTS and count > share * n:
        return rows, None
    return rows.take(distinct.leaders, distinct.weights), distinct.groups


def for_all_rows(result: KMeansResult, rows: Rows, groups: np.ndarray | None) -> KMeansResult:
    labels = result.labels
    if groups is not None and len(groups) < rows.shape[0]:
        labels = labels_of(rows, result.centers)
    elif groups is not None:
        labels = labels.take(groups)
    return replace(result, labels=labels, sizes=result.sizes.astype(np.int64) if rows.weights is None else result.sizes)


def _with_blanks(result: KMeansResult, blanks: np.ndarray, weights: np.ndarray | None, spherical: bool) -> KMeansResult:
    """Count the rows that are equally far from all centres: at 1 without a direction, at 0 without a cell."""
    if not len(blanks):
        return result
    weight = float(len(blanks) if weights is None else np.sort(weights[blanks]).sum())
    result.labels[blanks] = 0
    result.sizes[0] += weight
    sizes, cost = result.sizes.astype(np.int64 if weights is None else np.float64), weight if spherical else 0.0
    return replace(result, sizes=sizes, inertia=result.inertia + cost, history=result.history + cost)
