"""FasterPAM (Schubert and Rousseeuw, 2021, doi:10.1016/j.is.2021.101804): swap a medoid as soon as a row would gain.

A pass over all candidates costs n x n steps whatever k is, so large inputs need a sample or a short list.
"""

from copy import copy
from typing import Self

import numpy as np

from centroidal.kernels.methods.medoids import TALLIES, first_swap
from centroidal.kernels.runtime.tiles import padded
from centroidal.methods.dissimilarity import SLAB_ELEMENTS, Dissimilarity

KEPT_ROWS = 3072  # the table of so many takes 75 MB
_MIN_GAIN = 1e-12  # of the cost; less may be rounding
_MIN_BLOCK = 4


class DistanceCache:
    """Weighted rows, known by their place here. The table of their distances is kept if it is small."""

    def __init__(self, space: Dissimilarity, rows: np.ndarray, weights: np.ndarray) -> None:
        self.space, self.rows, self.weights = space, rows, weights
        self.kept = space.table(space.locate(rows), rows) if len(rows) <= KEPT_ROWS else None

    def __len__(self) -> int:
        return len(self.rows)

    def table(self, sources: np.ndarray, targets: np.ndarray | None = None) -> np.ndarray:
        """Distances of shape (sources, targets). Without targets: to all rows, and filler up to a whole tile."""
        if self.kept is not None:
            return self.kept[sources] if targets is None else self.kept[sources[:, None], targets]
        points = self.space.locate(self.rows[sources])
        if targets is None:
            return self.space.table(points, self.rows)
        return self.space.table(points, self.rows[targets])[:, : len(targets)]

    def distances(self, source: int) -> np.ndarray:
        return self.table(np.array([source]))[0, : len(self)]


class FasterPam:
    """Medoids, with each row's distances to the nearest two."""

    def __init__(self, cache: DistanceCache, medoids: np.ndarray) -> None:
        n, width = len(cache), padded(len(cache))
        self.cache, self.medoids = cache, medoids.copy()
        self.work = 0  # distances looked at
        self._weights = np.pad(cache.weights, (0, width - n))
        self._distances, self._tallies = np.zeros((2, width)), np.zeros(width, np.uint32)
        self._seconds = np.zeros(n, np.int32)
        self._look_up(np.arange(n))

    @property
    def labels(self) -> np.ndarray:
        return self._tallies[: len(self.cache)] // TALLIES

    @property
    def costs(self) -> np.ndarray:
        return self._distances[0, : len(self.cache)] * self.cache.weights

    def branch(self) -> Self:
        twin = copy(self)
        for name in ("medoids", "_distances", "_tallies", "_seconds"):
            setattr(twin, name, getattr(self, name).copy())
        return twin

    def descend(self) -> None:
        """Go round the rows until a whole round brings no swap."""
        n, kept = len(self.cache), self.cache.kept
        if kept is None:
            while self.offer(np.arange(n)):
                pass
            return
        at, idle = 0, 0
        while idle < n:
            stop = min(n, at + n - idle)
            found, medoid = self._first_swap(kept, at, stop)
            if medoid >= 0:
                self.swap(medoid, found, kept[found, :n])
            at, idle = ((found + 1) % n, 0) if medoid >= 0 else (stop % n, idle + stop - at)

    def offer(self, candidates: np.ndarray) -> int:
        """Try each candidate once, and return how many became medoids."""
        n, count = len(self.cache), 0
        size = max(_MIN_BLOCK, 2 * SLAB_ELEMENTS // n)
        for start in range(0, len(candidates), size):
            block = candidates[start : start + size]
            table, at = self.cache.table(block), 0
            while at < len(block):
                at, medoid = self._first_swap(table, at, len(block))
                if medoid >= 0:
                    self.swap(medoid, block[at], table[at, :n])
                    count += 1
                at += 1
            del table
        return count

    def swap(self, medoid: int, row: int, distances: np.ndarray) -> None:
        """Put `row`, which has these distances to all rows, in the place of a medoid."""
        self.medoids[medoid] = row
        is_touched = (self.labels == medoid) | (self._seconds == medoid)
        self._look_up(np.flatnonzero(is_touched | (distances < self._distances[1, : len(distances)])))

    def _first_swap(self, table: np.ndarray, start: int, stop: int) -> tuple[int, int]:
        space = np.empty(len(self._weights)), np.empty(TALLIES * len(self.medoids))
        rows = self._weights, *self._distances, self._tallies
        found, medoid = first_swap(table, start, stop, *rows, _MIN_GAIN * self.cost, *space)
        self.work += (found - start + 1) * len(self._weights)
        return found, medoid

    def _look_up(self, rows: np.ndarray) -> None:
        size = -(-SLAB_ELEMENTS // len(self.medoids))
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            table, columns = self.cache.table(self.medoids, part), np.arange(len(part))
            labels = table.argmin(axis=0)
            self._tallies[part], self._distances[0, part] = labels * TALLIES + part % TALLIES, table[labels, columns]
            table[labels, columns] = np.inf
            self._seconds[part] = seconds = table.argmin(axis=0)
            self._distances[1, part] = table[seconds, columns]
        self.cost = float(self.costs.sum())
