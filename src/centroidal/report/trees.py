"""The dendrogram of a hierarchical fit, as lines whose ends are percentages of the chart."""

from typing import Any, NamedTuple


class Dendrogram(NamedTuple):
    lines: list[tuple[float, float, float, float, int | None]]  # x1, y1, x2, y2, cluster
    tips: list[tuple[float, str]]
    joins: list[tuple[float, int]]  # where each cluster's number stands
    ticks: list[tuple[float, str]]
    cut: float | None


def dendrogram(root: dict[str, Any]) -> Dendrogram | None:
    if not root["height"]:
        return None
    n_tips, drawn = _count(root), Dendrogram([], [], [], [], None)
    within, between = [0.0], [root["height"]]

    def level(height: float) -> float:
        return round(100 * (1 - height / root["height"]), 2)

    def place(node: dict[str, Any]) -> float:
        if not node["children"]:
            drawn.tips.append((round(100 * (len(drawn.tips) + 0.5) / n_tips, 2), f"{node['size']:,.0f}"))
            return drawn.tips[-1][0]
        (between if node["cluster"] is None else within).append(node["height"])
        places, y = [place(child) for child in node["children"]], level(node["height"])
        for x, child in zip(places, node["children"], strict=True):
            drawn.lines.append((x, level(child["height"]), x, y, child["cluster"]))
            if node["cluster"] is None and child["cluster"] is not None:
                drawn.joins.append((x, child["cluster"]))
        drawn.lines.append((places[0], y, places[1], y, node["cluster"]))
        return round(sum(places) / 2, 2)

    place(root)
    drawn.ticks.extend((100 - 25 * step, f"{root['height'] * step / 4:.3g}") for step in range(5))
    is_cut = root["cluster"] is None and len(within) + len(drawn.joins) - 1 == n_tips
    return drawn._replace(cut=level((max(within) + min(between)) / 2) if is_cut else None)


def _count(node: dict[str, Any]) -> int:
    return sum(map(_count, node["children"])) or 1
