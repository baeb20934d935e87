"""The part of a segmentation that each plot draws."""

from typing import Any

from centroidal.errors import InputError
from centroidal.methods.registry import Trait, has_trait
from centroidal.metrics import Silhouette
from centroidal.plot.subjects import Map
from centroidal.workflows.methods.fitted import Hierarchy
from centroidal.workflows.table.labels import Shown
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.summary import Findings

_LACKING = {
    "silhouette": "These clusters have no silhouette, which takes two clusters or more, and more rows than clusters.",
    "contingency": "This segmentation has no known classes to draw. Fit with truth= and their column.",
    "dendrogram": "This segmentation has no tree of merges. Fit with method='hierarchical'.",
    "history": "A segmentation keeps no record of its passes. Give what kmeans(X, k) returns, or a fitted KMeans.",
}


def map_of(shown: Shown, model: Model, cluster_names: list[str]) -> Map:
    # Only two coordinates are drawn as they are, and so need their units.
    names = [name for feature in model.preparation.features for name in feature.coordinate_names]
    names = names if len(names) <= 2 else model.preparation.sources
    centers = model.clusters.centers if has_trait(model.clusters.method, Trait.HAS_CENTERS) else None
    return Map(shown.prepared.rows, shown.labels, centers, names, cluster_names, shown.population is not None)


def tree_of(model: Model) -> Any:
    return model.clusters.renumbered_estimator if isinstance(model.clusters, Hierarchy) else None


def part_to_draw(
    plot: str, model: Model, names: list[str], findings: Findings | None, widths: Silhouette | None
) -> Any:
    if plot in ("dendrogram", "history"):
        part = tree_of(model) if plot == "dendrogram" else None
    elif findings is None:
        raise InputError("A saved model has no rows to draw. Give what ct.segment returns.")
    elif plot == "clusters":
        part = map_of(findings.labelled.shown, model, names)
    else:
        truth = findings.labelled.truth
        part = {"elbow": findings.choice, "silhouette": widths, "contingency": truth and truth.contingency}[plot]
    if part is None:
        raise InputError(_LACKING[plot])
    return part
