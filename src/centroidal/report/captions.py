"""Names beside the marks of a map. One that would cover another name, a mark or a number is left out."""

import unicodedata
from collections.abc import Sequence
from typing import Any

import numpy as np

from centroidal.wording import short

_LONGEST = 24  # letters
_HEIGHT, _LETTER = 13, 6.6  # of the text, which the page stretches to this width whatever its font
_NARROW = frozenset("fijlrtI.,;:'!|() ")
# Where the middle of a name may lie, in half its extent from the mark: to the right, left, above, below and aslant.
_SIDES = np.array([(1, 0), (-1, 0), (0, -1), (0, 1), (1, -1), (1, 1), (-1, -1), (-1, 1)])
_FAR = (14, 28)  # Beyond the mark's rim. Such a name gets a line to its mark.


def place_captions(
    spots: np.ndarray, names: Sequence[str], radius: float, badges: np.ndarray, size: np.ndarray
) -> list[dict[str, Any]]:
    """The outermost marks are named first. `badges` are the places of the clusters' numbers."""
    middles = np.vstack([spots, badges])
    halves = np.vstack([np.full(spots.shape, radius), np.full(badges.shape, 15.0)])
    gaps = np.repeat([radius + 2, *(radius + far for far in _FAR)], len(_SIDES))[:, None]
    sides, captions = np.tile(_SIDES, (1 + len(_FAR), 1)), []
    for at in np.argsort(-np.hypot(*(spots - np.median(spots, axis=0)).T), kind="stable").tolist():
        if not (text := " ".join(short(names[at], _LONGEST).split())):
            continue
        half = np.array([max(sum(map(_width, text)), 1) * _LETTER, _HEIGHT]) / 2
        places = spots[at] + sides * (half + gaps)
        is_free = (np.abs(places[:, None] - middles) >= half + halves).any(axis=2).all(axis=1)
        is_free &= ((places >= half + 2) & (places <= size - half - 2)).all(axis=1)
        if is_free.any():
            best = int(is_free.argmax())
            middles, halves = np.vstack([middles, places[best]]), np.vstack([halves, half + np.array([2, 0])])
            line = np.append(spots[at], spots[at] + sides[best] * gaps[best]).round(1).tolist()
            place = {"at": places[best].round(1).tolist(), "width": round(2 * float(half[0]), 1)}
            captions.append({"text": text, **place, "line": line if best >= len(_SIDES) else None})
    return captions


def _width(letter: str) -> float:
    if unicodedata.east_asian_width(letter) in "WF":
        return 1.8
    if unicodedata.combining(letter):
        return 0
    return 0.52 if letter in _NARROW else 1.5 if letter in "mwMW…" else 1.2 if letter.isupper() else 1
