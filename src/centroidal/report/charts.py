"""The curves for the choice of k and the silhouette plot. Places are percentages, so that charts fit any width."""

import math
from typing import Any

import numpy as np

from centroidal.metrics import Silhouette

_MIN_KS, _MAX_TICKS = 10, 10
_BAND_STEPS = 60


def choice_curves(choice: dict[str, Any], k: int) -> list[dict[str, Any]]:
    """The variation accounted for and the silhouette, against the number of clusters."""
    last = max(_MIN_KS, 2 * k, 2 * choice["k"], *choice["runners_up"])
    table = [row for row in choice["table"] if row["k"] <= last]
    if len(table) < 2:
        return []
    total = table[0]["inertia"] if table[0]["k"] == 1 else 0
    series = {
        "variation": {row["k"]: 1 - row["inertia"] / total for row in table if total},
        "silhouette": {row["k"]: row["silhouette"] for row in table if row["silhouette"] is not None},
    }
    ks = table[0]["k"], table[-1]["k"]
    return [{"measure": name, **_curve(values, *ks, k)} for name, values in series.items() if len(values) > 1]


def _curve(values: dict[int, float], first: int, last: int, used: int) -> dict[str, Any]:
    top = max(1, math.ceil(5 * max(values.values()) - 1e-9))

    def across(k: int) -> float:
        return round(3 + 94 * (k - first) / (last - first), 2)

    step = next(step for step in (1, 2, 5, 10, 20, 50, 100, math.inf) if last - first < _MAX_TICKS * step)
    return {
        "points": [
            {"k": k, "value": value, "x": across(k), "y": round(100 - 500 * max(value, 0) / top, 2), "used": k == used}
            for k, value in values.items()
        ],
        "x_ticks": [(across(k), k) for k in range(first, last + 1) if k % step == 0],
        "y_ticks": [(round(100 - 100 * fifths / top, 2), fifths / 5) for fifths in range(top + 1)],
    }


def silhouette_bands(widths: Silhouette) -> dict[str, Any]:
    """For each cluster, the outline of its rows' values from highest to lowest, in a box of 100 by 100."""
    low = min(-1, math.floor(widths.values.min() * 4)) / 4

    def across(value: float) -> float:
        return round(100 * (value - low) / (1 - low), 1)

    bands, most = [], max(np.unique(widths.labels, return_counts=True)[1])
    for cluster, score in zip(widths.clusters.tolist(), widths.cluster_scores.tolist(), strict=True):
        values = widths.values[widths.labels == cluster]
        steps = np.quantile(values, np.linspace(1, 0, min(len(values), _BAND_STEPS)), method="nearest")
        stairs = "".join(f"H{across(step)}V{100 * (at + 1) / len(steps):.1f}" for at, step in enumerate(steps.tolist()))
        path = f"M{across(0)} 0{stairs}H{across(0)}z"
        bands.append({"cluster": cluster, "score": score, "path": path, "height": len(values) / most})
    ticks = [(across(value), value) for value in (-1, -0.5, 0, 0.5, 1) if value >= low]
    return {"bands": bands, "zero": across(0), "mean": across(widths.score), "ticks": ticks, "widths": widths}
