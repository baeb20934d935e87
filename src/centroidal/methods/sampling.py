"""Weights as numbers of copies, for methods that take no weights or only so many rows."""

import numpy as np

from centroidal.engine.lloyd.numbering import ranking

_RESOLUTION = 16  # copies of an average row, when weights are not whole
_MAX_ROWS, _MIN_ROWS = 10_000, 2_000
_ROWS_OF_RARE_GROUP = 50
_SLAB_ELEMENTS = 1 << 20
_PAIR_WORK = 2e9  # multiply-adds


def are_whole(weights: np.ndarray) -> bool:
    return bool((weights == np.floor(weights)).all())


def copies(weights: np.ndarray, most: int) -> np.ndarray:
    """Whole weights themselves, if their sum is at most `most`. Otherwise a systematic sample in their proportions.

    Give the weights of distinct rows: their order depends on content alone, so the sample does too.
    """
    total = weights.sum()
    size = min(most, total if are_whole(weights) else _RESOLUTION * len(weights))
    return np.diff(np.floor(weights.cumsum() * (size / total) + 0.5), prepend=0).astype(np.intp)


def stratified(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, weights and labels of a sample in which a rare cluster has enough rows, and no more than its weight."""
    if len(points) <= most:
        return points, weights, labels
    drawn = copies(weights, most)
    for rare in np.flatnonzero(np.bincount(labels, drawn) < _ROWS_OF_RARE_GROUP):
        drawn[labels == rare] = copies(weights[labels == rare], _ROWS_OF_RARE_GROUP)
    kept, shares = drawn > 0, np.bincount(labels, weights) / np.bincount(labels, drawn)
    return points[kept], drawn[kept] * shares[labels[kept]], labels[kept]


def most_rows_for_pairs(columns: int) -> int:
    """How many rows a method may take that measures every pair of them."""
    return int(np.clip(np.sqrt(2 * _PAIR_WORK / columns), _MIN_ROWS, _MAX_ROWS))


def numbering(labels: np.ndarray, weights: np.ndarray | None, places: np.ndarray) -> np.ndarray:
    """The clusters by falling weight, then by `places`, which holds a row for each. Noise is not among them."""
    return ranking(places, np.bincount(labels + 1, weights, len(places) + 1)[1:])


def slabs(n: int, width: int, elements: int = _SLAB_ELEMENTS) -> list[slice]:
    """`n` rows in pieces of bounded size, if each row takes `width` elements."""
    size = max(1, elements // width)
    return [slice(start, start + size) for start in range(0, n, size)]
