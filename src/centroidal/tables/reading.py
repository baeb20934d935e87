"""Open a file or a frame as a table. A file's first bytes tell its format, whatever it is called."""

import gzip
import io
import os
import re
import warnings
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError, InputTypeError
from centroidal.tables.delimited import Grid, check_width, decode, split_cells
from centroidal.tables.footer import count_footer, is_interruption
from centroidal.tables.header import find_top
from centroidal.tables.missing import PADDING
from centroidal.tables.names import distinct_names
from centroidal.tables.options import ReadOptions
from centroidal.tables.table import Form, Table
from centroidal.tables.wording import counted, listed, quoted

MAX_UNPACKED_BYTES = 2 * 1024**3


class TableWarning(UserWarning):
    """Something in a table was skipped, repaired or assumed."""


def read_table(path: str | os.PathLike[str], **options: Any) -> pl.DataFrame:
    """Read delimited or aligned text, Parquet or .npy as a typed frame.

    Skipped rows and unreadable cells are reported as `TableWarning`. An ambiguous column raises `InputError`, which
    names the option that settles it. The options are those of `ReadOptions`.
    """
    frame, notes = open_table(path, ReadOptions(**options)).typed()
    for note in notes:
        warnings.warn(note, TableWarning, stacklevel=2)
    return frame


def open_table(source: Any, options: ReadOptions | None = None) -> Table:
    """The table in a path, a Polars or pandas frame, or a NumPy array."""
    options = options or ReadOptions()
    if isinstance(source, Table):
        return source
    if isinstance(source, str | os.PathLike):
        path = Path(source)
        try:
            return replace(_open_file(path, options), path=path)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
        except OSError as error:
            raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    if isinstance(source, np.ndarray):
        return _stored(_array_cells(source), "array", options)
    if isinstance(source, pl.DataFrame):
        return _stored(source, "frame", options)
    if hasattr(source, "iloc") and hasattr(source, "columns"):
        return _stored(_pandas_cells(source), "frame", options)
    raise InputTypeError(f"Expected a path, a Polars or pandas frame, or an array, not {type(source).__name__}.")


def _open_file(path: Path, options: ReadOptions) -> Table:
    data = path.read_bytes()
    if data.startswith(b"\x1f\x8b"):
        data = _unpack(data)
    if data.startswith(b"PAR1") and (data.endswith(b"PAR1") or path.suffix.lower() == ".parquet"):
        try:
            return _stored(pl.read_parquet(data), "parquet", options)
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
            raise InputError(f"The Parquet file is damaged: {error}") from None
    if data.startswith(b"\x93NUMPY"):
        try:
            array = np.load(io.BytesIO(data), allow_pickle=False)
        except (ValueError, EOFError) as error:
            raise InputError(f"The array is damaged, or holds objects instead of numbers: {error}") from None
        del data
        return _stored(_array_cells(array), "array", options)
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise InputError("Workbooks and ZIP archives cannot be read. Save the table as CSV.")
    data = decode(data, options.encoding)
    if data[:100].lstrip().startswith((b'{"', b"{\n", b"[{", b"[\n", b"[[", b"<?xml", b"<!", b"<html")):
        raise InputError("JSON, XML and HTML cannot be read. Save the table as CSV.")
    grid = split_cells(data, options)
    del data
    return _table_in(grid, options)


def _unpack(data: bytes) -> bytes:
    unpacked = io.BytesIO()
    try:
        with gzip.open(io.BytesIO(data)) as packed:
            while block := packed.read(1 << 24):
                if unpacked.tell() + len(block) > MAX_UNPACKED_BYTES:
                    raise InputError(f"It unpacks to more than {MAX_UNPACKED_BYTES >> 30} GiB. Unpack it first.")
                unpacked.write(block)
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise InputError(f"The gzip file is damaged: {error}.") from None
    return unpacked.getvalue()


def _stored(cells: pl.DataFrame, form: Form, options: ReadOptions) -> Table:
    check_width(cells.width)
    if cells.is_empty():
        raise InputError("The table has no rows of data.")
    return Table(cells, pl.int_range(1, len(cells) + 1, eager=True), form, options)


def _array_cells(array: np.ndarray) -> pl.DataFrame:
    if array.dtype.names and array.ndim == 1:
        return pl.DataFrame({name: _array_cells(array[name]).to_series() for name in array.dtype.names})
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InputError(f"Expected numbers in rows and columns, not {array.dtype} of shape {array.shape}.")
    rows = array[:, None] if array.ndim == 1 else array
    check_width(rows.shape[1])
    if rows.dtype.kind == "f":
        dtype = np.dtype(np.float32 if rows.itemsize <= 4 else np.float64)
    else:
        dtype = np.dtype(np.uint8) if rows.dtype.kind == "b" else rows.dtype.newbyteorder("=")
    return pl.DataFrame({f"column_{at + 1}": np.ascontiguousarray(column, dtype) for at, column in enumerate(rows.T)})


def _pandas_cells(frame: Any) -> pl.DataFrame:
    """Polars' own conversion needs PyArrow for text and nullable columns."""
    columns = []
    for name, (_, column) in zip(distinct_names(map(str, frame.columns)), frame.items(), strict=True):
        if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biuf":
            columns.append(pl.Series(name, column.to_numpy()))
        else:
            columns.append(pl.Series(name, column.astype(object).where(column.notna(), None).tolist(), strict=False))
    return pl.DataFrame(columns)


def _table_in(grid: Grid, options: ReadOptions) -> Table:
    """Cut the data rows out of a grid, and name their columns."""
    top = find_top(grid, options.header_row)
    header = None if top.header is None else grid.head[top.header]
    row_numbers = pl.int_range(1, len(grid.cells) + 1, eager=True)
    has_content = ~_is_blank(grid.cells)
    is_data = has_content & (row_numbers > top.first_data)
    cells, numbers = _keep(grid.cells, is_data), row_numbers.filter(is_data)

    n_footer = count_footer(cells, numbers) if options.footer_rows is None else options.footer_rows
    cells, numbers = cells.head(max(0, len(cells) - n_footer)), numbers.head(max(0, len(cells) - n_footer))
    is_data = ~is_interruption(cells, header)
    cells, numbers = _keep(cells, is_data), numbers.filter(is_data)
    if cells.is_empty():
        raise InputError("The table has no rows of data.")

    notes = []
    skipped = row_numbers.filter(has_content).to_numpy()
    skipped = skipped[(skipped - 1 != top.header) & ~np.isin(skipped, numbers.to_numpy())]
    if len(skipped):
        shown = [f"{at} ({quoted(next(filter(None, grid.cells.row(at - 1))), 30)})" for at in skipped[:4].tolist()]
        rest = [""] * (len(skipped) - len(shown))
        notes.append(
            f"Skipped {counted(len(skipped), 'row')} of titles, units, totals or notes: {listed(shown + rest, 4)}."
        )
    if header is None and options.header_row is None:
        notes.append(
            "The first row is data, so the columns are called column_1 and so on. --header-row overrides that."
        )
    named = _name_columns(cells, numbers, header, grid)
    return Table(named, numbers, "text", options, separator=grid.separator, notes=notes)


def _keep(cells: pl.DataFrame, wanted: pl.Series) -> pl.DataFrame:
    """Filter rows, without a copy in the usual case that they lie together."""
    at = wanted.arg_true()
    return cells.slice(at[0], len(at)) if len(at) and at[-1] - at[0] + 1 == len(at) else cells.filter(wanted)


def _is_filled(column: pl.Series) -> pl.Series:
    return (column.str.strip_chars(PADDING + "\x1a") != "").fill_null(False)


def _is_blank(cells: pl.DataFrame) -> pl.Series:
    is_blank = pl.repeat(True, len(cells), eager=True)
    for column in cells:
        suspects = is_blank.arg_true()
        if suspects.is_empty():
            break
        is_blank = is_blank.scatter(suspects, ~_is_filled(column.gather(suspects)))
    return is_blank


def _name_columns(cells: pl.DataFrame, row_numbers: pl.Series, header: list[str] | None, grid: Grid) -> pl.DataFrame:
    lengths = [len(row) for row in grid.head if row]
    width = max(sorted(set(lengths)), key=lengths.count) if header is None else len(header)
    headings = [*(header or []), *[""] * cells.width]
    headings[0] = re.sub(r"^# (?!of )(?=\S)", "", headings[0])  # NumPy writes its header as a comment.
    kept = []
    for at, column in enumerate(cells):
        if headings[at].strip() or _is_filled(column.head(100)).any() or _is_filled(column).any():
            if at >= width:
                raise InputError(
                    f"Row {row_numbers[_is_filled(column).arg_true()[0]]} has more than the table's"
                    f" {counted(width, 'cell')}. Quote cells that hold {grid.separator!r} and give every column a"
                    " name, or set --separator or --header-row."
                )
            kept.append(at)
    names = distinct_names(headings[at] for at in kept)
    return pl.DataFrame([cells.to_series(at).alias(name) for at, name in zip(kept, names, strict=True)])
