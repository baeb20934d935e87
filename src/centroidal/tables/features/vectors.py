"""Columns whose cells are vectors, such as embeddings. Their numbers share one space, so they are used as they are."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.table import Table
from centroidal.tables.features.base import Feature, Spelling
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.parsing.columns import SAMPLE, Column, Note, is_nearly_all
from centroidal.tables.sampling import picked
from centroidal.wording import listed, option, quoted

_MIN_FLOATS, _MIN_WHOLE = 2, 8  # in a list that is taken for a vector unasked. A few whole numbers are codes.
_LONG = 32  # Floats in so long a list are meant as a vector, even if other rows have other lengths.
_WRITTEN = r'^\s*\[\s*"?[-+]?(?:[0-9.]|(?i:nan|inf|null)).*\]\s*$'
_BLOCK_CELLS = 1 << 20
_SINGLE = (pl.Float16, pl.Float32, pl.Int8, pl.UInt8, pl.Int16, pl.UInt16)  # all of whose values float32 holds


@dataclass(frozen=True)
class VectorFeature(Feature):
    """`fill` is the mean vector, and `spread` the mean squared distance from it."""

    encoding: ClassVar[str] = "vector"

    fill: list[float]
    spread: float

    @classmethod
    def learn(
        cls, name: str, values: pl.Series, weights: np.ndarray | None, options: ColumnOptions, spelling: Spelling
    ) -> Self:
        if options.transforms.get(name, "auto") not in ("auto", "none"):
            raise InputError(
                f"Column {quoted(name)} holds vectors, which are used as they are. Leave it out of"
                f" {option('transforms')}. To compare their directions only, give {option('metric', 'cosine')}."
            )
        some = np.flatnonzero(values.is_not_null().to_numpy() & (True if weights is None else weights > 0))
        some = some[:: -(-len(some) * width_of(values) // _BLOCK_CELLS)]
        rows, shares = values[some].to_numpy().astype(np.float64), None if weights is None else weights[some]
        with np.errstate(over="ignore", invalid="ignore"):  # The fit refuses values that are so large.
            mean = np.average(rows, axis=0, weights=shares)
            spread = np.average(np.square(rows - mean).sum(axis=1), weights=shares)
        return cls(name, mean.tolist(), float(spread))

    def encode(self, values: pl.Series) -> np.ndarray:
        return values.to_numpy().T if values.count() else np.full((self.width, len(values)), np.nan)

    def watched(self, values: pl.Series) -> None:
        return None

    def decode(self, coordinates: np.ndarray) -> dict[str, list[Any]]:
        return {self.name: coordinates.tolist()}

    @property
    def coordinate_names(self) -> list[str]:
        return [f"{self.name}_{at + 1}" for at in range(self.width)]

    @property
    def width(self) -> int:
        return len(self.fill)

    @property
    def treatment(self) -> str:
        return f"vectors of {self.width:,} numbers, unscaled"

    @property
    def variance(self) -> float:
        return self.spread

    @property
    def mean(self) -> np.ndarray:
        return np.array(self.fill)[:, None]


def width_of(vectors: pl.Series) -> int:
    assert isinstance(vectors.dtype, pl.Array)
    return vectors.dtype.size


def holds_vectors(table: Table, name: str, column: Column) -> bool:
    if column.kind != "other":
        return False
    cells = column.values[column.values.is_not_null().arg_true().head(SAMPLE)]
    if (lists := _as_lists(cells)) is None or (width := _usual_length(lengths := lists.list.len())) == 0:
        return False
    if cells.dtype == pl.Array:
        return True
    numbers = lists.explode()
    is_whole = not (numbers % 1 > 0).any() if cells.dtype == pl.String else not numbers.dtype.is_float()
    if width >= _LONG and not is_whole:
        return True
    least = _MIN_WHOLE if is_whole else _MIN_FLOATS
    return width >= least and is_nearly_all(int((lengths == width).sum()), int((lengths > 0).sum()))


def read_vectors(table: Table, name: str, column: Column, like: Any) -> Column:
    """Arrays of one length. Missing are empty lists, a few of another length, and those that are not finite."""
    if column.kind == "empty":
        return column
    cells = column.values if column.kind == "other" else table.cells_of(name)
    if cells.dtype == pl.Array and _holds_numbers(cells):
        lists, lengths = cells, cells.arr.len()
    elif (found := _as_lists(cells)) is not None:
        lists, lengths = found, found.list.len()
    else:
        return column
    lengths = lengths.fill_null(0)
    if not (lengths > 0).any():
        return Column("empty", lists)
    width = like.get("width") or _usual_length(lengths)
    is_usual, is_odd = lengths == width, (lengths != width) & (lengths > 0)
    n_usual, n_odd = int(is_usual.sum()), int(is_odd.sum())
    if not (n_usual if "width" in like else is_nearly_all(n_usual, n_usual + n_odd)):
        at = is_odd.arg_true()[0]
        raise InputError(
            f"Column {quoted(name)} should hold vectors of {width:,} numbers, but row {table.row_numbers[at]} has"
            f" {lengths[at]:,}. Vectors of different lengths cannot be compared: make them all with one model."
        )
    dtype = pl.Array(pl.Float32 if lists.dtype.inner in _SINGLE else pl.Float64, width)  # type: ignore[attr-defined]
    vectors = (lists if is_usual.all() else _without(lists, ~is_usual)).cast(dtype)
    blocks = (vectors[at : at + step] for step in [max(1, _BLOCK_CELLS // width)] for at in range(0, len(cells), step))
    is_broken = is_usual & pl.Series(np.concatenate([~np.isfinite(own.to_numpy()).all(axis=1) for own in blocks]))
    faults = {
        f"lists of another length than {width:,}": is_odd,
        "vectors with NaN, infinite or missing numbers": is_broken,
        "cells that are no lists": cells.is_not_null() & lists.is_null(),
    }
    notes = [
        Note(name, f" has {fault}: took {{cells}} as missing, starting in row {{row}}.", len(rows), rows[0])
        for fault, where in faults.items()
        if len(rows := table.row_numbers.filter(where))
    ]
    if is_broken.sum() == n_usual and "width" not in like:
        raise InputError(
            f"Every vector of column {quoted(name)} has NaN, infinite or missing numbers. Fill them first."
        )
    vectors = _without(vectors, is_broken) if is_broken.any() else vectors
    return Column("vector", vectors, notes, spelling={"kind": "vector", "width": width})


def _without(cells: pl.Series, where: pl.Series) -> pl.Series:
    return cells.gather(pl.int_range(len(cells), eager=True).set(where, None))


def _usual_length(lengths: pl.Series) -> int:
    return int(lengths.filter(lengths > 0).mode().max() or 0)  # type: ignore[arg-type]


def _holds_numbers(cells: pl.Series) -> bool:
    return isinstance(cells.dtype, pl.List | pl.Array) and cells.dtype.inner.is_numeric()


def _as_lists(cells: pl.Series) -> pl.Series | None:
    """Lists of numbers, also from text such as [0.1, 0.2], which is how JSON and pgvector write them."""
    if _holds_numbers(cells):
        return cells.arr.to_list() if cells.dtype == pl.Array else cells
    if cells.dtype != pl.String or not (is_list := cells.str.contains(_WRITTEN)).any():
        return None
    is_list = is_list.fill_null(False)
    if not is_nearly_all(int(is_list.sum()), int((cells != "[]").sum())):
        return None
    numbers = pl.element().str.strip_chars(' "').cast(pl.Float64, strict=False)
    text = cells.set(~is_list, None).str.strip_chars("[] \t")
    lists = pl.concat(text[at : at + SAMPLE].str.split(",").list.eval(numbers) for at in range(0, len(text), SAMPLE))
    return lists.zip_with(cells.ne_missing("[]"), pl.Series([[]], dtype=lists.dtype))


def complete_vectors(chunks: Iterable[Table], name: str) -> Iterator[np.ndarray]:
    """Of each chunk of a table, a column of vectors as an array. Every row must have one."""
    spelling: dict[str, Any] = {}
    for chunk in chunks:
        column = read_vectors(chunk, name, chunk.column(name), spelling)
        if column.kind != "vector" or column.values.has_nulls():
            at = column.values.is_null().arg_true()[0] if column.kind == "vector" else 0
            raise InputError(
                f"Row {chunk.row_numbers[at]} has no complete vector in column {quoted(name)}. Remove such rows, or use"
                f" a fit without {option('bare', True)}, which leaves them unlabelled."
            )
        spelling = column.spelling
        yield column.values.to_numpy()


def only_vector_column(table: Table, options: ColumnOptions) -> str:
    head, options = picked(table, np.arange(min(SAMPLE, table.n_rows))), options.spelled_as(table.names)
    others = (name for name in table.names if name not in options.ignore)
    names = list(options.columns or (name for name in others if holds_vectors(head, name, head.column(name))))
    if not names:
        raise InputError(
            f"The table has no column of vectors, and the model of a fit with {option('bare', True)} does not say how"
            " to prepare a table. Fit the table without it."
        )
    if len(names) > 1:
        raise InputError(f"Choose one column of vectors with {option('columns')}, not {listed([*map(quoted, names)])}.")
    return names[0]
