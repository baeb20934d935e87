"""Open a file or a frame as a table."""

import io
import os
import warnings
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import numpy as np
import polars as pl

from centroidal.errors import InputError, InputTypeError
from centroidal.tables.cells.frames import array_cells, arrow_cells, pandas_cells
from centroidal.tables.cells.storage import Block, PackedCells, StoredCells, check_width, line_counts, numbers_from
from centroidal.tables.cells.table import Form, Table
from centroidal.tables.io import sources
from centroidal.tables.io.addresses import ServerPath, as_path
from centroidal.tables.io.json import is_json, is_json_lines, store_records
from centroidal.tables.io.parquet import Part, common_schema, parts_of
from centroidal.tables.io.statistical import PROGRAMS, statistical_cells
from centroidal.tables.io.text.decoding import TextBlocks
from centroidal.tables.io.text.delimited import split_cells, with_head
from centroidal.tables.io.text.layout import BlockStore, Layout, store_rows
from centroidal.tables.io.vectors import VECTOR_COLUMN, VectorFiles, shard_paths
from centroidal.tables.parsing.options import ReadOptions
from centroidal.wording import option

MAX_UNPACKED_BYTES = 2 * 1024**3
NO_ROWS = "The table has no rows of data."

_MANY_BLOCKS, _MAX_BLOCK_BYTES = 100, 8 << 20


class TableWarning(UserWarning):
    """Something in a table was skipped, repaired or assumed."""


def read_table(path: Any, **options: Any) -> pl.DataFrame:
    """Read delimited or aligned text, a workbook, Parquet, Arrow, JSON, .npy, SPSS, Stata or SAS as a typed frame.

    `path` may also be a folder or glob of Parquet files, "-" for standard input, a Polars or pandas frame or, with
    `query`, a database's URL.

    Skipped rows and unreadable cells are reported as `TableWarning`. An ambiguous column raises `InputError`, which
    names the option that settles it. The options are those of `ReadOptions`.
    """
    frame, notes = open_table(path, ReadOptions(**options)).typed()
    for note in notes:
        warnings.warn(note, TableWarning, stacklevel=2)
    return frame


def open_table(source: Any, options: ReadOptions | None = None) -> Table:
    """The table in a path, a Polars or pandas frame, an array or a tensor."""
    options = options or ReadOptions()
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        return _open_path(as_path(source), options)
    if options.query is not None:
        raise InputError(f"{option('query')} is for a database. Give its URL, or leave the query out.")
    from centroidal.rows.checks import as_plain  # here, as it loads Numba, which reading a file does not need

    source = as_plain(source)
    if isinstance(source, np.ndarray) and options.vector_column and source.ndim == 2 and source.dtype.kind in "biuf":
        return _stored(vector_cells(source, options), "array", options)
    if isinstance(source, np.ndarray):
        return _stored(array_cells(source), "array", options)
    if isinstance(source, pl.DataFrame | pl.LazyFrame):
        return _stored(source if isinstance(source, pl.DataFrame) else source.collect(), "frame", options)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _stored(pandas_cells(source), "frame", options)
    if hasattr(source, "__arrow_c_stream__") and hasattr(source, "schema"):
        return _stored(arrow_cells(source), "frame", options)
    raise InputTypeError(
        f"Expected a path, a Polars or pandas frame, an Arrow table, or an array, not {type(source).__name__}."
    )


def _open_path(path: Path, options: ReadOptions) -> Table:
    origin = None if path == sources.STANDARD_INPUT else path
    if batches := typed_batches(path, options):
        with sources.blamed_on(path):
            return _stored(_joined(batches[1]), batches[0], options, origin)
    if files := VectorFiles.of(path, options):
        return replace(_stored(vector_cells(files[:], options), "array", options, origin), notes=files.notes)
    if (parts := parquet_parts(path, options)) is not None:
        schema = common_schema(parts)
        cells = pl.concat([part.read(schema) for part in parts if part.n_rows] or [pl.DataFrame()])
        with sources.blamed_on(path):
            return _stored(cells, "parquet", options, origin)
    with sources.opened(path, MAX_UNPACKED_BYTES) as source:
        if source.format in PROGRAMS:
            refuse_sheet(options)
            cells, notes = statistical_cells(source.stream.read(), source.format, origin, options.encoding)
            return replace(_stored(cells, "frame", options, origin), notes=notes)
        if source.format in TYPED_READERS:
            refuse_sheet(options)
            form = cast(Form, source.format)
            return _stored(TYPED_READERS[source.format](source.stream.read()), form, options, origin)
        blocks: list[Block] = []
        # Each block has a fixed cost, and beside a large file's cells a larger one takes no room to speak of.
        size = path.stat().st_size // _MANY_BLOCKS if origin else 0
        if b"\n" not in source.stream.peek():  # That cost is for each column, so long lines get the largest blocks.
            size = _MAX_BLOCK_BYTES
        form, layout = store_text(source, options, blocks, min(max(size, sources.BLOCK_BYTES), _MAX_BLOCK_BYTES))
        return table_of(blocks, form, layout, options, origin)


def typed_batches(path: Path, options: ReadOptions) -> tuple[Form, Iterator[pl.DataFrame]] | None:
    """The rows of a query, or of an Arrow file on disk. A column's type may widen from one batch to the next."""
    if options.query is not None or isinstance(path, ServerPath) or (kind := sources.format_on_disk(path)) == "sqlite":
        from centroidal.tables.io.database import query_batches

        refuse_sheet(options)
        return "frame", query_batches(path, options.query)
    if kind == "arrow":
        from centroidal.tables.io.arrow import arrow_batches

        refuse_sheet(options)
        return "arrow", arrow_batches(path)
    return None


def vector_cells(rows: np.ndarray, options: ReadOptions) -> pl.DataFrame:
    refuse_sheet(options)
    floats = np.ascontiguousarray(rows, np.result_type(rows.dtype, np.float32))
    return pl.Series(options.vector_column or VECTOR_COLUMN, floats).to_frame()


def parquet_parts(path: Path, options: ReadOptions) -> list[Part] | None:
    """The parts of a path that stands for Parquet files on disk."""
    if sources.names_many(path):
        refuse_sheet(options)
        return None if shard_paths(path) else parts_of(path)
    # A pipe can be opened only once.
    if path == sources.STANDARD_INPUT or not os.path.isfile(path):
        return None
    with sources.opened(path) as source:
        if source.is_packed or (source.format != "parquet" and path.suffix.lower() != ".parquet"):
            return None
        refuse_sheet(options)
    return [Part.of(path)]


def refuse_sheet(options: ReadOptions) -> None:
    if options.sheet is not None:
        raise InputError(f"This is not a workbook, so it has no sheets. Leave out {option('sheet')}.")


def store_text(source: sources.Source, options: ReadOptions, store: BlockStore, n_bytes: int) -> tuple[Form, Layout]:
    """Store the data rows of a file whose cells are text, in blocks of about `n_bytes`."""
    if source.format not in TEXT_READERS:
        raise InputError(
            "SQLite is read only from its own file. SPSS, Stata and SAS, and any other binary table that is piped or"
            " packed, cannot be read in chunks. Unpack it, or save it as Parquet."
        )
    found = TEXT_READERS[source.format](source, options, store, n_bytes)
    if not len(store):
        raise InputError(NO_ROWS)
    return found


def _read_parquet(content: bytes) -> pl.DataFrame:
    part = Part.of(content)
    return part.read(part.schema)


def _read_arrow(content: bytes) -> pl.DataFrame:
    from centroidal.tables.io.arrow import arrow_batches  # PyArrow is slow to import.

    return _joined(arrow_batches(content))


def _joined(batches: Iterable[pl.DataFrame]) -> pl.DataFrame:
    return pl.concat(list(batches) or [pl.DataFrame()], how="vertical_relaxed")


def _read_npy(content: bytes) -> pl.DataFrame:
    with sources.reading_array():
        array = np.load(io.BytesIO(content), allow_pickle=False)
    del content
    return array_cells(array)


def _parse_workbook(source: sources.Source, options: ReadOptions, store: BlockStore, _: int) -> tuple[Form, Layout]:
    from centroidal.tables.io.workbook import sheet_grid  # Other formats need not wait for calamine to load.

    return "workbook", store_rows(sheet_grid(source.stream.read(), options, MAX_UNPACKED_BYTES), options, store)


def _parse_text(source: sources.Source, options: ReadOptions, store: BlockStore, n_bytes: int) -> tuple[Form, Layout]:
    refuse_sheet(options)
    text = TextBlocks(source.stream, options.encoding, n_bytes)
    first, blocks = with_head(iter(text))
    start = first.lstrip()[:1024]
    if start.startswith((b"<?xml", b"<!", b"<html", b"<table")):
        raise InputError("XML and HTML cannot be read. Save the table as CSV.")
    if is_json(start):
        layout = store_records(blocks, is_json_lines(first), store)
    else:
        layout = store_rows(split_cells(blocks, options.separator), options, store)
    layout.notes[:0] = text.notes(layout.names.values())
    return "json" if is_json(start) else "text", layout


# By kind of file. One whose cells have types is read in one piece, and one whose cells are text can be streamed.
TYPED_READERS: dict[sources.Format, Callable[[bytes], pl.DataFrame]] = {
    "parquet": _read_parquet,
    "arrow": _read_arrow,
    "array": _read_npy,
}
TEXT_READERS = {"workbook": _parse_workbook, "text": _parse_text}


def table_of(blocks: list[Block], form: Form, layout: Layout, options: ReadOptions, path: Path | None) -> Table:
    cells = PackedCells.joined([block.cells for block in blocks], layout.names)
    row_numbers = pl.concat([block.row_numbers for block in blocks])
    return Table(cells, row_numbers, form, options, path, layout.separator, layout.notes, layout.lines)


def _stored(cells: pl.DataFrame, form: Form, options: ReadOptions, path: Path | None = None) -> Table:
    check_width(cells.width)
    if cells.is_empty():
        raise InputError(NO_ROWS)
    return Table(StoredCells(cells), numbers_from(1, len(cells)), form, options, path, lines=line_counts(len(cells)))
