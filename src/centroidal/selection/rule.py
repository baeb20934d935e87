"""The rule: find the groups that valleys part, and go finer if those are more grouped within than clouds would be."""

from collections.abc import Callable, Iterator
from functools import wraps
from itertools import filterfalse, islice
from math import ceil
from typing import Any, NamedTuple, TypeVar

import numpy as np

from centroidal import progress
from centroidal.engine.init.dense import DensePoints
from centroidal.kernels.runtime import threads
from centroidal.selection.clouds import Clouds
from centroidal.selection.criteria import Scorer, spherical_bic
from centroidal.selection.indicators import ColumnKinds
from centroidal.selection.standing import APART, HALVES, Standing, separations
from centroidal.selection.survey import MIN_GROUP, SelectionSample
from centroidal.selection.sweep import Sweep
from centroidal.selection.valleys import Valleys

MAX_K = 1_000
USUAL_REACH = 128  # groups on a grid look like one even cloud until k comes near their number
EVERY_K_TO = 20
_MIN_ROWS = 30  # for the test against clouds
_MIN_TRIED = 10
_STRIDE = 1.2
_AS_TIGHT = 1.05  # times the least inertia
_RUNNERS_UP, _RIVALS = 3, 6
_LEAST_MODULARITY = 0.01  # A handful of distinct rows has none, and then the silhouette decides.
_NEARLY_AS_GOOD, _TIED = 0.9, 0.97  # of the best score
# In deviations. That groups have parts is a milder claim than that there are groups, and the score must agree with it.
_GROUPED, _GROUPED_WITHIN, _CLOSE = 2.0, 1.5, 0.5
_FEW_CUT_OFF = 0.05  # of the rows
_NESTED = 0.9  # of the rows must keep to one coarse cluster with the rest of their fine one
_LEVEL_RATIO = 0.75  # k that are nearer to each other are rivals, not levels


Figure = TypeVar("Figure")


class Decision(NamedTuple):
    k: int
    n_groups: int  # Below k if several clusters are pieces of one group.
    n_parted: int  # the groups that valleys part, or 1
    excess: float  # of the test against clouds, one for each of those
    runners_up: tuple[int, ...] = ()
    levels: tuple[int, ...] = ()
    is_close: bool = False


def _for_each_clustering(figure: "Callable[[KSearch, int], Figure]") -> "Callable[[KSearch, int], Figure]":
    """Remember a figure by k and inertia, as the sweep may yet find a better clustering."""

    @wraps(figure)
    def remembered(search: "KSearch", k: int) -> Any:
        if (key := (figure.__name__, k, search.sweep.found[k].inertia)) not in search._figures:
            search._figures[key] = figure(search, k)
        return search._figures[key]

    return remembered


class KSearch:
    """The clusterings of a survey, and the evidence for each. `rng` serves the search, and `lots` the tests.

    The tests for groups are made on `flat`, which has the same rows with any sphere laid flat or filled in.
    """

    def __init__(
        self,
        survey: SelectionSample,
        flat: SelectionSample,
        points: DensePoints,
        kinds: ColumnKinds,
        rng: np.random.Generator,
        lots: np.random.Generator,
    ) -> None:
        self._survey, self._flat, self._kinds, self.sweep = survey, flat, kinds, Sweep(points, rng)
        self._valleys = Valleys(flat, kinds.measures, lots) if len(kinds.measures) else None
        self._scorer, self._lots = Scorer(survey, lots), lots
        self.scored: list[int] = []  # the k that were compared by score
        self._figures: dict[tuple[str, int, float], Any] = {}

    @_for_each_clustering
    def bic(self, k: int) -> float:
        return spherical_bic(self.sweep.found[k], self.sweep.found[1], self._survey)

    @_for_each_clustering
    def silhouette(self, k: int) -> float | None:
        return self._scorer.silhouette(self.labels(k))

    @_for_each_clustering
    def score(self, k: int) -> float:
        """The silhouette leans to too few clusters, and modularity to too many."""
        if (silhouette := self.silhouette(k) or 0) <= 0:
            return 0.0
        return float(silhouette * max(self._scorer.modularity(self.labels(k)), _LEAST_MODULARITY))

    @_for_each_clustering
    def separations(self, k: int) -> np.ndarray:
        return separations(self._survey.rows.values, self._survey.weights, self.labels(k), k, self._kinds.categories)

    @_for_each_clustering
    def _has_valleys(self, k: int) -> bool:
        return k > 1 and self._valleys is not None and self._valleys.part(self.labels(k), k)

    def labels(self, k: int) -> np.ndarray:
        return self.sweep.found[k].labels

    def explore(self) -> None:
        """Try every small k and strides of larger ones, go on while the best is near the end, and close in on it."""
        most = min(MAX_K, len(self._survey), max(_MIN_TRIED, int(self._survey.copies.sum()) // MIN_GROUP))
        ladder = list(range(1, min(most, EVERY_K_TO) + 1))
        while ladder[-1] < most:
            ladder.append(min(most, ceil(ladder[-1] * _STRIDE)))
        self.sweep.cover(k for k in ladder if k <= USUAL_REACH * _STRIDE)
        for k in ladder[len(self.sweep.found) :]:
            if max(self.sweep.found) >= _STRIDE * self._by_bic()[0]:
                break
            progress.report("choosing k", k, MAX_K)
            self.sweep.cover([k])
        for leader in (lambda: self._by_bic()[0], self._best_parted):
            while self._refine(leader()):
                pass

    def decide(self, ks: list[int] | None) -> Decision:
        """The best of `ks`, or of all k that were tried."""
        ks = ks or sorted(self.sweep.found)
        k, groups = self._parted_groups(ks)
        n_groups = n_parted = int(groups.max()) + 1
        can_tell = self._survey.evidence >= _MIN_ROWS and (k < ks[-1] or n_parted < k)
        needed = _GROUPED if n_parted == 1 else _GROUPED_WITHIN
        excess = Clouds(self._flat, self._kinds, self._lots).excess(groups, needed) if can_tell else 0.0
        is_close = abs(excess - needed) < _CLOSE
        rivals = self._parted_rivals(k, ks) if k == n_parted > 1 else []
        if (is_close or excess > needed) and (ranking := self._by_score([one for one in ks if one >= k])):
            best, *others = (one for one in ranking if self.score(one) >= _NEARLY_AS_GOOD * self.score(ranking[0]))
            is_close &= best != n_parted
            if is_close and k == n_parted and k in others:  # Valleys outweigh weak evidence and a slight lead.
                best, others = k, [best, *(one for one in others if one != k)]
            if excess > needed:
                k = n_groups = best
                is_close |= any(self.score(one) >= _TIED * self.score(k) for one in others)
                least = min(HALVES, self._least_separation(k))
                others = [one for one in others if one < k or self._least_separation(one) >= least]
                rivals = others + rivals * (k == n_parted)
        rivals = rivals[:_RUNNERS_UP]
        levels = self._levels(k, n_parted, rivals, ks) if n_groups == k > 1 else ()
        return Decision(k, n_groups, n_parted, excess, tuple(rivals), levels, is_close)

    def _levels(self, k: int, n_parted: int, rivals: list[int], ks: list[int]) -> tuple[int, ...]:
        """`k`, with a coarser and a finer clustering if those nest with it."""
        parted = [n_parted] * (n_parted > 1 and n_parted in ks and self._has_valleys(n_parted))
        coarse = islice((one for one in (*parted, *self._peaks_below(k, ks)) if self._nests(one, k)), 1)
        levels = (*coarse, k, *islice((one for one in rivals if self._nests(k, one)), 1))
        return levels if len(levels) > 1 else ()

    def _parted_groups(self, ks: list[int]) -> tuple[int, np.ndarray]:
        """A k, and each row's group: the clusters if valleys part them all, or else the lone ones and the rest."""
        self.sweep.polish(self._by_bic(ks)[0])
        while (k := self._best_parted(ks)) not in self.sweep.polished:
            self.sweep.polish(k)
        if self._mend_cut_groups(k, ks):
            k = self._best_parted(ks)
        if k > 1 or self._valleys is None:
            return k, self.labels(k)
        valleys, few = self._valleys, [k for k in ks if 1 < k <= _MIN_TRIED]
        found = threads.each(lambda k: valleys.lone(self.labels(k), k), few, self._survey.at_once)
        lone = dict(zip([1, *few], [[], *found], strict=True))
        k = max(lone, key=lambda k: (len(lone[k]), -k))
        return k, np.unique(np.where(np.isin(self.labels(k), lone[k]), self.labels(k), k), return_inverse=True)[1]

    def _mend_cut_groups(self, n_parted: int, ks: list[int]) -> bool:
        """Beside a column of noise, cutting across the groups can cost as little inertia as following them.

        A higher k then has the groups in pieces. If joining those gives more groups that valleys part, and as tight
        a clustering, the sweep takes that one. Returns whether it did.
        """
        for k, table in self._in_turn(self.separations, [k for k in ks if n_parted + 1 < k <= _MIN_TRIED]):
            firsts, groups = np.unique(Standing.of(table, 1, APART).groups, return_inverse=True)
            if not n_parted < (n_groups := len(firsts)) < k or n_groups not in ks or self._has_valleys(n_groups):
                continue
            joined = self.sweep.joined(k, groups)
            is_tight = joined.inertia <= _AS_TIGHT * self.sweep.found[n_groups].inertia
            if is_tight and self._valleys and self._valleys.part(joined.labels, n_groups):
                self.sweep.pin(joined)
                return True
        return False

    def _parted_rivals(self, best: int, ks: list[int]) -> list[int]:
        """Lower k only: a higher one with a worse BIC cuts a group."""
        lower = sorted([k for k in ks if k < best][-_RIVALS:], key=self.bic, reverse=True)
        return list(islice(filter(self._has_valleys, lower), _RUNNERS_UP))

    def _by_score(self, ks: list[int]) -> list[int]:
        """Best first. High k are scored only while the best is near them, and the leaders are improved."""
        scored = self.scored
        for k in ks:
            if scored and k > max(EVERY_K_TO, _STRIDE**2 * max(scored, key=self.score)):
                break
            scored.append(k)
        while True:
            ranking = sorted((k for k in scored if self.score(k) > 0), key=self.score, reverse=True)
            ranking = list(islice(filterfalse(self._is_cut_by_category, ranking), _RIVALS)) or ranking
            leaders = [k for k in ranking[:_RIVALS] if self.score(k) >= _NEARLY_AS_GOOD * self.score(ranking[0])]
            if not (rough := [k for k in leaders if k not in self.sweep.polished]):
                return ranking
            self.sweep.polish(rough[0])

    def _peaks_below(self, k: int, ks: list[int]) -> list[int]:
        """The lower k at which the silhouette has a peak about as high as at `k`, best first."""
        lower = [one for one in ks if 1 < one <= min(k, EVERY_K_TO)]
        heights = {one: self.silhouette(one) or 0.0 for one in (*lower, k)}
        threes = zip([k, *lower], lower, lower[1:], strict=False)
        peaks = [one for before, one, after in threes if heights[one] > max(heights[before], heights[after])]
        peaks = [one for one in peaks if heights[one] >= _NEARLY_AS_GOOD * heights[k]]
        return sorted(peaks, key=heights.__getitem__, reverse=True)

    def shares(self, coarse: int, fine: int) -> np.ndarray:
        """(fine, coarse): the share of all rows that is in each pair of clusters."""
        pairs, weights = self.labels(fine) * coarse + self.labels(coarse), self._survey.weights
        return np.bincount(pairs, weights / weights.sum(), fine * coarse).reshape(fine, coarse)

    def _nests(self, coarse: int, fine: int) -> bool:
        if coarse > _LEVEL_RATIO * fine:
            return False
        shares = self.shares(coarse, fine)
        return bool(shares.max(axis=1).sum() >= _NESTED and len(set(shares.argmax(axis=1))) == coarse)

    @_for_each_clustering
    def _is_cut_by_category(self, k: int) -> bool:
        """Any category can cut any group in cells that score well: apart with it, and mere halves without."""
        if not self._kinds.categories or self._valleys is None:
            return False
        with_all = separations(self._survey.rows.values, self._survey.weights, self.labels(k), k, [])
        shares = self.shares(1, k)[:, 0]
        is_cut_off = (with_all > APART) & (self.separations(k) < HALVES) & (shares[:, None] <= shares)
        return bool(shares[is_cut_off.any(axis=1)].sum() > _FEW_CUT_OFF)

    def _least_separation(self, k: int) -> float:
        return float(np.fmin.reduce(self.separations(k), axis=None, initial=np.inf))

    def _by_bic(self, ks: list[int] | None = None) -> list[int]:
        return sorted(ks or sorted(self.sweep.found), key=self.bic, reverse=True)

    def _best_parted(self, ks: list[int] | None = None) -> int:
        return next((k for k, is_parted in self._in_turn(self._has_valleys, self._by_bic(ks)) if is_parted), 1)

    def _in_turn(self, figure: Callable[[int], Figure], ks: list[int]) -> Iterator[tuple[int, Figure]]:
        """Each k with its figure, for a caller that may stop early. Spare threads work ahead."""
        for first in range(0, len(ks), count := self._survey.at_once):
            some = ks[first : first + count]
            yield from zip(some, threads.each(figure, some, count), strict=True)

    def _refine(self, k: int) -> bool:
        """Try the k beside this one, or else improve it. Returns whether there was anything left to do."""
        if between := self._around(k):
            self.sweep.cover(between)
            return True
        was_rough = k not in self.sweep.polished
        self.sweep.polish(k)
        return was_rough

    def _around(self, k: int) -> list[int]:
        """Halfway to the nearest k tried on either side, where that is new."""
        tried = sorted(self.sweep.found)
        at = tried.index(k)
        return [half for other in tried[max(at - 1, 0) : at + 2] if (half := (k + other) // 2) not in self.sweep.found]
