"""Write a table's rows back as they came, with new columns after them."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from typing import BinaryIO

import numpy as np
import polars as pl
from polars.io.plugins import register_io_source

from centroidal.errors import InputError
from centroidal.files import atomic_write, check_ending
from centroidal.tables.cells.names import unused_name
from centroidal.tables.cells.table import Table
from centroidal.tables.io.xlsx import write_xlsx
from centroidal.tables.parsing.numbers import is_number

Writer = Callable[[BinaryIO, Iterable[pl.DataFrame]], None]

MAX_ARRAY_CELLS = 10**8
NOISE_NAME = "no segment"

_TEXT = (pl.String, pl.Categorical, pl.Enum)
# A sign before nothing but digits is passed over here, which spares most cells the full test for a number.
_FORMULA = r"^(?:[\t\r]|\s*[=@]|\s*[+-][ 0-9.,]*[^ 0-9.,])"
# The footer is held to the end, with a record for each column of each group. So short blocks are gathered.
_ENOUGH_ROWS, _ENOUGH_BYTES = 1 << 16, 64 << 20


def result_columns(names: Sequence[str]) -> set[str]:
    """The columns that an earlier `fit` or `predict` added."""
    stems = [re.sub(r"_\d+$", "", name) for name in names]
    found = {name for name, stem in zip(names, stems, strict=True) if stem in ("cluster", "previous_cluster")}
    for at in range(len(names)):
        if stems[at : at + 2] == ["cluster", "cluster_name"]:
            found.add(names[at + 1])
        if stems[at + 1 : at + 3] == ["distance", "unusual"] and names[at] in found:
            found.update(names[at : at + 3])
        if stems[at].startswith("probability") and at and names[at - 1] in found:
            found.add(names[at])
    return found


def added_name(names: Sequence[str], wanted: str) -> str:
    """`cluster`, or `cluster_2` if that is taken. Case is ignored, as it is in spreadsheets and SQL."""
    return unused_name(wanted, {name.casefold() for name in names})


def name_column(clusters: pl.Series, names: Sequence[str]) -> pl.Series:
    """The name of each cluster. Noise, which is -1, takes the last."""
    return pl.Series("cluster_name", [*names, NOISE_NAME]).gather(clusters)


def label_column(name: str, labels: np.ndarray) -> pl.Series:
    """Rows in no cluster get empty cells."""
    column = pl.Series(name, labels)
    return column.set(column < 0, None)


def numbered_rows(labels: np.ndarray) -> pl.DataFrame:
    return pl.DataFrame({"row": np.arange(1, len(labels) + 1), "cluster": labels})


def blocks_with(table: Table, results: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The cells and the results of a table, or of a chunk of it.

    Of vector files and large arrays only the rows' numbers are given, as their text would be huge, and of no use.
    """
    is_large = table.form == "array" and (
        table.lines["data"] * len(table.names) > MAX_ARRAY_CELLS or table.cells_of(table.names[0]).dtype == pl.Array
    )
    done = 0
    for cells in [pl.DataFrame({"row": table.row_numbers})] if is_large else table.blocks():
        added = results.slice(done, len(cells))
        yield cells.hstack([column.alias(added_name(cells.columns, column.name)) for column in added])
        done += len(cells)


def write_blocks(path: Path, blocks: Iterable[pl.DataFrame]) -> None:
    """Write in the format that the path's suffix names. If `blocks` raises, nothing is written."""
    write = writer_for(path)
    with atomic_write(path) as file:
        try:
            write(file, blocks)
        except pl.exceptions.PolarsError as error:
            remedy = "" if write is write_parquet else " A name that ends in .parquet keeps any type."
            raise InputError(f"Cannot write {path}: {error}.{remedy}") from None


def writer_for(path: Path) -> Writer:
    """A suffix that has no writer gets CSV, unless it promises another format."""
    check_ending(path, "rows", list(WRITERS))
    return WRITERS.get(path.suffix.lower(), _write_csv)


def _write_csv(file: BinaryIO, blocks: Iterable[pl.DataFrame]) -> None:
    for at, block in enumerate(blocks):
        if at == 0:
            header = _as_text(pl.Series(block.columns))
            pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
        _without_formulas(block).write_csv(file, include_header=False)


def _without_formulas(block: pl.DataFrame) -> pl.DataFrame:
    # Numbered, since Polars takes some names for patterns. All text is searched at once, as one column.
    block = block.clone()
    block.columns = [str(at) for at in range(block.width)]
    text = [column for column in block if column.dtype in _TEXT]
    if not text or not len(block):
        return block
    cells = pl.concat([column if column.dtype == pl.String else column.cast(pl.String) for column in text])
    suspects = np.unique(cells.rechunk().str.contains(_FORMULA).arg_true().to_numpy() // len(block))
    return block.with_columns(_as_text(text[at]) for at in suspects)


def _as_text(column: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula. Numbers stay as they are."""
    column = column.cast(pl.String)
    suspects = column.str.contains(_FORMULA).arg_true()
    if len(suspects):
        text = column.gather(suspects).str.strip_chars()
        suspects = suspects.filter(~is_number(text) & ~text.str.contains("^-+$"))
        column = column.clone().scatter(suspects, "'" + column.gather(suspects))
    return column


def unguarded(block: pl.DataFrame) -> pl.DataFrame:
    """The cells of a CSV file that was written here, without the apostrophes that `_as_text` gave them."""

    def bare(column: pl.Series) -> pl.Series:
        rest = column.str.strip_prefix("'")
        return rest.zip_with(rest.str.contains(_FORMULA).fill_null(False), column)

    return pl.DataFrame([bare(column) if column.dtype == pl.String else column for column in block])


def write_parquet(file: BinaryIO, blocks: Iterable[pl.DataFrame]) -> None:
    """Write one or more blocks of the same types, a row group at a time, by PyArrow.

    Polars' own sink queues a dozen groups or more while the disk is busy, and offers no way to bound that.
    """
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


WRITERS: dict[str, Writer] = {".csv": _write_csv, ".parquet": write_parquet, ".xlsx": write_xlsx}
