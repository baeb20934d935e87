"""The seam between tables and clustering methods: fit prepared rows by any of them, and say how it labels new ones."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.engine.fit import kmeans
from centroidal.engine.lloyd.predict import costs
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.rows.labelled import means_of
from centroidal.selection.choice import Choice
from centroidal.selection.fitting import fit_choice
from centroidal.tables.features.prepared import PreparedTable
from centroidal.wording import counted, option
from centroidal.workflows.methods.constraints import Constraints
from centroidal.workflows.methods.fitted import (
    Clusters,
    Estimated,
    Medoids,
    NearestCenter,
    estimator_class,
    one_for_each_column,
)
from centroidal.workflows.table.options import SETTINGS, FitOptions

_NEAREST = "the nearest centre"
_TITLES_AND_RULES = {
    "kmeans": ("k-means", _NEAREST),
    "bisecting": ("bisecting k-means", "the cluster that it reaches down the tree of splits"),
    "minibatch": ("mini-batch k-means", _NEAREST),
    "medoids": ("k-medoids", "the nearest medoid"),
    "trimmed": ("trimmed k-means", f"{_NEAREST}, or is noise if that is farther than any row that the fit kept"),
    "constrained": ("constrained k-means", f"{_NEAREST}, whatever the demands on the fit were"),
    "gmm": ("a Gaussian mixture", "its most probable cluster"),
    "dbscan": ("DBSCAN", "the cluster of the nearest core row within the radius, or else is noise"),
    "hdbscan": ("HDBSCAN", "the label of the nearest fitted row, or is noise if it is out of that cluster's reach"),
    "hierarchical": ("hierarchical clustering", "the cluster of the nearest leaf of the tree"),
}
_PARAMETERS = {
    "split": "bisecting_strategy",
    "covariance": "covariance_type",
    "radius": "eps",
    "height": "distance_threshold",
}
_SPLITS = {"gain": "biggest_gain", "inertia": "biggest_inertia", "size": "largest_cluster", "random": "random"}
_WHEN_ALL_IS_NOISE = {"dbscan": "Raise {radius} or lower {min_samples}", "hdbscan": "Lower {min_cluster_size}"}


class Fitted(NamedTuple):
    clusters: Clusters
    labels: np.ndarray
    inertia: float
    notes: list[str]


def fit_rows(
    prepared: PreparedTable, choice: Choice, options: FitOptions, demands: Constraints | None = None
) -> Fitted:
    """Make `options.k` clusters or, if that is None, as many as `choice` recommends or the method finds."""
    k = options.k or len(choice.centers)
    if options.method == "kmeans":
        return _by_kmeans(prepared, k, choice, options)
    if demands:
        result = demands.fit(prepared, max(k, demands.least_k) if options.k is None else k, options)
        clusters = NearestCenter(result.centers, options.method)
        notes = _fewer(len(result.centers), k) + demands.notes(prepared, result, options)
        return Fitted(clusters, result.labels, float(result.inertia), notes)
    return _by_estimator(prepared, k, options)


def _by_kmeans(prepared: PreparedTable, k: int, choice: Choice, options: FitOptions) -> Fitted:
    rows, weights, metric = prepared.fitted_rows, prepared.weights, options.metric
    missing = "ignore" if prepared.preparation.keeps_gaps else "error"
    shared: dict[str, Any] = {"effort": options.effort, "random_state": options.random_state}
    shared["n_threads"] = options.n_threads
    if options.k is None and metric == "euclidean" and rows is prepared.rows:
        result = fit_choice(rows, choice, given=weights, **shared)
        notes = kmeans_notes(result, choice, options)
    else:
        result = kmeans(rows, k, sample_weight=weights, metric=metric, missing=missing, **shared)
        notes = _fewer(len(result.centers), k) + _unsettled(result, options)
    centers = result.centers
    if metric == "cosine":
        # At the usual length of its rows, a direction reads in the file's units.
        lengths = means_of(np.linalg.norm(rows, axis=1)[:, None], result.labels, weights, len(centers))
        centers = centers * np.where(lengths > 0, lengths, 1)
    clusters = NearestCenter(centers, "kmeans", metric, missing)
    labels = clusters.label(rows, options.n_threads) if metric == "cosine" else result.labels
    return Fitted(clusters, labels, float(result.inertia), notes)


def kmeans_notes(result: KMeansResult, choice: Choice, options: FitOptions) -> list[str]:
    notes = _fewer(len(result.centers), options.k or 0)
    if options.k is None and len(choice.outliers):
        notes.append(
            f"Kept {counted(len(choice.outliers), 'far outlier')} from moving the centres. Such a row is labelled"
            " with its nearest cluster."
        )
    return notes + _unsettled(result, options)


def _fewer(found: int, k: int) -> list[str]:
    note = f"There are only {counted(found, 'distinct row')}, so there are fewer clusters than the {k} asked for."
    return [note] if found < k else []


def _unsettled(result: KMeansResult, options: FitOptions) -> list[str]:
    is_settled = result.converged or options.effort == "quick"
    return [] if is_settled else [f"The centres were still moving after {result.n_iter} passes."]


def estimator_for(k: int, options: FitOptions, **more: Any) -> Any:
    for name, value in options.settings.items():
        more[_PARAMETERS.get(name, name)] = _SPLITS[value] if name == "split" else value
    if options.method not in _WHEN_ALL_IS_NOISE:
        more |= {"n_clusters": k, "random_state": options.random_state}
    return estimator_class(options.method)(**more, n_threads=options.n_threads)


def for_gower(prepared: PreparedTable) -> tuple[np.ndarray, list[list[int]], list[int]]:
    """The rows with one number for each column, each column's coordinates, and which columns are categories."""
    spans = [[span.start, span.stop] for _, span in prepared.preparation.spans]
    categorical = [at for at, (start, stop) in enumerate(spans) if stop - start > 1]
    return one_for_each_column(prepared.fitted_rows, spans), spans, categorical


def _by_estimator(prepared: PreparedTable, k: int, options: FitOptions) -> Fitted:
    method, rows, spans, parameters = options.method, prepared.fitted_rows, None, {}
    if options.metric == "gower":
        rows, spans, parameters["categorical"] = for_gower(prepared)
    if options.metric == "cosine" and (zeros := int((~rows.any(axis=1)).sum())):
        raise InputError(
            f"The table has {counted(zeros, 'row')} of zeros, with no direction. Leave such rows out, or use k-means."
        )
    estimator = estimator_for(k, options, **parameters)
    labels = estimator.fit(rows, sample_weight=prepared.weights).labels_
    if not (found := len(estimator.sizes_)):
        remedy = _WHEN_ALL_IS_NOISE[method].format_map({name: option(name) for name in SETTINGS})
        raise InputError(
            f"{option('method', method)} finds no dense group: every row is noise. {remedy}, or use k-means"
            " to divide the rows all the same."
        )
    notes, order = _fewer(found, k) if options.takes_k else [], np.arange(found)
    if method == "medoids":
        medoids = Medoids(prepared.rows[estimator.medoid_indices_], method, estimator, order, spans)
        return Fitted(medoids, labels, float(estimator.inertia_), notes)
    if not getattr(estimator, "converged_", True):
        notes.append(f"The clusters were still moving after {estimator.n_iter_} passes.")
    centers = getattr(estimator, "cluster_centers_", getattr(estimator, "means_", None))
    centers = means_of(rows, labels + 1, prepared.weights, found + 1)[1:] if centers is None else centers
    row_costs = costs(rows, centers, labels.clip(min=0), options.n_threads) * (labels >= 0)
    inertia = float(row_costs.sum() if prepared.weights is None else row_costs @ prepared.weights)
    clusters = NearestCenter(centers, method) if method == "minibatch" else Estimated(centers, method, estimator, order)
    return Fitted(clusters, labels, inertia, notes)


def rule_of(options: FitOptions, ignores_gaps: bool = False) -> str:
    rule = _TITLES_AND_RULES[options.method][1]
    if ignores_gaps:
        rule += ", over the columns in which it has values"
    elif options.metric != "euclidean":
        rule += f", by {options.metric if options.metric == 'cosine' else options.metric.title()} distance"
    return f"A new row takes {rule}."


def method_summary(clusters: Clusters, options: FitOptions, weights: np.ndarray | None) -> dict[str, Any]:
    """The method, its options as given and as used, how it labels a new row, and how many rows its model holds."""
    estimator, method = getattr(clusters, "estimator", None), options.method
    used, held = _learned(method, estimator, weights) if estimator else ({}, 0)
    summary = {
        "name": method,
        "title": _TITLES_AND_RULES[method][0],
        "options": options.to_saved(),
        "used": options.to_saved() | used,
        "rule": rule_of(options, getattr(clusters, "missing", None) == "ignore"),
        "rows_held": held,
    }
    if method == "hierarchical" and isinstance(clusters, Estimated):
        from centroidal.methods.linkage import tree_top

        labels = clusters.order.argsort()[clusters.estimator.leaf_labels_]
        summary["tree"] = tree_top(clusters.estimator.tree_, clusters.estimator.leaf_weights_, labels)
    return summary


def _learned(method: str, estimator: Any, weights: np.ndarray | None) -> tuple[dict[str, Any], int]:
    match method:
        case "medoids":
            return {"metric": estimator.metric}, len(estimator.medoid_indices_)
        case "trimmed":
            return {"trim": float(estimator.trim)}, 0
        case "gmm":
            return {"covariance": estimator.covariance_type}, 0
        case "dbscan":
            return {"radius": estimator.eps_, "min_samples": estimator.min_samples_}, len(estimator.components_)
        case "hdbscan":
            return {}, len(estimator.components_)
        case "hierarchical":
            # A micro-cluster may be a single row, perhaps beside others that weigh nothing.
            counts = np.bincount(estimator.row_leaves_[slice(None) if weights is None else weights > 0])
            held = len(estimator.leaves_) if estimator.is_exact_ else int((counts == 1).sum())
            return {"linkage": estimator.linkage}, held
    return {}, 0
