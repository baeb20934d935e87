"""`segment`: read, prepare, choose k, cluster, judge and explain."""

from collections.abc import Mapping
from dataclasses import replace
from datetime import date
from typing import Any, Literal

import numpy as np

from centroidal.errors import InputError
from centroidal.explain import explain
from centroidal.files import StrPath
from centroidal.selection.choice import Choice
from centroidal.tables.cells.table import Table
from centroidal.tables.features.options import ColumnOptions, Names
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.truth import compare
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import counted
from centroidal.workflows.methods.constraints import Constraints
from centroidal.workflows.methods.registry import Fitted, fit_rows, method_summary
from centroidal.workflows.table.explaining import clustering_of
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.options import SETTINGS, FitOptions
from centroidal.workflows.table.predict import UNLABELLED
from centroidal.workflows.table.quality import as_judged, choose_for, evidence_of, judge
from centroidal.workflows.table.refit import inherited, moves, renumbered
from centroidal.workflows.table.result import ReportData, Segmentation


def segment(
    table: Any,
    k: int | Literal["auto"] | None = None,
    *,
    method: str | None = None,
    columns: Names | None = None,
    ignore: Names = (),
    describe: Names = (),
    weight: str | None = None,
    truth: str | None = None,
    label: str | None = None,
    roles: Mapping[str, str] | None = None,
    transforms: Mapping[str, str] | None = None,
    importance: Mapping[str, float] | None = None,
    scale: str = "auto",
    gaps: str = "auto",
    as_of: date | str | None = None,
    like: Segmentation | StrPath | None = None,
    insist: bool = False,
    effort: str = "auto",
    random_state: int = 0,
    n_threads: int | None = None,
    **more: Any,
) -> Segmentation:
    """Cluster the rows of a file, a Polars or pandas frame, or an array, and explain the clusters.

    Parameters
    ----------
    k : the number of clusters. "auto" finds the groups with `choose_k` or, if there are none, cuts at the elbow. The
        default is "auto", or the k of `like`.
    method : "kmeans" (the default), "bisecting", "minibatch", "medoids", "trimmed", "constrained", "gmm", "dbscan",
        "hdbscan" or "hierarchical".
    columns : the columns that form the clusters. By default, all numbers, categories and dates that can.
    ignore : columns to leave out.
    describe : columns that describe the clusters without forming them.
    weight : a column that says how much each row counts.
    truth : a column of known classes to compare the clusters with. It is left out of the clustering.
    label : a column that names the rows that the report cites. By default it gives only their numbers.
    roles : for any column, "number", "category", "date", "text", "id" or "ignored".
    transforms : for a number or date, "log", "linear", "standard" or "none"; for a category, "all" to pool none.
    importance : for any column, a factor on its coordinates.
    scale : "standard" for plain z-scores or "none", for all columns that have no transform of their own. "auto"
        decides for each column of a table, and takes an array as it is.
    gaps : "mean" fills a gap with its column's mean. "auto" adjusts that for the row's other numbers. "ignore"
        fills nothing, and measures distances over the cells that a row has.
    as_of : the day from which dates are measured. By default, each column's latest.
    like : an earlier segmentation, or the path of its model, whose choices of columns and cluster numbers are kept.
    insist : go on even if the table lacks a column of `like`, or has it in another unit.
    effort, random_state, n_threads : as in `kmeans`.
    more : the options of `read_table`, and the method's own: `metric`, `split`, `batch_size`, `trim`, `size_min`,
        `size_max`, `must_link`, `cannot_link`, `known_labels`, `covariance`, `radius`, `min_samples`,
        `min_cluster_size`, `linkage` and `height`. docs/methods.md describes them.

    Every decision is in `summary["preparation"]`, and whatever was skipped or repaired in `summary["warnings"]`.
    """
    old = like if like is None or isinstance(like, Segmentation) else Segmentation.load(like)
    settings = {name: more.pop(name, None) for name in SETTINGS}
    fitting = FitOptions.of(k, effort, random_state, n_threads, method, settings, old.summary if old else None)
    by_column: tuple[Any, Any, Any] = roles or {}, transforms or {}, importance or {}
    options = ColumnOptions(columns, ignore, describe, weight, truth, *by_column, scale, gaps, as_of, label)
    return segment_table(open_table(table, ReadOptions(**more)), options, fitting, old, insist)[0]


def segment_table(
    table: Table, options: ColumnOptions, fitting: FitOptions, old: Segmentation | None = None, insist: bool = False
) -> tuple[Segmentation, PreparedTable]:
    n_threads, previous = fitting.n_threads, None
    options = inherited(options, old.summary, table) if old else options.spelled_as(table.names)
    if old:
        previous = old.assign(table, insist=insist, as_of=options.as_of or "latest", n_threads=n_threads)
    demands = Constraints.of(table, fitting.settings) if fitting.method == "constrained" else None
    options = demands.preparing(options) if demands else options
    prepared = PreparedTable.of(table, fitting.preparing(options), n_threads)
    rows, has_value = prepared.fitted_rows, prepared.has_value
    check_enough_rows(fitting.k, len(rows))

    # Also when k is given: only this can tell whether the rows form groups at all.
    choice = choose_for(as_judged(prepared, fitting), None, fitting.random_state, n_threads)
    fitted = fit_rows(prepared, choice, fitting, demands)
    if old and previous is not None and not fitting.fixes_numbers:
        fitted = renumbered(fitted, rows, previous.labels[has_value], old.k, n_threads)
    model = Model.of(prepared, fitted, options, n_threads)
    summary, exhibits = summarised(table, prepared, fitted, model, choice, options, fitting)
    labels = np.full(len(has_value), UNLABELLED, np.int32)
    labels[has_value] = fitted.labels
    if prepared.classes is not None:
        summary["truth"] = compare(*prepared.classes, labels, model.k).summary()
    if old and previous is not None:
        summary["like"] = {"old": list(range(old.k)), "table": moves(previous.labels, labels, old.k, model.k).tolist()}
    memberships = model.memberships(rows, has_value)
    return Segmentation(model, summary, labels, previous, exhibits, has_value & (labels < 0), memberships), prepared


def check_enough_rows(k: int | None, n_rows: int) -> None:
    if k is not None and k > n_rows:
        raise InputError(f"Cannot make {k:,} clusters from {counted(n_rows, 'row')} with values. Lower k.")


def summarised(
    table: Table,
    prepared: PreparedTable,
    fitted: Fitted,
    model: Model,
    choice: Choice,
    options: ColumnOptions,
    fitting: FitOptions,
    is_sample: bool = False,
) -> tuple[dict[str, Any], ReportData]:
    """Judge and explain the clusters. With `is_sample`, the rows stand for a larger file."""
    judged = as_judged(prepared, fitting)
    measures, widths = judge(judged, fitted.labels, model.k, choice, fitting, is_sample)
    evidence = evidence_of(judged, fitted.labels, model.k, choice, fitting)
    explanation = explain(
        replace(clustering_of(table, prepared, fitted.labels, model.k, options.label), is_sample=is_sample),
        choice=choice.summary(),
        silhouette=measures["silhouette"],
        stability=measures["stability"],
        evidence=evidence,
    )
    summary = {
        "k": model.k,
        "rows": len(prepared.rows),
        "unlabelled": len(prepared.has_value) - len(prepared.rows),
        "noise": int(np.count_nonzero(fitted.labels < 0)),
        "lines": table.lines,
        "method": method_summary(model.clusters, fitting, prepared.weights),
        "inertia": fitted.inertia,
        "sizes": model.sizes,
        "centers": model.preparation.in_own_units(model.clusters.centers, table.names),
        **measures,
        "k_chosen": fitting.k is None and fitting.takes_k,
        "choice": choice.summary(),
        "diagnosis": evidence.diagnosis and evidence.diagnosis._asdict(),
        "explanation": explanation.summary,
        **prepared.summary(),
        "options": options.to_saved(),
        "warnings": prepared.notes + fitted.notes,
    }
    return summary, ReportData(explanation, widths, table.path.name if table.path else None)
