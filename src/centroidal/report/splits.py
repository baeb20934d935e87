"""How the segments split as k rises: a bar of segments for each k, and ribbons of rows between the bars.

Places are percentages of the width.
"""

from typing import Any

import numpy as np

_MIN_RIBBON = 0.004  # of all rows


def draw_splits(levels: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """For each level, its clusters from left to right, each below where its rows come from, and the ribbons to them."""
    drawn: list[dict[str, Any]] = []
    for level in levels:
        clusters, ribbons = level["clusters"], []
        widths = 100 * np.array([one["share"] for one in clusters])
        order = np.argsort([one["like"] for one in clusters], kind="stable")
        if drawn:
            flows, above = 100 * np.array([one["from"] for one in clusters]), drawn[-1]
            middles = flows @ (above["starts"] + above["widths"] / 2) / flows.sum(axis=1).clip(1e-12)
            order = np.lexsort((middles, above["starts"][flows.argmax(axis=1)]))
        starts = (widths[order].cumsum() - widths[order])[order.argsort()]
        if drawn:
            tops, bottoms = above["starts"].copy(), starts.copy()
            for parent in above["order"]:
                for child in order.tolist():
                    if (width := flows[child, parent]) >= 100 * _MIN_RIBBON:
                        ribbons.append((clusters[child]["like"], _ribbon(tops[parent], bottoms[child], width)))
                    tops[parent] += width
                    bottoms[child] += width
        drawn.append(level | {"order": order.tolist(), "starts": starts, "widths": widths, "ribbons": ribbons})
    return drawn


def _ribbon(top: float, bottom: float, width: float) -> str:
    down = f"M{top:.2f} 0C{top:.2f} 50 {bottom:.2f} 50 {bottom:.2f} 100"
    return f"{down}h{width:.2f}C{bottom + width:.2f} 50 {top + width:.2f} 50 {top + width:.2f} 0z"
