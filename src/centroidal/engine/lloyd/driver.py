"""Lloyd's algorithm (1982): the one driver. How a pass is computed lies behind `Partition`."""

from collections.abc import Callable, Sequence
from typing import Protocol

import numpy as np

from centroidal import progress
from centroidal.engine.options import LloydOptions, PassOptions
from centroidal.engine.result import KMeansResult, StopReason


class Partition(Protocol):
    """Rows, wherever they live, and the cluster that each is in."""

    @property
    def labels(self) -> np.ndarray: ...

    @property
    def weights(self) -> np.ndarray:
        """Each cluster's total weight."""

    @property
    def n_distances(self) -> int: ...

    @property
    def saw_ties(self) -> bool:
        """Whether some row may have been exactly as near to two centres."""

    def assign(self, centers: np.ndarray) -> int:
        """Put each row with its nearest centre, and return how many of positive weight moved."""

    def update(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        """The clusters' means, the inertia about them, and their summed squared shift from `centers`."""

    def inertia(self, centers: np.ndarray) -> float: ...

    def has_empty(self) -> bool: ...

    def reseed(self, centers: np.ndarray) -> None:
        """Move far rows into empty clusters, for as long as there are rows to spare."""

    def drop_empty(self, centers: np.ndarray) -> np.ndarray:
        """Renumber the clusters without the empty ones, and return the centres that are left."""


def lloyd(
    partition: Partition,
    centers: np.ndarray,
    options: LloydOptions,
    earlier: Sequence[float] = (),
    between_passes: Callable[[np.ndarray, list[float]], None] | None = None,
) -> KMeansResult:
    """Iterate from `centers`. `tol` and `n_iter` mean what they do in scikit-learn.

    `between_passes` gets the centres and the history, from which as `centers` and `earlier` a run can be resumed.
    """
    history = list(earlier)
    trail = [centers]
    reason: StopReason | None = None
    least_shift = 0.0
    while reason is None:
        moved = partition.assign(centers)
        repaired = partition.has_empty()
        previous = _repair(partition, centers, options.on_empty) if repaired else centers
        centers, inertia, shift = partition.update(previous)

        if len(history) == len(earlier) and options.tol:
            least_shift = options.tol * _mean_variance(partition.weights, centers, inertia)
        if not moved and not repaired:
            reason = "labels"
        elif shift <= least_shift:
            reason = "shift"
        elif history and options.inertia_tol and history[-1] - inertia <= options.inertia_tol * history[-1]:
            reason = "inertia"
        elif len(history) + 1 == options.max_iter:
            reason = "max_iter"

        history.append(inertia)
        if options.record_centers:
            trail.append(centers)
        progress.report("passes", len(history), options.max_iter, inertia)
        if reason is None and not repaired and isinstance(options, PassOptions) and options.overshoot:
            centers = _overshot(previous, centers, options.overshoot)
        if between_passes and reason is None:
            between_passes(centers, history)

    if reason != "labels" or shift:
        centers = settle(partition, centers, options.on_empty)
    return _result(partition, centers, partition.inertia(centers), reason, history, trail * options.record_centers)


def label_only(partition: Partition, centers: np.ndarray, options: LloydOptions) -> KMeansResult:
    """The result for centres that were trained elsewhere: one pass, which moves them only to mend empty clusters."""
    final = settle(partition, centers, options.on_empty)
    inertia = partition.inertia(final)
    return _result(partition, final, inertia, "max_iter", [inertia], [centers, final] * options.record_centers)


def _result(
    partition: Partition,
    centers: np.ndarray,
    inertia: float,
    reason: StopReason,
    history: list[float],
    trail: list[np.ndarray],
) -> KMeansResult:
    return KMeansResult(
        centers=centers,
        inertia=inertia,
        labels=partition.labels,
        sizes=partition.weights.copy(),
        n_iter=len(history),
        stop_reason=reason,
        history=np.array(history),
        center_history=tuple(trail) or None,
        n_distances=partition.n_distances,
    )


def settle(partition: Partition, centers: np.ndarray, on_empty: str) -> np.ndarray:
    """A last assignment, so that labels belong to the centres. Repairs end, as each lowers the inertia."""
    partition.assign(centers)
    while partition.has_empty():
        centers = partition.update(_repair(partition, centers, on_empty))[0]
        partition.assign(centers)
    return centers


def _overshot(before: np.ndarray, means: np.ndarray, share: float) -> np.ndarray:
    """Over-relaxation. Centres creep the same way pass after pass, and any share below 1 still lowers the inertia."""
    with np.errstate(over="ignore"):
        beyond = means + share * (means - before)
    return beyond if np.isfinite(beyond).all() else means


def _repair(partition: Partition, centers: np.ndarray, on_empty: str) -> np.ndarray:
    if on_empty == "reseed":
        partition.reseed(centers)
    return partition.drop_empty(centers) if partition.has_empty() else centers


def _mean_variance(weights: np.ndarray, means: np.ndarray, inertia: float) -> float:
    """The columns' mean variance. The total sum of squares is that within clusters plus that between them."""
    offsets = means.astype(np.float64) - means[0]
    total = weights.sum()
    offsets -= np.einsum("i,ij->j", weights, offsets) / total
    return float((inertia + np.einsum("ij,ij,i", offsets, offsets, weights)) / total / means.shape[1])
