"""Which columns decide the clusters, and the few that would do to assign a new row.

A row is assigned to the nearest cluster mean, on the chosen columns alone. Where means cannot tell the clusters apart
even on all columns, as with rings, it takes the cluster of the nearest known row. Columns are added greedily on two
thirds of the rows, and each accuracy is measured on the other third.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.explain.geometry import Geometry
from centroidal.explain.variables import ratio

ENOUGH = 0.9  # the accuracy at which columns suffice
_AIM = 0.95  # at which no column is added
_MIN_GAIN, _MIN_LEAD = 0.02, 0.05  # in accuracy: for another column, and for neighbours over means
_MAX_RANKED, _MAX_TRIED, MAX_CHOSEN = 100, 20, 6  # columns
_MIN_ROWS, _MAX_ROWS, _MAX_KNOWN = 30, 3000, 500
_MAX_PAIRS = 200_000  # of a row and a cluster
_MAX_CLUSTERS = 100


class _Rows(NamedTuple):
    values: np.ndarray
    labels: np.ndarray
    weights: np.ndarray

    def take(self, which: Any) -> "_Rows":
        return _Rows(self.values[which], self.labels[which], self.weights[which])


class _Trial(NamedTuple):
    """Rows, and the prototypes among which they are placed."""

    rows: _Rows
    prototypes: _Rows

    def costs(self, coordinates: Any = slice(None)) -> np.ndarray:
        """Squared distances, less each row's own square. They add up over columns."""
        prototypes = self.prototypes.values[:, coordinates]
        return np.square(prototypes).sum(axis=1) - 2 * self.rows.values[:, coordinates] @ prototypes.T

    def hits(self, costs: np.ndarray) -> np.ndarray:
        return self.rows.weights * (self.prototypes.labels[costs.argmin(axis=1)] == self.rows.labels)

    def accuracy(self, costs: np.ndarray) -> float:
        return float(self.hits(costs).sum() / self.rows.weights.sum())


def deciders_of(geometry: Geometry) -> dict[str, Any] | None:
    """None unless there are several clusters, and several columns to choose from."""
    data, spans = geometry.data, _spans(geometry)
    if len(spans) < 2 or not geometry.separation.any():
        return None
    amounts, few = geometry.separation.sum(axis=0), None
    if data.k <= _MAX_CLUSTERS and (parts := _split(geometry)):
        training, held_out = parts
        trial, by = _Trial(training, _means(training)), "centres"
        means = trial.prototypes
        promise = means.weights @ np.square(means.values - np.average(means.values, 0, means.weights))
        if (accuracy := trial.accuracy(trial.costs())) < ENOUGH:
            step = 2 * -(-len(training.labels) // (2 * _MAX_KNOWN))
            other = _Trial(training.take(slice(1, None, step)), training.take(slice(0, None, step)))
            if other.accuracy(other.costs()) > accuracy + _MIN_LEAD and (margins := _margins(other)).any():
                trial, by, amounts, promise = other, "neighbours", margins / margins.sum(), margins
        # A column of a shape is worked out from all the others.
        if not data.spellings or all(name in data.spellings or name not in data.columns for name in spans):
            tried = sorted(spans, key=lambda name: -promise[spans[name]].sum())[:_MAX_TRIED]
            chosen = _choose(trial, {name: spans[name] for name in tried})
            few = {"by": by, **_measure(trial._replace(rows=held_out), chosen, training, data.k)}
    shares = sorted(((name, float(amounts[own].sum())) for name, own in spans.items()), key=lambda pair: -pair[1])
    ranking = [{"column": name, "share": round(share, 4)} for name, share in shares[:_MAX_RANKED]]
    return {"ranking": ranking, "columns": len(spans), "few": few}


def _spans(geometry: Geometry) -> dict[str, list[int]]:
    """The coordinates of each column. A latitude and its longitude are one."""
    places = [(name, *own["partners"]) for name, own in geometry.data.spellings.items() if "partners" in own]
    joint = {name: "/".join(place) for place in places for name in place}
    spans: dict[str, list[int]] = {}
    for at, name in enumerate(geometry.data.sources):
        spans.setdefault(joint.get(name, name), []).append(at)
    return spans


def _split(geometry: Geometry) -> tuple[_Rows, _Rows] | None:
    """Rows to learn from and rows to test on, both with every cluster in proportion."""
    sample = geometry.sample
    n = int(sample.span(sample.k).start)
    if n < _MIN_ROWS:
        return None
    order = np.random.default_rng(0).permutation(n)[: min(_MAX_ROWS, _MAX_PAIRS // sample.k)]
    order = order[np.argsort(sample.groups[order], kind="stable")]
    values = geometry.rows[order]
    rows, is_held = _Rows(values - values.mean(axis=0), sample.groups[order], sample.weights[order]), order < 0
    is_held[2::3] = True
    return rows.take(~is_held), rows.take(is_held)


def _means(rows: _Rows) -> _Rows:
    labels = np.unique(rows.labels)
    members = (rows.labels == labels[:, None]) * rows.weights
    totals = members.sum(axis=1)
    return _Rows(members @ rows.values / totals[:, None], labels, totals)


def _margins(trial: _Trial) -> np.ndarray:
    """For each coordinate, how much farther the nearest row of another cluster is than that of the own: Relief."""
    costs, (rows, known) = trial.costs(), trial
    is_own = rows.labels[:, None] == known.labels
    own, other = (known.values[np.where(mask, costs, np.inf).argmin(axis=1)] for mask in (is_own, ~is_own))
    return (rows.weights @ (np.square(rows.values - other) - np.square(rows.values - own))).clip(min=0)


def _choose(trial: _Trial, spans: dict[str, list[int]]) -> dict[str, list[int]]:
    costs = {name: trial.costs(own) for name, own in spans.items()}
    chosen, so_far, reached = dict[str, list[int]](), np.zeros(1), 0.0
    while costs and len(chosen) < MAX_CHOSEN and reached < _AIM:
        accuracies = {name: trial.accuracy(so_far + own) for name, own in costs.items()}
        best = max(accuracies, key=accuracies.__getitem__)
        # Short of enough, a column that adds little may still prepare the next one's gain.
        if reached >= ENOUGH and accuracies[best] < reached + _MIN_GAIN:
            break
        chosen[best], so_far, reached = spans[best], so_far + costs.pop(best), accuracies[best]
    return chosen


def _measure(trial: _Trial, chosen: dict[str, list[int]], training: _Rows, k: int) -> dict[str, Any]:
    rows, steps, costs = trial.rows, [], np.zeros(1)
    for name, own in chosen.items():
        costs = costs + trial.costs(own)
        steps.append({"column": name, "accuracy": trial.accuracy(costs)})
    totals, largest = np.bincount(rows.labels, rows.weights, k), np.bincount(training.labels, training.weights).argmax()
    recalls = ratio(np.bincount(rows.labels, trial.hits(costs), k), totals)
    return {
        "steps": steps,
        "suffice": trial.accuracy(costs) >= ENOUGH,
        "recalls": [recall if total else None for recall, total in zip(recalls.tolist(), totals, strict=True)],
        "baseline": float(totals[largest] / totals.sum()),
        "held_out": len(rows.labels),
    }
