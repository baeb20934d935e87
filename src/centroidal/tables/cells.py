"""Cells in little memory.

Polars spends 16 bytes on a text cell however short it is, which is four times the size of a file of short numbers. So
each column of each block of rows is kept joined into one string, and is split when it is wanted.
"""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError

MAX_COLUMNS = 10_000

_JOINT = "\r"  # No cell holds one: line ends are made plain on reading.
_VIEW_CELLS = 1_000_000


@dataclass(frozen=True, eq=False)
class Cells:
    """`frame` holds the cells or, if there are `lengths`, a row of joined strings for each block of that many rows."""

    frame: pl.DataFrame
    lengths: list[int] | None = None

    @classmethod
    def packed(cls, text: pl.DataFrame) -> Self:
        return cls(text.select(pl.all().fill_null("").str.join(_JOINT)), [len(text)])

    @classmethod
    def joined(cls, parts: Iterable["Cells"]) -> Self:
        """One part after another. They have the same columns."""
        parts = list(parts)
        frame = pl.concat([part.frame for part in parts], rechunk=False)
        return cls(frame, [length for part in parts for length in part.lengths or ()] or None)

    def __len__(self) -> int:
        return len(self.frame) if self.lengths is None else sum(self.lengths)

    def renamed(self, names: Mapping[str, str]) -> "Cells":
        """Only these columns of packed cells, under new names. One that is absent is empty."""
        present = self.frame.to_dict()
        empty = pl.Series([_JOINT * (length - 1) for length in self.lengths or ()])
        return Cells(pl.DataFrame({new: present.get(old, empty) for old, new in names.items()}), self.lengths)

    def column(self, name: str) -> pl.Series:
        # Polars takes a name such as * or ^a$ for a pattern, so the user's name stays out of its hands.
        column = self.frame.get_column(name).alias("cell")
        return column if self.lengths is None else _unpacked(column.to_frame()).to_series()

    def whole(self) -> pl.DataFrame:
        return self.frame if self.lengths is None else _unpacked(self.frame)

    def blocks(self) -> Iterator[pl.DataFrame]:
        if self.lengths is None:
            return self.frame.iter_slices(max(1, _VIEW_CELLS // self.frame.width))
        return map(_unpacked, self.frame.iter_slices(1))

    def rows_at(self, positions: np.ndarray) -> pl.DataFrame:
        if self.lengths is None:
            return self.frame[positions]
        starts = np.cumsum([0, *self.lengths])
        owners = np.searchsorted(starts, positions, side="right") - 1
        found = [
            _unpacked(self.frame.slice(block, 1))[positions[owners == block] - starts[block]]
            for block in np.unique(owners).tolist()
        ]
        return pl.concat([self.frame.clear(), *found])[np.argsort(np.argsort(owners, kind="stable"))]


class Block(NamedTuple):
    """Neighbouring data rows, and where each stands in its file, from 1."""

    cells: Cells
    row_numbers: pl.Series


def _unpacked(joined: pl.DataFrame) -> pl.DataFrame:
    names = joined.columns
    numbered = pl.DataFrame({str(at): column for at, column in enumerate(joined)})
    cells = numbered.select(pl.all().str.split(_JOINT).explode())
    cells = cells.select(pl.when(pl.all() != "").then(pl.all()))
    cells.columns = names
    return cells


def with_plain_line_ends(text: pl.DataFrame) -> pl.DataFrame:
    return text.select(pl.all().str.replace_many(["\r\n", "\r"], ["\n", "\n"], leftmost=True))


def numbers_from(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Use ct.kmeans.")
