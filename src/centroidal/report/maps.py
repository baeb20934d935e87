"""The map of the rows, as SVG paths. Each cluster has a shape and a number as well as a colour."""

from typing import Any

import numpy as np
from markupsafe import Markup

from centroidal.explain.plane import Direction, Plane
from centroidal.plot import palette
from centroidal.plot.thinning import thin_out
from centroidal.report.captions import place_captions

_SIZE = np.array([900, 540])
_ROWS_DRAWN = 4000
_MAX_STRETCH = 1.8  # of one principal component against the other, to fill the frame
_MAX_NUMBERED = 120
MAX_NAMED = 300  # rows
_BADGE = 26  # the room that a cluster's number needs
# Outlines about the origin, in units of a dot's radius: a circle, square, triangle, diamond and so on.
_OUTLINES = (
    [(np.cos(angle), np.sin(angle)) for angle in np.arange(10) * np.pi / 5],
    [(-0.9, -0.9), (0.9, -0.9), (0.9, 0.9), (-0.9, 0.9)],
    [(0, -1.4), (1.25, 0.9), (-1.25, 0.9)],
    [(0, -1.3), (1.3, 0), (0, 1.3), (-1.3, 0)],
    [(0, 1.4), (-1.25, -0.9), (1.25, -0.9)],
    [(-1.1, -1.1), (1.1, 1.1), (1.1, -1.1), (-1.1, 1.1)],
    [(-1.4, -0.55), (1.4, -0.55), (1.4, 0.55), (-1.4, 0.55)],
    [(-0.55, -1.4), (0.55, -1.4), (0.55, 1.4), (-0.55, 1.4)],
)


def draw_map(plane: Plane, k: int) -> dict[str, Any]:
    rng = np.random.default_rng(0)
    points = plane.points if plane.y else np.column_stack([plane.points[:, 0], rng.random(len(plane.points))])
    low, span = _frame(points, is_to_scale=not plane.x.ticks)
    spots = (points - low) / span
    shown = thin_out(spots.clip(0, 1), plane.labels + 1, _ROWS_DRAWN)
    spots, labels = (spots[shown] * [1, -1] + [0, 1]) * _SIZE, plane.labels[shown]
    n_pinned = int(((spots < 0) | (spots > _SIZE)).any(axis=1).sum())
    # Rows that share a place would look like one row.
    is_scattered = len(np.unique(spots.round(), axis=0)) < len(spots) / 2
    spots = (spots + is_scattered * rng.normal(0, 6, spots.shape)).clip(6, _SIZE - 6)

    radius = float(np.clip(110 / len(spots) ** 0.5, 2.4, 5.5))
    names = [plane.names[at] for at in np.arange(len(points))[shown]] if plane.names else []
    names = names if len(names) <= MAX_NAMED else []
    radius = 4.0 if len(names) > 100 else radius
    # On a map with names, the key says which cluster is which, and a number would hide a row.
    badges = _badges(spots, labels) if (len(palette.COLORS) if names else 1) < k <= _MAX_NUMBERED else []
    taken = np.array([badge["at"] for badge in badges]).reshape(-1, 2) * _SIZE / 100
    layers = [
        {"cluster": int(cluster), "path": _path(spots[labels == cluster], cluster, radius if count > 10 else 5.5)}
        for cluster, count in sorted(zip(*np.unique(labels, return_counts=True), strict=True), key=lambda one: -one[1])
    ]
    return {
        "size": _SIZE.tolist(),
        "layers": layers,
        "badges": badges,
        "captions": place_captions(spots, names, radius + 1, taken, _SIZE) if names else [],
        "tips": list(zip(spots.round(1).tolist(), names, strict=False)),
        "keys": [_path(np.zeros((1, 2)), cluster, 5) for cluster in range(min(k, len(palette.COLORS)))],
        "x": _axis(plane.x, low[0], span[0]),
        "y": plane.y and _axis(plane.y, low[1], span[1]),
        "kept": plane.kept,
        "is_map": plane.is_map,
        "rows": len(spots),
        "pinned": n_pinned,
        "is_scattered": is_scattered,
    }


def _frame(points: np.ndarray, is_to_scale: bool) -> tuple[np.ndarray, np.ndarray]:
    """The corner and the extent. A few far rows must not squeeze the rest into a dot."""
    inner_low, inner_high = np.quantile(points, [0.01, 0.99], axis=0)
    reach = np.where(inner_high > inner_low, (inner_high - inner_low) * 0.6, np.inf)
    low, high = np.maximum(points.min(axis=0), inner_low - reach), np.minimum(points.max(axis=0), inner_high + reach)
    span = np.where(high - low > 1e-9 * (high - low).max(), high - low, (high - low).max() or 1) * 1.1
    if is_to_scale:
        span = np.maximum(span, (span / _SIZE).max() * _SIZE / _MAX_STRETCH)
    return (low + high - span) / 2, span


def _axis(direction: Direction, low: float, span: float) -> dict[str, Any]:
    ticks = [(round(100 * (place - low) / span, 1), text) for place, text in direction.ticks]
    return {"columns": direction.columns, "ticks": [tick for tick in ticks if 0 <= tick[0] <= 100]}


def _path(spots: np.ndarray, cluster: int, radius: float) -> Markup:
    corners = np.array(_OUTLINES[max(cluster, 0) % len(_OUTLINES)]) * radius
    outline = " ".join(f"{x:.1f} {y:.1f}" for x, y in np.diff(corners, axis=0))
    return Markup("".join(f"M{x:.1f} {y:.1f}l{outline}z" for x, y in (spots + corners[0]).tolist()))


def _badges(spots: np.ndarray, labels: np.ndarray) -> list[dict[str, Any]]:
    """A place for each cluster's number among its own rows, as near their middle as other numbers allow."""
    taken, badges = np.empty((0, 2)), []
    for cluster in np.unique(labels[labels >= 0]).tolist():
        own = spots[labels == cluster]
        middle = np.median(own, axis=0)
        # The number of a small or tight cluster goes beside it, so as not to hide it.
        if len(own) <= 10 or np.ptp(own, axis=0).max() < 2 * _BADGE:
            own = middle + _BADGE * np.array([(0, -1), (0, 1), (1, 0), (-1, 0)])
            own = own[((own > 10) & (own < _SIZE - 10)).all(axis=1)]
        free = own[(np.abs(own[:, None] - taken).max(axis=2) >= _BADGE).all(axis=1)]
        if len(free):
            spot = free[np.hypot(*(free - middle).T).argmin()]
            taken = np.vstack([taken, spot])
            badges.append({"cluster": cluster, "at": (100 * spot / _SIZE).round(1).tolist()})
    return badges
