"""The colours of every figure, as hex strings that serve in CSS too.

The first six are from Okabe and Ito's set for colour-blind readers, the next two from Paul Tol's muted set. The last
four lie far from those, and from each other, under each kind of colour blindness.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np

_PUBLISHED = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#332288", "#882255")
COLORS = (*_PUBLISHED, "#7B3FE4", "#DDCC77", "#661100", "#A6F0C6")
UNLABELLED = "#BBBBBB"
INK, MUTED, FAINT = "#222222", "#666666", "#E6E6E6"
LINE, ACCENT = COLORS[0], COLORS[5]
SHADES = "Blues"


def colors(clusters: Sequence[Any] | np.ndarray) -> list[str]:
    """A colour for each of these distinct labels. Past the twelfth, colours repeat."""
    # A cluster keeps its colour in a figure that lacks some of the others.
    if all(isinstance(label, int | np.integer) and 0 <= label < len(COLORS) for label in clusters):
        return [COLORS[label] for label in clusters]
    return [COLORS[place % len(COLORS)] for place in range(len(clusters))]


def text_on(color: str) -> str:
    """Black or white, whichever has more contrast with `color` by WCAG's measure."""
    linear = ((np.array(list(bytes.fromhex(color[1:]))) / 255 + 0.055) / 1.055) ** 2.4
    return "#000000" if linear @ (0.2126, 0.7152, 0.0722) > 0.179 else "#FFFFFF"


def map_colors(positions: np.ndarray) -> list[str]:
    """A colour for each position, such that those which share one lie far apart. The first are as in `colors`."""
    distances = np.full((len(COLORS), len(positions)), np.inf)  # from each position to each colour's nearest use
    chosen = []
    for place, position in enumerate(positions):
        color = int(distances[:, place].argmax())
        np.minimum(distances[color], np.hypot(*(positions - position).T), out=distances[color])
        chosen.append(COLORS[color])
    return chosen
