"""The rule: rank each k by its BIC, and take the first whose clusters are real groups."""

from itertools import islice
from math import ceil

import numpy as np

from centroidal import progress
from centroidal.engine.init.dense import DensePoints
from centroidal.selection.criteria import spherical_bic
from centroidal.selection.indicators import Categories, column_kinds
from centroidal.selection.survey import MIN_GROUP, SelectionSample
from centroidal.selection.sweep import Sweep
from centroidal.selection.valleys import Valleys

MAX_K = 1_000
USUAL_REACH = 128  # groups on a grid look like one even cloud until k comes near their number
_EVERY_K_TO = 20
_MIN_TRIED = 10
_STRIDE = 1.2
_RUNNERS_UP, _RIVALS_TESTED = 3, 12


class KSearch:
    """The clusterings of a survey, and the evidence for each."""

    def __init__(
        self, survey: SelectionSample, points: DensePoints, declared: list[list[int]], rng: np.random.Generator
    ) -> None:
        self._survey, self.sweep = survey, Sweep(points, rng)
        measures, two_valued = column_kinds(survey.rows.values, declared)
        self.has_only_indicators = not len(measures)
        self.has_indicators = bool(declared or len(two_valued))
        self._judge = Valleys(survey, measures, rng) if len(measures) else Categories(survey, declared, two_valued)
        # By k and inertia, as the sweep may yet find a better clustering.
        self._bics: dict[tuple[int, float], float] = {}
        self._verdicts: dict[tuple[int, float], bool] = {}

    def bic(self, k: int) -> float:
        solution = self.sweep.found[k]
        if (key := (k, solution.inertia)) not in self._bics:
            self._bics[key] = (
                self._judge.bic(solution.labels, k)
                if isinstance(self._judge, Categories)
                else spherical_bic(solution, self.sweep.found[1], self._survey)
            )
        return self._bics[key]

    def has_groups(self, k: int) -> bool:
        if isinstance(self._judge, Categories):
            return self.bic(k) > self.bic(1)
        solution = self.sweep.found[k]
        if (key := (k, solution.inertia)) not in self._verdicts:
            self._verdicts[key] = self._judge.part(solution.labels, k)
        return self._verdicts[key]

    def explore(self) -> None:
        """Try every small k and strides of larger ones, go on while the best is near the end, and close in on it."""
        most = min(MAX_K, len(self._survey), max(_MIN_TRIED, int(self._survey.copies.sum()) // MIN_GROUP))
        ladder = list(range(1, min(most, _EVERY_K_TO) + 1))
        while ladder[-1] < most:
            ladder.append(min(most, ceil(ladder[-1] * _STRIDE)))
        self.sweep.cover(k for k in ladder if k <= USUAL_REACH * _STRIDE)
        for k in ladder[len(self.sweep.found) :]:
            if not self._wants_more():
                break
            progress.report("choosing k", k, MAX_K)
            self.sweep.cover([k])
        for leader in (lambda: self._ranking()[0], self._favourite):
            while self._refine(leader()):
                pass

    def winners(self, ks: list[int] | None) -> list[int]:
        """The best k of `ks`, or of all that were tried, whose clusters are groups, and then the next best."""
        self.sweep.polish(self._ranking(ks)[0])
        while (best := self._favourite(ks)) not in self.sweep.polished:
            self.sweep.polish(best)
        if best == 1:
            return []
        rivals = [k for k in self._ranking(ks) if k != 1 and self.bic(k) <= self.bic(best) and k != best]
        rivals = sorted(sorted(rivals, key=lambda k: abs(k - best))[:_RIVALS_TESTED], key=self.bic, reverse=True)
        return [best, *islice(filter(self.has_groups, rivals), _RUNNERS_UP)]

    def most_lone(self, ks: list[int], near: int) -> tuple[int, int]:
        """The k of `ks` at which most clusters stand alone, the nearest to `near` among equals, and how many do."""
        if isinstance(self._judge, Categories):
            return near, 0
        counts = {k: self._judge.lone(self.sweep.found[k].labels, k) for k in ks}
        best = min(ks, key=lambda k: (-counts[k], abs(k - near), k), default=near)
        return best, counts.get(best, 0)

    def _ranking(self, ks: list[int] | None = None) -> list[int]:
        return sorted(ks or sorted(self.sweep.found), key=self.bic, reverse=True)

    def _favourite(self, ks: list[int] | None = None) -> int:
        return next((k for k in self._ranking(ks) if k > 1 and self.has_groups(k)), 1)

    def _wants_more(self) -> bool:
        return max(self.sweep.found) < _STRIDE * self._ranking()[0]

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
