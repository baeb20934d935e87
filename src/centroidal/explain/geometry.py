"""Where the clusters lie among the prepared rows, from their members alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from centroidal.explain.clustering import Clustering, Sample
from centroidal.explain.variables import ratio

_MAX_PAIRS = 300_000  # of a row and a cluster


@dataclass(frozen=True, eq=False)
class Geometry:
    data: Clustering
    sample: Sample

    @cached_property
    def rows(self) -> np.ndarray:
        return self.data.rows[self.sample.chosen].astype(np.float64)

    @cached_property
    def means(self) -> np.ndarray:
        """(k, d)"""
        spans = map(self.sample.span, range(self.data.k))
        return ratio(np.array([self.sample.weights[at] @ self.rows[at] for at in spans]), self.sample.totals[:-1, None])

    @cached_property
    def separation(self) -> np.ndarray:
        """(k, d): each cluster's and coordinate's share of the sum of squares between clusters."""
        totals = self.sample.totals[:-1]
        between = totals[:, None] * np.square(self.means - ratio(totals @ self.means, totals.sum()))
        return ratio(between, between.sum())

    @cached_property
    def border_share(self) -> float:
        """The share of rows that lie over three eighths of the way from their cluster's mean to another's."""
        sample, origin = self.sample, self.means.mean(axis=0)
        rows = np.flatnonzero(sample.groups < sample.k)[:: 1 + len(sample.groups) * sample.k // _MAX_PAIRS]
        means, own = self.means - origin, sample.groups[rows]
        along = (self.rows[rows] - origin) @ means.T
        products = means @ means.T
        lengths = products.diagonal()
        # (row - own mean) . (other mean - own mean), against the squared distance between the means
        ahead = along - along[np.arange(len(own)), own, None] - products[own] + lengths[own, None]
        is_near = (ahead > 3 / 8 * (lengths + lengths[:, None] - 2 * products)[own]) & (sample.totals[:-1] > 0)
        is_near[np.arange(len(own)), own] = False
        return float(ratio(sample.weights[rows] @ is_near.any(axis=1), sample.weights[rows].sum()))

    def by_source(self, amounts: np.ndarray) -> dict[str, float]:
        """The coordinates' amounts summed for each column, largest first."""
        sums = dict.fromkeys(self.data.sources, 0.0)
        for name, amount in zip(self.data.sources, amounts.tolist(), strict=True):
            sums[name] += amount
        return dict(sorted(sums.items(), key=lambda pair: -pair[1]))
