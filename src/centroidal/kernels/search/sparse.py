"""Sparse rows, and rows with missing values."""

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.search import heap
from centroidal.kernels.sparse.missing import observed_distance
from centroidal.kernels.sparse.nearest import (
    Centers,
    Workspace,
    direct_distance,
    expansion_error,
    products,
    squared_length,
)
from centroidal.kernels.sparse.rows import Csr


@inline
def _square(pairs: tuple[Csr, Centers, Workspace], i: int, j: int) -> float:
    return direct_distance(pairs[0], i, pairs[1], j, pairs[2])


_rank = heap.ranker(_square)


@kernel
def search_sparse(
    X: Csr,
    centers: Centers,
    table: np.ndarray,
    start: int,
    stop: int,
    squares: np.ndarray,
    labels: np.ndarray,
    space: Workspace,
) -> None:
    """`table` holds the centres in float64."""
    bounds = space.scores[: len(centers.values)]
    for i in range(start, stop):
        norm, share = squared_length(X, i), 1 - expansion_error(X, i)
        products(X, i, 1.0, table, space.scores)
        for j in range(len(bounds)):
            bounds[j] = (norm + centers.norms[j]) * share - 2 * bounds[j] - 1e-300
        _rank((X, centers, space), i, bounds, squares[i], labels[i])


@kernel
def search_incomplete(
    X: np.ndarray, centers: np.ndarray, start: int, stop: int, squares: np.ndarray, labels: np.ndarray
) -> None:
    for i in range(start, stop):
        heap.clear(squares[i], labels[i])
        for j in range(len(centers)):
            heap.offer(squares[i], labels[i], observed_distance(X, i, centers, j), j)
        heap.sort(squares[i], labels[i])
