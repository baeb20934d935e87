"""What sets each cluster apart: for each column, the one thing most worth saying."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from centroidal.explain.variables import Category, Quantity
from centroidal.wording import percent, short

_MIN_SCORE = 0.15
_CHANCE = 3  # standard errors that a describing column must stand out by
_MOSTLY = 0.6
_ASIDE = re.compile(r" *(\([^()]*\)|\[[^][]*\]| (mm|cm|km|g|kg|ms|usd|eur|gbp))$")


class Trait(NamedTuple):
    """`word` and `subject` make a phrase, such as "high spend" or "mostly app"."""

    variable: Quantity | Category
    score: float
    direction: int  # above the other rows, below them, or neither
    word: str
    subject: str
    label: str  # what `value` and `overall` measure
    value: str | None
    overall: str | None

    @property
    def phrase(self) -> str:
        return f"{self.word} {self.subject}".strip()

    def summary(self) -> dict[str, Any]:
        facts = {"column": self.variable.name, "phrase": self.phrase, "label": self.label, "direction": self.direction}
        return facts | {"score": round(self.score, 3), "value": self.value, "overall": self.overall}


def traits_by_cluster(variables: Sequence[Quantity | Category], k: int) -> list[list[Trait]]:
    """Each cluster's traits, strongest first."""
    levels = Counter(level for one in variables if isinstance(one, Category) for level in one.levels[:-1])
    subjects = spoken([one.name for one in variables])
    found: list[list[Trait]] = [[] for _ in range(k)]
    for one in variables:
        n_rows = np.bincount(one.sample.groups, one.is_present, k + 1)
        chance = _CHANCE * 0.55 * np.sqrt(1 / n_rows.clip(1) + 1 / (n_rows.sum() - n_rows).clip(1))
        for cluster in range(k):
            trait = _of_missing(one, cluster, subjects[one.name]) or (
                _of_quantity(one, cluster, subjects[one.name])
                if isinstance(one, Quantity)
                else _of_category(one, cluster, subjects[one.name], levels)
            )
            if trait and trait.score >= max(_MIN_SCORE, 0 if one.forms else min(chance[cluster], 0.9)):
                found[cluster].append(trait)
    return [sorted(traits, key=lambda trait: -trait.score) for traits in found]


def spoken(names: Sequence[str]) -> dict[str, str]:
    """Names as they are said: without underscores, and without a closing unit or aside unless it tells them apart."""
    spaced = [" ".join(name.replace("_", " ").split()) or name for name in names]
    bare = [_ASIDE.sub("", name) if len(name) < 200 else name for name in spaced]
    counts = Counter(bare)
    chosen = [brief if brief and counts[brief] == 1 else full for brief, full in zip(bare, spaced, strict=True)]
    return {name: short(text, 30) for name, text in zip(names, chosen, strict=True)}


def _of_missing(variable: Quantity | Category, cluster: int, name: str) -> Trait | None:
    missing, totals = variable.missing_shares, variable.sample.totals
    if missing[cluster] < _MOSTLY or missing[cluster] < 2 * (overall := missing @ totals / totals.sum()):
        return None
    texts = f"{short(variable.name)}: blank", percent(missing[cluster]), percent(overall)
    return Trait(variable, float(missing[cluster] - overall), 1, "blank", name, *texts)


def _of_quantity(variable: Quantity, cluster: int, name: str) -> Trait | None:
    contrast, standing = float(variable.contrasts[cluster]), variable.standing[cluster]
    score, direction = abs(contrast), int(np.sign(contrast))
    # Lying in the middle is worth saying only of a cluster that is tight there, and not just on the commonest value.
    if (middling := variable.middling[cluster]) > 0.6 and abs(standing) < 0.15 and not variable.has_majority:
        score, direction = max(score, 0.55 * float(middling)), 0
    if score < _MIN_SCORE:
        return None
    low, middle, high = ("early", "mid-period", "recent") if variable.kind == "date" else ("low", "mid-range", "high")
    word = (middle, high, low)[direction]
    if direction < 0 and variable.zeros[cluster] >= 0.9:
        word = "no" if variable.zeros[cluster] >= 0.995 else "mostly no"
    elif abs(standing) > 0.42:
        word = f"very {word}"
    elif direction and score < 0.45:
        word = f"fairly {word}"
    texts = short(variable.name), variable.typical_texts[cluster], variable.typical_texts[-1]
    return Trait(variable, score * float(1 - variable.missing_shares[cluster]), direction, word, name, *texts)


def _of_category(variable: Category, cluster: int, name: str, all_levels: Counter[str]) -> Trait | None:
    contrasts, shares = variable.contrasts[cluster, :-1], variable.shares[cluster]
    if not len(contrasts):
        return None
    if variable.yes is not None:
        place, subject = variable.yes, name
        has_more = contrasts[place] > 0
        share = shares[place] if has_more else 1 - shares[place]
        words = ("with", "mostly with", "more often") if has_more else ("no", "mostly no", "less often")
    else:
        place = int(contrasts.argmax())
        level, share, words = variable.levels[place], shares[place], ("", "mostly", "more often")
        # "mostly app" needs no column name; "mostly 2" does, and so does a word that two columns share.
        stands_alone = sum(map(str.isalpha, level)) > 2 and all_levels[level] == 1
        said = spoken(variable.levels[:-1])[level]
        subject = said if stands_alone else f"{name} {said}"
    word = words[0] if share >= 0.995 else words[1] if share >= _MOSTLY else words[2]
    score = float(abs(contrasts[place]) * (1 - variable.missing_shares[cluster]))
    texts = (
        f"{short(variable.name)}: {short(variable.levels[place])}",
        percent(shares[place]),
        percent(variable.mass[place]),
    )
    return Trait(variable, score, int(np.sign(contrasts[place])), word, subject, *texts)
