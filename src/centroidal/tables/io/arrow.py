"""Feather and Arrow files and streams, by PyArrow."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import polars as pl
import pyarrow as pa

from centroidal.errors import InputError
from centroidal.tables.cells.frames import arrow_cells
from centroidal.tables.cells.names import distinct_names
from centroidal.tables.cells.storage import check_width
from centroidal.tables.io.parquet_arrow import held_schema


def arrow_batches(content: Path | bytes) -> Iterator[pl.DataFrame]:
    """The batches that the file was written in."""
    with _blamed_on_file(), pa.OSFile(str(content)) if isinstance(content, Path) else pa.BufferReader(content) as file:
        is_stream = _is_stream(file)
        reader = pa.ipc.open_stream(file) if is_stream else pa.ipc.open_file(file)
        check_width(len(reader.schema))
        for batch in reader if is_stream else map(reader.get_batch, range(reader.num_record_batches)):
            batch.validate(full=True)  # Polars trusts the offsets that it is given.
            table = pa.Table.from_batches([batch.cast(held_schema(batch.schema))])
            yield arrow_cells(table.rename_columns(distinct_names(table.column_names)))


def arrow_extent(path: Path) -> tuple[int, int, int]:
    """About how many rows, columns and unpacked bytes there are, if all batches are like the first."""
    with _blamed_on_file(), pa.memory_map(str(path)) as file:
        if _is_stream(file):
            first = next(iter(pa.ipc.open_stream(file)), None)
            n_batches = file.size() / file.tell()
        else:
            reader = pa.ipc.open_file(file)
            n_batches = reader.num_record_batches
            first = reader.get_batch(0) if n_batches else None
        if first is None:
            return 0, 0, 0
        return round(n_batches * first.num_rows), first.num_columns, round(n_batches * first.get_total_buffer_size())


def _is_stream(file: pa.NativeFile) -> bool:
    start = file.read(6)
    file.seek(0)
    return bool(start != b"ARROW1")


@contextmanager
def _blamed_on_file() -> Iterator[None]:
    try:
        yield
    except (pa.ArrowException, OSError, UnicodeDecodeError, pl.exceptions.PolarsError) as error:
        raise InputError(f"The Arrow file is damaged, or has a type that cannot be read: {error}.") from None
