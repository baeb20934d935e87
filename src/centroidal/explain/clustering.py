"""The input of an explanation, and the sample of it that stands for all rows where exactness does not matter."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import polars as pl

_MAX_ROWS = 25_000
_MAX_ELEMENTS = 4_000_000
_MIN_ROWS = 30  # of each cluster


class Population(NamedTuple):
    """What is known of all rows of a file, where only a sample of them is explained."""

    sizes: np.ndarray
    is_weighted: bool = False
    columns_omitted: int = 0
    totals: Sequence[dict[str, Any]] = ()  # as in the summary


@dataclass(frozen=True, eq=False)
class Clustering:
    """Rows with their clusters. Every array and column covers the same n rows.

    Attributes
    ----------
    columns : mapping of name to Series
        Numbers, dates or categories in the table's own units, with nulls for missing values. Those that are not
        among `sources` describe the clusters without having formed them.
    rows : ndarray of shape (n, d)
        The coordinates that were clustered.
    sources : sequence of d names
        The column that each coordinate comes from.
    labels : ndarray of shape (n,)
        From 0 to k - 1, or -1 for a row in no cluster.
    row_numbers, ids
        How a reader finds a row in the file.
    population : Population or None
        The larger file that the rows stand for, each for as many rows as its weight.
    spellings : mapping of name to dict
        How columns were read, of which an `order`, a `cycle` and a latitude's `partners` matter here.
    """

    columns: Mapping[str, pl.Series]
    rows: np.ndarray
    sources: Sequence[str]
    labels: np.ndarray
    k: int
    weights: np.ndarray | None = None
    row_numbers: np.ndarray | None = None
    ids: pl.Series | None = None
    population: Population | None = None
    spellings: Mapping[str, Mapping[str, Any]] = field(default_factory=dict)

    @cached_property
    def groups(self) -> np.ndarray:
        """The labels, with k in place of -1."""
        return np.where(self.labels < 0, self.k, self.labels).astype(np.int32)

    @cached_property
    def sizes(self) -> np.ndarray:
        return np.bincount(self.groups, minlength=self.k + 1)

    @cached_property
    def totals(self) -> np.ndarray:
        return self.sizes if self.weights is None else np.bincount(self.groups, self.weights, self.k + 1)


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows `chosen`, group after group, with weights that add up to each group's true total."""

    chosen: np.ndarray
    groups: np.ndarray
    weights: np.ndarray
    totals: np.ndarray  # of the k clusters, and last of the rows in none
    is_whole: bool

    @property
    def k(self) -> int:
        return len(self.totals) - 1

    @cached_property
    def _places(self) -> pl.Series:
        return pl.Series(self.chosen, dtype=pl.get_index_type())

    def cells(self, column: pl.Series) -> pl.Series:
        return column[self._places]

    def span(self, group: int) -> slice:
        return slice(*np.searchsorted(self.groups, [group, group + 1]))

    def sums(self, values: np.ndarray) -> np.ndarray:
        return np.bincount(self.groups, self.weights * values, self.k + 1)

    @classmethod
    def of(cls, data: Clustering) -> "Sample":
        budget = min(_MAX_ROWS, _MAX_ELEMENTS // max(len(data.columns), data.rows.shape[1]))
        weights = np.broadcast_to(1.0, len(data.labels)) if data.weights is None else data.weights
        order = np.argsort(data.groups.astype(np.min_scalar_type(data.k)), kind="stable")
        if data.weights is not None:
            order = order[weights[order] != 0]
        rng, parts = np.random.default_rng(0), []
        for members in np.split(order, np.searchsorted(data.groups[order], np.arange(1, data.k + 1, dtype=np.int32))):
            # Half of the budget is shared equally, so that a small cluster is known as well as a large one.
            quota = max(_MIN_ROWS, int(budget / 2 * (1 / data.k + len(members) / len(order))))
            is_kept = len(order) <= budget or len(members) <= quota
            parts.append((members, weights[members]) if is_kept else _drawn(members, weights[members], quota, rng))
        chosen, shares = map(np.concatenate, zip(*parts, strict=True))
        return cls(
            chosen,
            data.groups[chosen].astype(np.intp),
            shares.astype(np.float64),
            data.totals.astype(np.float64),
            len(chosen) == len(order),
        )


def _drawn(
    members: np.ndarray, weights: np.ndarray, quota: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """One random row from each of `quota` equal slices of the weight."""
    reach = weights.cumsum()
    step = reach[-1] / quota
    hits = np.searchsorted(reach, (np.arange(quota) + rng.random(quota)) * step).clip(max=len(members) - 1)
    places, counts = np.unique(hits, return_counts=True)
    return members[places], counts * step
