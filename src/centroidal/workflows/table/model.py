"""Everything that labelling another table needs, as plain data."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.rows.labelled import members_of
from centroidal.tables.drift.baseline import Baseline, Tally
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.preparation import Preparation
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.transactions.recipe import Recipe
from centroidal.workflows.methods.fitted import Clusters, clusters_from_saved
from centroidal.workflows.methods.fitting import Fitted

_FENCE = 3  # interquartile ranges above the upper quartile: Tukey's "far out"
_MIN_ROWS = 20  # for a cluster's quartiles to mean something


@dataclass(frozen=True, eq=False)
class Model:
    """`fences` are, for each cluster, the distance beyond which a row is unusual. `sizes` are those of the fit."""

    preparation: Preparation
    clusters: Clusters
    baselines: dict[str, Baseline]
    fences: list[float]
    sizes: list[int]
    has_given_day: bool = False  # whether the user set the reference for dates
    recipe: Recipe | None = None  # if the rows were summed up from lines of orders

    @classmethod
    def of(cls, prepared: PreparedTable, fitted: Fitted, options: ColumnOptions, n_threads: int | None) -> Self:
        baselines, clusters, labels = {}, fitted.clusters, fitted.labels
        for feature in prepared.preparation.features:
            tally = Tally(feature)
            tally.add(prepared.selection.values[feature.name])
            baselines[feature.name] = Baseline.of(feature, tally, prepared.selection.spellings[feature.name])
        counts = labels >= 0 if prepared.weights is None else (labels >= 0) & (prepared.weights > 0)
        distances = clusters.distances(prepared.fitted_rows, labels, n_threads)[counts]
        sizes = np.bincount(labels[labels >= 0], minlength=len(clusters.centers))
        fences = _fences(distances, labels[counts], len(sizes))
        return cls(
            prepared.preparation, clusters, baselines, fences, sizes.tolist(), options.as_of not in (None, "latest")
        )

    @property
    def k(self) -> int:
        return len(self.sizes)

    def memberships(self, rows: np.ndarray, has_value: np.ndarray) -> dict[str, np.ndarray]:
        """The method's further columns for the prepared `rows`, with NaN where a row has no value."""
        columns = self.clusters.memberships(rows) if len(rows) else self.clusters.memberships(self.clusters.centers)
        spread = {name: np.full(len(has_value), np.nan) for name in columns}
        for name, values in columns.items():
            spread[name][has_value] = values[: len(rows)]
        return spread

    def to_saved(self) -> dict[str, Any]:
        return {
            "preparation": self.preparation.to_saved(),
            "clusters": {"method": self.clusters.method, **self.clusters.to_saved()},
            "baselines": {name: vars(baseline) for name, baseline in self.baselines.items()},
            "fences": self.fences,
            "sizes": self.sizes,
            "has_given_day": self.has_given_day,
            **({"recipe": self.recipe.to_saved()} if self.recipe else {}),
        }

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> Self:
        preparation, clusters = Preparation.from_saved(body["preparation"]), clusters_from_saved(body["clusters"])
        if clusters.centers.shape != (len(body["fences"]), preparation.width) or not clusters.centers.size:
            raise InputError("its centres do not fit its columns")
        baselines = {feature.name: Baseline(**body["baselines"][feature.name]) for feature in preparation.features}
        fences, sizes = list(body["fences"]), list(body["sizes"])
        recipe = Recipe.from_saved(body["recipe"]) if "recipe" in body else None
        return cls(preparation, clusters, baselines, fences, sizes, bool(body["has_given_day"]), recipe)


def _fences(distances: np.ndarray, labels: np.ndarray, k: int) -> list[float]:
    """A loose cluster has its own fence. A tight one has that of all rows, or its ordinary rows would stand out."""

    def fence(some: np.ndarray) -> float:
        low, high = np.quantile(some, [0.25, 0.75])
        # Where most rows are equally far, as with categories alone, the quartiles meet.
        return float(max(high + _FENCE * (high - low), 1.5 * high, 2 * some.mean()))

    # Where categories make clusters tight, a common category of another cluster would put ordinary rows beyond it.
    general = max(fence(distances), float(np.quantile(distances, 0.99, method="lower")) * (1 + 1e-5))
    members = (distances[own] for own in members_of(labels, k))
    return [float(f"{max(general, fence(own) if len(own) >= _MIN_ROWS else 0):.6g}") for own in members]


def without_cells(summary: dict[str, Any]) -> dict[str, Any]:
    """The summary as a saved model holds it. A class of one row may be that row's ID."""
    if truth := summary.get("truth"):
        totals = np.sum(truth["table"], axis=0)
        classes = [name if total > 1 else "(one row)" for name, total in zip(truth["classes"], totals, strict=True)]
        summary = summary | {"truth": truth | {"classes": classes}}
    return summary | {"warnings": []}
