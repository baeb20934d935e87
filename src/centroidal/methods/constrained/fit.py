"""K-means under limits, links and known labels: several starts of the one driver, with a constrained pass.

Labels obey the constraints, so a row's label need not be its nearest centre.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from centroidal import progress
from centroidal.arguments import generator, one_of, thread_count, whole_number
from centroidal.engine.fit import fit_in_memory
from centroidal.engine.init.seeding import cluster_count, given_centers
from centroidal.engine.init.starts import starts
from centroidal.engine.lloyd import predict
from centroidal.engine.lloyd.driver import lloyd
from centroidal.engine.options import SEEDINGS, LloydOptions, gives_centers
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.methods.constrained.constraints import (
    UNKNOWN,
    ConstraintError,
    Constraints,
    gathered,
    known_clusters,
    row_pairs,
    size_limits,
    weight_limits,
)
from centroidal.methods.constrained.partition import ConstrainedPartition
from centroidal.methods.constrained.transport import Transport
from centroidal.methods.dissimilarity import Dissimilarity
from centroidal.rows.dense import DenseRows

MAX_CLUSTERS = 5_000  # each pair of clusters has a heap
MAX_WEIGHED_ELEMENTS = 20_000_000  # rows times clusters under limits on weight, whose search holds several such tables
_MAX_STARTS = 16
_WORK_OF_STARTS = 2.8e8  # multiply-adds in one pass of each
_WORK_OF_WEIGHING = 16  # how many times dearer a pass is under limits on weight
_SCREENING_TOL = 1e-4
_SMALL_ELEMENTS = 1 << 22  # up to here rows are put in order, so that theirs cannot even break a tie


def constrained_kmeans(
    X: Any,
    k: int,
    *,
    sample_weight: Any = None,
    size_min: Any = None,
    size_max: Any = None,
    weight_min: Any = None,
    weight_max: Any = None,
    must_link: Any = None,
    cannot_link: Any = None,
    known_labels: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-6,
    random_state: Any = 0,
    n_threads: int | None = None,
) -> KMeansResult:
    """As `kmeans`, under the constraints that `ConstrainedKMeans` describes."""
    options = LloydOptions(max_iter, tol)
    rows = DenseRows.checked(X, sample_weight, thread_count(n_threads))
    (n, d), k = rows.values.shape, cluster_count(k, rows)
    limits, known = size_limits(size_min, size_max, n, k), known_clusters(known_labels, n, k)
    must, cannot = row_pairs("must_link", must_link, n), row_pairs("cannot_link", cannot_link, n)
    by_weight = weight_limits(weight_min, weight_max, rows.weights, k)
    has_units = bool(len(must) or len(cannot) or known.max() != UNKNOWN or by_weight is not None)
    if size_min is None and size_max is None and not has_units:
        usual = {"init": init, "n_init": n_init, "max_iter": max_iter, "tol": tol, "random_state": random_state}
        return fit_in_memory(rows.values, k, sample_weight=rows.weights, n_threads=n_threads, **usual)
    if k > MAX_CLUSTERS:
        raise InputError(f"With constraints, the limit is {MAX_CLUSTERS:,} clusters, not {k:,}. Split the data first.")
    if by_weight is not None and n * k > MAX_WEIGHED_ELEMENTS:
        raise ConstraintError(
            f"With $weight_min or $weight_max, the limit on rows times clusters is {MAX_WEIGHED_ELEMENTS:,}, and there "
            f"are {n * k:,}. Split the data first."
        )
    if isinstance(n_init, str):
        one_of("n_init", n_init, ["auto"])
        work = n * k * (d + k + 8) * (1 if by_weight is None else _WORK_OF_WEIGHING)
        n_init = int(np.clip(_WORK_OF_STARTS / work, 2, _MAX_STARTS))
    n_init = whole_number("n_init", n_init)

    names = np.arange(n)
    if has_units or n * d <= _SMALL_ELEMENTS:
        weights = np.ones(n) if rows.weights is None else rows.weights
        names = np.lexsort((known, weights, replace(rows, weights=None).distinct().groups))
        rows = rows.take(names, None if rows.weights is None else weights[names])
    constraints = gathered(limits, must, cannot, known, names, rows.weights, by_weight)

    is_given = gives_centers(init)
    seeds = (
        [given_centers(init, rows, k)] if is_given else _seeds(rows, constraints, init, n_init, generator(random_state))
    )
    result = _best_run(rows, constraints, seeds, options)
    labels = np.empty_like(result.labels)
    labels[names] = result.labels
    result = replace(result, labels=labels, sizes=np.bincount(labels) if rows.weights is None else result.sizes)
    return result if is_given else _numbered(result, constraints)


def limited_labels(X: Any, centers: np.ndarray, size_min: Any, size_max: Any, n_threads: int | None) -> np.ndarray:
    """The labels of least inertia about `centers` that keep to the limits. A cluster may get no row."""
    rows, k = DenseRows.checked(X, None, thread_count(n_threads)), len(centers)
    space, transport = Dissimilarity(rows.values, "squared", rows.n_threads), Transport(len(rows.values), k)
    limits = size_limits(size_min, size_max, len(rows.values), k, least=0)
    transport.solve(lambda items: space.table(centers.astype(np.float64), items), limits)
    return transport.labels


def _seeds(
    rows: DenseRows, constraints: Constraints, init: Any, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """The best unconstrained centres first, then plain seedings."""
    if isinstance(init, str):
        one_of("init", init, SEEDINGS)
    distinct, k = rows.distinct(), constraints.graph.limits.shape[1]
    seeds = starts(rows, distinct, k, init, "auto", 1, rng)
    if count > 1:
        seeds += starts(rows, distinct, k, init, "plain", count - 1, rng)
    return [
        _matched(rows, constraints, centers[np.arange(k) % len(centers)], turn) for turn, centers in enumerate(seeds)
    ]


def _matched(rows: DenseRows, constraints: Constraints, centers: np.ndarray, turn: int) -> np.ndarray:
    """Give each cluster the centre that suits its known rows and its limits. On odd turns known rows replace it."""
    limits, k = constraints.graph.limits, len(centers)
    known_labels = constraints.known_labels[constraints.units]
    if (constraints.all_limits == constraints.all_limits[:, :1]).all() and (known_labels == UNKNOWN).all():
        return centers
    labels = predict.nearest(rows.values, centers, rows.n_threads)
    misfits = _misfits(np.bincount(labels, minlength=k), limits)
    if constraints.weight_limits is not None:
        misfits += _misfits(np.bincount(labels, rows.weights, k), constraints.weight_limits)
    means = {}
    for c in np.unique(known_labels[known_labels != UNKNOWN]):
        means[c] = rows.values[constraints.members[known_labels == c]].mean(axis=0, dtype=np.float64)
        squares = np.square(centers - means[c]).sum(axis=1)
        misfits[c] += squares / (squares.mean() or 1.0)
    centers = centers[linear_sum_assignment(misfits)[1]]
    if turn % 2:
        for c, mean in means.items():
            centers[c] = mean
    return centers


def _misfits(sizes: np.ndarray, limits: np.ndarray) -> np.ndarray:
    """For each cluster's limits, how badly each of the sizes breaks them."""
    return np.square((sizes[:, None] - sizes[:, None].clip(*limits)) / sizes.sum()).T


def _best_run(
    rows: DenseRows, constraints: Constraints, seeds: list[np.ndarray], options: LloydOptions
) -> KMeansResult:
    """Threads share out the starts, which stop early. The best then goes on."""
    # Impossible constraints are found out here, once.
    unit_labels = ConstrainedPartition(rows, seeds[0], constraints).unit_labels
    if len(seeds) == 1:
        return lloyd(ConstrainedPartition(rows, seeds[0], constraints, unit_labels), seeds[0], options)
    alone, rough = replace(rows, n_threads=1), replace(options, tol=max(options.tol, _SCREENING_TOL))

    def run(number: int) -> KMeansResult:
        progress.report("restarts", number, len(seeds))
        return lloyd(ConstrainedPartition(alone, seeds[number], constraints, unit_labels), seeds[number], rough)

    results = threads.each(run, range(len(seeds)), rows.n_threads)
    best = min(results, key=lambda result: result.inertia)
    if best.stop_reason != "shift" or rough == options or best.n_iter == options.max_iter:
        return best
    partition = ConstrainedPartition(
        rows, best.centers, constraints, best.labels[constraints.members[constraints.firsts]]
    )
    more = lloyd(partition, best.centers, replace(options, max_iter=options.max_iter - best.n_iter))
    return replace(more, n_iter=best.n_iter + more.n_iter, history=np.append(best.history, more.history))


def _numbered(result: KMeansResult, constraints: Constraints) -> KMeansResult:
    """By falling weight, then by centre, among clusters with the same limits. One with known rows keeps its number."""
    numbers = np.arange(len(result.centers))
    kinds = (*constraints.all_limits, np.where(np.isin(numbers, constraints.known_labels), numbers, UNKNOWN))
    order = np.empty_like(numbers)
    order[np.lexsort(kinds)] = np.lexsort((*result.centers.T[::-1], -result.sizes, *kinds))
    labels = order.argsort().astype(np.int32)[result.labels]
    return replace(result, centers=result.centers[order], labels=labels, sizes=result.sizes[order])
