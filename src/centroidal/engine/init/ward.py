"""What it costs to do without a centre, by Ward's rule for joining two clusters."""

import numpy as np

from centroidal.engine.lloyd import predict

_MAX_CANDIDATES = 256


def cheapest_merge(centers: np.ndarray, weights: np.ndarray, n_threads: int) -> tuple[int, int, float]:
    """Of two or more clusters: one of the lightest, the one that it should join, and the rise in inertia."""
    light = np.argsort(weights, kind="stable")[:_MAX_CANDIDATES]
    rises = np.square(predict.distances(centers, centers[light], n_threads), dtype=np.float64)
    together = weights[:, None] + weights[light]
    rises *= weights[:, None] * weights[light] / np.where(together > 0, together, 1.0)
    rises[light, np.arange(len(light))] = np.inf
    place, into = np.unravel_index(rises.T.argmin(), rises.T.shape)
    return int(light[place]), int(into), float(rises[into, place])
