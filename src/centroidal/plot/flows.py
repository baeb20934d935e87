"""A flow picture, or alluvial diagram: how many rows went from each group on the left to each on the right."""

from collections.abc import Sequence
from textwrap import fill
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes

from centroidal.plot import palette, style

_MAX_RIBBONS = 400
_BAR = 0.025  # wide
_GAP, _LEAST_ROOM = 0.04, 0.13  # between bars, and for a bar's label, as shares of all rows
_LABEL_POINTS, _LABEL_WIDTH, _COUNTED_SHARE = 22, 38, 0.025
_ALONG = np.linspace(0, 1, 50)
_EASED = _ALONG**2 * (3 - 2 * _ALONG)


class Group(NamedTuple):
    name: str
    color: str


def flows(counts: np.ndarray, before: Sequence[Group], after: Sequence[Group], ax: Axes | None = None) -> Axes:
    """`counts[i, j]` rows went from `before[i]` to `after[j]`. A ribbon has the colour of its start."""
    ax, shares = style.axes(ax), counts / counts.sum()
    height = max(_rooms(counts.sum(axis=axis)).sum() for axis in (0, 1))
    ax.set(xlim=(-0.62, 1.62), ylim=(height, 0))
    ax.set_axis_off()
    starts = _bars(ax, counts.sum(axis=1), before, False)[:, None] + shares.cumsum(axis=1) - shares
    ends = _bars(ax, counts.sum(axis=0), after, True) + shares.cumsum(axis=0) - shares
    largest = np.argsort(-counts, axis=None, kind="stable")[: min(_MAX_RIBBONS, np.count_nonzero(counts))]
    for at in zip(*np.unravel_index(largest, counts.shape), strict=True):
        top = starts[at] + (ends[at] - starts[at]) * _EASED
        ax.fill_between(_ALONG, top, top + shares[at], color=before[at[0]].color, alpha=0.4, linewidth=0)
        if shares[at] >= _COUNTED_SHARE:
            ax.text(0.015, starts[at] + shares[at] / 2, f"{counts[at]:,}", va="center_baseline", fontsize=7.5)
    return ax


def _rooms(totals: np.ndarray) -> np.ndarray:
    return np.maximum(totals / totals.sum() + _GAP, _LEAST_ROOM) * (totals > 0)


def _bars(ax: Axes, totals: np.ndarray, groups: Sequence[Group], is_right: bool) -> np.ndarray:
    """Draw one side, and return the top of each bar."""
    heights, shown = totals / totals.sum(), np.flatnonzero(totals)
    rooms = _rooms(totals)
    tops, colors = rooms.cumsum() - (rooms + heights) / 2, [groups[at].color for at in shown.tolist()]
    ax.bar(1 if is_right else -_BAR, heights[shown], _BAR, tops[shown], align="edge", color=colors)
    middles, room = (tops + heights / 2)[shown], _LABEL_POINTS / style.size_in_points(ax)[1] * ax.get_ylim()[0]
    x, side = (1 + 2 * _BAR, "left") if is_right else (-2 * _BAR, "right")
    for place in style.spaced(middles, room):
        at = int(shown[place])
        text = fill(f"{style.literal(groups[at].name, 60)} ({totals[at]:,})", _LABEL_WIDTH)
        ax.text(x, middles[place], text, ha=side, va="center", fontsize=8.5, color=palette.INK)
    return tops
