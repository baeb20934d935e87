"""A k-d tree's leaves (after Kanungo et al., 2002). A box that only one centre can win is labelled whole, and the rest
see only their few candidates. It wins in few dimensions; in many, nearly every box touches a boundary.
"""

import numpy as np

from centroidal.engine.lloyd.scoring import Scorer
from centroidal.engine.lloyd.steps.plain import Follower, PlainStep, Spans
from centroidal.kernels.dense import kd_tree as boxes
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.tiles import aligned, as_tiles, padded

_ROWS_PER_LEAF = 512
_MIN_ROWS_PER_LEAF = 64
_LEAVES_PER_CENTER = 8
_SAMPLE_PER_LEAF = 4
_MAX_DEPTH = 15


class KdTreeStep(PlainStep):
    counts_bad_values = False

    def __init__(self, scorer: Scorer, n_threads: int) -> None:
        super().__init__(scorer, n_threads)
        X = scorer.view.rows
        d = X.shape[1]
        self._order, self._edges, sizes = _sort_into_leaves(X, scorer.k, n_threads)
        self._tiles = aligned(len(self._order) * d, X.dtype)
        self._corners = np.empty((len(sizes), 2, d), X.dtype)
        self._box_spans = threads.split(len(sizes), len(X) / len(sizes) * (128 + scorer.work_per_row / 32))

        def fill(start: int, stop: int) -> None:
            zero = np.zeros(d, X.dtype)
            boxes.fill_boxes(X, self._order, self._edges, sizes, start, stop, zero, self._tiles, self._corners)

        threads.run(fill, self._box_spans, n_threads)
        self._owners = np.full(len(sizes), boxes.SHARED, np.int32)
        self._placed = np.full(len(self._order), boxes.SHARED, np.int32)
        precision = np.finfo(X.dtype)
        self._tolerances = 4 * (d + 4) * float(precision.eps), 1e4 * float(precision.tiny)

    def assign(self, centers: np.ndarray, spans: Spans | None = None, then: Follower | None = None) -> None:
        layout = self.scorer.view.rows, centers, as_tiles(centers), self._order, self._edges, self._tiles, self._corners
        state = self._owners, self._placed, self.labels

        def label(start: int, stop: int) -> None:
            scratch = self.scorer.scratch()
            space = scratch.candidates, scratch.labels, scratch.counts
            boxes.label_boxes(*layout, start, stop, *self._tolerances, *state, *space)

        threads.run(label, self._box_spans, self.n_threads)
        if spans and then:
            threads.run(then, spans, self.n_threads)


def _sort_into_leaves(X: np.ndarray, k: int, n_threads: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Row numbers by leaf, with room to pad each leaf to whole tiles; and the edges and sizes of occupied leaves."""
    n = len(X)
    wanted = max(n // _ROWS_PER_LEAF, min(n // _MIN_ROWS_PER_LEAF, _LEAVES_PER_CENTER * k))
    n_leaves = 1 << min(wanted.bit_length(), _MAX_DEPTH)
    axes, cuts = np.zeros(n_leaves, np.uint8), np.zeros(n_leaves, X.dtype)
    sample = X[:: max(1, n // (_SAMPLE_PER_LEAF * n_leaves))].copy()
    boxes.grow_tree(sample, np.empty((2 * n_leaves, 2), np.intp), axes, cuts)

    share = -(-n // min(n_threads, 16))
    spans = [(start, min(start + share, n)) for start in range(0, n, share)]
    leaves, counts = np.empty(n, np.uint16), np.zeros((len(spans), n_leaves), np.intp)
    threads.run(lambda a, b: boxes.find_leaves(X, a, b, axes, cuts, leaves, counts[a // share]), spans, n_threads)

    sizes = counts.sum(axis=0)
    ends = np.cumsum(padded(sizes))
    cursors = ends - padded(sizes) + np.cumsum(counts, axis=0) - counts
    order = np.empty(ends[-1], np.int32)
    threads.run(lambda a, b: boxes.place_rows(leaves, a, b, cursors[a // share], order), spans, n_threads)
    return order, np.append(0, ends[sizes > 0]), sizes[sizes > 0]
