"""Applying centres to rows that may be sparse, be directions, or lack values. Plain rows go straight to `predict`."""

from dataclasses import replace
from typing import Any, Protocol

import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.lloyd import predict
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.options import geometry
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.checks import as_rows, is_sparse
from centroidal.rows.dense import DenseRows
from centroidal.rows.missing import IncompleteRows
from centroidal.rows.opening import NO_BLANKS, opened
from centroidal.rows.sphere import unit_centers


class Query(Protocol):
    """Rows to be compared with fixed centres. Costs and distances are 1 - cosine under the cosine metric."""

    def nearest(self) -> Any:
        """Each row's nearest centre, with ties to the lower index."""

    def distances(self) -> Any:
        """From each row to each centre, in the rows' float type."""

    def search(self, n: int) -> tuple[Any, Any]:
        """The distances to each row's n nearest centres, and their labels, nearest first."""

    def inertia(self) -> float: ...


class MemoryQuery:
    def __init__(
        self,
        X: Any,
        centers: np.ndarray,
        metric: str = "euclidean",
        missing: str = "error",
        n_threads: int | None = None,
        sample_weight: Any = None,
    ) -> None:
        self._spherical, ignores_missing = geometry(metric, missing)
        self._n_threads, self._blanks = thread_count(n_threads), NO_BLANKS
        self._centers = unit_centers(centers, "the centres") if self._spherical else centers
        self._dense, self._weights = X, sample_weight
        self._rows: Any = None  # unless they are dense and complete
        if self._spherical or ignores_missing or is_sparse(X):
            rows, self._blanks, _ = opened(X, self._n_threads, self._spherical, ignores_missing)
            predict.check_width(rows.shape[1], centers)
            self._dense, self._dtype = rows.values, rows.dtype
            if not isinstance(rows, DenseRows):
                self._centers = np.array(self._centers, np.result_type(centers, rows.dtype), order="C")
                if isinstance(rows, IncompleteRows):
                    rows = replace(rows, values=read_only(rows.values.astype(self._centers.dtype, copy=False)))
                self._rows = rows

    def nearest(self) -> np.ndarray:
        if self._rows is None:
            labels = predict.nearest(self._dense, self._centers, self._n_threads)
        else:
            labels = labels_of(self._rows, self._centers)
        labels[self._blanks] = 0
        return labels

    def costs(self, labels: np.ndarray) -> np.ndarray:
        """Each row's unweighted share of the inertia."""
        if self._rows is None:
            costs = predict.costs(self._dense, self._centers, labels, self._n_threads)
        else:
            costs = self._rows.costs(self._centers, predict.checked_labels(labels, self._rows.shape[0], self._centers))
        return self._from_squares(costs) if self._spherical else costs

    def inertia(self) -> float:
        if self._rows is None and not isinstance(self._dense, np.ndarray):
            self._dense = as_rows(self._dense)  # once, not for each of the two sweeps
        return predict.weighted_total(self.costs(self.nearest()), self._weights)

    def distances(self) -> np.ndarray:
        if self._rows is None:
            table = predict.distances(self._dense, self._centers, self._n_threads)
        else:
            table = self._rows.distances(self._centers).astype(self._dtype, copy=False)
        return self._from_squares(np.square(table, out=table)) if self._spherical else table

    def search(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        from centroidal.engine.lloyd.search import search_dense, search_other  # here, so that fits start no later

        if self._rows is None:
            found = search_dense(self._dense, self._centers, n, self._n_threads)
        else:
            found = search_other(self._rows, self._centers, n, self._dtype)
        if self._spherical:
            found.squares[self._blanks], found.labels[self._blanks] = 2, np.arange(n)
        return found.distances(self._spherical), found.labels

    def _from_squares(self, squares: np.ndarray) -> np.ndarray:
        squares /= 2
        squares[self._blanks] = 1
        return squares
