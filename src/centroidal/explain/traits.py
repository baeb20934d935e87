"""What sets each cluster apart: for each column, the one thing most worth saying."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from centroidal.explain.circular import Latitude, Located, Longitude
from centroidal.explain.variables import MIN_CONTRAST, Category, Ordinal, Quantity
from centroidal.tables.parsing.hints import place_named
from centroidal.tables.parsing.orders import NO_ANSWER, is_on_a_scale, key_of
from centroidal.wording import percent, short

_CHANCE = 3  # standard errors that a describing column must stand out by
_MOSTLY = 0.6
# What a row is, such as a smoker or retired, and not what it has.
_STATE = re.compile(
    r"(?i)^(is|was) |(er|or|ed|ive|ant|ian|less|(?<!m)ent|male|citizen|vip|veteran|online|urban|rural)$"
)
_VAGUE = NO_ANSWER | {"other", "others", "misc", "all", "both", "some", "mixed", "typical", "true", "false", "off"}
_LONGEST = 36
_VERB = re.compile(r"(?i)^(is|was|has|have|had) ")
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
    places: tuple[int, ...] = ()  # of the levels that it speaks of

    @property
    def rows(self) -> np.ndarray:
        """The sampled rows that have those levels."""
        return np.isin(self.variable.codes, self.places)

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
        if isinstance(one, Longitude):  # Its latitude speaks for it.
            continue
        n_rows = np.bincount(one.sample.groups, one.is_present, k + 1)
        chance = _CHANCE * 0.55 * np.sqrt(1 / n_rows.clip(1) + 1 / (n_rows.sum() - n_rows).clip(1))
        for cluster in range(k):
            name = subjects[one.name]
            trait = _of_missing(one, cluster, name) or _of_values(one, cluster, name, levels)
            if trait and trait.score >= max(MIN_CONTRAST, 0 if one.forms else min(chance[cluster], 0.9)):
                found[cluster].append(trait)
    return [
        sorted(traits, key=lambda trait: (-round(trait.score, 9), len(trait.phrase) if trait.places else 0))
        for traits in found
    ]


def spoken(names: Sequence[str]) -> dict[str, str]:
    """Names as they are said: without underscores, and without a closing unit or aside unless it tells them apart."""
    spaced = [" ".join(name.replace("_", " ").split()) or name for name in names]
    bare = [_ASIDE.sub("", name) if len(name) < 200 else name for name in spaced]
    counts = Counter(bare)
    chosen = [brief if brief and counts[brief] == 1 else full for brief, full in zip(bare, spaced, strict=True)]
    return {name: _abridged(text) for name, text in zip(names, chosen, strict=True)}


def _abridged(text: str) -> str:
    """Without as many of its middle words as it takes."""
    words = text.split(" ")
    cuts = (f"{' '.join(words[:count])} … {words[-1]}" for count in range(min(len(words) - 2, _LONGEST), 0, -1))
    return short(next((own for own in (text, *cuts) if len(own) <= _LONGEST), text), _LONGEST)


def _of_missing(variable: Quantity | Category, cluster: int, name: str) -> Trait | None:
    missing, totals = variable.missing_shares, variable.sample.totals
    if missing[cluster] < _MOSTLY or missing[cluster] < 2 * (overall := missing @ totals / totals.sum()):
        return None
    texts = f"{short(variable.name)}: blank", percent(missing[cluster]), percent(overall)
    return Trait(variable, float(missing[cluster] - overall), 1, "blank", name, *texts)


def _of_values(variable: Quantity | Category, cluster: int, name: str, all_levels: Counter[str]) -> Trait | None:
    if isinstance(variable, Located):
        return _of_location(variable, cluster, name)
    if isinstance(variable, Quantity):
        return _of_quantity(variable, cluster, name)
    if isinstance(variable, Ordinal):
        return _of_ordinal(variable, cluster, name)
    return _of_category(variable, cluster, name, all_levels)


def _of_location(variable: Located, cluster: int, name: str) -> Trait:
    label, value, overall = short(variable.name), variable.typical_texts[cluster], variable.typical_texts[-1]
    if isinstance(variable, Latitude):
        name = short(place_named(variable.name, "latitude") or "", 30)
        label, value, overall = name or "place", variable.center_texts[cluster], variable.center_texts[-1]
    score = float(variable.apartness[cluster] * (1 - variable.missing_shares[cluster]))
    return Trait(variable, score, 0, "", f"{name} around {value}".strip(), label, value, overall)


def _of_ordinal(variable: Ordinal, cluster: int, name: str) -> Trait | None:
    """The stretch of levels in which the cluster leads most. Another level must add something."""
    contrasts = variable.contrasts[cluster]
    if (run := max(variable.runs, key=lambda run: contrasts[run].sum() - 0.03 * len(run), default=None)) is None:
        return None
    share, said = variable.shares[cluster, run].sum(), variable.said([variable.levels[at] for at in run])
    score = float(contrasts[run].sum() * (1 - variable.missing_shares[cluster]))
    subject = " ".join(filter(None, [name, _by_share(("", "mostly", "more often"), share), said]))
    texts = f"{short(variable.name)}: {said}", percent(share), percent(variable.mass[run].sum())
    return Trait(variable, score, 1, "", subject, *texts, tuple(run.tolist()))


def _by_share(words: tuple[str, str, str], share: float) -> str:
    return words[0] if share >= 0.995 else words[1] if share >= _MOSTLY else words[2]


def _answer_words(name: str, is_yes: bool) -> tuple[tuple[str, str, str], str]:
    """For a column that says yes or no: the words for all, most and some of a cluster, and their subject."""
    if _STATE.search(name) and not re.match("(?i)ha(s|ve|d) ", name):
        words = ("", "mostly", "more often") if is_yes else ("not", "mostly not", "less often")
    else:
        words = ("with", "mostly with", "more often with") if is_yes else ("no", "mostly no", "more often no")
    return words, _VERB.sub("", name)


def _of_quantity(variable: Quantity, cluster: int, name: str) -> Trait | None:
    contrast, standing = float(variable.marks[cluster]), variable.standing[cluster]
    score, direction = abs(contrast), int(np.sign(contrast))
    # Lying in the middle is worth saying only of a cluster that is tight there, and not just on the commonest value.
    if (middling := variable.middling[cluster]) > 0.6 and abs(standing) < 0.15 and not variable.has_majority:
        score, direction = max(score, 0.55 * float(middling)), 0
    if score < MIN_CONTRAST:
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
    if direction and texts[1] == texts[2]:
        texts = _shares_above(variable, cluster, direction)
    return Trait(variable, score * float(1 - variable.missing_shares[cluster]), direction, word, name, *texts)


def _shares_above(variable: Quantity, cluster: int, direction: int) -> tuple[str, str, str]:
    """Where a cluster has the typical value of all rows, the shares beyond that value show how it differs."""
    found = []
    for words, test in (("above", np.greater), ("at least", np.greater_equal)):
        sums = variable.sample.sums(variable.is_present & test(variable.values, variable.typical[-1]))
        found.append((words, sums[cluster] / variable.present[cluster], sums.sum() / variable.present.sum()))
    words, own, overall = max(found, key=lambda one: direction * (one[1] - one[2]))
    return f"{short(variable.name)} {words} {variable.typical_texts[-1]}", percent(own), percent(overall)


def _of_category(variable: Category, cluster: int, name: str, all_levels: Counter[str]) -> Trait | None:
    contrasts, shares = variable.contrasts[cluster, :-1], variable.shares[cluster]
    if not len(contrasts):
        return None
    if variable.yes is not None:
        place = variable.yes
        has_more = bool(contrasts[place] > 0)
        share = shares[place] if has_more else 1 - shares[place]
        words, subject = _answer_words(name, has_more)
        places = tuple(at for at in range(len(contrasts)) if (at == place) == has_more)
    else:
        place = int(contrasts.argmax())
        level, share, words = variable.levels[place], shares[place], ("", "mostly", "more often")
        # "mostly app" needs no column name; "mostly 2" and "mostly low" do, as does a word that two columns share.
        is_vague = is_on_a_scale(level) or key_of(level) in _VAGUE
        stands_alone = sum(map(str.isalpha, level)) > 2 and all_levels[level] == 1 and not is_vague
        said = spoken(variable.levels[:-1])[level]
        subject = said if stands_alone else f"{name} {said}"
        places = (place,)
        if level.casefold() in ("yes", "no"):
            words, subject = _answer_words(name, level.casefold() == "yes")
    word = _by_share(words, share)
    score = float(abs(contrasts[place]) * (1 - variable.missing_shares[cluster]))
    texts = (
        f"{short(variable.name)}: {short(variable.levels[place])}",
        percent(shares[place]),
        percent(variable.mass[place]),
    )
    return Trait(variable, score, int(np.sign(contrasts[place])), word, subject, *texts, places)
