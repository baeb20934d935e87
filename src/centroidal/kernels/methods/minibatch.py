"""Running means, which take rows one at a time."""

import numpy as np

from centroidal.kernels.runtime.compiler import kernel


@kernel
def pull_means(X: np.ndarray, weights: np.ndarray, labels: np.ndarray, means: np.ndarray, counts: np.ndarray) -> None:
    """Add each row to the mean of its label, and its weight to that mean's count."""
    for i in range(len(X)):
        if weights[i] > 0:
            j = np.uintp(labels[i])
            counts[j] += weights[i]
            share, kept = weights[i] / counts[j], np.float64(weights[i] < counts[j])
            for f in range(X.shape[1]):
                mean = means[j, f] * kept  # A far mean with nothing behind it must not round the row away.
                means[j, f] = mean + (X[i, f] - mean) * share
