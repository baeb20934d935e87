"""Where the clusters lie among the prepared rows, from their members alone."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from centroidal.explain.clustering import Clustering, Sample
from centroidal.explain.variables import ratio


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

    def by_source(self, amounts: np.ndarray) -> dict[str, float]:
        """The coordinates' amounts summed for each column, largest first."""
        sums = dict.fromkeys(self.data.sources, 0.0)
        for name, amount in zip(self.data.sources, amounts.tolist(), strict=True):
            sums[name] += amount
        return dict(sorted(sums.items(), key=lambda pair: -pair[1]))
