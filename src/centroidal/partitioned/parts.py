"""Rows in parts, and the two things done with them: a task for each part, and a tree that merges their answers."""

import mmap
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from functools import partial, reduce
from typing import Any, NamedTuple, Protocol, Self, TypeVar

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.runtime.compiler import read_only
from centroidal.memory import return_freed_memory
from centroidal.partitioned.budget import MemoryBudget
from centroidal.partitioned.store import Scratch, Store
from centroidal.progress import Event, Meter
from centroidal.rows.blocks import block_weights, located
from centroidal.rows.checks import as_rows, check_values
from centroidal.rows.dense import DenseRows
from centroidal.rows.opening import NO_BLANKS
from centroidal.rows.sphere import as_directions

Answer = TypeVar("Answer")

_FAN_IN = 8


class Layout(NamedTuple):
    """The columns that all parts share, and the float type that they are computed in."""

    width: int
    dtype: np.dtype
    names: tuple[Any, ...] | None = None
    spherical: bool = False  # whether tasks get the rows' directions

    @property
    def row_bytes(self) -> int:
        return self.width * self.dtype.itemsize


class Piece(Protocol):
    """Where some rows are to be had. Faults in them are reported as in `place`, counting from `first_row`."""

    @property
    def place(self) -> str: ...

    @property
    def first_row(self) -> int: ...

    @property
    def weights(self) -> Any:
        """None if the rows have none."""

    def __len__(self) -> int: ...

    def read(self) -> tuple[Any, Any]:
        """The rows, and their weights or None."""

    def release(self) -> None:
        """Give back the memory that reading took."""


class Part:
    """What a task gets: one piece's rows, read on first use, and what earlier tasks kept about them."""

    def __init__(self, number: int, piece: Piece, layout: Layout, store: Store, n_threads: int) -> None:
        self.number, self.piece, self.store, self.n_threads = number, piece, store, n_threads
        self.layout = layout
        self._rows: DenseRows | None = None
        self._blanks, self.blank_weight = NO_BLANKS, 0.0  # of rows without a direction, once `rows` are read

    @property
    def rows(self) -> DenseRows:
        if self._rows is None:
            values, weights = self.piece.read()
            with located(self.piece.place, self.piece.first_row):
                values = as_rows(values)
                if values.dtype != self.layout.dtype:
                    values = read_only(np.asarray(values, self.layout.dtype))
                if values.shape[1] != self.layout.width:
                    raise InputError(f"It has {values.shape[1]} columns, where {self.layout.width} were declared.")
                self._rows = DenseRows(values, block_weights(weights, len(values)), self.n_threads)
                if self.layout.spherical:
                    self._rows = self._directions(self._rows)
        return self._rows

    @property
    def blanks(self) -> np.ndarray:
        return self._blanks if self.layout.spherical and self.rows else NO_BLANKS

    def _directions(self, rows: DenseRows) -> DenseRows:
        check_values(rows.values, "X", self.n_threads, self.layout.names)
        values, is_zero = as_directions(rows.values, self.n_threads)
        self._blanks, weights = np.flatnonzero(is_zero), rows.weights
        if len(self._blanks):
            given = np.ones(len(values)) if weights is None else weights
            self.blank_weight, weights = float(given[is_zero].sum()), read_only(given * ~is_zero)
        return DenseRows(values, weights, self.n_threads, spherical=True)

    def fetch(self) -> None:
        """Read the rows now, mapped ones too."""
        values = self.rows.values
        getattr(values, "stored", values).reshape(-1).view(np.uint8)[:: mmap.PAGESIZE].max()

    def _key(self, name: str) -> str:
        return f"{name}-{self.number}-{self.layout.spherical:d}"

    def keep(self, name: str, value: Any) -> None:
        self.store.keep(self._key(name), value)

    def recall(self, name: str, take: bool = False) -> Any:
        return self.store.recall(self._key(name), take)

    def forget(self, *names: str) -> None:
        for name in names:
            self.store.forget(self._key(name), delete=True)


class Parts:
    """Parts that this process works through in order, reading the next while it computes on one.

    `n_rows` is None until a pass has counted them.
    """

    def __init__(
        self,
        pieces: Sequence[Any],
        layout: Layout,
        budget: MemoryBudget,
        n_threads: int,
        scratch: Scratch | None = None,
    ) -> None:
        self.pieces, self.layout, self.budget, self.n_threads = pieces, layout, budget, n_threads
        self.scratch = scratch or Scratch()
        self.lengths = self._known_lengths()
        self._store = Store(budget.state, self.scratch)

    def _known_lengths(self) -> dict[int, int]:
        return dict(enumerate(map(len, self.pieces)))

    @property
    def n_rows(self) -> int | None:
        return sum(self.lengths.values()) if self.lengths else None

    def seen_as(self, spherical: bool) -> Self:
        """The same parts, as directions or not."""
        twin = copy(self)
        twin.layout = self.layout._replace(spherical=spherical)
        return twin

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Remove all working files, a spool among them."""
        self._store = Store(self.budget.state, self.scratch)
        self.scratch.close()

    def each(self, task: Callable[[Part], Answer], stage: Event, reads: bool = True) -> Iterator[Answer]:
        """The task's answer for each part, in order. Unless it `reads` most rows, they are not read ahead."""
        meter = Meter(stage, self.n_rows)
        parts = (Part(at, piece, self.layout, self._store, self.n_threads) for at, piece in enumerate(self.pieces))
        with ThreadPoolExecutor(1, thread_name_prefix="centroidal-reader") as reader:
            part, reading = next(parts, None), None
            while part:
                if reading:
                    reading.result()
                following = next(parts, None)
                reading = reader.submit(following.fetch) if following and reads else None
                answer, piece = task(part), part.piece
                part = following
                piece.release()
                meter.add(len(piece))
                yield answer
        return_freed_memory()

    def fold(
        self,
        task: Callable[[Part], Answer],
        merge: Callable[[Answer, Answer], Answer],
        stage: Event,
        reads: bool = True,
    ) -> Answer | None:
        """All parts' answers merged, or None if no part has rows. `merge` must leave its arguments alone."""
        answers = self.each(task, stage, reads)
        answer = tree(answers, len(self.pieces), partial(merged, merge))
        next(answers, None)  # ends the reader
        return answer


def tree(leaves: Iterator[Any], count: int, join: Callable[[Iterable[Any]], Any]) -> Any:
    """Join the next `count` leaves in groups that only their number decides, so that the rounding repeats."""
    if count == 1:
        return next(leaves)
    size = -(-count // _FAN_IN) or 1
    return join(tree(leaves, min(size, count - start), join) for start in range(0, count, size))


def merged(merge: Callable[[Answer, Answer], Answer], answers: Iterable[Answer | None]) -> Answer | None:
    present = (answer for answer in answers if answer is not None)
    first = next(present, None)
    return None if first is None else reduce(merge, present, first)
