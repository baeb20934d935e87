"""Labelling another table with a model, whole or a chunk at a time, while watching how its columns have changed."""

import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import date
from itertools import starmap
from typing import Any, NamedTuple

import numpy as np
import polars as pl

from centroidal.disclosure import MIN_SHARE, RARE, may_name
from centroidal.errors import InputError, caller_level
from centroidal.tables.cells.frames import ArrayCells
from centroidal.tables.cells.table import Table, WrongKindError
from centroidal.tables.chunks import Chunks
from centroidal.tables.drift.baseline import Tally, shift
from centroidal.tables.drift.reference_date import dated, late_notes, reference_day
from centroidal.tables.features.base import Feature
from centroidal.tables.features.categorical import CategoryFeature
from centroidal.tables.features.column_reader import ColumnReader, sketched_days
from centroidal.tables.features.downcasting import rounded_like
from centroidal.tables.features.preparation import Preparation
from centroidal.tables.features.prepared import imputation_notes
from centroidal.tables.features.roles import all_missing, read_like
from centroidal.tables.io.reading import TableWarning
from centroidal.tables.io.spool import rows_of
from centroidal.tables.io.writing import name_column
from centroidal.tables.parsing.columns import Column, Note, merged_notes
from centroidal.tables.parsing.floats import written_day
from centroidal.tables.transactions.recipe import Recipe
from centroidal.wording import counted, listed, option, quoted
from centroidal.workflows.table.labels import UNLABELLED
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.source import TableSource, with_customers

_MAX_NEW_SHOWN = 20


@dataclass(frozen=True, eq=False, repr=False)
class Assignment:
    """Each row's cluster, its distance in prepared units, and whether that is unusually far.

    A row with no value has -1, NaN and False. Noise has -1, its distance from the nearest cluster, and True.
    `summary` is what `centroidal predict --json` prints. If lines of orders were summed up, the rows are `customers`.
    """

    labels: np.ndarray
    distances: np.ndarray
    unusual: np.ndarray
    summary: dict[str, Any]
    memberships: dict[str, np.ndarray] = field(default_factory=dict)
    names: Sequence[str] = field(default=(), kw_only=True)  # of the clusters
    customers: pl.DataFrame | None = None

    def __repr__(self) -> str:
        return f"Assignment(rows={len(self.labels)}, sizes={self.summary.get('sizes')})"

    def to_frame(self, rows: slice = slice(None)) -> pl.DataFrame:
        """The columns that `predict` adds. The cluster is -1 for noise, and null where a row has no value."""
        arrays = {"cluster": self.labels, "distance": self.distances, "unusual": self.unusual, **self.memberships}
        columns = [pl.Series(name, rows_of(values, rows), nan_to_null=True) for name, values in arrays.items()]
        frame = pl.DataFrame(columns).select(pl.when(pl.col("distance").is_not_null()).then(pl.all()))
        return frame.insert_column(1, name_column(frame["cluster"], self.names)) if self.names else frame


def warned(assignment: Assignment) -> Assignment:
    for note in assignment.summary["warnings"]:
        warnings.warn(note, TableWarning, stacklevel=caller_level())
    return assignment


class Read(NamedTuple):
    """A chunk's typed columns or, if it needs no preparing, its `rows`."""

    values: dict[str, pl.Series]
    notes: list[Note]
    rows: np.ndarray | None = None


class Predictor:
    """Labels one table. `assign` labels each chunk, and then `finish` raises if the results must not be used.

    Of several chunks a sample is read first, as no chunk alone can say how the table is written.
    """

    def __init__(self, model: Model, insist: bool, as_of: date | str | None, n_threads: int | None) -> None:
        self._model, self._insist, self._as_of, self._n_threads = model, insist, as_of, n_threads
        self._preparation: Preparation | None = None
        self._tallies = {feature.name: Tally(feature) for feature in model.preparation.features}
        self._faults: dict[str, str] = {}
        self._notes: list[Note] = []
        self._table_notes: list[str] = []
        self._lines: dict[str, int] = {}
        self.sample_labels = np.empty(0, np.int32)  # of the source's sample
        self._readers: dict[str, ColumnReader] | None = None
        self._sizes = np.zeros(model.k, np.int64)
        self._n_rows = self._n_unlabelled = self._n_unusual = 0

    def assign(self, source: TableSource) -> Assignment:
        if not source.is_complete:
            self.learn_spellings(source.chunks, source.sample)
        read = source.chunks.map(lambda _, chunk: (chunk, self.read(chunk)), "assigning")
        arrays = source.gather(
            {"labels": own.labels, "distances": own.distances, "unusual": own.unusual, **own.memberships}
            for own in starmap(self.assign_chunk, read)
        )
        if source.is_complete:
            self.sample_labels = arrays["labels"]
        results, customers = (arrays.pop("labels"), arrays.pop("distances"), arrays.pop("unusual")), source.customers
        summary = self.finish(customers.recipe if customers else None)
        if customers is None:
            return Assignment(*results, summary, arrays)
        summary = with_customers(source, summary) | {"as_of": customers.recipe.last_day}
        return Assignment(*results, summary, arrays, customers.table.cells)

    def learn_spellings(self, chunks: Chunks, sample: Table) -> None:
        """Take the spellings and the columns' distributions from a sample of the chunks, and stop at its faults."""
        trial = Predictor(self._model, self._insist, self._as_of, self._n_threads)
        features = self._model.preparation.features
        self.sample_labels = trial.assign_chunk(sample).labels
        trial.finish()
        self._faults, self._readers = trial._faults, {}
        for feature in features:
            self._tallies[feature.name].sample = trial._tallies[feature.name].sample
            if column := trial._column(sample, feature):
                spelling = self._model.baselines[feature.name].spelling | column.spelling
                name = sample.find(feature.name)
                self._readers[feature.name] = ColumnReader.of(sample, name, feature.role, column.values, spelling)
        days = {one.name: all_missing("date", 0) for one in features if one.role == "date"}
        if self._as_of in (None, "latest"):
            days |= sketched_days(chunks, {name: own for name, own in self._readers.items() if name in days})
        self._preparation, self._table_notes = self._dated(days), sample.notes
        # A chunk alone cannot tell which values are common enough to quote.
        self._notes = [note for note in trial._notes if not note.count]

    def read(self, table: Table) -> Read:
        """The first half of `assign_chunk`. After `learn_spellings`, several threads may do it at once."""
        preparation, readers = self._model.preparation, self._readers
        if readers is not None and isinstance(table.store, ArrayCells) and preparation.leaves_alone(table):
            array = table.store.array
            if np.isfinite(rows := array.astype(np.result_type(array, preparation.dtype), copy=False)).all():
                return Read({}, [], rows)
        values, notes = {}, []
        for feature in preparation.features:
            if readers is None:
                column = self._column(table, feature)
            else:
                column = readers[feature.name].read(table) if feature.name in readers else None
            spelling = self._model.baselines[feature.name].spelling
            if column is None or column.kind == "empty":
                values[feature.name] = all_missing(feature.role, table.n_rows)
            else:
                values[feature.name] = rounded_like(column.values, spelling)
            notes += column.notes if column else []
        return Read(values, notes)

    def assign_chunk(self, table: Table, read: Read | None = None) -> Assignment:
        """The chunk's results, with an empty summary."""
        values, notes, rows = read or self.read(table)
        self._notes = merged_notes(self._notes + [note for note in notes if note.count or self._readers is None])
        self._table_notes, self._lines = list(dict.fromkeys(self._table_notes + table.notes)), table.lines
        self._stop_if_faulty()
        if self._preparation is None:
            self._preparation = self._dated(values)
        for name, column in values.items():
            self._tallies[name].add(column)
        if rows is None:
            rows, has_value = self._preparation.coordinates(values, self._n_threads)
        else:
            has_value = np.ones(len(rows), bool)
            for tally in self._tallies.values():
                tally.n_rows += len(rows)

        labels, distances = np.full(len(has_value), UNLABELLED, np.int32), np.full(len(has_value), np.nan)
        if len(rows):
            labels[has_value] = own = self._model.clusters.label(rows, self._n_threads)
            distances[has_value] = self._model.clusters.distances(rows, own, self._n_threads)
        unusual = has_value & ((labels < 0) | (distances > np.take(self._model.fences, labels.clip(min=0))))
        self._sizes += np.bincount(labels[labels >= 0], minlength=self._model.k)
        self._n_rows += len(rows)
        self._n_unlabelled += len(labels) - len(rows)
        self._n_unusual += int(unusual.sum())
        return Assignment(labels, distances, unusual, {}, self._model.memberships(rows, has_value))

    def finish(self, recipe: Recipe | None = None) -> dict[str, Any]:
        """The summary of all chunks. `recipe` has the period of the lines, if the rows were summed up from any."""
        assert self._preparation is not None
        drift, fitted = [], self._model.recipe
        for feature in self._model.preparation.features:
            baseline, tally = self._model.baselines[feature.name], self._tallies[feature.name]
            corrected = recipe.over_period_of(fitted, feature.name, tally.sample) if recipe and fitted else None
            drift.append(baseline.drift(feature, tally, corrected))
            fault = baseline.fault(feature, tally)
            if fault and (corrected is None or baseline.fault(feature, replace(tally, sample=corrected))):
                self._faults.setdefault(feature.name, fault)
        self._stop_if_faulty()
        drift.sort(key=lambda record: -record["shift"])
        new = dict(self._new_categories())
        day, fitted_day = reference_day(self._preparation), reference_day(self._model.preparation)
        notes = [
            *(f"{fault} Went on, as told." for fault in self._faults.values()),
            *(note for record in drift if (note := record.pop("note")) and record["column"] not in self._faults),
            *self._size_notes(),
            *(_new_note(feature, counts) for feature, counts in new.values()),
            *([_moved_note(day, fitted_day)] if day and fitted_day and day != fitted_day and not self._as_of else []),
            *late_notes(self._preparation, self._tallies),
            *self._table_notes,
            *map(str, self._notes),
            *imputation_notes(
                self._preparation, {name: seen.n_missing for name, seen in self._tallies.items()}, self._n_unlabelled
            ),
        ]
        return {
            "k": self._model.k,
            "rows": self._n_rows,
            "unlabelled": self._n_unlabelled,
            "noise": self._n_rows - int(self._sizes.sum()),
            "unusual": self._n_unusual,
            "sizes": self._sizes.tolist(),
            "fitted_sizes": self._model.sizes,
            "drift": drift,
            "new_categories": {name: dict(counts[:_MAX_NEW_SHOWN]) for name, (_, counts) in new.items()},
            "as_of": None if day is None else written_day(day),
            "lines": self._lines,
            "warnings": notes,
        }

    def _dated(self, values: dict[str, pl.Series]) -> Preparation:
        model = self._model
        return dated(model.preparation, values, self._as_of, model.baselines if model.has_given_day else {})

    def _column(self, table: Table, feature: Feature) -> Column | None:
        """None if the column is absent or holds something else."""
        try:
            name = table.find(feature.name)
        except InputError as error:
            self._faults[feature.name] = str(error)
            return None
        try:
            return read_like(feature.role, table, name, self._model.baselines[feature.name].spelling)
        except WrongKindError as error:
            self._faults.setdefault(feature.name, str(error))
            return None

    def _stop_if_faulty(self) -> None:
        if self._faults and not self._insist:
            first, *others = self._faults
            more = f" There is also a fault in {listed([quoted(name) for name in others])}." if others else ""
            raise InputError(
                f"{self._faults[first]}{more} Mend the file, or go on all the same with {option('insist', True)}."
            )

    def _size_notes(self) -> Iterator[str]:
        before = np.array(self._model.sizes)
        if self._sizes.any() and shift(before, self._sizes)[1]:
            old, new = before / before.sum(), self._sizes / self._sizes.sum()
            at = np.abs(new - old).argmax()
            yield f"The clusters' shares have changed: cluster {at} went from {old[at]:.0%} to {new[at]:.0%}."

    def _new_categories(self) -> Iterator[tuple[str, tuple[CategoryFeature, list[tuple[str, int]]]]]:
        for feature in self._model.preparation.features:
            tally = self._tallies[feature.name]
            if not isinstance(feature, CategoryFeature) or not tally.levels:
                continue
            seen = tally.levels.most_common()
            is_named = may_name([level for level, _ in seen], np.array([count for _, count in seen]))
            new = Counter[str]()
            for (level, count), can_name in zip(seen, is_named, strict=True):
                if feature.code_of(level) < len(feature.levels):
                    continue
                # The fit kept no rare value, so only one that is common now can be told from them.
                if can_name and count >= MIN_SHARE * tally.n_values * (2 if feature.n_rare else 1):
                    new[level] = count
                elif not feature.n_rare:
                    new[RARE] += count
            if new:
                yield feature.name, (feature, new.most_common())


def _new_note(feature: CategoryFeature, counts: list[tuple[str, int]]) -> str:
    shown = listed([f"{quoted(level, 30)} ({counted(count, 'row')})" for level, count in counts], 5)
    how = (
        "categories that were new or rare, which count as rare"
        if feature.n_rare
        else "new categories, which count as missing"
    )
    return f"Column {quoted(feature.name)} has {how}: {shown}."


def _moved_note(day: float, fitted_day: float) -> str:
    return (
        f"Measured dates from {written_day(day)}, this file's last day. {option('as_of', 'fit')} keeps"
        f" {written_day(fitted_day)}."
    )
