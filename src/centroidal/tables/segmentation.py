"""Cluster the rows of a table, and apply the result to other tables."""

import warnings
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import polars as pl

from centroidal import progress
from centroidal.engine.apply import costs, nearest
from centroidal.engine.fit import kmeans
from centroidal.errors import InputError
from centroidal.estimators.storage import decode_array, encode_array, load, read_model, write_model
from centroidal.files import StrPath
from centroidal.tables.options import ReadOptions
from centroidal.tables.preparation import NumberFeature, coordinates, in_own_units
from centroidal.tables.reading import TableWarning, open_table
from centroidal.tables.roles import require_numbers, select_columns
from centroidal.tables.table import Table, trusted
from centroidal.tables.truth import compare, read_classes
from centroidal.tables.wording import counted, listed, quoted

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

    def assign(self, table: Table, n_threads: int | None = None) -> Assignment:
        """What `predict` finds, with distances, and with its warnings in a summary."""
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
        labels, distances = np.full(len(has_value), UNLABELLED, np.int32), np.full(len(has_value), np.nan)
        if len(rows):
            labels[has_value] = found = nearest(rows, self.prepared_centers, n_threads=n_threads)
            distances[has_value] = np.sqrt(costs(rows, self.prepared_centers, found, n_threads=n_threads))
        summary = {
            "k": self.k,
            "rows": len(rows),
            "unlabelled": len(labels) - len(rows),
            "sizes": np.bincount(labels[has_value], minlength=self.k).tolist(),
            "warnings": notes + _gap_notes(numbers, has_value),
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
    k: int,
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
    columns : the columns to cluster. By default, all that hold numbers, except IDs and constants.
    ignore : columns to leave out.
    truth : a column of known classes to compare the clusters with. It is left out of the clustering.
    scale : "standard" for z-scores, "none", or "auto": z-scores for a table and none for an array.
    effort, random_state, n_threads : as in `kmeans`.
    read_options : as in `read_table`.

    Whatever was skipped, repaired or filled is listed in `summary["warnings"]`.
    """
    if scale not in ("auto", "standard", "none"):
        raise InputError(f"--scale must be auto, standard or none, not {scale!r}.")
    if isinstance(k, bool) or not isinstance(k, int | np.integer) or k < 1:
        raise InputError(f"k must be a whole number of 1 or more, not {k!r}.")
    table = open_table(table, ReadOptions(**read_options))
    standardize = scale == "standard" or (scale == "auto" and table.form != "array")

    progress.report("preparing")
    truth = None if truth is None else table.find(truth)
    classes = None if truth is None else read_classes(table, truth)
    selection = select_columns(table, None if columns is None else _names(columns), _names(ignore), truth)
    features = [NumberFeature.learn(name, values, standardize) for name, values in selection.numbers.items()]
    if table.form != "array":
        # An order that comes from the values keeps the result the same when columns are moved or renamed.
        features.sort(key=lambda feature: (feature.fill, feature.scale, feature.name))
    is_single = all(values.dtype == pl.Float32 for values in selection.numbers.values())
    dtype = np.dtype(np.float32 if is_single else np.float64)
    rows, has_value = coordinates(features, [selection.numbers[feature.name] for feature in features], dtype)
    notes = (
        table.notes + selection.notes + (classes.notes if classes else []) + _gap_notes(selection.numbers, has_value)
    )
    selection.numbers.clear()  # Free the typed columns before the fit takes its memory.
    if k > len(rows):
        raise InputError(f"Cannot make {counted(k, 'cluster')} from {counted(len(rows), 'row')} with values. Lower k.")

    result = kmeans(rows, k, effort=effort, random_state=random_state, n_threads=n_threads)
    labels = np.full(len(has_value), UNLABELLED, np.int32)
    labels[has_value] = result.labels
    found = len(result.centers)
    if found < k:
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
        "scale": "standard" if standardize else "none",
        "columns": selection.roles,
        "left_out": selection.reasons,
        "warnings": notes,
    }
    if truth is not None and classes is not None:
        summary["truth"] = compare(truth, classes.values, labels, found).summary()
    return Segmentation(features, result.centers, summary, labels)


def _names(names: Sequence[str] | str) -> Sequence[str]:
    return [names] if isinstance(names, str) else names


def _gap_notes(numbers: dict[str, pl.Series], has_value: np.ndarray) -> list[str]:
    n_unlabelled = int((~has_value).sum())
    gaps = {name: count for name, values in numbers.items() if (count := values.null_count() - n_unlabelled)}
    notes = []
    if gaps:
        where = listed([f"{quoted(name)} ({count:,})" for name, count in gaps.items()])
        notes.append(f"Filled {counted(sum(gaps.values()), 'gap')} with the column's mean: {where}.")
    if n_unlabelled:
        notes.append(f"Left {counted(n_unlabelled, 'row')} unlabelled, with no value in any clustered column.")
    return notes
