"""`Preparation.coordinates` in SQL. Each feature gives its own expression, and what spans several is here."""

from datetime import date
from itertools import combinations_with_replacement

import numpy as np

from centroidal.tables.drift import reference_date
from centroidal.tables.features import imputation
from centroidal.tables.features.base import InSql
from centroidal.tables.features.numeric import NumberFeature
from centroidal.tables.sql.cells import Cells, last_day
from centroidal.tables.sql.query import Node, Query
from centroidal.workflows.table.model import Model


def coordinates(query: Query, model: Model, as_of: date | str | None) -> tuple[list[Node], Node]:
    """The prepared row, and whether it has any value."""
    cells, preparation, moved = Cells(query), model.preparation, None
    if as_of is None or as_of == "latest":
        moved = _days_moved(cells, model, as_of is None and model.has_given_day)
    else:
        preparation = reference_date.dated(preparation, {}, as_of, {})
    encoded: list[InSql] = []
    for feature in preparation.features:
        spelling = model.baselines[feature.name].spelling
        if isinstance(feature, NumberFeature) and moved is not None and feature.reference is not None:
            # To move the reference on is to move the dates back.
            encoded.append(
                feature.scores_in_sql(query, query.let("x - y", x=cells.days(feature.name, spelling), y=moved))
            )
        else:
            encoded.append(feature.to_sql(cells, spelling))
    row = [query.let(node) for own in encoded for node in own.coordinates]

    if shaped := [at for _, at in preparation.shaped]:
        _put(row, shaped, _shape(query, [row[at] for at in shaped]))
    if preparation.factors and not preparation.keeps_gaps:
        places = [span.start for feature, span in preparation.spans if feature.is_standardised]
        _put(row, places, _imputed(query, [row[at] for at in places], preparation.factors))
    for (feature, span), own in zip(preparation.spans, encoded, strict=True):
        for at in range(span.start, span.stop):
            if preparation.keeps_gaps:
                node = query.of("CASE WHEN value IS NOT NULL THEN x END", value=own.value, x=row[at])
            else:
                node = query.of("COALESCE(x, mean)", x=row[at], mean=float(feature.mean))
            row[at] = query.let(node if feature.importance == 1 else query.dot([node], [feature.importance]))
    return row, query.let("CASE WHEN n > 0 THEN 1 END", n=_count(query, [own.value for own in encoded]))


def _put(row: list[Node], places: list[int], nodes: list[Node]) -> None:
    for at, node in zip(places, nodes, strict=True):
        row[at] = node


def _presence(query: Query, value: Node) -> Node:
    return query.of("CASE WHEN x IS NULL THEN 0 ELSE 1 END", x=value)


def _count(query: Query, values: list[Node]) -> Node:
    return query.total(_presence(query, value) for value in values)


def _days_moved(cells: Cells, model: Model, is_cut_off: bool) -> Node | None:
    """As in `reference_date.dated`: by how much the table's last day is later than the fit's."""
    query, stored, steps = cells.query, reference_date.reference_day(model.preparation), []
    references = reference_date.references_of(model.preparation)
    for name in reference_date.telling_time(references):
        baseline = model.baselines[name]
        least = baseline.zero_share + reference_date.SAMPLING_ERROR if is_cut_off and baseline.zero_share else -1.0
        days = cells.days(name, baseline.spelling)
        last = last_day(query, days, float(references[name]), float(least))
        steps.append(query.let("COALESCE(stored - last, 0e0)", stored=stored, last=last))
    return query.let("-x", x=query.least([0.0, *steps])) if steps else None


def _shape(query: Query, values: list[Node]) -> list[Node]:
    """As `one_unit.shapes_of`. Taking one value from all makes a flat row exactly 0."""
    first, count = query.let(query.first_present(values)), query.let("NULLIF(n, 0)", n=_count(query, values))

    def mean(term: str, nodes: list[Node]) -> Node:
        return query.let("total / n", total=query.total(query.of(term, x=node) for node in nodes), n=count)

    values = [query.let("x - first", x=value, first=first) for value in values]
    level = mean("COALESCE(x, 0)", values)
    values = [query.let("x - level", x=value, level=level) for value in values]
    deviation = query.let("COALESCE(NULLIF(SQRT(x), 0), 1)", x=mean("COALESCE(x * x, 0)", values))
    return [query.let("x / y", x=value, y=deviation) for value in values]


def _imputed(query: Query, scores: list[Node], factors: imputation.Factors) -> list[Node]:
    """As `Factors.imputed`. The precision matrix is positive definite, so Gaussian elimination needs no pivoting."""
    loadings = np.array(factors.loadings)
    count = loadings.shape[1]
    present = [query.let("CAST(x AS DOUBLE)", x=_presence(query, score)) for score in scores]
    known = [query.of("COALESCE(x, 0)", x=score) for score in scores]
    # The upper triangle, and in one more column the right-hand side.
    system = {(a, count): query.let(query.dot(known, loadings[:, a])) for a in range(count)}
    for a, b in combinations_with_replacement(range(count), 2):
        products = query.dot(present, loadings[:, a] * loadings[:, b])
        system[a, b] = query.let(query.total([products, float(factors.noise)]) if a == b else products)
    for pivot in range(count - 1):
        for (a, b), node in list(system.items()):
            if a > pivot:
                parts = {"x": system[pivot, a], "y": system[pivot, b], "pivot_": system[pivot, pivot]}
                system[a, b] = query.let("own - x * y / pivot_", own=node, **parts)
    solved: dict[int, Node] = {}
    for a in reversed(range(count)):
        rest = query.total(
            [system[a, count], *(query.of("-x * y", x=system[a, b], y=own) for b, own in solved.items())]
        )
        solved[a] = query.let("rest / x", rest=rest, x=system[a, a])
    found, unit = [solved[a] for a in range(count)], 10.0**imputation.DECIMALS
    return [
        query.of("COALESCE(x, FLOOR(guess * unit + 5e-1) / unit)", x=score, guess=query.dot(found, own), unit=unit)
        for score, own in zip(scores, loadings, strict=True)
    ]
