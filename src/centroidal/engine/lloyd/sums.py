"""`ClusterSums` for dense rows: totals from which centroids and inertia follow without a look at the rows."""

import numpy as np

from centroidal.engine.lloyd.scoring import plain_work
from centroidal.kernels.dense import sums as tally
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.rows.dense import DenseRows

_UNWEIGHTED = read_only(np.empty(0))
_MAX_PARTIAL_ELEMENTS = 1 << 17
_MAX_ELEMENTS_AT_ONCE = 1 << 27  # keeps Ctrl-C prompt
_CACHED_ELEMENTS = 1 << 19  # of the totals that a thread fills at a time
_MAX_RECOUNTS = 24  # each moves an anchor at least ten digits nearer its cluster


class RunningSums:
    """Totals that change only by the rows that move, always in row order, so no step or thread count alters a bit.

    Where totals are small, each span of rows has its own, filled in the same pass that labels it and merged in
    order. Otherwise there is one set, and threads share out the clusters.
    """

    def __init__(self, rows: DenseRows, centers: np.ndarray) -> None:
        (n, d), k = rows.values.shape, len(centers)
        self._rows = rows
        self._weights = _UNWEIGHTED if rows.weights is None else rows.weights
        self.labels = np.full(n, tally.UNCOUNTED, np.int32)
        # With few digits, an anchor leaves sums of whole numbers exact, and so a mean like 2.5 too.
        self._anchors = centers.astype(np.float64)
        self._anchors.view(np.int64)[:] &= -(1 << 29)

        spans = threads.split(n, plain_work(d, k), TILE)
        shared = len(spans) > 1 and len(spans) * k * (d + tally.SUMS) > _MAX_PARTIAL_ELEMENTS
        self.spans = None if shared else spans
        self._parts = np.zeros((1 if shared else len(spans), k, d + tally.SUMS))
        self._totals = self._parts[0] if len(self._parts) == 1 else np.zeros_like(self._parts[0])
        self._cluster_spans = threads.split(k, 64 * d)
        self._stale = np.zeros(k, np.bool_)
        self._entered: list[int] = []

    @property
    def counts(self) -> np.ndarray:
        return self._totals[:, tally.COUNT]

    @property
    def weights(self) -> np.ndarray:
        return self._totals[:, tally.WEIGHT]

    def record_span(self, labels: np.ndarray, start: int, stop: int) -> None:
        """Record one of `spans`. `close` follows the last."""
        assert self.spans
        self._tally(labels, (start, stop), (0, len(self._anchors)), self._parts[start // self.spans[0][1]])

    def close(self) -> int:
        """Merge what was recorded, and return how many rows moved."""
        if len(self._parts) > 1:
            self._parts.sum(axis=0, out=self._totals)
        moved, self._entered = sum(self._entered), []
        return moved

    def record(self, labels: np.ndarray) -> int:
        n_threads, k = self._rows.n_threads, len(self._anchors)
        if self.spans:
            threads.run(lambda start, stop: self.record_span(labels, start, stop), self.spans, n_threads)
        else:
            turns = -(-self._anchors.size // (_CACHED_ELEMENTS * n_threads))
            share = -(-k // (turns * n_threads))
            clusters = [(low, min(low + share, k)) for low in range(0, k, share)]
            size = -(-_MAX_ELEMENTS_AT_ONCE // self._anchors.shape[1])
            for start in range(0, len(labels), size):
                span = start, min(start + size, len(labels))
                threads.run(lambda *owned, at=span: self._tally(labels, at, owned, self._totals), clusters, n_threads)
            np.copyto(self.labels, labels)
        return self.close()

    def cost(self, centers: np.ndarray) -> float:
        return self._summarize(centers, centers, recenter=False)[0]

    def means(self, centers: np.ndarray) -> tuple[np.ndarray, float, float]:
        means = centers.copy()
        return means, *self._summarize(centers, means, recenter=True)

    def _summarize(self, before: np.ndarray, centers: np.ndarray, recenter: bool) -> tuple[float, float]:
        def summarize(start: int, stop: int) -> tuple[float, float, int]:
            return tally.summarize(self._totals, self._anchors, before, centers, recenter, start, stop, self._stale)

        for _ in range(_MAX_RECOUNTS):
            parts = threads.run(summarize, self._cluster_spans, self._rows.n_threads)
            cost, shift, n_stale = parts[0] if len(parts) == 1 else map(sum, zip(*parts, strict=True))
            if not n_stale:
                break
            self._recount(centers)
        return cost, shift

    def _recount(self, centers: np.ndarray) -> None:
        """Count the stale clusters afresh, about their centres."""
        labels = self.labels.copy()
        self.labels[self._stale[labels]] = tally.UNCOUNTED
        self._anchors[self._stale] = centers[self._stale]
        self._parts[:, self._stale] = 0
        self.record(labels)

    def _tally(self, labels: np.ndarray, rows: tuple[int, ...], clusters: tuple[int, ...], totals: np.ndarray) -> None:
        batch = np.empty(tally.BATCH_SPACE, np.int32)
        X, weights = self._rows.values, self._weights
        self._entered.append(
            tally.tally_moves(X, weights, labels, self.labels, *rows, *clusters, self._anchors, totals, batch)
        )
