"""Compressed sparse rows: checking and copying them, and telling them apart as `hashing` does their dense twins."""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.hashing import element_hash, grouper, scramble
from centroidal.kernels.runtime.compiler import inline, kernel

CANONICAL, UNTIDY, BROKEN = range(3)


class Csr(NamedTuple):
    """Row i holds `data[starts[i] : starts[i + 1]]`, in rising `columns`."""

    data: np.ndarray
    columns: np.ndarray  # uint32
    starts: np.ndarray  # uint64
    d: int

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.starts) - 1, self.d

    @property
    def dtype(self) -> np.dtype:
        return self.data.dtype

    @property
    def nbytes(self) -> int:
        return self.data.nbytes + self.columns.nbytes + self.starts.nbytes


@kernel
def inspect_rows(X: Csr, start: int, stop: int) -> int:
    """BROKEN if an index points outside the matrix; UNTIDY for unsorted or repeated columns, or stored zeros."""
    untidy = broken = False
    for i in range(start, stop):
        if not X.starts[i] <= X.starts[i + 1] <= len(X.data):
            return BROKEN
        last = np.intp(-1)
        for at in range(X.starts[i], X.starts[i + 1]):
            untidy |= (X.columns[at] <= last) | (X.data[at] == 0)
            broken |= X.columns[at] >= X.d
            last = np.intp(X.columns[at])
    return BROKEN if broken else UNTIDY if untidy else CANONICAL


@kernel
def copy_rows(X: Csr, chosen: np.ndarray, data: np.ndarray, columns: np.ndarray) -> None:
    to = 0
    for i in chosen:
        for at in range(X.starts[i], X.starts[i + 1]):
            data[np.uintp(to)], columns[np.uintp(to)] = X.data[at], X.columns[at]
            to += 1


@kernel
def hash_rows(X: Csr, rows: np.ndarray, start: int, stop: int, hashes: np.ndarray) -> None:
    of_zeros = np.uint64(0)
    for column in range(X.d):
        of_zeros += element_hash(0.0, column)
    for place in range(start, stop):
        i, total = rows[place], of_zeros
        for at in range(X.starts[i], X.starts[i + 1]):
            f = np.intp(X.columns[at])
            total += element_hash(np.float64(X.data[at]), f) - element_hash(0.0, f)
        hashes[place] = scramble(total)


@inline
def _differ(X: Csr, a: int, b: int) -> bool:
    first, second, count = np.intp(X.starts[a]), np.intp(X.starts[b]), np.intp(X.starts[a + 1] - X.starts[a])
    if count != np.intp(X.starts[b + 1]) - second:
        return True
    for at in range(count):
        if X.columns[first + at] != X.columns[second + at] or X.data[first + at] != X.data[second + at]:
            return True
    return False


group_rows = grouper(_differ)


@kernel
def slant(X: Csr, rows: np.ndarray, direction: np.ndarray, start: int, stop: int, positions: np.ndarray) -> None:
    for place in range(start, stop):
        i, total = rows[place], 0.0
        for at in range(X.starts[i], X.starts[i + 1]):
            total += direction[X.columns[at]] * X.data[at]
        positions[place] = total
