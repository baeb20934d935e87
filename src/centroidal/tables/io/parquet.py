"""One Parquet file, or the many of a folder or glob, as one table."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import Self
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


@dataclass(frozen=True, eq=False)
class Part:
    """A file's rows, not yet read. `keys` come from folders with names such as year=2024."""

    content: Path | bytes
    scan: pl.LazyFrame | None  # unless only PyArrow can read the file
    schema: pl.Schema
    n_rows: int
    keys: dict[str, str | None]
    column_bytes: int | None  # the most that a column takes in a row group, unless only Polars can read the file
    has_huge_pages: bool
    orders: tuple[tuple[str, pl.Enum], ...]  # of its ordered categories

    @classmethod
    def of(cls, content: Path | bytes, keys: dict[str, str | None] | None = None) -> Self:
        from centroidal.tables.io.parquet_arrow import read_footer  # PyArrow is slow to import.

        with _guarded(content):
            footer = read_footer(content)
            if footer.is_foreign:
                scan, schema, n_rows = None, pl.Schema(footer.types), footer.n_rows
            else:
                # An absolute path cannot be taken for a URL.
                source = content.absolute() if isinstance(content, Path) else content
                scan = pl.scan_parquet(source, glob=False, hive_partitioning=False, schema=footer.types or None)
                schema, n_rows = scan.collect_schema(), scan.select(pl.len()).collect().item()
            check_width(len(schema))
            keys = {name: value for name, value in (keys or {}).items() if name not in schema}
            return cls(content, scan, schema, n_rows, keys, footer.column_bytes, footer.has_huge_pages, footer.orders)

    def read(self, schema: pl.Schema) -> pl.DataFrame:
        """All rows, with the columns in the order and the types of `schema`."""
        with _guarded(self.content):
            frames = self._batches(list(self.schema), self.n_rows or 1) if self.scan is None else [self.scan.collect()]
            return self._conformed(pl.concat([self.schema.to_frame(), *frames]), schema)

    def bands(self, schema: pl.Schema, n_rows: int) -> Iterator[Iterator[pl.DataFrame]]:
        """For a few columns after another, all rows in batches of `n_rows`.

        A reader holds a page and a dictionary of every open column, which in a wide file would exceed any budget.
        """
        names, width = list(self.schema), max(1, _BAND_BYTES // (self.column_bytes or 1))

        def batches(band: list[str], keys: Iterable[str]) -> Iterator[pl.DataFrame]:
            own, done = pl.Schema({name: schema[name] for name in (*band, *keys)}), 0
            with _guarded(self.content):
                for batch in self._batches(band, n_rows):
                    done += len(batch)
                    yield self._conformed(batch, own)
                if done != self.n_rows:
                    raise InputError("The file changed while it was being read.")

        return (batches(names[at : at + width], () if at else self.keys) for at in range(0, len(names), width))

    def bytes_a_row(self, schema: pl.Schema) -> float:
        """In memory, judged by the first rows. Polars' estimate leaves out the view that each text cell has."""
        probes = map(next, self.bands(schema, _PROBE_ROWS))
        n_bytes = sum(probe.estimated_size() / len(probe) for probe in probes)
        return max(1.0, n_bytes + _VIEW_BYTES * schema.dtypes().count(pl.String()))

    def text_bytes_a_row(self, schema: pl.Schema) -> float:
        """Of the largest column of text, judged by the first rows."""
        probes = map(next, self.bands(schema, _PROBE_ROWS)) if pl.String() in schema.dtypes() else ()
        texts = (column for probe in probes for column in probe if column.dtype == pl.String)
        return max((column.estimated_size() / len(column) for column in texts), default=0)

    def _batches(self, names: list[str], n_rows: int) -> Iterator[pl.DataFrame]:
        from centroidal.tables.io.parquet_arrow import read_batches

        if self.column_bytes is None and (scan := self.scan) is not None:
            return (scan.slice(start, n_rows).collect() for start in range(0, self.n_rows, n_rows))
        return read_batches(self.content, names, n_rows)

    def _conformed(self, cells: pl.DataFrame, schema: pl.Schema) -> pl.DataFrame:
        keys = {name: pl.repeat(key, len(cells), dtype=pl.String, eager=True) for name, key in self.keys.items()}
        columns = cells.to_dict() | keys
        return pl.DataFrame({name: columns[name].cast(dtype) for name, dtype in schema.items()})


@contextmanager
def _guarded(content: Path | bytes) -> Iterator[None]:
    from pyarrow import ArrowException

    with blamed_on(content) if isinstance(content, Path) else nullcontext():
        try:
            yield
        except (pl.exceptions.PolarsError, pl.exceptions.PanicException, ArrowException, OSError) as error:
            if isinstance(error, OSError) and error.errno:  # PyArrow's, for a damaged page, has no number.
                raise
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
            raise InputError(f"Only one of {first.content!s} and {part.content!s} has the column {quoted(odd[0])}.")
        for name, dtype in own.items():
            if dtype != schema[name]:
                try:
                    pair = [pl.DataFrame(schema={"cell": either}) for either in (schema[name], dtype)]
                    schema[name] = pl.concat(pair, how="vertical_relaxed").dtypes[0]
                except pl.exceptions.PolarsError:
                    raise InputError(
                        f"{part.content!s}: Column {quoted(name)} is {dtype}, but {schema[name]} in earlier files."
                    ) from None
    schema.update(order for order in first.orders if all(order in part.orders for part in others))
    return schema
