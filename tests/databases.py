"""Running a model's SQL on a frame, in each database that the tests have."""

import sqlite3
from contextlib import closing

import duckdb
import polars as pl
from adbc_driver_postgresql import dbapi


def run_in(dialect, query, frame, table, url=None):
    """The query's columns by name, once the frame is stored as `table`."""
    stored, marks = quoted(table), ", ".join("?" * frame.width)
    if dialect == "duckdb":
        with duckdb.connect() as database:
            database.register("given", frame.to_arrow())
            database.execute(f"CREATE TABLE {stored} AS SELECT * FROM given")
            return columns_of(database.execute(query))
    if dialect == "sqlite":
        frame = pl.DataFrame([own.cast(pl.String) if own.dtype.is_temporal() else own for own in frame])
        with closing(sqlite3.connect(":memory:")) as database:
            database.execute(f"CREATE TABLE {stored} ({', '.join(map(quoted, frame.columns))})")
            database.executemany(f"INSERT INTO {stored} VALUES ({marks})", frame.rows())
            return columns_of(database.execute(query))
    frame = pl.DataFrame([own.cast(pl.String) if own.dtype == pl.Time else own for own in frame])
    with dbapi.connect(url) as database, database.cursor() as cursor:  # Nothing is committed.
        cursor.adbc_ingest(table, frame.to_arrow())
        cursor.execute(query)
        return columns_of(cursor)


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def columns_of(cursor):
    return dict(
        zip([own[0] for own in cursor.description], map(list, zip(*cursor.fetchall(), strict=True)), strict=True)
    )
