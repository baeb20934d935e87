"""Every row's label, kept on disk, with exact totals and a sample that shows each cluster, however small."""

from collections.abc import Iterator
from functools import partial
from math import fsum
from typing import Any

import numpy as np
import polars as pl

from centroidal.engine.lloyd.predict import costs, nearest
from centroidal.partitioned.apply import answers
from centroidal.partitioned.parts import Parts
from centroidal.tables.io.spool import Spool

_MIN_ROWS = (16, 30)  # of each cluster in the sample: fewer where the rows are wide, and the sample small
_FARTHEST = 40


def _placed(centers: np.ndarray, rows: np.ndarray, weights: Any, n_threads: int) -> tuple[np.ndarray, np.ndarray, Any]:
    labels = nearest(rows, centers, n_threads)
    return labels, costs(rows, centers, labels, n_threads), None if weights is None else np.array(weights)


class Labels:
    """One pass over the rows. `totals` are the clusters' weights, roughly, and `size` is that of the sample.

    Attributes
    ----------
    chosen : the rising numbers of the sample's rows. Those `wanted` and the farthest are among them.
    weights : how much weight each of those stands for.
    """

    def __init__(
        self, parts: Parts, centers: np.ndarray, totals: np.ndarray, size: int, wanted: np.ndarray, spool: Spool
    ) -> None:
        k, rng, self._spool, self._n_parts = len(centers), np.random.default_rng(0), spool, 0
        # Half of the sample is shared equally, so that a small cluster is known as well as a large one.
        least = np.clip(2 * size // k, *_MIN_ROWS)
        rates = np.maximum(least, size / 2 * (1 / k + totals / totals.sum())) / np.where(totals > 0, totals, 1)
        self.sizes, totals, inertias, done = np.zeros(k, np.int64), np.zeros(k), [], 0
        drawn, farthest = [], pl.DataFrame()
        for labels, squares, given in answers(parts, partial(_placed, centers)):
            weights = np.ones(len(labels)) if given is None else given
            self.sizes += np.bincount(labels, minlength=k)
            totals += np.bincount(labels, weights, k)
            inertias.append((squares * weights).sum())
            chances = np.minimum(1, rates[labels] * weights)
            chances[wanted[(wanted >= done) & (wanted < done + len(labels))] - done] = 1
            own = np.flatnonzero(rng.random(len(labels)) < chances)
            drawn.append(pl.DataFrame({"row": done + own, "label": labels[own], "weight": weights[own] / chances[own]}))
            own = np.argpartition(squares, -min(_FARTHEST, len(labels)))[-_FARTHEST:]
            far = pl.DataFrame({"row": done + own, "label": labels[own], "weight": weights[own], "cost": squares[own]})
            farthest = pl.concat([farthest, far], how="diagonal").top_k(_FARTHEST, by=["cost", "row"])
            spool.append(pl.DataFrame({"label": labels}))
            done, self._n_parts = done + len(labels), self._n_parts + 1
        # The farthest rows were not drawn, so they stand only for themselves.
        sample = pl.concat([farthest.drop("cost"), *drawn]).unique("row", keep="first").sort("row")
        self.chosen, self.of_chosen, weights = (column.to_numpy() for column in sample)
        reached = np.bincount(self.of_chosen, weights, k)
        self.weights = weights * (totals / np.where(reached > 0, reached, 1))[self.of_chosen]
        self.inertia = fsum(inertias)

    def spread_over(self, masks: Iterator[np.ndarray]) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """For each chunk's mask of the rows that were labelled: all its labels, and the places of the chosen rows."""
        parts = (self._spool[at].to_series().to_numpy() for at in range(self._n_parts))
        waiting, done = np.empty(0, np.int32), 0
        for mask in masks:
            places, labels = np.flatnonzero(mask), np.full(len(mask), -1, np.int32)
            while len(waiting) < len(places):
                waiting = np.concatenate([waiting, next(parts)])
            labels[places], waiting = waiting[: len(places)], waiting[len(places) :]
            first, last = np.searchsorted(self.chosen, [done, done + len(places)])
            yield labels, places[self.chosen[first:last] - done]
            done += len(places)
