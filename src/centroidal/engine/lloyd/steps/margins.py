"""The assignment steps of sparse rows and of rows with missing values, both with Hamerly's bound.

Over a row's observed columns a centre moves no farther than it does in all, so the bound holds for those too.
"""

from collections.abc import Callable
from math import frexp, ldexp

import numpy as np

from centroidal.engine.lloyd.scoring import plain_work
from centroidal.engine.lloyd.steps.hamerly import travelled
from centroidal.kernels.dense.bounds import overtaken_rows
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned, padded, padded_numbers
from centroidal.kernels.sparse import missing
from centroidal.kernels.sparse import nearest as sparse_nearest
from centroidal.rows import sparse
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows

Labeller = Callable[[np.ndarray, np.ndarray], None]

_ROUNDING = 1e-6  # more than a float64 sum over any allowed number of columns can suffer


class MarginStep:
    """Rows whose margin over their second centre exceeds the centres' travel are passed over, if it `prunes`."""

    saw_ties = True  # They are not looked for.

    def __init__(self, rows: Rows, prunes: bool) -> None:
        self.rows, self.n_distances, self._prunes = rows, 0, prunes
        self.labels, self._margins = np.zeros(rows.shape[0], np.int32), np.zeros(rows.shape[0])
        self._previous: np.ndarray | None = None

    def assign(self, centers: np.ndarray) -> None:
        k, n_threads = len(centers), self.rows.n_threads
        if self._previous is None:
            self._travel, self._margins[:] = np.zeros(k), 0
        else:
            squares = DenseRows(self._previous, None, n_threads).costs(centers, np.arange(k, dtype=np.int32))
            self._travel = travelled(self._travel, np.sqrt(squares) * (1 + _ROUNDING))
        self._previous = read_only(centers.copy()) if self._prunes else None
        label, spans = self._prepare_centers(centers)

        def sweep(start: int, stop: int) -> int:
            chosen = np.empty(stop - start, np.int32)
            chosen = chosen[: overtaken_rows(self.labels, self._margins, self._travel, start, stop, chosen)]
            leads = np.empty(padded(len(chosen)))
            label(chosen, leads)
            self._margins[chosen] = leads[: len(chosen)] + self._travel.take(self.labels.take(chosen))
            return len(chosen)

        self.n_distances += k * sum(threads.run(sweep, spans, n_threads))

    def _prepare_centers(self, centers: np.ndarray) -> tuple[Labeller, list[tuple[int, int]]]:
        """A function that labels chosen rows and writes their leads, and the spans to call it on."""
        raise NotImplementedError


class SparseStep(MarginStep):
    _table: np.ndarray | None = None

    def _prepare_centers(self, centers: np.ndarray) -> tuple[Labeller, list[tuple[int, int]]]:
        rows, targets = self.rows, sparse.described(centers, self.rows.n_threads)
        scale = ldexp(1.0, -max(frexp(np.sqrt(targets.norms[: len(centers)].max()))[1], -400))
        table = self._table = sparse.new_table(centers, np.float32) if self._table is None else self._table
        sparse.lay_out(centers, scale, table, rows.n_threads)

        def label(chosen: np.ndarray, leads: np.ndarray) -> None:
            space = sparse.workspace_for(targets)
            sparse_nearest.label_rows(
                rows.values, chosen, targets, table, scale, rows.spherical, self.labels, leads, space
            )

        return label, sparse.spans_of(rows.values, 4 * padded(len(centers)))


class IncompleteStep(MarginStep):
    def _prepare_centers(self, centers: np.ndarray) -> tuple[Labeller, list[tuple[int, int]]]:
        X, (k, d) = self.rows.values, centers.shape
        candidates = padded_numbers(k)

        def label(chosen: np.ndarray, leads: np.ndarray) -> None:
            rows, found = np.empty((2, TILE), np.int32)
            tile, squares = aligned(d * TILE, X.dtype), aligned(len(candidates) * TILE, X.dtype)
            space = missing.Workspace(rows, tile, np.zeros(d, X.dtype), candidates, squares, found)
            missing.label_rows(X, chosen, centers, self.labels, leads, space)

        return label, threads.split(len(X), 2 * plain_work(d, k), TILE)
