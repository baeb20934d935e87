"""The n nearest centres of each row, nearest first, with ties to the lower index."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.lloyd import predict
from centroidal.engine.lloyd.steps.choice import choose_step
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import CACHE_LINE, padded
from centroidal.kernels.search.scan import scan_centers, scan_directions
from centroidal.rows.base import Rows
from centroidal.rows.checks import LARGEST_VALUE, as_rows, check_values
from centroidal.rows.dense import ArrayRows, DenseRows

_FLOATS = np.dtype(np.float32), np.dtype(np.float64)
# Up to as many rows as columns, within these limits, a scan is done before the centres could be prepared.
_ROWS_AT_ONCE, MOST_SCANNED = 16, 128
_MEASURING_COST = 16  # of one of the n, in centres that a filter could score instead


class Nearest(NamedTuple):
    squares: np.ndarray  # (rows, n) float64
    labels: np.ndarray  # (rows, n) int32
    dtype: np.dtype  # of the rows, and so of their distances

    def distances(self, spherical: bool) -> np.ndarray:
        return (self.squares / 2 if spherical else np.sqrt(self.squares)).astype(self.dtype, copy=False)


def _room_for(rows: int, n: int) -> tuple[np.ndarray, np.ndarray]:
    return np.empty((rows, n)), np.empty((rows, n), np.int32)


def _joined(parts: list[Any], dtype: np.dtype) -> Nearest:
    squares, labels = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
    return Nearest(squares, labels, dtype)


def scan(X: Any, centers: np.ndarray, n: int, spherical: bool, n_threads: int | None) -> Nearest | None:
    """The answer for a plain array of a few good rows, in microseconds, or None: all else needs the checks below."""
    if type(X) is not np.ndarray or X.ndim != 2 or X.dtype not in _FLOATS or centers.dtype not in _FLOATS:
        return None
    m, d = X.shape
    if not (X.size and centers.size) or centers.shape[1:] != (d,):
        return None
    if m <= _ROWS_AT_ONCE:
        found = _scan_block(X, centers, n, spherical)
        return None if found is None else Nearest(*found, X.dtype)
    if m > min(d, MOST_SCANNED):
        return None
    spans, n_threads = [(at, at + _ROWS_AT_ONCE) for at in range(0, m, _ROWS_AT_ONCE)], thread_count(n_threads)
    n_threads = min(n_threads, len(threads.split(m, centers.size / 2)))
    parts = threads.run(lambda start, stop: _scan_block(X[start:stop], centers, n, spherical), spans, n_threads)
    return _joined(parts, X.dtype) if all(parts) else None


def _scan_block(X: np.ndarray, centers: np.ndarray, n: int, spherical: bool) -> tuple[np.ndarray, np.ndarray] | None:
    (m, d), centers = X.shape, np.ascontiguousarray(centers)
    found, wider = _room_for(m, n), np.promote_types(X.dtype, centers.dtype)
    space = np.empty((m + 1) * d + CACHE_LINE, wider), np.empty((m + spherical, len(centers)))
    if not spherical:
        return found if scan_centers(X.copy(), centers, *space, *found) else None
    points = np.zeros((m + 1, d), X.dtype)
    points[:m] = X
    return found if scan_directions(points, centers, *space, *found, np.empty((1, d), centers.dtype)) else None


def search_dense(X: Any, centers: np.ndarray, n: int, n_threads: int) -> Nearest:
    """The answer for any number of complete rows."""
    values = as_rows(X)
    predict.check_width(values.shape[1], centers)
    centers = predict.widened(centers, values)
    slabs = predict.slabs(values, centers.dtype, n_threads)
    found = _joined([_search_tiles(rows, centers, n) for _, rows in slabs], values.dtype)
    if not found.squares.max() < LARGEST_VALUE**2:  # which saves a sweep for bad values
        check_values(values, "X", n_threads, getattr(X, "columns", None))
    return found


def _search_tiles(rows: DenseRows, centers: np.ndarray, n: int) -> tuple[np.ndarray, np.ndarray]:
    from centroidal.kernels.search.tiles import search_rows  # here, so that `predict` starts no later

    (m, d), found = rows.shape, _room_for(rows.shape[0], n)
    with np.errstate(invalid="ignore", over="ignore"):
        # No k-d tree; and the projected filter scores closely only the rivals of the very nearest.
        scorer = choose_step(rows, centers, "auto" if d >= TILE else "lloyd", passes=1, may_project=n == 1).scorer
    targets = scorer.prepare_centers(centers)
    spans = threads.split(m, scorer.work_per_row + _MEASURING_COST * n * (d + 16), TILE)
    threads.run(lambda *span: search_rows(scorer.view, targets, *span, *found, scorer.scratch()), spans, rows.n_threads)
    return found


def search_other(rows: Rows, centers: np.ndarray, n: int, dtype: np.dtype) -> Nearest:
    """The answer for checked rows that are sparse, or have missing values and the centres' type."""
    from centroidal.kernels.search.sparse import search_incomplete, search_sparse
    from centroidal.rows.sparse import described, lay_out, new_table, workspace_for

    X, (m, d), found = rows.values, rows.shape, _room_for(rows.shape[0], n)
    if isinstance(rows, ArrayRows):
        spans = threads.split(m, 16 * centers.size)
        threads.run(lambda *span: search_incomplete(X, centers, *span, *found), spans, rows.n_threads)
        return Nearest(*found, dtype)
    targets, table = described(centers, rows.n_threads), new_table(centers, np.float64)
    lay_out(centers, 1.0, table, rows.n_threads)

    def fill(start: int, stop: int) -> None:
        search_sparse(X, targets, table, start, stop, *found, workspace_for(targets))

    threads.run(fill, threads.split(m, 8 * padded(len(centers)) * (len(X.data) / m + 8) + 8 * n * d), rows.n_threads)
    return Nearest(*found, dtype)
