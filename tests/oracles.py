"""The textbook in plain NumPy, by direct differences in float64, and assertions built on it."""

from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.spatial.distance import cdist


class Run(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    history: list[float]


def blobs(n, d, groups, seed=0):
    """Gaussian groups of unequal size, near enough to each other that many rows are close calls."""
    rng = np.random.default_rng(seed)
    centers = rng.normal(size=(groups, d)) * 8 / d**0.5
    return centers[rng.choice(groups, n, p=rng.dirichlet(np.full(groups, 5)))] + rng.normal(size=(n, d))


def documents(n, vocabulary, n_topics, length=40):
    """Unit TF-IDF rows in which a third of the words belong to the row's topic, and those topics."""
    rng = np.random.default_rng(0)
    topics, chances = rng.integers(n_topics, size=n), 1 / np.arange(1, vocabulary + 1)
    words = rng.choice(vocabulary, (n, length), p=chances / chances.sum())
    words[:, ::3] += (topics[:, None] + 1) * (vocabulary // (n_topics + 1))
    cells = np.repeat(np.arange(n), length), words.ravel() % vocabulary
    X = sparse.csr_matrix((np.ones(n * length, np.float32), cells), (n, vocabulary))
    X.data *= np.log(n / np.bincount(X.indices)[X.indices])
    X.data /= np.repeat(sparse.linalg.norm(X, axis=1), np.diff(X.indptr))
    return X, topics


def squared_distances(X, centers):
    return cdist(np.asarray(X, np.float64), np.asarray(centers, np.float64), "sqeuclidean")


def nearest(X, centers):
    return squared_distances(X, centers).argmin(axis=1)


def inertia(X, centers, labels, weights=None):
    costs = np.square(np.asarray(X, np.float64) - centers[labels]).sum(axis=1)
    return float(costs.sum() if weights is None else costs @ weights)


def means(X, labels, weights=None):
    X, weights = np.asarray(X, np.float64), np.ones(len(X)) if weights is None else weights
    return np.array([np.average(X[labels == j], axis=0, weights=weights[labels == j]) for j in np.unique(labels)])


def lloyd(X, start, max_iter=300, weights=None):
    """Assign and update until no label changes. A cluster that loses its rows is dropped."""
    centers, labels, history = start, None, []
    for _ in range(max_iter):
        previous, labels = labels, nearest(X, centers)
        settled = np.array_equal(labels, previous)
        labels = np.unique(labels, return_inverse=True)[1]
        centers = means(X, labels, weights).astype(X.dtype)
        history.append(inertia(X, centers, labels, weights))
        if settled:
            break
    labels = nearest(X, centers)
    return Run(centers, labels, inertia(X, centers, labels, weights), history)


def assert_consistent(X, result, weights=None):
    """Each label is the nearest centre, the inertia and the sizes are theirs, and no cluster is empty."""
    np.testing.assert_array_equal(result.labels, nearest(X, result.centers))
    np.testing.assert_allclose(result.inertia, inertia(X, result.centers, result.labels, weights), rtol=1e-9)
    np.testing.assert_allclose(result.sizes, np.bincount(result.labels, weights, len(result.centers)), rtol=1e-12)
    assert result.sizes.min() > 0


def assert_same_bits(result, expected):
    for name in ("centers", "labels", "inertia", "sizes", "n_iter", "history", "stop_reason"):
        np.testing.assert_array_equal(getattr(result, name), getattr(expected, name), err_msg=name, strict=True)


def assert_same_partition(labels, other):
    pairs = np.unique(np.column_stack([labels, other]), axis=0)
    assert len(pairs) == len(np.unique(labels)) == len(np.unique(other))
