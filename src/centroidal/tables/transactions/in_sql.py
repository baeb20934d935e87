"""`sum_up` inside a database. The sums are those of `Summing`, and `Recipe.formulas` turns both into the measures."""

from collections.abc import Collection
from datetime import date

from centroidal.tables.cells.names import unused_name
from centroidal.tables.parsing.floats import day_of
from centroidal.tables.sql.cells import Cells, last_day
from centroidal.tables.sql.query import Node, Query
from centroidal.tables.transactions.amounts import Formula
from centroidal.tables.transactions.recipe import MANY_CUSTOMERS, WRONG_RATIO, Recipe
from centroidal.wording import option

_BOUGHT = "SUM(CASE WHEN amount > 0 AND {} THEN amount ELSE 0e0 END)"
_SUMS = {
    "first_day": "MIN(CASE WHEN amount >= 0 THEN day_ END)",
    "last_day": "MAX(CASE WHEN amount >= 0 THEN day_ END)",
    "net": "SUM(amount)",
    "bought": _BOUGHT.format("TRUE"),
}
_ORDERS = """COUNT(DISTINCT CASE WHEN amount >= 0 THEN order_ END)
    + COUNT(DISTINCT CASE WHEN amount >= 0 AND order_ IS NULL THEN COALESCE(day_, -1000000000) END)"""
# Not every type has a MIN, so one cell is chosen for all of a customer's lines, and they are grouped by it too.
_CHOSEN = "FIRST_VALUE({0}) OVER (PARTITION BY customer ORDER BY {1}, {0})"
_SHORTEST = "LENGTH(CAST({0} AS TEXT))"
_LATEST = "CASE WHEN CAST({0} AS TEXT) <> '' THEN 0 ELSE 1 END, day_ DESC, LENGTH(order_) DESC, order_ DESC"
_IS_WRONG = "days > ratio * fitted OR (ratio * days < fitted AND n >= many)"


def sum_up_in(query: Query, recipe: Recipe, wanted: Collection[str], as_of: date | str | None, insist: bool) -> None:
    """From now on the query's table has a row for each customer: the ID, the measures and the `wanted` columns."""
    cells, formulas, cut_off = Cells(query), recipe.formulas, recipe.cut_off(as_of)
    carried = {f"carried_{at}": name for at, name in enumerate(recipe.carried) if name in {*wanted} - {*formulas}}
    day = query.of("CAST(NULL AS BIGINT)")
    if recipe.date:
        day = query.of("CAST(FLOOR(x) AS BIGINT)", x=cells.days(recipe.date, recipe.spellings[recipe.date]))
    period = _period(query, recipe, day, cut_off) if recipe.date else None

    customer = cells.identifier(recipe.customer)
    is_nobody = query.among(query.of("LOWER(x)", x=customer), recipe.nobody)
    lines = {
        "id": query.column(recipe.customer),
        "customer": query.case(None, [(is_nobody, None)] if recipe.nobody else [], customer),
        "order_": cells.identifier(recipe.order) if recipe.order else query.of("CAST(NULL AS TEXT)"),
        "day_": day,
        "amount": query.of("COALESCE(x, 0e0)", x=_amount(cells, recipe, recipe.amount or 1.0)),
        **{own: query.column(name) for own, name in carried.items()},
    }
    if recipe.category:
        lines["category"] = cells.place_among(recipe.category, recipe.shares)
    query.continue_with(query.rows_of(lines))

    orders = {"id": _SHORTEST} | dict.fromkeys(carried, _LATEST)
    chosen = {f"chosen_{own}": _CHOSEN.format(own, order.format(own)) for own, order in orders.items()}
    is_kept = "customer IS NOT NULL" + ("" if cut_off is None else " AND (day_ IS NULL OR day_ <= cut_off)")
    kept = f"SELECT *, {_named(chosen)} FROM source WHERE {is_kept}"
    query.continue_with(query.over_table(kept, cut_off=cut_off))

    sums = _SUMS | {f"in_{at}": _BOUGHT.format(f"category = {at}") for at in range(len(recipe.shares))}
    sums["orders"] = _ORDERS if recipe.order or recipe.date else "COUNT(CASE WHEN amount >= 0 THEN 1 END)"
    keys = ", ".join(chosen)
    query.continue_with(query.over_table(f"SELECT {keys}, {_named(sums)} FROM source GROUP BY customer, {keys}"))

    columns = {unused_name(recipe.customer, {*formulas}): "chosen_id", **formulas}
    columns |= {name: f"chosen_{own}" for own, name in carried.items()}
    rows = query.select_from_table({name: query.of(template) for name, template in columns.items()})
    if period:
        rows = rows.join(period, join_type="cross")
        if recipe.n_days and not insist:
            rows = rows.where(_check_period(query, recipe.n_days))
    query.continue_with(rows)


def _named(templates: dict[str, str]) -> str:
    return ", ".join(f"{template} AS {name}" for name, template in templates.items())


def _amount(cells: Cells, recipe: Recipe, formula: Formula) -> Node:
    if isinstance(formula, list):
        sign, left, right = formula
        template = "x / NULLIF(y, 0)" if sign == "/" else f"x {sign} y"
        return cells.query.let(template, x=_amount(cells, recipe, left), y=_amount(cells, recipe, right))
    if isinstance(formula, str):
        return cells.number(formula, recipe.spellings.get(formula, {}))
    return cells.query.of("CAST(x AS DOUBLE)", x=float(formula))


def _period(query: Query, recipe: Recipe, day: Node, cut_off: float | None) -> Node:
    """A table of one row: the lines' first day, `since`, and the one that days are counted back from, `today`."""
    if cut_off is not None:
        day = query.of("CASE WHEN x <= cut_off THEN x END", x=day, cut_off=cut_off)
    days = query.keep(query.over_table("SELECT DISTINCT x AS day_ FROM source", x=day))
    first, today = (last_day(query, query.of(own), table=days) for own in ("-day_", "day_"))
    if cut_off is not None:
        today = int(cut_off)
    elif recipe.last_day:
        today = query.of("-x", x=query.least([query.of("-x", x=today), -int(day_of(recipe.last_day))]))
    return query.keep(query.of("SELECT -first_ AS since, last_ AS today", first_=first, last_=today))


def _check_period(query: Query, n_fitted: int) -> Node:
    """True, unless `predict` would stop at a period of this length. The database then stops too."""
    days, n_customers = query.of("today - since + 1"), query.over_table("(SELECT COUNT(*) FROM source)")
    is_wrong = query.of(_IS_WRONG, days=days, n=n_customers, fitted=n_fitted, ratio=WRONG_RATIO, many=MANY_CUSTOMERS)
    remedy = (
        f" days, and those of the fit covered {n_fitted:,}. Export the query for a view of so long a period, or with"
        f" {option('insist', True)}."
    )
    message = query.of("'These lines cover ' || CAST(days AS TEXT) || remedy", days=days, remedy=remedy)
    return query.of("x IS NULL", x=query.native(query.dialect.failure, query.case(None, [(is_wrong, message)])))
