"""Numbering clusters by falling weight, then by centre, so that equal clusterings get equal labels."""

from dataclasses import replace
from functools import cmp_to_key
from typing import Protocol

import numpy as np

from centroidal.engine.lloyd.driver import Partition, lloyd, settle
from centroidal.engine.options import LloydOptions
from centroidal.engine.result import KMeansResult

_SORT_COLUMNS = 4  # they nearly always decide


class Clusterable(Protocol):
    def partition(self, centers: np.ndarray, options: LloydOptions) -> Partition:
        """A partition for a run from `centers`."""

    def renumber(self, result: KMeansResult, order: np.ndarray, has_ties: bool, options: LloydOptions) -> bool:
        """Take note that `result` is the last run with its clusters put in `order`, and say if that moves a row."""


def number_clusters(data: Clusterable, result: KMeansResult, has_ties: bool, options: LloydOptions) -> KMeansResult:
    """A tied row belongs to the lower number, so numbering can move it. The run then goes on from there.

    That ends, because a pass lowers the inertia and a moved row makes an earlier cluster heavier.
    """
    while (order := ranking(result.centers, result.sizes)).tolist() != list(range(len(order))):
        result = reordered(result, order)
        if not data.renumber(result, order, has_ties, options):
            break
        result = _resume(data, result, options)
    return result


def ranking(centers: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    if len(set(sizes.tolist())) == len(sizes):
        return (-sizes).argsort()
    keys = np.column_stack([-sizes, centers[:, :_SORT_COLUMNS]])
    order = np.lexsort(keys.T[::-1])
    if centers.shape[1] <= _SORT_COLUMNS or np.diff(keys[order], axis=0).any(axis=1).all():
        return order

    def compare(a: int, b: int) -> int:
        if sizes[a] != sizes[b]:
            return -1 if sizes[a] > sizes[b] else 1
        column = (centers[a] != centers[b]).argmax()
        return int(np.sign(centers[a, column] - centers[b, column]))

    return np.array(sorted(order, key=cmp_to_key(compare)))


def reordered(result: KMeansResult, order: np.ndarray) -> KMeansResult:
    trail = result.center_history
    return replace(
        result,
        centers=result.centers[order],
        labels=np.argsort(order).astype(np.int32)[result.labels],
        sizes=result.sizes[order],
        center_history=trail and tuple(past[order] if len(past) == len(order) else past for past in trail),
    )


def _resume(data: Clusterable, result: KMeansResult, options: LloydOptions) -> KMeansResult:
    passes_left = options.max_iter - result.n_iter
    options = replace(options, max_iter=max(passes_left, 1))
    partition = data.partition(result.centers, options)
    if passes_left <= 0:
        centers = settle(partition, result.centers, options.on_empty)
        inertia, sizes = partition.inertia(centers), partition.weights.copy()
        return replace(result, centers=centers, labels=partition.labels, inertia=inertia, sizes=sizes)
    more = lloyd(partition, result.centers, options)
    return replace(
        more,
        n_iter=result.n_iter + more.n_iter,
        history=np.concatenate([result.history, more.history]),
        center_history=result.center_history
        and more.center_history
        and result.center_history + more.center_history[1:],
        n_distances=result.n_distances + more.n_distances,
    )
