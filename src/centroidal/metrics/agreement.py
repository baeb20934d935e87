"""Clusters against known classes. Every measure is a function of the contingency table."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from centroidal.errors import InputError
from centroidal.metrics.inputs import encode

MAX_CELLS = 50_000_000


class PairCounts(NamedTuple):
    """Unordered pairs of rows. A positive pair shares a cluster, and is true if it shares a class too."""

    tp: int
    fp: int
    fn: int
    tn: int


def _pairs(counts: np.ndarray) -> int:
    return int((counts * (counts - 1) // 2).sum())


def _nats(counts: np.ndarray) -> float:
    counts = counts[counts > 0]
    return float((counts * np.log(counts.sum() / counts)).sum() / counts.sum())


@dataclass(frozen=True, eq=False)
class Contingency:
    """`table[i, j]` counts the rows of cluster `clusters[i]` and class `classes[j]`."""

    table: np.ndarray
    clusters: np.ndarray
    classes: np.ndarray

    @property
    def n_rows(self) -> int:
        return int(self.table.sum())

    @property
    def purity(self) -> float:
        return int(self.table.max(axis=1).sum()) / self.n_rows

    @property
    def entropy(self) -> float:
        return max(0.0, _nats(self.table) - _nats(self.table.sum(axis=1))) / float(np.log(2))

    @cached_property
    def pair_counts(self) -> PairCounts:
        both, together, alike = map(_pairs, (self.table, self.table.sum(axis=1), self.table.sum(axis=0)))
        return PairCounts(both, together - both, alike - both, _pairs(self.table.sum()) - together - alike + both)

    @property
    def rand_index(self) -> float:
        tp, fp, fn, tn = self.pair_counts
        return (tp + tn) / (tp + fp + fn + tn) if fp or fn else 1.0

    @property
    def adjusted_rand_index(self) -> float:
        tp, fp, fn, tn = self.pair_counts
        return 2 * (tp * tn - fp * fn) / ((tp + fn) * (fn + tn) + (tp + fp) * (fp + tn)) if fp or fn else 1.0

    @property
    def jaccard(self) -> float:
        tp, fp, fn, _ = self.pair_counts
        return tp / (tp + fp + fn) if fp or fn else 1.0

    @property
    def mutual_information(self) -> float:
        return max(0.0, _nats(self.table.sum(axis=0)) + _nats(self.table.sum(axis=1)) - _nats(self.table))

    @property
    def normalized_mutual_information(self) -> float:
        mean = (_nats(self.table.sum(axis=0)) + _nats(self.table.sum(axis=1))) / 2
        return min(1.0, self.mutual_information / mean) if mean else 1.0

    @cached_property
    def matched(self) -> int:
        """The rows that agree under the best one-to-one pairing of clusters and classes."""
        from scipy.optimize import linear_sum_assignment  # Slow to import, and only needed here.

        return int(self.table[linear_sum_assignment(self.table, maximize=True)].sum())

    @property
    def matched_accuracy(self) -> float:
        return self.matched / self.n_rows


def contingency(truth: Any, labels: Any) -> Contingency:
    """Count the rows of each cluster and class. Both may be numbers or text, and come out sorted."""
    (classes, columns), (clusters, rows) = encode(truth, "truth"), encode(labels, "labels")
    if len(columns) != len(rows):
        raise InputError(f"truth has {len(columns):,} values and labels has {len(rows):,}. Give both for every row.")
    if (cells := len(clusters) * len(classes)) > MAX_CELLS:
        raise InputError(
            f"{len(clusters):,} clusters by {len(classes):,} classes exceed the limit of {MAX_CELLS:,} cells. Check"
            " that these are labels and not IDs or measurements."
        )
    table = np.bincount(rows * len(classes) + columns, minlength=cells).reshape(len(clusters), len(classes))
    return Contingency(table, clusters, classes)


def purity(truth: Any, labels: Any) -> float:
    """The share of rows that are of their cluster's commonest class."""
    return contingency(truth, labels).purity


def entropy(truth: Any, labels: Any) -> float:
    """The entropy of the classes within a cluster, in bits, averaged over rows. Zero is best."""
    return contingency(truth, labels).entropy


def pair_counts(truth: Any, labels: Any) -> PairCounts:
    """How many pairs of rows share a cluster and a class, only a cluster, only a class, and neither."""
    return contingency(truth, labels).pair_counts


def rand_index(truth: Any, labels: Any) -> float:
    """The share of pairs that clusters and classes both join or both part."""
    return contingency(truth, labels).rand_index


def adjusted_rand_index(truth: Any, labels: Any) -> float:
    """Hubert and Arabie's rescaling of the Rand index: 0 is chance and 1 is full agreement."""
    return contingency(truth, labels).adjusted_rand_index


def jaccard(truth: Any, labels: Any) -> float:
    """Of the pairs that share a cluster or a class, the share that share both."""
    return contingency(truth, labels).jaccard


def mutual_information(truth: Any, labels: Any) -> float:
    """In nats, as in scikit-learn."""
    return contingency(truth, labels).mutual_information


def normalized_mutual_information(truth: Any, labels: Any) -> float:
    """Mutual information over the arithmetic mean of the two entropies."""
    return contingency(truth, labels).normalized_mutual_information


def matched_accuracy(truth: Any, labels: Any) -> float:
    """The share of rows that agree under the best one-to-one pairing of clusters and classes."""
    return contingency(truth, labels).matched_accuracy
