"""`explain`: from labelled rows to names, rules, profiles, examples and a verdict."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.explain.circular import Cyclic, place_variables
from centroidal.explain.clustering import Clustering, Population, Sample
from centroidal.explain.deciders import deciders_of
from centroidal.explain.examples import members_of, row_names, typical_rows, unusual_rows
from centroidal.explain.geometry import Geometry
from centroidal.explain.names import names_of
from centroidal.explain.plane import Plane, plane_of
from centroidal.explain.profiles import profile_lines
from centroidal.explain.rules import rules_of
from centroidal.explain.totals import totals_of
from centroidal.explain.traits import traits_by_cluster
from centroidal.explain.variables import Category, Quantity, variable
from centroidal.explain.verdict import Evidence, verdict_of
from centroidal.tables.parsing.cycles import Cycle

MAX_COLUMNS = 100
_TRAITS_KEPT = 5


@dataclass(frozen=True, eq=False)
class Explanation:
    """`summary` is JSON about clusters, fit to be saved. The rest is about single rows, and must not be saved."""

    summary: dict[str, Any] = field(repr=False)
    typical_rows: list[list[dict[str, Any]]] = field(repr=False)
    unusual_rows: list[dict[str, Any]] = field(repr=False)
    id_column: str | None
    plane: Plane = field(repr=False)
    quotes: list[list[Any]] | None = field(default=None, repr=False)  # passages of each cluster's typical texts
    members: list[list[str]] | None = field(default=None, repr=False)  # of each cluster, and last of none


def explain(
    data: Clustering,
    *,
    choice: dict[str, Any] | None = None,
    stability: Sequence[float | None] | None = None,
    evidence: Evidence | None = None,
    names: Sequence[str] | None = None,
) -> Explanation:
    """Describe the clusters of `data`.

    Parameters
    ----------
    choice : the summary of `choose_k` on the same rows, which says whether they form groups at all.
    stability : each cluster's score.
    evidence : what `choice`, which knows only round groups, cannot tell.
    names : of the clusters, where the columns that formed them have no meaning to name them by.
    """
    progress.report("explaining")
    sample = Sample.of(data)
    geometry = Geometry(data, sample)
    seen = _variables(data, sample)
    variables = sorted(filter(None, seen), key=lambda one: (not one.forms, -round(one.strength, 9)))
    kept = _strongest(variables, data.k)
    forming = [one for one in kept if one.forms]

    traits = traits_by_cluster(kept, data.k)
    shares = data.totals[:-1] / data.totals.sum()
    names, rules = names or names_of(traits, forming, shares), rules_of(data, forming)
    whole = data.population or Population(data.sizes, data.weights is not None)
    clusters = [
        {
            "cluster": cluster,
            "name": names[cluster],
            "size": int(whole.sizes[cluster]),
            "share": float(shares[cluster]),
            "traits": [trait.summary() for trait in traits[cluster][:_TRAITS_KEPT]],
            "rule": rules[cluster],
            "stability": None if stability is None else stability[cluster],
        }
        for cluster in range(data.k)
    ]
    verdict, clusters = verdict_of(geometry, clusters, choice, evidence or Evidence())
    summary = {
        "verdict": verdict,
        "clusters": clusters,
        "noise": int(data.sizes[-1]),
        "is_weighted": whole.is_weighted,
        "profile": [line for one in kept for line in profile_lines(one)],
        "totals": totals_of(data) if data.k > 1 else [],
        "deciders": deciders_of(geometry) if data.k > 1 else None,
        "columns_omitted": whole.columns_omitted + len(variables) - len(kept),
        "profile_sample": None if sample.is_whole and not data.population else len(sample.chosen),
        "rule_sample": len(data.labels) if data.population else None,
    }
    id_column = None if data.ids is None else data.ids.name
    examples = typical_rows(geometry, kept), unusual_rows(geometry, variables)
    plane, members = plane_of(geometry, variables), None
    if called := row_names(data):
        members = members_of(data, called)
        plane = plane._replace(names=[called[row] for row in sample.chosen]) if sample.is_whole else plane
    return Explanation(summary, *examples, id_column, plane, members=members)


def _variables(data: Clustering, sample: Sample) -> Iterator[Quantity | Category | None]:
    sources, spellings = set(data.sources), {name: data.spellings.get(name, {}) for name in data.columns}
    places = {name: own["partners"][0] for name, own in spellings.items() if "partners" in own}
    for name, column in data.columns.items():
        forms, cycle = name in sources, spellings[name].get("cycle")
        if name in places.values() or (column.has_nulls() and not sample.cells(column).count()):
            continue
        if name in places:
            latitude, longitude = place_variables(name, places[name], data, forms, sample)
            spread = "km from centre" + (f" ({name})" if len(places) > 1 else "")
            yield from (latitude, longitude, variable(spread, latitude.kilometres(data), False, sample))
        elif cycle and not cycle["labels"]:
            yield Cyclic.of(name, column, forms, sample, Cycle(**cycle))
        else:
            yield variable(name, column, forms, sample, bool(cycle) or "order" in spellings[name], bool(cycle))


def _strongest(variables: list[Quantity | Category], k: int) -> list[Quantity | Category]:
    """Of very many columns: each cluster's most telling ones, and then those that tell most overall."""
    if len(variables) <= MAX_COLUMNS:
        return variables
    contrasts = np.array([np.abs(one.contrasts).reshape(k + 1, -1).max(axis=1)[:-1] for one in variables])
    wanted = set(np.argsort(-contrasts, axis=0, kind="stable")[:3].ravel().tolist())
    rest = [place for place in range(len(variables)) if place not in wanted][: max(0, MAX_COLUMNS - len(wanted))]
    return [variables[place] for place in sorted([*wanted, *rest])]
