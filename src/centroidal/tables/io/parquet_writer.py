"""Parquet written a row group at a time, by PyArrow.

Polars' own sink queues a dozen groups or more while the disk is busy, and offers no way to bound that.
"""

from collections.abc import Iterable, Iterator
from itertools import chain
from typing import BinaryIO

import polars as pl
from polars.io.plugins import register_io_source

# The footer is held to the end, with a record for each column of each group. So short blocks are gathered.
_ENOUGH_ROWS, _ENOUGH_BYTES = 1 << 16, 64 << 20


def write_parquet(file: BinaryIO, blocks: Iterable[pl.DataFrame]) -> None:
    """Write one or more blocks of the same types."""
    import pyarrow as pa  # It is slow to import.
    from pyarrow.parquet import ParquetWriter

    first = next(blocks := iter(blocks))
    groups = _row_groups(chain([first], blocks))
    try:
        schema = first.clear().to_arrow().schema
    except pa.ArrowInvalid:  # Arrow has no integers of 128 bits.
        return register_io_source(lambda *_: groups, schema=first.schema).sink_parquet(file)
    # Floats seldom repeat, and finding that out would take most of the time.
    repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
    try:
        with ParquetWriter(file, schema, use_dictionary=repeating, memory_pool=pa.system_memory_pool()) as writer:
            for group in groups:
                writer.write_table(group.to_arrow())
                del group  # before the next is gathered
    except pa.ArrowException as error:
        raise pl.exceptions.ComputeError(str(error)) from None


def _row_groups(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
    waiting: list[pl.DataFrame] = []
    n_rows, n_bytes = 0, 0.0
    for block in blocks:
        waiting.append(block)
        n_rows, n_bytes = n_rows + len(block), n_bytes + block.estimated_size()
        if n_rows >= _ENOUGH_ROWS or n_bytes >= _ENOUGH_BYTES:
            yield pl.concat(waiting, rechunk=False)
            waiting, n_rows, n_bytes = [], 0, 0.0
    if waiting:
        yield pl.concat(waiting, rechunk=False)
