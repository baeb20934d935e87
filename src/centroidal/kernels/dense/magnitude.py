"""One sweep that finds a matrix's largest value, and whether all are finite."""

import numpy as np

from centroidal.kernels.runtime.compiler import kernel
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.vectors import absolute, fma, lane_max, lane_sum, maximum, splat
from centroidal.kernels.runtime.widening import load_row


@kernel
def largest_magnitude(X: np.ndarray, start: int, stop: int) -> float:
    """The largest absolute value among elements `start` to `stop`, or NaN if any is not finite. No row is scaled."""
    peak = poison = splat(X, 0)
    whole = stop - (stop - start) % TILE
    for at in range(start, whole, TILE):
        values = load_row(X, 0, at, TILE)
        peak, poison = maximum(absolute(values), peak), fma(values, 0, poison)
    largest, bad = np.float64(lane_max(peak)), np.float64(lane_sum(poison))
    for at in range(whole, stop):
        value = X[at // X.shape[1], at % X.shape[1]]
        largest, bad = max(largest, abs(value)), bad + value * 0
    return largest + bad
