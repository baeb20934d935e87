"""Merging clusters without a new fit. The old centres stay, and their labels are mapped."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.errors import InputError
from centroidal.explain.totals import merged_totals
from centroidal.methods.registry import Trait, has_trait
from centroidal.metrics import Contingency
from centroidal.tables.features.truth import Agreement
from centroidal.workflows.methods.fitted import Merged, relabelled
from centroidal.workflows.table.model import Model
from centroidal.workflows.table.naming import cluster_number
from centroidal.workflows.table.summary import Findings


def numbers_after(groups: Sequence[Any], k: int) -> np.ndarray:
    """The number of each of k clusters once the groups are merged. A group takes the place of its first cluster."""
    first, seen = np.arange(k), set[int]()
    for group in groups or [None]:
        members = {cluster_number(one, k) for one in group} if isinstance(group, Iterable) else set()
        if len(members) < 2:
            raise InputError("A merge needs a list of two or more different clusters, such as 2 and 3.")
        if members & seen:
            raise InputError(f"Cluster {min(members & seen)} is in two merges. List all that belong together in one.")
        first[list(members)], seen = min(members), seen | members
    return np.unique(first, return_inverse=True)[1].astype(np.int32)


def merge(model: Model, found: Findings, into: np.ndarray) -> tuple[Model, Findings]:
    """Cluster j becomes `into[j]`. A merged centre is the weighted mean of those of its parts."""
    old, labelled, shown = model.clusters, found.labelled, found.labelled.shown
    members = into == np.arange(into.max() + 1)[:, None]
    totals = np.bincount(shown.labels + 1, shown.prepared.weights, model.k + 1)[1:]
    shares = members * np.where(totals > 0, totals, 1e-300)
    centers = ((shares / shares.sum(axis=1, keepdims=True)) @ old.centers).astype(old.centers.dtype)
    parts, numbers = (old.parts, into[old.into]) if isinstance(old, Merged) else (old, into)
    clusters = Merged(centers, old.method, parts=parts, into=numbers)
    sizes, fences = (members @ model.sizes).tolist(), (members * model.fences).max(axis=1).tolist()

    truth = labelled.truth
    if truth:
        table = members @ truth.contingency.table
        truth = Agreement(truth.column, Contingency(table, np.arange(len(table)), truth.contingency.classes))
    labelled = labelled._replace(
        labels=relabelled(labelled.labels, into),
        sizes=sizes,
        inertia=labelled.inertia + _added_inertia(found, centers[into], totals),
        truth=truth,
        shown=shown._replace(
            labels=relabelled(shown.labels, into),
            population=shown.population
            and shown.population._replace(sizes=np.array(sizes), totals=merged_totals(shown.population.totals, into)),
        ),
    )
    # The tree of a hierarchy no longer leads to the clusters.
    method = {key: value for key, value in found.method.items() if key != "tree"}
    method["merged"] = [np.flatnonzero(numbers == at).tolist() for at in range(len(sizes))]
    model = replace(model, clusters=clusters, sizes=sizes, fences=fences)
    return model, found._replace(labelled=labelled, clusters=clusters, method=method)


def _added_inertia(found: Findings, moved: np.ndarray, totals: np.ndarray) -> float:
    """What it costs to move each centre. Rows keep their medoids, and so their sum of distances."""
    shown, centers, metric = found.labelled.shown, found.clusters.centers, found.fitting.metric
    if has_trait(found.clusters.method, Trait.SUMS_DISTANCES):
        return 0.0
    if shown.population and metric == "euclidean":  # By Huygens' theorem, which needs no row outside the sample.
        return float(totals @ np.square(moved - centers, dtype=np.float64).sum(axis=1))
    prepared, missing = shown.prepared, "ignore" if shown.prepared.preparation.keeps_gaps else "error"
    before, after = (
        MemoryQuery(prepared.fitted_rows, own, metric, missing, found.fitting.n_threads).costs(shown.labels.clip(min=0))
        for own in (centers, moved)
    )
    weights = 1.0 if prepared.weights is None else prepared.weights
    return float(((after - before) * weights)[shown.labels >= 0].sum(dtype=np.float64))
