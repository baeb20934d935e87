"""The contingency table of clusters against known classes, as a heat map."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from centroidal.errors import InputError
from centroidal.plot import palette, style
from centroidal.plot.subjects import subject_of
from centroidal.wording import counted

_LETTER = 0.62  # a letter's width, as a share of the font size


def contingency(result: Any, ax: Axes | None = None) -> Axes:
    """Draw a result of `metrics.contingency`, or a segmentation against its `truth`.

    Shade is the share of a cluster's rows, so small clusters show too.
    """
    result = subject_of(result, "contingency")
    if not hasattr(result, "classes"):
        raise InputError("The heat map needs a contingency table. Give it what metrics.contingency returns.")
    ax, table = style.axes(ax), np.asarray(result.table)
    classes = [style.literal(name, 20) for name in result.classes]
    cell_width, cell_height = style.size_in_points(ax) * 0.9 / table.shape[::-1]
    font_size = min(10, cell_height / 1.3, cell_width / _LETTER / (len(style.number(table.max())) + 0.5))
    has_counts = font_size >= 6
    if not has_counts:  # Too many cells to read one by one: let agreement show as a diagonal.
        order = np.argsort(table.argmax(axis=0), kind="stable")
        table, classes = table[:, order], [classes[place] for place in order]

    totals = table.sum(axis=1, keepdims=True)
    shares = table / np.where(totals, totals, 1)
    image = ax.imshow(np.ma.masked_equal(shares, 0), cmap=palette.SHADES, vmin=0, vmax=1, aspect="auto")
    bar = ax.figure.colorbar(image, ax=ax, format=PercentFormatter(1), fraction=0.04, pad=0.03)
    bar.set_label("Share of the cluster's rows", size=9)
    bar.ax.tick_params(labelsize=9)
    if min(cell_width, cell_height) >= 10:
        ax.hlines(np.arange(1, len(table)) - 0.5, -0.5, len(classes) - 0.5, color="white", linewidth=1)
        ax.vlines(np.arange(1, len(classes)) - 0.5, -0.5, len(table) - 0.5, color="white", linewidth=1)
    if has_counts:
        for row, column in np.argwhere(table):
            color = "white" if shares[row, column] > 0.6 else palette.INK
            ax.text(column, row, style.number(table[row, column]), ha="center", va="center", size=font_size, c=color)

    rows = style.spaced(np.arange(len(table)), 11 / cell_height)
    ax.set_yticks(rows, [style.literal(result.clusters[row]) for row in rows])
    columns = style.spaced(np.arange(len(classes)), 14 / cell_width)
    ax.set_xticks(columns, [classes[column] for column in columns])
    if max(map(len, classes)) * 9 * _LETTER > max(cell_width, 14):
        for label in ax.get_xticklabels():
            label.set(rotation=45, ha="right", rotation_mode="anchor")
    ax.set(xlabel="Class" if has_counts else "Class, in the order of its main cluster", ylabel="Cluster")
    title = f"{counted(len(table), 'cluster')} against {counted(len(classes), 'class', 'classes')}"
    style.heading(ax, title, f"{style.number(table.sum())} rows; blank cells have none")
    return ax
