"""The SELECT that prepares and labels a table's rows inside a database."""

from collections.abc import Sequence
from datetime import date

from centroidal.errors import InputError
from centroidal.tables.io.writing import NOISE_NAME, added_name
from centroidal.tables.sql.query import Query
from centroidal.workflows.sql.coordinates import coordinates
from centroidal.workflows.sql.labels import label
from centroidal.workflows.table.model import Model

MAX_TERMS = 50_000  # clusters times coordinates


def select_labels(
    model: Model,
    columns: Sequence[str],
    names: Sequence[str],
    table: str | Sequence[str],
    dialect: str,
    as_of: date | str | None,
) -> str:
    """`columns` are all those of the fit's table, and `names` those of the clusters."""
    query, width = Query(table, dialect), model.preparation.width
    k = len(getattr(model.clusters, "parts", model.clusters).centers)
    if k * width > MAX_TERMS:
        raise InputError(
            f"The query would have a term for each of {k:,} clusters and {width:,} coordinates, and the limit is"
            f" {MAX_TERMS:,} terms. Fit fewer columns or clusters, or label the rows with predict."
        )
    query.check_width(max(width, k, len(columns) + 2))
    row, has_value = coordinates(query, model, as_of)
    number = query.of("CASE WHEN x = 1 THEN n END", x=has_value, n=label(query, model.clusters, row))
    added = [added_name(columns, own) for own in ("cluster", "cluster_name")]
    return query.select(number, added, dict(enumerate(names)) | {-1: NOISE_NAME}, len(columns))
