"""The table of clusters against columns: a line for each number or date, and for the main values of each category."""

from typing import Any

import numpy as np

from centroidal.explain.variables import Category, Ordinal, Quantity
from centroidal.wording import percent

_MAX_LEVELS, _MAX_ORDERED = 8, 16


def profile_lines(variable: Quantity | Category) -> list[dict[str, Any]]:
    """Lists hold an entry for each cluster, which is None where the cluster has no value."""
    about = {
        "column": variable.name,
        "kind": variable.kind,
        "forms": variable.forms,
        "strength": round(variable.strength, 4),
        "gaps": variable.missing_shares[:-1].tolist(),
    }
    if isinstance(variable, Quantity):
        return [about | _quantity_line(variable)]
    peaks = variable.shares[:, :-1].max(axis=0)
    most = _MAX_ORDERED if isinstance(variable, Ordinal) else _MAX_LEVELS
    places = [variable.yes] if variable.yes is not None else sorted(np.argsort(-peaks, kind="stable")[:most])
    return [about | _level_line(variable, place) for place in places]


def _quantity_line(variable: Quantity) -> dict[str, Any]:
    texts = variable.typical_texts
    values = texts if variable.kind == "date" else [None if np.isnan(v) else v for v in variable.typical.tolist()]
    halves = [
        text and [variable.text(low), variable.text(high)]
        for text, (low, _, high) in zip(texts, variable.quartiles.tolist(), strict=True)
    ]
    return _line(None, variable.statistic, values, texts, variable.marks) | {"middle_halves": halves[:-1]}


def _level_line(variable: Category, place: int) -> dict[str, Any]:
    shares = [
        share if has else None for share, has in zip(variable.shares[:, place].tolist(), variable.present, strict=True)
    ]
    shares[-1] = float(variable.mass[place])
    texts = [None if share is None else percent(share) for share in shares]
    return _line(variable.levels[place], "share", shares, texts, variable.contrasts[:, place])


def _line(level: str | None, statistic: str, values: list, texts: list, contrasts: np.ndarray) -> dict[str, Any]:
    return {
        "level": level,
        "statistic": statistic,
        "values": values[:-1],
        "texts": texts[:-1],
        "overall": values[-1],
        "overall_text": texts[-1],
        "contrasts": contrasts[:-1].round(3).tolist(),
    }
