"""Rows in memory, with their weights."""

from dataclasses import dataclass
from typing import Any, NamedTuple, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels import threads
from centroidal.kernels.compiler import read_only
from centroidal.kernels.hashing import group_rows, hash_rows, slant
from centroidal.kernels.pairs import row_costs
from centroidal.rows.checks import SMALLEST_VALUE, as_matrix, as_weights, check_values


class Distinct(NamedTuple):
    """Some rows with identical ones merged, in an order that only their content decides."""

    members: np.ndarray  # the rows that were looked at
    groups: np.ndarray  # for each member, which distinct row it is
    leaders: np.ndarray  # for each distinct row, one row that holds it
    weights: np.ndarray
    hashes: np.ndarray


@dataclass(frozen=True, eq=False)
class DenseRows:
    values: np.ndarray
    weights: np.ndarray | None = None
    n_threads: int = 1

    @classmethod
    def checked(cls, X: Any, sample_weight: Any, n_threads: int) -> Self:
        values = as_matrix(X)
        peak = check_values(values, "X", n_threads, getattr(X, "columns", None))
        if 0 < peak < SMALLEST_VALUE:
            raise InputError(f"All values of X are below {SMALLEST_VALUE:g}, too small to square. Rescale the data.")
        return cls(values, as_weights(sample_weight, len(values)), n_threads)

    def take(self, chosen: np.ndarray, weights: np.ndarray | None = None) -> Self:
        values = read_only(self.values.take(chosen, axis=0))
        return type(self)(values, None if weights is None else read_only(weights), self.n_threads)

    def costs(self, centers: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """Each row's squared distance to its centre, unweighted."""
        n, d = self.values.shape
        costs = np.empty(n)
        spans = threads.split(n, 16 * d + 64)
        threads.run(
            lambda start, stop: row_costs(self.values, centers, labels, start, stop, costs), spans, self.n_threads
        )
        return costs

    def distinct(self, among: np.ndarray | None = None) -> Distinct:
        """The distinct rows of positive weight, in the order of their hashes."""
        members = np.arange(len(self.values), dtype=np.int32) if among is None else among.astype(np.int32)
        if self.weights is not None:
            members = members[self.weights[members] > 0]
        count, X = len(members), self.values
        hashes = np.empty(count, np.uint64)
        spans = threads.split(count, 32 * X.shape[1] + 64)
        threads.run(lambda start, stop: hash_rows(X, members, start, stop, hashes), spans, self.n_threads)

        # Sorting plain words is several times faster than argsort, so each carries its place in its low bits.
        place_bits = count.bit_length()
        keys = hashes >> place_bits
        keys <<= place_bits
        keys |= np.arange(count, dtype=np.uint32)
        keys.sort()
        groups, leaders = np.empty(count, np.int32), np.empty(count, np.int32)
        leaders = leaders[: group_rows(X, members, keys, place_bits, groups, leaders)]
        del keys
        return Distinct(members, groups, members[leaders], self._merge_weights(members, groups), hashes[leaders])

    def _merge_weights(self, members: np.ndarray, groups: np.ndarray) -> np.ndarray:
        if self.weights is None:
            return np.bincount(groups).astype(np.float64)
        weights = self.weights[members]
        rising = np.argsort(weights)  # a sum's rounding depends on its order
        return np.bincount(groups[rising], weights[rising])

    def slanted(self, chosen: np.ndarray) -> np.ndarray:
        """The order of `chosen` along a line. Unlike that of hashes, it survives a shift or a change of unit."""
        positions = np.empty(len(chosen))
        slant(self.values, chosen, positions)
        order = np.argsort(positions)
        ranked = positions[order]
        return np.argsort(positions, kind="stable") if (ranked[1:] == ranked[:-1]).any() else order
