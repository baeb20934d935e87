"""How the float32 filter of `kernels.dense.nearest` sees rows and centres."""

from math import frexp, ldexp
from threading import get_ident

import numpy as np

from centroidal.kernels.dense import nearest
from centroidal.kernels.dense.nearest import Scratch, Targets, View
from centroidal.kernels.dense.pairs import FLOAT32_ROUNDING

_LANDMARKS = 31


def locate(points: np.ndarray) -> tuple[np.ndarray, float]:
    """A point amid `points`, and a power of two that makes typical offsets from it about 1. Outliers sway neither."""
    few = points[:: -(-len(points) // _LANDMARKS)]
    origin = np.sort(few, axis=0)[len(few) // 2]
    spreads = np.sort(np.abs(few.astype(np.float64) - origin).max(axis=1))
    exponent = frexp(spreads[len(few) // 2] or spreads[-1])[1]
    limit = 120 if points.dtype == np.float32 else 400
    return origin, ldexp(1.0, -min(max(exponent, -limit), limit))


def score_error(m: int) -> float:
    """The worst error of a float32 score over m columns, as a share of |x|^2 + |c|^2.

    The product and the row's norm each round m times; the rest covers converting the inputs and the last sums.
    """
    return (2 * m + 24) * FLOAT32_ROUNDING


class Scorer:
    """The rows themselves, moved and scaled. It also holds each thread's working space for k centres."""

    def __init__(self, view: View, k: int) -> None:
        self.view, self.k = view, k
        m = view.scored.shape[1]
        self._prepared = tuple(np.zeros(shape, np.float32) for shape in ((k + 1, m), k + 1, k + 1))
        self._scratches: dict[int, Scratch] = {}

    @classmethod
    def plain(cls, X: np.ndarray, k: int) -> "Scorer":
        origin, scale = locate(X)
        return cls(View(X, X, origin, scale, scale * scale, score_error(X.shape[1]), False), k)

    def bind(self, X: np.ndarray) -> None:
        """Read the same rows from `X`. A scorer that outlives their mapping is bound to an empty array meanwhile."""
        view = self.view
        self.view = view._replace(rows=X, scored=X if view.scored is view.rows else view.scored)

    @property
    def work_per_row(self) -> int:
        """Roughly the multiply-adds, or their equal in time, that labelling one row takes."""
        return (self.view.scored.shape[1] + 6) * (self.k + 16)

    def scored(self, centers: np.ndarray) -> np.ndarray:
        return centers

    def prepare_centers(self, centers: np.ndarray) -> Targets:
        view, targets = self.view, Targets(centers, *self._prepared)
        nearest.prepare_targets(self.scored(centers), view.origin, view.scale, view.error, targets)
        return targets

    def scratch(self) -> Scratch:
        thread = get_ident()
        if thread not in self._scratches:
            self._scratches[thread] = nearest.new_scratch(self.view.scored.shape[1], self.k)
        return self._scratches[thread]

    def count(self, what: int) -> int:
        """How often the kernel has done one of the things that `kernels.dense.nearest` counts."""
        return sum([scratch.counts.item(what) for scratch in self._scratches.values()])
