"""Whether the clusters are real, and what a reader should be wary of, in plain words."""

from typing import Any, NamedTuple

from centroidal.explain.geometry import Geometry
from centroidal.selection.borders import Borders
from centroidal.selection.diagnosis import Diagnosis
from centroidal.wording import counted, joined, listed, percent, short

STABLE, SHAKY = 0.85, 0.6  # Hennig's marks for a highly stable cluster, and for one not to be trusted
_WELL_APART = 0.5  # Kaufman and Rousseeuw's silhouette for a reasonable structure
_FEW_ON_BORDERS = 0.02
_FEW_ROWS, _MIN_GROUP = 30, 3
_DOMINANT = 0.85  # of the sum of squares between clusters
_HANDFUL, _TINY_SHARE = 10, 0.02
_MUCH_NOISE = 0.25


class Evidence(NamedTuple):
    """What the search for round groups cannot tell about a clustering."""

    follows_groups: bool = True  # False if there are as many clusters as round groups, and yet they differ
    borders: Borders | None = None  # for clusters of any shape
    diagnosis: Diagnosis | None = None  # for round clusters


def verdict_of(
    geometry: Geometry,
    clusters: list[dict[str, Any]],
    choice: dict[str, Any] | None,
    silhouette: float | None,
    evidence: Evidence,
) -> dict[str, Any]:
    n_rows = sum(cluster["size"] for cluster in clusters)
    k, remarks = len(clusters), []
    finding, headline, text = _finding(geometry, n_rows, choice, silhouette)
    if evidence.borders:
        finding, headline, text = _by_borders(k, evidence.borders)
    elif not evidence.follows_groups and finding in ("separate", "touching", "partly"):
        finding, headline = "other_borders", f"{k} segments that cut across the natural groups"
        text = "The rows fall into natural groups, but these segments divide them differently. K-means finds them."
    if (shape := evidence.diagnosis) and (finding in ("none", "partly") or shape.shape == "not round"):
        finding, headline = "other_shape", f"{counted(k, 'segment')}, but the groups have another shape"
        text = shape.sentence
    elif shape:
        remarks.append(shape.sentence)
    if (noise := 1 - sum(one["share"] for one in clusters)) >= _MUCH_NOISE:
        remarks.append(f"{percent(noise)} of the rows are in no segment, so the segments describe only the rest.")
    tiny = [one for one in clusters if 0 < one["size"] <= _HANDFUL and one["share"] < _TINY_SHARE]
    cautions = [_one_column(geometry, clusters), _shaky([one for one in clusters if one not in tiny])]
    # Where most clusters are small, none is an exception.
    if tiny and sum(one["share"] for one in tiny) < 0.05:
        rows = counted(sum(one["size"] for one in tiny), "row")
        holding = f"{_name_segments(tiny)} {'holds' if len(tiny) == 1 else 'hold'} only {rows}"
        if (share := geometry.separation[[one["cluster"] for one in tiny]].sum()) >= 0.5:
            finding, headline = "outliers", "A few outliers made this result"
            text = f"{holding}, but {percent(share)} of the difference between segments. Check those rows, and run"
            text += " again without them."
        else:
            cautions.insert(0, f"{holding}: exceptions to look at, rather than a group to plan for.")
    return {"finding": finding, "headline": headline, "text": text, "cautions": [*filter(None, cautions), *remarks]}


def _by_borders(k: int, borders: Borders) -> tuple[str, str, str]:
    if borders.judged < 2:
        text = "No two segments hold enough rows to tell a gap between them from chance."
        return "none", f"{k} segments, with no sign of natural groups", text
    if borders.apart == 0:
        text = (
            f"No segment is parted from all others by a clear gap. These {k} are one way to divide the rows, and"
            " may overlap: the borders could be drawn elsewhere."
        )
        return "none", f"{k} segments, with no clear gaps", text
    if borders.apart < borders.judged or borders.judged < k / 2:
        parted = "is parted" if borders.apart == 1 else "are parted"
        text = (
            f"Of the {k} segments, {borders.apart} {parted} from the rest by gaps. The others touch, or are too small"
        )
        return "partly", f"{k} segments, only partly natural", text + " to judge."
    small = f" Too small to judge: {counted(k - borders.judged, 'segment')}." if borders.judged < k else ""
    text = "The borders between segments are far emptier than their middles, so they are natural groups."
    return "separate", f"{k} clearly separate segments", text + small


def _finding(
    geometry: Geometry, n_rows: int, choice: dict[str, Any] | None, silhouette: float | None
) -> tuple[str, str, str]:
    k = geometry.data.k
    segments = counted(k, "segment")
    if choice is None:
        return "untested", segments, "Whether the rows fall into natural groups was not tested."
    natural = choice["k"]
    if n_rows < (_FEW_ROWS if natural == 1 else _MIN_GROUP * natural):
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
        return (
            f"{_name_segments(shaky)} {verb} unstable: a slightly different set of rows would be divided differently."
        )
    return None


def _name_segments(clusters: list[dict[str, Any]]) -> str:
    numbers = [str(one["cluster"]) for one in clusters]
    return f"Segment{'s' * (len(numbers) > 1)} {joined(numbers) if len(numbers) <= 8 else listed(numbers)}"
