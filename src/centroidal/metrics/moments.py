"""Each cluster's weight, mean and sum of squares: of rows in memory, or of a Dask collection."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from centroidal.errors import InputError
from centroidal.metrics.inputs import Labelled, encode
from centroidal.rows.blocks import block_weights, blocks, located

_BLOCK_ELEMENTS = 1 << 17
_FAN_IN = 8


def _offsets(data: Labelled, anchors: np.ndarray) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
    """Blocks of rows less their cluster's anchor, with their codes and weights."""
    n, d = data.rows.values.shape
    step = max(_BLOCK_ELEMENTS // d, len(anchors))
    for start in range(0, n, step):
        codes = data.codes[start : start + step].clip(0).astype(np.intp)  # Rows in no cluster weigh nothing.
        yield data.rows.values[start : start + step] - anchors[codes], codes, data.weights[start : start + step]


class Moments(NamedTuple):
    """For each cluster its weight, its mean as a row and a shift from that, and its squared distances to the mean."""

    clusters: np.ndarray
    sizes: np.ndarray
    anchors: np.ndarray
    shifts: np.ndarray
    squares: np.ndarray

    def offsets(self) -> np.ndarray:
        """Each cluster's mean less the overall mean."""
        means = self.anchors - self.anchors[self.sizes.argmax()] + self.shifts
        return means - np.average(means, axis=0, weights=self.sizes)


def moments_of(data: Labelled) -> tuple[Moments, np.ndarray]:
    """With them comes each cluster's weighted sum of plain distances to its mean."""
    k, d = len(data.clusters), data.rows.values.shape[1]
    # Sums are taken about a row of each cluster, so that an offset costs no digits.
    members, weighty = np.empty(k, np.intp), np.flatnonzero(data.weights)
    members[data.codes[weighty]] = weighty
    anchors, shifts = data.rows.values[members].astype(np.float64), np.zeros((k, d))
    for offsets, codes, weights in _offsets(data, anchors):
        places = codes[:, None] * d + np.arange(d)
        shifts += np.bincount(places.ravel(), (offsets * weights[:, None]).ravel(), k * d).reshape(k, d)
    shifts /= data.sizes[:, None]
    squares, lengths = np.zeros(k), np.zeros(k)
    for offsets, codes, weights in _offsets(data, anchors):
        offsets -= shifts[codes]
        costs = np.einsum("ij,ij->i", offsets, offsets)
        squares += np.bincount(codes, weights * costs, k)
        lengths += np.bincount(codes, weights * np.sqrt(costs), k)
    return Moments(data.clusters, data.sizes, anchors, shifts, squares), lengths


def blockwise_moments(X: Any, labels: Any, sample_weight: Any) -> Moments:
    """Found block by block, and merged as a tree (Chan and others, 1979)."""
    import dask

    from centroidal.rows.cluster_watch import computed

    triples = blocks(X, labels=labels, sample_weight=sample_weight)
    level = [dask.delayed(_of_block)(number, *triple) for number, triple in enumerate(triples)]
    while len(level) > 1:
        level = [dask.delayed(_merged)(*level[at : at + _FAN_IN]) for at in range(0, len(level), _FAN_IN)]
    if (moments := computed(level[0])) is None:
        raise InputError("X has no rows of positive weight. Give at least one.")
    return moments


def _of_block(number: int, rows: Any, labels: Any, weights: Any) -> Moments | None:
    with located(f"partition {number}"):
        if not len(rows) and not np.size(labels):
            return None
        weights = block_weights(weights, len(rows))
        if weights is not None and not weights.any():
            return None
        return moments_of(Labelled.checked(rows, labels, weights, n_threads=1))[0]


def _merged(*blocks: Moments | None) -> Moments | None:
    if not (present := [block for block in blocks if block]):
        return None
    every = Moments(*map(np.concatenate, zip(*present, strict=True)))
    clusters, codes = encode(every.clusters, "labels")
    sizes, anchors = np.bincount(codes, every.sizes), np.empty((len(clusters), every.anchors.shape[1]))
    anchors[codes] = every.anchors
    offsets, shifts = every.anchors - anchors[codes] + every.shifts, np.zeros_like(anchors)
    np.add.at(shifts, codes, offsets * (every.sizes / sizes[codes])[:, None])
    squares = np.bincount(codes, every.squares + every.sizes * np.square(offsets - shifts[codes]).sum(axis=1))
    return Moments(clusters, sizes, anchors, shifts, squares)
