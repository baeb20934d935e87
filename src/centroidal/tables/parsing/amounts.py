"""Whether a column's total means something: it does for amounts and counts, and not for ages, rates or scores.

The name decides, in English. Under a name that says nothing, such as `Milk`, only values that look like money do.
"""

import re

import numpy as np
import polars as pl

from centroidal.tables.parsing.hints import suggests

_NEVER = re.compile(
    r"\b(age|rate|ratio|share|pct|prc|perc|percent\w*|proportion|fraction|score|rating|rank\w*|grade|index|level|tier"
    r"|avg|average|mean|median|typical|min|max|minimum|maximum|std|log|z|scaled|norm\w*|shape|growth|change|margin"
    r"|prob\w*|recency|tenure|since|until|birth|born|lat|latitude|lon|lng|longitude|x|y|altitude|elevation|temp\w*"
    r"|density|capita|speed|id|code|zip|satisfaction|concentration)\b|%|\bper\b(?! (day|week|month|year)\b)"
    r"|(?<!total )\bprice\b|\bunit (cost|value)\b"
)
_TAKINGS = re.compile(
    r"\b(revenues?|sales|turnover|spend|spending|spent|monetary|profits?|amounts?|amt|mnt|total (charges|price))\b"
)
_AMOUNT = re.compile(
    r"\b(income|salary|wages?|costs?|expenses?|budget|charges?|fees?|payments?|paid|purchases"
    r"|balance|deposits?|debt|assets|premium|donations?|ltv|clv|gdp|usd|eur|gbp|miles|minutes|mins|kwh|bytes)\b"
)
_COUNT = re.compile(
    r"^(n|num|nb|no of|nr of)\b|\b(number of|count|cnt|qty|quantity|units|frequency|orders|purchases|transactions|trans"
    r"|trx|visits|sessions|clicks|views|calls|items|tickets|claims|complaints|employees|population)\b"
)
_NOT_MONEY = re.compile(
    r"\b(years?|yrs?|months?|weeks?|days?|date|time|hours?|length|height|width|depth|area|size|distance|mm|cm|km|hz)\b"
)
_TIME = re.compile(r"\b(years?|yrs?|months|weeks|days)\b")
_SAMPLE = 5000
_HIGHEST_SCORE = 10
_LOW_PEAK = 1000  # Pixels, and most readings of an instrument, stay below it.
_SPREAD = 0.9  # the least coefficient of variation: a few rows hold much of the money


def standing_of(name: str, values: pl.Series) -> int | None:
    """None if the total means nothing. Otherwise 0 for takings, 1 for other amounts and 2 for counts."""
    if not values.dtype.is_numeric() or "%" in name or suggests(name, _NEVER):
        return None
    is_amount = suggests(name, _AMOUNT) or suggests(name, _TAKINGS)
    is_count = suggests(name, _COUNT) and not suggests(name, _TIME)
    if not (is_amount or is_count) and (suggests(name, _NOT_MONEY) or not _reaches(values, _LOW_PEAK)):
        return None
    some = values.drop_nulls().gather_every(values.count() // _SAMPLE + 1).cast(pl.Float64).to_numpy()
    if len(some) == 0 or np.isin(some, (0, 1)).all() or np.abs(some).max() > 1e100:
        return None
    if is_amount and _reaches(values, _HIGHEST_SCORE):
        return 0 if suggests(name, _TAKINGS) else 1
    if is_amount or is_count:
        return 2 if is_count and not (some % 1).any() else None
    is_in_cents = np.allclose(some, some.round(2), rtol=1e-7, atol=0)
    return 1 if is_in_cents and (some < 0).mean() < 0.05 and some.std() >= _SPREAD * some.mean() > 0 else None


def _reaches(values: pl.Series, mark: float) -> bool:
    return bool(values.count()) and max(float(values.max()), -float(values.min())) > mark  # type: ignore[arg-type]
