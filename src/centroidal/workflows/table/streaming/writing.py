"""The last pass of a streamed fit. It writes every row with its label, compares them, and picks the chosen ones."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from centroidal.memory import return_freed_memory
from centroidal.tables.cells.table import Table
from centroidal.tables.features.chunked import PreparedChunks
from centroidal.tables.features.truth import Comparison
from centroidal.tables.io.writing import blocks_with, label_column, write_blocks
from centroidal.tables.sampling import joined, picked
from centroidal.workflows.table.predict import Predictor
from centroidal.workflows.table.refit import moves
from centroidal.workflows.table.streaming.labels import Labels


class RowWriter:
    def __init__(
        self, table: PreparedChunks, labels: Labels, truth: str | None, earlier: Predictor | None, old_k: int
    ) -> None:
        self._table, self._labels, self._earlier, self._k = table, labels, earlier, len(labels.sizes)
        self._truth = None if truth is None else Comparison(table.sample, truth)
        self._moves = np.zeros((old_k, self._k), np.int64)
        self._picked: list[Table] = []

    def write(self, path: Path) -> Table:
        """Returns the chosen rows."""
        write_blocks(path, self._blocks(), is_streamed=True)
        chosen, self._picked = joined(self._picked), []
        return_freed_memory()
        return chosen

    def _blocks(self) -> Iterator[pl.DataFrame]:
        chunks = replace(self._table.chunks, n_readers=1)  # Writing is slower, and needs the room.
        labelled = self._labels.spread_over(map(self._table.has_value, range(len(chunks))))
        for chunk, (labels, places) in zip(chunks.map(lambda _, own: own.unpacked(), "writing"), labelled, strict=True):
            added = [label_column("cluster", labels)]
            if self._earlier:
                previous = self._earlier.score(chunk)
                self._moves += moves(previous.labels, labels, *self._moves.shape)
                added.append(previous.clusters.alias("previous_cluster"))
            if self._truth:
                self._truth.add(chunk, labels)
            if len(places):
                self._picked.append(picked(chunk, places))
            yield from blocks_with(chunk, pl.DataFrame(added), chunks.n_rows)

    def comparisons(self) -> dict[str, Any]:
        found = {"truth": self._truth.finish(self._k).summary()} if self._truth else {}
        like = {"old": list(range(len(self._moves))), "table": self._moves.tolist()}
        return found | ({"like": like} if self._earlier else {})
