"""Direct differences, for a few passes over few rows. A filter would cost more to set up, and far more to compile."""

from collections.abc import Callable

import numpy as np

from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.kernels.dense.pairs import label_directly
from centroidal.rows.dense import DenseRows

_MAX_WORK = 1 << 19  # in a pass
_MAX_PASSES = 3


def is_small(rows: DenseRows, k: int) -> bool:
    return rows.shape[0] * k * (rows.shape[1] + 8) <= _MAX_WORK


class DirectStep:
    """An `AssignmentStep`. If a run goes on, it hands over to the step that `successor(centers)` makes."""

    def __init__(self, rows: DenseRows, successor: Callable[[np.ndarray], PlainStep]) -> None:
        self._values, self._successor = rows.values, successor
        self._later: PlainStep | None = None
        self._passes = self._distances = self._ties = 0
        self.labels = np.empty(rows.shape[0], np.int32)

    @property
    def n_distances(self) -> int:
        return self._distances + (self._later.n_distances if self._later else 0)

    @property
    def saw_ties(self) -> bool:
        return self._ties > 0 or (self._later is not None and self._later.saw_ties)

    def assign(self, centers: np.ndarray) -> None:
        self._passes += 1
        if self._passes <= _MAX_PASSES:
            self._ties += label_directly(self._values, centers, self.labels)
            self._distances += len(self.labels) * len(centers)
        else:
            self._later = self._later or self._successor(centers)
            self._later.assign(centers)
            self.labels = self._later.labels
