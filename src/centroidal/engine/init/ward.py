"""What it costs to do without a centre, by Ward's rule for joining two clusters."""

from math import ceil

import numpy as np

from centroidal.engine.lloyd import predict
from centroidal.engine.lloyd.search import search_dense

_MAX_CANDIDATES = 256
_NEIGHBORS = 8
_LAST_ROUND = 1 / 16  # of k, in merges. Each round before it makes half of those that are left.


def _rises(squares: np.ndarray, weights: np.ndarray, others: np.ndarray) -> np.ndarray:
    together = weights + others
    return squares * (weights * others / np.where(together > 0, together, 1.0))


def cheapest_merge(centers: np.ndarray, weights: np.ndarray, n_threads: int) -> tuple[int, int, float]:
    """Of two or more clusters: one of the lightest, the one that it should join, and the rise in inertia."""
    light = np.argsort(weights, kind="stable")[:_MAX_CANDIDATES]
    squares = np.square(predict.distances(centers, centers[light], n_threads), dtype=np.float64)
    rises = _rises(squares, weights[:, None], weights[light])
    rises[light, np.arange(len(light))] = np.inf
    place, into = np.unravel_index(rises.T.argmin(), rises.T.shape)
    return int(light[place]), int(into), float(rises[into, place])


def merge_down(centers: np.ndarray, weights: np.ndarray, k: int, n_threads: int) -> np.ndarray:
    """Merge clusters until k are left, and return each one's new number. The first k `centers` become theirs.

    A round makes many of the cheapest merges among near neighbours, so no table of all distances is needed.
    """
    numbers, weights = np.arange(len(centers), dtype=np.int32), weights.copy()
    while (count := len(weights)) > k:
        own = np.arange(count)
        squares, near, _ = search_dense(centers[:count], centers[:count], min(_NEIGHBORS + 1, count), n_threads)
        rises = np.where(near == own[:, None], np.inf, _rises(squares, weights[:, None], weights[near]))
        best = rises.argmin(axis=1)
        wanted = min(count - k, max((count - k) // 2, ceil(_LAST_ROUND * k)))
        cheapest = rises[own, best].argsort(kind="stable")[: 2 * wanted]  # A pair may be listed from both sides.
        into = _merge(centers, weights, cheapest, near[cheapest, best[cheapest]], wanted)
        kept = np.flatnonzero(into == own)
        numbers = (np.cumsum(into == own, dtype=np.int32) - 1)[into][numbers]
        centers[: len(kept)], weights = centers[kept], weights[kept]
    return numbers


def _merge(centers: np.ndarray, weights: np.ndarray, these: np.ndarray, those: np.ndarray, most: int) -> np.ndarray:
    """Merge up to `most` of the pairs, in order, and return the cluster that each went into, or its own number.

    A merge changes the price of the next. So a cluster leaves only if none has joined it, and joins only a heavier one.
    """
    is_lighter = (weights[these] < weights[those]) | ((weights[these] == weights[those]) & (these > those))
    light, heavy = np.where(is_lighter, these, those), np.where(is_lighter, those, these)
    into, has_grown = list(range(len(weights))), set()
    for a, b in zip(light.tolist(), heavy.tolist(), strict=True):
        if most and into[a] == a and into[b] == b and a not in has_grown:
            into[a], most = b, most - 1
            has_grown.add(b)
            weights[b] += weights[a]
            centers[b] += (centers[a] - centers[b]) * float(weights[a] / (weights[b] or 1.0))
    return np.array(into)
