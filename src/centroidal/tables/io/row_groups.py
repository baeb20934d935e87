"""Parquet written a row group at a time, by PyArrow.

Polars' own sink queues a dozen groups or more while the disk is busy, and offers no way to bound that.
"""

from collections.abc import Iterable, Iterator
from typing import BinaryIO

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetWriter

# The footer is held to the end, with a record for each column of each group. So short blocks are gathered.
_ENOUGH_ROWS, _ENOUGH_BYTES = 1 << 16, 64 << 20


def write_row_groups(file: BinaryIO, blocks: Iterable[pl.DataFrame]) -> None:
    """Write one or more blocks of the same types."""
    groups = map(_as_arrow, _gathered(blocks))
    try:
        group = next(groups)
        schema = group.schema
        # Floats seldom repeat, and finding that out would take most of the time.
        repeating = [field.name for field in schema if not pa.types.is_floating(field.type)]
        with ParquetWriter(file, schema, use_dictionary=repeating, memory_pool=pa.system_memory_pool()) as writer:
            while group is not None:
                writer.write_table(group)
                del group  # before the next is gathered
                group = next(groups, None)
    except pa.ArrowException as error:
        raise pl.exceptions.ComputeError(str(error)) from None


def _as_arrow(group: pl.DataFrame) -> pa.Table:
    """Arrow has no integers of 128 bits, so those become text."""
    too_wide = [name for name, dtype in group.schema.items() if dtype in (pl.Int128, pl.UInt128)]
    columns = group.to_dict()
    return pl.DataFrame(columns | {name: columns[name].alias("cell").cast(pl.String) for name in too_wide}).to_arrow()


def _gathered(blocks: Iterable[pl.DataFrame]) -> Iterator[pl.DataFrame]:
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
