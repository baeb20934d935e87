"""A plain name for each cluster, from its traits in the columns that formed it. No two are the same."""

from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from centroidal.explain.traits import Trait, spoken
from centroidal.explain.variables import Category, Quantity
from centroidal.wording import joined, percent, short

_MAX_TRAITS = 3
_LONGEST = 70
_MIN_SCORE = 0.35  # of every trait but the first
_MANY_COLUMNS = 5
_NEARLY_ALL = 0.97


def names_of(traits: list[list[Trait]], variables: Sequence[Quantity | Category], shares: np.ndarray) -> list[str]:
    """`variables` are those that formed the clusters."""
    n_numbers = sum(one.kind == "number" for one in variables)
    parts = [_parts([trait for trait in own if trait.variable.forms], n_numbers) for own in traits]
    # Next to a few exceptions, the rest are not "low": they are the norm.
    if shares.max() >= _NEARLY_ALL:
        parts[shares.argmax()] = [("", "all rows" if shares.max() == 1 else "the main group")]
    alike = defaultdict(list)
    for cluster, own in enumerate(parts):
        alike[frozenset(own)].append(cluster)
    subjects = spoken([one.name for one in variables])
    for clusters in alike.values():
        if len(clusters) > 1 and variables:
            best = max(variables, key=lambda one: _difference(one, clusters))
            _tell_apart(clusters, parts, best, subjects[best.name])
    names = [_phrase(own) or "close to average" for own in parts]
    counts = Counter(names)
    return [name if counts[name] == 1 else f"{name} (no. {cluster})" for cluster, name in enumerate(names)]


def _parts(traits: list[Trait], n_numbers: int) -> list[tuple[str, str]]:
    """Pairs of a word and its subject."""
    parts = []
    numbers = [trait for trait in traits if trait.variable.kind == "number"]
    if n_numbers >= _MANY_COLUMNS and numbers:
        # To name three of fifty columns that all say the same would suggest that those three are special.
        direction = Counter(trait.direction for trait in numbers).most_common(1)[0][0]
        words = [trait.word for trait in numbers if trait.direction == direction and trait.word != "blank"]
        if len(words) >= 0.8 * n_numbers:
            word = Counter(words).most_common(1)[0][0]
            extent = "across the board" if len(words) == n_numbers else "in most columns"
            parts.append(("", f"{'zero' if word.endswith('no') else word} {extent}"))
            traits = [trait for trait in traits if trait.variable.kind != "number" or trait.direction * direction < 0]
    told: list[Trait] = []
    for trait in traits:
        if any(_implies(earlier, trait) for earlier in told):
            continue
        longer = [*parts, (trait.word, trait.subject)]
        if not parts or (len(parts) < _MAX_TRAITS and trait.score >= _MIN_SCORE and len(_phrase(longer)) <= _LONGEST):
            parts, told = longer, [*told, trait]
    return parts


def _implies(earlier: Trait, trait: Trait) -> bool:
    """Whether the rows of one category nearly all have the other, as those without internet have no online backup."""
    if not earlier.places or not trait.places:
        return False
    weights = trait.variable.sample.weights * earlier.rows * trait.variable.is_present
    return bool(weights @ trait.rows > _NEARLY_ALL * weights.sum())


def _phrase(parts: list[tuple[str, str]]) -> str:
    """Subjects share their word: "high spend and orders"."""
    subjects = defaultdict(list)
    for word, subject in parts:
        subjects[word].append(subject)
    return ", ".join(
        f"{word} {joined(own, 'or' if word.endswith(('no', 'not')) else 'and')}" if word else ", ".join(own)
        for word, own in subjects.items()
    )


def _difference(variable: Quantity | Category, clusters: list[int]) -> float:
    """How well the column separates these clusters, with most regard for the two that it separates least."""
    if not variable.present[clusters].all():
        return 0.0
    if isinstance(variable, Quantity):
        steps = np.diff(np.sort(variable.standing[clusters]))
        return float(steps.min() + steps.mean())
    shares = variable.shares[clusters]
    return float(np.ptp(shares, axis=0).max()) / (len(clusters) - 1) * 0.8


def _tell_apart(
    clusters: list[int], parts: list[list[tuple[str, str]]], variable: Quantity | Category, name: str
) -> None:
    if not _difference(variable, clusters):
        return
    for cluster in clusters:
        if isinstance(variable, Quantity):
            detail = f"{name} around {variable.typical_texts[cluster]}"
        else:
            shares = variable.shares[:, :-1]
            place = int((shares[cluster] - shares[clusters].mean(axis=0)).argmax())
            detail = f"{percent(shares[cluster, place])} {name} {short(variable.levels[place], 30)}"
        parts[cluster] = [*[part for part in parts[cluster] if part[1] != name][: _MAX_TRAITS - 1], ("", detail)]
