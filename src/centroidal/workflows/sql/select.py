"""The SELECT that prepares and labels a table's rows inside a database."""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date

from centroidal.errors import InputError
from centroidal.tables.io.writing import NOISE_NAME, added_name
from centroidal.tables.sql.query import Query
from centroidal.tables.transactions.in_sql import sum_up_in
from centroidal.wording import option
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
    summed: bool,
    insist: bool,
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
    if model.recipe and not summed:
        wanted = {own for name, seen in model.baselines.items() for own in (name, *seen.spelling.get("partners", ()))}
        sum_up_in(query, model.recipe, wanted, as_of, insist)
        model = _without_placeholders(model)
    elif insist or (summed and not model.recipe):
        raise InputError(
            f"{option('insist' if insist else 'summed', True)} is for a query that would sum up lines of orders. Leave"
            " it out."
        )
    row, has_value = coordinates(query, model, as_of)
    number = query.of("CASE WHEN x = 1 THEN n END", x=has_value, n=label(query, model.clusters, row))
    added = [added_name(columns, own) for own in ("cluster", "cluster_name")]
    return query.select(number, added, dict(enumerate(names)) | {-1: NOISE_NAME}, len(columns))


def _without_placeholders(model: Model) -> Model:
    """In a row that was summed up, 999 days are 999 days."""
    baselines = {
        name: replace(own, spelling={key: own.spelling[key] for key in own.spelling.keys() - {"placeholders", "range"}})
        for name, own in model.baselines.items()
    }
    return replace(model, baselines=baselines)
