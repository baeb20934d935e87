"""A short rule for each cluster: a few conditions joined by "and", with round thresholds.

Conditions are added greedily for the F1 score and then revised one at a time. A rule describes a box, so it fits badly
where a cluster's borders run aslant many columns; its two shares then say so. A missing value meets no
condition.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from centroidal.explain.circular import Cyclic, Longitude
from centroidal.explain.clustering import Clustering
from centroidal.explain.numerals import moment
from centroidal.explain.thresholds import round_cuts
from centroidal.explain.variables import Category, Ordinal, Quantity, as_numbers, ratio
from centroidal.wording import joined, short

_MAX_COLUMNS, _MAX_CONDITIONS, _MAX_LEVELS = 3, 6, 3
_SIDES = {"date": ("before", "on or after"), "place": ("south of", "north of")}
_COLUMNS_TRIED = 12
_MAX_RULES = 200  # for the largest clusters: each takes a pass over the rows
_MIN_GAIN = 0.02  # in F1, for another condition
_PRICE_OF_ROUNDNESS, _PRICE_OF_A_LEVEL = 0.012, 0.005


@dataclass(frozen=True, eq=False)
class _Axis:
    """A column cut into bins, between round thresholds or by level. The last bin holds missing values."""

    variable: Quantity | Category

    @cached_property
    def cuts(self) -> tuple[np.ndarray, np.ndarray]:
        one = self.variable
        are_seconds = one.kind == "date" or (isinstance(one, Cyclic) and one.cycle.is_clock)
        return round_cuts(one.levels, one.codes[one.is_present], are_seconds)

    @cached_property
    def n_bins(self) -> int:
        return len(self.variable.levels) + 1 if isinstance(self.variable, Category) else len(self.cuts[0]) + 2

    @cached_property
    def bins(self) -> np.ndarray:
        if isinstance(self.variable, Category):
            return self.variable.codes
        by_level = np.searchsorted(self.cuts[0], self.variable.levels, "right")
        return np.append(by_level, self.n_bins - 1)[self.variable.codes]

    def cells(self) -> Any:
        """The whole column. It is not kept, as all columns together may be larger than the table is in memory."""
        return self.variable.cells() if isinstance(self.variable, Category) else as_numbers(self.variable.column)


class _Condition(NamedTuple):
    axis: _Axis
    test: str
    value: Any  # a threshold, or a list of levels
    passes: np.ndarray  # for each bin
    score: float

    def holds(self) -> np.ndarray:
        """For every row of the table, from its cell."""
        cells = self.axis.cells()
        if self.test in ("<", ">="):
            return cells < self.value if self.test == "<" else cells >= self.value
        is_listed = cells.is_in(self.value)
        return (is_listed if self.test == "in" else ~is_listed).fill_null(False).to_numpy()

    def summary(self) -> dict[str, Any]:
        value = moment(self.value) if self.axis.variable.kind == "date" else self.value
        return {"column": self.axis.variable.name, "test": self.test, "value": value}

    def words(self) -> str:
        one = self.axis.variable
        if isinstance(one, Ordinal):
            return f"is {one.said(self.value)}"
        if isinstance(one, Category):
            return f"{'is' if self.test == 'in' else 'is not'} {joined([short(level) for level in self.value], 'or')}"
        if isinstance(one, Longitude):
            below, above = "west of", "east of"
        else:
            below, above = _SIDES.get(one.kind, ("below", "at least"))
        return f"{below if self.test == '<' else above} {one.threshold(self.value)}"


def rules_of(data: Clustering, variables: Sequence[Quantity | Category]) -> list[dict[str, Any] | None]:
    """Each cluster's rule, measured on all rows, or None where no condition helps to find the cluster."""
    axes = [_Axis(one) for one in variables]
    rules: list[dict[str, Any] | None] = [None] * data.k
    for cluster in np.argsort(-data.totals[:-1], kind="stable")[:_MAX_RULES].tolist():
        likely = sorted(axes, key=lambda axis: -_promise(axis.variable, cluster))[:_COLUMNS_TRIED]
        if likely and data.totals[cluster] and (conditions := _Search(likely, cluster).run()):
            rules[cluster] = _measure(conditions, data, cluster)
    return rules


def _promise(variable: Quantity | Category, cluster: int) -> float:
    contrast = float(np.abs(variable.contrasts[cluster]).max())
    standing_out = contrast if isinstance(variable, Category) else max(contrast, variable.middling[cluster])
    return standing_out * (1 - variable.missing_shares[cluster])


def _measure(conditions: list[_Condition], data: Clustering, cluster: int) -> dict[str, Any]:
    covered = np.flatnonzero(np.logical_and.reduce([condition.holds() for condition in conditions]))
    weights = np.ones(len(covered)) if data.weights is None else data.weights[covered]
    found = np.bincount(data.groups[covered], weights, data.k + 1)
    clauses, tests = [], []
    # "Is app or web" goes last, where its "or" cannot be misread.
    for axis in dict.fromkeys(one.axis for one in sorted(conditions, key=lambda one: one.test == "in")):
        own = sorted((one for one in conditions if one.axis is axis), key=lambda one: one.test == "<")
        variable = axis.variable
        words = " but ".join(one.words() for one in own)
        if isinstance(variable, Quantity) and len(own) == 2 and _is_one_count(axis, own[0].value, own[1].value):
            words = f"is {variable.threshold(own[0].value)}"
        if isinstance(variable, Cyclic) and (variable.kind == "cycle" or variable.cut != variable.cycle.start):
            ends = {">=": variable.cut, "<": variable.cut} | {one.test: one.value for one in own}
            first, last = map(variable.threshold, ends.values())
            if variable.kind == "cycle":
                words = f"from {first} until {last}"
            elif np.ptp(variable.levels) > 180:  # Round the whole globe, everything is west of everything.
                words = f"from {first} eastwards to {last}"
            arc = [round(variable.cycle.wrapped(end), 9) for end in ends.values()]
            tests.append({"column": variable.name, "test": "arc", "value": arc})
        else:
            tests += [one.summary() for one in own]
        clauses.append(f"{short(variable.name)} {words}")
    return {
        "text": " and ".join(clauses),
        "conditions": tests,
        "recall": float(found[cluster] / data.totals[cluster]),
        "precision": float(ratio(found[cluster], found.sum())),
    }


def _is_one_count(axis: _Axis, low: float, high: float) -> bool:
    is_one_step = axis.variable.kind == "number" and high == low + 1 and not low % 1
    return is_one_step and not np.nan_to_num(axis.cells() % 1).any()


class _Search:
    def __init__(self, axes: list[_Axis], cluster: int) -> None:
        sample = axes[0].variable.sample
        self.axes, self.weights, self.total = axes, sample.weights, sample.totals[cluster]
        self.is_member = sample.groups == cluster

    def run(self) -> list[_Condition]:
        rule: list[_Condition] = []
        score = 2 * self.total / (self.total + self.weights.sum())
        while len(rule) < _MAX_CONDITIONS and score < 1 - _MIN_GAIN:
            if (added := self._best(rule, self.axes)) is None:
                break
            longer = [*rule, added]
            # An earlier threshold was set to do all the work alone, and can now be eased.
            if rule:
                longer = self._revise(longer, 0)
            # A small cluster's score starts so low that even halving the rows adds little to it.
            if longer[-1].score < score + min(_MIN_GAIN, score / 5):
                break
            rule, score = longer, longer[-1].score
        return self._revise(rule, _PRICE_OF_ROUNDNESS)

    def _revise(self, rule: list[_Condition], price: float) -> list[_Condition]:
        for place, condition in enumerate(rule):
            rule[place] = self._best(rule[:place] + rule[place + 1 :], [condition.axis], price) or condition
        return rule

    def _best(self, rule: list[_Condition], axes: list[_Axis], price: float = 0) -> _Condition | None:
        """The best condition to add to `rule`. A rounder threshold may cost `price` in F1."""
        rows = np.arange(len(self.weights))
        for condition in rule:
            rows = rows[condition.passes[condition.axis.bins[rows]]]
        weights, is_member, used = self.weights[rows], self.is_member[rows], [one.axis for one in rule]
        found = []
        for axis in axes:
            is_category = isinstance(axis.variable, Category)
            if is_category if axis in used else len(set(used)) == _MAX_COLUMNS:
                continue
            bins = axis.bins[rows] if rule else axis.bins
            others, members = np.bincount(2 * bins + is_member, weights, 2 * axis.n_bins).reshape(-1, 2)[:-1].T
            if is_category:
                found += self._by_level(axis, members, members + others)
            elif axis.n_bins > 2:
                taken = [one.test for one in rule if one.axis is axis]
                found += [
                    self._by_cut(axis, test, members, members + others, price)
                    for test in (">=", "<")
                    if test not in taken
                ]
        return max(found, key=lambda condition: condition.score, default=None)

    def _by_cut(self, axis: _Axis, test: str, members: np.ndarray, everyone: np.ndarray, price: float) -> _Condition:
        hits, covered = members.cumsum()[:-1], everyone.cumsum()[:-1]
        if test == ">=":
            hits, covered = members.sum() - hits, everyone.sum() - covered
        scores, (cuts, roundness) = 2 * hits / (self.total + covered), axis.cuts
        # Roundness may cost a little, but no large part of what is left to gain.
        best = scores.max()
        close = np.flatnonzero(scores >= best - min(price, abs(1 - best) / 3))
        place = close[np.lexsort((scores[close], roundness[close]))[-1]]
        passes = np.append((np.arange(len(members)) <= place) == (test == "<"), False)
        return _Condition(axis, test, float(cuts[place]), passes, scores[place])

    def _by_level(self, axis: _Axis, members: np.ndarray, everyone: np.ndarray) -> list[_Condition]:
        levels, found = axis.variable.levels, []
        # The levels that are worth having: most members, and few others.
        order = np.argsort(-(members / (self.total / 20 + everyone))[:-1], kind="stable")
        choices = [("in", order[:count]) for count in range(1, min(_MAX_LEVELS, len(order) - 1) + 1)]
        if isinstance(axis.variable, Ordinal):
            choices = [("in", run) for run in axis.variable.runs]
        elif len(order) > 2:
            choices.append(("not in", (everyone - 2 * members)[:-1].argmax(keepdims=True)))
        for test, places in choices:
            passes = np.isin(np.arange(len(levels)), places) == (test == "in")
            score = 2 * members[passes].sum() / (self.total + everyone[passes].sum())
            score -= _PRICE_OF_A_LEVEL * (len(places) - 1 + (test != "in") / 2)
            found.append(_Condition(axis, test, [levels[place] for place in places], np.append(passes, False), score))
        return found
