"""Weighted points laid out for seeding and searching."""

import numpy as np

from centroidal.engine.lens import locate
from centroidal.kernels.compiler import read_only
from centroidal.kernels.tiles import aligned, as_tiles, padded

# float32 serves while this many of its roundings fit between typical neighbours, and nothing nears overflow.
_ROUNDINGS_BETWEEN = 256
_FLOAT32_RANGE = 1e9


class Cloud:
    """Points moved to the origin and scaled, both as rows and as tiles, in float32 where that tells them apart.

    `weights` have a mean of 1, and run on with zeros to the end of the last tile.
    """

    def __init__(self, points: np.ndarray, weights: np.ndarray) -> None:
        self.origin, self.scale = locate(points)
        moved = np.subtract(points, self.origin, dtype=np.float64)
        moved *= self.scale
        self.points = read_only(moved.astype(np.float32) if _fits_float32(moved, weights) else moved)
        self.tiles = as_tiles(self.points)
        self.weights = aligned(padded(len(points)), self.points.dtype)
        self.weights[: len(points)] = weights / weights.mean()


def _fits_float32(points: np.ndarray, weights: np.ndarray) -> bool:
    lengths = np.abs(points).max(axis=1)
    if lengths.max() > _FLOAT32_RANGE or weights.max() > _FLOAT32_RANGE * weights.min():
        return False
    # Among a few points, tight groups far apart show as gaps that are tiny beside the points' own size.
    step = -(-len(points) // 64)
    few = points[::step]
    gaps = np.abs(few[:, None, :32] - few[:, :32]).max(axis=2)
    blurred = (gaps > 0) & (gaps < _ROUNDINGS_BETWEEN * 2.0**-24 * lengths[::step])
    return bool(blurred.any(axis=1).mean() < 0.1)
