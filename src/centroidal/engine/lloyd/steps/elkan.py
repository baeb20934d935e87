"""A bound for each centre (Elkan, 2003), shared by a block of like rows.

Rows are sorted by cluster and by distance, so a block's rows have the same few rivals, and those go to the vector
kernel together. Blocks grow until the bounds fit the memory allowed. It wins with many centres, and loses where
every centre is about as far as every other.
"""

import numpy as np

from centroidal.engine.lloyd.scoring import FloatScorer
from centroidal.engine.lloyd.steps.bounded import BoundedStep
from centroidal.engine.lloyd.steps.plain import NO_REACHES, Follower, PlainStep, Spans
from centroidal.kernels.dense.bounds import label_blocks
from centroidal.kernels.dense.pairs import ROUND_UP
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned, padded

_CENTERS_PER_HUB = 16
_MANY_COLUMNS = 100
_USUAL_SHARE = 0.25  # of the pairs, scored in a pass
_LEAP = 0.55  # of the typical distance to a centre


class ElkanStep(BoundedStep):
    futile_share, patience = 0.9, 4

    def _restart(self, centers: np.ndarray, spans: Spans | None, then: Follower | None) -> None:
        n, k = len(self.labels), len(centers)
        self._slacks = np.empty((0, 0), np.float32)  # frees the old ones first
        reaches = np.empty(n, np.float32)
        self._sweep(centers, spans, then, reaches)
        self._typical_reach = float(np.sqrt(np.abs(reaches[:: n // 64 + 1])).mean())
        self._order = _order_by(_neighbourly_ranks(centers, self.n_threads)[self.labels], k, reaches)
        self._placed = np.pad(self.labels[self._order], (0, padded(n) - n), "edge")
        self._uppers = NO_REACHES
        if not isinstance(self.scorer, FloatScorer) and self.scorer.view.rows.shape[1] >= _MANY_COLUMNS:
            self._uppers = np.pad(np.sqrt(reaches[self._order]) * np.float32(ROUND_UP), (0, padded(n) - n), "edge")

        allowed = self.scorer.view.rows.nbytes // 5 + 8 * n + (16 << 20)
        self._block_rows = padded(4 * n * padded(k) // allowed + 1)
        n_blocks = -(-n // self._block_rows)
        self._slacks = aligned(n_blocks * padded(k), np.float32).reshape(n_blocks, -1)
        self._slacks[:, k:] = np.inf

    def _advance(self, centers: np.ndarray, drifts: np.ndarray, spans: Spans | None, then: Follower | None) -> None:
        if self._may_rest and 2 * np.count_nonzero(drifts > _LEAP * self._typical_reach) > len(centers):
            # As from single rows to means in many columns. No bound survives that, and the rows' order is stale.
            self._restart(centers, spans, then)
            return
        scorer, targets = self.scorer, self.scorer.prepare_centers(centers)
        state = self._slacks, drifts, self._placed, self.labels, self._uppers

        def label(start: int, stop: int) -> None:
            lows = aligned(len(centers) * TILE, np.float32)
            label_blocks(
                scorer.view, targets, self._order, self._block_rows, start, stop, *state, lows, scorer.scratch()
            )

        threads.run(
            label,
            threads.split(len(self._slacks), self._block_rows * scorer.work_per_row * _USUAL_SHARE),
            self.n_threads,
        )
        if spans and then:
            threads.run(then, spans, self.n_threads)


def _order_by(keys: np.ndarray, k: int, reaches: np.ndarray) -> np.ndarray:
    """Rows by `keys` below k, which are overwritten, then by reach. All three fit one word, which sorts fastest."""
    n = len(keys)
    place_bits = n.bit_length()
    reach_bits = min(64 - place_bits - k.bit_length(), 31)
    keys <<= reach_bits
    keys |= np.abs(reaches).view(np.uint32) >> (31 - reach_bits)
    keys <<= place_bits
    keys |= np.arange(n, dtype=np.uint32)
    keys.sort()
    keys &= (1 << place_bits) - 1
    return keys.astype(np.int32)


def _neighbourly_ranks(centers: np.ndarray, n_threads: int) -> np.ndarray:
    """An order of the centres that puts near ones together, for blocks that span several clusters."""
    hubs = np.ascontiguousarray(centers[::_CENTERS_PER_HUB])
    step = PlainStep(FloatScorer(read_only(centers), len(hubs)), n_threads)
    step.assign(hubs)
    return np.argsort(np.argsort(step.labels, kind="stable")).astype(np.uint64)
