"""The rows of a query on SQLite or PostgreSQL, in batches. The connection can only read."""

import re
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.names import distinct_names
from centroidal.tables.cells.storage import check_width
from centroidal.tables.io.addresses import ServerPath
from centroidal.wording import listed, option

_BATCH_CELLS = 1 << 18
_READS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_READ, sqlite3.SQLITE_FUNCTION, sqlite3.SQLITE_RECURSIVE)
_ONLY_READS = "The query must be one SELECT, which changes nothing."
_CONNECT_SECONDS = 10


def query_batches(path: Path, query: str | None) -> Iterator[pl.DataFrame]:
    """The batches have the same names. A column's type may widen from one to the next."""
    if isinstance(path, ServerPath):
        return _from_postgresql(path, _given(query, []))
    return _from_sqlite(path, query)


def _given(query: str | None, tables: list[str]) -> str:
    if query is None or not query.strip():
        known = f" Its tables are: {listed(tables, 20)}." if tables else ""
        example = option("query", f"SELECT * FROM {tables[0] if tables else 'customers'}")
        raise InputError(f"This is a database. Say which rows to read, as with {example}.{known}")
    return query


def _from_sqlite(path: Path, query: str | None) -> Iterator[pl.DataFrame]:
    if not path.is_file():
        raise InputError(f"There is no such file. {option('query')} needs an SQLite file or the URL of a database.")
    try:
        with closing(sqlite3.connect(f"{path.absolute().as_uri()}?mode=ro", uri=True)) as connection:
            tables = connection.execute("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')").fetchall()
            # A connection that cannot write its own file could still attach or make another.
            connection.set_authorizer(lambda action, *_: sqlite3.SQLITE_OK if action in _READS else sqlite3.SQLITE_DENY)
            cursor = connection.execute(_given(query, [name for (name,) in tables]))
            if cursor.description is None:
                raise InputError(_ONLY_READS)
            names = distinct_names(column[0] for column in cursor.description)
            check_width(len(names))
            while rows := cursor.fetchmany(_BATCH_CELLS // len(names)):
                yield pl.DataFrame(dict(zip(names, map(_sqlite_column, zip(*rows, strict=True)), strict=True)))
    except sqlite3.Error as error:
        name = getattr(error, "sqlite_errorname", None)
        if name == "SQLITE_NOTADB":
            raise InputError(f"This is no SQLite database. Leave out {option('query')}.") from None
        is_refused = name == "SQLITE_AUTH" or isinstance(error, sqlite3.ProgrammingError)
        raise InputError(f"The query failed: {str(error).rstrip('.')}. {_ONLY_READS * is_refused}".strip()) from None


def _sqlite_column(values: Sequence[Any]) -> pl.Series:
    """Any cell may have any type. A mixture becomes text, which is then typed as in a CSV."""
    kinds = set(map(type, values)) - {type(None)}
    if kinds <= {int, float}:
        return pl.Series(values, dtype=pl.Float64 if float in kinds else pl.Int64 if kinds else pl.Null)
    if kinds != {str}:
        values = [None if own is None else own.hex() if type(own) is bytes else str(own) for own in values]
    return pl.Series(values, dtype=pl.String)


def _from_postgresql(path: ServerPath, query: str) -> Iterator[pl.DataFrame]:
    try:
        from adbc_driver_postgresql import dbapi
    except ImportError:
        raise InputError("Reading from PostgreSQL needs its driver. Install centroidal[postgresql].") from None
    from pyarrow import ArrowException

    # As a subquery it can only be a SELECT. The driver prepares it, which refuses a second statement.
    rows = "(" + query.strip().rstrip(";") + "\n) AS rows"
    url = path.url
    if "connect_timeout=" not in url:
        url += f"{'&' if '?' in url else '?'}connect_timeout={_CONNECT_SECONDS}"
    doing = "Cannot connect"
    try:
        with dbapi.connect(url) as connection, connection.cursor() as cursor:  # Nothing is ever committed.
            doing = "The query failed"
            cursor.execute("SET TRANSACTION READ ONLY")
            cursor.execute(f"SELECT * FROM {rows} LIMIT 0")
            fields = list(cursor.fetch_arrow_table().schema)
            check_width(len(fields))
            names, aliases = distinct_names(own.name for own in fields), [f"c{at}" for at in range(len(fields))]
            cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(16 * _BATCH_CELLS)})
            selected = ", ".join(f"{_readable(*own)} AS {own[0]}" for own in zip(aliases, fields, strict=True))
            cursor.execute(f"SELECT {selected} FROM {rows}({', '.join(aliases)})")
            for batch in cursor.fetch_record_batch():
                columns = zip(names, pl.DataFrame(batch), fields, strict=True)
                yield pl.DataFrame({name: _exact(own) if _is_decimal(field) else own for name, own, field in columns})
    except (dbapi.Error, ArrowException, OSError) as error:
        raise InputError(f"{doing}: {_reason(str(error), path.passwords)}") from None


def _is_decimal(field: Any) -> bool:
    return getattr(field.type, "type_name", None) == "numeric"


def _readable(alias: str, field: Any) -> str:
    """Types that Polars lacks, such as uuid, are taken as PostgreSQL prints them."""
    from pyarrow import types

    own = field.type
    if types.is_interval(own):
        return f"extract(epoch FROM {alias})::float8"
    is_vector = types.is_list(own) and types.is_floating(own.value_type)
    return alias if types.is_primitive(own) or types.is_string(own) or is_vector else f"{alias}::text"


def _exact(decimals: pl.Series) -> pl.Series:
    """Whole numbers stay exact, as they may be IDs: in text, if they are very long."""
    if not decimals.str.contains("^-?[0-9]+$").all():
        return decimals.cast(pl.Float64)
    whole = decimals.cast(pl.Int64, strict=False)
    return whole if whole.count() == decimals.count() else decimals


def _reason(message: str, passwords: list[str]) -> str:
    """The server's own words, without the driver's around them."""
    if "URI" in message or "percent-encoded" in message:  # It would quote the URL.
        return "A setting in the URL is unknown, or holds a character that must be written with %."
    for password in sorted(passwords, key=len, reverse=True):
        message = message.replace(password, "***")
    reason = re.split(r"\b(?:ERROR|FATAL): +|Failed to connect: ", message)[-1].splitlines()[0].rstrip(".")
    is_refused = re.search("read-only|multiple commands|data-modifying|^syntax error", reason)
    return f"{reason}. {_ONLY_READS}" if is_refused else f"{reason}."
