"""How large a table is, without reading it. It errs where a text file's first rows are unlike the rest."""

import os
from dataclasses import dataclass
from itertools import chain

import numpy as np

from centroidal.tables.cells.storage import Block, PackedCells
from centroidal.tables.io import sources
from centroidal.tables.io.addresses import as_path
from centroidal.tables.io.json import is_json, is_json_lines, store_records
from centroidal.tables.io.parquet import common_schema
from centroidal.tables.io.reading import parquet_parts
from centroidal.tables.io.sources import PROBE_BYTES, mapped_array
from centroidal.tables.io.text.decoding import TextBlocks
from centroidal.tables.io.text.delimited import HEAD_ROWS, split_cells
from centroidal.tables.io.text.separators import find_separator
from centroidal.tables.io.vectors import VectorFiles
from centroidal.tables.parsing.options import ReadOptions

_VALUE_BYTES = 8
_VECTOR_COPIES = 4  # as read, joined into one array, ordered for the fit, and in the writer


@dataclass(frozen=True)
class Size:
    """`memory_bytes` is what a whole read holds: the cells, the row numbers and a typed value for each cell.

    `text_bytes` is the size of the largest column of text.
    """

    rows: int
    columns: int
    memory_bytes: int
    text_bytes: int = 0


def estimate_size(source: str | os.PathLike[str], options: ReadOptions | None = None) -> Size | None:
    """From the metadata of Parquet, Arrow or .npy, or from the first megabyte of text. None for any other input."""
    path, options = as_path(source), options or ReadOptions()
    if options.query is not None:
        return None
    if sources.format_on_disk(path) == "arrow":
        from centroidal.tables.io.arrow import arrow_extent

        with sources.blamed_on(path):
            return _size(*arrow_extent(path))
    if files := VectorFiles.of(path, options):
        return _size(len(files), 1, len(files) * files.row_bytes * _VECTOR_COPIES)
    if (parts := parquet_parts(path, options)) is not None:
        schema, rows = common_schema(parts), sum(part.n_rows for part in parts)
        largest = max(parts, key=lambda part: part.n_rows)
        copies = _VECTOR_COPIES if any(dtype.is_nested() for dtype in schema.dtypes()) else 1
        held = rows and rows * largest.bytes_a_row(schema) * copies
        return _size(rows, len(schema), held, rows and rows * largest.text_bytes_a_row(schema))
    if sources.is_array_file(path):
        with sources.blamed_on(path):
            array = np.atleast_1d(mapped_array(path))
        return Size(len(array), array.size // max(1, len(array)), 2 * array.nbytes)
    if path == sources.STANDARD_INPUT or (path.exists() and not path.is_file()):
        return None
    with sources.opened(path) as content:
        if content.format != "text":
            return None
        blocks = iter(TextBlocks(content.stream, options.encoding, PROBE_BYTES))
        text = next(blocks, b"")
        ahead = len(content.stream.peek())
        share = content.file.tell() / path.stat().st_size * PROBE_BYTES / (PROBE_BYTES + ahead) if ahead else 1.0
        store: list[Block] = []
        if not text.strip():
            return Size(0, 0, 0)
        if not is_json(text[:1024]):
            separator = options.separator or find_separator(text)
            n_head = min(HEAD_ROWS, text.count(b"\n") or 1)  # Of long rows, those at hand will do.
            grid = split_cells(iter([text]) if separator == " " else chain([text], blocks), separator, n_head)
            first = next(grid.blocks)
            rows, columns, packed = len(first), first.width, [PackedCells.of(first)]
        elif is_json_lines(text):
            columns = len(store_records([text], True, store).names)
            rows, packed = sum(len(numbers) for _, numbers in store), [cells for cells, _ in store]
        else:
            return None
    held, text_bytes = sum(cells.n_bytes for cells in packed), sum(cells.largest_column_bytes for cells in packed)
    return _size(round(rows / share), columns, held / share, text_bytes / share)


def _size(rows: int, columns: int, cell_bytes: float, text_bytes: float = 0) -> Size:
    return Size(rows, columns, round(cell_bytes) + _VALUE_BYTES * rows * (columns + 1), round(text_bytes))
