"""Categories that have an order: the usual scales of English, and bands such as 18-24."""

import re
from collections.abc import Iterable, Mapping, Sequence

import polars as pl

from centroidal.tables.parsing.categories import plain_letters
from centroidal.tables.parsing.missing import MISSING_VALUE

NO_ANSWER = MISSING_VALUE | {
    "don't know",
    "dont know",
    "do not know",
    "not applicable",
    "prefer not to say",
    "no answer",
}

_MIN_STEPS = 3


def _opposites(low: str, high: str, most: str) -> str:
    middle = f"neutral/undecided/neither/neither {high} nor {low}/neither {low} nor {high}/neither {high} or {low}"
    return (
        f"?extremely {low}/completely {low}, ?{most} {low}, {low}, ?somewhat {low}, ?slightly {low}, ?{middle},"
        f" ?slightly {high}, ?somewhat {high}, {high}, ?{most} {high}, ?extremely {high}/completely {high}"
    )


# A slash parts the spellings of one step. A step with a question mark belongs only to scales that show it.
_SCALES = [
    {
        word: (at, step.startswith("?"))
        for at, step in enumerate(scale.split(", "))
        for word in step.removeprefix("?").split("/")
    }
    for scale in (
        _opposites("disagree", "agree", "strongly"),
        _opposites("dissatisfied", "satisfied", "very"),
        _opposites("unsatisfied", "satisfied", "very"),
        _opposites("unlikely", "likely", "very"),
        _opposites("unimportant", "important", "very"),
        _opposites("unhappy", "happy", "very"),
        _opposites("negative", "positive", "very"),
        "?none, ?very low/vlow, low, medium/med/mid/middle/moderate/normal/average, high, ?very high/vhigh, ?critical",
        "never, ?rarely/seldom, ?occasionally, sometimes, ?often/frequently, ?very often, ?usually, ?always",
        "?never, ?yearly/annually, ?quarterly, monthly, weekly, ?daily",
        "?terrible, ?very poor/very bad, ?poor/bad, ?below average, ?fair, ?average/ok, good, ?very good, ?excellent",
        "?xxs, ?xs/extra small, small/s, medium/m, large/l/big, ?xl/extra large, ?xxl",
        "?none/absent, mild, moderate, severe, ?very severe",
        "?novice, beginner, intermediate, ?advanced, ?expert",
        "bronze, silver, gold, ?platinum, ?diamond",
    )
]


def key_of(level: str) -> str:
    """What two spellings of a level have in common."""
    words = plain_letters(level).replace("_", " ")
    return " ".join(re.sub(r"(?<=[a-z])-(?=[a-z])", " ", words).split()).removesuffix(".0").rstrip(".")


def is_on_a_scale(level: str) -> bool:
    return any(key_of(level) in scale for scale in _SCALES)


def usual_order(counts: Mapping[str, int]) -> list[str] | None:
    """The levels in order, if they are steps of a usual scale, apart from a hundredth of the rows."""
    keys = {level: key_of(level) for level in sorted(counts, key=lambda level: (-counts[level], level))}
    for scale in _SCALES:
        steps = {scale[key][0]: level for level, key in reversed(keys.items()) if key in scale}
        strays = sum(counts[level] for level, key in keys.items() if key not in scale and key not in NO_ANSWER)
        if len(steps) >= _MIN_STEPS and 100 * strays <= sum(counts.values()):
            unseen = {at: word for word, (at, is_optional) in reversed(scale.items()) if not is_optional}
            return [level for _, level in sorted((unseen | steps).items())]
    return None


def numbered_order(levels: Iterable[str]) -> list[str] | None:
    """Levels such as 'under 18', '18-24' and '65+' by their first numbers, if each has one of its own."""
    ranks = {}
    for level in levels:
        if key_of(level) in NO_ANSWER:
            continue
        if not (found := re.search(r"((?<!\w)-?[0-9][0-9,]*(?:\.[0-9]+)?|[0-9]+) ?(k\b)?", key := key_of(level))):
            return None
        side = 0 if re.match("<|under|below|less|up to", key) else 2 if re.match(">|over|above|more", key) else 1
        ranks[level] = float(found[1].replace(",", "")) * (1000 if found[2] else 1), side
    return sorted(ranks, key=ranks.__getitem__) if len(set(ranks.values())) == len(ranks) else None


def levels_by_key(order: Sequence[str], others: Mapping[str, str] | None = None) -> dict[str, str]:
    """With the synonyms of a usual scale, or else the `others`. Hyphens are spaces here."""
    known = {key_of(level): level for level in order}
    for scale in _SCALES:
        if known.keys() <= scale.keys():
            steps = {scale[key][0]: level for key, level in known.items()}
            others = {word: steps[at] for word, (at, _) in scale.items() if at in steps}
    return {key.replace("-", " "): level for key, level in {**(others or {}), **known}.items()}


def in_order(text: pl.Series, order: Sequence[str], others: Mapping[str, str] | None = None) -> pl.Series:
    """The cells as an Enum of `order`, with null for any that is no level. `others` are further spellings, by key."""
    levels, known = set(order), levels_by_key(order, others)
    cells = text.drop_nulls().unique()
    found = [cell if cell in levels else known.get(key_of(cell).replace("-", " ")) for cell in cells]
    return text.replace_strict(cells, pl.Series(found, dtype=pl.String), default=None).cast(pl.Enum(order))
