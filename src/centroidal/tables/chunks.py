"""A table too large to hold, as a sequence of tables of bounded size.

Text is parsed once, by the same code as a whole read, into a temporary file. So the header, the footer and every error
are settled before the first chunk is seen, and further passes only unpack. Parquet is copied there too, as its
row groups can have any size. A .npy file is read where it lies.
"""

import os
from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass, replace
from functools import cached_property, partial
from itertools import accumulate, chain, pairwise
from pathlib import Path
from typing import Self, TypeVar

import numpy as np
import polars as pl

from centroidal import progress
from centroidal.errors import InputError
from centroidal.memory import return_freed_memory
from centroidal.progress import Event, Meter
from centroidal.tables.cells.frames import ArrayCells, array_cells
from centroidal.tables.cells.storage import Block, PackedCells, StoredCells, line_counts, numbers_from
from centroidal.tables.cells.table import Form, Table
from centroidal.tables.io import sources
from centroidal.tables.io.addresses import as_path
from centroidal.tables.io.parquet import Part, common_schema
from centroidal.tables.io.reading import (
    NO_ROWS,
    parquet_parts,
    refuse_sheet,
    store_text,
    table_of,
    typed_batches,
    vector_cells,
)
from centroidal.tables.io.sources import mapped_array
from centroidal.tables.io.spool import Spool
from centroidal.tables.io.vectors import VectorFiles
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import option

Answer = TypeVar("Answer")
Pieces = tuple[list[int], Callable[[int], Table]]

_CELL_BYTES = 8  # at least, once it is typed


@dataclass(frozen=True, eq=False)
class Chunks:
    """Tables with the same columns, none empty, that together hold the rows of a whole read, in order.

    They can be read in any order, any number of times, and from several threads. Each types its columns from its own
    rows: pass one `like` to `Table.column` to have them agree.
    """

    lengths: list[int]
    _read: Callable[[int], Table]
    spool: Callable[[], Spool]  # makes one that lasts as long as the chunks do
    n_readers: int

    @classmethod
    def of(cls, table: Table) -> Self:
        """A table in memory, as its own only chunk."""
        return cls([table.n_rows], lambda _: table, partial(Spool, None), 1)

    def unpacked(self) -> Self:
        """The same chunks, for work that looks at their cells more than once."""
        return replace(self, _read=lambda at: self._read(at).unpacked())

    @property
    def spans(self) -> list[slice]:
        """Where each chunk lies among all rows."""
        return [slice(*ends) for ends in pairwise(accumulate(self.lengths, initial=0))]

    @cached_property
    def names(self) -> list[str]:
        return self[0].names

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, at: int) -> Table:
        return self._read(range(len(self))[at])

    def __iter__(self) -> Iterator[Table]:
        return map(self._read, range(len(self)))

    def map(self, work: Callable[[int, Table], Answer], stage: str) -> Iterator[Answer]:
        """The answer for each chunk and its number, in order. Threads work on the next ones meanwhile."""
        meter, running = Meter(Event(stage), self.n_rows), deque[Future[Answer]]()
        if len(self) == 1:
            progress.report(stage)
            yield work(0, self[0])
            return
        with ThreadPoolExecutor(self.n_readers, thread_name_prefix="centroidal-reader") as readers:
            for at, length in enumerate(self.lengths):
                for coming in range(at + len(running), min(len(self), at + self.n_readers + 1)):
                    running.append(readers.submit(lambda number: work(number, self._read(number)), coming))
                yield running.popleft().result()
                meter.add(length)
        return_freed_memory()


@contextmanager
def open_chunks(
    source: str | os.PathLike[str],
    options: ReadOptions | None = None,
    chunk_bytes: int = 4 << 20,
    scratch: Path | None = None,
    n_readers: int = 1,
    page_bytes: float = np.inf,
) -> Iterator[Chunks]:
    """Open delimited text, JSON Lines, Parquet, Arrow, .npy or a query. A chunk has about `chunk_bytes` of cells.

    Parsing text takes 20 to 40 times that much memory, and room for all its cells in the folder `scratch`, by default
    the system's temporary one; the file there has no name and ends with the process. Aligned text, other JSON and a
    workbook are also taken, but are parsed in one piece. Parquet whose pages may exceed `page_bytes` is refused.
    """
    path, options = as_path(source), options or ReadOptions()
    with ExitStack() as stack:

        def spool() -> Spool:
            return stack.enter_context(closing(Spool(scratch)))

        if batches := typed_batches(path, options):
            pieces = _batch_chunks(*batches, path, options, chunk_bytes, spool())
        elif files := VectorFiles.of(path, options):
            pieces = _vector_chunks(files, path, options, chunk_bytes)
        elif (parts := parquet_parts(path, options)) is not None:
            pieces = _parquet_chunks(parts, path, options, chunk_bytes, page_bytes, spool())
        elif sources.is_array_file(path):
            pieces = _array_chunks(path, options, chunk_bytes)
        else:
            pieces = _text_chunks(path, options, chunk_bytes, _SpooledBlocks(spool()))
        yield Chunks(*pieces, spool, n_readers)


def _text_chunks(path: Path, options: ReadOptions, chunk_bytes: int, blocks: "_SpooledBlocks") -> Pieces:
    with sources.opened(path) as content:
        form, layout = store_text(content, options, blocks, chunk_bytes)
    origin = None if path == sources.STANDARD_INPUT else path
    return blocks.lengths, lambda at: table_of([blocks[at]], form, layout, options, origin)


def _array_chunks(path: Path, options: ReadOptions, chunk_bytes: int) -> Pieces:
    with sources.blamed_on(path):
        refuse_sheet(options)
        first = mapped_array(path)
        if array_cells(first[:1] if first.ndim else first).is_empty():
            raise InputError(NO_ROWS)
    shape, step = first.shape, max(1, chunk_bytes * len(first) // first.nbytes)

    def read(at: int) -> Table:
        with sources.blamed_on(path):
            whole = mapped_array(path)  # anew, so that a chunk's pages leave memory with it
        if whole.shape != shape:
            raise InputError(f"{path} changed while it was being read.")
        rows = np.asarray(whole[at * step : (at + 1) * step])
        store = StoredCells(array_cells(rows)) if rows.dtype.names else ArrayCells(rows.reshape(len(rows), -1))
        return Table(store, numbers_from(at * step + 1, len(rows)), "array", options, path, lines=line_counts(shape[0]))

    return [min(step, shape[0] - start) for start in range(0, shape[0], step)], read


def _vector_chunks(files: VectorFiles, path: Path, options: ReadOptions, chunk_bytes: int) -> Pieces:
    spans = list(files.spans(chunk_bytes))

    def read(at: int) -> Table:
        cells = vector_cells(files[spans[at]], options)
        numbers = numbers_from(spans[at].start + 1, len(cells))
        return Table(StoredCells(cells), numbers, "array", options, path, None, files.notes, line_counts(len(files)))

    return [span.stop - span.start for span in spans], read


def _batch_chunks(
    form: Form, batches: Iterator[pl.DataFrame], path: Path, options: ReadOptions, chunk_bytes: int, spool: Spool
) -> Pieces:
    """Large batches are cut and small ones gathered. Each is read back in the widest types of all."""
    lengths, places, meter = list[int](), list[range](), Meter(Event("reading"), None)
    widest, room = None, 0.0
    with sources.blamed_on(path):
        for batch in filter(len, batches):
            widest = batch.clear() if widest is None else pl.concat([widest, batch.clear()], how="vertical_relaxed")
            row_bytes = max(batch.estimated_size() / len(batch), _CELL_BYTES * batch.width)
            for piece in batch.iter_slices(max(1, int(chunk_bytes / row_bytes))):
                if room < len(piece) * row_bytes:
                    lengths.append(0)
                    places.append(range(spool.count, spool.count))
                    room = chunk_bytes
                spool.append(piece)
                lengths[-1], places[-1] = lengths[-1] + len(piece), range(places[-1].start, spool.count)
                room -= len(piece) * row_bytes
            meter.add(len(batch))
        if widest is None:
            raise InputError(NO_ROWS)
    firsts = list(accumulate(lengths, initial=1))

    def read(at: int) -> Table:
        cells = pl.concat([widest, *(spool[place] for place in places[at])], how="vertical_relaxed")
        numbers = numbers_from(firsts[at], lengths[at])
        return Table(StoredCells(cells), numbers, form, options, path, lines=line_counts(firsts[-1] - 1))

    return lengths, read


def _parquet_chunks(
    parts: list[Part], path: Path, options: ReadOptions, chunk_bytes: int, page_bytes: float, spool: Spool
) -> Pieces:
    schema, meter = common_schema(parts), Meter(Event("reading"), sum(part.n_rows for part in parts))
    lengths, places = list[int](), list[range]()  # of each chunk, and of its bands on the spool
    for part in (part for part in parts if part.n_rows):
        if part.has_huge_pages and (size := part.column_bytes or 0) > page_bytes:
            raise InputError(
                f"{part.content!s} holds {size / 1e6:,.0f} MB of one column in one row group, which can only be read"
                f" whole. Raise {option('memory')}, or save the file with smaller row groups."
            )
        step, first = max(1, int(chunk_bytes / part.bytes_a_row(schema))), spool.count
        for batch in chain.from_iterable(part.bands(schema, step)):
            spool.append(batch)
            meter.add(len(batch) * batch.width // len(schema))
        own = [min(step, part.n_rows - start) for start in range(0, part.n_rows, step)]
        lengths += own
        places += [range(first + at, spool.count, len(own)) for at in range(len(own))]
    if not lengths:
        raise InputError(f"{path}: {NO_ROWS}")
    firsts = list(accumulate(lengths, initial=1))

    def read(at: int) -> Table:
        columns = {column.name: column for place in places[at] for column in spool[place]}
        cells, numbers = pl.DataFrame({name: columns[name] for name in schema}), numbers_from(firsts[at], lengths[at])
        return Table(StoredCells(cells), numbers, "parquet", options, path, lines=line_counts(firsts[-1] - 1))

    return lengths, read


class _SpooledBlocks:
    """A `BlockStore` on disk."""

    def __init__(self, spool: Spool) -> None:
        self._spool, self._meter = spool, Meter(Event("reading"), None)
        self.lengths: list[int] = []
        self._places: list[int] = []

    def append(self, block: Block) -> None:
        self._places.append(self._spooled(block))
        self.lengths.append(len(block.row_numbers))
        self._meter.add(len(block.row_numbers))

    def _spooled(self, block: Block) -> int:
        self._spool.append(pl.DataFrame({**block.cells.pieces, "rows": block.row_numbers.implode()}))
        return self._spool.count - 1

    def __setitem__(self, at: int, block: Block) -> None:
        self._places[at], self.lengths[at] = self._spooled(block), len(block.row_numbers)

    def __delitem__(self, at: int) -> None:
        del self._places[at], self.lengths[at]

    def __getitem__(self, at: int) -> Block:
        frame = self._spool[self._places[at]]
        return Block(PackedCells(frame.drop("rows").to_dict(as_series=False), [self.lengths[at]]), frame["rows"][0])

    def __len__(self) -> int:
        return len(self.lengths)
