"""Spherical k-means (Dhillon and Modha, 2001) on dense rows.

Between unit vectors the squared distance is twice the cosine distance, so every assignment step and its bounds serve
as they are. Only the update differs: a centre is the direction of its rows' mean.
"""

import numpy as np

from centroidal.engine.lloyd.sums import RunningSums
from centroidal.rows.sphere import unit_rows

# A mean this short is what rounding leaves of rows that cancel.
_NO_DIRECTION = 1e-14


def has_no_direction(means: np.ndarray) -> np.ndarray:
    return np.maximum(means.max(axis=1), -means.min(axis=1)) < _NO_DIRECTION


def directions(means: np.ndarray, previous: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """The means at unit length. Where rows cancel every direction is as good, so that centre stays."""
    return np.where(has_no_direction(means)[:, None], previous, unit_rows(means, n_threads)[0])


class SphericalSums(RunningSums):
    """Its costs are sums of 1 - cosine."""

    def cost(self, centers: np.ndarray) -> float:
        return super().cost(centers) / 2

    def means(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        result = directions(super().means(centers)[0], centers, self._rows.n_threads)
        cost, shift = self._summarize(centers, result, recenter=False)
        return result, cost / 2, shift
