"""The cells of NumPy arrays and pandas frames."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names
from centroidal.tables.cells.storage import check_width


@dataclass(frozen=True, eq=False)
class ArrayCells:
    """Numbers in rows and columns, left in their array until columns are asked for."""

    array: np.ndarray

    @property
    def names(self) -> list[str]:
        return list(_numbered(self.array.shape[1]))

    def column(self, name: str) -> pl.Series:
        return array_cells(self.array[:, _numbered(self.array.shape[1])[name]]).to_series().alias("cell")

    def whole(self) -> pl.DataFrame:
        return array_cells(self.array)

    def blocks(self) -> Iterator[pl.DataFrame]:
        yield self.whole()


@cache
def _numbered(width: int) -> dict[str, int]:
    return {f"column_{at + 1}": at for at in range(width)}


def array_cells(array: np.ndarray) -> pl.DataFrame:
    if array.dtype.names and array.ndim == 1:
        labels, columns = zip(*_fields(array, ""), strict=True)
        return pl.DataFrame(dict(zip(distinct_names(labels), columns, strict=True)))
    if array.ndim not in (1, 2) or array.dtype.kind not in "biuf":
        raise InputError(f"Expected numbers in rows and columns, not {array.dtype} of shape {array.shape}.")
    rows = array[:, None] if array.ndim == 1 else array
    check_width(rows.shape[1])
    if rows.dtype.kind == "f":
        dtype = np.dtype(np.float32 if rows.itemsize <= 4 else np.float64)
    else:
        dtype = np.dtype(np.uint8) if rows.dtype.kind == "b" else rows.dtype.newbyteorder("=")
    return pl.DataFrame(
        {name: np.ascontiguousarray(rows[:, at], dtype) for name, at in _numbered(rows.shape[1]).items()}
    )


def _fields(array: np.ndarray, name: str) -> Iterator[tuple[str, pl.Series]]:
    """A field of three numbers gives `name_1` to `name_3`, and a nested one gives `name.inner`."""
    if array.ndim > 1:
        check_width(width := math.prod(array.shape[1:]))
        for at, column in enumerate(array.reshape(len(array), width).T, 1):
            yield from _fields(column, f"{name}_{at}")
    elif array.dtype.names:
        for inner in array.dtype.names:
            yield from _fields(array[inner], f"{name}.{inner}" if name else inner)
    elif array.dtype.kind in "US":
        text = np.strings.decode(array, "utf-8", "backslashreplace") if array.dtype.kind == "S" else array
        yield name, pl.Series(text.tolist(), dtype=pl.String)
    elif array.dtype.kind == "M":
        yield name, pl.Series(array.astype("datetime64[us]"))
    else:
        yield name, array_cells(array).to_series()


def pandas_cells(frame: Any) -> pl.DataFrame:
    """The columns, after those levels of the index that have a name or hold more than row numbers.

    Polars' own conversion refuses a column of mixed objects.
    """
    check_width(frame.shape[1])
    levels = [frame.index.get_level_values(at) for at in range(frame.index.nlevels)]
    labelled = [
        ("index" if level.name is None else level.name, level.to_series())
        for level in levels
        if (level.dtype.kind not in "iu" if level.name is None else level.name not in list(frame.columns))
    ]
    # Columns keep their names, and an index of the same name gives way.
    columns = [*frame.items(), *labelled]
    names = distinct_names(
        " ".join(map(str, label)) if isinstance(label, tuple) else str(label) for label, _ in columns
    )
    cells = [_pandas_column(column).alias(name) for name, (_, column) in zip(names, columns, strict=True)]
    return pl.DataFrame(cells[frame.shape[1] :] + cells[: frame.shape[1]])


def arrow_cells(table: Any) -> pl.DataFrame:
    """Polars' own conversion forgets the order of an ordered dictionary."""
    cells = pl.DataFrame(table)
    for name, column in zip(cells.columns, getattr(table, "columns", ()), strict=False):
        if getattr(getattr(column, "type", None), "ordered", False) and cells[name].dtype == pl.Categorical:
            levels = (level for chunk in getattr(column, "chunks", [column]) for level in chunk.dictionary.to_pylist())
            cells = cells.with_columns(
                cells[name].cast(pl.Enum([level for level in dict.fromkeys(levels) if level is not None]))
            )
    return cells


def _pandas_column(column: Any) -> pl.Series:
    dtype = column.dtype
    if dtype.name == "category":
        levels, codes = _pandas_column(dtype.categories.to_series()), pl.Series(column.cat.codes.to_numpy(np.int64))
        names = levels.cast(pl.String)
        kind = pl.Enum(names.drop_nulls().unique(maintain_order=True)) if dtype.ordered else pl.Categorical()
        return names.gather(codes.set(codes < 0, None)).cast(kind)
    if dtype.name.startswith("period"):
        return _pandas_column(column.dt.start_time)
    if dtype.kind == "M" and dtype.name.startswith("datetime64"):
        return pl.Series((column.dt.tz_convert(None) if column.dt.tz else column).to_numpy("datetime64[us]"))
    if dtype.kind == "m":
        return pl.Series(column.dt.total_seconds().to_numpy(float, na_value=np.nan), nan_to_null=True)
    if dtype.kind in "biuf":
        if isinstance(dtype, np.dtype):
            return array_cells(column.to_numpy()).to_series() if dtype.kind != "b" else pl.Series(column.to_numpy())
        plain = getattr(dtype, "numpy_dtype", np.dtype(float))
        values = pl.Series(column.to_numpy(plain, na_value=plain.type(0)))
        return values.set(pl.Series(column.isna().to_numpy(bool)), None)
    if (lists := _pandas_lists(column)) is not None:
        return lists
    # Objects may be anything, and mixed. As text, they are typed as a file's cells are.
    present = zip(column.tolist(), column.notna().tolist(), strict=True)
    return pl.Series([str(value) if is_present else None for value, is_present in present], dtype=pl.String)


def _pandas_lists(column: Any) -> pl.Series | None:
    """Lists or arrays of numbers, which as text would be cut short."""
    if column.dtype != object:
        return pl.Series(column) if "list<" in column.dtype.name else None
    if not isinstance(next(iter(column.dropna()), None), list | tuple | np.ndarray):
        return None
    import pyarrow as pa  # It is slow to import.

    try:
        return pl.Series(pa.array(column, from_pandas=True))
    except pa.ArrowException:  # of several types
        cells = zip(column, column.notna(), strict=True)
        return pl.Series([str(np.array(own, object).tolist()) if has else None for own, has in cells], dtype=pl.String)
