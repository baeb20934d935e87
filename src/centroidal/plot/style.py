"""The look that all plots share. It is set on the axes, never in Matplotlib's global settings."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter

from centroidal.plot import palette
from centroidal.wording import short

PANEL_INCHES = (6.4, 4.8)


def axes(ax: Axes | None) -> Axes:
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=PANEL_INCHES, layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    ax.spines[["left", "bottom"]].set_color(palette.MUTED)
    ax.tick_params(which="both", color=palette.MUTED, labelsize=9)
    return ax


def heading(ax: Axes, title: str, note: str) -> None:
    """A title, and below it a small line that says how to read the plot."""
    ax.set_title(title, loc="left", fontsize=12, pad=20)
    ax.annotate(note, (0, 1), (0, 6), ax.transAxes, "offset points", fontsize=8.5, color=palette.MUTED)


def literal(value: Any, longest: int = 24) -> str:
    """A user's text on one short line, with nothing that Matplotlib would read as a formula."""
    return short(value, longest).replace("$", r"\$")


def number(value: float, digits: int = 6) -> str:
    return f"{value:,.0f}" if 10**digits <= abs(value) < 1e12 else f"{value:,.{digits}g}"


def plain_numbers() -> FuncFormatter:
    """Ticks that can be read alone, with no offset or power of ten in a corner."""
    return FuncFormatter(lambda value, _: f"{value:,.12g}".replace("-", "\N{MINUS SIGN}"))


def size_in_points(ax: Axes) -> np.ndarray:
    return np.array(ax.bbox.size) * 72 / ax.figure.dpi


def spaced(positions: Sequence[float] | np.ndarray, spacing: float) -> list[int]:
    """Which of these rising positions can carry a label, if labels must be `spacing` apart."""
    kept = [0]
    for place, position in enumerate(positions):
        if position - positions[kept[-1]] >= spacing:
            kept.append(place)
    return kept
