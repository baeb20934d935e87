"""Which clusters stand apart, which overlap, and which are pieces of one group.

Two clusters' separation is the distance between their means over the sum of their deviations along that line. It is 1.3
for the halves of a Gaussian, 1.7 for those of an even band, and 2.5 for Gaussians five deviations apart. It describes
groups that other tests have found, and cannot itself tell them from chance.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from centroidal.rows.labelled import members_of
from centroidal.selection.survey import MIN_GROUP

APART, HALVES = 2.2, 1.75
_MINGLED = 0.75  # Then only a category parts the two.
_MAX_MEMBERS = 2_000
_STRAY = 3  # times the radius that holds 90% of a cluster
MAX_CLUSTERS = 1_000


def separations(
    rows: np.ndarray, weights: np.ndarray, labels: np.ndarray, k: int, categories: list[list[int]]
) -> np.ndarray:
    """(k, k), infinite on the diagonal and NaN for a cluster of too few rows.

    Any category can part any rows, so for each pair the one in which they differ most is left out.
    """
    cores = [_core(rows, own[:: 1 + len(own) // _MAX_MEMBERS]) for own in members_of(labels, k)]
    judged = [cluster for cluster, own in enumerate(cores) if len(own) >= min(MIN_GROUP, len(rows) / k / 2)]
    means = np.array([weights[cores[at]] / weights[cores[at]].sum() @ rows[cores[at]] for at in judged])
    category_of = np.full(rows.shape[1], -1)
    for number, columns in enumerate(categories):
        category_of[columns] = number
    indicators = np.concatenate(categories) if categories else None
    starts = np.cumsum([0, *map(len, categories)])[:-1]

    distances, deviations = np.zeros((2, len(judged), len(judged)))
    for place, cluster in enumerate(judged):
        lines, own = means - means[place], cores[cluster]
        if indicators is not None and (category_of != 0).any():
            chief = np.add.reduceat(np.square(lines[:, indicators]), starts, axis=1).argmax(axis=1)
            lines[category_of == chief[:, None]] = 0
        distances[place] = np.sqrt(np.vecdot(lines, lines))
        offsets, directions = rows.take(own, axis=0), lines.T / distances[place].clip(min=1e-300)
        offsets -= means[place].astype(rows.dtype)
        along = offsets @ directions.astype(rows.dtype, copy=False)
        deviations[place] = np.sqrt(weights[own] / weights[own].sum() @ np.square(along, dtype=np.float64))
    table = np.full((k, k), np.nan)
    table[np.ix_(judged, judged)] = distances / (deviations + deviations.T + 1e-9 * distances).clip(min=1e-300)
    table[judged, judged] = np.inf
    return table


def _core(rows: np.ndarray, members: np.ndarray) -> np.ndarray:
    """Without far outliers, which would widen a cluster until it seemed to touch all others."""
    if not len(members):
        return members
    own = rows[members]

    def squares_from(center: np.ndarray) -> np.ndarray:
        offsets = own - center
        return np.einsum("ij,ij->i", offsets, offsets)

    squares, usual = squares_from(own.mean(axis=0)), int(0.9 * (len(own) - 1))
    # Far rows drag the mean, so measure again from that of the nearer ones.
    squares = squares_from(own[squares <= np.partition(squares, usual)[usual]].mean(axis=0))
    return members[squares <= _STRAY**2 * np.partition(squares, usual)[usual]]


@dataclass(frozen=True, eq=False)
class Standing:
    groups: np.ndarray  # for each cluster, the lowest cluster of its group
    separations: np.ndarray

    @classmethod
    def of(cls, table: np.ndarray, n_groups: int, limit: float) -> Self:
        """Join the least separated clusters, while they are below `limit` and more than `n_groups` are left."""
        groups, is_judged = np.arange(len(table)), np.isinf(table.diagonal())
        n_left = int(is_judged.sum())
        ones, others = np.nonzero(np.triu(table < max(limit, _MINGLED)))
        for at in table[ones, others].argsort(kind="stable"):
            if n_left <= n_groups and table[ones[at], others[at]] >= _MINGLED:
                break
            low, high = sorted(groups[[ones[at], others[at]]])
            groups[groups == high] = low
            n_left -= int(low != high)
        return cls(groups, table)

    @property
    def pieces(self) -> list[list[int]]:
        """The clusters of each group that has several."""
        return [own.tolist() for own in members_of(self.groups) if len(own) > 1]

    def of_cluster(self, cluster: int) -> tuple[str | None, list[int]]:
        """ "piece" and the other pieces, "overlapping" and with which, "apart", or None if it is too small to judge."""
        siblings = [other for other in np.flatnonzero(self.groups == self.groups[cluster]).tolist() if other != cluster]
        if siblings:
            return "piece", siblings
        if near := np.flatnonzero(self.separations[cluster] < APART).tolist():
            return "overlapping", near
        return "apart" if np.isfinite(self.separations[cluster]).any() else None, []

    @property
    def apart(self) -> list[int]:
        return [cluster for cluster in range(len(self.groups)) if self.of_cluster(cluster)[0] == "apart"]

    @property
    def has_overlap(self) -> bool:
        """Between different groups. It is also true if no two groups are left."""
        return len(set(self.groups)) < 2 or bool(
            ((self.separations < APART) & (self.groups != self.groups[:, None])).any()
        )
