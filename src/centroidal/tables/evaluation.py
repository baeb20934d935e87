"""Measure a clustering that a table holds in one of its columns."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from centroidal import metrics, progress
from centroidal.errors import InputError
from centroidal.tables.column_options import ColumnOptions
from centroidal.tables.prepared import PreparedTable
from centroidal.tables.roles import NothingToClusterError
from centroidal.tables.table import Table
from centroidal.tables.truth import compare, numbered, read_classes, without_noise
from centroidal.wording import counted, quoted

MAX_CLUSTERS = 10_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The summary, and the results that can be drawn: each is None where the table cannot give it."""

    summary: dict[str, Any]
    silhouette: metrics.Silhouette | None
    contingency: metrics.Contingency | None


def evaluate_table(
    table: Table,
    labels: str,
    options: ColumnOptions,
    *,
    metric: str = "euclidean",
    exact: bool | None = None,
    random_state: int = 0,
    n_threads: int | None = None,
) -> Evaluation:
    """Columns are chosen and prepared as `segment` does it, over all rows. Then the labelled rows are measured."""
    labels, options = table.find(labels), options.spelled_as(table.names)
    truth = options.truth
    if labels == truth or labels in (options.columns or ()):
        raise InputError(f"Column {quoted(labels)} is the --labels, so it cannot be in --columns or be the --truth.")
    notes: list[str] = []
    given = _read_labels(table, labels, notes)
    used = given.is_not_null().to_numpy()

    prepared, classes, n_usable = None, None, len(used)
    try:
        prepared = PreparedTable.of(table, replace(options, ignore=[*options.ignore, labels]), n_threads)
    except NothingToClusterError:
        if truth is None:
            raise
        column = read_classes(table, truth)
        classes = truth, column.values
        notes += [*table.notes, *column.notes, "No other column holds measurements, so only agreement is measured."]
    if prepared is not None:
        rows, used = prepared.rows[used[prepared.has_value]], used & prepared.has_value
        classes, n_usable = prepared.classes, len(prepared.rows)
        notes += prepared.notes
    if not used.any():
        raise InputError("No row has both a label and a value to measure. Check --labels and --columns.")
    if n_unlabelled := n_usable - int(used.sum()):
        notes.append(f"Left out {counted(n_unlabelled, 'row')} with no label.")

    names, codes = numbered(given.filter(used))
    summary: dict[str, Any] = {
        "labels": labels,
        "k": len(names),
        "rows": len(codes),
        "clusters": names,
        "sizes": np.bincount(codes).tolist(),
    }
    clusters = np.array(names, dtype=object)

    silhouette = contingency = None
    if prepared is not None:
        summary |= _scatter(rows, codes) | prepared.summary()
        summary["preparation"][table.names.index(labels)]["treatment"] = "labels"
        if len(names) > 1:
            found = metrics.silhouette(
                rows, codes, metric=metric, exact=exact, random_state=random_state, n_threads=n_threads
            )
            silhouette = replace(found, clusters=clusters, labels=clusters[found.labels])
            summary |= {
                "silhouette": found.score,
                "silhouette_exact": found.exact,
                "silhouette_standard_error": found.standard_error,
                "silhouette_metric": metric,
                "cluster_silhouettes": found.cluster_scores.tolist(),
            }
        else:
            notes.append("All rows have the same label, so the measures that compare clusters are left out.")
    if classes is not None:
        agreement = compare(classes[0], classes[1].filter(used), codes, len(names))
        if not agreement.contingency.n_rows:
            raise InputError(f"No row has both a label and a class in {quoted(truth)}. Name another --truth.")
        summary["truth"], contingency = agreement.summary(), replace(agreement.contingency, clusters=clusters)
    summary["warnings"] = notes
    return Evaluation(summary, silhouette, contingency)


def _read_labels(table: Table, name: str, notes: list[str]) -> pl.Series:
    column = read_classes(table, name, "--labels", MAX_CLUSTERS)
    notes += column.notes
    if (values := without_noise(column.values)).count() < column.values.count():
        notes.append(f"Read -1 in {quoted(name)} as no label, since the clusters are numbered from 0.")
    return values


def _scatter(rows: np.ndarray, codes: np.ndarray) -> dict[str, Any]:
    progress.report("measuring")
    sums = metrics.sums_of_squares(rows, codes)
    found: dict[str, Any] = {name: getattr(sums, name) for name in ("wss", "bss", "tss")}
    found |= {name: getattr(sums, name).tolist() for name in ("cluster_wss", "cluster_bss", "cluster_tss")}
    if len(sums.clusters) > 1:
        for index in (metrics.calinski_harabasz, metrics.davies_bouldin):
            value = index(rows, codes)
            found[index.__name__] = value if math.isfinite(value) else None  # JSON has no infinity.
    return found
