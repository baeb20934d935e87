"""Write a table's rows back as they came, with new columns after them."""

import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.files import atomic_write
from centroidal.tables.cells.names import unused_name
from centroidal.tables.cells.table import Table
from centroidal.tables.parsing.numbers import is_number

MAX_ARRAY_CELLS = 10**8

_TEXT = (pl.String, pl.Categorical, pl.Enum)
# A sign before nothing but digits is passed over here, which spares most cells the full test for a number.
_FORMULA = r"^(?:[\t\r]|\s*[=@]|\s*[+-][ 0-9.,]*[^ 0-9.,])"


def result_columns(names: Sequence[str]) -> set[str]:
    """The columns that an earlier `fit` or `predict` added."""
    stems = [re.sub(r"_\d+$", "", name) for name in names]
    found = {name for name, stem in zip(names, stems, strict=True) if stem in ("cluster", "previous_cluster")}
    for at in range(len(names)):
        if stems[at : at + 3] == ["cluster", "distance", "unusual"]:
            found.update(names[at : at + 3])
        if stems[at].startswith("probability") and at and names[at - 1] in found:
            found.add(names[at])
    return found


def added_name(names: Sequence[str], wanted: str) -> str:
    """`cluster`, or `cluster_2` if that is taken. Case is ignored, as it is in spreadsheets and SQL."""
    return unused_name(wanted, {name.casefold() for name in names})


def label_column(name: str, labels: np.ndarray) -> pl.Series:
    """Rows in no cluster get empty cells."""
    column = pl.Series(name, labels)
    return column.set(column < 0, None)


def with_results(cells: pl.DataFrame, results: pl.DataFrame) -> pl.DataFrame:
    return cells.hstack([column.alias(added_name(cells.columns, column.name)) for column in results])


def write_rows(table: Table, path: Path, results: pl.DataFrame) -> None:
    """`results` has a row for each of the table's."""
    write_blocks(path, blocks_with(table, results))


def blocks_with(table: Table, results: pl.DataFrame) -> Iterator[pl.DataFrame]:
    """The cells and the results of a table, or of a chunk of it.

    Of a large array only the rows' numbers are given, as its text would take many gigabytes.
    """
    is_large = table.form == "array" and table.lines["data"] * len(table.names) > MAX_ARRAY_CELLS
    done = 0
    for cells in [pl.DataFrame({"row": table.row_numbers})] if is_large else table.blocks():
        yield with_results(cells, results.slice(done, len(cells)))
        done += len(cells)


def write_blocks(path: Path, blocks: Iterable[pl.DataFrame], is_streamed: bool = False) -> None:
    """Write Parquet if `path` ends in .parquet, and CSV otherwise. If `blocks` raises, nothing is written.

    Parquet is gathered first, unless it `is_streamed`.
    """
    with atomic_write(path) as file:
        try:
            if path.suffix.lower() == ".parquet":
                if is_streamed:
                    from centroidal.tables.io.row_groups import write_row_groups  # PyArrow is slow to import.

                    write_row_groups(file, blocks)
                else:
                    pl.concat(blocks, rechunk=False).write_parquet(file)
                return
            for at, block in enumerate(blocks):
                if at == 0:
                    header = _as_text(pl.Series(block.columns))
                    pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
                _without_formulas(block).write_csv(file, include_header=False)
        except pl.exceptions.PolarsError as error:
            remedy = "" if path.suffix.lower() == ".parquet" else " A name that ends in .parquet keeps any type."
            raise InputError(f"Cannot write {path}: {error}.{remedy}") from None


def _without_formulas(block: pl.DataFrame) -> pl.DataFrame:
    # Numbered, since Polars takes some names for patterns. One query searches all columns at once.
    block = pl.DataFrame({str(at): column for at, column in enumerate(block)})
    text = [name for name, dtype in block.schema.items() if dtype in _TEXT]
    found = block.select(pl.col(text).cast(pl.String).str.contains(_FORMULA).any())
    return block.with_columns(_as_text(block[column.name]) for column in found if column.item())


def _as_text(column: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula. Numbers stay as they are."""
    column = column.cast(pl.String)
    suspects = column.str.contains(_FORMULA).arg_true()
    if len(suspects):
        text = column.gather(suspects).str.strip_chars()
        suspects = suspects.filter(~is_number(text) & ~text.str.contains("^-+$"))
        column = column.clone().scatter(suspects, "'" + column.gather(suspects))
    return column
