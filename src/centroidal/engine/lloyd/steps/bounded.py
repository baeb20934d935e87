"""What steps with triangle-inequality bounds share: the centres' drift, and resting while bounds do not pay."""

import numpy as np

from centroidal.engine.lloyd.scoring import Scorer
from centroidal.engine.lloyd.steps.plain import Follower, PlainStep, Spans
from centroidal.kernels.dense.bounds import measure_drifts
from centroidal.kernels.filters.scratch import SCORED
from centroidal.kernels.runtime.tiles import aligned, padded

_FIRST_REST = 8


class BoundedStep(PlainStep):
    """After `patience` passes in a row that score more than `futile_share` of all pairs, it makes plain passes for a
    while, and then tries again. Each rest is twice as long as the last.
    """

    futile_share: float
    patience: int

    def __init__(self, scorer: Scorer, n_threads: int, may_rest: bool) -> None:
        super().__init__(scorer, n_threads)
        self._may_rest = may_rest
        self._previous: np.ndarray | None = None
        self._drifts = aligned(padded(scorer.k), np.float32)
        self._futile_passes, self._resting, self._next_rest = 0, 0, _FIRST_REST

    def assign(self, centers: np.ndarray, spans: Spans | None = None, then: Follower | None = None) -> None:
        if self._resting:
            self._resting -= 1
            self._sweep(centers, spans, then)
            return
        previous, self._previous = self._previous, centers.copy()
        if previous is None:
            self._restart(centers, spans, then)
            return
        measure_drifts(previous, centers, self.scorer.view.unit, self._drifts)
        scored = self.scorer.count(SCORED)
        self._advance(centers, self._drifts, spans, then)
        share = (self.scorer.count(SCORED) - scored) / len(self.labels) / len(centers)
        self._futile_passes = self._futile_passes + 1 if share > self.futile_share else 0
        if self._may_rest and self._futile_passes == self.patience:
            self._previous, self._futile_passes = None, 0
            self._resting, self._next_rest = self._next_rest, 2 * self._next_rest

    def _restart(self, centers: np.ndarray, spans: Spans | None, then: Follower | None) -> None:
        """Label all rows without bounds, and set the bounds up."""
        raise NotImplementedError

    def _advance(self, centers: np.ndarray, drifts: np.ndarray, spans: Spans | None, then: Follower | None) -> None:
        raise NotImplementedError
