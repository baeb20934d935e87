"""Brute force: every row against every centre. It wins when there are few rows, or when no bound can prune."""

from collections.abc import Callable

import numpy as np

from centroidal.engine.lloyd.scoring import ALL_ROWS, Scorer
from centroidal.kernels.dense import nearest
from centroidal.kernels.filters.scratch import MEASURED, SCORED, TIED
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.host import TILE

Spans = list[tuple[int, int]]
Follower = Callable[[int, int], None]

NO_REACHES, NO_MARGINS = np.empty(0, np.float32), np.empty(0)


class PlainStep:
    """The base of every `AssignmentStep` for dense rows.

    A step owns its labels and bounds. It learns how far each centre has moved by comparing the centres that it is
    given, so none can move behind its back.
    """

    counts_bad_values = True  # so that a caller need not sweep the rows for NaN first

    def __init__(self, scorer: Scorer, n_threads: int) -> None:
        self.scorer, self.n_threads = scorer, n_threads
        self.labels = np.empty(len(scorer.view.rows), np.int32)

    @property
    def n_distances(self) -> int:
        return self.scorer.count(SCORED) + self.scorer.count(MEASURED)

    @property
    def saw_ties(self) -> bool:
        return self.scorer.count(TIED) > 0

    def assign(self, centers: np.ndarray, spans: Spans | None = None, then: Follower | None = None) -> None:
        """Bring `labels` up to date. `then(start, stop)` follows for each of `spans`, as soon as it is labelled."""
        self._sweep(centers, spans, then)

    def _sweep(
        self, centers: np.ndarray, spans: Spans | None, then: Follower | None, reaches: np.ndarray = NO_REACHES
    ) -> None:
        scorer, targets = self.scorer, self.scorer.prepare_centers(centers)

        def label(start: int, stop: int) -> None:
            nearest.label_rows(
                scorer.view,
                targets,
                ALL_ROWS,
                start,
                stop,
                self.labels,
                reaches,
                NO_MARGINS,
                NO_MARGINS,
                scorer.scratch(),
            )
            if then:
                then(start, stop)

        threads.run(label, spans or self._spans(), self.n_threads)

    def _spans(self) -> Spans:
        return threads.split(len(self.labels), self.scorer.work_per_row, TILE)
