"""How many clusters a table has, and how good those of a fit are."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.metrics import Silhouette, silhouette
from centroidal.segments.options import FitOptions
from centroidal.selection.choice import Choice, choose_k
from centroidal.selection.fitting import usual_weights
from centroidal.selection.stability import MOST_CLUSTERS, stability
from centroidal.tables.prepared import PreparedTable


def choose_for(prepared: PreparedTable, ks: Iterable[int] | None, random_state: int, n_threads: int | None) -> Choice:
    """`choose_k`, told which coordinates are categories: a filled gap would hide that."""
    return choose_k(
        prepared.rows,
        ks,
        sample_weight=prepared.weights,
        indicators=prepared.preparation.indicators,
        random_state=random_state,
        n_threads=n_threads,
    )


def judge(
    prepared: PreparedTable, labels: np.ndarray, k: int, choice: Choice, options: FitOptions
) -> tuple[dict[str, Any], Silhouette | None]:
    """The summary's silhouette and stability, each None where it is not defined, and the silhouette in full."""
    rows, weights, widths, firmness = prepared.rows, prepared.weights, None, None
    shared: dict[str, Any] = {"random_state": options.random_state, "n_threads": options.n_threads}
    if 1 < k < (len(rows) if weights is None else np.count_nonzero(weights)):
        progress.report("measuring")
        widths = silhouette(rows, labels, sample_weight=weights, **shared)
    if 1 < k <= MOST_CLUSTERS:
        weights = usual_weights(choice if options.k is None else None, len(rows), weights)
        firmness = stability(rows, labels, sample_weight=weights, **shared)
    measures = {
        "silhouette": widths and widths.score,
        "silhouette_exact": widths and widths.exact,
        "silhouette_standard_error": widths and widths.standard_error,
        "stability": firmness and [None if np.isnan(score) else score for score in firmness.scores.tolist()],
        "stability_sample": firmness and firmness.sample_rows,
    }
    return measures, widths
