"""K-means in units that make long groups round, so that it parts them along their gaps and not across."""

import warnings
from collections.abc import Iterator

import numpy as np
from scipy.spatial.distance import pdist

from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.predict import nearest
from centroidal.errors import FewerClustersWarning
from centroidal.methods.sampling import copies

_CLUSTERED_ROWS, _ROWS_A_CLUSTER = 2_000, 50
_PAIRED_ROWS = 400
_MAX_CLOSE_SHARE = 0.1  # of the pairs. In many columns, fewer are close.
_MAX_ROUNDS, _SETTLED = 30, 1.1  # the ratio of a round's greatest stretch to its least
_RIDGE = 1e-4  # of a column's variance
_MIN_LEVELS = 10  # Close rows agree in a column of fewer values, which would then decide alone.


def whitened_partitions(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, tightest: np.ndarray, n_threads: int
) -> Iterator[np.ndarray]:
    """Partitions that differ from `labels`: in the units of close pairs, and of the covariance `tightest`."""
    k, seen = int(labels.max()) + 1, [labels]
    drawn = copies(weights, max(_CLUSTERED_ROWS, _ROWS_A_CLUSTER * k))
    for whitener in (_whitener_of_close_pairs(points[copies(weights, _PAIRED_ROWS) > 0]), _whitener(tightest)):
        if not whitener.size:
            continue
        whitened = points @ whitener
        with warnings.catch_warnings(action="ignore", category=FewerClustersWarning):
            rows = whitened[drawn > 0]
            found = fit_in_memory(rows, min(k, len(rows)), sample_weight=drawn[drawn > 0], n_threads=n_threads)
        other = nearest(whitened, found.centers, n_threads)
        if len(np.unique(other)) == k and all(len(np.unique(old.astype(np.int64) * k + other)) > k for old in seen):
            seen.append(other)
            yield other


def _whitener(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def _whitener_of_close_pairs(points: np.ndarray) -> np.ndarray:
    """Close rows mostly share a group, so their differences have the groups' shape, whatever the groups are.

    That shape then says better which rows are close (Art, Gnanadesikan and Kettenring, 1982).
    """
    is_measured = np.array([len(np.unique(column)) >= _MIN_LEVELS for column in points.T])
    if is_measured.sum() < 2:
        return np.empty(0)
    points = points[:, is_measured] - points[:, is_measured].mean(axis=0)
    ridge, (firsts, seconds) = _RIDGE * np.diag(points.var(axis=0)), np.triu_indices(len(points), 1)
    n_close = max(int(min(_MAX_CLOSE_SHARE, points.shape[1] ** -2) * len(firsts)), 2 * len(points))
    whitener = _whitener(np.cov(points.T) + ridge)
    for _ in range(_MAX_ROUNDS):
        close = pdist(points @ whitener, "sqeuclidean").argpartition(n_close)[:n_close]
        differences = points[firsts[close]] - points[seconds[close]]
        covariance = differences.T @ differences / n_close + ridge
        stretches, whitener = np.linalg.eigvalsh(whitener.T @ covariance @ whitener), _whitener(covariance)
        if stretches[-1] < _SETTLED * stretches[0]:
            break
    return np.eye(len(is_measured))[:, is_measured] @ whitener
