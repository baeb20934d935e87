"""Centres that follow a stream of batches: each is the mean of all the rows that it was given (Sculley, 2010).

A light centre is never moved for being light, which is how rare groups get lost. A centre moves to rows that are badly
served only where that saves more inertia than joining its cluster to a neighbour costs. So a group that first
appears late in the stream still gets a centre.
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine.init.ward import cheapest_merge
from centroidal.engine.lloyd import predict as apply
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.kernels.methods.minibatch import pull_means
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.base import Rows
from centroidal.rows.sparse import SparseRows

_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


class Stream(NamedTuple):
    means: np.ndarray  # float64, in which small steps are not rounded away
    counts: np.ndarray  # the weight behind each


def absorb(stream: Stream, batch: Rows, k: int, least_saving: float) -> tuple[Stream, float]:
    """The stream after one batch, with up to k centres; and the batch's inertia before the step.

    The arrays of `stream` are used up.
    A centre is moved only to save more than the share `least_saving` of that inertia, and never if that is zero.
    """
    labels, costs = _assigned(stream, batch)
    weights = np.ones(len(costs)) if batch.weights is None else batch.weights
    inertia = float((weights * costs).sum())
    moved = _reassigned(stream, batch, weights, labels, costs, k, least_saving * inertia or np.inf)
    if moved is not stream:
        stream, labels = moved, _assigned(moved, batch)[0]

    if isinstance(batch, SparseRows):
        _pull_sparse(stream, batch, weights, labels)
    else:
        pull_means(batch.values, read_only(weights), labels, *stream)
    return stream, inertia


def _pull_sparse(stream: Stream, batch: SparseRows, weights: np.ndarray, labels: np.ndarray) -> None:
    (means, counts), csr = stream, batch.values
    totals = counts + np.bincount(labels, weights, len(counts))
    means *= np.divide(counts, totals, out=np.ones(len(counts)), where=totals > 0)[:, None]
    shares, lengths = weights / np.where(weights > 0, totals[labels], 1.0), np.diff(csr.starts).astype(np.intp)
    places = labels.repeat(lengths).astype(np.intp) * means.shape[1] + csr.columns
    np.add.at(means.reshape(-1), places, csr.data * shares.repeat(lengths))
    counts[:] = totals


def _assigned(stream: Stream, batch: Rows) -> tuple[np.ndarray, np.ndarray]:
    centers = stream.means.astype(batch.dtype)
    labels = labels_of(batch, centers)
    return labels, batch.costs(centers, labels)


def _reassigned(
    stream: Stream, batch: Rows, weights: np.ndarray, labels: np.ndarray, costs: np.ndarray, k: int, least: float
) -> Stream:
    """Add the centres that are missing, then move others while each saves more than `least`."""
    for _ in range(k if k > 1 and (least < np.inf or len(stream.means) < k) else 0):
        site, squares, gain = _best_site(batch, weights, costs)
        freed, is_missing = len(stream.means), len(stream.means) < k
        if gain <= (0 if is_missing else least):
            break
        if is_missing:
            stream = Stream(np.vstack([stream.means, site]), np.append(stream.counts, 0.0))
        else:
            totals = stream.counts + np.bincount(labels, weights * (squares >= costs), k)
            freed, into, rise = cheapest_merge(stream.means, totals, batch.n_threads)
            if gain - rise <= least:
                break
            means, counts = stream = Stream(stream.means.copy(), stream.counts.copy())
            counts[into], counts[freed] = counts[into] + counts[freed], 0
            means[into] += (means[freed] - means[into]) * (totals[freed] / (totals[freed] + totals[into] or 1.0))
            means[freed] = site
            labels = np.where(labels == freed, np.int32(into), labels)
            costs = batch.costs(means.astype(batch.dtype), labels)
        labels, costs = np.where(squares < costs, np.int32(freed), labels), np.minimum(squares, costs)
    return stream


def _best_site(batch: Rows, weights: np.ndarray, costs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """Of a few costly rows, the one where a new centre saves most; all squared distances to it; and that saving."""
    burdens = weights * costs
    running = np.cumsum(burdens)
    sites = batch.dense(np.append(burdens.argmax(), np.searchsorted(running, _QUANTILES * running[-1])))
    lengths = (
        batch.distances(sites)
        if isinstance(batch, SparseRows)
        else apply.distances(batch.values, sites, batch.n_threads)
    )
    squares = np.square(lengths.T, dtype=np.float64, order="C")
    gains = (np.maximum(costs - squares, 0) * weights).sum(axis=1)
    best = gains.argmax()
    return sites[best], squares[best], float(gains[best])
