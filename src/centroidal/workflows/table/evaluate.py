"""Measure a clustering that a table holds in one of its columns."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from centroidal import metrics, progress
from centroidal.arguments import generator, thread_count
from centroidal.errors import InputError
from centroidal.kernels.runtime.compiler import read_only
from centroidal.methods.dissimilarity import Dissimilarity
from centroidal.methods.medoids import find_medoids
from centroidal.methods.registry import Trait, methods_under
from centroidal.rows.labelled import means_of, members_of
from centroidal.tables.cells.table import Table
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.selection import NothingToClusterError
from centroidal.tables.features.truth import compare, numbered, read_classes, without_noise
from centroidal.wording import counted, joined, option, quoted
from centroidal.workflows.methods.fitting import for_gower
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.quality import as_judged, widths_of, without_unclustered
from centroidal.workflows.table.source import TableSource, completed, with_customers

MAX_CLUSTERS = 10_000


@dataclass(frozen=True, eq=False)
class Evaluation:
    """The summary, and the results that can be drawn: each is None where the table cannot give it."""

    summary: dict[str, Any]
    silhouette: metrics.Silhouette | None
    contingency: metrics.Contingency | None


def evaluate_table(
    source: TableSource,
    labels: str,
    options: ColumnOptions,
    metric: str,
    exact: bool | None,
    random_state: int,
    n_threads: int | None,
) -> Evaluation:
    """Columns are chosen and prepared as `segment` does it, over all rows. Then the labelled rows are measured."""
    table = source.sample
    labels, options = _find_labels(source, labels), options.spelled_as(table.names)
    truth = options.truth
    if labels in (truth, options.weight, *options.describe, *(options.columns or ())):
        others = joined([option(name) for name in ("columns", "describe", "weight", "truth")], "or")
        raise InputError(f"Column {quoted(labels)} is the {option('labels')}, so it cannot be in {others}.")
    fitting = FitOptions(None, "auto", random_state, n_threads, methods_under(metric)[0], {"metric": metric})
    options = fitting.preparing(completed(source, replace(options, ignore=[*options.ignore, labels]), metric))
    notes: list[str] = []
    given = _read_labels(table, labels, notes)
    used = given.is_not_null().to_numpy()

    prepared, classes, n_usable = None, None, len(used)
    try:
        prepared = source.prepare(options, n_threads)
    except NothingToClusterError:
        if truth is None:
            raise
        column = read_classes(table, truth)
        classes = truth, column.values
        notes += [
            *table.notes,
            *map(str, column.notes),
            "No other column holds measurements, so only agreement is measured.",
        ]
    if prepared is not None:
        used = used & prepared.has_value
        classes, n_usable = prepared.classes, len(prepared.rows)
        notes += prepared.notes
    if not used.any():
        raise InputError(
            f"No row has both a label and a value to measure. Check {option('labels')} and {option('columns')}."
        )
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
        of_rows = np.full(len(prepared.rows), -1)
        of_rows[used[prepared.has_value]] = codes
        if prepared.weights is not None and not prepared.weights[of_rows >= 0].any():
            raise InputError(
                f"Every row with a label has the weight 0. Check {option('labels')} and {option('weight')}."
            )
        summary |= _scatter(prepared, of_rows, len(names)) | prepared.summary()
        summary["inertia"] = _inertia(prepared, of_rows, fitting)
        summary["preparation"][table.names.index(labels)]["treatment"] = "labels"
        if found := widths_of(as_judged(prepared, fitting), of_rows, fitting, exact=exact):
            silhouette = replace(found, clusters=clusters[found.clusters], labels=clusters[found.labels])
            summary |= {
                "silhouette": found.score,
                "silhouette_exact": found.exact,
                "silhouette_standard_error": found.standard_error,
                "silhouette_metric": "euclidean" if metric == "gower" else metric,
                "cluster_silhouettes": _for_each(found.clusters, found.cluster_scores, len(names)),
            }
        else:
            notes.append("There is no silhouette, as all rows have the same label or each has its own.")
    if classes is not None:
        agreement = compare(classes[0], classes[1].filter(used), codes, len(names))
        if not agreement.contingency.n_rows:
            raise InputError(f"No row has both a label and a class in {quoted(truth)}. Name another {option('truth')}.")
        summary["truth"], contingency = agreement.summary(), replace(agreement.contingency, clusters=clusters)
    summary["warnings"] = notes
    return Evaluation(with_customers(source, summary), silhouette, contingency)


def _find_labels(source: TableSource, name: str) -> str:
    try:
        return source.sample.find(name)
    except InputError as error:
        why = f" With {option('per')}, the labels must stay the same in all of a customer's lines."
        raise InputError(f"{error}{why if source.customers else ''}") from None


def _read_labels(table: Table, name: str, notes: list[str]) -> pl.Series:
    column = read_classes(table, name, "labels", MAX_CLUSTERS)
    notes += map(str, column.notes)
    if (values := without_noise(column.values)).count() < column.values.count():
        notes.append(f"Read -1 in {quoted(name)} as no label, since the clusters are numbered from 0.")
    return values


def _for_each(clusters: np.ndarray, values: np.ndarray, k: int) -> list[float]:
    """A cluster whose rows weigh nothing is not among `clusters`, and gets 0."""
    return np.bincount(clusters, values, k).tolist()


def _inertia(prepared: PreparedTable, labels: np.ndarray, fitting: FitOptions) -> float:
    """What a fit under this metric minimises, with the best centre for each cluster."""
    weights = np.ones(len(labels)) if prepared.weights is None else prepared.weights
    counts = (labels >= 0) & (weights > 0)
    rows = as_judged(prepared, fitting).fitted_rows
    if fitting.metric == "gower":
        from centroidal.estimators import gower

        rows, _, categorical = for_gower(prepared)
        columns = gower.columns_of(rows)
        rows = gower.prepared(columns, gower.scales_of(columns, categorical, prepared.weights))
    rows, labels, weights = rows[counts], labels[counts], weights[counts]
    if fitting.has(Trait.SUMS_DISTANCES):
        n_threads, rng = thread_count(fitting.n_threads), generator(fitting.random_state)
        return math.fsum(
            find_medoids(
                Dissimilarity(read_only(rows[own]), fitting.metric, n_threads), read_only(weights[own]), 1, 1, rng
            ).inertia
            for own in members_of(labels)
            if len(own)
        )
    if fitting.metric == "cosine":
        return float(weights @ (1 - np.linalg.norm(means_of(rows, labels, weights), axis=1)[labels]))
    total = 0.0
    for column in rows.T:
        values, seen = np.nan_to_num(column), weights * ~np.isnan(column)
        total += seen @ np.square(values - means_of(values[:, None], labels, seen)[labels, 0])
    return float(total)


def _scatter(prepared: PreparedTable, labels: np.ndarray, k: int) -> dict[str, Any]:
    progress.report("measuring")
    rows, weights, codes = without_unclustered(prepared, labels)
    sums = metrics.sums_of_squares(rows, codes, sample_weight=weights)
    found: dict[str, Any] = {name: getattr(sums, name) for name in ("wss", "bss", "tss")}
    found |= {
        name: _for_each(sums.clusters, getattr(sums, name), k) for name in ("cluster_wss", "cluster_bss", "cluster_tss")
    }
    if len(sums.clusters) > 1:
        for index in (metrics.calinski_harabasz, metrics.davies_bouldin):
            value = index(rows, codes, sample_weight=weights)
            found[index.__name__] = value if math.isfinite(value) else None  # JSON has no infinity.
    return found
