"""The clusters' moments of a Dask collection: found block by block, and merged as a tree (Chan and others, 1979)."""

from typing import Any

import dask
import numpy as np

from centroidal.errors import InputError
from centroidal.metrics.inputs import Labelled, encode
from centroidal.metrics.scatter import Moments, moments_of
from centroidal.rows.blocks import block_weights, blocks, located
from centroidal.rows.cluster_watch import computed

_FAN_IN = 8


def blockwise_moments(X: Any, labels: Any, sample_weight: Any) -> Moments:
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
