"""What a fit returns."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

StopReason = Literal["labels", "shift", "inertia", "max_iter", "exact"]


@dataclass(frozen=True, eq=False)
class KMeansResult:
    """A clustering. Its centres, labels and inertia belong together.

    Attributes
    ----------
    centers : ndarray of shape (k, d)
        float32 for float32 rows, float64 otherwise.
    labels : ndarray of shape (n,)
        Each row's nearest centre, with ties to the lower index.
    inertia : float
        The weighted sum of squared distances from the rows to their centres; under the cosine metric, of 1 - cosine.
    sizes : ndarray of shape (k,)
        The rows in each cluster or, with sample weights, their total weight.
    n_iter : int
        Lloyd passes over all rows in the run that was kept.
    stop_reason : str
        "labels" (none changed), "shift" (the centres moved less than `tol`), "inertia" (it fell by less than
        `inertia_tol`), "max_iter", or "exact" (solved without iterating).
    history : ndarray of shape (n_iter,)
        The inertia after each update of the centres.
    center_history : tuple of ndarray, or None
        With `record_centers`, the start and then the centres after each update.
    n_distances : int
        Row-to-centre distances that those passes computed, at full or reduced length.
    """

    centers: np.ndarray
    labels: np.ndarray
    inertia: float
    sizes: np.ndarray
    n_iter: int
    stop_reason: StopReason
    history: np.ndarray
    center_history: tuple[np.ndarray, ...] | None = None
    n_distances: int = 0

    @property
    def converged(self) -> bool:
        """Whether the fit stopped by itself, before `max_iter` cut it short."""
        return self.stop_reason != "max_iter"
