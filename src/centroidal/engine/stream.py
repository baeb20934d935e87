"""Centres that follow a stream of batches: each is the mean of all the rows that it was given (Sculley, 2010).

A light centre is never moved for being light, which is how rare groups get lost. A centre moves to rows that are badly
served only where that saves more inertia than joining its cluster to a neighbour costs. So a group that first
appears late in the stream still gets a centre.
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine import apply
from centroidal.engine.merging import cheapest_merge
from centroidal.kernels.compiler import read_only
from centroidal.kernels.stream import pull_means
from centroidal.rows.dense import DenseRows

_QUANTILES = np.array([0.1, 0.3, 0.5, 0.7, 0.9])


class Stream(NamedTuple):
    means: np.ndarray  # float64, in which small steps are not rounded away
    counts: np.ndarray  # the weight behind each


def absorb(stream: Stream, batch: DenseRows, k: int, least_saving: float) -> tuple[Stream, float]:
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

    pull_means(batch.values, read_only(weights), labels, *stream)
    return stream, inertia


def _assigned(stream: Stream, batch: DenseRows) -> tuple[np.ndarray, np.ndarray]:
    centers = stream.means.astype(batch.values.dtype)
    labels = apply.nearest(batch.values, centers, batch.n_threads)
    return labels, batch.costs(centers, labels)


def _reassigned(
    stream: Stream, batch: DenseRows, weights: np.ndarray, labels: np.ndarray, costs: np.ndarray, k: int, least: float
) -> Stream:
    """Add the centres that are missing, then move others while each saves more than `least`."""
    for _ in range(k if k > 1 and (least < np.inf or len(stream.means) < k) else 0):
        row, gaps, gain = _best_site(batch, weights, costs)
        freed, is_missing = len(stream.means), len(stream.means) < k
        if gain <= (0 if is_missing else least):
            break
        if is_missing:
            stream = Stream(np.vstack([stream.means, batch.values[row]]), np.append(stream.counts, 0.0))
        else:
            totals = stream.counts + np.bincount(labels, weights * (gaps >= costs), k)
            freed, into, rise = cheapest_merge(stream.means, totals, batch.n_threads)
            if gain - rise <= least:
                break
            means, counts = stream = Stream(stream.means.copy(), stream.counts.copy())
            counts[into], counts[freed] = counts[into] + counts[freed], 0
            means[into] += (means[freed] - means[into]) * (totals[freed] / (totals[freed] + totals[into] or 1.0))
            means[freed] = batch.values[row]
            labels = np.where(labels == freed, np.int32(into), labels)
            costs = batch.costs(means.astype(batch.values.dtype), labels)
        labels, costs = np.where(gaps < costs, np.int32(freed), labels), np.minimum(gaps, costs)
    return stream


def _best_site(batch: DenseRows, weights: np.ndarray, costs: np.ndarray) -> tuple[int, np.ndarray, float]:
    """Of a few costly rows, the one where a new centre saves most; all squared distances to it; and that saving."""
    burdens = weights * costs
    running = np.cumsum(burdens)
    sites = np.append(burdens.argmax(), np.searchsorted(running, _QUANTILES * running[-1]))
    gaps = np.square(apply.distances(batch.values, batch.values[sites], batch.n_threads).T, dtype=np.float64, order="C")
    gains = (np.maximum(costs - gaps, 0) * weights).sum(axis=1)
    best = gains.argmax()
    return int(sites[best]), gaps[best], float(gains[best])
