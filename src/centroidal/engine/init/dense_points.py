"""Weighted points laid out for seeding and searching."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from centroidal.engine.lloyd.scoring import locate
from centroidal.kernels.dense.hartigan import Points
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.tiles import aligned, as_tiles, padded

# float32 serves while this many of its roundings fit between typical neighbours, and nothing nears overflow.
_ROUNDINGS_BETWEEN = 256
_FLOAT32_RANGE = 1e9
_FARTHEST = 1e120


@dataclass(frozen=True, eq=False)
class DensePoints:
    """Points moved to the origin and scaled, in float32 where that tells them apart. Weights have a mean of 1."""

    arrays: Points
    origin: np.ndarray
    scale: float

    @classmethod
    def of(cls, rows: np.ndarray, weights: np.ndarray) -> Self:
        origin, scale = locate(rows)
        moved = np.subtract(rows, origin, dtype=np.float64)
        lengths = np.maximum(moved.max(axis=1), -moved.min(axis=1))
        scale = min(scale, _FARTHEST / max(float(lengths.max()), 1e-100))
        moved *= scale
        dtype = np.float32 if _fits_float32(moved, lengths * scale, weights) else np.float64
        return cls(_laid_out(moved.astype(dtype, copy=False), weights / weights.mean()), origin, scale)

    def __len__(self) -> int:
        return len(self.arrays.rows)

    @property
    def dtype(self) -> np.dtype:
        return self.arrays.rows.dtype

    def at(self, seeds: np.ndarray) -> np.ndarray:
        """These points as centres."""
        return self.arrays.rows[seeds]

    def place(self, rows: np.ndarray) -> np.ndarray:
        """Other rows in the cloud's coordinates, held within the range that its type can square."""
        limit = _FLOAT32_RANGE if self.dtype == np.float32 else _FARTHEST
        return (np.subtract(rows, self.origin, dtype=np.float64) * self.scale).clip(-limit, limit).astype(self.dtype)

    def reordered(self, order: np.ndarray) -> Self:
        return replace(self, arrays=_laid_out(self.arrays.rows.take(order, axis=0), self.arrays.weights[order]))


def _laid_out(rows: np.ndarray, weights: np.ndarray) -> Points:
    padded_weights = aligned(padded(len(rows)), rows.dtype)
    padded_weights[: len(rows)] = weights
    return Points(read_only(rows), as_tiles(rows), padded_weights)


def _fits_float32(rows: np.ndarray, lengths: np.ndarray, weights: np.ndarray) -> bool:
    if lengths.max() > _FLOAT32_RANGE or weights.max() > _FLOAT32_RANGE * weights.min():
        return False
    # Among a few points, tight groups far apart show as gaps that are tiny beside the points' own size.
    step = -(-len(rows) // 64)
    few = rows[::step, :: -(-rows.shape[1] // 32)]
    distances = np.abs(few[:, None] - few).max(axis=2)
    blurred = (distances > 0) & (distances < _ROUNDINGS_BETWEEN * 2.0**-24 * lengths[::step])
    return bool(blurred.any(axis=1).mean() < 0.1)
