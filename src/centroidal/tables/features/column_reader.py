"""Reading a column of every chunk as it was read in a sample of the whole table."""

from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from centroidal.tables.cells.storage import StoredCells
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.downcasting import rounded_like
from centroidal.tables.features.quantiles import Sketch, Sketches
from centroidal.tables.features.values import WrongKindError, read_like
from centroidal.tables.parsing.columns import Column
from centroidal.tables.parsing.floats import as_floats

_SKETCH = 4096
_GOOD_FOR_EACH_BAD = 10  # cells, which keeps a column of its kind


@dataclass(frozen=True, eq=False)
class ColumnReader:
    """`example` is one cell that has a value."""

    name: str
    role: str
    spelling: dict[str, Any]
    example: pl.Series

    @classmethod
    def of(cls, sample: Table, name: str, role: str, values: pl.Series, spelling: dict[str, Any]) -> Self:
        return cls(name, role, spelling, sample.cells_of(name).filter(values.is_not_null()).head(1))

    def read(self, chunk: Table) -> Column:
        """Cells of another kind are gaps, even if the chunk has no others: they are few in the whole table."""
        try:
            column = self._read(chunk)
        except WrongKindError:
            cells, more = chunk.cells_of(self.name), _GOOD_FOR_EACH_BAD * chunk.n_rows
            if not len(self.example):
                raise
            padded = StoredCells(pl.DataFrame({self.name: cells.extend_constant(self.example[0], more)}))
            column = self._read(replace(chunk, store=padded, row_numbers=chunk.row_numbers.extend_constant(0, more)))
            column = replace(column, values=column.values.head(chunk.n_rows))
        if column.kind == "empty":
            return replace(column, values=gaps(self.role, chunk.n_rows))
        return replace(column, values=rounded_like(column.values, self.spelling))

    def _read(self, table: Table) -> Column:
        return read_like(self.role, table, self.name, self.spelling)


def gaps(role: str, n: int) -> pl.Series:
    return pl.Series(dtype=pl.Enum([]) if role == "category" else pl.Float64).clear(n)


def sketched_days(chunks: Chunks, dates: dict[str, ColumnReader]) -> dict[str, pl.Series]:
    """For each column, days that are spread as all its dates are, with the very last, which a sample would miss."""

    def sketch(_: int, chunk: Table) -> dict[str, Sketch]:
        return {name: Sketch.of(as_floats(own.read(chunk).values), None, _SKETCH) for name, own in dates.items()}

    sketches = {name: Sketches(_SKETCH) for name in dates}
    for found in chunks.map(sketch, "dating") if dates else ():
        for name, own in found.items():
            sketches[name].add(own)
    return {name: pl.Series(own.merged().values) for name, own in sketches.items()}
