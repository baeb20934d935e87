"""Finding identical rows, and orders of rows that depend on their content alone."""

from collections.abc import Callable
from typing import Any

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel

_ODD = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)


@inline
def scramble(word: np.uint64) -> np.uint64:
    word = (word ^ (word >> _HALF)) * _ODD
    word = (word ^ (word >> _HALF)) * _ODD
    return word ^ (word >> _HALF)


@inline
def element_hash(value: float, column: int) -> np.uint64:
    """Neither the sign of a zero nor the kind of a NaN matters."""
    return scramble(
        np.float64(value + 0.0 if value == value else np.nan).view(np.uint64) + np.uint64(column + 1) * _ODD
    )


@kernel
def hash_rows(X: np.ndarray, rows: np.ndarray, start: int, stop: int, hashes: np.ndarray) -> None:
    """Hash the values of `X[rows]`, whatever their float type."""
    for at in range(start, stop):
        i = np.uintp(rows[at])
        total = np.uint64(0)
        for f in range(X.shape[1]):
            total += element_hash(np.float64(X[i, f]), f)
        hashes[at] = scramble(total)


@inline
def _differ(X: np.ndarray, a: int, b: int) -> bool:
    for f in range(X.shape[1]):  # noqa: SIM110  # Numba compiles no generators
        if X[a, f] != X[b, f] and (X[a, f] == X[a, f] or X[b, f] == X[b, f]):
            return True
    return False


def grouper(differ: Callable[..., bool]) -> Callable[..., int]:
    """The kernel that groups rows of the kind that `differ` compares."""

    @kernel
    def group_rows(
        X: Any, rows: np.ndarray, keys: np.ndarray, place_bits: int, groups: np.ndarray, leaders: np.ndarray
    ) -> int:
        """Number the distinct rows of `X[rows]`, and return how many there are.

        `keys` are sorted, and hold a hash above `place_bits` bits of a place in `rows`. Each place gets its number in
        `groups`, and each number its first place in `leaders`. Rows that share a hash are told apart by their values.
        """
        shift = np.uint64(place_bits)
        mask = (np.uint64(1) << shift) - np.uint64(1)
        count = first_of_hash = 0
        for at in range(len(keys)):
            place = keys[at] & mask
            if at and keys[at] >> shift != keys[at - 1] >> shift:
                first_of_hash = count
            group = first_of_hash
            while group < count and differ(X, rows[leaders[group]], rows[place]):
                group += 1
            if group == count:
                leaders[count] = place
                count += 1
            groups[place] = group
        return count

    return group_rows


group_rows = grouper(_differ)


@kernel
def slant(X: np.ndarray, rows: np.ndarray, direction: np.ndarray, start: int, stop: int, positions: np.ndarray) -> None:
    """Where `X[rows]` fall along a line. Unlike BLAS, it rounds a row alike wherever the row stands."""
    for at in range(start, stop):
        i, total = np.uintp(rows[at]), 0.0
        for f in range(X.shape[1]):
            total += direction[f] * X[i, f] if X[i, f] == X[i, f] else 0.0
        positions[at] = total
