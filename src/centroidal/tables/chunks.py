"""A table too large to hold, as a sequence of tables of bounded size.

Text is parsed once, by the same code as a whole read, into a temporary file. So the header, the footer and every error
are settled before the first chunk is seen, and further passes only unpack. Parquet is read where it lies.
"""

import io
import os
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from threading import Lock
from typing import IO

import polars as pl

from centroidal.errors import InputError
from centroidal.tables import sources
from centroidal.tables.cells import Block, PackedCells, StoredCells, numbers_from
from centroidal.tables.options import ReadOptions
from centroidal.tables.parquet import Part, common_schema
from centroidal.tables.reading import NO_ROWS, parquet_parts, shelve, table_of
from centroidal.tables.table import Table


@dataclass(frozen=True, eq=False)
class Chunks:
    """Tables with the same columns, none empty, that together hold the rows of a whole read, in order.

    They can be read in any order, any number of times, and from several threads. Each types its columns from its own
    rows: pass one `like` to `Table.column` to have them agree.
    """

    lengths: list[int]
    _read: Callable[[int], Table]

    @property
    def n_rows(self) -> int:
        return sum(self.lengths)

    def __len__(self) -> int:
        return len(self.lengths)

    def __getitem__(self, at: int) -> Table:
        return self._read(range(len(self))[at])

    def __iter__(self) -> Iterator[Table]:
        return map(self._read, range(len(self)))


@contextmanager
def open_chunks(
    source: str | os.PathLike[str],
    options: ReadOptions | None = None,
    chunk_bytes: int = 4 << 20,
    scratch: Path | None = None,
) -> Iterator[Chunks]:
    """Open delimited text, JSON Lines or Parquet. A chunk is about `chunk_bytes` of text, or of unpacked Parquet.

    Parsing text takes 20 to 40 times that much memory, and room for all its cells in the folder `scratch`, by default
    the system's temporary one; the file there has no name and ends with the process. Aligned text, a JSON array and a
    workbook are also taken, but are parsed in one piece.
    """
    path, options = Path(source), options or ReadOptions()
    if (parts := parquet_parts(path, options)) is not None:
        yield _parquet_chunks(parts, path, options, chunk_bytes)
        return
    with ExitStack() as stack:
        with _scratch_errors(scratch):
            spool = _Spool(stack.enter_context(tempfile.TemporaryFile(dir=scratch)), scratch)
        with sources.opened(path) as content:
            if content.format in ("array", "parquet"):
                raise InputError("An array, and Parquet that is piped or gzipped, cannot be read in chunks.")
            form, layout = shelve(content, options, spool, chunk_bytes)
        origin = None if path == sources.STANDARD_INPUT else path
        yield Chunks(spool.lengths, lambda at: table_of([spool[at]], form, layout, options, origin))


def _parquet_chunks(parts: list[Part], path: Path, options: ReadOptions, chunk_bytes: int) -> Chunks:
    schema = common_schema(parts)
    pieces = []
    n_before = 0
    for part in parts:
        step = max(1, int(chunk_bytes / part.bytes_a_row(schema))) if part.n_rows else 1
        for start in range(0, part.n_rows, step):
            pieces.append((part, start, min(step, part.n_rows - start), n_before + start))
        n_before += part.n_rows
    if not pieces:
        raise InputError(f"{path}: {NO_ROWS}")

    def read(at: int) -> Table:
        part, start, length, n_before = pieces[at]
        cells = part.read(schema, start, length)
        if len(cells) != length:
            raise InputError(f"{part.path} changed while it was being read.")
        return Table(StoredCells(cells), numbers_from(n_before + 1, length), "parquet", options, path)

    return Chunks([length for _, _, length, _ in pieces], read)


@contextmanager
def _scratch_errors(scratch: Path | None) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        folder = scratch or tempfile.gettempdir()
        raise InputError(f"Cannot keep the parsed rows in {folder}: {error.strerror or error}.") from None


class _Spool:
    """A shelf of blocks in a file."""

    def __init__(self, file: IO[bytes], scratch: Path | None) -> None:
        self.file, self.scratch, self.lock = file, scratch, Lock()
        self.lengths: list[int] = []
        self.ends = [0]

    def append(self, block: Block) -> None:
        buffer = io.BytesIO()
        pl.DataFrame({**block.cells.pieces, "rows": block.row_numbers.implode()}).write_ipc(buffer)
        with self.lock, _scratch_errors(self.scratch):
            self.file.seek(self.ends[-1])
            self.file.write(buffer.getbuffer())
            self.file.flush()
        self.ends.append(self.ends[-1] + buffer.tell())
        self.lengths.append(len(block.row_numbers))

    def __getitem__(self, at: int) -> Block:
        with self.lock, _scratch_errors(self.scratch):
            self.file.seek(self.ends[at])
            data = self.file.read(self.ends[at + 1] - self.ends[at])
        frame = pl.read_ipc(data)
        return Block(PackedCells(frame.drop("rows").to_dict(as_series=False), [self.lengths[at]]), frame["rows"][0])

    def __len__(self) -> int:
        return len(self.lengths)
