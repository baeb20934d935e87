"""`kmeans` for input of any size, and the one place that tells from an input's type which `Dataset` serves it."""

from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import closing
from typing import Any

import numpy as np

from centroidal.arguments import thread_count
from centroidal.engine.dataset import Dataset, MemoryDataset
from centroidal.engine.fit import fit
from centroidal.engine.options import KMeansOptions
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.files import StrPath
from centroidal.partitioned.budget import MemoryBudget
from centroidal.rows.checks import as_numpy, as_stored_matrix, is_dask, is_read_in_place, is_real, shared_mapping


def kmeans(
    X: Any,
    k: int,
    *,
    sample_weight: Any = None,
    init: Any = "k-means++",
    n_init: int | str = "auto",
    max_iter: int = 300,
    tol: float = 1e-4,
    inertia_tol: float = 0.0,
    algorithm: str = "auto",
    effort: str = "auto",
    metric: str = "euclidean",
    missing: str = "error",
    on_empty: str = "reseed",
    random_state: Any = 0,
    n_threads: int | None = None,
    record_centers: bool = False,
    memory: int | str | None = None,
    checkpoint: StrPath | None = None,
) -> KMeansResult:
    """K-means: part the rows of `X` into `k` clusters, with the least sum of squared distances to their centroids.

    Parameters
    ----------
    X : array-like or SciPy sparse matrix of shape (n, d)
        It is never changed. float32, float16, bfloat16, int8 and uint8 give float32 centres, and all else float64.
        It may also be a Torch tensor on the CPU, chunks of rows, or a Dask array or data frame.
    k : int
        With fewer distinct rows than this, each is a cluster, and a `FewerClustersWarning` says so.
    sample_weight : array-like of shape (n,), optional
        Whole numbers act as repeated rows. Rows of weight zero get a label and affect nothing.
    init : str, array-like of shape (k, d), or callable
        "k-means++" (greedy), "plain-k-means++", "random" (rows), "box" (points in the data's box), centres, which
        keep their order, or `init(X, k, random_state)`.
    n_init : int or "auto"
        How often to start afresh; the best run is kept. "auto" is 1, or 10 for "plain" with a random seeding.
    max_iter : int
        The most passes over all rows in one run.
    tol : float
        Stop when the centres' summed squared shift is at most this share of the columns' mean variance.
    inertia_tol : float
        If above zero, stop when a pass lowers the inertia by at most this share.
    algorithm : {"auto", "lloyd", "elkan"}
        How a pass is computed. It never changes the result.
    effort : {"auto", "plain", "quick", "quick-balanced", "thorough"}
        "auto" seeds, searches for a better optimum, and iterates; one column it solves exactly. "plain" only seeds
        and iterates. "quick" trains in a few cheap passes, for vector indexes, and "quick-balanced" also evens out the
        clusters' sizes. "thorough" searches far longer. Given centres are always just iterated from.
    metric : {"euclidean", "cosine"}
        With "cosine" only a row's direction counts, centres have length 1, and the inertia sums 1 - cosine.
    missing : {"error", "ignore"}
        With "ignore" NaN marks a missing value, and distances and means are taken over the observed ones.
    on_empty : {"reseed", "drop"}
        Whether a cluster that loses all its rows takes the farthest row, or goes.
    random_state : int, Generator, RandomState or None
    n_threads : int, optional
        By default as many as CPU affinity, container limits and OMP_NUM_THREADS allow. It never changes the result.
    record_centers : bool
        Keep the centres of every pass in `center_history`.
    memory : int or str, optional
        The memory that the fit may take, such as "1GB"; by default half of what is free. A memory-mapped array
        beyond it is read in parts.
    checkpoint : path, optional
        A file in which the fit keeps its state. If it exists, the fit goes on from there.
    """
    passes = max_iter, tol, inertia_tol, algorithm, on_empty, record_centers
    options = KMeansOptions(*passes, init, n_init, effort, metric, missing, random_state)
    with closing(open_dataset(X, sample_weight, memory, n_threads, resumable=checkpoint is not None)) as data:
        return fit(data, k, options, checkpoint)


def open_dataset(X: Any, sample_weight: Any, memory: Any, n_threads: int | None, resumable: bool = False) -> Dataset:
    """Only a `resumable` dataset can be fitted with a checkpoint. What serves large inputs loads when it is needed."""
    X, sample_weight = as_numpy(X), as_numpy(sample_weight, "sample_weight")
    is_chunks, is_parts = _is_chunks(X), hasattr(X, "pieces") and hasattr(X, "fold")
    if (is_chunks or is_parts) and sample_weight is not None:
        raise InputError("sample_weight does not go with chunks. Let each chunk be a pair of rows and their weights.")
    if is_dask(X):
        from centroidal.partitioned.dask import DaskDataset

        return DaskDataset(X, sample_weight, resumable, memory=memory, n_threads=n_threads)
    if not (is_chunks or is_parts or resumable or _is_too_large(X, memory)):
        return MemoryDataset(X, sample_weight, thread_count(n_threads))
    from centroidal.partitioned import sources
    from centroidal.partitioned.dataset import PartitionedDataset

    if is_parts:
        return PartitionedDataset(X, resumable)
    if is_chunks:
        parts = sources.from_chunks(X if isinstance(X, Iterable) else X(), memory=memory, n_threads=n_threads)
    else:
        is_array = (type(X) in (np.ndarray, np.memmap) and is_real(X.dtype)) or hasattr(X, "chunks")
        parts = sources.from_array(
            X if is_array else as_stored_matrix(X), sample_weight, memory=memory, n_threads=n_threads
        )
        parts.layout = parts.layout._replace(names=tuple(X.columns) if hasattr(X, "columns") else None)
    return PartitionedDataset(parts, resumable, owns=True)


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
    budget, dtype = MemoryBudget.of(memory), getattr(X, "dtype", None)
    shape: Any = getattr(X, "shape", ())
    if len(shape) != 2 or 0 in shape or hasattr(X, "nnz"):
        return False
    is_as_needed = isinstance(X, np.ndarray) and X.flags.c_contiguous and is_read_in_place(X.dtype)
    return not budget.holds(shape[0], shape[1] * (getattr(dtype, "itemsize", 8) + (0 if is_as_needed else 8)))
