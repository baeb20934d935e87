"""A Gaussian mixture whose covariances are drawn toward their mean, as in Friedman's (1989) discriminant analysis.

A free covariance needs many rows for each column, and shrinks onto a value that many rows share. This one does
neither, and so it loses some sharpness where groups of very different shapes touch.
"""

import numpy as np

from centroidal.methods.mixture import Mixture, em_step, mixture_of

_POOLED_SHARE = 0.5
_PRIOR_ROWS = 5  # beyond one for each column
_MAX_STEPS, _SETTLED = 30, 1e-4  # the change in mean log likelihood


def regularised_mixture(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, floor: np.ndarray, max_steps: int = _MAX_STEPS
) -> Mixture:
    """EM from `labels`, or with no steps the mixture of those. The matrix `floor` is added to each covariance."""
    n, d = points.shape

    def shrunken(free: Mixture) -> Mixture:
        pooled, sizes = np.tensordot(free.weights, free.covariances, 1), n * free.weights[:, None, None]
        own = (1 - _POOLED_SHARE) * sizes / (sizes + d + _PRIOR_ROWS)
        return free._replace(covariances=own * free.covariances + (1 - own) * pooled + floor)

    mixture, before = shrunken(mixture_of(points, weights, labels, "full", 0.0)), np.inf
    for _ in range(max_steps):
        likelihood, free = em_step(mixture, points, weights, 0.0)
        if abs(likelihood - before) < _SETTLED:
            break
        mixture, before = shrunken(free), likelihood
    return mixture
