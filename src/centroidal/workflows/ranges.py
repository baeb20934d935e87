"""A fit for each k of a range: which of them the result holds, and how the segments split from one to the next."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from centroidal.selection.choice import Choice
from centroidal.workflows.methods.constraints import Constraints
from centroidal.workflows.methods.fitting import Fitted
from centroidal.workflows.table.options import FitOptions
from centroidal.workflows.table.source import TableSource
from centroidal.workflows.table.summary import Findings, summarise


class Range(NamedTuple):
    """`k` is the one to hold. `others` are the fits of the rest, by the k that was asked for."""

    k: int
    reason: str
    others: dict[int, Fitted]


def fit_range(
    source: TableSource, choice: Choice, fitting: FitOptions, constraints: Constraints | None, old_k: int | None
) -> Range:
    """Each fit is the very one that its k alone would give."""
    k, reason = pick_k(fitting.ks, choice, old_k)
    others = [replace(fitting, k=other, is_trial=True) for other in fitting.ks if other != k]
    return Range(k, reason, {own.k or 0: source.fit(choice, own, constraints) for own in others})


def pick_k(ks: Sequence[int], choice: Choice, old_k: int | None = None) -> tuple[int, str]:
    """The best supported of `ks`, and the reason as a clause."""
    if old_k is not None and old_k in ks:
        return old_k, "the earlier model has as many"
    if choice.k == 1:
        k = min(ks, key=lambda k: (k == 1, abs(k - choice.elbow)))
        nearest = "beyond it" if k == choice.elbow else f"it is the nearest to {choice.elbow}, beyond which"
        return k, f"no number is more natural than another, and {nearest} each further segment adds little"
    if choice.k in ks:
        return choice.k, "that number fits the rows best"
    outside = f"{choice.k}, which fits the rows best but is outside the range"
    for k in (*choice.runners_up, *(level.k for level in choice.levels)):
        if k in ks:
            return k, f"the rows support it too, after {outside}"
    return min(ks, key=lambda k: (k == 1, abs(k - choice.k))), f"it is the nearest to {outside}"


def range_summary(fits: Range, found: Findings, summary: dict[str, Any]) -> dict[str, Any]:
    """`found` and `summary` are those of the fit that is held. A k that repeats another's count is left out."""
    shown = found.labelled.shown
    levels = {summary["k"]: (shown.labels, summary)}
    for k, fitted in fits.others.items():
        if len(fitted.clusters.centers) not in levels:
            other = _findings_of(fitted, k, found)
            levels[len(fitted.clusters.centers)] = other.labelled.shown.labels, summarise(other)[0]

    def overlaps(k: int, other: int) -> np.ndarray:
        """The share of all rows that each segment of k has in common with each of the other's."""
        pairs = (levels[k][0] + 1) * (other + 1) + levels[other][0] + 1
        table = np.bincount(pairs, shown.prepared.weights, (k + 1) * (other + 1))
        return (table / table.sum()).reshape(k + 1, other + 1)[1:, 1:]

    ks = sorted(levels)
    column = next((line["column"] for line in summary["explanation"]["totals"] if line["shares"]), None)
    return {
        "held": summary["k"],
        "reason": fits.reason,
        "sample_rows": len(shown.labels) if shown.population else None,
        "levels": [
            _level(levels[k][1], column, overlaps(k, summary["k"]), overlaps(k, coarser) if coarser else None)
            for coarser, k in zip([0, *ks], ks, strict=False)
        ],
    }


def _findings_of(fitted: Fitted, k: int, found: Findings) -> Findings:
    """Another fit, on the rows that are shown. If those are a sample, its sizes are estimates, and it has no totals."""
    shown, n_clusters = found.labelled.shown, len(fitted.clusters.centers)
    if shown.population:
        labels = fitted.clusters.label(shown.prepared.rows, found.fitting.n_threads)
        totals = np.bincount(labels, shown.prepared.weights, n_clusters)
        sizes = np.ceil(found.n_clustered * totals / totals.sum()).astype(np.int64)
        shown = shown._replace(labels=labels, population=shown.population._replace(sizes=sizes, totals=()))
    else:
        sizes = np.bincount(fitted.labels + 1, minlength=n_clusters + 1)[1:]
        shown = shown._replace(labels=fitted.labels)
    labelled = found.labelled._replace(sizes=sizes.tolist(), inertia=fitted.inertia, truth=None, shown=shown)
    return found._replace(labelled=labelled, clusters=fitted.clusters, fitting=replace(found.fitting, k=k))


def _level(
    summary: dict[str, Any], column: str | None, with_held: np.ndarray, with_coarser: np.ndarray | None
) -> dict[str, Any]:
    facts = summary["explanation"]
    clusters = [
        {key: one[key] for key in ("cluster", "name", "share", "stability")}
        | {"like": int(with_held[at].argmax()), "from": None if with_coarser is None else with_coarser[at].tolist()}
        for at, one in enumerate(facts["clusters"])
    ]
    return {
        "k": summary["k"],
        "headline": facts["verdict"]["headline"],
        "silhouette": summary["silhouette"],
        "total": next((line for line in facts["totals"] if line["column"] == column), None),
        "clusters": clusters,
    }
