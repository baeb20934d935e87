"""Dask arrays and data frames as blocks of whole rows. Dask is imported only once such a collection is given."""

from collections.abc import Iterator
from contextlib import contextmanager
from math import isnan
from typing import Any

import numpy as np

from centroidal.errors import InputError, Row
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.checks import as_floats, as_weights, is_dask


def whole_rows(X: Any) -> Any:
    """The collection, cut only between rows."""
    if getattr(X, "ndim", None) != 2:
        raise InputError("X must be a Dask array or data frame of rows by columns. Reshape it to two dimensions.")
    return X.rechunk({1: -1}) if hasattr(X, "chunks") else X


def blocks(X: Any, **beside: Any) -> list[tuple[Any, ...]]:
    """For each block, its delayed rows and their share of everything `beside`, which holds a value for each row."""
    X = whole_rows(X)
    own = _delayed(X)
    shares = [_shares(values, name, X, len(own)) for name, values in beside.items()]
    return list(zip(own, *shares, strict=True))


def _delayed(collection: Any) -> list[Any]:
    if hasattr(collection, "chunks"):
        return list(np.ravel(collection.to_delayed()))
    # Optimising would join small files by how many columns are read, and so cut a frame and its weights differently.
    # Simplifying still reads only the columns that are used.
    return collection.simplify().to_delayed(optimize_graph=False)


def _lengths(collection: Any) -> tuple[int, ...] | None:
    chunks = getattr(collection, "chunks", None)
    return None if chunks is None or isnan(sum(chunks[0])) else chunks[0]


def _counted(collection: Any) -> tuple[int, ...]:
    import dask

    from centroidal.rows.cluster_watch import computed

    return _lengths(collection) or computed(dask.delayed(tuple)([*map(dask.delayed(len), _delayed(collection))]))


def _shares(values: Any, name: str, X: Any, count: int) -> list[Any]:
    import dask
    import dask.array as da

    if values is None or np.isscalar(values):
        return [values] * count
    if not is_dask(values):
        values = da.from_array(np.asarray(values), chunks=-1)
    elif values.ndim == 1 and not (_lengths(values) and _lengths(X)) and len(own := _delayed(values)) == count:
        return own  # Counting would compute both once more. Each block's length is checked when read.
    if values.ndim != 1:
        raise InputError(f"{name} must hold one value for each row, but it has {values.ndim} dimensions.")
    wanted, lengths = _counted(X), _counted(values)
    if sum(lengths) != sum(wanted):
        raise InputError(f"X has {sum(wanted):,} rows and {name} has {sum(lengths):,}. Give one for each row.")
    if not _lengths(values):
        dtype = values.dtype if isinstance(values.dtype, np.dtype) else object  # pandas has types of its own
        parts = zip(map(dask.delayed(np.asarray), _delayed(values)), lengths, strict=True)
        values = da.concatenate([da.from_delayed(part, (length,), dtype) for part, length in parts])
    return _delayed(values.rechunk((wanted,)))


def block_weights(weights: Any, n: int) -> np.ndarray | None:
    """Checked weights for some of the rows. Unlike those of all rows, they may all be zero."""
    if weights is not None and (given := as_floats(weights, "sample_weight")).shape in ((), (n,)) and not given.any():
        return read_only(np.zeros(n))
    return as_weights(weights, n)


@contextmanager
def located(place: str, first_row: int = 0) -> Iterator[None]:
    """Say where a fault in some of the rows lies, and count its row from the start of that place."""
    try:
        yield
    except InputError as error:
        parts = (Row(part + first_row) if isinstance(part, Row) else part for part in error.args)
        raise type(error)(f"In {place}: " if place else "", *parts) from None
