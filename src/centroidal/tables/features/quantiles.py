"""A column's distribution over any number of chunks, as a few thousand weighted values.

Unlike a random sample, it gives a deviation to about four digits, so a streamed table is scaled as it would be in
memory. As in Dunning's t-digest, the values thin out towards the middle and the outermost are all kept. Sketches merge
in a tree, so the error grows with the logarithm of their number, also when the file is sorted.
"""

from typing import NamedTuple, Self

import numpy as np
import polars as pl

from centroidal.tables.parsing.floats import as_floats, as_moments

_TAIL_GROWTH = 0.01  # from one step to the next


def sorted_values(values: np.ndarray, weights: np.ndarray | None) -> tuple[np.ndarray, np.ndarray | None]:
    """The values that count and their weights, sorted so that row order cannot change the last bits of a sum."""
    if weights is None:
        return np.sort(values)[: len(values) - np.count_nonzero(np.isnan(values))], None
    counts = ~np.isnan(values) & (weights > 0)
    order = np.lexsort((weights[counts], values[counts]))
    return values[counts][order], weights[counts][order]


def even_sample(ordered: np.ndarray, weights: np.ndarray | None, most: int) -> np.ndarray:
    """Sorted values of equal weight: all of them, repeated by whole weights, or else evenly spaced quantiles."""
    if weights is None and len(ordered) <= most:
        return ordered
    places = (np.arange(most) + 0.5) / most
    if weights is None:
        return ordered[(places * len(ordered)).astype(np.intp)]
    if weights.sum() <= most and (weights == np.floor(weights)).all():
        return np.repeat(ordered, weights.astype(np.intp))
    return ordered[np.searchsorted(weights.cumsum(), places * weights.sum(), "right")]


class Sketch(NamedTuple):
    """Rising values, each of which occurs in the column and stands for its neighbours."""

    values: np.ndarray
    weights: np.ndarray

    @classmethod
    def of(cls, values: np.ndarray, weights: np.ndarray | None, size: int) -> Self:
        """About `size` of the values, which have NaN for a missing value."""
        ordered, weights = sorted_values(values, weights)
        n = len(ordered)
        if n <= size:
            return cls(ordered, np.ones(n) if weights is None else weights)
        reach = None if weights is None else np.append(0, weights.cumsum())

        def places(marks: np.ndarray) -> np.ndarray:
            return marks.astype(np.intp) if reach is None else np.searchsorted(reach, marks, "right") - 1

        total, lightest = (n, 1) if weights is None else (weights.sum(), weights[[0, -1]].min())
        widest = total / size / _TAIL_GROWTH  # where the tails' steps have grown to those of the middle
        tail = np.geomspace(lightest, widest, min(size // 4, 2 + int(abs(np.log(widest / lightest)) / _TAIL_GROWTH)))
        marks = np.concatenate([np.linspace(0, total, size + 1), tail, total - tail]).clip(0, total)
        edges = np.unique(np.append(places(marks), [1, n - 1, n]))
        ends = edges.astype(np.float64) if reach is None else reach[edges]
        # Where a slice has two middles they take turns, or all values would lean one way.
        turns = (np.arange(len(edges) - 1) % 2 - 0.5) * 1e-3 * np.diff(ends) / np.diff(edges)
        middles = places((ends[:-1] + ends[1:]) / 2 + turns).clip(edges[:-1], edges[1:] - 1)
        return cls(ordered[middles], np.diff(ends))


class Sketches:
    """The accumulator of numbers and dates: the sketches of a column's chunks, merged as they come."""

    def __init__(self, size: int, of_dates: bool = False) -> None:
        self._size, self._of_dates, self._count = size, of_dates, 0
        self._stack: list[Sketch] = []

    def summarise(self, values: pl.Series, weights: np.ndarray | None) -> Sketch:
        return Sketch.of(as_floats(values), weights, self._size)

    def add(self, sketch: Sketch) -> None:
        self._stack.append(sketch)
        self._count += 1
        due = self._count
        while due % 4 == 0:
            self._stack[-4:] = [Sketch.of(*_joined(self._stack[-4:]), self._size)]
            due //= 4

    def merged(self) -> tuple[pl.Series, np.ndarray]:
        values, weights = Sketch.of(*_joined(self._stack), 4 * self._size)
        return as_moments(values) if self._of_dates else pl.Series(values), weights


def _joined(sketches: list[Sketch]) -> Sketch:
    return Sketch(*map(np.concatenate, zip(*sketches, strict=True)))
