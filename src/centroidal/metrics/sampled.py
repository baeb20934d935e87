"""The silhouette estimated from samples within each cluster.

Probes are drawn by weight, and their widths are averaged. Their mean distances come from several independent sets of
targets, drawn with a preference for far rows, since a few of those can carry a cluster's mean distance. The variance
has a part for each: the spread of the widths, and a jackknife over the sets.
"""

from itertools import pairwise
from math import isqrt
from typing import NamedTuple

import numpy as np

from centroidal.kernels.runtime import threads
from centroidal.metrics.points import Points, Targets, own_and_nearest

QUICK_WORK = 6 * 10**9  # multiply-adds
_SETS = 8
_FEWEST, _MOST = 200, 4000  # probes, and targets in a set, to share among the clusters
_ENOUGH_EACH = 16
_MIN_PROBES, _MIN_TARGETS = 2, 8  # for each of very many clusters


class Estimate(NamedTuple):
    rows: np.ndarray
    widths: np.ndarray
    cluster_scores: np.ndarray
    standard_error: float


def _quotas(points: Points, fewest: int) -> np.ndarray:
    total = min(max(isqrt(QUICK_WORK // (_SETS * points.space.pair_work)), _FEWEST), _MOST)
    least = max(fewest, min(_ENOUGH_EACH, total // len(points.sizes)))
    return np.maximum(total * points.sizes / points.sizes.sum(), least).astype(np.intp)


def estimate_pairs(points: Points) -> int:
    """How many distances an estimate takes."""
    probes, targets = (
        int(np.minimum(_quotas(points, fewest), np.diff(points.bounds)).sum()) for fewest in (_MIN_PROBES, _MIN_TARGETS)
    )
    return _SETS * probes * targets


def _draw(points: Points, chances: np.ndarray, fewest: int, sets: int, rng: np.random.Generator) -> list[Targets]:
    """Sets of point numbers, drawn with replacement and weighted to stand for their clusters. Small ones go whole."""
    chosen, weights = [], []
    for (first, end), quota, size in zip(pairwise(points.bounds), _quotas(points, fewest), points.sizes, strict=True):
        if end - first <= quota:
            drawn = np.tile(np.arange(first, end), (sets, 1))
            shares = points.weights[drawn]
        else:
            drawn = first + rng.choice(end - first, (sets, quota), p=chances[first:end] / chances[first:end].sum())
            shares = points.weights[drawn] / chances[drawn]
        chosen.append(drawn)
        weights.append(shares * (size / shares.sum(axis=1).mean()))
    bounds = np.cumsum([0] + [drawn.shape[1] for drawn in chosen])
    return [Targets(*pair, bounds) for pair in zip(np.hstack(chosen), np.hstack(weights), strict=True)]


def _favouring_far(points: Points, probes: Targets) -> np.ndarray:
    """Chances that give half of a cluster's draws by weight, and half by weighted distance from its middle."""
    if points.space.metric == "cosine" or not points.space.is_compiled:
        return points.weights
    data = points.data
    middles = points.space.middles(points.space.locate(points.leaders[probes.points]), probes.bounds)
    radii = np.sqrt(data.rows.costs(middles.astype(data.rows.values.dtype), data.codes.clip(0))[points.leaders])
    radii *= points.weights
    for (first, end), size in zip(pairwise(points.bounds), points.sizes, strict=True):
        radii[first:end] /= radii[first:end].sum() / size or 1.0
    radii += points.weights
    return radii


def estimate(points: Points, rng: np.random.Generator) -> Estimate:
    space, data = points.space, points.data
    (probes,) = _draw(points, points.weights, _MIN_PROBES, 1, rng)
    sets = [
        drawn._replace(points=space.locate(points.leaders[drawn.points]))
        for drawn in _draw(points, _favouring_far(points, probes), _MIN_TARGETS, _SETS, rng)
    ]
    rows = points.leaders[probes.points]
    totals = np.array([np.add.reduceat(drawn.weights, drawn.bounds[:-1]) for drawn in sets])[:, :, None]

    def measure(start: int, stop: int) -> np.ndarray:
        """Widths by all sets, and then by all but each one."""
        located, codes = space.locate(rows[start:stop]), data.codes[rows[start:stop]]
        sums = np.array([space.sums(located, drawn) for drawn in sets])
        whole, weight = sums.sum(axis=0), totals.sum(axis=0)
        means = [whole / weight, *((whole - sums) / (weight - totals))]
        parts = (own_and_nearest(mean * points.sizes[:, None], codes, points.sizes) for mean in means)
        return np.array([points.widths(rows[start:stop], *part) for part in parts])

    slabs = points.slabs(0, len(rows), _SETS * len(sets[0].points))
    widths = np.hstack(threads.run(measure, slabs, data.rows.n_threads if space.is_compiled else 1))

    starts, counts, shares = probes.bounds[:-1], np.diff(probes.bounds), points.sizes / points.sizes.sum()
    scores = np.add.reduceat(widths * probes.weights, starts, axis=1) / points.sizes
    squares = np.add.reduceat(np.square(widths[0] - scores[0].repeat(counts)), starts)
    is_drawn = counts < np.diff(points.bounds)
    from_probes = (shares**2 * squares)[is_drawn] / (counts * (counts - 1))[is_drawn]
    overall = (scores * shares).sum(axis=1)
    # The least of several noisy means is too low. That bias shrinks no faster than the root of the sample size.
    bias = 2 * (_SETS - 1) * (overall[1:].mean() - overall[0])
    from_targets = (_SETS - 1) * overall[1:].var() + bias**2
    return Estimate(rows, widths[0], scores[0], float(np.sqrt(from_probes.sum() + from_targets)))
