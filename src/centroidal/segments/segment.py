"""`segment`: read, prepare, choose k, cluster, judge and explain."""

from collections.abc import Mapping
from datetime import date
from typing import Any, Literal

import numpy as np

from centroidal.errors import InputError
from centroidal.explain import explain
from centroidal.files import StrPath
from centroidal.segments.applying import UNLABELLED
from centroidal.segments.explaining import clustering_of
from centroidal.segments.judging import choose_for, judge
from centroidal.segments.methods import fit_rows
from centroidal.segments.model import Model
from centroidal.segments.options import FitOptions, cluster_count
from centroidal.segments.segmentation import Exhibits, Segmentation
from centroidal.segments.succession import inherited, moves, renumbered
from centroidal.tables.column_options import ColumnOptions, Names
from centroidal.tables.options import ReadOptions
from centroidal.tables.prepared import PreparedTable
from centroidal.tables.reading import open_table
from centroidal.tables.table import Table
from centroidal.tables.truth import compare
from centroidal.tables.wording import counted


def segment(
    table: Any,
    k: int | Literal["auto"] | None = None,
    *,
    columns: Names | None = None,
    ignore: Names = (),
    describe: Names = (),
    weight: str | None = None,
    truth: str | None = None,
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
    **read_options: Any,
) -> Segmentation:
    """Cluster the rows of a file, a Polars or pandas frame, or an array, and explain the clusters.

    Parameters
    ----------
    k : the number of clusters. "auto" finds the groups with `choose_k` or, if there are none, cuts at the elbow. The
        default is "auto", or the k of `like`.
    columns : the columns that form the clusters. By default, all numbers, categories and dates that can.
    ignore : columns to leave out.
    describe : columns that describe the clusters without forming them.
    weight : a column that says how much each row counts.
    truth : a column of known classes to compare the clusters with. It is left out of the clustering.
    roles : for any column, "number", "category", "date", "text", "id" or "ignored".
    transforms : for a number or date, "log", "linear", "standard" or "none"; for a category, "all" to pool none.
    importance : for any column, a factor on its coordinates.
    scale : "standard" for plain z-scores or "none", for all columns that have no transform of their own. "auto"
        decides for each column of a table, and takes an array as it is.
    gaps : "mean" fills a gap with its column's mean. "auto" adjusts that for the row's other numbers.
    as_of : the day from which dates are measured. By default, each column's latest.
    like : an earlier segmentation, or the path of its model, whose choices of columns and cluster numbers are kept.
    insist : go on even if the table lacks a column of `like`, or has it in another unit.
    effort, random_state, n_threads : as in `kmeans`.
    read_options : as in `read_table`.

    Every decision is in `summary["preparation"]`, and whatever was skipped or repaired in `summary["warnings"]`.
    """
    old = like if like is None or isinstance(like, Segmentation) else Segmentation.load(like)
    fitting = FitOptions(old.k if old and k is None else cluster_count(k), effort, random_state, n_threads)
    options = ColumnOptions(
        columns, ignore, describe, weight, truth, roles or {}, transforms or {}, importance or {}, scale, gaps, as_of
    )
    return segment_table(open_table(table, ReadOptions(**read_options)), options, fitting, old, insist)[0]


def segment_table(
    table: Table, options: ColumnOptions, fitting: FitOptions, old: Segmentation | None = None, insist: bool = False
) -> tuple[Segmentation, PreparedTable]:
    n_threads, previous = fitting.n_threads, None
    options = inherited(options, old.summary, table) if old else options.spelled_as(table.names)
    if old:
        previous = old.assign(table, insist=insist, as_of=options.as_of or "latest", n_threads=n_threads).labels
    prepared = PreparedTable.of(table, options, n_threads)
    rows, has_value = prepared.rows, prepared.has_value
    if fitting.k is not None and fitting.k > len(rows):
        raise InputError(f"Cannot make {fitting.k:,} clusters from {counted(len(rows), 'row')} with values. Lower k.")

    # Also when k is given: only this can tell whether the rows form groups at all.
    choice = choose_for(prepared, None, fitting.random_state, n_threads)
    fitted = fit_rows(rows, prepared.weights, choice, fitting)
    if old and previous is not None:
        fitted = renumbered(fitted, rows, previous[has_value], old.k, n_threads)
    model = Model.of(prepared, fitted, n_threads)
    labels = np.full(len(has_value), UNLABELLED, np.int32)
    labels[has_value] = fitted.labels
    measures, widths = judge(prepared, fitted.labels, model.k, choice, fitting)
    explanation = explain(
        clustering_of(table, prepared, fitted.labels, model.k),
        choice=choice.summary(),
        silhouette=measures["silhouette"],
        stability=measures["stability"],
    )

    summary = {
        "k": model.k,
        "rows": len(rows),
        "unlabelled": len(labels) - len(rows),
        "inertia": fitted.inertia,
        "sizes": model.sizes,
        "centers": model.preparation.in_own_units(model.clusters.centers, table.names),
        **measures,
        "k_chosen": fitting.k is None,
        "choice": choice.summary(),
        "explanation": explanation.summary,
        **prepared.summary(),
        "options": options.to_saved(),
        "warnings": prepared.notes + fitted.notes,
    }
    if prepared.classes is not None:
        summary["truth"] = compare(*prepared.classes, labels, model.k).summary()
    if old and previous is not None:
        summary["like"] = {"old": list(range(old.k)), "table": moves(previous, labels, old.k, model.k).tolist()}
    return Segmentation(
        model, summary, labels, previous, Exhibits(explanation, widths, table.path.name if table.path else None)
    ), prepared
