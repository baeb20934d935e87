"""How many clusters a table has, and how good those of a fit are."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from functools import partial
from operator import call
from typing import Any, NamedTuple

import numpy as np

from centroidal import progress
from centroidal.arguments import thread_count
from centroidal.engine.lloyd.predict import nearest
from centroidal.explain.verdict import Evidence
from centroidal.kernels.runtime import threads
from centroidal.methods.registry import Trait
from centroidal.metrics import Silhouette, adjusted_rand_index, silhouette
from centroidal.rows.blas import one_blas_thread
from centroidal.rows.dense import DenseRows
from centroidal.rows.sphere import unit_rows
from centroidal.selection.borders import borders
from centroidal.selection.choice import Choice, Level, choose_k
from centroidal.selection.diagnosis import diagnose
from centroidal.selection.fitting import usual_weights
from centroidal.selection.stability import MAX_CLUSTERS, stability
from centroidal.selection.survey import WIDE
from centroidal.tables.features.base import Feature
from centroidal.tables.features.prepared import PreparedTable
from centroidal.workflows.table.options import FitOptions

_SAME_GROUPS = 0.8  # as an adjusted Rand index
_MAX_COMPARED = 20_000


class Judgement(NamedTuple):
    measures: dict[str, Any]  # the summary's silhouette and stability, each None where it is not defined
    widths: Silhouette | None


def as_judged(prepared: PreparedTable, options: FitOptions) -> PreparedTable:
    """Where only directions count, groups are sought among rows of length 1."""
    return replace(prepared, rows=unit_rows(prepared.rows)[0]) if options.metric == "cosine" else prepared


def choose_for(prepared: PreparedTable, ks: Iterable[int] | None, random_state: int, n_threads: int | None) -> Choice:
    """`choose_k`, told which coordinates are categories or lie on a sphere: an imputed value would hide that."""
    curved = (span for feature, span in prepared.preparation.spans if _is_curved(feature))
    return choose_k(
        prepared.rows,
        ks,
        sample_weight=prepared.weights,
        indicators=prepared.preparation.indicators,
        spheres=[range(span.start, span.stop) for span in curved],
        random_state=random_state,
        n_threads=n_threads,
    )


def _is_curved(feature: Feature) -> bool:
    return feature.role in ("cycle", "place") and not feature.is_indicator


def widths_of(
    prepared: PreparedTable, labels: np.ndarray, options: FitOptions, is_sample: bool = False, exact: bool | None = None
) -> Silhouette | None:
    """The silhouette of the rows that are in a cluster, where it is defined. `prepared` is `as_judged`."""
    rows, weights, labels = without_unclustered(prepared, labels)
    counted = labels if weights is None else labels[weights > 0]
    if not 1 < np.count_nonzero(np.bincount(counted)) < len(counted):
        return None
    progress.report("measuring")
    shared: dict[str, Any] = options.running | {
        "metric": "manhattan" if options.metric == "manhattan" else "euclidean",
        "exact": exact,
    }
    if is_sample and weights is not None:
        return _silhouette_of_sample(rows, labels, weights, **shared)
    return silhouette(rows, labels, sample_weight=weights, **shared)


def _silhouette_of_sample(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray, **shared: Any) -> Silhouette:
    """The weights say how many rows each stands for. Taken as its copies, they would flatter the score."""
    totals, counts = np.bincount(labels, weights), np.bincount(labels, weights > 0)
    found = silhouette(
        rows, labels, sample_weight=weights * (counts / np.where(totals > 0, totals, 1))[labels], **shared
    )
    shares, own = totals[found.clusters] / totals.sum(), [found.values[found.labels == c] for c in found.clusters]
    error = np.sqrt(sum(share**2 * widths.var() / len(widths) for share, widths in zip(shares, own, strict=True)))
    return replace(found, score=float(shares @ found.cluster_scores), standard_error=float(error), exact=False)


def judge(
    prepared: PreparedTable,
    labels: np.ndarray,
    k: int,
    choice: Choice | None,
    options: FitOptions,
    is_sample: bool = False,
) -> Judgement:
    """Only a k that was not given needs its `choice`."""
    widths, firmness = widths_of(prepared, labels, options, is_sample), None
    # Resamples are clustered by k-means, which says nothing of another method's clusters.
    if 1 < k <= MAX_CLUSTERS and options.has(Trait.RESAMPLES):
        rows, weights, labels = without_unclustered(prepared, labels)
        if options.k is None and options.is_plain:
            weights = usual_weights(choice, len(rows), weights)
        firmness = stability(rows, labels, sample_weight=weights, **options.running)
        firmness = firmness if len(firmness.scores) == k else None
    measures = {
        "silhouette": widths and widths.score,
        "silhouette_exact": widths and widths.exact,
        "silhouette_standard_error": widths and widths.standard_error,
        "stability": firmness and [None if np.isnan(score) else score for score in firmness.scores.tolist()],
        "stability_sample": firmness and (firmness.sample_rows or (len(labels) if is_sample else None)),
    }
    return Judgement(measures, widths)


def can_judge_while_choosing(prepared: PreparedTable, options: FitOptions) -> bool:
    """On narrow rows the two would mostly wait for each other's Python."""
    is_given = options.k is not None and not options.ks and options.has(Trait.BASELINE)
    return is_given and prepared.rows.shape[1] > WIDE and thread_count(options.n_threads) > 1


@one_blas_thread()
def judge_while_choosing(
    prepared: PreparedTable, labels: np.ndarray, k: int, options: FitOptions
) -> tuple[Choice, Judgement]:
    """Each gets half of the threads: the search for natural groups can use few, and a given k need not wait for it."""
    judged, n_threads = as_judged(prepared, options), thread_count(options.n_threads)
    jobs: list[Callable[[], Any]] = [
        partial(choose_for, judged, None, options.random_state, n_threads // 2),
        partial(judge, judged, labels, k, None, replace(options, n_threads=n_threads - n_threads // 2)),
    ]
    choice, judgement = threads.each(call, jobs, n_threads)
    return choice, judgement


def evidence_of(prepared: PreparedTable, labels: np.ndarray, k: int, choice: Choice, options: FitOptions) -> Evidence:
    """What the summary of `choice`, the search for round groups, cannot tell about these clusters."""
    some = np.flatnonzero(labels >= 0)
    some = some[:: -(-len(some) // _MAX_COMPARED)]

    def grouped(centers: np.ndarray) -> np.ndarray:
        return nearest(prepared.rows[some], centers, options.n_threads)

    def crossed(level: Level) -> np.ndarray:
        weights = None if prepared.weights is None else prepared.weights[some]
        return np.bincount(labels[some] * level.k + grouped(level.centers), weights, k * level.k).reshape(k, level.k)

    follows = options.has(Trait.BASELINE) or k != choice.k
    follows = follows or adjusted_rand_index(grouped(choice.centers), labels[some]) >= _SAME_GROUPS
    evidence = Evidence(
        follows,
        rows=prepared.rows if options.metric == "cosine" else None,
        categories=tuple(map(list, prepared.preparation.indicators)),
        levels=tuple(map(crossed, choice.levels)),
    )
    if options.has(Trait.ROUND):
        # Constraints and Gower's distance draw other borders on purpose.
        is_free = not options.has(Trait.CONSTRAINED) and options.metric != "gower"
        shape = diagnose(prepared.rows, labels, prepared.weights, options.n_threads) if is_free else None
        return evidence._replace(diagnosis=shape)
    if k == 1 or (follows and k == choice.k == choice.groups):
        return evidence
    rows = DenseRows.checked(prepared.rows, prepared.weights, thread_count(options.n_threads))
    return evidence._replace(borders=borders(rows, labels))


def without_unclustered(
    prepared: PreparedTable, labels: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    kept = slice(None) if labels.min() >= 0 else labels >= 0
    return prepared.rows[kept], None if prepared.weights is None else prepared.weights[kept], labels[kept]
