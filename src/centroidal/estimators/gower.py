"""Mixed columns, prepared for Gower's distance (1971): the mean difference over the columns that both rows have.

Numbers differ by a share of their column's range, and categories by 0 or 1. A far outlier stretches the range, and so
mutes its column.
"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np

from centroidal.disclosure import MIN_SHARE, is_identifier, may_name
from centroidal.errors import InputError, InputTypeError
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.checks import LARGEST_VALUE, as_matrix

WITHHELD = "(withheld)"
_UNSEEN, UNMATCHED = -1.0, -2.0  # the code of a new category, and one that no row has
_EPOCH = datetime(1970, 1, 1)


class Column(NamedTuple):
    name: Any
    cells: np.ndarray
    is_category: bool  # by its type


@dataclass(frozen=True)
class Scale:
    """How one column becomes floats: by its `levels` if it holds categories, or else by its range."""

    levels: list[Any] | None = None
    low: float = 0.0
    span: float = 1.0

    @classmethod
    def of(cls, column: Column, is_category: bool, counted: np.ndarray | slice) -> Self:
        column, is_category = column._replace(cells=column.cells[counted]), is_category or column.is_category
        if is_category or _parsed(column).cells.dtype.kind not in "biuf":
            values = set(_plain_values(column).values()) - {None}
            if is_category or (values and all(isinstance(value, str) for value in values)):
                return cls(sorted(values, key=lambda value: (isinstance(value, str), value)))
        numbers = _numbers(column)
        numbers = numbers[~np.isnan(numbers)]
        if not len(numbers):
            return cls([])
        return cls(None, float(numbers.min()), float(np.ptp(numbers)) or 1.0)

    def apply(self, column: Column) -> np.ndarray:
        if self.levels is None:
            with np.errstate(over="ignore"):
                return (_numbers(column) - self.low) / self.span
        codes = {level: float(code) for code, level in enumerate(self.levels)} | {None: np.nan}
        by_cell = {cell: codes.get(value, _UNSEEN) for cell, value in _plain_values(column).items()}
        return np.array([by_cell.get(cell, np.nan) for cell in column.cells.tolist()])

    def plain(self, column: Column, rows: np.ndarray) -> list[Any]:
        """Some cells as numbers, text and None."""
        column = column._replace(cells=column.cells[rows])
        return [_plain(cell) for cell in (_numbers(column) if self.levels is None else column.cells).tolist()]

    def narrowed(self, kept: list[Any]) -> Self:
        """With only these levels. To them, all others are alike."""
        if self.levels is None:
            return self
        return replace(self, levels=[level for level in dict.fromkeys([*self.levels, WITHHELD]) if level in kept])

    def are_rare(self, codes: np.ndarray, counted: np.ndarray) -> np.ndarray:
        """Which of the `codes` stand for a category that may be one person: an address, or rare in `counted`."""
        if self.levels is None:
            return np.zeros(len(codes), np.bool_)
        rows = np.bincount(counted[counted >= 0].astype(np.intp), minlength=len(self.levels))
        is_named = may_name(self.levels, rows) & (rows >= MIN_SHARE * len(counted)) & ~is_identifier(self.levels)
        return np.isin(codes, np.flatnonzero((rows > 0) & ~is_named))


def columns_of(X: Any) -> list[Column]:
    """The columns of a pandas or Polars frame, or of an array or list of rows."""
    if all(hasattr(X, name) for name in ("__len__", "columns", "dtypes")):
        as_matrix(np.empty((min(len(X), 1), len(X.columns))))  # refuses an empty frame
        series = [X.iloc[:, at] for at in range(X.shape[1])] if hasattr(X, "iloc") else X.get_columns()
        return [Column(one.name, _cells(one), str(one.dtype).lower().startswith(("categ", "enum"))) for one in series]
    array = np.array(X, dtype=object) if isinstance(X, list | tuple) else np.asarray(X)
    if array.dtype.kind not in "OUS" or array.ndim != 2 or not array.size:
        array = as_matrix(X)
    return [Column(at, _cells(cells), False) for at, cells in enumerate(array.T)]


def listed(categorical: Any) -> list[Any]:
    return (
        list(categorical) if isinstance(categorical, Iterable) and not isinstance(categorical, str) else [categorical]
    )


def scales_of(columns: list[Column], categorical: Any, weights: np.ndarray | None) -> list[Scale]:
    """`categorical` names, numbers or masks the columns that hold categories although they look like numbers."""
    named = [] if categorical is None else listed(categorical)
    if len(named) == len(columns) and all(isinstance(flag, bool | np.bool_) for flag in named):
        named = np.flatnonzero(named).tolist()
    places = {at: at for at in range(len(columns))} | {column.name: at for at, column in enumerate(columns)}
    for name in named:
        if isinstance(name, bool | np.bool_) or not isinstance(name, str | Integral) or name not in places:
            raise InputError(
                f"categorical has {name!r}, which is no column of X. Give names, or positions below {len(columns)}."
            )
    chosen, counted = {places[name] for name in named}, slice(None) if weights is None else weights > 0
    return [Scale.of(column, at in chosen, counted) for at, column in enumerate(columns)]


def prepared(columns: list[Column], scales: list[Scale]) -> np.ndarray:
    values = np.column_stack([scale.apply(column) for column, scale in zip(columns, scales, strict=True)])
    if (is_blank := np.isnan(values).all(axis=1)).any():
        raise InputError(f"X at row {is_blank.argmax()} has no value, so it has no distance. Leave such rows out.")
    return read_only(values)


def _cells(series: Any) -> np.ndarray:
    cells = np.asarray(series)
    if cells.ndim != 1:
        raise InputTypeError(f"X's column {series.name!r} holds lists or records. Give each value its own column.")
    if cells.dtype.kind in "mM":
        since = cells - np.datetime64(0, "s") if cells.dtype.kind == "M" else cells
        return since / np.timedelta64(1, "s")
    return cells


def _parsed(column: Column) -> Column:
    """NumPy makes text of the numbers in an array of mixed rows."""
    if column.cells.dtype.kind in "US":
        with suppress(ValueError):
            return column._replace(cells=column.cells.astype(np.float64))
    return column


def _plain(cell: Any) -> Any:
    """A cell as a number, text, or None if it is missing. Dates become seconds."""
    if isinstance(cell, str):
        return str(cell)
    if cell is None or type(cell).__name__ in ("NAType", "NaTType"):
        return None
    if isinstance(cell, np.datetime64 | np.timedelta64):
        return _plain(_cells(np.array([cell]))[0])
    if isinstance(cell, Integral | np.bool_):
        return int(cell)
    if isinstance(cell, Real | Decimal):
        return None if cell != cell else float(cell)
    if isinstance(cell, date):
        moment = cell if isinstance(cell, datetime) else datetime.combine(cell, time())
        return (moment - _EPOCH.replace(tzinfo=moment.tzinfo and UTC)).total_seconds()
    if isinstance(cell, time):
        return _plain(datetime.combine(_EPOCH, cell))
    return cell.total_seconds() if isinstance(cell, timedelta) else str(cell)


def _plain_values(column: Column) -> dict[Any, Any]:
    """Each distinct cell, and its plain value."""
    try:
        values = {cell: _plain(cell) for cell in set(column.cells.tolist())}
    except TypeError as error:
        raise InputTypeError(
            f"X's column {column.name!r} holds lists or records ({error}). Each argument must be a string or a number."
        ) from None
    if any(isinstance(value, float) and np.isinf(value) for value in values.values()):
        raise InputError(f"X's column {column.name!r} holds infinity. Make such values missing.")
    return values


def _numbers(column: Column) -> np.ndarray:
    cells: Any = _parsed(column).cells
    if cells.dtype.kind not in "biuf":
        values = _plain_values(column)
        if texts := [value for value in values.values() if isinstance(value, str)]:
            raise InputError(
                f"X's column {column.name!r} should hold numbers, but has the text {max(texts)[:40]!r}. Make that a "
                "number or a missing value, or fit with the column named in `categorical`."
            )
        cells = [values.get(cell) for cell in cells.tolist()]
    numbers = np.array(cells, np.float64)
    if (is_beyond := np.abs(numbers) > LARGEST_VALUE).any():
        raise InputError(
            f"X's column {column.name!r} holds {numbers[is_beyond][0]:g}, beyond the limit of {LARGEST_VALUE:g}. "
            "Rescale it, or make such values missing."
        )
    return numbers
