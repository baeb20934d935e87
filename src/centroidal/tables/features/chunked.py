"""A table in chunks made ready for clustering.

A sample from all over it decides what the columns are. One pass over all rows then types them and gathers their
distributions, from which the preparation is learned, and another applies it.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple, cast

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.frames import ArrayCells
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.base import Accumulator, Feature
from centroidal.tables.features.column_reader import ColumnReader
from centroidal.tables.features.numeric import NumberFeature
from centroidal.tables.features.one_unit import with_shared_scale
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.preparation import Preparation, Values, learn_feature
from centroidal.tables.features.prepared import PreparedTable, checked_weights, imputation_notes, options_for
from centroidal.tables.io.sources import mapped_array
from centroidal.tables.parsing.columns import Note, merged_notes
from centroidal.tables.parsing.numbers import is_whole
from centroidal.tables.sampling import picked

_SKETCH_CELLS, _SKETCH_SIZES = 1 << 18, (256, 8192)


class _Seen(NamedTuple):
    """One chunk, summed up."""

    values: dict[str, pl.Series]
    summaries: dict[str, Any]  # for the accumulators
    unlabelled: np.ndarray
    notes: list[Note]


class PreparedChunks:
    """`prepared` holds the rows of `sample`, with the preparation and the notes of the whole table.

    If `is_plain`, the table is an array that needs no preparing, and can be clustered where it lies.
    """

    def __init__(self, chunks: Chunks, sample: Table, options: ColumnOptions, n_threads: int | None) -> None:
        self.chunks, self.sample, self._n_threads = chunks, sample, n_threads
        self.options = options_for(sample, options)
        self._unlabelled, self._typed = chunks.spool(), chunks.spool() if sample.form in ("text", "json") else None
        self._decide()
        self.is_plain = self._learn_plain()
        if not self.is_plain:
            self._learn()

    def _decide(self) -> None:
        self.prepared = PreparedTable.of(self.sample, self.options, self._n_threads)
        selection = self.prepared.selection
        self._readers = {
            name: ColumnReader.of(self.sample, name, selection.decisions[name].role, values, selection.spellings[name])
            for name, values in selection.values.items()
        }
        self._forming = list(selection.used_for("forms"))

    def _learn_plain(self) -> bool:
        preparation = self.prepared.preparation
        path = self.sample.path
        if not preparation.leaves_alone(self.sample) or not path or mapped_array(path).ndim != 2:
            return False

        def total(_: int, chunk: Table) -> np.ndarray:
            assert isinstance(chunk.store, ArrayCells)
            with np.errstate(invalid="ignore", over="ignore"):
                return chunk.store.array.sum(axis=0, dtype=np.float64)

        means = sum(self.chunks.map(total, "summarising"), np.zeros(preparation.width)) / self.chunks.n_rows
        if not np.isfinite(means).all():
            return False
        numbers = cast(list[NumberFeature], preparation.features)
        features: list[Feature] = [replace(one, fill=mean) for one, mean in zip(numbers, means.tolist(), strict=True)]
        self.prepared = replace(self.prepared, preparation=replace(preparation, features=features))
        return True

    def _learn(self) -> None:
        size = int(np.clip(_SKETCH_CELLS // len(self._forming), *_SKETCH_SIZES))
        before = self.prepared
        values, weights = self._values(self.sample, before.selection.values)
        features = {feature.name: feature for feature in before.preparation.features}
        accumulators = {name: own for name in values if (own := features[name].accumulator(values[name], size))}
        n_missing, n_unlabelled, notes = Counter[str](), 0, list[Note]()
        ends = {name: list[int]() for name, own in values.items() if self._may_count_rows(name, own)}
        for seen in self.chunks.map(lambda _, chunk: self._summed_up(chunk, accumulators), "summarising"):
            n_missing.update({name: seen.values[name].null_count() for name in values})
            for name, summary in seen.summaries.items():
                accumulators[name].add(summary)
            for name, found in ends.items():
                found += [int(end) for end in (seen.values[name].min(), seen.values[name].max()) if end is not None]  # type: ignore[arg-type]
            n_unlabelled, notes = n_unlabelled + len(seen.unlabelled), merged_notes(notes + seen.notes)
            self._unlabelled.append(pl.DataFrame({"row": seen.unlabelled}))
            if self._typed:
                self._typed.append(pl.DataFrame(seen.values))
        # Evenly spaced values are IDs. A sample cannot show that they are, but their range over all rows does.
        spans = {name: max(own) - min(own) for name, own in ends.items() if not n_missing[name]}
        if counters := [name for name, span in spans.items() if span % (self.chunks.n_rows - 1) == 0]:
            self.options = replace(self.options, roles={**self.options.roles, **dict.fromkeys(counters, "id")})
            self._unlabelled, self._typed = self.chunks.spool(), self._typed and self.chunks.spool()
            self._decide()
            return self._learn()

        options = with_shared_scale(self.options, before.selection.numbers)
        for name, own in accumulators.items():
            features[name] = learn_feature(
                features[name].role, name, *own.merged(), options, before.selection.spellings[name]
            )
        is_array, n_rows = self.sample.form == "array", self.chunks.n_rows
        preparation = Preparation.of(
            list(features.values()), values, weights, options, is_array, n_rows, self._n_threads
        )
        # A chunk alone cannot tell the usual spellings, or which values are common enough to quote. The sample can.
        counted = [note for note in notes if note.count]
        kinds = {(note.column, note.template) for note in counted}
        notes = counted + [note for note in before.selection.notes if (note.column, note.template) not in kinds]
        told = [*self.sample.notes, *map(str, notes)]
        told += imputation_notes(preparation, dict(n_missing), n_unlabelled)
        rows = preparation.coordinates(values, self._n_threads)[0]
        self.prepared = replace(before, preparation=preparation, rows=rows, notes=told)

    def _may_count_rows(self, name: str, values: pl.Series) -> bool:
        if self.options.asks_for(name) or self.sample.form == "array" or self.sample.n_rows == self.chunks.n_rows:
            return False
        return self._readers[name].role == "number" and is_whole(values) and values.n_unique() == len(values)

    def _typed_values(self, table: Table, names: Iterable[str]) -> dict[str, pl.Series]:
        return {name: self._readers[name].read(table).values for name in names}

    def typed(self, chunk: Table, names: list[str]) -> tuple[dict[str, pl.Series], np.ndarray | None]:
        """Some of a chunk's columns, read as in the sample, and its rows' weights."""
        weight = self.options.weight
        values = self._typed_values(chunk, [*names, *filter(None, [weight])])
        return values, None if weight is None else checked_weights(chunk, weight, values.pop(weight))

    def _values(self, table: Table, typed: Values) -> tuple[dict[str, pl.Series], np.ndarray | None]:
        weight = self.options.weight
        weights = None if weight is None else checked_weights(table, weight, typed[weight])
        return {name: typed[name] for name in self._forming}, weights

    def _summed_up(self, chunk: Table, accumulators: dict[str, Accumulator]) -> _Seen:
        columns = {name: reader.read(chunk) for name, reader in self._readers.items()}
        values, weights = self._values(chunk, {name: column.values for name, column in columns.items()})
        summaries = {name: own.summarise(values[name], weights) for name, own in accumulators.items()}
        is_empty = np.ones(chunk.n_rows, bool)
        for column in values.values():
            if is_empty.any():
                is_empty &= column.is_null().to_numpy()
        kept = values if self.options.weight is None else values | {self.options.weight: pl.Series(weights)}
        notes = [note for column in columns.values() for note in column.notes]
        return _Seen(kept, summaries, np.flatnonzero(is_empty), notes)

    def rows(self) -> Iterator[tuple[np.ndarray, np.ndarray | None]]:
        """Each chunk's prepared rows that have a value, and their weights. It can be called once."""
        weight, typed = self.options.weight, self._typed

        def prepare(at: int, chunk: Table) -> tuple[np.ndarray, np.ndarray | None]:
            if typed:
                values = {own.name: own.alias("cell") for own in typed[at]}  # Polars takes some names for patterns.
                weights = None if weight is None else values.pop(weight).to_numpy()
            else:
                values, weights = self.typed(chunk, self._forming)
            rows, has_value = self.prepared.preparation.coordinates(values, 1)
            if not np.array_equal(has_value, self.has_value(at)):
                raise InputError(f"{chunk.path} changed while it was being read. Run again once it is complete.")
            return rows, None if weights is None else weights[has_value]

        yield from self.chunks.map(prepare, "preparing")
        if typed:
            typed.close()

    def has_value(self, at: int) -> np.ndarray:
        """Which of a chunk's rows are clustered."""
        mask = np.ones(self.chunks.lengths[at], bool)
        if not self.is_plain:
            mask[self._unlabelled[at]["row"].to_numpy()] = False
        return mask

    def forget_sample(self) -> None:
        """Keep only what was learned from it."""
        self.sample = picked(self.sample, np.zeros(1, np.intp))
        self.prepared = self.of_rows(self.sample, np.ones(1))

    def of_rows(self, table: Table, weights: np.ndarray) -> PreparedTable:
        """Some of the table's rows, prepared as all were."""
        values = self._typed_values(table, self._readers)
        rows, has_value = self.prepared.preparation.coordinates(values, self._n_threads)
        selection = replace(self.prepared.selection, values=values)
        return replace(
            self.prepared, rows=rows, weights=weights, has_value=has_value, selection=selection, classes=None
        )
