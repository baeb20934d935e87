"""How the 8-bit filter of `kernels.filters.int8` sees rows and centres."""

from typing import Any

import numpy as np

from centroidal.engine.lloyd.scoring import ALL_ROWS, Scorer, locate, pair_work, plain_work
from centroidal.kernels.filters import int8
from centroidal.kernels.filters.int8 import ByteTargets, ByteTile, ByteView
from centroidal.kernels.filters.quantization import FACTS, MAX_COLUMNS, Codes, Rotation, norm_error, quantize_rows
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.byte_products import BLOCK, PATH, SUMS_ARE_SHORT
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, padded

ORIGIN_ROWS = 128


def share_of_work(d: int) -> float:
    """What scoring a pair costs, as a share of the float32 filter's cost."""
    return (padded(d, BLOCK) / PATH.speed + 10) / pair_work(d) if BLOCK <= d <= MAX_COLUMNS else np.inf


def affords_codes(X: Any, count: int, share: float) -> bool:
    """Whether the codes of `count` rows fit in a share of the input's own size, and a fixed allowance."""
    return count * padded(X.shape[1], BLOCK) <= share * X.nbytes + (32 << 20)


def _rotation_about(points: np.ndarray) -> tuple[Rotation, float]:
    """A rotation about the middle of `points`, and its scale. The filter's error grows with the distance from it."""
    few = np.sort(points, axis=0)
    origin = few[len(few) // 8 : len(few) - len(few) // 8].mean(axis=0, dtype=np.float64).astype(points.dtype)
    scale, d = locate(points)[1], points.shape[1]
    width = padded(d, BLOCK)
    factors = np.where(np.sin(np.arange(width) ** 2) > 0, scale, -scale) / BLOCK**0.5  # signs without a pattern
    factors[width - BLOCK :][: width - d] = 0
    return Rotation(origin, factors.astype(points.dtype)), scale


class ByteScorer(Scorer):
    """Rows as bytes. If it `keeps_codes`, they are quantised once, and take a byte for each value."""

    def __init__(self, X: np.ndarray, k: int, n_threads: int, keeps_codes: bool) -> None:
        n, d = X.shape
        rotation, scale = _rotation_about(X[:: -(-n // ORIGIN_ROWS)])
        self._width, self._n_threads = len(rotation.factors), n_threads
        codes = self.new_codes(n if keeps_codes else 0)

        def quantize(start: int, stop: int) -> None:
            quantize_rows(X, ALL_ROWS, start, stop, rotation, self.new_row(), codes)

        if keeps_codes:
            threads.run(quantize, threads.split(n, 32 * d), n_threads)
        super().__init__(ByteView(X, codes, rotation, scale * scale, norm_error(d)), k)
        starts = np.zeros((1 + SUMS_ARE_SHORT * self._width // BLOCK, k + 1), np.int32)
        self._prepared = self.new_codes(k + 1), starts

    @property
    def work_per_row(self) -> int:
        d = self.view.rows.shape[1]
        return int(share_of_work(d) * plain_work(d, self.k))

    def targets_for(self, centers: np.ndarray) -> ByteTargets:
        """Targets that are still to be prepared."""
        return ByteTargets(centers, *self._prepared)

    def prepare_centers(self, centers: np.ndarray) -> ByteTargets:
        targets = self.targets_for(centers)
        threads.run(
            lambda start, stop: int8.prepare_targets(self.view, start, stop, self.new_row(), targets),
            threads.split(self.k, 32 * self._width),
            self._n_threads,
        )
        return targets

    def new_codes(self, count: int) -> Codes:
        words, facts = aligned(count * self._width // 4, np.int32), aligned(count * FACTS, np.float32)
        return Codes(words.reshape(count, self._width // 4), facts.reshape(count, FACTS))

    def new_row(self) -> np.ndarray:
        """Room for one rotated row."""
        return aligned(self._width, np.float32)

    def new_tile(self) -> ByteTile:
        return ByteTile(
            words=aligned(self._width // 4 * TILE, np.int32),
            products=aligned(2 * UNROLL * TILE, np.int32),
            rotated=self.new_row(),
            codes=self.new_codes(TILE),
            lanes=np.arange(TILE, dtype=np.int32),
        )
