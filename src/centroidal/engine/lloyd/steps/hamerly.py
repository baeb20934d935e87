"""One bound for each row (Hamerly, 2010): its margin over the second-nearest centre.

Margins are stored with the centres' travel so far added in, so a row that is passed over is only read. It wins with
few centres. With many, the fastest-moving one soon uses up every margin.
"""

import numpy as np

from centroidal.engine.lloyd.scoring import ALL_ROWS
from centroidal.engine.lloyd.steps.bounded import BoundedStep
from centroidal.engine.lloyd.steps.plain import NO_REACHES, Follower, Spans
from centroidal.kernels.dense.bounds import overtaken_rows
from centroidal.kernels.dense.nearest import label_rows
from centroidal.kernels.runtime import threads

_ROUND_UP = 1 + 2.0**-48


def travelled(travel: np.ndarray, drifts: np.ndarray) -> np.ndarray:
    """Each centre's `travel` after one more move: its own drift, and that of the fastest other."""
    fastest = drifts.argmax()
    others = np.full(len(drifts), drifts[fastest])
    others[fastest] = np.delete(drifts, fastest).max(initial=0.0)
    return (travel + drifts + others) * _ROUND_UP


class HamerlyStep(BoundedStep):
    futile_share, patience = 0.8, 5

    def _restart(self, centers: np.ndarray, spans: Spans | None, then: Follower | None) -> None:
        self._margins, self._travel = np.empty(len(self.labels)), np.zeros(len(centers))
        self._label(centers, spans, then, everything=True)

    def _advance(self, centers: np.ndarray, drifts: np.ndarray, spans: Spans | None, then: Follower | None) -> None:
        self._travel = travelled(self._travel, drifts[: len(centers)].astype(np.float64))
        self._label(centers, spans, then, everything=False)

    def _label(self, centers: np.ndarray, spans: Spans | None, then: Follower | None, everything: bool) -> None:
        scorer, targets, labels = self.scorer, self.scorer.prepare_centers(centers), self.labels
        bounds = self._margins, self._travel

        def label(start: int, stop: int) -> None:
            chosen, places = ALL_ROWS, (start, stop)
            if not everything:
                chosen = np.empty(stop - start, np.int32)
                chosen = chosen[: overtaken_rows(labels, *bounds, start, stop, chosen)]
                places = 0, len(chosen)
            label_rows(scorer.view, targets, chosen, *places, labels, NO_REACHES, *bounds, scorer.scratch())
            if then:
                then(start, stop)

        threads.run(label, spans or self._spans(), self.n_threads)
