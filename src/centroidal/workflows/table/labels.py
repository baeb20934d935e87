"""Every row's label, and the rows that an explanation rests on."""

from collections.abc import Iterable, Iterator
from math import fsum
from typing import NamedTuple

import numpy as np
import polars as pl

from centroidal.explain.clustering import Population
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.truth import Agreement
from centroidal.tables.io.spool import rows_of
from centroidal.tables.sampling import picked

UNLABELLED = -1

_MIN_ROWS = (16, 30)  # of each cluster in the sample: fewer where the rows are wide, and the sample small
_N_FARTHEST = 40


class Shown(NamedTuple):
    """The rows that are judged, explained and drawn: all, or a weighted sample that stands for a `population`."""

    table: Table
    prepared: PreparedTable
    labels: np.ndarray  # of the prepared rows
    outliers: np.ndarray  # the places among them of those that `choose_k` set aside
    population: Population | None = None


class Labelled(NamedTuple):
    """All but `shown` covers every row of the table."""

    labels: np.ndarray
    noise: np.ndarray
    sizes: list[int]
    inertia: float
    truth: Agreement | None
    shown: Shown


def spread(labels: np.ndarray, has_value: np.ndarray) -> np.ndarray:
    """From the labels of the rows that have a value to those of all rows."""
    of_all = np.full(len(has_value), UNLABELLED, np.int32)
    of_all[has_value] = labels
    return of_all


def spread_over_chunks(parts: Iterator[np.ndarray], masks: Iterable[np.ndarray]) -> Iterator[np.ndarray]:
    """`spread` for each chunk's mask, where the labels come in parts of other lengths."""
    waiting = np.empty(0, np.int32)
    for mask in masks:
        count = np.count_nonzero(mask)
        while len(waiting) < count:
            waiting = np.concatenate([waiting, next(parts)])
        yield spread(waiting[:count], mask)
        waiting = waiting[count:]
    next(parts, None)  # lets their pass end


def picked_rows(
    chunks: Chunks, numbers: np.ndarray, labels: np.ndarray
) -> Iterator[tuple[Table, np.ndarray, Table | None]]:
    """Each chunk, its labels, and any of its rows that have these rising numbers among all that are in a cluster."""
    done = 0
    for chunk, span in zip(chunks.map(lambda _, own: own, "sampling"), chunks.spans, strict=True):
        places = np.flatnonzero((own := rows_of(labels, span)) >= 0)
        first, last = np.searchsorted(numbers, [done, done + len(places)])
        yield chunk, own, picked(chunk, places[numbers[first:last] - done]) if last > first else None
        done += len(places)


class StratifiedSample:
    """Exact totals of the rows that pass by, and a Poisson sample of them that shows each cluster, however small.

    `totals` are the clusters' weights, roughly. The rows `wanted` and the farthest are always in the sample.
    """

    def __init__(self, totals: np.ndarray, size: int, wanted: np.ndarray) -> None:
        k, self._wanted, self._rng = len(totals), wanted, np.random.default_rng(0)
        # Half of the sample is shared equally, so that a small cluster is known as well as a large one.
        quotas = np.maximum(np.clip(2 * size // k, *_MIN_ROWS), size / 2 * (1 / k + totals / totals.sum()))
        self._rates = quotas / np.where(totals > 0, totals, 1)
        self.sizes, self._totals, self._inertias = np.zeros(k, np.int64), np.zeros(k), list[float]()
        self._drawn, self._farthest = list[pl.DataFrame](), pl.DataFrame()

    @property
    def inertia(self) -> float:
        return fsum(self._inertias)

    def add(self, labels: np.ndarray, costs: np.ndarray, weights: np.ndarray) -> np.ndarray:
        """Take in the next rows, and pass their labels on."""
        first, n, wanted = int(self.sizes.sum()), len(labels), self._wanted
        self.sizes += np.bincount(labels, minlength=len(self.sizes))
        self._totals += np.bincount(labels, weights, len(self.sizes))
        self._inertias.append((costs * weights).sum())
        chances = np.minimum(1, self._rates[labels] * weights)
        chances[wanted[(wanted >= first) & (wanted < first + n)] - first] = 1
        own = np.flatnonzero(self._rng.random(n) < chances)
        drawn = {"row": first + own, "label": labels[own], "weight": weights[own] / chances[own]}
        self._drawn.append(pl.DataFrame(drawn))
        own = np.argpartition(costs, -min(_N_FARTHEST, n))[-_N_FARTHEST:]
        far = pl.DataFrame({"row": first + own, "label": labels[own], "weight": weights[own], "cost": costs[own]})
        self._farthest = pl.concat([self._farthest, far], how="diagonal").top_k(_N_FARTHEST, by=["cost", "row"])
        return labels

    def finish(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The rising numbers of the sample's rows, their labels, and how much weight each stands for."""
        # The farthest rows were not drawn, so they stand only for themselves.
        sample = pl.concat([self._farthest.drop("cost"), *self._drawn]).unique("row", keep="first").sort("row")
        numbers, labels, weights = (column.to_numpy() for column in sample)
        reached = np.bincount(labels, weights, len(self.sizes))
        return numbers, labels, weights * (self._totals / np.where(reached > 0, reached, 1))[labels]
