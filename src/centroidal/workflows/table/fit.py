"""`segment`: read, prepare, choose k, cluster, judge and explain."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import date
from typing import Any, Literal

import numpy as np

from centroidal.errors import InputError
from centroidal.explain.views import member_of
from centroidal.files import StrPath
from centroidal.methods.registry import Trait, method_options
from centroidal.tables.cells.table import Table
from centroidal.tables.features.options import ColumnOptions, Names
from centroidal.tables.io.spool import rows_of
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.transactions.detection import repetition_notes
from centroidal.tables.transactions.recipe import PerOptions
from centroidal.wording import counted, titled
from centroidal.workflows.methods.constraints import Constraints
from centroidal.workflows.methods.fitting import fit_kmeans_afresh, method_summary
from centroidal.workflows.ranges import fit_range, range_summary
from centroidal.workflows.table.labels import Shown
from centroidal.workflows.table.merging import merge
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.naming import with_inherited_names
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.predict import Predictor
from centroidal.workflows.table.presenting.origin import StreamedFile
from centroidal.workflows.table.quality import can_judge_while_choosing, judge_while_choosing
from centroidal.workflows.table.refit import inherit_options, merges_like, moves, renumber_like
from centroidal.workflows.table.resources import Resources
from centroidal.workflows.table.result import Segmentation
from centroidal.workflows.table.source import TableSource, completed, open_source, with_customers
from centroidal.workflows.table.summary import Findings, summarise


def segment(
    table: Any,
    k: int | range | Literal["auto"] | None = None,
    *,
    method: str | None = None,
    per: str | None = None,
    amount: str | None = None,
    date_column: str | None = None,
    order_column: str | None = None,
    category_column: str | None = None,
    columns: Names | None = None,
    ignore: Names = (),
    describe: Names = (),
    weight: str | None = None,
    truth: str | None = None,
    label: str | None = None,
    title: str | None = None,
    roles: Mapping[str, str] | None = None,
    transforms: Mapping[str, str] | None = None,
    importance: Mapping[str, float] | None = None,
    order: Mapping[str, Sequence[Any]] | None = None,
    period: Mapping[str, float] | None = None,
    scale: str = "auto",
    gaps: str = "auto",
    as_of: date | str | None = None,
    like: Segmentation | StrPath | None = None,
    insist: bool = False,
    effort: str = "auto",
    random_state: int = 0,
    n_threads: int | None = None,
    memory: str | int | None = None,
    **more: Any,
) -> Segmentation:
    """Cluster the rows of a file, a Polars or pandas frame, an Arrow table or an array, and explain the clusters.

    Parameters
    ----------
    k : the number of clusters. "auto" finds the groups with `choose_k` or, if there are none, cuts at the elbow. The
        default is "auto", or the k of `like`. With a range, such as `range(3, 7)`, the report compares a fit of each
        k, and the result is that of the best supported one.
    method : "kmeans" (the default), "bisecting", "minibatch", "medoids", "trimmed", "constrained", "gmm", "dbscan",
        "hdbscan", "hierarchical", or "auto" for the best of several.
    per : if the rows are lines of orders, the column of their customer. The lines are then summed up, and the
        clustered rows are the result's `customers`. docs/transactions.md describes their columns.
    amount : with `per`, a line's amount: a column, or arithmetic such as "Quantity * UnitPrice".
    date_column, order_column, category_column : with `per`, what else a line holds. These and the amount are found by
        default, and "none" does without.
    columns : the columns that form the clusters. By default a column of vectors or, if there is none, all numbers,
        categories and dates that can.
    ignore : columns to leave out.
    describe : columns that describe the clusters without forming them.
    weight : a column that says how much each row counts.
    truth : a column of known classes to compare the clusters with. It is left out of the clustering.
    label : a column that names the rows that the report cites. By default it gives only their numbers.
    title : heads the report and the workbook.
    roles : for any column, "number", "category", "ordered", "date", "cycle", "place", "vector", "text", "id" or
        "ignored". A place is two columns: the latitude, and then its longitude.
    transforms : for a number or date, "log", "linear", "standard", "none", "shared" or "shape"; for a category, "all"
        to pool none.
    importance : for any column, a factor on its coordinates.
    order : for an ordered category or a cycle, its levels from first to last.
    period : for a cycle of numbers, its length, such as 24 or 360.
    scale : for all numbers that have no transform of their own: "standard" for plain z-scores, "none", "shared" for one
        scale, or "shape" to compare rows by shape and not level. "auto" decides from a table's values, and takes an
        array as it is.
    gaps : for missing values. "mean" imputes the column's mean, and "auto" adjusts that for the row's other numbers.
        "ignore" imputes nothing, and measures distances over the cells that a row has.
    as_of : the day from which dates are measured. By default, each column's latest.
    like : an earlier segmentation, or the path of its model, whose choices of columns and cluster numbers are kept.
    insist : go on even if the table lacks a column of `like`, or has it in another unit.
    effort, random_state, n_threads : as in `kmeans`.
    memory : a budget such as "1GB". A file that exceeds it is fitted out-of-core, as `centroidal fit --memory` does.
        By default a file is read whole.
    more : the options of `read_table`, and the method's own: `metric`, `split`, `batch_size`, `trim`, `size_min`,
        `size_max`, `must_link`, `cannot_link`, `known_labels`, `covariance`, `radius`, `min_samples`,
        `min_cluster_size`, `linkage` and `height`. docs/methods.md describes them.

    Every decision is in `summary["preparation"]`, and whatever was skipped or repaired in `summary["warnings"]`.
    """
    old = like if like is None or isinstance(like, Segmentation) else Segmentation.load(like)
    settings = {name: more.pop(name, None) for name in method_options()}
    fitting = FitOptions.of(k, effort, random_state, n_threads, method, settings, old.summary if old else None)
    by_column: tuple[Any, Any, Any] = roles or {}, transforms or {}, importance or {}
    options = ColumnOptions(
        columns, ignore, describe, weight, truth, *by_column, scale, gaps, as_of, label, order or {}, period or {}
    )
    resources = None if memory is None else Resources.of(memory, n_threads)
    earlier = old.model.recipe if old else None
    lines = PerOptions(per, amount, date_column, order_column, category_column, as_of, insist, earlier)
    with open_source(table, reading := ReadOptions(**more), resources, per=lines) as source:
        streamed, index = StreamedFile.of(source, reading, resources), table.index if hasattr(table, "iloc") else None
        found = fit_table(source, lambda _: options, fitting, old, insist, keeps_findings=True)[0]
        return replace(found, summary=titled(found.summary, title), memory=memory, index=index, streamed=streamed)


def fit_table(
    source: TableSource,
    columns_of: Callable[[Table], ColumnOptions],
    fitting: FitOptions,
    old: Segmentation | None = None,
    insist: bool = False,
    keeps_findings: bool = False,
) -> tuple[Segmentation, Shown]:
    """The one way from a table to its result. Also returns the rows that a plot should show.

    `columns_of` is given the table's first rows, as typed lists can be split only once the names are known.
    """
    source.check(fitting)
    head, n_threads, previous = source.chunks[0], fitting.n_threads, None
    options = inherit_options(columns_of(head), old.summary, head) if old else columns_of(head).spelled_as(head.names)
    options, customers = completed(source, options, fitting.metric), source.customers
    if old:
        earlier = Predictor(old.model, insist, options.as_of or "latest", n_threads)
        previous = earlier.assign(source)
    constraints = Constraints.of(source.sample, fitting.settings) if fitting.has(Trait.CONSTRAINED) else None
    options = constraints.preparing(options) if constraints else options
    sample = source.prepare(fitting.preparing(options), n_threads)
    check_enough_rows(fitting.k, source.n_clustered)

    # A choice is made also when k is given: only it can tell whether the rows form groups at all.
    fits = judgement = None
    if fitting.k and source.is_complete and not old and can_judge_while_choosing(sample, fitting):
        fitted = fit_kmeans_afresh(sample, fitting.k, fitting)
        choice, judgement = judge_while_choosing(sample, fitted.labels, len(fitted.clusters.centers), fitting)
    else:
        choice = source.choose_k(None, fitting)
        fits = fit_range(source, choice, fitting, constraints, old.k if old else None) if fitting.ks else None
        fitting = replace(fitting, k=fits.k) if fits else fitting
        fitted = source.fit(choice, fitting, constraints)
    merges = merges_like(old.model, fitted) if old and not (fitting.fixes_numbers or fits) else None
    if old and not fitting.fixes_numbers:
        old_labels = earlier.sample_labels[sample.has_value]
        fitted = renumber_like(fitted, sample.fitted_rows, old_labels, old.k, n_threads, merges)
    model = Model.of(sample, fitted, options, n_threads)
    if old and old.model.recipe and not customers:
        model = replace(model, recipe=old.model.recipe.inherited_by(sample.selection.used_for("forms")))
    memberships = model.memberships(sample.fitted_rows, sample.has_value)
    advice = [] if customers else repetition_notes(head, sample.selection.decisions)
    del head, sample  # Explaining needs the room.

    labelled = source.label(fitted, choice)
    model = replace(model, sizes=labelled.sizes)
    method = method_summary(fitted.clusters, fitting, labelled.shown.prepared.weights)
    member = member_of(with_customers(source, {}))
    found = Findings(labelled, source.n_clustered, fitted.clusters, method, choice, options, fitting, member)
    if merges is not None:
        model, found = merge(model, found, merges)
        labelled, memberships = found.labelled, found.memberships(model)
    (summary, report), labels = summarise(found, judgement), labelled.labels
    summary["warnings"] = summary["warnings"] + fitted.notes
    summary |= {"range": range_summary(fits, found, summary)} if fits else {}
    if old and previous:
        pairs = ((rows_of(previous.labels, span), rows_of(labels, span)) for span in source.chunks.spans)
        table = sum((moves(*pair, old.k, model.k) for pair in pairs), np.zeros((old.k, model.k), np.int64))
        summary["like"] = {"old": list(range(old.k)), "table": table.tolist()}
        summary = with_inherited_names(summary, old.summary)
    summary["warnings"][:0] = advice
    result = Segmentation(model, summary, labels, previous, report, labelled.noise, memberships)
    if customers:
        model, summary = replace(model, recipe=customers.recipe), with_customers(source, result.summary)
        result = replace(result, model=model, summary=summary, customers=customers.table.cells)
    return replace(result, findings=found if keeps_findings else None), labelled.shown


def check_enough_rows(k: int | None, n_rows: int) -> None:
    if k is not None and k > n_rows:
        raise InputError(f"Cannot make {k:,} clusters from {counted(n_rows, 'row')} with values. Lower k.")
