"""Labelling another table with a model, whole or a chunk at a time, while watching how its columns have changed."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from datetime import date
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.segments.model import Model
from centroidal.tables.drift import shift
from centroidal.tables.levels import CategoryFeature
from centroidal.tables.preparation import Feature, Preparation
from centroidal.tables.prepared import gap_notes
from centroidal.tables.reference import dated, late_notes
from centroidal.tables.table import Table
from centroidal.tables.tallies import Tally
from centroidal.tables.values import WrongKindError, read_as, rounded_like
from centroidal.tables.wording import counted, listed, quoted
from centroidal.tables.writing import label_column

UNLABELLED = -1
_MOST_NEW_SHOWN = 20


@dataclass(frozen=True, eq=False)
class Assignment:
    """Each row's cluster, its distance in prepared units, and whether that is unusually far.

    A row with no value has -1, NaN and False. `summary` is what `centroidal predict --json` prints.
    """

    labels: np.ndarray
    distances: np.ndarray
    unusual: np.ndarray
    summary: dict[str, Any]

    def to_frame(self) -> pl.DataFrame:
        distances = pl.Series("distance", self.distances, nan_to_null=True)
        unusual = pl.Series("unusual", self.unusual).set(distances.is_null(), None)
        return pl.DataFrame([label_column("cluster", self.labels), distances, unusual])


class Scorer:
    """Call `score` on each chunk of a table, and then `finish`, which raises if the results must not be used.

    The first chunk settles the reference for dates, unless `as_of` is a date.
    """

    def __init__(self, model: Model, insist: bool, as_of: date | str | None, n_threads: int | None) -> None:
        self._model, self._insist, self._as_of, self._n_threads = model, insist, as_of, n_threads
        self._preparation: Preparation | None = None
        self._tallies = {feature.name: Tally() for feature in model.preparation.features}
        self._faults: dict[str, str] = {}
        self._notes: dict[str, None] = {}
        self._sizes = np.zeros(model.k, np.int64)
        self._n_rows = self._n_unlabelled = self._n_unusual = 0

    def score(self, table: Table) -> Assignment:
        """The chunk's results, with an empty summary."""
        self._notes |= dict.fromkeys(table.notes)
        values = {feature.name: self._read(table, feature) for feature in self._model.preparation.features}
        self._stop_if_faulty()
        if self._preparation is None:
            self._preparation, notes = dated(self._model.preparation, values, self._as_of)
            self._notes = dict.fromkeys(notes) | self._notes
        for name, column in values.items():
            self._tallies[name].add(column)
        rows, has_value = self._preparation.coordinates(values, self._n_threads)

        labels, distances = np.full(len(has_value), UNLABELLED, np.int32), np.full(len(has_value), np.nan)
        if len(rows):
            labels[has_value], distances[has_value] = self._place(rows)
        unusual = has_value & self._is_far(labels, distances)
        if self._as_of is None and unusual.any():
            # A date after the reference looks more recent than it is, which must not be all that makes a row unusual.
            current, has_moved = dated(self._preparation, values, "latest")
            if has_moved:
                suspects = {name: column.filter(unusual) for name, column in values.items()}
                unusual[unusual.copy()] = self._is_far(*self._place(current.coordinates(suspects)[0]))
        self._sizes += np.bincount(labels[labels >= 0], minlength=self._model.k)
        self._n_rows += len(rows)
        self._n_unlabelled += len(labels) - len(rows)
        self._n_unusual += int(unusual.sum())
        return Assignment(labels, distances, unusual, {})

    def finish(self) -> dict[str, Any]:
        """The summary of all chunks."""
        assert self._preparation is not None
        drift = []
        for feature in self._preparation.features:
            baseline, tally = self._model.baselines[feature.name], self._tallies[feature.name]
            drift.append(baseline.drift(feature, tally))
            if fault := baseline.fault(feature, tally):
                self._faults.setdefault(feature.name, fault)
        self._stop_if_faulty()
        drift.sort(key=lambda record: -record["shift"])
        new = dict(self._new_categories())
        notes = [
            *(f"{fault} Went on, as told." for fault in self._faults.values()),
            *(note for record in drift if (note := record.pop("note")) and record["column"] not in self._faults),
            *self._size_notes(),
            *(_new_note(name, counts) for name, counts in new.items()),
            *late_notes(self._preparation, self._tallies),
            *self._notes,
            *gap_notes(
                self._preparation, {name: seen.n_gaps for name, seen in self._tallies.items()}, self._n_unlabelled
            ),
        ]
        return {
            "k": self._model.k,
            "rows": self._n_rows,
            "unlabelled": self._n_unlabelled,
            "unusual": self._n_unusual,
            "sizes": self._sizes.tolist(),
            "fitted_sizes": self._model.sizes,
            "drift": drift,
            "new_categories": {name: dict(counts[:_MOST_NEW_SHOWN]) for name, counts in new.items()},
            "warnings": notes,
        }

    def _place(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        labels = self._model.clusters.label(rows, self._n_threads)
        return labels, self._model.clusters.distances(rows, labels, self._n_threads)

    def _is_far(self, labels: np.ndarray, distances: np.ndarray) -> np.ndarray:
        return (labels < 0) | (distances > np.take(self._model.fences, labels.clip(min=0)))

    def _read(self, table: Table, feature: Feature) -> pl.Series:
        """The column's values, or all gaps if it is absent or holds something else."""
        nothing = pl.Series(dtype=pl.Enum([]) if feature.role == "category" else pl.Float64)
        nothing = nothing.clear(table.n_rows)
        try:
            name = table.find(feature.name)
        except InputError as error:
            self._faults[feature.name] = str(error)
            return nothing
        spelling = self._model.baselines[feature.name].spelling
        first = table.column(name, like=spelling)
        try:
            column = read_as(feature.role, table, name, first)
        except WrongKindError as error:
            self._faults.setdefault(feature.name, str(error))
            return nothing
        self._notes |= dict.fromkeys(column.notes)
        return nothing if column.kind == "empty" else rounded_like(column.values, spelling)

    def _stop_if_faulty(self) -> None:
        if self._faults and not self._insist:
            first, *others = self._faults
            more = f" There is also a fault in {listed([quoted(name) for name in others])}." if others else ""
            raise InputError(f"{self._faults[first]}{more} Mend the file, or go on all the same with --insist.")

    def _size_notes(self) -> Iterator[str]:
        before = np.array(self._model.sizes)
        if shift(before, self._sizes)[1]:
            old, new = before / before.sum(), self._sizes / self._sizes.sum()
            at = np.abs(new - old).argmax()
            yield f"The clusters' shares have changed: cluster {at} went from {old[at]:.0%} to {new[at]:.0%}."

    def _new_categories(self) -> Iterator[tuple[str, list[tuple[str, int]]]]:
        for feature in self._model.preparation.features:
            if isinstance(feature, CategoryFeature):
                seen = self._tallies[feature.name].levels.most_common()
                if new := [(level, count) for level, count in seen if feature.code_of(level) > len(feature.levels)]:
                    yield feature.name, new


def _new_note(name: str, counts: list[tuple[str, int]]) -> str:
    shown = listed([f"{quoted(level, 30)} ({counted(count, 'row')})" for level, count in counts], 5)
    return f"Column {quoted(name)} has new categories, which count as gaps: {shown}."


def assign(model: Model, table: Table, insist: bool, as_of: date | str | None, n_threads: int | None) -> Assignment:
    scorer = Scorer(model, insist, as_of, n_threads)
    return replace(scorer.score(table), summary=scorer.finish())
