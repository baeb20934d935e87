"""The silhouette plot (Rousseeuw, 1987): for each cluster, a band of its rows' values from highest to lowest."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from centroidal.errors import InputError
from centroidal.plot import palette, style
from centroidal.plot.subjects import subject_of
from centroidal.wording import counted

_MAX_STEPS = 200  # in the outline of a band


def silhouette(result: Any, ax: Axes | None = None) -> Axes:
    """Draw a result of `metrics.silhouette`, or a segmentation. The title says whether it is exact or an estimate."""
    result = subject_of(result, "silhouette")
    if not hasattr(result, "cluster_scores"):
        raise InputError("The silhouette plot needs each row's value. Give it what metrics.silhouette returns.")
    ax, k = style.axes(ax), len(result.clusters)
    labels, values = np.asarray(result.labels), np.asarray(result.values)
    bands = [np.sort(values[labels == cluster])[::-1] for cluster in result.clusters]
    sizes = np.array([len(band) for band in bands])
    heights = np.maximum(sizes / sizes.sum(), min(0.04, 0.5 / k))
    spacing = min(0.02, 0.15 / k)
    tops = (heights + spacing).cumsum() - heights
    middles, bottom = tops + heights / 2, tops[-1] + heights[-1] + spacing

    outlines = [_outline(*band) for band in zip(bands, tops, heights, strict=True)]
    # Once colours no longer identify clusters, two that alternate are calmer to read.
    colors = palette.colors(result.clusters) if k <= len(palette.COLORS) else [palette.LINE, palette.COLORS[4]]
    ax.add_collection(PolyCollection(outlines, facecolors=colors, linewidths=0))
    ax.scatter(result.cluster_scores, middles, s=22 if k <= 30 else 5, color="white", ec=palette.INK, lw=0.7, zorder=3)
    ax.axvline(0, color=palette.MUTED, linewidth=0.8)
    ax.axvline(result.score, color=palette.INK, linestyle="--", linewidth=1)
    named = style.spaced(middles, 9 * bottom / style.size_in_points(ax)[1])
    ax.set_yticks(middles[named], [style.literal(result.clusters[place]) for place in named])
    ax.set(xlim=(min(-0.1, values.min() - 0.03), 1.02), ylim=(bottom, 0), ylabel="Cluster")
    ax.set_xlabel("Silhouette (below 0: nearer to another cluster)")
    if result.exact:
        title, rows = f"Silhouette {result.score:.3f}, exact", counted(len(values), "row")
    else:
        title = f"Silhouette {result.score:.3f}, estimated (standard error {result.standard_error:.2g})"
        rows = f"Band heights follow a sample of {len(values):,} rows"
    style.heading(ax, title, f"{rows}; dots: cluster means; dashes: overall")
    return ax


def _outline(falling: np.ndarray, top: float, height: float) -> np.ndarray:
    """A staircase through evenly spaced values, the highest and the lowest among them."""
    steps = falling[np.linspace(0, len(falling) - 1, min(len(falling), _MAX_STEPS)).round().astype(int)]
    edges = np.linspace(top, top + height, len(steps) + 1)
    return np.column_stack([np.r_[0, steps.repeat(2), 0], edges.repeat(2)])
