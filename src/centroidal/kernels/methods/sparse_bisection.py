"""`bisection.settle_pair` for sparse rows. A half is kept as a sum, so moving a row touches only its non-zeros."""

import numpy as np

from centroidal.kernels.methods.bisection import MIN_LEFT
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.sparse.rows import Csr


@inline
def _products(X: Csr, i: int, pair: np.ndarray) -> tuple[float, float, float]:
    """A row's dot products with itself and with each of the pair."""
    own = first = second = 0.0
    for at in range(X.starts[i], X.starts[i + 1]):
        value, f = np.float64(X.data[at]), X.columns[at]
        own, first, second = own + value * value, first + value * pair[0, f], second + value * pair[1, f]
    return own, first, second


@inline
def _add(X: Csr, i: int, weight: float, pair: np.ndarray, side: int) -> None:
    for at in range(X.starts[i], X.starts[i + 1]):
        pair[side, X.columns[at]] += weight * X.data[at]


@inline
def _norms(pair: np.ndarray) -> tuple[float, float]:
    first = second = 0.0
    for f in range(pair.shape[1]):
        first, second = first + pair[0, f] * pair[0, f], second + pair[1, f] * pair[1, f]
    return first, second


@kernel
def settle_sparse_pair(
    X: Csr, weights: np.ndarray, passes: int, tolerance: float, sides: np.ndarray, pair: np.ndarray
) -> float:
    """Returns the sum of squares between the halves, or 0 if one is empty."""
    first, second = _norms(pair)
    left = right = 0.0
    for i in range(len(weights)):
        _, a, b = _products(X, i, pair)
        sides[i] = second - 2 * b < first - 2 * a
        left, right = left + weights[i] * (1 - sides[i]), right + weights[i] * sides[i]
    if not left or not right:
        return 0.0
    for f in range(pair.shape[1]):
        pair[0, f] = pair[1, f] = 0
    for i in range(len(weights)):
        _add(X, i, weights[i], pair, int(sides[i]))
    first, second = _norms(pair)
    for _pass in range(passes):
        inertia = gain = 0.0
        for i in range(len(weights)):
            own, a, b = _products(X, i, pair)
            near, far = own - (2 * a - first / left) / left, own - (2 * b - second / right) / right
            weight, source, away = weights[i], left, right
            if sides[i]:
                near, far, source, away = far, near, right, left
            inertia += weight * near
            saving = near * source / (source - weight) - far * away / (away + weight)
            if saving > 0 and source - weight > MIN_LEFT * source:
                gain += weight * saving
                leftward = weight if sides[i] else -weight
                _add(X, i, leftward, pair, 0)
                _add(X, i, -leftward, pair, 1)
                first, second = (
                    first + leftward * (leftward * own + 2 * a),
                    second + leftward * (leftward * own - 2 * b),
                )
                left, right, sides[i] = left + leftward, right - leftward, 1 - sides[i]
        if gain <= tolerance * inertia:
            break
    between = 0.0
    for f in range(pair.shape[1]):
        pair[0, f], pair[1, f] = pair[0, f] / left, pair[1, f] / right
        between += (pair[0, f] - pair[1, f]) ** 2
    return between * left * right / (left + right)
