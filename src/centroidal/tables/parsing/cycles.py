"""Values that come round again: times of day, weekdays, months and bearings."""

from dataclasses import dataclass, field
from typing import Self

import polars as pl

from centroidal.tables.parsing.orders import in_order, key_of

DAY = 86_400  # seconds

_CLOCK = (
    r"(?i)^(?<hour>[0-9]{1,2})(?::(?<minute>[0-5][0-9])(?::(?<second>[0-5][0-9](?:\.[0-9]+)?))?)?"
    r"\s?(?:(?<half>[ap])\.?m\.?)?$"
)
_WEEKDAYS = "Monday Tuesday Wednesday Thursday Friday Saturday Sunday"
_MONTHS = "January February March April May June July August September October November December"
_POINTS = "N NNE NE ENE E ESE SE SSE S SSW SW WSW W WNW NW NNW"
_WINDS = {"N": "north", "E": "east", "S": "south", "W": "west"}


@dataclass(frozen=True)
class Cycle:
    """A circle of `period` from `start`: seconds of the day, places among `labels`, or plain numbers."""

    period: float
    labels: list[str] = field(default_factory=list)
    is_clock: bool = False
    start: float = 0.0

    @classmethod
    def of_labels(cls, labels: list[str]) -> Self:
        return cls(len(labels), labels)

    def wrapped(self, value: float) -> float:
        return (value - self.start) % self.period + self.start

    def written(self, value: float) -> str:
        if self.labels:
            return self.labels[round(value) % len(self.labels)]
        if self.is_clock:
            minutes, seconds = divmod(round(value) % DAY, 60)
            return f"{minutes // 60:02}:{minutes % 60:02}:{seconds:02}".removesuffix(":00")
        return f"{self.wrapped(round(value, 9)):.6g}"

    def rounded(self, value: float) -> float:
        """To the minute, or to about a thousandth of the circle."""
        return round(value / 60) * 60 if self.is_clock else round(value, 4 - len(str(int(self.period))))

    def read(self, text: pl.Series) -> pl.Series:
        """Times as seconds, or labels as an Enum, with null for any other cell."""
        return clock_seconds(text) if self.is_clock else in_order(text, self.labels, self.other_spellings())

    def other_spellings(self) -> dict[str, str]:
        if self == COMPASS:
            words = {point: [_WINDS[letter] for letter in point] for point in self.labels}
            spaced = {" ".join([own[0], "".join(own[1:])]).strip(): point for point, own in words.items()}
            return spaced | {gap.join(own): point for point, own in words.items() for gap in ("", " ")}
        if self not in (WEEK, YEAR):
            return {}
        shortest = 2 if self == WEEK else 3
        short = {key_of(label)[:length]: label for label in self.labels for length in range(shortest, 6)}
        # Weekdays are numbered in several ways, and months in one.
        numbers = {f"{at:0{width}}": month for at, month in enumerate(YEAR.labels, 1) for width in (1, 2)}
        return short if self == WEEK else short | numbers


CLOCK = Cycle(DAY, is_clock=True)
WEEK, YEAR, COMPASS = (Cycle.of_labels(words.split()) for words in (_WEEKDAYS, _MONTHS, _POINTS))
LONGITUDE = Cycle(360, start=-180)


def clock_seconds(text: pl.Series) -> pl.Series:
    """22:30, 22:30:15, 10:30 PM or 10pm as seconds after midnight."""
    hour, minute, second = (pl.col(name).cast(pl.Float64) for name in ("hour", "minute", "second"))
    half = pl.col("half").str.to_lowercase()
    hours = pl.when(half.is_null()).then(hour).otherwise(hour % 12 + 12 * (half == "p").cast(pl.Int8))
    seconds = 3600 * hours + 60 * minute.fill_null(0) + second.fill_null(0)
    is_time = pl.when(half.is_null()).then(minute.is_not_null() & (seconds <= DAY)).otherwise(hour <= 12)
    parts = text.str.extract_groups(_CLOCK).struct.unnest()
    return parts.select(pl.when(is_time).then(seconds % DAY)).to_series().alias(text.name)


def part_of_dates(dates: pl.Series, cycle: Cycle) -> pl.Series:
    """The time, weekday or month of each date, as text."""
    moments = dates.cast(pl.Datetime("us")) if dates.dtype == pl.Date else dates
    return moments.dt.strftime("%T" if cycle.is_clock else "%A" if cycle == WEEK else "%B")
