"""One run of Lloyd's algorithm on dense rows, and the numbering of its clusters."""

from dataclasses import replace

import numpy as np

from centroidal.engine import apply
from centroidal.engine.lloyd import lloyd, settle
from centroidal.engine.options import LloydOptions
from centroidal.engine.partition import DensePartition
from centroidal.engine.result import KMeansResult
from centroidal.rows.dense import DenseRows


def run_from(rows: DenseRows, centers: np.ndarray, options: LloydOptions) -> tuple[KMeansResult, bool]:
    """The result, and whether some row may be exactly as near to another centre as to its own."""
    partition = DensePartition(rows, centers, options.algorithm, options.max_iter + 1)
    return lloyd(partition, centers, options), partition.saw_ties


def numbered(rows: DenseRows, result: KMeansResult, has_ties: bool, options: LloydOptions) -> KMeansResult:
    """Number the clusters by falling weight, then by centre.

    A tied row belongs to the lower number, so numbering can move it. The run then goes on from there. That ends,
    because a pass lowers the inertia and a moved row makes an earlier cluster heavier.
    """
    while True:
        order = np.lexsort((*result.centers.T[::-1], -result.sizes))
        if np.array_equal(order, np.arange(len(order))):
            return result
        result = _reordered(result, order)
        if not has_ties or np.array_equal(result.labels, apply.nearest(rows.values, result.centers, rows.n_threads)):
            return result
        result = _resumed(rows, result, options)


def _reordered(result: KMeansResult, order: np.ndarray) -> KMeansResult:
    trail = result.center_history
    return replace(
        result,
        centers=result.centers[order],
        labels=np.argsort(order).astype(np.int32)[result.labels],
        sizes=result.sizes[order],
        center_history=trail and tuple(past[order] if len(past) == len(order) else past for past in trail),
    )


def _resumed(rows: DenseRows, result: KMeansResult, options: LloydOptions) -> KMeansResult:
    if result.n_iter >= options.max_iter:
        partition = DensePartition(rows, result.centers, options.algorithm, passes=1)
        centers = settle(partition, result.centers, options.on_empty)
        inertia = partition.inertia(centers)
        return replace(
            result, centers=centers, labels=partition.labels, inertia=inertia, sizes=partition.weights.copy()
        )
    more, _ = run_from(rows, result.centers, replace(options, max_iter=options.max_iter - result.n_iter))
    return replace(
        more,
        n_iter=result.n_iter + more.n_iter,
        history=np.concatenate([result.history, more.history]),
        center_history=result.center_history
        and more.center_history
        and result.center_history + more.center_history[1:],
        n_distances=result.n_distances + more.n_distances,
    )
