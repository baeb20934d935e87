"""Parquet through PyArrow, which reads a page at a time, and knows the types that Polars misreads or refuses."""

import io
import re
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetFile

_MAX_DECIMAL_DIGITS = 38
_BUFFER_BYTES = 1 << 16


class Footer(NamedTuple):
    types: dict[str, pl.DataType]  # to ask of Polars, if its own choice is wrong
    is_foreign: bool = False  # whether only PyArrow can read the file
    n_rows: int = 0
    column_bytes: int | None = None
    has_huge_pages: bool = False
    orders: tuple[tuple[str, pl.Enum], ...] = ()  # of the ordered categories, which Polars reads as unordered


def _open(content: Path | bytes) -> ParquetFile:
    return ParquetFile(
        pa.OSFile(str(content)) if isinstance(content, Path) else io.BytesIO(content),
        coerce_int96_timestamp_unit="us",  # Counted in nanoseconds, Spark's timestamps would end in 2262.
        arrow_extensions_enabled=False,
        # By default a column's whole row group is fetched for any of its rows.
        pre_buffer=False,
        buffer_size=_BUFFER_BYTES,
    )


def read_footer(content: Path | bytes) -> Footer:
    try:
        file = _open(content)
    except (pa.ArrowException, OSError):  # Polars reads 128-bit integers, and says what else is wrong.
        return Footer({})
    with file:
        stored, footer = file.schema_arrow, file.metadata
        held, leaves = held_schema(stored), range(footer.num_columns)
        has_int96 = any(file.schema.column(at).physical_type == "INT96" for at in leaves)
        is_foreign = held != stored
        # Polars follows the types that Arrow's writers note down.
        is_misread = is_foreign or (has_int96 and b"ARROW:schema" not in (footer.metadata or {}))
        groups = map(footer.row_group, range(footer.num_row_groups))
        return Footer(
            dict(pl.DataFrame(held.empty_table()).schema) if is_misread else {},
            is_foreign,
            footer.num_rows,
            max((group.column(at).total_uncompressed_size for group in groups for at in leaves), default=0),
            # A footer does not give the pages' sizes. This writer puts hundreds of megabytes in one.
            has_huge_pages=footer.created_by.startswith("fastparquet"),
            orders=tuple((own.name, order) for own in stored if (order := _order_of(file, own))),
        )


def _order_of(file: ParquetFile, field: pa.Field) -> pl.Enum | None:
    """The levels of an ordered category of words, if the whole column has the same."""
    own = field.type
    if not pa.types.is_dictionary(own) or not own.ordered or own.value_type not in (pa.string(), pa.large_string()):
        return None
    batches = file.iter_batches(columns=[field.name], use_threads=False)
    levels = (batch.column(0).dictionary for batch in batches)
    first = next(levels, None)
    return pl.Enum(first.to_pylist()) if first and all(first.equals(other) for other in levels) else None


def read_batches(content: Path | bytes, names: list[str], n_rows: int) -> Iterator[pl.DataFrame]:
    """Batches of exactly `n_rows`, and then the rest. PyArrow's own may end with a row group."""
    with _open(content) as file:
        waiting = None
        for batch in file.iter_batches(n_rows, columns=names, use_threads=False):
            rows = pl.DataFrame(batch.cast(held_schema(batch.schema)))
            waiting = rows if waiting is None else waiting.vstack(rows)
            if len(waiting) >= n_rows:
                yield waiting.head(n_rows)
                waiting = waiting.slice(n_rows) if len(waiting) > n_rows else None
        if waiting is not None:
            yield waiting
    pa.default_memory_pool().release_unused()


def held_schema(schema: pa.Schema) -> pa.Schema:
    """With the types that Polars can hold."""
    return pa.schema(map(_held_field, schema))


def _held_field(field: pa.Field) -> pa.Field:
    """A zone such as +05:30 becomes UTC, with the same instants. A very wide decimal becomes its digits."""
    own = field.type
    if pa.types.is_timestamp(own) and re.fullmatch(r"[+-][0-9]{2}:?(?!00)[0-9]{2}", own.tz or ""):
        return field.with_type(pa.timestamp(own.unit, "UTC"))
    if pa.types.is_decimal256(own):
        fits = own.precision <= _MAX_DECIMAL_DIGITS
        return field.with_type(pa.decimal128(own.precision, own.scale) if fits else pa.string())
    if pa.types.is_struct(own):
        return field.with_type(pa.struct(map(_held_field, own)))
    if pa.types.is_list(own) or pa.types.is_large_list(own):
        return field.with_type((pa.list_ if pa.types.is_list(own) else pa.large_list)(_held_field(own.value_field)))
    return field
