"""K-means in units that make long groups round, so that it parts them along their gaps and not across."""

import warnings
from collections.abc import Iterator

import numpy as np

from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.predict import nearest
from centroidal.errors import FewerClustersWarning
from centroidal.methods.neighbours import links_from
from centroidal.methods.sampling import copies

_CLUSTERED_ROWS, _ROWS_A_CLUSTER = 2_000, 50
_PAIRED_ROWS = 400
_MAX_CLOSE_SHARE = 0.1  # of the pairs. In many columns, fewer are close.
_MAX_ROUNDS, _SETTLED = 30, 1.1  # the ratio of a round's greatest stretch to its least
_RIDGE = 1e-4  # of a column's variance
_NEIGHBOUR_ROUNDS = 4
_MIN_LEVELS = 10  # Close rows agree in a column of fewer values, which would then decide alone.


def whitened_partitions(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, tightest: np.ndarray, n_threads: int
) -> Iterator[np.ndarray]:
    """Partitions that differ from `labels`: in the units of close pairs, and of the covariance `tightest`."""
    k, seen = int(labels.max()) + 1, [labels]
    drawn = copies(weights, max(_CLUSTERED_ROWS, _ROWS_A_CLUSTER * k))
    for whitener in (whitener_of_close_pairs(points, weights), whitener_of(tightest)):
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


def whitener_of(covariance: np.ndarray) -> np.ndarray:
    return np.linalg.inv(np.linalg.cholesky(covariance)).T


def whitener_of_neighbours(
    points: np.ndarray, weights: np.ndarray, near: np.ndarray, floor: np.ndarray, n_threads: int
) -> np.ndarray:
    """A learned metric, in which the differences between each row and its `near` rows are round.

    Neighbours mostly share a group, so directions in which they differ much are noise. Each round finds them anew.
    The matrix `floor` is added to the covariance of the differences.
    """
    n_links = near.shape[1]
    shares = weights.repeat(n_links) / (2 * n_links * weights.sum())
    whitener = np.eye(points.shape[1])
    for done in range(_NEIGHBOUR_ROUNDS):
        near = links_from(points @ whitener, n_links, n_threads) if done else near
        differences = (points[:, None] - points[near]).reshape(near.size, -1)
        whitener = whitener_of((differences.T * shares) @ differences + floor)
    return whitener


def whitener_of_close_pairs(points: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Close rows mostly share a group, so their differences have the groups' shape, whatever the groups are.

    That shape then says better which rows are close (Art, Gnanadesikan and Kettenring, 1982).
    """
    points = points[copies(weights, _PAIRED_ROWS) > 0]
    is_measured = np.array([len(np.unique(column)) >= _MIN_LEVELS for column in points.T])
    if is_measured.sum() < 2:
        return np.empty(0)
    points = points[:, is_measured] - points[:, is_measured].mean(axis=0)
    ridge, (firsts, seconds) = _RIDGE * np.diag(points.var(axis=0)), np.triu_indices(len(points), 1)
    n_close = max(int(min(_MAX_CLOSE_SHARE, points.shape[1] ** -2) * len(firsts)), 2 * len(points))
    whitener = whitener_of(np.cov(points.T) + ridge)
    for _ in range(_MAX_ROUNDS):
        # SciPy's `pdist` would take longer to import than all rounds take.
        products = (whitened := points @ whitener) @ whitened.T
        squares = products.diagonal()[firsts] + products.diagonal()[seconds] - 2 * products[firsts, seconds]
        close = squares.argpartition(n_close)[:n_close]
        differences = points[firsts[close]] - points[seconds[close]]
        covariance = differences.T @ differences / n_close + ridge
        stretches, whitener = np.linalg.eigvalsh(whitener.T @ covariance @ whitener), whitener_of(covariance)
        if stretches[-1] < _SETTLED * stretches[0]:
            break
    return np.eye(len(is_measured))[:, is_measured] @ whitener
