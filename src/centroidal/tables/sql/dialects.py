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
    n_bytes: str = "OCTET_LENGTH(x)"
    translated: str = "TRANSLATE(x, olds, news)"


# SQLite has no TRANSLATE. A letter that is not listed is found at the end of both lists.
_LETTER_BY_LETTER = """(
    WITH RECURSIVE _ct_letters(n, done) AS (
        SELECT 1, '' UNION ALL
        SELECT n + 1, done || SUBSTR(news || SUBSTR(x, n, 1), INSTR(olds || SUBSTR(x, n, 1), SUBSTR(x, n, 1)), 1)
        FROM _ct_letters WHERE n <= LENGTH(x)
    )
    SELECT done FROM _ct_letters WHERE n > LENGTH(x)
)"""

DIALECTS = {
    "duckdb": Dialect("DuckDB", "EPOCH(CAST(x AS TIMESTAMP)) / 864e2", joins_lists=True, n_bytes="STRLEN(x)"),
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
        n_bytes="LENGTH(CAST(x AS BLOB))",
        translated=_LETTER_BY_LETTER,
    ),
    "bigquery": Dialect(
        "BigQuery",
        "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 864e8",
        max_bytes=1_024_000,
        number="CAST(x AS FLOAT64)",
        clock="CAST(CAST(x AS TIME) AS STRING)",
        n_bytes="BYTE_LENGTH(x)",
    ),
    "snowflake": Dialect(
        "Snowflake", "DATE_PART(EPOCH_MICROSECOND, CAST(x AS TIMESTAMP_NTZ)) / 864e8", max_bytes=10**6
    ),
    "spark": Dialect("Spark", "UNIX_MICROS(CAST(x AS TIMESTAMP)) / 864e8", clock="CAST(x AS STRING)"),
}
