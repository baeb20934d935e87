"""The one k-means fit, wherever the rows live: start, iterate, keep the best run, and number its clusters."""

from dataclasses import replace
from typing import Any

import numpy as np

from centroidal.arguments import generator, thread_count
from centroidal.engine.checkpoint import Checkpoint, FitState
from centroidal.engine.dataset import Dataset, MemoryDataset
from centroidal.engine.init.exact_1d import exact_centers
from centroidal.engine.init.seeding import cluster_count, given_centers
from centroidal.engine.init.starts import coreset_size, find_starts, large_coreset_size, searches_bytes
from centroidal.engine.lloyd.driver import label_only, lloyd
from centroidal.engine.lloyd.numbering import number_clusters
from centroidal.engine.options import QUICK_EFFORTS, KMeansOptions, LloydOptions
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError, warn_if_fewer
from centroidal.files import StrPath
from centroidal.rows.checks import check_start_columns


def fit(data: Dataset, k: int, options: KMeansOptions, checkpoint: StrPath | None = None) -> KMeansResult:
    """The fit writes its state to `checkpoint`, and goes on from that file if it exists."""
    if checkpoint is not None and options.record_centers:
        raise InputError("record_centers does not go with a checkpoint. Leave one of them out.")
    if hasattr(options.init, "columns"):
        check_start_columns(options.init, data.header)
    rng = None if options.has_centers else generator(options.random_state)
    data.scan(k, options)
    k, passes = cluster_count(k, data), options.for_passes()

    saver = Checkpoint(checkpoint, data, k, options)
    if (state := saver.load()) is None:
        state = _start(data, k, options, rng)
        saver.save(state)
    if state.is_trained:
        passes = replace(passes, max_iter=1)
    while state.starts:
        _run_next(data, state, passes, saver)

    assert state.best
    result = state.best if options.has_centers else number_clusters(data, state.best, state.has_ties, passes)
    if options.on_empty == "reseed" or result.inertia == 0:
        warn_if_fewer(len(result.centers), k)
    return _complete(data, result, state.exact_inertia is not None)


def fit_in_memory(
    X: Any, k: int, *, sample_weight: Any = None, n_threads: int | None = None, **options: Any
) -> KMeansResult:
    """`kmeans` for the package's own use, on rows that are known to be at hand."""
    return fit(MemoryDataset(X, sample_weight, thread_count(n_threads)), k, KMeansOptions(**options))


def _start(data: Dataset, k: int, options: KMeansOptions, rng: np.random.Generator | None) -> FitState:
    if rng is None:
        return FitState([given_centers(options.init, data, k)])
    if options.solves_exactly(data):
        column, is_whole = data.column(k, rng)
        centers, inertia = exact_centers(column, k)
        return FitState([centers], is_trained=is_whole, exact_inertia=inertia if is_whole else None)
    init, effort, n_distinct = options.init, options.effort, data.n_distinct
    if effort in QUICK_EFFORTS:
        from centroidal.engine.init.quick import train, training_size  # here, so that other fits start no later

        size = training_size(data, k, options)
        if size and (trained := train(*data.coreset(k, size, rng), n_distinct, k, options, rng)):
            return FitState(trained, is_trained=True)
    size = coreset_size(data, n_distinct, k, init, effort)
    if searches_bytes(data, n_distinct, k, init, effort):
        from centroidal.engine.init.wide.search import search_on_bytes

        rows, coreset = data.coreset(k, large_coreset_size(k), rng)
        if starts := search_on_bytes(rows, coreset.leaders, coreset.weights, k, options, rng):
            return FitState(starts)
        if size != large_coreset_size(k):
            del rows, coreset  # The next draw needs their memory.
            rows, coreset = data.coreset(k, size, rng)
    else:
        rows, coreset = data.coreset(k, size, rng)
    return FitState(find_starts(rows, coreset, n_distinct, k, init, effort, options.n_starts, rng))


def _run_next(data: Dataset, state: FitState, options: LloydOptions, saver: Checkpoint) -> None:
    """Take the first of the starts to its end."""
    centers, history = state.run.get("centers", state.starts[0]), state.run.get("history", np.empty(0)).tolist()
    partition = data.partition(centers, options)
    if state.is_trained:
        result = label_only(partition, centers, options)
        if state.exact_inertia is not None and result.centers is centers:  # the same bits, however rows are stored
            result = replace(result, inertia=state.exact_inertia, history=np.array([state.exact_inertia]))
    else:
        result = lloyd(partition, centers, options, history, saver.follow(partition, state))
    if state.best is None or result.inertia < state.best.inertia:
        state.best, state.has_ties = result, partition.saw_ties
    state.starts, state.run = state.starts[1:], {}
    saver.save(state)


def _complete(data: Dataset, result: KMeansResult, is_exact: bool) -> KMeansResult:
    """Label all rows. Blank ones join cluster 0: at a cost of 1 without a direction, and of 0 without a value."""
    sizes, cost = result.sizes.copy(), data.blank_weight if data.spherical else 0.0
    sizes[0] += data.blank_weight
    return replace(
        result,
        labels=data.labels(result),
        sizes=sizes if data.is_weighted else sizes.astype(np.int64),
        inertia=result.inertia + cost,
        history=result.history + cost,
        stop_reason="exact" if is_exact else result.stop_reason,
    )
