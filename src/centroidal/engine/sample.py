"""A weighted sample that stands in for all rows, and keeps small far groups.

Rows are drawn by a hash of their content, so their order does not matter, and in proportion to a bound on their
importance to any clustering (Bachem, Lucic and Krause, "Practical coreset constructions", 2017).
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine.cloud import Cloud
from centroidal.engine.plusplus import plus_plus
from centroidal.engine.steps.choice import choose_step
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import FEW_ROWS, Distinct

_ROWS_PER_CENTER = 32
_MOST_ROUGH_CENTERS = 64
_PILOT_ROWS = 2_048


class Sample(NamedTuple):
    chosen: np.ndarray  # row numbers
    weights: np.ndarray
    cloud: Cloud


def draw_sample(rows: DenseRows, distinct: Distinct, k: int, rng: np.random.Generator) -> Sample:
    size = max(FEW_ROWS, _ROWS_PER_CENTER * k)
    chosen, weights = distinct.leaders, distinct.weights
    if len(chosen) > size:
        chosen, weights = _draw(distinct, _importance(rows, distinct, min(k, _MOST_ROUGH_CENTERS), rng), size, rng)
    return Sample(chosen, weights, Cloud(rows.values[chosen], weights))


def _importance(rows: DenseRows, distinct: Distinct, k: int, rng: np.random.Generator) -> np.ndarray:
    """Each distinct row's share of the cost of a rough clustering, plus its share of its rough cluster."""
    pilot, weights = _draw(distinct, distinct.weights, _PILOT_ROWS, rng)
    points = rows.values[pilot]
    centers = points[plus_plus(Cloud(points, weights), k, 1, rng)]
    step = choose_step(rows, centers, "auto", passes=1)
    step.assign(centers)
    importance = rows.costs(centers, step.labels)[distinct.leaders]
    labels = step.labels[distinct.leaders]
    del step
    importance *= distinct.weights
    importance /= importance.sum() or 1.0
    importance += distinct.weights / (k * np.bincount(labels, distinct.weights))[labels]
    return importance


def _draw(
    distinct: Distinct, importance: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Priority sampling (Duffield, Lund and Thorup, 2007): `size` rows, with weights that keep sums unbiased."""
    # An odd multiplier turns the same hashes into fresh uniform numbers for each seed.
    ranks = (distinct.hashes * (rng.integers(2**64, dtype=np.uint64) | np.uint64(1))).astype(np.float64)
    ranks *= 2.0**-64
    ranks /= importance
    threshold = np.partition(ranks, size)[size]
    kept = np.flatnonzero(ranks < threshold)
    return distinct.leaders[kept], distinct.weights[kept] / np.minimum(1.0, importance[kept] * threshold)
