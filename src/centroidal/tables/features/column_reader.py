"""Reading a column of every chunk as it was read in a sample of the whole table."""

from dataclasses import dataclass, replace
from typing import Any, Self

import polars as pl

from centroidal.tables.cells.storage import StoredCells
from centroidal.tables.cells.table import Table, WrongKindError
from centroidal.tables.chunks import Chunks
from centroidal.tables.features.downcasting import rounded_like
from centroidal.tables.features.quantiles import Sketches
from centroidal.tables.features.roles import all_missing, read_like
from centroidal.tables.parsing.columns import Column

_SKETCH = 4096
_GOOD_FOR_EACH_BAD = 10  # cells, which keeps a column of its kind


@dataclass(frozen=True, eq=False)
class ColumnReader:
    """`example` has the cells of one row that has a value."""

    name: str
    role: str
    spelling: dict[str, Any]
    example: dict[str, pl.Series]

    @classmethod
    def of(cls, sample: Table, name: str, role: str, values: pl.Series, spelling: dict[str, Any]) -> Self:
        names, has_value = (name, *spelling.get("partners", ())), values.is_not_null()
        return cls(name, role, spelling, {own: sample.cells_of(own).filter(has_value).head(1) for own in names})

    def read(self, chunk: Table) -> Column:
        """Cells of another kind are missing, even if the chunk has no others: they are few in the whole table."""
        try:
            column = self._read(chunk)
        except WrongKindError:
            if not len(self.example[self.name]):
                raise
            more = _GOOD_FOR_EACH_BAD * chunk.n_rows
            cells = {name: chunk.cells_of(name).extend_constant(own[0], more) for name, own in self.example.items()}
            padded = StoredCells(pl.DataFrame(cells))
            column = self._read(replace(chunk, store=padded, row_numbers=chunk.row_numbers.extend_constant(0, more)))
            column = replace(column, values=column.values.head(chunk.n_rows))
        if column.kind == "empty":
            return replace(column, values=all_missing(self.role, chunk.n_rows))
        return replace(column, values=rounded_like(column.values, self.spelling))

    def _read(self, table: Table) -> Column:
        return read_like(self.role, table, self.name, self.spelling)


def sketched_days(chunks: Chunks, dates: dict[str, ColumnReader]) -> dict[str, pl.Series]:
    """For each column, days that are spread as all its dates are, with the very last, which a sample would miss."""

    sketches = {name: Sketches(_SKETCH) for name in dates}

    def sketch(_: int, chunk: Table) -> dict[str, Any]:
        return {name: own.summarise(dates[name].read(chunk).values, None) for name, own in sketches.items()}

    for found in chunks.map(sketch, "dating") if dates else ():
        for name, own in found.items():
            sketches[name].add(own)
    return {name: own.merged()[0] for name, own in sketches.items()}
