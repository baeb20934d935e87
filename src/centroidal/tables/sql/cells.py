"""A database's cells, read as `predict` reads a file's: with the same missing values, placeholders and spellings."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache
from string import ascii_uppercase
from typing import Any

from centroidal.tables.parsing import categories, cycles, orders, placeholders, places
from centroidal.tables.parsing.floats import day_of
from centroidal.tables.parsing.missing import MISSING_TEXT, PADDING
from centroidal.tables.sql.query import Node, Query

Spelling = Mapping[str, Any]

_MAX_NESTED = 8  # calls. SQLite's parser has a stack of 100
_SPACES = (9, 10, 11, 13, 160)  # tab, line feed, vertical tab, carriage return and no-break space
_UNGUARDED = "CASE WHEN SUBSTRING(x, 1, 2) IN ('''-', '''+', '''=', '''@') THEN SUBSTRING(x, 2) ELSE x END"
# Each space is marked with a capital, which folded text has none of. Then the marks go, each with a space that follows.
_SINGLE_SPACED = "TRIM(REPLACE(REPLACE(REPLACE(x, ' ', ' X'), 'X ', ''), 'X', ''))"
_SHED = " 0..."  # what a cell may have beyond its key
_PADDING = "".join(mark for mark in PADDING if mark == " " or ord(mark) > 160)
_LAST_LETTER = 0xFFFF  # Beyond it lie a thousand styled letters of mathematics, too many to list for each column.
_FIRST_WEEKDAY = 3  # 1970 began on a Thursday
_LAST_DAY = """(
    WITH _ct_days AS (SELECT x AS d, CUME_DIST() OVER (ORDER BY x) AS part FROM source WHERE x IS NOT NULL),
    _ct_spread AS (
        SELECT MIN(CASE WHEN part >= 0.1 THEN d END) AS low, MIN(CASE WHEN part >= 0.9 THEN d END) AS high,
            AVG(CASE WHEN d >= reference THEN 1e0 ELSE 0e0 END) AS passed
        FROM _ct_days
    )
    SELECT MAX(d) FROM _ct_days CROSS JOIN _ct_spread WHERE (d <= 2 * high - low OR d <= high + 31) AND passed > lowest
)"""
_WITHOUT_END = """CASE WHEN x LIKE point OR x LIKE comma THEN
    CASE WHEN RTRIM(SUBSTRING(x, 1, LENGTH(x) - n), '0123456789') IN ('', '-') THEN SUBSTRING(x, 1, LENGTH(x) - n) END
END"""


def last_day(query: Query, days: Node, reference: float = 0.0, lowest: float = -1.0, table: Node = None) -> Node:
    """`latest_day` of all rows, or null unless the share of days that have passed the reference is above `lowest`."""
    return query.over_table(_LAST_DAY, table, x=days, reference=reference, lowest=lowest)


class Cells:
    """Each method gives a value that is null where `predict` finds none."""

    def __init__(self, query: Query) -> None:
        self.query = query

    def number(self, name: str, spelling: Spelling) -> Node:
        return self.query.let(self._unless_placeholder(self._finite(name), spelling, is_date=False))

    def days(self, name: str, spelling: Spelling) -> Node:
        """Since 1970. It is in no step, so that a subquery can use it too."""
        query = self.query
        return self._unless_placeholder(query.native(query.dialect.days, query.column(name)), spelling, is_date=True)

    def _finite(self, name: str) -> Node:
        query = self.query
        return query.let(
            "CASE WHEN ABS(x) < 1e308 THEN x END", x=query.native(query.dialect.number, query.column(name))
        )

    def _unless_placeholder(self, value: Node, spelling: Spelling, is_date: bool) -> Node:
        query, tests = self.query, []
        whole = query.of("FLOOR(x)", x=value) if is_date else value
        given = [own for own in spelling.get("placeholders", ()) if isinstance(own, str) == is_date]
        if listed := [day_of(own) if is_date else float(own) for own in given]:
            tests.append(query.among(whole, listed))
        if "range" in spelling:
            low, high = map(float, spelling["range"])
            usual = (placeholders.DAYS if is_date else placeholders.NUMBERS).tolist()
            if far := [own for own in usual if not low <= own <= high and own not in listed]:
                tests.append(query.among(whole, far))
            if is_date:
                tests.append(query.of("x >= never AND x > high", x=whole, never=placeholders.NEVER, high=high))
        return query.case(None, [(test, None) for test in tests], value)

    def within(self, name: str, low: float, high: float) -> Node:
        limits = {"low": float(low), "high": float(high)}
        return self.query.let("CASE WHEN x BETWEEN low AND high THEN x END", x=self._finite(name), **limits)

    def place(self, latitude: str, longitude: str) -> tuple[Node, Node]:
        north, east = (
            self.within(name, *own) for name, own in zip((latitude, longitude), places.LIMITS.values(), strict=True)
        )
        known = "CASE WHEN north <> 0 OR east <> 0 THEN x + 0 * y END"
        return (
            self.query.let(known, north=north, east=east, x=north, y=east),
            self.query.let(known, north=north, east=east, x=east, y=north),
        )

    def cycle(self, name: str, spelling: Spelling) -> Node:
        """The value on the cycle, or one that is whole periods from it."""
        query, cycle = self.query, cycles.Cycle(**spelling["cycle"])
        if spelling["kind"] == "date":
            if cycle == cycles.YEAR:
                return query.let("x - 1", x=query.native(query.dialect.month, query.column(name)))
            days = query.let(self.days(name, {}))
            if cycle.is_clock:  # To the second, whatever a day's fraction has lost.
                return query.let("FLOOR((x - FLOOR(x)) * day + 1e-4)", x=days, day=float(cycles.DAY))
            return query.let("FLOOR(x) + first", x=days, first=_FIRST_WEEKDAY)
        if cycle.is_clock:
            text = query.let(query.native(query.dialect.clock, query.column(name)))
            parts = ("SUBSTRING(x, 1, 2)", "SUBSTRING(x, 4, 2)", "SUBSTRING(x, 7)")
            numbers = (query.native(query.dialect.number, query.of(part, x=text)) for part in parts)
            return query.let(query.dot(numbers, (3600, 60, 1)))
        if cycle.labels:
            return self.rank(name, cycle.labels, cycle.other_spellings())
        return self.within(name, -cycle.period, cycle.period)

    def rank(self, name: str, levels: Sequence[str], others: Mapping[str, str] | None = None) -> Node:
        """The place among the levels."""
        query, text, place = self.query, self._text(name, MISSING_TEXT), {level: at for at, level in enumerate(levels)}
        keys = _with_floats({key: place[level] for key, level in orders.levels_by_key(levels, others).items()})
        key = self._replaced(self._key(text, [*keys, "-"], spaces="_"), {"-": " "})
        found = query.case(text, place, query.case(key, _apart(keys)))
        return query.let("CAST(x AS DOUBLE)", x=found)

    def category(
        self, name: str, spelling: Spelling, keys: Mapping[str, int], code_of: Callable[[str], int], other: int
    ) -> Node:
        """The code that `keys` give the cell or its loose spelling, or else the `other`."""
        query, answers = self.query, spelling.get("answers")
        text = self._text(name, categories.missing_words(spelling))
        if spelling["kind"] == "number" and not answers:
            by_value = {float(key): code for key, code in keys.items() if _is_number(key)}
            value = query.let(query.native(query.dialect.number, text))
            return query.let("CASE WHEN x IS NOT NULL THEN code END", x=value, code=query.case(value, by_value, other))
        words = {word: code_of(word) for word in ("yes", "true", "no", "false")} | dict(keys)
        if answers:
            meanings = categories.answer_meanings(answers, spelling.get("blank_is_no", False))
            words |= {word: code_of(answer) for word, answer in meanings.items()}
        words = {word: code for word, code in words.items() if code != other}
        exact = {word: own for word, own in words.items() if categories.plain_spelling(word) != word.strip()}
        loose = _with_floats({word: own for word, own in words.items() if word not in exact})
        key = self._key(text, loose)
        digits = {word.lstrip("0"): code for word, code in words.items() if word.isdigit()}
        code = query.case(query.of("LTRIM(x, '0')", x=key), digits, other)
        code = query.case(text, exact, query.case(key, _apart(loose), code))
        blank = code_of(answers[1]) if answers and spelling.get("blank_is_no") else None
        return query.let("CASE WHEN x IS NULL THEN blank ELSE code END", x=text, blank=blank, code=code)

    def identifier(self, name: str) -> Node:
        """As text, in which 17850.0 is 17850 and 007 stays."""
        text = self._text(name, MISSING_TEXT)
        whole = (
            self.query.of(_WITHOUT_END, x=text, n=len(zeros) + 1, point=f"_%.{zeros}", comma=f"_%,{zeros}")
            for zeros in ("0", "00")
        )
        return self.query.let(self.query.first_present([*whole, text]))

    def place_among(self, name: str, words: Iterable[str]) -> Node:
        """Which of these words the cell is a spelling of, as an identifier."""
        keys = {categories.plain_spelling(word): at for at, word in enumerate(words)}
        return self.query.case(self._key(self.identifier(name), keys), _apart(keys))

    def _text(self, name: str, missing: frozenset[str]) -> Node:
        query = self.query
        text = query.of(_UNGUARDED, x=query.of("CAST(x AS TEXT)", x=query.column(name)))
        for code in _SPACES:
            text = query.of("REPLACE(x, CHR(code), ' ')", x=text, code=code)
        text = query.let("TRIM(x, padding)", x=text, padding=_PADDING)
        return query.let(query.case(None, [(query.among(query.of("LOWER(x)", x=text), sorted(missing)), None)], text))

    def _key(self, text: Node, keys: Iterable[str], spaces: str = "") -> Node:
        """`plain_spelling` with accents apart, wherever that is one of the `keys`. These marks count as `spaces`.

        Beyond ASCII, LOWER varies and folds too little. So such cells, and only they, go through a list of letters.
        """
        query, wanted = self.query, unicodedata.normalize("NFD", "\n".join([_SHED, *keys])) + spaces
        changes = {own: plain for own, plain in _foldings().items() if plain in wanted or own in ascii_uppercase}
        changes |= {own: _folding(own) for own in sorted(wanted + wanted.upper()) if ord(own) > _LAST_LETTER}
        single = {own: plain for own, plain in changes.items() if len(plain) == 1}
        listed = query.native(query.dialect.translated, text, olds="".join(single), news="".join(single.values()))
        n_bytes = query.native(query.dialect.n_bytes, text)
        listed = query.let("CASE WHEN n > LENGTH(x) THEN listed END", n=n_bytes, x=text, listed=listed)
        listed = self._replaced(listed, {own: plain for own, plain in changes.items() if own not in single})
        plain = query.let("COALESCE(listed, LOWER(x))", listed=listed, x=text)
        spaced = query.of(_SINGLE_SPACED, x=self._replaced(plain, dict.fromkeys(spaces, " ")))
        return query.let("RTRIM(x, '.')", x=spaced)

    def _replaced(self, text: Node, changes: Mapping[str, str]) -> Node:
        for at, (old, new) in enumerate(changes.items(), 1):
            text = self.query.of("REPLACE(x, old, new)", x=text, old=old, new=new)
            text = text if at % _MAX_NESTED else self.query.let(text)
        return text


def _folding(letter: str) -> str:
    return " " if letter.isspace() else unicodedata.normalize("NFD", categories.plain_letters(letter))


@cache
def _foldings() -> dict[str, str]:
    return {own: plain for own in map(chr, range(ord(" "), _LAST_LETTER + 1)) if (plain := _folding(own)) != own}


def _apart(codes: Mapping[str, int]) -> dict[str, int]:
    return {unicodedata.normalize("NFD", key): code for key, code in codes.items()}


def _with_floats(codes: Mapping[str, int]) -> dict[str, int]:
    """A column of floats spells 2 as 2.0."""
    return {f"{key}.0": code for key, code in codes.items() if key.isdigit()} | dict(codes)


def _is_number(text: str) -> bool:
    return bool(re.fullmatch(r"-?[0-9.]+(e[-+]?[0-9]+)?", text))
