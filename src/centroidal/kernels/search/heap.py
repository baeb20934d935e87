"""One row's nearest centres so far: a max-heap on (key, label) in two arrays, so that ties go to the lower index."""

from collections.abc import Callable
from typing import Any

import numpy as np

from centroidal.kernels.runtime.compiler import inline


@inline
def _is_before(key: float, label: int, other_key: float, other_label: int) -> bool:
    return (key < other_key) | ((key == other_key) & (label < other_label))


@inline
def clear(keys: np.ndarray, labels: np.ndarray) -> None:
    """Any centres with finite keys will displace these."""
    for place in range(len(keys)):
        keys[place], labels[place] = np.inf, place


@inline
def sink(keys: np.ndarray, labels: np.ndarray, size: int, place: int, key: float, label: int) -> None:
    """Replace the entry at `place` in a heap of `size`."""
    one, at, end = np.uintp(1), np.uintp(place), np.uintp(size)
    while at + at + one < end:
        left = at + at + one
        right = min(left + one, end - one)
        child = left + np.uintp(_is_before(keys[left], labels[left], keys[right], labels[right]))
        if not _is_before(key, label, keys[child], labels[child]):
            break
        keys[at], labels[at] = keys[child], labels[child]
        at = child
    keys[at], labels[at] = key, label


@inline
def offer(keys: np.ndarray, labels: np.ndarray, key: float, label: int) -> None:
    if _is_before(key, label, keys[0], labels[0]):
        sink(keys, labels, len(keys), np.intp(0), key, label)


@inline
def sort(keys: np.ndarray, labels: np.ndarray) -> None:
    """Turn the heap into a list, nearest first."""
    for last in range(len(keys) - 1, 0, -1):
        key, label = keys[last], np.intp(labels[last])
        keys[last], labels[last] = keys[0], labels[0]
        sink(keys, labels, last, np.intp(0), key, label)


def ranker(measure: Callable[..., float]) -> Callable[..., None]:
    """The piece of a kernel that ranks the centres for a row i, whose exact squares are `measure(pairs, i, j)`."""

    @inline
    def rank(pairs: Any, i: int, bounds: np.ndarray, squares: np.ndarray, labels: np.ndarray) -> None:
        """Measure the centres of least lower `bounds`, then those that may still beat them. It spoils `bounds`."""
        clear(squares, labels)
        for j in range(len(bounds)):
            if bounds[j] < squares[0]:
                sink(squares, labels, len(squares), np.intp(0), bounds[j], j)
        for place in range(len(squares) - 1, -1, -1):
            own = np.intp(labels[place])
            bounds[own] = np.nan
            sink(squares, labels, len(squares), place, measure(pairs, i, own), own)
        for j in range(len(bounds)):
            if bounds[j] <= squares[0]:
                offer(squares, labels, measure(pairs, i, j), j)
        sort(squares, labels)

    return rank
