"""The `Dataset` of a Dask array or data frame. Its labels and distances are Dask collections, not yet computed."""

from collections.abc import Callable
from contextlib import ExitStack
from typing import Any, NamedTuple

import numpy as np

from centroidal.engine.lloyd.query import Query
from centroidal.engine.options import KMeansOptions
from centroidal.engine.result import KMeansResult
from centroidal.partitioned.dask import dask_layout, from_dask
from centroidal.partitioned.dataset import PartitionedDataset
from centroidal.partitioned.query import Model, PartsQuery
from centroidal.rows.blocks import located, whole_rows
from centroidal.rows.cluster_watch import ClusterWatch, current_client


class DaskDataset(PartitionedDataset):
    """Its blocks become parts only for a fit or an inertia."""

    def __init__(self, X: Any, sample_weight: Any, resumable: bool, **limits: Any) -> None:
        self.source, self._resumable, self._limits, self._stack = (X, sample_weight), resumable, limits, ExitStack()

    @property
    def header(self) -> Any:
        X = self.source[0]
        return X._meta_nonempty if hasattr(X, "columns") else np.zeros((1, whole_rows(X).shape[1]))

    def scan(self, k: int, options: KMeansOptions) -> None:
        self._parts, self._metric = self._stack.enter_context(from_dask(*self.source, **self._limits)), options.metric
        super().scan(k, options)

    def labels(self, result: KMeansResult) -> Any:
        return self.query(result.centers, self._metric, "error").nearest()

    def query(self, centers: np.ndarray, metric: str, missing: str) -> Query:
        return _DaskQuery(*self.source, Model(centers.copy(), metric, missing), self._limits)

    def close(self) -> None:
        self._stack.close()


class _DaskQuery(NamedTuple):
    X: Any
    weights: Any
    model: Model
    limits: dict[str, Any]

    def nearest(self) -> Any:
        return self._lazily(_BlockAnswer(self.model.nearest, np.empty(0, np.int32)))

    def distances(self) -> Any:
        nothing = np.empty((0, len(self.model.centers)), dask_layout(self.X).dtype)
        return self._lazily(_BlockAnswer(self.model.distances, nothing))

    def inertia(self) -> float:
        with from_dask(self.X, self.weights, allow_missing=self.model.missing == "ignore", **self.limits) as parts:
            return PartsQuery(parts, self.model).inertia()

    def _lazily(self, answer: "_BlockAnswer") -> Any:
        """An array for an array, and for a data frame a series or frame with its index."""
        if client := current_client():
            ClusterWatch(client).workers()
        X, nothing = whole_rows(self.X), answer.nothing
        if hasattr(X, "columns"):
            return X.map_partitions(answer.of_frame, meta=answer.of_frame(X._meta))
        shape = {"chunks": (X.chunks[0], nothing.shape[1:])} if nothing.ndim == 2 else {"drop_axis": 1}
        return X.map_blocks(answer.of_array, dtype=nothing.dtype, meta=nothing, **shape)


class _BlockAnswer:
    def __init__(self, question: Callable[..., np.ndarray], nothing: np.ndarray) -> None:
        self._question, self.nothing = question, nothing

    def of_array(self, block: np.ndarray, block_id: tuple[int, ...] = (0,)) -> np.ndarray:
        with located(f"partition {block_id[0]}"):
            return self._question(block, None, 1) if len(block) else self.nothing

    def of_frame(self, frame: Any, partition_info: Any = None) -> Any:
        import pandas as pd

        answer = self.of_array(frame, (partition_info["number"] if partition_info else 0,))
        return pd.Series(answer, frame.index, name="cluster") if answer.ndim == 1 else pd.DataFrame(answer, frame.index)
