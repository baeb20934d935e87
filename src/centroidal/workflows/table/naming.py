"""The names that users give to clusters. They live in the summary, in place of the automatic ones."""

import re
from collections.abc import Mapping
from numbers import Integral
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.explain.verdict import citation
from centroidal.tables.io.writing import NOISE_NAME
from centroidal.wording import quoted, short

MAX_NAME = 100  # characters


def cluster_number(given: Any, k: int) -> int:
    if isinstance(given, bool) or not isinstance(given, Integral) or not 0 <= int(given) < k:
        raise InputError(f"There is no cluster {given!r}. The clusters are numbered from 0 to {k - 1}.")
    return int(given)


def given_names(summary: dict[str, Any]) -> dict[int, str]:
    return {one["cluster"]: one["name"] for one in summary["explanation"]["clusters"] if one.get("is_named")}


def with_names(summary: dict[str, Any], names: Mapping[int, str]) -> dict[str, Any]:
    """A copy of the summary. No two of its clusters have the same name, even where case is ignored."""
    if not isinstance(names, Mapping):
        raise InputError(f'Give the names by cluster, as in {{0: "Loyal"}}, and not as {short(repr(names))}.')
    given = given_names(summary) | {cluster_number(at, summary["k"]): _checked(name) for at, name in names.items()}
    owners: dict[str, int] = {}
    for cluster, name in sorted(given.items()):
        if (other := owners.setdefault(name.casefold(), cluster)) != cluster:
            raise InputError(
                f"Clusters {other} and {cluster} cannot both be called {quoted(name)}. Merge them, or rename one."
            )

    def named(one: dict[str, Any]) -> dict[str, Any]:
        if (cluster := one["cluster"]) in given:
            return one | {"name": given[cluster], "is_named": True}
        return one | {"name": f"{one['name']} (no. {cluster})"} if one["name"].casefold() in owners else one

    facts = summary["explanation"]
    clusters = [*map(named, facts["clusters"])]
    cited = {citation(old): citation(new) for old, new in zip(facts["clusters"], clusters, strict=True)}
    text = re.sub("|".join(map(re.escape, cited)), lambda found: cited[found[0]], facts["verdict"]["text"])
    return summary | {"explanation": facts | {"clusters": clusters, "verdict": facts["verdict"] | {"text": text}}}


def _checked(name: Any) -> str:
    tidy = " ".join(name.split()) if isinstance(name, str) else ""
    # Persian and emoji need the two joiners, which do not count as printable.
    if not 0 < len(tidy) <= MAX_NAME or not tidy.replace("\u200c", "").replace("\u200d", "").isprintable():
        raise InputError(f"A name must be 1 to {MAX_NAME} printable characters, not {short(repr(name))}.")
    if tidy.casefold() == NOISE_NAME:
        raise InputError(f"The name {quoted(NOISE_NAME)} is that of rows in no cluster. Choose another.")
    return tidy


def merged_names(names: Mapping[int, str], into: np.ndarray) -> dict[int, str]:
    """A merged cluster has the names of its parts, as in "Loyal + New", or the first if that is too long."""
    parts = {int(into[at]): [own for part, own in sorted(names.items()) if into[part] == into[at]] for at in names}
    return {at: whole if len(whole := " + ".join(own)) <= MAX_NAME else own[0] for at, own in parts.items()}


def with_inherited_names(summary: dict[str, Any], old_summary: dict[str, Any]) -> dict[str, Any]:
    """After a fit like an old one. A name stays only where the old model gives it to most of the cluster's rows."""
    table, names = np.array(summary["like"]["table"]), given_names(old_summary)
    kept = {at: name for at, name in names.items() if at < summary["k"] and 2 * table[at, at] > table[:, at].sum()}
    notes = [
        f"No cluster is called {quoted(name)} any more, as none with its number is mostly made of its rows."
        for at, name in names.items()
        if at not in kept
    ]
    return with_names(summary, kept) | {"warnings": summary["warnings"] + notes}
