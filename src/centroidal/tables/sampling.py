"""A few rows from all over a table in chunks, as a table of their own."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
import polars as pl

from centroidal.tables.cells.frames import ArrayCells
from centroidal.tables.cells.storage import StoredCells
from centroidal.tables.cells.table import Table
from centroidal.tables.chunks import Chunks

_MAX_ROWS, _MAX_CELLS = 200_000, 4_000_000
_MIN_ROWS, _MAX_CHUNKS = 10_000, 4  # The chunks' length tells how much memory a row takes.
_LISTS = (pl.List, pl.Array)


def draw_sample(chunks: Chunks, max_rows: int = _MAX_ROWS) -> Table:
    """A random row from each of many equal stretches. A column that varies in the table varies in the sample."""
    roomy = max(_MIN_ROWS, _MAX_CHUNKS * max(chunks.lengths))
    size = min(chunks.n_rows, max_rows, _MAX_CELLS // _width(chunks[0]), roomy)
    edges = np.arange(size + 1) * chunks.n_rows // size
    drawn, starts = np.random.default_rng(0).integers(edges[:-1], edges[1:]), np.cumsum([0, *chunks.lengths])
    cuts = np.searchsorted(drawn, starts)

    # For each column in which all rows so far are alike: their cell, or nothing while they are empty.
    alike: dict[str, pl.Series | None] = dict.fromkeys(chunks.names)
    found = []
    for at, chunk in enumerate(chunks.unpacked().map(lambda _, chunk: chunk, "sampling")):
        own = drawn[cuts[at] : cuts[at + 1]] - starts[at]
        if not isinstance(chunk.store, ArrayCells):  # An array's columns are used whether they vary or not.
            own = np.union1d(own, np.fromiter(_exceptions(chunk, own, alike), own.dtype))
        if len(own):
            found.append(picked(chunk, own))
    return joined(found)


def _width(chunk: Table) -> int:
    """A cell that is a list counts for as many as it holds."""
    cells = chunk.store.frame if isinstance(chunk.store, StoredCells) else pl.DataFrame()
    sizes = (own.list.len() if own.dtype == pl.List else own.arr.len() for own in cells if own.dtype in _LISTS)
    return len(chunk.names) + sum(int(size.sum()) for size in sizes) // chunk.n_rows


def _exceptions(chunk: Table, own: np.ndarray, alike: dict[str, pl.Series | None]) -> Iterator[int]:
    """The rows that must join the rows `own` to show a column's first value, or its second."""
    for name, usual in list(alike.items()):
        cells = chunk.cells_of(name)
        if cells.dtype.is_nested() or not cells.count():
            continue
        if usual is None:
            places = own[cells[own].is_not_null().to_numpy()]
            first = int(places[0]) if len(places) else cells.is_not_null().arg_true()[0]
            usual = alike[name] = cells.slice(first, 1)
            yield first
        if len(others := (cells != usual).arg_true()):
            del alike[name]
            if not np.isin(own, others).any():
                yield others[0]


def picked(table: Table, positions: np.ndarray) -> Table:
    """A copy of these rows, which keeps none of the others in memory."""
    if isinstance(table.store, ArrayCells):
        return replace(
            table, store=ArrayCells(table.store.array.take(positions, axis=0)), row_numbers=table.row_numbers[positions]
        )
    cells = table.cells[positions]
    if not all(dtype.is_numeric() or dtype.is_temporal() for dtype in cells.dtypes):
        # Gathered text still points into the buffers of all rows.
        cells = pl.read_ipc(cells.write_ipc(None, compat_level=pl.CompatLevel.oldest()).getvalue())
    return replace(table, store=StoredCells(cells), row_numbers=table.row_numbers[positions])


def joined(tables: Sequence[Table]) -> Table:
    """The results of `picked`, end to end."""
    row_numbers = pl.concat([table.row_numbers for table in tables], rechunk=True)
    if arrays := [table.store.array for table in tables if isinstance(table.store, ArrayCells)]:
        return replace(tables[0], store=ArrayCells(np.concatenate(arrays)), row_numbers=row_numbers)
    cells = pl.concat([table.cells for table in tables], rechunk=True)
    return replace(tables[0], store=StoredCells(cells), row_numbers=row_numbers)
