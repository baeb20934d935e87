"""Applying centres to rows: the nearest one, the cost, or all distances."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.lloyd.steps.choice import choose_step
from centroidal.engine.lloyd.steps.direct import is_small
from centroidal.errors import InputError
from centroidal.kernels.dense.distances import distance_table
from centroidal.kernels.filters.scratch import NOT_FINITE
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, as_tiles
from centroidal.kernels.runtime.widening import Matrix
from centroidal.rows.checks import as_rows, as_weights, check_values
from centroidal.rows.dense import DenseRows

_SLAB_ELEMENTS = 1 << 22
_FLOAT32_SQUARES = 1e10  # float32 can square and sum the differences of values from the inverse of this up to this


def check_width(d: int, centers: np.ndarray) -> None:
    if d != centers.shape[1]:
        raise InputError(f"X has {d} columns, but the centres have {centers.shape[1]}. Give the columns of the fit.")


def checked_labels(labels: np.ndarray, n: int, centers: np.ndarray) -> np.ndarray:
    labels = np.array(labels, np.int32)
    if labels.shape != (n,) or labels.min() < 0 or labels.max() >= len(centers):
        raise InputError(f"Give each of the {n} rows one label from 0 to {len(centers) - 1}.")
    return labels


def _checked(X: Any, centers: np.ndarray) -> Matrix:
    values = as_rows(X)
    check_width(values.shape[1], centers)
    return values


def slabs(values: Matrix, dtype: np.dtype, n_threads: int) -> Iterable[tuple[slice, DenseRows]]:
    """The rows as `dtype`: all at once if they have it, or else converted a slab at a time."""
    if values.dtype == dtype:
        return [(slice(None), DenseRows(values, None, n_threads))]
    return _converted(values, dtype, n_threads)


def _converted(values: Matrix, dtype: np.dtype, n_threads: int) -> Iterator[tuple[slice, DenseRows]]:
    size = -(-_SLAB_ELEMENTS // values.shape[1])
    for start in range(0, len(values), size):
        part = slice(start, start + size)
        yield part, DenseRows(read_only(values[part].astype(dtype, copy=False)), None, n_threads)


def widened(centers: np.ndarray, values: Matrix) -> np.ndarray:
    return np.array(centers, np.result_type(centers, values.dtype), order="C")


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return parts[0] if len(parts) == 1 else np.concatenate(parts)


def nearest(X: Any, centers: np.ndarray, n_threads: int | None = None) -> np.ndarray:
    """Each row's nearest centre, with ties to the lower index."""
    values, n_threads = _checked(X, centers), thread_count(n_threads)
    centers, parts = widened(centers, values), []
    for _, rows in slabs(values, centers.dtype, n_threads):
        if is_small(rows, len(centers)) and rows.shape == values.shape:
            check_values(values, "X", n_threads, getattr(X, "columns", None))
            return labels_of(rows, centers)
        with np.errstate(invalid="ignore", over="ignore"):  # the kernel finds bad values, which saves a sweep
            step = choose_step(rows, centers, "auto", passes=1)
        step.assign(centers)
        if step.scorer.count(NOT_FINITE) or not step.counts_bad_values:
            check_values(values, "X", n_threads, getattr(X, "columns", None))
        parts.append(step.labels)
    return _joined(parts)


def costs(X: Any, centers: np.ndarray, labels: np.ndarray, n_threads: int | None = None) -> np.ndarray:
    """Each row's squared distance to the centre of its label, in float64."""
    values, n_threads = _checked(X, centers), thread_count(n_threads)
    centers, labels = widened(centers, values), checked_labels(labels, len(values), centers)
    result = _joined([rows.costs(centers, labels[part]) for part, rows in slabs(values, centers.dtype, n_threads)])
    if not np.isfinite(result.max()):
        check_values(values, "X", n_threads, getattr(X, "columns", None))
    return result


def distances(X: Any, centers: np.ndarray, n_threads: int | None = None) -> np.ndarray:
    """The Euclidean distance from each row to each centre, in the rows' float type."""
    values, n_threads = _checked(X, centers), thread_count(n_threads)
    peak = max(check_values(values, "X", n_threads, getattr(X, "columns", None)), float(np.abs(centers).max()))
    centers = widened(centers, values)
    if not 1 / _FLOAT32_SQUARES < peak < _FLOAT32_SQUARES:
        centers = centers.astype(np.float64)
    if isinstance(values, np.ndarray) and values.dtype == centers.dtype:
        return _table(DenseRows(values, None, n_threads), centers)
    table = np.empty((len(values), len(centers)), values.dtype)
    for part, rows in _converted(values, centers.dtype, n_threads):
        table[part] = _table(rows, centers)
    return table


def _table(rows: DenseRows, centers: np.ndarray) -> np.ndarray:
    (n, d), k = rows.values.shape, len(centers)
    tiles, table = as_tiles(centers), np.empty((n, k), centers.dtype)

    def fill(start: int, stop: int) -> None:
        space = np.empty(UNROLL, np.int32), aligned(UNROLL * TILE, table.dtype)
        distance_table(rows.values, tiles, start, stop, *space, table)

    threads.run(fill, threads.split(n, (d + 16) * (k + TILE), UNROLL), rows.n_threads)
    return table


def weighted_total(row_costs: np.ndarray, sample_weight: Any) -> float:
    weights = as_weights(sample_weight, len(row_costs))
    return float(np.sum(row_costs if weights is None else row_costs * weights))
