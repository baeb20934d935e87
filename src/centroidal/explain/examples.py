"""Rows worth a look: the most typical of each cluster, and the most unusual of all."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np

from centroidal.engine.lloyd.predict import costs, nearest
from centroidal.explain.clustering import Clustering
from centroidal.explain.geometry import Geometry
from centroidal.explain.variables import Category, Quantity
from centroidal.wording import short

_TYPICAL_ROWS, _UNUSUAL_ROWS = 3, 10
_CANDIDATES, _MAX_ALIKE = 40, 3
_COLUMNS_SHOWN = 8
MAX_MEMBERS = 1000


def typical_rows(geometry: Geometry, variables: Sequence[Quantity | Category]) -> list[list[dict[str, Any]]]:
    """For each cluster, the rows nearest its mean, with their cells in the first few `variables`."""
    sample, shown = geometry.sample, variables[:_COLUMNS_SHOWN]
    # An imputed value lies near the middle without being typical.
    n_missing = np.zeros(len(sample.chosen)) + sum(~one.is_present for one in shown if one.forms)
    found = []
    for cluster, mean in enumerate(geometry.means):
        span = sample.span(cluster)
        squares = np.square(geometry.rows[span] - mean).sum(axis=1)
        rows = sample.chosen[span][np.lexsort((squares, n_missing[span]))[:_TYPICAL_ROWS]].tolist()
        found.append([_about(geometry, row) | {"cells": {one.name: one.cell(row) for one in shown}} for row in rows])
    return found


def unusual_rows(geometry: Geometry, variables: Sequence[Quantity | Category]) -> list[dict[str, Any]]:
    """Of all rows, those farthest from their cluster's mean, each with the columns that put it there."""
    data, labels = geometry.data, geometry.data.labels
    non_empty = np.flatnonzero(data.totals[:-1])
    if not len(non_empty):
        return []
    means, strays = (
        geometry.means.astype(data.rows.dtype),
        np.flatnonzero(np.append(data.totals[:-1] == 0, True)[labels]),
    )
    if len(strays):
        labels = labels.copy()
        labels[strays] = non_empty[nearest(data.rows[strays], means[non_empty])]
    distances = costs(data.rows, means, labels)
    np.sqrt(distances, out=distances)
    usual = float(np.median(distances)) or float(distances.mean())
    count = min(_CANDIDATES, -(-len(labels) // 10))
    farthest = np.argpartition(distances, -count)[-count:]
    by_name = {one.name: one for one in variables}
    found: list[dict[str, Any]] = []
    kinds: Counter[tuple[str, bool]] = Counter()
    for row in sorted(farthest.tolist(), key=lambda row: (-distances[row], row)):
        if len(found) == _UNUSUAL_ROWS or distances[row] <= max(usual, 1e-6 * np.abs(means).max()):
            break
        offsets = data.rows[row] - geometry.means[labels[row]]
        parts = list(geometry.by_source(np.square(offsets)).items())
        # Ten refunds must not crowd out one huge order.
        kinds[kind := (parts[0][0], bool(offsets[np.abs(offsets).argmax()] > 0))] += 1
        if kinds[kind] <= _MAX_ALIKE:
            causes = [by_name[name] for name, part in parts[:3] if part > parts[0][1] / 3 and name in by_name]
            reasons = [_reason(one, row, labels[row]) for one in causes]
            # Where a category has no usual value, every row is a little off in it.
            reasons = [reason for reason in reasons if reason["usual"]] or reasons[:1]
            found.append(_about(geometry, row) | {"distance": float(distances[row] / usual), "reasons": reasons})
    return found


def row_names(data: Clustering) -> list[str] | None:
    """What to call each row, if the user asked for rows to be named, and all of a small table are at hand."""
    n_rows = int(data.population.sizes.sum()) if data.population else len(data.labels)
    if data.ids is None or n_rows > min(MAX_MEMBERS, len(data.labels)):
        return None
    numbers = range(1, n_rows + 1) if data.row_numbers is None else data.row_numbers.tolist()
    names = ("" if name is None else short(name, 60).strip() for name in data.ids)
    return [name or f"Row {number:,}" for name, number in zip(names, numbers, strict=True)]


def members_of(data: Clustering, names: list[str]) -> list[list[str]]:
    """The names in each cluster, and last in none. Shorter numbers come first, and words in alphabetical order."""
    members: list[list[str]] = [[] for _ in range(data.k + 1)]
    for name, group in zip(names, data.groups.tolist(), strict=True):
        members[group].append(name)
    return [sorted(own, key=lambda name: (len(name) * name.isdecimal(), name.casefold())) for own in members]


def _about(geometry: Geometry, row: int) -> dict[str, Any]:
    data = geometry.data
    name = None if data.ids is None else data.ids[row]
    return {
        "row": row + 1 if data.row_numbers is None else int(data.row_numbers[row]),
        "id": None if name is None else short(name, 60),
        "cluster": int(data.labels[row]),
    }


def _reason(variable: Quantity | Category, row: int, cluster: int) -> dict[str, Any]:
    if isinstance(variable, Quantity):
        usual = variable.typical_texts[cluster]
    else:
        place = int(variable.shares[cluster].argmax())
        level = variable.levels[place]
        usual = short(level) if level is not None and variable.shares[cluster, place] > 0.5 else None
    return {"column": variable.name, "value": variable.cell(row), "usual": usual}
