"""What a column's name and values say beyond its type: IDs, people, codes, serial days and periods.

Names are understood in English only.
"""

import re
from collections.abc import Callable
from functools import lru_cache

import polars as pl

from centroidal.disclosure import is_identifier
from centroidal.tables.parsing.numbers import is_whole

_THING = "customer|cust|client|user|member|account|order|invoice|product|item|store|patient|student|employee|sample|row"
_THING += "|ticket|transaction|session|record|respondent|participant|subject|person|household|case|policy|loan"
_ID_NAME = re.compile(
    rf"^id\b|\b(id|uuid|guid|sku|zip|zipcode|postcode|phone|ssn|iban|mrn|passport|isbn|imei|ean)$"
    rf"|\b(zip|postal|post) code$|\b({_THING}|phone|serial) ?(id|no|nr|num|number|code|key)$"
)
# What pandas, Dask and R call the index that they save with a table.
_INDEX_NAME = re.compile(r"^(index level \d+|null dask index|unnamed 0( \d+)?|level 0|row ?names?)$")
# These may also name a quantity (price index, atomic number), so the values must be distinct too.
_MAYBE_ID_NAME = re.compile(r"^(index|idx|key|row|no|nr|number|code)$|\b(no|nr|num|key|code)$")
_PERSONAL_NAME = re.compile(
    r"^(name|nom|nombre|naam)$|\b(by|e ?mail|address|login|surname|vorname|nachname|apellido)$"
    r"|\b(first|last|full|given|family|maiden|middle|nick|user|screen) ?name$"
)
_PERSON = re.compile(
    r"\b(customer|client|patient|user|member|student|pupil|employee|person|contact|owner|buyer|seller|guest|donor|doctor"
    r"|physician|surgeon|nurse|teacher|rep|salesperson|salesman|agent|manager|author|driver|assignee|player|kunde)"
    r"( ?name)?$"
)
_THING_NAME = re.compile(r"\b(product|item|model|city|town|county|title|job|role|team|plan|genre|industry|sector)\b")
_FULL_NAME = r"^\p{Lu}[\pL'.-]*,?(?: \p{Lu}[\pL'.-]*){1,2}$"
_NUMBERED = r"^\pL{1,10}[-_ #]?[0-9]{3,}$"
_AMOUNT_NAME = re.compile(
    r"\b(revenue|sales|turnover|income|profit|amount|value|price|cost|budget|assets|gdp|cap|population|bytes|size"
    r"|volume|views|balance|spend|total|usd|eur)\b"
)
DURATION = re.compile(r"\b(duration|elapsed|length|runtime|lap|pace|wait|waiting|spent|taken|worked|overtime)\b")
CLOCK = re.compile(r"^time$|\b(start|end|begin|arrival|departure|shift|clock|at|of day|opens?|closes?|in|out)\b")
BIRTH = re.compile(r"\b(dob|born|birth|birthday|birthdate|geburtsdatum|naissance|nacimiento)\b")
FUTURE = re.compile(r"\b(due|expir\w*|renew\w*|maturity|next|until|end|ends|deadline|planned|scheduled)\b")
_CODE_NAME = re.compile(
    r"\b(region|channel|type|class|category|group|segment|status|gender|sex|code|country|state|province|district"
    r"|branch|department|brand|colou?r|species|origin|race|ethnicity|occupation|precinct|ward|borough)$"
)
# Unlike a `state` or a `branch`, which may head a tax or a count of visits, these hold codes however many there are.
_ONLY_CODE_NAME = re.compile(r"^(school |police |census )?(district|precinct|ward|borough|tract)$|\b(fips|\w+ code)$")
# "Sales by region" and "number of branch" end like codes, but count or measure.
_QUANTITY_NAME = re.compile(r"\b(n|num|count|total|sum|per|by|in|of)\b")
_TEXT_NAME = re.compile(r"^(comment|note|remark)s?$")
_DATE_NAME = re.compile(r"\b(date|dt|datum|timestamp|dob|created|updated)\b")
_PERIOD_NAME = re.compile(
    r"^(fiscal |calendar |survey |study |reporting |field )?(year|yr|quarter|month|week|wave|period|season|study|batch)"
    r"( name| no| nr| number| code)?$"
)
_CYCLE_NAMES = {
    r"\b(weekday|wday|dow|day ?of ?(the )?week)\b": 7,
    r"\b(day ?of ?(the )?year|yday|doy)\b": 366,
    r"\b(hour|hr)\b": 24,
    r"\b(month|mnth)\b": 12,
    r"\b(bearing|heading|direction|dir|azimuth|aspect|angle|degrees?|hue)\b": 360,
}
_AXES = {
    "latitude": re.compile(r"\b(lat|latitude)(?=\d*\b)"),
    "longitude": re.compile(r"\b(lon|long|lng|longitude)(?=\d*\b)"),
}
_SERIAL_DAYS = (10_000, 60_000)  # How spreadsheets store the years 1927 to 2064.
_MAX_CODES, _MAX_PERIODS = 60, 12
_LONG = 10**8
_MANY_PEOPLE = (6, 15)  # distinct values: under a name for people, and under any name
_MIN_ROWS = 10  # below this, few values are chance


def role_of_words(name: str) -> str | None:
    words = _words_of(name)
    return "id" if _ID_NAME.search(words) else "text" if _TEXT_NAME.search(words) else None


def is_index(name: str, names: list[str]) -> bool:
    """A data frame's index, saved with it. A blank heading is named by its position."""
    is_nameless = name == names[0] == "column_1" and names[1:2] not in ([], ["column_2"])
    return is_nameless or name in ("#", "№") or suggests(name, _INDEX_NAME)


def names_people(name: str, values: pl.Series) -> bool:
    """Whether these categories stand for people or accounts, however many rows each has."""
    levels, words = values.drop_nulls().unique().cast(pl.String), _words_of(name)
    if 2 * is_identifier(levels).sum() > len(levels) or _PERSONAL_NAME.search(words):
        return True
    is_shaped = 10 * (levels.str.contains(_FULL_NAME) | levels.str.contains(_NUMBERED)).sum() >= 9 * len(levels)
    if person := _PERSON.search(words):
        return bool(person[2]) or is_shaped or len(levels) >= _MANY_PEOPLE[0]
    return is_shaped and len(levels) >= _MANY_PEOPLE[1] and not (_CODE_NAME.search(words) or _THING_NAME.search(words))


def suggests(name: str, subject: re.Pattern[str]) -> bool:
    return bool(subject.search(_words_of(name)))


def period_of(name: str) -> int | None:
    """The length of the cycle that the name speaks of."""
    return next((period for pattern, period in _CYCLE_NAMES.items() if re.search(pattern, _words_of(name))), None)


def place_named(name: str, axis: str) -> str | None:
    """If the name is that of a latitude, or of a longitude, the rest of it: "pickup" of `pickup_lat`."""
    if "l" not in name.lower():
        return None
    rest, count = _AXES[axis].subn("", _words_of(name))
    return " ".join(rest.split()) if count else None


def is_serial_day(name: str, values: pl.Series) -> bool:
    return suggests(name, _DATE_NAME) and bool(values.cast(pl.Float64).is_between(*_SERIAL_DAYS).all())


def is_id(name: str, values: pl.Series, is_first: bool, is_measure: Callable[[], bool]) -> bool:
    """`is_measure` is asked of long numbers, which may be accounts or amounts."""
    if not is_whole(values):
        return False
    words = _words_of(name)
    if _ID_NAME.search(words):
        return True
    if _ONLY_CODE_NAME.search(words) and not _QUANTITY_NAME.search(words) and not _has_at_most(_MAX_CODES, values):
        return True
    if _MAYBE_ID_NAME.search(words) or name.endswith(("#", "№")):
        return (is_first and words == "index") or values.drop_nulls().n_unique() == values.count()
    if values.has_nulls() or values.head(1000).is_duplicated().any():
        return False
    low, high, n = int(values.min()), int(values.max()), len(values)  # type: ignore[arg-type]
    if n >= _MIN_ROWS and low >= _LONG and len(str(low)) == len(str(high)):
        return values.n_unique() == n and not _AMOUNT_NAME.search(words) and not (high > 1.5 * low and is_measure())
    # A short run such as ages 21 to 32 is chance. One that leads the table from 0 or 1, or a long one, counts rows.
    if n < 100:
        return is_first and n >= 5 and low in (0, 1) and bool((values.diff() == 1).all())
    return (high - low) % (n - 1) == 0 and values.sort().diff().drop_nulls().n_unique() == 1


def is_code(name: str, values: pl.Series) -> bool:
    """A flag in any two codes, or a few whole numbers under a name such as `region`."""
    if values.count() < _MIN_ROWS:
        return False
    words = _words_of(name)
    if _CODE_NAME.search(words) and not _QUANTITY_NAME.search(words) and is_whole(values):
        return _has_at_most(min(_MAX_CODES, values.count() // 2), values)
    return _has_at_most(2, values) and values.min() != values.max()


def is_period(name: str, values: pl.Series) -> bool:
    """A few years, seasons or batches, which say when a row was recorded and not what it is like."""
    return suggests(name, _PERIOD_NAME) and _has_at_most(min(_MAX_PERIODS, values.count() // 2), values)


def follows_periods(dates: pl.Series, periods: pl.Series) -> bool:
    """Whether each period's dates are a stretch of their own, which no other period's overlap."""
    rows = pl.DataFrame({"date": dates, "period": periods}).drop_nulls()
    stretches = rows.group_by("period").agg(first=pl.col("date").min(), last=pl.col("date").max()).sort("first")
    return len(stretches) > 1 and bool((stretches["last"][:-1] < stretches["first"][1:]).all())


def _has_at_most(most: int, values: pl.Series) -> bool:
    if values.dtype.is_numeric() and len({own for own in values.head(most + 8).to_list() if own is not None}) > most:
        return False
    return all(part.drop_nulls().n_unique() <= most for part in (values.head(1000), values))


@lru_cache(maxsize=64)  # Many hints are asked of one column in turn.
def _words_of(name: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))).lower()
