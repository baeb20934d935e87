"""How a filter sees rows and centres, and the float32 one of `kernels.filters.floats`."""

from abc import ABC, abstractmethod
from math import frexp, ldexp
from threading import get_ident
from typing import Any

import numpy as np

from centroidal.kernels.dense.pairs import FLOAT32_ROUNDING
from centroidal.kernels.filters.floats import Targets, View, prepare_targets
from centroidal.kernels.filters.scratch import Scratch, new_scratch
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned

_LANDMARKS = 31
ALL_ROWS = np.empty(0, np.int32)  # to a kernel, in place of chosen ones


def locate(points: np.ndarray) -> tuple[np.ndarray, float]:
    """A point amid `points`, and a power of two that makes typical offsets from it about 1. Outliers sway neither."""
    few = points[:: -(-len(points) // _LANDMARKS)]
    origin = np.sort(few, axis=0)[len(few) // 2]
    spreads = np.sort(np.abs(few.astype(np.float64) - origin).max(axis=1))
    exponent = frexp(spreads[len(few) // 2] or spreads[-1])[1]
    limit = 120 if points.dtype == np.float32 else 400
    return origin, ldexp(1.0, -min(max(exponent, -limit), limit))


def pair_work(d: int) -> int:
    """The multiply-adds, or their equal in time, that the float32 filter spends on a row and a centre."""
    return d + 6


def plain_work(d: int, k: int) -> int:
    """The same for labelling one row."""
    return pair_work(d) * (k + 16)


def score_error(m: int) -> float:
    """The worst error of a float32 score over m columns, as a share of |x|^2 + |c|^2.

    The product and the row's norm each round m times; the rest covers converting the inputs and the last sums.
    """
    return (2 * m + 24) * FLOAT32_ROUNDING


class Scorer(ABC):
    """Rows as one filter sees them. It also holds each thread's working space for k centres."""

    def __init__(self, view: Any, k: int) -> None:
        self.view, self.k = view, k
        self._scratches: dict[int, Scratch] = {}

    @property
    @abstractmethod
    def work_per_row(self) -> int:
        """Roughly the multiply-adds, or their equal in time, that labelling one row takes."""

    @abstractmethod
    def prepare_centers(self, centers: np.ndarray) -> Any: ...

    @abstractmethod
    def new_tile(self) -> Any: ...

    def bind(self, X: np.ndarray) -> None:
        """Read the same rows from `X`. A scorer that outlives their mapping is bound to an empty array meanwhile."""
        self.view = self.view._replace(rows=X)

    def scratch(self) -> Scratch:
        thread = get_ident()
        if thread not in self._scratches:
            self._scratches[thread] = new_scratch(self.new_tile(), self.k)
        return self._scratches[thread]

    def count(self, what: int) -> int:
        """How often the kernel has done one of the things that `Scratch.counts` counts."""
        return sum([scratch.counts.item(what) for scratch in self._scratches.values()])


class FloatScorer(Scorer):
    """The rows themselves, moved and scaled."""

    def __init__(self, X: np.ndarray, k: int) -> None:
        (origin, scale), d = locate(X), X.shape[1]
        super().__init__(View(X, origin, scale, scale * scale, score_error(d)), k)
        self._prepared = np.zeros((k + 1, d), np.float32), np.zeros(k + 1, np.float32)

    @property
    def work_per_row(self) -> int:
        return plain_work(self.view.rows.shape[1], self.k)

    def prepare_centers(self, centers: np.ndarray) -> Targets:
        view, targets = self.view, Targets(centers, *self._prepared)
        prepare_targets(view.origin, view.scale, view.error, targets)
        return targets

    def new_tile(self) -> np.ndarray:
        return aligned(self.view.rows.shape[1] * TILE, np.float32)
