"""The layers of a map of clusters: its frame, cells, rows and centres. The still plot and the animation share them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba_array
from matplotlib.patheffects import withStroke
from matplotlib.ticker import MaxNLocator

from centroidal.plot import palette, style
from centroidal.plot.view import View

_MAX_NAMED = 200
_MAX_CELLS = 2000


class Scene:
    """Axes that are set up to hold the rows of `view` and the points `extra`."""

    def __init__(self, ax: Axes, view: View, extra: np.ndarray) -> None:
        self.ax, self.view = ax, view
        low = np.vstack([view.points.min(axis=0), extra]).min(axis=0)
        high = np.vstack([view.points.max(axis=0), extra]).max(axis=0)
        span = np.where(high > low, high - low, np.maximum(np.abs(high) * 1e-3, 1))
        # K-means sees true distances. Show them, unless that would squeeze the rows into a sliver.
        is_to_scale = view.n_columns > 1 and span.max() <= 5 * span.min()
        if is_to_scale:
            width, height = style.size_in_points(ax)
            span = np.maximum(span, span[::-1] * [width / height, height / width])
            ax.set_aspect("equal")
        self.low, self.high = (low + high) / 2 - 0.55 * span, (low + high) / 2 + 0.55 * span
        ax.set(xlim=(self.low[0], self.high[0]), ylim=(self.low[1], self.high[1]))
        ax.set_xlabel(view.x_label, fontsize=9)
        ax.set_ylabel(view.y_label, fontsize=9)
        for axis in (ax.xaxis, ax.yaxis):
            is_count = axis is ax.yaxis and view.n_columns == 1
            axis.set_major_locator(MaxNLocator(6, steps=[1, 2, 5, 10], integer=is_count))
            axis.set_major_formatter(style.plain_numbers())

    def colors(self, clusters: Sequence[Any] | np.ndarray, positions: np.ndarray) -> np.ndarray:
        """RGBA for each cluster, and last, for the index -1, that of unlabelled rows."""
        is_few = len(clusters) <= len(palette.COLORS)
        chosen = palette.colors(clusters) if is_few else palette.map_colors(positions / (self.high - self.low))
        return to_rgba_array([*chosen, palette.UNLABELLED])

    def cells(self, centers: np.ndarray, colors: np.ndarray) -> bool:
        """Draw the Voronoi cells if they are true on this plane and few enough to see, and say whether it was so."""
        if self.view.n_columns > 2 or len(centers) > _MAX_CELLS:
            return False
        shapes = voronoi_cells(self.view.place(centers), self.low, self.high)
        tints = 1 - 0.1 * (1 - colors[: len(centers), :3])
        self.ax.add_collection(PolyCollection(shapes, facecolors=tints, linewidths=0, zorder=0), autolim=False)
        borders = PolyCollection(shapes, facecolors="none", edgecolors=palette.MUTED, linewidths=0.5, zorder=2)
        self.ax.add_collection(borders, autolim=False)
        return True

    def rows(self, points: np.ndarray, groups: np.ndarray, colors: np.ndarray) -> None:
        """Dots that shrink as they grow many. Those of a tiny cluster stay large, and lie on top."""
        area = float(np.clip(16_000 / len(points), 3, 28))
        sizes = np.bincount(groups + 1)
        is_rare = (groups >= 0) & (sizes[groups + 1] < 0.05 * len(points) / len(sizes))
        order = np.argsort(is_rare.astype(int) - (groups < 0), kind="stable")
        self.ax.scatter(
            points[order, 0],
            points[order, 1],
            s=np.where(is_rare, max(area, 12), area)[order],
            c=colors[groups[order]],
            alpha=0.8,
            linewidths=0,
            rasterized=len(points) > 2000,
        )

    def centers(self, positions: np.ndarray) -> None:
        """Thin crosses, as a solid mark would hide a small, tight cluster."""
        area = float(np.clip(1200 / len(positions), 4, 60))
        width = area**0.5 / 4.5
        halo = withStroke(linewidth=width + 1, foreground="white")
        x, y = positions.T
        self.ax.scatter(x, y, s=area, c="black", marker="x", linewidths=width, zorder=4, path_effects=[halo])

    def names(self, positions: np.ndarray, clusters: Sequence[Any] | np.ndarray) -> None:
        """Name each cluster beside its position, so that colour is not the only clue. No two names overlap."""
        if len(clusters) > _MAX_NAMED:
            return
        size = 10 if len(clusters) <= 30 else 7
        spots = (positions - self.low) / (self.high - self.low) * style.size_in_points(self.ax)
        taken = np.empty((0, 3))
        for position, spot, cluster in zip(positions, spots, clusters, strict=True):
            text = style.literal(cluster)
            reach = 0.33 * size * len(text)
            for rise in (size, -size):
                apart = np.abs(taken[:, :2] - spot - (0, rise))
                if not ((apart[:, 0] < taken[:, 2] + reach) & (apart[:, 1] < size)).any():
                    taken = np.vstack([taken, (spot[0], spot[1] + rise, reach)])
                    self._name(text, position, rise, size)
                    break

    def _name(self, text: str, position: np.ndarray, rise: float, size: float) -> None:
        label = self.ax.annotate(text, tuple(position), (0, rise), textcoords="offset points", zorder=5)
        label.set(ha="center", va="center_baseline", size=size, weight="bold", color=palette.INK, in_layout=False)
        label.set_path_effects([withStroke(linewidth=size / 4, foreground="white")])


def voronoi_cells(centers: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """For each centre, the corners of the part of the rectangle that is nearest to it. There may be none.

    Cutting by half-planes also serves one, two, collinear or repeated centres.
    """
    box = np.array([low, (high[0], low[1]), high, (low[0], high[1])])
    return [_cell(box - center, centers - center) + center for center in centers]


def _cell(corners: np.ndarray, others: np.ndarray) -> np.ndarray:
    """The cell of a centre at the origin."""
    limits = np.square(others).sum(axis=1) / 2
    while (cutting := (corners @ others.T > limits).any(axis=0)).any():
        nearest = np.where(cutting, limits, np.inf).argmin()
        corners = _cut(corners, corners @ others[nearest] - limits[nearest])
        cutting[nearest] = False
        others, limits = others[cutting], limits[cutting]
    return corners


def _cut(corners: np.ndarray, beyond: np.ndarray) -> np.ndarray:
    """The part of a convex polygon where a linear function, which is `beyond` at the corners, is not positive."""
    kept = []
    for this in range(len(corners)):
        last = this - 1
        if (beyond[last] > 0) != (beyond[this] > 0):
            kept.append(corners[last] + (corners[this] - corners[last]) * beyond[last] / (beyond[last] - beyond[this]))
        if beyond[this] <= 0:
            kept.append(corners[this])
    return np.array(kept).reshape(-1, 2)
