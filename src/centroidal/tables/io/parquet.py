"""One Parquet file, or the many of a folder or glob, as one table."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from functools import partial
from math import ceil
from pathlib import Path
from typing import NamedTuple, Self
from urllib.parse import unquote

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.storage import check_width
from centroidal.tables.io.sources import blamed_on, input_files
from centroidal.wording import quoted

_NO_VALUE = "__HIVE_DEFAULT_PARTITION__"
_VERSIONED = {
    "_delta_log": ("a Delta Lake", "as polars.scan_delta(folder).sink_parquet(file) does"),
    "metadata/*.metadata.json": ("an Iceberg", "as polars.scan_iceberg(table).sink_parquet(file) does"),
    ".hoodie": ("a Hudi", "from a snapshot query"),
}
_PROBE_ROWS, _VIEW_BYTES = 1000, 16
_BAND_BYTES = 16 << 20


class RowGroup(NamedTuple):
    """The sizes are in bytes, as encoded but not compressed."""

    n_rows: int
    n_bytes: int
    largest_column: int


@dataclass(frozen=True, eq=False)
class Part:
    """A file's rows, not yet read. `keys` come from folders with names such as year=2024."""

    path: Path | None
    fetch: Callable[[list[str], int, int], pl.DataFrame]  # these columns, from a row, for so many rows
    schema: pl.Schema
    n_rows: int
    keys: dict[str, str | None]

    @classmethod
    def of(cls, content: Path | bytes, keys: dict[str, str | None] | None = None) -> Self:
        from centroidal.tables.io.parquet_types import read_rows, survey  # PyArrow is slow to import.

        path = content if isinstance(content, Path) else None
        with _guarded(path):
            types, is_foreign, n_rows = survey(content)
            if is_foreign:
                fetch, schema = partial(read_rows, content), pl.Schema(types)
            else:
                # An absolute path cannot be taken for a URL.
                source = path.absolute() if path else content
                scan = pl.scan_parquet(source, glob=False, hive_partitioning=False, schema=types or None)
                schema, n_rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
                fetch = partial(_scanned, scan, {name: at for at, name in enumerate(schema)})
            check_width(len(schema))
            keys = {name: value for name, value in (keys or {}).items() if name not in schema}
            return cls(path, fetch, schema, n_rows, keys)

    def read(self, schema: pl.Schema, start: int = 0, length: int | None = None) -> pl.DataFrame:
        """The columns that `schema` names, in its order and types."""
        n_rows = self.n_rows - start if length is None else min(length, self.n_rows - start)
        names = [name for name in self.schema if name in schema]
        with _guarded(self.path):
            columns = self.fetch(names, start, n_rows).to_dict() if names else {}
            if any(len(column) != n_rows for column in columns.values()):
                raise InputError("The file changed while it was being read.")
            columns |= {name: pl.repeat(key, n_rows, dtype=pl.String, eager=True) for name, key in self.keys.items()}
            return pl.DataFrame({name: columns[name].cast(dtype) for name, dtype in schema.items()})

    def bands(self, schema: pl.Schema, n_bytes: float, start: int, length: int) -> Iterator[pl.DataFrame]:
        """Rows that lie in row groups of `n_bytes`, a few columns at a time."""
        columns = list(schema.items())
        count = min(len(columns), max(1, ceil(n_bytes / _BAND_BYTES)))
        return (self.read(pl.Schema(columns[at::count]), start, length) for at in range(count))

    def read_in_bands(self, schema: pl.Schema, n_bytes: float, start: int, length: int) -> pl.DataFrame:
        return side_by_side(self.bands(schema, n_bytes, start, length), schema)

    def row_groups(self) -> list[RowGroup]:
        """Polars does not tell them. PyArrow does, unless the file has 128-bit integers: then the list is empty."""
        import pyarrow as pa  # It is slow to import.
        from pyarrow.parquet import read_metadata

        with _guarded(self.path), open(str(self.path), "rb") as file:
            try:
                footer = read_metadata(file)
            except pa.ArrowException:
                return []
        return [
            RowGroup(
                group.num_rows,
                group.total_byte_size,
                max(group.column(at).total_uncompressed_size for at in range(group.num_columns)),
            )
            for group in map(footer.row_group, range(footer.num_row_groups))
        ]

    def bytes_a_row(self, schema: pl.Schema) -> float:
        """In memory, judged by the first rows. Polars' estimate leaves out the view that each text cell has."""
        is_large = self.path is not None and self.path.stat().st_size > _BAND_BYTES
        n_bytes = max((group.n_bytes for group in self.row_groups()), default=0) if is_large else 0
        probe = self.read_in_bands(schema, n_bytes, 0, _PROBE_ROWS)
        return max(1.0, probe.estimated_size() / len(probe) + _VIEW_BYTES * schema.dtypes().count(pl.String()))


def _scanned(scan: pl.LazyFrame, places: dict[str, int], names: list[str], start: int, n_rows: int) -> pl.DataFrame:
    # By place, as Polars takes some names for patterns.
    return scan.select(pl.nth([places[name] for name in names])).slice(start, n_rows).collect()


def side_by_side(bands: Iterable[pl.DataFrame], schema: pl.Schema) -> pl.DataFrame:
    columns = {column.name: column for band in bands for column in band}
    return pl.DataFrame({name: columns[name] for name in schema})


@contextmanager
def _guarded(path: Path | None) -> Iterator[None]:
    from pyarrow import ArrowException

    with blamed_on(path) if path else nullcontext():
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ArrowException) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"The Parquet file is damaged, or is not Parquet: {reason}") from None


def parts_of(source: Path) -> list[Part]:
    """The files of a folder or glob. In a folder, those with another format's ending are passed over."""
    files = input_files(source)
    _refuse_versioned({folder for file in files for folder in file.absolute().parents})
    if source.is_dir():
        files = [file for file in files if file.suffix.lower() in (".parquet", ".parq", ".pq", "")]
    if not files:
        raise InputError(f"{source} holds or matches no Parquet files. Other formats are read a file at a time.")
    fixed = next(folder for folder in (source, *source.parents) if folder.is_dir())
    return [Part.of(file, _keys(file.relative_to(fixed))) for file in files]


def _refuse_versioned(folders: set[Path]) -> None:
    """Such a table keeps the files of deleted and replaced rows, and only its log tells which are live."""
    for folder in sorted(folders):
        for mark, (kind, remedy) in _VERSIONED.items():
            if any(folder.glob(mark)):
                raise InputError(
                    f"{folder} is {kind} table, whose files also hold deleted and replaced rows. Save its live rows as"
                    f" plain Parquet first, {remedy}."
                )


def _keys(file: Path) -> dict[str, str | None]:
    pairs = [folder.split("=", 1) for folder in file.parent.parts if "=" in folder[1:]]
    return {unquote(name): None if value == _NO_VALUE else unquote(value) for name, value in pairs}


def common_schema(parts: list[Part]) -> pl.Schema:
    """The types that hold every part's cells. Parts may order their columns differently, but must have the same."""
    first, *others = [part for part in parts if part.n_rows] or parts[:1]
    schema = pl.Schema({**first.schema, **dict.fromkeys(first.keys, pl.String())})
    for part in others:
        own = {**part.schema, **dict.fromkeys(part.keys, pl.String())}
        if odd := sorted(own.keys() ^ schema.keys()):
            raise InputError(f"Only one of {first.path} and {part.path} has the column {quoted(odd[0])}.")
        for name, dtype in own.items():
            if dtype != schema[name]:
                try:
                    pair = [pl.DataFrame(schema={"cell": either}) for either in (schema[name], dtype)]
                    schema[name] = pl.concat(pair, how="vertical_relaxed").dtypes[0]
                except pl.exceptions.PolarsError:
                    raise InputError(
                        f"{part.path}: Column {quoted(name)} is {dtype}, but {schema[name]} in earlier files."
                    ) from None
    return schema
