"""One run of Lloyd's algorithm on rows in memory, and the numbering of its clusters."""

from dataclasses import replace
from functools import cmp_to_key

import numpy as np

from centroidal.engine.lloyd.driver import lloyd, settle
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.lloyd.partition import MemoryPartition
from centroidal.engine.options import LloydOptions
from centroidal.engine.result import KMeansResult
from centroidal.rows.base import Rows

_MAX_SORT_KEYS = 4096  # `lexsort` spends kilobytes on each


def run_from(rows: Rows, centers: np.ndarray, options: LloydOptions) -> tuple[KMeansResult, bool]:
    """The result, and whether some row may be exactly as near to another centre as to its own."""
    partition = MemoryPartition(rows, centers, options.algorithm, options.max_iter + 1)
    return lloyd(partition, centers, options), partition.saw_ties


def numbered(rows: Rows, result: KMeansResult, has_ties: bool, options: LloydOptions) -> KMeansResult:
    """Number the clusters by falling weight, then by centre.

    A tied row belongs to the lower number, so numbering can move it. The run then goes on from there. That ends,
    because a pass lowers the inertia and a moved row makes an earlier cluster heavier.
    """
    while True:
        order = ranking(result.centers, result.sizes)
        if np.array_equal(order, np.arange(len(order))):
            return result
        result = reordered(result, order)
        if not has_ties or np.array_equal(result.labels, labels_of(rows, result.centers)):
            return result
        result = _resumed(rows, result, options)


def ranking(centers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    if centers.shape[1] <= _MAX_SORT_KEYS:
        return np.lexsort((*centers.T[::-1], -sizes))

    def compare(a: int, b: int) -> int:
        if sizes[a] != sizes[b]:
            return -1 if sizes[a] > sizes[b] else 1
        column = (centers[a] != centers[b]).argmax()
        return int(np.sign(centers[a, column] - centers[b, column]))

    return np.array(sorted(range(len(sizes)), key=cmp_to_key(compare)))


def reordered(result: KMeansResult, order: np.ndarray) -> KMeansResult:
    trail = result.center_history
    return replace(
        result,
        centers=result.centers[order],
        labels=np.argsort(order).astype(np.int32)[result.labels],
        sizes=result.sizes[order],
        center_history=trail and tuple(past[order] if len(past) == len(order) else past for past in trail),
    )


def _resumed(rows: Rows, result: KMeansResult, options: LloydOptions) -> KMeansResult:
    if result.n_iter >= options.max_iter:
        partition = MemoryPartition(rows, result.centers, options.algorithm, passes=1)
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
