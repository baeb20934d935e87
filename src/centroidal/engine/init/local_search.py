"""What the searches ask of weighted points, and of a clustering of them. `dense` and `sparse` supply both."""

from typing import Protocol, Self

import numpy as np


class SearchPoints(Protocol):
    def __len__(self) -> int: ...

    def plus_plus(self, k: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
        """The numbers of k seeds: the first drawn by weight, each other the best of `n_trials` drawn by cost."""

    def local_search(self, centers: np.ndarray, spare: int) -> "LocalSearch":
        """With room for `spare` more centres. The points go to the nearest at the first call of `thin`."""


class LocalSearch(Protocol):
    """A clustering that can gain and lose centres, and whose points move by Hartigan's rule."""

    inertia: float
    work: int  # multiply-adds so far, or their equal in time
    costs: np.ndarray

    @property
    def points(self) -> SearchPoints: ...

    @property
    def used(self) -> np.ndarray:
        """Which slots hold a centre."""

    @property
    def centers(self) -> np.ndarray: ...

    @property
    def labels(self) -> np.ndarray: ...

    def branch(self) -> Self:
        """A copy to experiment on, from the same thread."""

    def grow(self, count: int, n_trials: int, rng: np.random.Generator) -> None:
        """Draw some points as k-means++ does, and make each a cluster of its own."""

    def thin(self, count: int, noise: np.ndarray | None = None) -> object:
        """Remove one at a time the `count` centres whose loss, times `noise`, costs least."""

    def descend(self, passes: int, tolerance: float, goal: float = np.inf) -> None:
        """Make Hartigan passes until the descent `is_finished`."""

    def recount(self) -> None:
        """Make `inertia` exact; `thin` and `descend` only keep track of it."""
