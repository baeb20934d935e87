"""Write a table's rows back as they came, with new columns after them."""

from pathlib import Path

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.files import atomic_write
from centroidal.tables.names import unused_name
from centroidal.tables.numbers import is_number
from centroidal.tables.table import Table

_BLOCK_CELLS = 2_000_000
# A sign before nothing but digits is passed over here, which spares most cells the full test for a number.
_FORMULA = r"^(?:[\t\r]|\s*[=@]|\s*[+-][ 0-9.,]*[^ 0-9.,])"


def added_name(table: Table, wanted: str) -> str:
    """`cluster`, or `cluster_2` if that is taken. Case is ignored, as it is in spreadsheets and SQL."""
    return unused_name(wanted, {name.casefold() for name in table.names})


def write_rows(table: Table, path: Path, labels: np.ndarray, distances: np.ndarray | None = None) -> None:
    """Write Parquet if `path` ends in .parquet, and CSV otherwise. Unlabelled rows get empty cells."""
    clusters = pl.Series(added_name(table, "cluster"), labels)
    added = [clusters.set(clusters < 0, None)]
    if distances is not None:
        added.append(pl.Series(added_name(table, "distance"), distances, nan_to_null=True))
    rows = table.cells.hstack(added)
    with atomic_write(path) as file:
        try:
            if path.suffix.lower() == ".parquet":
                rows.write_parquet(file)
                return
            header = _as_text(pl.Series(rows.columns))
            pl.DataFrame([header.to_list()], orient="row").write_csv(file, include_header=False)
            rows = pl.DataFrame({str(at): column for at, column in enumerate(rows)})
            for block in rows.iter_slices(max(1, _BLOCK_CELLS // rows.width)):
                pl.DataFrame([_as_text(column) for column in block]).write_csv(file, include_header=False)
        except pl.exceptions.PolarsError as error:
            raise InputError(f"Cannot write {path}: {error}. A name that ends in .parquet keeps any type.") from None


def _as_text(column: pl.Series) -> pl.Series:
    """Put an apostrophe before any text that a spreadsheet would run as a formula. Numbers stay as they are."""
    if column.dtype not in (pl.String, pl.Categorical, pl.Enum):
        return column
    column = column.cast(pl.String)
    suspects = column.str.contains(_FORMULA).arg_true()
    if len(suspects):
        text = column.gather(suspects).str.strip_chars()
        suspects = suspects.filter(~is_number(text) & ~text.str.contains("^-+$"))
        column = column.clone().scatter(suspects, "'" + column.gather(suspects))
    return column
