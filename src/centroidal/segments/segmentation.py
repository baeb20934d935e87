"""Cluster the rows of a table, and apply the result to other tables."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import numpy as np
import polars as pl

from centroidal.engine.apply import costs, nearest
from centroidal.engine.fit import kmeans
from centroidal.engine.options import EFFORTS, one_of
from centroidal.errors import InputError
from centroidal.estimators.storage import decode_array, encode_array, load, read_model, write_model
from centroidal.files import StrPath
from centroidal.segments.judging import choose_for, judge, verdict_notes
from centroidal.selection.fitting import fit_choice
from centroidal.tables.options import ReadOptions
from centroidal.tables.preparation import NumberFeature, coordinates, in_own_units
from centroidal.tables.prepared import PreparedTable, gap_notes
from centroidal.tables.reading import TableWarning, open_table
from centroidal.tables.roles import require_numbers
from centroidal.tables.table import Table, trusted
from centroidal.tables.truth import compare
from centroidal.tables.wording import counted

UNLABELLED = -1


@dataclass(frozen=True, eq=False)
class Assignment:
    """Each row's cluster and its distance from the centre, in prepared units: -1 and NaN for a row with no value."""

    labels: np.ndarray
    distances: np.ndarray
    summary: dict[str, Any]


@dataclass(frozen=True, eq=False)
class Segmentation:
    """Clusters of a table's rows, with the preparation that led to them.

    Attributes
    ----------
    features : list of NumberFeature
        How each clustered column was prepared, in the order of `prepared_centers`.
    prepared_centers : ndarray of shape (k, len(features))
    summary : dict
        The contents of summary.json.
    labels : ndarray of shape (n,)
        The cluster of every row of the table, or -1 where a row has no value. Empty in a loaded model.
    """

    features: list[NumberFeature]
    prepared_centers: np.ndarray
    summary: dict[str, Any] = field(repr=False)
    labels: np.ndarray = field(default_factory=lambda: np.empty(0, np.int32), repr=False)

    @property
    def k(self) -> int:
        return len(self.prepared_centers)

    @property
    def centers(self) -> pl.DataFrame:
        """A row for each cluster, in the table's own units."""
        return in_own_units(self.features, self.prepared_centers, self.summary.get("columns", ()))

    def predict(self, table: Any, *, n_threads: int | None = None, **read_options: Any) -> np.ndarray:
        """The cluster of each row of a path or frame, or -1 where a row has no value. Columns match by name."""
        assignment = self.assign(open_table(table, ReadOptions(**read_options)), n_threads)
        for note in assignment.summary["warnings"]:
            warnings.warn(note, TableWarning, stacklevel=2)
        return assignment.labels

    def prepare(self, table: Table) -> tuple[np.ndarray, np.ndarray, list[str]]:
        """The coordinates of the rows that have a value, a mask of those rows, and what was repaired or filled."""
        numbers, notes = {}, list(table.notes)
        for feature in self.features:
            name = table.find(feature.name)
            column = trusted(name, table.column(name, as_number=True))
            # In a single row, an empty column is just a gap.
            if column.kind != "empty" or len(column.values) > 1:
                require_numbers(name, column)
            numbers[feature.name] = column.values
            notes += column.notes
        rows, has_value = coordinates(self.features, list(numbers.values()), self.prepared_centers.dtype)
        return rows, has_value, notes + gap_notes(numbers, has_value)

    def assign(self, table: Table, n_threads: int | None = None) -> Assignment:
        """What `predict` finds, with distances, and with its warnings in a summary."""
        rows, has_value, notes = self.prepare(table)
        labels, distances = np.full(len(has_value), UNLABELLED, np.int32), np.full(len(has_value), np.nan)
        if len(rows):
            labels[has_value] = found = nearest(rows, self.prepared_centers, n_threads=n_threads)
            distances[has_value] = np.sqrt(costs(rows, self.prepared_centers, found, n_threads=n_threads))
        summary = {
            "k": self.k,
            "rows": len(rows),
            "unlabelled": len(labels) - len(rows),
            "sizes": np.bincount(labels[has_value], minlength=self.k).tolist(),
            "warnings": notes,
        }
        return Assignment(labels, distances, summary)

    def save(self, path: StrPath) -> None:
        """Write the model, which `ct.load` and `centroidal predict` open. It holds no rows."""
        body = {
            "features": [feature.to_saved() for feature in self.features],
            "centers": encode_array(self.prepared_centers),
            # Warnings quote cells, which a model that is passed around must not carry.
            "summary": self.summary | {"warnings": []},
        }
        write_model(path, "segmentation", body)

    @staticmethod
    def load(path: StrPath) -> "Segmentation":
        """Open a saved segmentation, and refuse any other kind of model."""
        if read_model(path)[0] != "segmentation":
            raise InputError(f"{path} does not say how to prepare a table. Use a model.json from centroidal fit.")
        return load(path)

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> Self:
        features, centers = (
            [NumberFeature.from_saved(record) for record in body["features"]],
            decode_array(body["centers"]),
        )
        if centers.ndim != 2 or centers.shape[1] != len(features) or not centers.size:
            raise InputError("its centres do not fit its columns")
        return cls(features, centers, dict(body["summary"]))


def segment(
    table: Any,
    k: int | Literal["auto"] = "auto",
    *,
    columns: Sequence[str] | str | None = None,
    ignore: Sequence[str] | str = (),
    truth: str | None = None,
    scale: str = "auto",
    effort: str = "auto",
    random_state: int = 0,
    n_threads: int | None = None,
    **read_options: Any,
) -> Segmentation:
    """Cluster the rows of a file, a Polars or pandas frame, or an array by its numeric columns.

    Parameters
    ----------
    k : the number of clusters. "auto" finds the groups with `choose_k` or, if there are none, cuts at the elbow.
    columns : the columns to cluster. By default, all that hold numbers, except IDs and constants.
    ignore : columns to leave out.
    truth : a column of known classes to compare the clusters with. It is left out of the clustering.
    scale : "standard" for z-scores, "none", or "auto": z-scores for a table and none for an array.
    effort, random_state, n_threads : as in `kmeans`.
    read_options : as in `read_table`.

    Whatever was skipped, repaired or filled is listed in `summary["warnings"]`.
    """
    is_auto = isinstance(k, str) and k == "auto"
    if not is_auto and (isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1):
        raise InputError(f'k must be "auto" or a whole number of 1 or more, not {k!r}.')
    one_of("effort", effort, EFFORTS)
    table = open_table(table, ReadOptions(**read_options))
    prepared = PreparedTable.of(table, columns, ignore, truth, scale)
    rows, has_value, features, notes = prepared.rows, prepared.has_value, prepared.features, list(prepared.notes)

    choice = choose_for(prepared, None, random_state, n_threads) if is_auto else None
    if choice:
        result = fit_choice(rows, choice, effort, random_state, n_threads)
    elif int(k) > len(rows):
        raise InputError(f"Cannot make {k:,} clusters from {counted(len(rows), 'row')} with values. Lower k.")
    else:
        result = kmeans(rows, int(k), effort=effort, random_state=random_state, n_threads=n_threads)
    labels = np.full(len(has_value), UNLABELLED, np.int32)
    labels[has_value] = result.labels
    found = len(result.centers)
    if choice:
        notes += verdict_notes(choice, found)
    elif found < int(k):
        notes.append(
            f"There are only {counted(found, 'distinct row')}, so there are fewer clusters than the {k} asked for."
        )
    if not result.converged and effort != "quick":
        notes.append(f"The centres were still moving after {result.n_iter} passes.")

    summary = {
        "k": found,
        "rows": len(rows),
        "unlabelled": len(labels) - len(rows),
        "inertia": float(result.inertia),
        "sizes": [int(size) for size in result.sizes],
        "centers": in_own_units(features, result.centers, table.names).to_dict(as_series=False),
        **judge(rows, result.labels, found, choice, random_state, n_threads),
        "choice": choice and choice.summary(),
        **prepared.summary(),
        "warnings": notes,
    }
    if prepared.classes is not None:
        summary["truth"] = compare(*prepared.classes, labels, found).summary()
    return Segmentation(features, result.centers, summary, labels)
