"""Where a segmentation's rows came from, so that its results can be put beside them."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, NamedTuple, Self

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.io.sources import input_files
from centroidal.tables.io.vectors import shard_paths
from centroidal.tables.parsing.options import ReadOptions
from centroidal.workflows.table.resources import Resources
from centroidal.workflows.table.source import TableSource, open_source


class StreamedFile(NamedTuple):
    """A file that was too large to keep. `stamps` tell whether it is still the same."""

    path: Path
    reading: ReadOptions
    resources: Resources | None
    stamps: list[tuple[int, int]]

    @classmethod
    def of(cls, source: TableSource, reading: ReadOptions, resources: Resources | None) -> Self | None:
        """None for rows that are in memory, or that came through a pipe or from a query."""
        if source.is_complete or (path := source.chunks[0].path) is None or reading.query or path.is_fifo():
            return None
        return cls(path.absolute(), reading, resources, _stamps(path))

    @contextmanager
    def reopened(self) -> Iterator[TableSource]:
        if _stamps(self.path) != self.stamps:
            raise InputError(f"{self.path} has been changed or moved since the fit, which kept no copy. Fit again.")
        with open_source(self.path, self.reading, self.resources) as source:
            yield source


def _stamps(path: Path) -> list[tuple[int, int]]:
    files = (file for file in shard_paths(path) or input_files(path) if file.exists())
    return [(own.st_size, own.st_mtime_ns) for own in map(os.stat, files)]


def as_pandas(results: pl.DataFrame, index: Any, customers: pl.DataFrame | None) -> Any:
    """Under the `index` of a pandas input or, if lines were summed up, under their customers' IDs."""
    import pandas as pd
    import pyarrow as pa

    # Whole numbers would become floats where some are missing.
    frame = results.to_arrow().to_pandas(types_mapper={pa.int32(): pd.Int32Dtype()}.get)
    index = index if customers is None else pd.Index(customers.to_series().to_pandas())
    return frame if index is None else frame.set_axis(index)
