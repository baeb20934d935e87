"""The `Query` of rows in parts."""

import operator
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np

from centroidal.engine.lloyd.query import MemoryQuery
from centroidal.errors import InputError
from centroidal.partitioned.parts import Part, Parts
from centroidal.partitioned.sources import with_room_for
from centroidal.progress import Event
from centroidal.rows.blocks import block_weights, located

_STAGE = Event("labelling")


class Model(NamedTuple):
    """Fixed centres, and what is asked of them for a block of rows."""

    centers: np.ndarray
    metric: str = "euclidean"
    missing: str = "error"

    def nearest(self, rows: Any, weights: Any, n_threads: int) -> np.ndarray:
        return MemoryQuery(rows, *self, n_threads).nearest()

    def distances(self, rows: Any, weights: Any, n_threads: int) -> np.ndarray:
        return MemoryQuery(rows, *self, n_threads).distances()

    def search(self, n: int, rows: Any, weights: Any, n_threads: int) -> np.ndarray:
        """A record for each row, so that both results travel as one array."""
        distances, labels = MemoryQuery(rows, *self, n_threads).search(n)
        records = np.empty(len(labels), [("distances", distances.dtype, (n,)), ("labels", labels.dtype, (n,))])
        records["distances"], records["labels"] = distances, labels
        return records

    def inertia(self, rows: Any, weights: Any, n_threads: int) -> float:
        query = MemoryQuery(rows, *self, n_threads)
        costs = query.costs(query.nearest())
        weights = block_weights(weights, len(costs))
        return float(np.sum(costs if weights is None else costs * weights))


def _ask(question: Callable[..., Any], part: Part) -> Any:
    rows, weights = part.piece.read()
    with located(part.piece.place, part.piece.first_row):
        return question(rows, weights, part.n_threads)


def answers(parts: Parts, question: Callable[..., Any]) -> Iterator[Any]:
    """Each part's answer to one of a `Model`'s methods, in order."""
    # The kernels read mapped rows in order, and the system reads ahead of them.
    return parts.each(partial(_ask, question), _STAGE, reads=False)


class PartsQuery(NamedTuple):
    parts: Parts
    model: Model

    def nearest(self) -> np.ndarray:
        return joined(self.parts, answers(self.parts, self.model.nearest))

    def distances(self) -> np.ndarray:
        parts = with_room_for(self.parts, 16 * len(self.model.centers))
        return joined(parts, answers(parts, self.model.distances))

    def search(self, n: int) -> tuple[np.ndarray, np.ndarray]:
        parts = with_room_for(self.parts, 48 * n)
        records = joined(parts, answers(parts, partial(self.model.search, n)))
        return records["distances"], records["labels"]

    def inertia(self) -> float:
        return self.parts.fold(partial(_ask, self.model.inertia), operator.add, _STAGE, reads=False) or 0.0


def joined(parts: Parts, arrays: Iterable[np.ndarray]) -> np.ndarray:
    """The arrays end to end. If that outgrows its share of the budget, it is mapped from a file that has no name."""
    arrays = iter(arrays)
    first = next(arrays, None)
    if first is None or not parts.n_rows:
        raise InputError("X has no rows: 0 sample(s) while a minimum of 1 is required.")
    if first[0].nbytes * parts.n_rows <= parts.budget.state // 2:
        return np.concatenate([first, *arrays])
    with parts.scratch.writing("labels") as path, TemporaryFile(dir=path.parent) as file:
        file.write(first.data)
        for array in arrays:
            file.write(array.data)
        file.flush()
        return np.memmap(file, first.dtype, "r+", shape=(parts.n_rows, *first.shape[1:]))
