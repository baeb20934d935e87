"""From labelled rows to their summary: the measures, the verdict and the explanation."""

from dataclasses import replace
from typing import Any, NamedTuple, Self

import numpy as np
import polars as pl

from centroidal.explain import Clustering, Explanation, explain
from centroidal.explain.views import reworded
from centroidal.methods.registry import Trait
from centroidal.metrics import Silhouette
from centroidal.rows.blas import one_blas_thread
from centroidal.selection.choice import Choice
from centroidal.tables.features.options import ColumnOptions
from centroidal.workflows.methods.fitted import Clusters, Merged
from centroidal.workflows.table.labels import Labelled, Shown
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.quality import Judgement, as_judged, evidence_of, judge
from centroidal.workflows.table.terms import Terms

_OF_CELLS = ("decimal", "date_order", "placeholders")  # the reading options that still hold for the written rows


class ReportData(NamedTuple):
    """What a report shows of single rows and of the file. It is never saved."""

    explanation: Explanation | None = None
    widths: Silhouette | None = None
    title: str | None = None


class Findings(NamedTuple):
    """All that a summary is made from. `method` is its account of the method."""

    labelled: Labelled
    n_clustered: int
    clusters: Clusters
    method: dict[str, Any]
    choice: Choice
    options: ColumnOptions
    fitting: FitOptions
    member: str  # what a row is called

    def memberships(self, model: Model) -> dict[str, np.ndarray]:
        prepared = self.labelled.shown.prepared
        return model.memberships(prepared.fitted_rows, prepared.has_value)


class AnyShape(FitOptions):
    """For judging clusters that no method found: they need not be round, and no fit of a resample would find them."""

    @classmethod
    def of_clusters(cls, clusters: Clusters, metric: str | None, random_state: int, n_threads: int | None) -> Self:
        return cls(None, "auto", random_state, n_threads, clusters.method, {"metric": metric} if metric else {})

    def has(self, trait: Trait) -> bool:
        return False


@one_blas_thread()
def summarise(found: Findings, judgement: Judgement | None = None) -> tuple[dict[str, Any], ReportData]:
    """Explain the clusters, and judge them unless that is done."""
    labelled, n_clustered, clusters, method, choice, options, fitting, member = found
    if isinstance(clusters, Merged):
        fitting = AnyShape.of_clusters(clusters, fitting.settings.get("metric"), **fitting.running)
    table, prepared, labels, outliers, population = labelled.shown
    k, judged, choice = len(labelled.sizes), as_judged(prepared, fitting), replace(choice, outliers=outliers)
    used = replace(fitting, method=clusters.method)  # A method that chooses may have kept k-means.
    measures, widths = judgement or judge(judged, labels, k, choice, used, is_sample=population is not None)
    evidence = evidence_of(judged, labels, k, choice, used)
    terms, chosen = Terms.of(labelled.shown, k), reworded(choice.summary(), member)
    explanation = explain(
        _clustering_of(labelled.shown, k, options.label),
        choice=chosen,
        stability=measures["stability"],
        evidence=evidence._replace(member=member),
        names=terms.names if terms else None,
    )
    explanation = terms.added_to(explanation, table, options.label) if terms else explanation
    centers = prepared.preparation.in_own_units(clusters.centers, table.names)
    summary = {
        "k": k,
        "rows": n_clustered,
        "unlabelled": len(labelled.labels) - n_clustered,
        "noise": n_clustered - sum(labelled.sizes),
        "lines": table.lines,
        "method": method,
        "inertia": labelled.inertia,
        "sizes": labelled.sizes,
        "centers": {name: values for name, values in centers.items() if not isinstance(values[0], list)},  # no vectors
        **measures,
        "k_chosen": fitting.k is None and fitting.takes_k,
        "choice": chosen,
        "diagnosis": evidence.diagnosis and evidence.diagnosis._asdict(),
        "explanation": explanation.summary,
        **prepared.summary(),
        "options": options.to_saved(),
        "reading": {name: value for name in _OF_CELLS if (value := getattr(table.options, name)) is not None},
        "warnings": prepared.notes,
    }
    summary |= {"truth": labelled.truth.summary()} if labelled.truth else {}
    return summary, ReportData(explanation, widths, table.path.name if table.path else None)


def _clustering_of(shown: Shown, k: int, label: str | None) -> Clustering:
    """`label` is the column that names the rows, if the user asked for one."""
    table, prepared, labels, _, population = shown

    def kept(column: pl.Series) -> pl.Series:
        return column if len(labels) == len(column) else column.filter(prepared.has_value)

    return Clustering(
        columns=prepared.views(),
        rows=prepared.rows,
        sources=prepared.preparation.sources,
        labels=labels,
        k=k,
        weights=prepared.weights,
        row_numbers=kept(table.row_numbers).to_numpy(),
        ids=None if label is None else kept(table.cells_of(label)).alias(label),
        population=population,
        spellings=prepared.selection.spellings,
    )
