"""The two halves of a pass in memory, assignment and update, and which class does each for which kind of rows.

Those for dense rows are always loaded. The others are imported when met, so that dense fits start no later.
"""

from functools import partial
from typing import Protocol

import numpy as np

from centroidal.engine.lloyd.steps.choice import choose_step
from centroidal.engine.lloyd.steps.direct import DirectStep, is_small
from centroidal.engine.lloyd.sums import RunningSums
from centroidal.rows.base import Rows
from centroidal.rows.dense import ArrayRows, DenseRows


class AssignmentStep(Protocol):
    labels: np.ndarray

    @property
    def n_distances(self) -> int: ...

    @property
    def saw_ties(self) -> bool:
        """Whether some row may have been exactly as near to two centres."""

    def assign(self, centers: np.ndarray) -> None:
        """Bring `labels` up to date."""


class ClusterSums(Protocol):
    """The update step: what is known of each cluster, given the labels that were last recorded."""

    labels: np.ndarray

    @property
    def counts(self) -> np.ndarray:
        """The rows of positive weight in each cluster."""

    @property
    def weights(self) -> np.ndarray: ...

    def record(self, labels: np.ndarray) -> int:
        """Take these labels, and return how many rows moved."""

    def cost(self, centers: np.ndarray) -> float: ...

    def means(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The centroids, the inertia about them, and their squared shift from `centers`. Empty clusters stay put."""


def step_for(rows: Rows, centers: np.ndarray, algorithm: str, passes: int) -> AssignmentStep:
    if isinstance(rows, DenseRows):
        filtered = partial(choose_step, rows, algorithm=algorithm, passes=passes)
        return DirectStep(rows, filtered) if algorithm == "auto" and is_small(rows, len(centers)) else filtered(centers)
    from centroidal.engine.lloyd.steps.margins import IncompleteStep, SparseStep

    return (IncompleteStep if isinstance(rows, ArrayRows) else SparseStep)(rows, algorithm != "lloyd" and passes > 1)


def sums_for(rows: Rows, centers: np.ndarray) -> ClusterSums:
    if not isinstance(rows, DenseRows):
        from centroidal.engine.lloyd.recount import RecountedSums

        return RecountedSums(rows, centers)
    if rows.spherical:
        from centroidal.engine.lloyd.sphere import SphericalSums

        return SphericalSums(rows, centers)
    return RunningSums(rows, centers)


def labels_of(rows: Rows, centers: np.ndarray) -> np.ndarray:
    step = step_for(rows, centers, "auto", passes=1)
    step.assign(centers)
    return step.labels
