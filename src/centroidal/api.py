"""`kmeans` and the queries of a model, for input of any size. The rest of the package loads only when it is needed."""

from collections.abc import Iterable, Mapping, Sequence, Set
from dataclasses import replace
from inspect import Parameter, signature
from typing import Any

import numpy as np

from centroidal.engine import fit as in_memory
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.files import StrPath
from centroidal.partitioned.budget import Budget
from centroidal.rows.blocks import whole_rows
from centroidal.rows.checks import as_matrix, check_start_columns, is_dask, shared_mapping


def _is_parts(X: Any) -> bool:
    return hasattr(X, "pieces") and hasattr(X, "fold")


def _is_chunks(X: Any) -> bool:
    if isinstance(X, list | tuple):
        first = next(iter(X), None)
        return len(getattr(first[0] if isinstance(first, tuple) and first else first, "shape", ())) == 2
    if hasattr(X, "shape") or hasattr(X, "__array__") or isinstance(X, Sequence | Mapping | Set):
        return False
    return isinstance(X, Iterable) or callable(X)


def _is_too_large(X: Any, memory: Any) -> bool:
    """Arrays on disk are held to a budget always, and those in memory if one is given."""
    is_on_disk = shared_mapping(X) is not None or (hasattr(X, "chunks") and not hasattr(X, "dims"))
    if memory is None and not is_on_disk:
        return False
    budget, dtype = Budget.of(memory), getattr(X, "dtype", None)
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2 or 0 in shape or hasattr(X, "nnz"):
        return False
    is_as_needed = isinstance(X, np.ndarray) and X.flags.c_contiguous and dtype in (np.float32, np.float64)
    return not budget.holds(shape[0], shape[1] * (getattr(dtype, "itemsize", 8) + (0 if is_as_needed else 8)))


def opened(X: Any, sample_weight: Any, memory: Any, n_threads: int | None, always: bool = False) -> tuple[Any, Any]:
    """Parts and None, or `X` and its weights as they are if they go to Dask or are worked on in memory."""
    is_chunks = _is_chunks(X)
    if (is_chunks or _is_parts(X)) and sample_weight is not None:
        raise InputError("sample_weight does not go with chunks. Let each chunk be a pair of rows and their weights.")
    if is_dask(X) or _is_parts(X) or not (is_chunks or always or _is_too_large(X, memory)):
        return X, sample_weight
    from centroidal.partitioned import sources

    if is_chunks:
        return sources.from_chunks(X if isinstance(X, Iterable) else X(), memory=memory, n_threads=n_threads), None
    is_array = (type(X) in (np.ndarray, np.memmap) and X.dtype.kind in "biuf") or hasattr(X, "chunks")
    parts = sources.from_array(X if is_array else as_matrix(X), sample_weight, memory=memory, n_threads=n_threads)
    parts.layout = parts.layout._replace(names=tuple(X.columns) if hasattr(X, "columns") else None)
    return parts, None


def outline(X: Any) -> Any:
    """`X`, or for rows that are not at hand something with their columns, which scikit-learn can inspect."""
    if is_dask(X):
        return X._meta_nonempty if hasattr(X, "columns") else np.zeros((1, whole_rows(X).shape[1]))
    if not _is_parts(X):
        return X
    names = X.layout.names
    if not names or not all(isinstance(name, str) for name in names):
        return np.zeros((1, X.layout.width))
    import polars as pl

    return pl.DataFrame({name: [0.0] for name in names})


def kmeans(
    X: Any,
    k: int,
    *,
    sample_weight: Any = None,
    n_threads: int | None = None,
    memory: int | str | None = None,
    checkpoint: StrPath | None = None,
    **options: Any,
) -> KMeansResult:
    """memory : int or str, optional
        The memory that the fit may take, such as "1GB"; by default half of what is free. A memory-mapped array
        beyond it is read in parts. `X` may also be chunks of rows, or a Dask array or data frame.
    checkpoint : path, optional
        A file in which the fit keeps its state. If it exists, the fit goes on from there.
    """
    source, sample_weight = opened(X, sample_weight, memory, n_threads, always=checkpoint is not None)
    if hasattr(init := options.get("init"), "columns"):
        check_start_columns(init, outline(source))
    if not is_dask(source) and not _is_parts(source):
        return in_memory.kmeans(source, k, sample_weight=sample_weight, n_threads=n_threads, **options)
    from centroidal.partitioned import apply
    from centroidal.partitioned.fit import fit

    if is_dask(source):
        from centroidal.partitioned.dask import from_dask, lazily

        with from_dask(source, sample_weight, memory=memory, n_threads=n_threads) as parts:
            result = fit(parts, k, checkpoint=checkpoint, **options).result
        return replace(result, labels=lazily(X, apply.Model(result.centers.copy(), options.get("metric", "euclidean"))))
    try:
        fitted = fit(source, k, checkpoint=checkpoint, **options)
        return replace(fitted.result, labels=apply.joined(fitted.parts, fitted.labels()))
    finally:
        if source is not X:
            source.close()


# Users meet this function as `centroidal.kmeans`, so its help shows all options.
kmeans.__doc__ = f"{in_memory.kmeans.__doc__}{kmeans.__doc__}"
_ALL_OPTIONS = {**signature(in_memory.kmeans).parameters, **signature(kmeans).parameters}
kmeans.__signature__ = signature(kmeans).replace(  # type: ignore[attr-defined]
    parameters=[option for option in _ALL_OPTIONS.values() if option.kind is not Parameter.VAR_KEYWORD]
)


def query(X: Any, centers: np.ndarray, metric: str, missing: str, n_threads: int | None, memory: Any = None) -> Any:
    """A `Query` of what `opened` gave, or an object that answers as one."""
    if is_dask(X) or _is_parts(X):
        return _LargeQuery(X, centers, metric, missing, n_threads, memory)
    from centroidal.engine.lloyd.query import Query

    return Query(X, centers, metric, missing, n_threads)


class _LargeQuery:
    def __init__(self, X: Any, centers: np.ndarray, metric: str, missing: str, n_threads: Any, memory: Any) -> None:
        from centroidal.partitioned.apply import Model

        self._X, self._model = X, Model(centers.copy(), metric, missing)
        self._limits = {"memory": memory, "n_threads": n_threads}

    def nearest(self) -> Any:
        return self._for_each_row(distances=False)

    def distances(self) -> Any:
        return self._for_each_row(distances=True)

    def _for_each_row(self, distances: bool) -> Any:
        from centroidal.partitioned.apply import answers, joined

        if is_dask(self._X):
            from centroidal.partitioned.dask import lazily

            return lazily(self._X, self._model, distances)
        from centroidal.partitioned.sources import with_room_for

        parts = with_room_for(self._X, 16 * len(self._model.centers)) if distances else self._X
        return joined(parts, answers(parts, self._model.distances if distances else self._model.nearest))

    def inertia(self, sample_weight: Any = None) -> float:
        from centroidal.partitioned.apply import inertia

        if not is_dask(self._X):
            return inertia(self._X, self._model)
        from centroidal.partitioned.dask import from_dask

        with from_dask(self._X, sample_weight, allow_missing=self._model.missing == "ignore", **self._limits) as parts:
            return inertia(parts, self._model)
