"""Scaling rows to unit length. Sums run in column order, so a sparse row and its dense twin get the same bits."""

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel

ZERO, UNIT, OTHER = range(3)


@inline
def _kind_and_square(row: np.ndarray) -> tuple[int, float]:
    """UNIT allows for the rounding of `rescale`, so that scaling twice changes nothing."""
    total, count = 0.0, 0
    for f in range(len(row)):
        total += np.float64(row[f]) * np.float64(row[f])
        count += row[f] != 0
    is_unit = abs(total - 1) <= 8 * np.finfo(row.dtype).eps + count * 2.0**-52
    return ZERO if not count else UNIT if is_unit else OTHER, total


@inline
def kind_of(row: np.ndarray) -> int:
    return _kind_and_square(row)[0]


@inline
def rescale(row: np.ndarray) -> None:
    """Dividing by the largest element first gives all multiples of a row the same bits, and keeps squares in range.

    For float32 one float64 factor serves, as its rounding is lost in theirs. `Widened` rows are read that way.
    """
    if row.itemsize == 4:
        peak, total = 1.0, _kind_and_square(row)[1]
    else:
        peak = total = 0.0
        for f in range(len(row)):
            peak = max(peak, abs(np.float64(row[f])))
        for f in range(len(row)):
            total += (row[f] / peak) * (row[f] / peak)
    share = 1 / np.sqrt(total)
    for f in range(len(row)):
        row[f] = row[f] / peak * share


@kernel
def unit_factors(X: np.ndarray, start: int, stop: int, row: np.ndarray, factors: np.ndarray) -> None:
    """What `rescale_rows` multiplies each float32 row by, or 0 for a row of zeros. `row` has room for one."""
    for i in range(start, stop):
        for f in range(len(row)):
            row[f] = X[i, f]
        kind, square = _kind_and_square(row)
        factors[i] = 1 / np.sqrt(square) if kind == OTHER else np.float64(kind == UNIT)


@kernel
def classify_rows(elements: np.ndarray, starts: np.ndarray, start: int, stop: int, kinds: np.ndarray) -> None:
    for i in range(start, stop):
        kinds[i] = kind_of(elements[starts[i] : starts[i + 1]])


@kernel
def rescale_rows(elements: np.ndarray, starts: np.ndarray, start: int, stop: int, kinds: np.ndarray) -> None:
    for i in range(start, stop):
        if kinds[i] == OTHER:
            rescale(elements[starts[i] : starts[i + 1]])
