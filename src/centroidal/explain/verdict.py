"""Whether the clusters are real, and what a reader should be wary of, in plain words."""

from collections.abc import Sequence
from typing import Any

from centroidal.explain.geometry import Geometry
from centroidal.explain.wording import joined, percent, short
from centroidal.tables.wording import counted, listed

STABLE, SHAKY = 0.85, 0.6  # Hennig's marks for a highly stable cluster, and for one not to be trusted
_WELL_APART = 0.5  # Kaufman and Rousseeuw's silhouette for a reasonable structure
_FEW_ON_BORDERS = 0.02
_FEW_ROWS, _LEAST_GROUP = 30, 3
_DOMINANT = 0.85  # of the sum of squares between clusters
_HANDFUL, _TINY_SHARE = 10, 0.02


def verdict_of(
    geometry: Geometry,
    clusters: list[dict[str, Any]],
    choice: dict[str, Any] | None,
    silhouette: float | None,
    remarks: Sequence[str],
) -> dict[str, Any]:
    n_rows = sum(cluster["size"] for cluster in clusters)
    finding, headline, text = _finding(geometry, n_rows, choice, silhouette)
    tiny = [one for one in clusters if 0 < one["size"] <= _HANDFUL and one["share"] < _TINY_SHARE]
    cautions = [_one_column(geometry, clusters), _shaky([one for one in clusters if one not in tiny])]
    # Where most clusters are small, none is an exception.
    if tiny and sum(one["share"] for one in tiny) < 0.05:
        rows = counted(sum(one["size"] for one in tiny), "row")
        holding = f"{_named(tiny)} {'holds' if len(tiny) == 1 else 'hold'} only {rows}"
        if (share := geometry.separation[[one["cluster"] for one in tiny]].sum()) >= 0.5:
            finding, headline = "outliers", "A few outliers made this result"
            text = f"{holding}, but {percent(share)} of the difference between segments. Check those rows, and run"
            text += " again without them."
        else:
            cautions.insert(0, f"{holding}: exceptions to look at, rather than a group to plan for.")
    return {"finding": finding, "headline": headline, "text": text, "cautions": [*filter(None, cautions), *remarks]}


def _finding(
    geometry: Geometry, n_rows: int, choice: dict[str, Any] | None, silhouette: float | None
) -> tuple[str, str, str]:
    k = geometry.data.k
    segments = counted(k, "segment")
    if choice is None:
        return "untested", segments, "Whether the rows fall into natural groups was not tested."
    natural = choice["k"]
    if n_rows < (_FEW_ROWS if natural == 1 else _LEAST_GROUP * natural):
        text = f"With only {counted(n_rows, 'row')}, a natural group can hardly be told from chance."
        return "none", f"{segments}, from too few rows to judge", text
    if natural == 1 == k:
        return "none", "No natural groups", "Nothing divides the rows, so they are described as one."
    if natural == 1:
        text = (
            f"The rows blend into each other with no clear gaps. These {k} segments are a convenient way to divide"
            " them, like T-shirt sizes: they differ as shown below, but the borders could be drawn elsewhere."
        )
        return "none", f"No natural groups, but {k} convenient segments", text
    if 0 < (apart := choice.get("apart", natural)) < natural:
        groups = "is a natural group" if apart == 1 else "are natural groups"
        text = (
            f"Of the {natural} segments that fit the rows best, {apart} {groups}. The others divide rows that blend"
            " into each other, so their borders could be drawn elsewhere."
        )
        return (
            "partly",
            f"{segments}, only partly natural" if k > 1 else "1 segment, though some rows stand apart",
            text,
        )
    if k != natural and k not in choice["runners_up"]:
        effect = "cut through some of them" if k > natural else "join some of them"
        text = f"The rows fall most naturally into {natural} groups, so {segments} will {effect}."
        return "other_k", f"{segments}, but the data suggests {natural}", text
    other = "" if k == natural else f" A division into {natural} fits the data better still."
    if (silhouette or 0) >= _WELL_APART or geometry.border_share < _FEW_ON_BORDERS:
        text = "The rows fall into natural groups, with few rows in between."
        return "separate", f"{k} clearly separate segments", text + other
    text = f"The rows fall into natural groups that touch: about {percent(geometry.border_share)} lie near a border."
    return "touching", f"{k} real segments, with some overlap", text + other


def _one_column(geometry: Geometry, clusters: list[dict[str, Any]]) -> str | None:
    shares = geometry.by_source(geometry.separation.sum(axis=0))
    if len(shares) < 2:
        return None
    name, share = next(iter(shares.items()))
    if share >= _DOMINANT:
        return (
            f"One column made this result: {short(name)} accounts for {percent(share)} of the difference between"
            " segments. Leave it out to see what the other columns say."
        )
    rules = [one["rule"] for one in clusters]
    if all(rule and min(rule["precision"], rule["recall"]) >= 0.98 for rule in rules):
        tests = {(one["column"], one["test"].endswith("in")) for rule in rules for one in rule["conditions"]}
        if len(tests) == 1 and (only := tests.pop())[1]:
            return f"The segments repeat the column {short(only[0])}, which alone gives nearly the same groups."
    return None


def _shaky(clusters: list[dict[str, Any]]) -> str | None:
    if shaky := [one for one in clusters if one["stability"] is not None and one["stability"] < SHAKY]:
        verb = "is" if len(shaky) == 1 else "are"
        return f"{_named(shaky)} {verb} unstable: a slightly different set of rows would be divided differently."
    return None


def _named(clusters: list[dict[str, Any]]) -> str:
    numbers = [str(one["cluster"]) for one in clusters]
    return f"Segment{'s' * (len(numbers) > 1)} {joined(numbers) if len(numbers) <= 8 else listed(numbers)}"
