"""Cells in little memory.

Polars spends 16 bytes on a text cell however short it is, which is four times the size of a file of short numbers. So
each column of each block of rows is kept joined into one string, and is split when wanted.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import polars as pl

from centroidal.errors import InputError

MAX_COLUMNS = 10_000

_JOINT = "\r"  # No cell holds one: line ends are made plain on reading.
_VIEW_CELLS = 1_000_000
_SHORT_BYTES = 8192  # Python splits so short a column sooner than Polars plans its queries.


@dataclass(frozen=True, eq=False)
class StoredCells:
    """Cells that came with types, left in their frame."""

    frame: pl.DataFrame

    @property
    def names(self) -> list[str]:
        return self.frame.columns

    def column(self, name: str) -> pl.Series:
        # Polars takes a name such as * or ^a$ for a pattern, so the user's name stays out of its hands.
        return self.frame.get_column(name).alias("cell")

    def whole(self) -> pl.DataFrame:
        return self.frame

    def blocks(self) -> Iterator[pl.DataFrame]:
        return self.frame.iter_slices(max(1, _VIEW_CELLS // self.frame.width))


@dataclass(frozen=True, eq=False)
class PackedCells:
    """Text cells. A column has a piece for each block, in plain bytes: Polars would hold as much again spare."""

    pieces: dict[str, list[bytes]]
    lengths: list[int]

    @classmethod
    def of(cls, text: pl.DataFrame) -> Self:
        if 0 < len(text) < text.width:  # Planning a query for each column would take longer than the work.
            cells = pl.concat(text.get_columns(), rechunk=True).fill_null("")
            joined = cells.reshape((text.width, len(text))).arr.join(_JOINT).cast(pl.Binary).to_list()
        else:
            joined = list(text.select(pl.all().fill_null("").str.join(_JOINT).cast(pl.Binary)).row(0))
        return cls({name: [piece] for name, piece in zip(text.columns, joined, strict=True)}, [len(text)])

    @classmethod
    def joined(cls, parts: Sequence["PackedCells"], names: Mapping[str, str]) -> Self:
        """One part after another, with only these columns, renamed. A column that a part lacks is empty there."""
        pieces: dict[str, list[bytes]] = {name: [] for name in names.values()}
        for part in parts:
            empty = [_JOINT.encode() * (length - 1) for length in part.lengths]
            for old, new in names.items():
                pieces[new] += part.pieces.get(old, empty)
        return cls(pieces, [length for part in parts for length in part.lengths])

    @property
    def names(self) -> list[str]:
        return list(self.pieces)

    @property
    def n_bytes(self) -> int:
        return sum(len(piece) for column in self.pieces.values() for piece in column)

    @property
    def largest_column_bytes(self) -> int:
        return max((sum(map(len, column)) for column in self.pieces.values()), default=0)

    def column(self, name: str) -> pl.Series:
        return _split(self.pieces[name])

    def whole(self) -> pl.DataFrame:
        return pl.DataFrame({name: self.column(name) for name in self.pieces})

    def blocks(self) -> Iterator[pl.DataFrame]:
        return map(self._block, range(len(self.lengths)))

    def _block(self, at: int) -> pl.DataFrame:
        cells, length = _split([column[at] for column in self.pieces.values()]), self.lengths[at]
        return pl.DataFrame({name: cells.slice(place * length, length) for place, name in enumerate(self.pieces)})


class Block(NamedTuple):
    """Neighbouring data rows, and where each stands in its file, from 1."""

    cells: PackedCells
    row_numbers: pl.Series


def _split(pieces: list[bytes]) -> pl.Series:
    if pieces and sum(map(len, pieces)) <= _SHORT_BYTES:
        texts = _JOINT.encode().join(pieces).decode().split(_JOINT)
        return pl.Series("cell", texts if all(texts) else [text or None for text in texts], pl.String)
    cells = pl.Series("cell", pieces, pl.Binary).cast(pl.String).str.split(_JOINT).explode()
    is_empty = cells == ""
    return cells.set(is_empty, None) if is_empty.any() else cells


def with_plain_line_ends(text: pl.DataFrame) -> pl.DataFrame:
    return text.select(pl.all().str.replace_many(["\r\n", "\r"], ["\n", "\n"], leftmost=True))


def numbers_from(first: int, count: int) -> pl.Series:
    return pl.int_range(first, first + count, eager=True)


def line_counts(data: int, header: int = 0, empty: int = 0, skipped: int = 0) -> dict[str, int]:
    counts = {"header": header, "data": data, "empty": empty, "skipped": skipped}
    return {"total": sum(counts.values()), **counts}


def check_width(n_columns: int) -> None:
    if n_columns > MAX_COLUMNS:
        raise InputError(f"The table has {n_columns:,} columns, and the limit is {MAX_COLUMNS:,}. Use ct.kmeans.")
