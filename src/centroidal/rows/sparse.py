"""Rows of a SciPy sparse matrix. Only the few that serve as centres are ever made dense."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import CACHE_LINE, aligned, padded
from centroidal.kernels.sparse import nearest as sparse_nearest
from centroidal.kernels.sparse.nearest import WORD_COLUMNS, Centers, Workspace
from centroidal.kernels.sparse.rows import BROKEN, CANONICAL, Csr, copy_rows, inspect_rows
from centroidal.rows.base import Rows
from centroidal.rows.checks import MAX_SPARSE_COLUMNS, as_floats, check_shape, check_values

_LINE = CACHE_LINE // 4  # float32 values


def as_csr(X: Any, n_threads: int) -> Csr:
    """Any SciPy format with rising columns, repeated elements summed and stored zeros dropped. `X` is left alone."""
    check_shape(X.shape, "X", MAX_SPARSE_COLUMNS)
    matrix = X.tocsr()
    csr = _viewed(matrix)
    spans = spans_of(csr, 16)
    found = max(threads.run(lambda start, stop: inspect_rows(csr, start, stop), spans, n_threads))
    if found == BROKEN:
        raise InputError("X is a damaged sparse matrix: an index points outside it. Build it again.")
    if found != CANONICAL:
        matrix = type(matrix)((matrix.data, matrix.indices, matrix.indptr), matrix.shape, copy=True)
        matrix.sum_duplicates()
        matrix.eliminate_zeros()
        csr = _viewed(matrix)
    return csr


def _viewed(matrix: Any) -> Csr:
    count, columns = matrix.indptr[-1], matrix.indices
    if columns.dtype != np.int32:  # an index that does not fit must stay out of range
        columns = np.clip(columns, -1, matrix.shape[1], out=np.empty(len(columns), np.int32), casting="unsafe")
    data = as_floats(matrix.data[: min(count, len(columns))], "X")
    return csr_of(data, np.ascontiguousarray(columns).view(np.uint32)[:count], matrix.indptr, matrix.shape[1])


def csr_of(data: np.ndarray, columns: np.ndarray, starts: np.ndarray, d: int) -> Csr:
    return Csr(read_only(data), read_only(columns), starts.astype(np.uint64), int(d))


def spans_of(X: Csr, work_per_element: float) -> list[tuple[int, int]]:
    return threads.split(X.shape[0], work_per_element * (len(X.data) / X.shape[0] + 8))


def check_nonzeros(X: Csr, n_threads: int) -> float:
    """`check_values` for the non-zeros."""

    def place(at: int) -> tuple[int, int]:
        return int(np.searchsorted(X.starts, at, side="right")) - 1, int(X.columns[at])

    return check_values(X.data[None], "X", n_threads, place=place) if len(X.data) else 0.0


def described(centers: np.ndarray, n_threads: int) -> Centers:
    k, d = centers.shape
    result = Centers(centers, np.full(padded(k), np.inf), np.empty((k, d // WORD_COLUMNS + 1), np.int64))
    threads.run(lambda *span: sparse_nearest.describe_centers(result, *span), threads.split(k, 16 * d), n_threads)
    return result


def workspace_for(centers: Centers) -> Workspace:
    words = np.zeros(centers.blocks.shape[1], np.int64)
    return Workspace(np.zeros(centers.values.shape[1]), words, aligned(len(centers.norms), np.float64))


def new_table(centers: np.ndarray, dtype: Any) -> np.ndarray:
    """A row for each column, on cache lines of its own unless centres are few. A vector may read past the last."""
    k, d = centers.shape
    width = k if k <= _LINE // 2 else padded(k, _LINE)
    return aligned(d * width + TILE, dtype)[: d * width].reshape(d, width)


def lay_out(centers: np.ndarray, scale: float, table: np.ndarray, n_threads: int) -> None:
    spans = threads.split(len(table), 32 * len(centers))
    threads.run(lambda start, stop: sparse_nearest.lay_out(centers, scale, start, stop, table), spans, n_threads)


@dataclass(frozen=True, eq=False)
class SparseRows(Rows):
    values: Csr

    def take(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> Self:
        values = csr_of(*self.listed(chosen), np.append(0, np.cumsum(self.element_counts(chosen))), self.shape[1])
        return replace(self, values=values, weights=None if weights is None else read_only(weights))

    def element_counts(self, chosen: np.ndarray) -> np.ndarray:
        return (self.values.starts[chosen + 1] - self.values.starts[chosen]).astype(np.int64)

    def listed(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        count = self.element_counts(chosen).sum()
        values, columns = np.empty(count, self.dtype), np.empty(count, np.uint32)
        copy_rows(self.values, chosen.astype(np.int32), values, columns)
        return values, columns

    def dense(self, chosen: np.ndarray) -> np.ndarray:
        values, columns = self.listed(chosen)
        points = np.zeros((len(chosen), self.shape[1]), self.dtype)
        points[np.repeat(np.arange(len(chosen)), self.element_counts(chosen)), columns] = values
        return points

    def costs(self, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        targets, costs = described(centers, self.n_threads), np.empty(self.shape[0])

        def fill(start: int, stop: int) -> None:
            sparse_nearest.row_costs(self.values, targets, labels, start, stop, costs, workspace_for(targets))

        threads.run(fill, spans_of(self.values, 128), self.n_threads)
        return costs

    def distances(self, centers: np.ndarray) -> np.ndarray:
        targets, table = described(centers, self.n_threads), new_table(centers, np.float64)
        lay_out(centers, 1.0, table, self.n_threads)
        out = np.empty((self.shape[0], len(centers)), self.dtype)

        def fill(start: int, stop: int) -> None:
            sparse_nearest.distance_table(self.values, targets, table, start, stop, out, workspace_for(targets))

        threads.run(fill, spans_of(self.values, 8 * padded(len(centers))), self.n_threads)
        return out

    def box(self) -> tuple[np.ndarray, np.ndarray]:
        matrix = self.for_callers() if self.weights is None else self.for_callers()[self.weights > 0]
        return matrix.min(axis=0).toarray().ravel(), matrix.max(axis=0).toarray().ravel()

    def for_callers(self) -> Any:
        from scipy.sparse import csr_array  # here, because dense rows must not pay for it

        X = self.values
        return csr_array((X.data, X.columns.view(np.int32), X.starts.view(np.int64)), X.shape)
