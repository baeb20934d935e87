"""What k-means++ (Arthur and Vassilvitskii, 2007) needs on any kind of points."""

from math import log

import numpy as np

from centroidal.kernels.runtime.host import UNROLL


def greedy_trials(k: int) -> int:
    """The customary 2 + ln k, to the nearest number that the kernel tries at the price of one."""
    return UNROLL * max(1, round((2 + log(k)) / UNROLL))


def drawn_by(chances: np.ndarray, count: int, rng: np.random.Generator) -> np.ndarray:
    """Places drawn with replacement, in proportion to `chances`; the last if all are zero."""
    running = np.cumsum(chances, dtype=np.float64)
    return np.searchsorted(running[:-1], rng.random(count) * running[-1], side="right")
