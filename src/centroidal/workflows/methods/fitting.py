"""The seam between tables and clustering methods: fit prepared rows by any of them, and say how it labels new ones."""

from pkgutil import resolve_name
from typing import Any, NamedTuple

import numpy as np

from centroidal.engine.fit import fit_in_memory
from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.engine.options import QUICK_EFFORTS
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.methods.registry import Trait
from centroidal.rows.labelled import means_of
from centroidal.selection.choice import Choice
from centroidal.selection.fitting import fit_choice
from centroidal.tables.features.prepared import PreparedTable
from centroidal.wording import counted, option
from centroidal.workflows.methods.constraints import Constraints
from centroidal.workflows.methods.fitted import Clusters, Medoids, NearestCenter, decode_one_hot
from centroidal.workflows.table.options import FitOptions


class Task(NamedTuple):
    """What a method's `fit` is given. `k` is that of the options or else of `choice`."""

    prepared: PreparedTable
    k: int
    choice: Choice
    options: FitOptions
    constraints: Constraints | None


class Fitted(NamedTuple):
    clusters: Clusters
    labels: np.ndarray
    inertia: float
    notes: list[str]


def fit_rows(
    prepared: PreparedTable, choice: Choice, options: FitOptions, constraints: Constraints | None = None
) -> Fitted:
    """Make `options.k` clusters or, if that is None, as many as `choice` recommends or the method finds."""
    return resolve_name(options.entry.fit)(
        Task(prepared, options.k or len(choice.centers), choice, options, constraints)
    )


def fit_kmeans(task: Task) -> Fitted:
    prepared, k, choice, options, _ = task
    if options.k is None and options.metric == "euclidean" and prepared.fitted_rows is prepared.rows:
        result = fit_choice(prepared.rows, choice, options.effort, given=prepared.weights, **options.running)
        return _fitted_of(result, prepared, options, kmeans_notes(result, choice, options))
    return fit_kmeans_afresh(prepared, k, options)


def fit_kmeans_afresh(prepared: PreparedTable, k: int, options: FitOptions) -> Fitted:
    """It owes nothing to a choice of k."""
    shared = {"effort": options.effort, "metric": options.metric, "missing": _missing_of(prepared), **options.running}
    result = fit_in_memory(prepared.fitted_rows, k, sample_weight=prepared.weights, **shared)
    return _fitted_of(result, prepared, options, _fewer(len(result.centers), k) + _unconverged(result, options))


def _missing_of(prepared: PreparedTable) -> str:
    return "ignore" if prepared.preparation.keeps_gaps else "error"


def _fitted_of(result: KMeansResult, prepared: PreparedTable, options: FitOptions, notes: list[str]) -> Fitted:
    rows, weights, metric, centers = prepared.fitted_rows, prepared.weights, options.metric, result.centers
    if metric == "cosine":
        centers = at_usual_length(centers, length_totals(len(centers), rows, result.labels, weights))
    clusters = NearestCenter(centers, options.method, metric, _missing_of(prepared))
    labels = clusters.label(rows, options.n_threads) if metric == "cosine" else result.labels
    return Fitted(clusters, labels, float(result.inertia), notes)


def length_totals(k: int, rows: np.ndarray, labels: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    """Each cluster's weighted sum of its rows' lengths, and its weight."""
    lengths = np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64))
    return np.array([np.bincount(labels, own, k) for own in (lengths * (1 if weights is None else weights), weights)])


def at_usual_length(directions: np.ndarray, totals: np.ndarray) -> np.ndarray:
    """At the mean length of its rows, by their `length_totals`, a direction reads in the file's units."""
    return directions * np.divide(totals[0], totals[1], out=np.ones(len(directions)), where=totals[0] > 0)[:, None]


def fit_constrained(task: Task) -> Fitted:
    prepared, k, _, options, constraints = task
    assert constraints is not None
    result = constraints.fit(prepared, options.k or max(k, constraints.min_k), options)
    notes = _fewer(len(result.centers), k) + constraints.notes(prepared, result, options)
    return Fitted(NearestCenter(result.centers, options.method), result.labels, float(result.inertia), notes)


def fit_medoids(task: Task) -> Fitted:
    prepared, k, _, options, _ = task
    rows, spans, more = prepared.fitted_rows, None, {}
    if options.metric == "gower":
        rows, spans, more["categorical"] = for_gower(prepared)
    if options.metric == "cosine" and (zeros := int((~rows.any(axis=1)).sum())):
        raise InputError(
            f"The table has {counted(zeros, 'row')} of zeros, with no direction. Leave such rows out, or use k-means."
        )
    estimator = make_estimator(k, options, **more).fit(rows, sample_weight=prepared.weights)
    centers = prepared.rows[estimator.medoid_indices_]
    medoids = Medoids(centers, options.method, spans, estimator=estimator, order=np.arange(len(centers)))
    return Fitted(medoids, estimator.labels_, float(estimator.inertia_), _fewer(len(centers), k))


def fit_estimator(task: Task) -> Fitted:
    """For any estimator with `labels_` and `sizes_`. One that has no centres gets its clusters' means."""
    prepared, k, _, options, _ = task
    rows, weights = prepared.fitted_rows, prepared.weights
    estimator = make_estimator(k, options).fit(rows, sample_weight=weights)
    labels = estimator.labels_
    if not (found := len(estimator.sizes_)):
        remedies = [f"{own.for_less_noise} {option(own.name)}" for own in options.entry.options if own.for_less_noise]
        raise InputError(
            f"{option('method', options.method)} finds no dense group: every row is noise."
            f" {' or '.join(remedies).capitalize()}, or use k-means to divide the rows all the same."
        )
    notes = _fewer(found, k) if options.takes_k else []
    if not getattr(estimator, "converged_", True):
        notes.append(f"The clusters were still moving after {estimator.n_iter_} passes.")
    centers = getattr(estimator, "cluster_centers_", getattr(estimator, "means_", None))
    centers = means_of(rows, labels + 1, weights, found + 1)[1:] if centers is None else centers
    query = MemoryQuery(rows, centers, options.metric, n_threads=options.n_threads)
    row_costs = query.costs(labels.clip(min=0)) * (labels >= 0)
    if options.metric == "cosine":
        centers = at_usual_length(centers, length_totals(found, rows, labels, weights))
    clusters = resolve_name(options.entry.clusters).of_estimator(centers, options.method, estimator)
    return Fitted(clusters, labels, float(row_costs.sum() if weights is None else row_costs @ weights), notes)


def make_estimator(k: int, options: FitOptions, **parameters: Any) -> Any:
    for own in options.entry.options:
        if (value := options.settings.get(own.name)) is not None:
            parameters[own.parameter or own.name] = own.spelled[value] if own.spelled else value
    if options.has(Trait.TAKES_K):
        parameters |= {"n_clusters": k, "random_state": options.random_state}
    if options.has(Trait.BASELINE):
        parameters["effort"] = options.effort
    return resolve_name(options.entry.estimator)(**parameters, n_threads=options.n_threads)


def for_gower(prepared: PreparedTable) -> tuple[np.ndarray, list[list[int]], list[int]]:
    """The rows with one number for each category, the coordinates of each number, and which ones are categories."""
    if any(feature.role == "vector" for feature in prepared.preparation.features):
        raise InputError(f"{option('metric', 'gower')} does not apply to vectors. Use {option('metric', 'cosine')}.")
    spans = []
    for feature, span in prepared.preparation.spans:
        if feature.role == "category" or feature.width == 1:
            spans.append([span.start, span.stop])
            continue
        # Each number is stretched to its range, which would make much of a way in which the points hardly differ.
        ranges = np.ptp(prepared.rows[:, span], axis=0)
        spans += [[at, at + 1] for at in (span.start + np.flatnonzero(3 * ranges >= ranges.max())).tolist()]
    categorical = [at for at, (start, stop) in enumerate(spans) if stop - start > 1]
    return decode_one_hot(prepared.fitted_rows, spans), spans, categorical


def kmeans_notes(result: KMeansResult, choice: Choice, options: FitOptions) -> list[str]:
    notes = _fewer(len(result.centers), options.k or 0)
    if options.k is None and len(choice.outliers):
        notes.append(
            f"Kept {counted(len(choice.outliers), 'far outlier')} from moving the centres. Such a row is labelled"
            " with its nearest cluster."
        )
    return notes + _unconverged(result, options)


def _fewer(found: int, k: int) -> list[str]:
    note = f"There are only {counted(found, 'distinct row')}, so there are fewer clusters than the {k} asked for."
    return [note] if found < k else []


def _unconverged(result: KMeansResult, options: FitOptions) -> list[str]:
    is_done = result.converged or options.effort in QUICK_EFFORTS
    return [] if is_done else [f"The centres were still moving after {result.n_iter} passes."]


def rule_of(options: FitOptions, ignores_missing: bool = False) -> str:
    rule = options.entry.rule
    if ignores_missing:
        rule += ", over the columns in which it has values"
    elif options.metric != "euclidean":
        rule += f", by {options.metric if options.metric == 'cosine' else options.metric.title()} distance"
    return f"A new row takes {rule}."


def method_summary(clusters: Clusters, options: FitOptions, weights: np.ndarray | None) -> dict[str, Any]:
    """The method, its options as given and as used, how it labels a new row, and how many rows its model holds."""
    details = clusters.details(weights)
    return {
        "name": options.method,
        "title": options.entry.title,
        "options": options.to_saved(),
        "used": options.to_saved() | details.pop("used"),
        "rule": rule_of(options, getattr(clusters, "missing", None) == "ignore"),
        **details,
    }
