"""What differs between databases, beyond what SQLGlot translates. Each template is of a column `x`."""

from typing import NamedTuple


class Dialect(NamedTuple):
    """`max_columns` is the most that one step of a query may have, and `max_bytes` the longest query."""

    title: str
    days: str  # since 1970, with their fraction
    carries_rows: bool = True  # whether it can say "every column but these"
    joins_lists: bool = False  # whether each IN becomes a join, of which hundreds take minutes
    max_columns: int = 10_000
    max_bytes: int = 2**24
    number: str = "CAST(x AS DOUBLE)"
    month: str = "EXTRACT(MONTH FROM CAST(x AS TIMESTAMP))"
    clock: str = "CAST(CAST(x AS TIME) AS VARCHAR)"  # as hh:mm:ss
    failure: str = "CAST(x AS INT)"  # null if the text is null, and otherwise an error that quotes it


DIALECTS = {
    "duckdb": Dialect("DuckDB", "EPOCH(CAST(x AS TIMESTAMP)) / 864e2", joins_lists=True),
    "postgres": Dialect(
        "PostgreSQL",
        "DATE_PART('epoch', CAST(x AS TIMESTAMP)) / 864e2",
        carries_rows=False,
        max_columns=1664,
        number="CAST(x AS DOUBLE PRECISION)",
    ),
    "sqlite": Dialect(
        "SQLite",
        "JULIANDAY(x) - 2440587.5",
        carries_rows=False,
        max_columns=2000,
        number="CASE WHEN CAST(x AS REAL) = x THEN CAST(x AS REAL) END",  # A cast alone makes 0 of any word.
        month="CAST(STRFTIME('%m', x) AS REAL)",
        clock="TIME(x)",
        failure="JSON_TYPE('{}', x)",
    ),
    "bigquery": Dialect(
        "BigQuery",
        "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 864e8",
        max_bytes=1_024_000,
        number="CAST(x AS FLOAT64)",
        clock="CAST(CAST(x AS TIME) AS STRING)",
    ),
    "snowflake": Dialect(
        "Snowflake", "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ)) / 864e8", max_bytes=10**6
    ),
    "spark": Dialect("Spark", "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 864e8", clock="CAST(x AS STRING)"),
}
