"""Voronoi cells within a rectangle. Cutting by half-planes also serves one, two, collinear or repeated centres."""

import numpy as np


def cells(centers: np.ndarray, low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """For each centre, the corners of the part of the rectangle that is nearest to it. There may be none."""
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
