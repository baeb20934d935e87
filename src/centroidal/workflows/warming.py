"""Filling the kernel cache ahead of use, by running small jobs of the usual kinds."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.api import kmeans
from centroidal.errors import InputError
from centroidal.estimators.kmeans import KMeans
from centroidal.kernels.runtime.cache import writable_folder
from centroidal.methods.batch import kmeans_batch
from centroidal.workflows.table.fit import segment

# Rows, columns and k that lead to each assignment step and filter, to hashing and to each search.
_SHAPES = [
    (200, 4, 3),
    (300, 1, 3),
    (17_000, 2, 40),
    (17_000, 8, 8),
    (4_000, 16, 40),
    (6_000, 192, 128),
    (8_000, 192, 24),
]
_WIDE = (8_000, 128, 64)


def warm_cache() -> dict[str, Any]:
    """Returns the cache's folder, and how many kernels were not yet in it."""
    if (folder := writable_folder()) is None:
        raise InputError("No folder for compiled kernels can be written. Set NUMBA_CACHE_DIR to one that can.")
    stages: list[str] = []
    with progress.watch(lambda event: stages.append(event.stage)):
        for job in _jobs():
            job()
    return {"folder": str(folder), "compiled": stages.count(progress.COMPILING)}


def _jobs() -> Iterator[Callable[[], Any]]:
    for dtype in (np.float32, np.float64):
        for n, d, k in _SHAPES:
            yield partial(_fit_and_apply, _groups(n, d, k, dtype), k)
        wide, k = _groups(*_WIDE, dtype), _WIDE[2]
        yield partial(_fit_and_apply, wide, k, metric="cosine")
        yield partial(kmeans, wide, k, effort="quick-balanced")
        yield partial(segment, _groups(3_000, 192, 4, dtype))  # The choice of k projects the rows.
        yield partial(kmeans_batch, _groups(2, 100, 2, dtype)[:, :, None], 4)
    far = _groups(5_000, 8, 4, np.float64)
    far[0] = 1e12  # The search then works in float64.
    yield partial(kmeans, far, 4)
    yield _segment_table


def _groups(n: int, d: int, k: int, dtype: Any) -> np.ndarray:
    rng = np.random.default_rng(0)
    return (rng.normal(size=(k, d))[rng.integers(k, size=n)] + 0.5 * rng.normal(size=(n, d))).astype(dtype)


def _fit_and_apply(X: np.ndarray, k: int, **options: Any) -> None:
    model = KMeans(k, **options).fit(X)
    for rows in (X[:1], X):
        model.predict(rows)
        model.transform(rows)
        model.search(rows, 2)


def _segment_table() -> None:
    import polars as pl

    numbers = _groups(3_000, 6, 4, np.float64)
    table = pl.DataFrame(numbers).with_columns(kind=np.where(numbers[:, 0] > 0, "a", "b"))
    segment(table).predict(table)
