"""Parquet types that Polars misreads or refuses, and what PyArrow makes of them instead."""

import io
import re
from pathlib import Path

import polars as pl
import pyarrow as pa
from pyarrow.parquet import ParquetFile

_MAX_DECIMAL_DIGITS = 38


def opened(content: Path | bytes) -> ParquetFile:
    # Counted in nanoseconds, Spark's INT96 timestamps would end in 2262.
    source = pa.OSFile(str(content)) if isinstance(content, Path) else io.BytesIO(content)
    return ParquetFile(source, coerce_int96_timestamp_unit="us")


def survey(content: Path | bytes) -> tuple[dict[str, pl.DataType], bool, int]:
    """The types to ask of Polars if its own choice is wrong, whether only PyArrow can read the file, and its rows."""
    try:
        file = opened(content)
    except (pa.ArrowException, OSError):  # Polars reads 128-bit integers, and says what else is wrong.
        return {}, False, 0
    with file:
        stored = file.schema_arrow
        held = _held(stored)
        has_int96 = any(file.schema.column(at).physical_type == "INT96" for at in range(file.metadata.num_columns))
        is_foreign = held != stored
        types = dict(pl.DataFrame(held.empty_table()).schema) if is_foreign or has_int96 else {}
        # Polars follows the types that Arrow's writers note down.
        is_noted = b"ARROW:schema" in (file.metadata.metadata or {})
        return types if is_foreign or not is_noted else {}, is_foreign, file.metadata.num_rows


def read_rows(content: Path | bytes, names: list[str], start: int, n_rows: int) -> pl.DataFrame:
    with opened(content) as file:
        groups, first, skipped = [], 0, 0
        for at in range(file.num_row_groups):
            length = file.metadata.row_group(at).num_rows
            if first + length <= start:
                skipped += length
            elif first < start + n_rows:
                groups.append(at)
            first += length
        rows = file.read_row_groups(groups, names).slice(start - skipped, n_rows)
    return pl.DataFrame(rows.cast(_held(rows.schema)))


def _held(schema: pa.Schema) -> pa.Schema:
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
