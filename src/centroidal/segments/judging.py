"""How many clusters a table has, and how good those of a fit are."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.metrics import silhouette
from centroidal.selection.choice import Choice, choose_k
from centroidal.selection.fitting import usual_weights
from centroidal.selection.stability import MOST_CLUSTERS, stability
from centroidal.tables.prepared import PreparedTable
from centroidal.tables.wording import counted


def choose_for(prepared: PreparedTable, ks: Iterable[int] | None, random_state: int, n_threads: int | None) -> Choice:
    """`choose_k`, told which columns say yes or no: a filled gap gives such a column a third value."""
    indicators = [
        at
        for at, feature in enumerate(prepared.features)
        if _has_two_values(prepared.rows[:, at], (feature.fill - feature.offset) / feature.scale)
    ]
    return choose_k(prepared.rows, ks, indicators=indicators, random_state=random_state, n_threads=n_threads)


def _has_two_values(column: np.ndarray, fill: float) -> bool:
    """Whether the column holds two values and `fill`."""
    if len(np.unique(column[:64])) > 3:
        return False
    levels = np.unique(column)
    return len(levels) == 3 and levels[1] == column.dtype.type(fill)


def verdict_notes(choice: Choice, k: int) -> list[str]:
    """What a reader must know about k clusters that were fitted on this choice."""
    notes = []
    if choice.k == 1 < k:
        notes.append(
            f"The rows form no separate groups. These {k} clusters cut one continuous cloud at the elbow, as sizes do"
            " for T-shirts: their borders are a convenience."
        )
    if len(choice.outliers):
        notes.append(
            f"Kept {counted(len(choice.outliers), 'far outlier')} from moving the centres. Such a row is labelled with"
            " its nearest cluster."
        )
    return notes


def judge(
    rows: np.ndarray, labels: np.ndarray, k: int, choice: Choice | None, random_state: int, n_threads: int | None
) -> dict[str, Any]:
    """The summary's silhouette and stability, each None where it is not defined."""
    widths = firmness = None
    if 1 < k < len(rows):
        progress.report("measuring")
        widths = silhouette(rows, labels, random_state=random_state, n_threads=n_threads)
    if 1 < k <= MOST_CLUSTERS:
        weights = usual_weights(choice, len(rows))
        firmness = stability(rows, labels, sample_weight=weights, random_state=random_state, n_threads=n_threads)
    return {
        "silhouette": widths and widths.score,
        "silhouette_exact": widths and widths.exact,
        "silhouette_standard_error": widths and widths.standard_error,
        "stability": firmness and [None if np.isnan(score) else score for score in firmness.scores.tolist()],
        "stability_sample": firmness and firmness.sample_rows,
    }
