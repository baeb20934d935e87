"""Merging identical rows, and putting the rest in an order that only their content decides."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.dense import hashing
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.widening import Matrix

# Up to this many distinct rows are ordered along a line, which a shift or a change of unit leaves alone. More are
# ordered by their hashes, from which samples are drawn.
FEW_ROWS = 16_384


class Distinct(NamedTuple):
    members: np.ndarray  # the rows that were looked at
    groups: np.ndarray  # for each member, which distinct row it is
    leaders: np.ndarray  # for each distinct row, one row that holds it
    weights: np.ndarray
    hashes: np.ndarray  # empty for few rows


def find_distinct(X: Any, weights: np.ndarray | None, members: np.ndarray, n_threads: int) -> Distinct:
    """The distinct rows of positive weight among `members`. `X` is a matrix or a `Csr`, and both give the same."""
    if weights is not None:
        members = members[weights[members] > 0]
    hashes = np.empty(0, np.uint64)
    if len(members) <= FEW_ROWS:
        positions = _slant(X, members, n_threads)
        order = positions.argsort()
        positions = positions.take(order)
        if not np.count_nonzero(positions[1:] == positions[:-1]):
            leaders = members.take(order)
            merged = np.ones(len(leaders)) if weights is None else weights[leaders]
            return Distinct(members, _ranks(order), leaders, merged, hashes)

    groups, leaders, leader_hashes = _group_by_hash(X, members, n_threads)
    if len(leaders) <= FEW_ROWS:
        order = _slant(X, leaders, n_threads).argsort(kind="stable")
        groups, leaders = _ranks(order)[groups], leaders[order]
    else:
        hashes = leader_hashes
    return Distinct(members, groups, leaders, _group_weights(groups, weights, members), hashes)


def _kernels(X: Any) -> tuple[Any, float]:
    """The module whose kernels read `X`, and the elements in a row."""
    if isinstance(X, Matrix):
        return hashing, X.shape[1]
    from centroidal.kernels.sparse import rows  # here, so that dense fits start no later

    return rows, len(X.data) / X.shape[0] + 1


def _slant(X: Any, chosen: np.ndarray, n_threads: int) -> np.ndarray:
    direction, positions = np.sin(np.arange(1.0, X.shape[1] + 1)), np.empty(len(chosen))
    kernels, width = _kernels(X)
    spans = threads.split(len(chosen), 64 * width)
    threads.run(lambda start, stop: kernels.slant(X, chosen, direction, start, stop, positions), spans, n_threads)
    return positions


def _ranks(order: np.ndarray) -> np.ndarray:
    ranks = np.empty(len(order), np.int32)
    ranks[order] = np.arange(len(order), dtype=np.int32)
    return ranks


def row_hashes(X: Any, members: np.ndarray, n_threads: int) -> np.ndarray:
    hashes, (kernels, width) = np.empty(len(members), np.uint64), _kernels(X)
    spans = threads.split(len(members), 32 * width + 64)
    threads.run(lambda start, stop: kernels.hash_rows(X, members, start, stop, hashes), spans, n_threads)
    return hashes


def _group_by_hash(X: Any, members: np.ndarray, n_threads: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    count, hashes = len(members), row_hashes(X, members, n_threads)
    # Sorting plain words is several times faster than argsort, so each carries its place in its low bits.
    place_bits = count.bit_length()
    keys = hashes >> place_bits
    keys <<= place_bits
    keys |= np.arange(count, dtype=np.uint32)
    keys.sort()
    groups, leaders = np.empty(count, np.int32), np.empty(count, np.int32)
    leaders = leaders[: _kernels(X)[0].group_rows(X, members, keys, place_bits, groups, leaders)]
    del keys
    return groups, members.take(leaders), hashes.take(leaders)


def _group_weights(groups: np.ndarray, weights: np.ndarray | None, members: np.ndarray) -> np.ndarray:
    if weights is None:
        return np.bincount(groups).astype(np.float64)
    weights = weights[members]
    rising = np.argsort(weights)  # a sum's rounding depends on its order
    return np.bincount(groups[rising], weights[rising])
