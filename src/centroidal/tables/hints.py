"""What a column's name and values say beyond its type: IDs, codes, serial days and periods.

Names are understood in English only.
"""

import re

import polars as pl

_THING = "customer|cust|client|user|member|account|order|invoice|product|item|store|patient|student|employee|sample|row"
_ID_NAME = re.compile(
    rf"^id\b|\b(id|uuid|guid|sku|zip|zipcode|postcode|phone)$|\b(zip|postal|post) code$"
    rf"|\b({_THING}|phone|serial) ?(id|no|nr|number|code|key)$"
)
# These may also name a quantity (price index, atomic number), so the values must be distinct too.
_MAYBE_ID_NAME = re.compile(r"^(index|idx|key|row|no|nr|number|code|unnamed 0)$|\b(no|nr|key|code)$")
_CODE_NAME = re.compile(
    r"\b(region|channel|type|class|category|group|segment|status|gender|sex|code|country|state|province|district"
    r"|branch|department|brand|colou?r|species|origin|race|ethnicity|occupation)$"
)
# "Sales by region" and "number of branch" end like codes, but count or measure.
_QUANTITY_NAME = re.compile(r"\b(n|num|count|total|sum|per|by|in|of)\b")
_TEXT_NAME = re.compile(r"^(comment|note|remark)s?$")
_DATE_NAME = re.compile(r"\b(date|dt|datum|timestamp|dob|created|updated)\b")
_PERIOD_NAME = re.compile(
    r"^(fiscal |calendar |survey |study |reporting |field )?(year|yr|quarter|month|week|wave|period|season|study|batch)"
    r"( name| no| nr| number| code)?$"
)
_SERIAL_DAYS = (10_000, 60_000)  # How spreadsheets store the years 1927 to 2064.
_MOST_CODES, _MOST_PERIODS = 60, 12
_LONG = 10**8
_LEAST_ROWS = 10  # below this, few values are chance


def role_of_words(name: str) -> str | None:
    words = _words_of(name)
    return "id" if _ID_NAME.search(words) else "text" if _TEXT_NAME.search(words) else None


def is_serial_day(name: str, values: pl.Series) -> bool:
    return bool(_DATE_NAME.search(_words_of(name)) and values.cast(pl.Float64).is_between(*_SERIAL_DAYS).all())


def is_id(name: str, values: pl.Series, is_first: bool) -> bool:
    if not is_whole(values):
        return False
    words = _words_of(name)
    if _ID_NAME.search(words):
        return True
    if _MAYBE_ID_NAME.search(words) or name in ("#", "№"):
        return values.drop_nulls().n_unique() == values.count()
    if values.has_nulls() or values.head(1000).is_duplicated().any():
        return False
    low, high, n = int(values.min()), int(values.max()), len(values)  # type: ignore[arg-type]
    if n >= _LEAST_ROWS and low >= _LONG and len(str(low)) == len(str(high)):
        return values.n_unique() == n  # account or phone numbers
    # A short run such as ages 21 to 32 is chance. One that leads the table from 0 or 1, or a long one, counts rows.
    if n < 100:
        return is_first and n >= 5 and low in (0, 1) and bool((values.diff() == 1).all())
    return (high - low) % (n - 1) == 0 and values.sort().diff().drop_nulls().n_unique() == 1


def is_code(name: str, values: pl.Series) -> bool:
    """Yes or no written as 0 and 1, or a few whole numbers under a name such as `region`."""
    if values.count() < _LEAST_ROWS or not is_whole(values):
        return False
    words = _words_of(name)
    if _CODE_NAME.search(words) and not _QUANTITY_NAME.search(words):
        return _has_at_most(min(_MOST_CODES, values.count() // 2), values)
    return values.min() == 0 and values.max() == 1


def is_period(name: str, values: pl.Series) -> bool:
    """A few years, seasons or batches, which say when a row was recorded and not what it is like."""
    return bool(_PERIOD_NAME.search(_words_of(name))) and _has_at_most(min(_MOST_PERIODS, values.count() // 2), values)


def follows_periods(dates: pl.Series, periods: pl.Series) -> bool:
    """Whether each period's dates are a stretch of their own, which no other period's overlap."""
    rows = pl.DataFrame({"date": dates, "period": periods}).drop_nulls()
    stretches = rows.group_by("period").agg(first=pl.col("date").min(), last=pl.col("date").max()).sort("first")
    return len(stretches) > 1 and bool((stretches["last"][:-1] < stretches["first"][1:]).all())


def is_whole(values: pl.Series) -> bool:
    return values.dtype.is_integer() or all((part == part.floor()).all() for part in (values.head(100), values))


def _has_at_most(most: int, values: pl.Series) -> bool:
    return all(part.drop_nulls().n_unique() <= most for part in (values.head(1000), values))


def _words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
