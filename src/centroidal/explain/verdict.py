"""Whether the clusters are real, and what a reader should be wary of, in plain words."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.explain.geometry import Geometry
from centroidal.selection.borders import Borders
from centroidal.selection.diagnosis import Diagnosis
from centroidal.selection.indicators import ColumnKinds
from centroidal.selection.standing import APART, HALVES, MAX_CLUSTERS, Standing, separations
from centroidal.wording import counted, joined, listed, percent, said_of, short

STABLE, SHAKY = 0.85, 0.6  # Hennig's marks for a highly stable cluster, and for one not to be trusted
_MIN_GROUP = 3
_DOMINANT = 0.85  # of the sum of squares between clusters
_HANDFUL, _TINY_SHARE = 10, 0.02
_MUCH_NOISE = 0.25
_MOST_NAMED, _MOST_LISTED, _NAME_LENGTH = 3, 4, 70
_NESTED = 0.85  # of the rows
_NO_TWO_JUDGED = "No two segments hold enough {}s to tell a gap between them from chance."


class Evidence(NamedTuple):
    """What the summary of the search for round groups cannot tell about a clustering."""

    follows_groups: bool = True  # False if there are as many clusters as round groups, and yet they differ
    borders: Borders | None = None  # for clusters of any shape
    diagnosis: Diagnosis | None = None  # for round clusters
    rows: np.ndarray | None = None  # as the search saw them, if that is not as they are described
    categories: tuple[list[int], ...] = ()  # the coordinates of each
    levels: tuple[np.ndarray, ...] = ()  # for each of the search's, the rows of each cluster in each of its groups
    member: str = "row"  # what the verdict calls a row


class _Finding(NamedTuple):
    name: str
    grade: str | None
    headline: str
    text: str
    standings: tuple[tuple[str | None, list[int]], ...] = ()  # of each cluster, with the others that it concerns


def verdict_of(
    geometry: Geometry, clusters: list[dict[str, Any]], choice: dict[str, Any] | None, evidence: Evidence
) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """The verdict, and the clusters with their standing. Each later test overrules the earlier ones in full."""
    k, remarks, member = len(clusters), [], evidence.member
    found = by_round_groups = _by_round_groups(geometry, clusters, choice, evidence)
    has_groups = found.grade in ("separate", "overlapping")
    if evidence.borders and (evidence.borders.apart or not has_groups):
        found = _by_borders(clusters, evidence.borders, found, member)
    elif not evidence.follows_groups and choice and choice["grade"] == "separate":
        text = (
            f"The {member}s fall into natural groups, but these segments divide them differently. K-means finds them."
        )
        found = _Finding("other_borders", "separate", f"{k} segments that cut across the natural groups", text)
    if (shape := evidence.diagnosis) and _overrules(shape, found.name):
        headline = f"{counted(k, 'segment')}, but the groups have another shape"
        found = _Finding("other_shape", "separate", headline, said_of(member, shape.sentence))
    elif shape:
        remarks.append(said_of(member, shape.sentence))
    if (noise := 1 - sum(one["share"] for one in clusters)) >= _MUCH_NOISE:
        remarks.append(f"{percent(noise)} of the {member}s are in no segment, so the segments describe only the rest.")
    tiny = [one for one in clusters if 0 < one["size"] <= _HANDFUL and one["share"] < _TINY_SHARE]
    cautions = [_one_column(geometry, clusters), _shaky([one for one in clusters if one not in tiny], member)]
    # Where most clusters are small, none is an exception.
    if tiny and sum(one["share"] for one in tiny) < 0.05:
        rows = counted(sum(one["size"] for one in tiny), member)
        holding = f"{_cite(tiny).capitalize()} {'holds' if len(tiny) == 1 else 'hold'} only {rows}"
        if (share := geometry.separation[[one["cluster"] for one in tiny]].sum()) >= 0.5:
            text = f"{holding}, but {percent(share)} of the difference between segments. Check those {member}s, and run"
            found = _Finding("outliers", None, "A few outliers made this result", text + " again without them.")
        else:
            cautions.insert(0, f"{holding}: exceptions to look at, rather than a group to plan for.")
    levels: list[dict[str, Any]] = []
    if is_close := bool(choice and choice["is_close"] and found is by_round_groups):
        cautions.insert(
            0, f"This is a close call: a slightly different set of {member}s could give another number or verdict."
        )
    if found is by_round_groups:
        levels = [level for table in evidence.levels if (level := _level(table)) and _agrees(level, found)]
    verdict = {
        "finding": found.name,
        "grade": found.grade,
        "headline": found.headline,
        "text": found.text,
        "is_close": is_close,
        "levels": levels,
        "cautions": [*filter(None, cautions), *remarks],
    }
    standings = zip(clusters, found.standings or [(None, [])] * k, strict=True)
    return verdict, [one | {"standing": standing, "neighbours": others} for one, (standing, others) in standings]


def _overrules(shape: Diagnosis, finding: str) -> bool:
    """Whether the other shape makes the finding on round groups untrue, and does not just qualify it."""
    if finding in ("none", "too_few", "partly") or shape.shape == "not round":
        return True
    return finding != "separate" and shape.shape in ("tilted", "unequal density")


def _by_round_groups(
    geometry: Geometry, clusters: list[dict[str, Any]], choice: dict[str, Any] | None, evidence: Evidence
) -> _Finding:
    k, n_rows = len(clusters), sum(one["size"] for one in clusters)
    segments, member = counted(k, "segment"), evidence.member
    if choice is None:
        return _Finding("untested", None, segments, f"Whether the {member}s fall into natural groups was not tested.")
    natural, grade = choice["k"], choice["grade"]
    if grade == "too_few" or n_rows < _MIN_GROUP * natural:
        text = f"With only {counted(n_rows, member)}, a natural group can hardly be told from chance."
        return _Finding("too_few", "too_few", f"{segments}, from too few {member}s to judge", text)
    if natural == 1 == k:
        return _Finding(
            "none", grade, "No natural groups", f"Nothing divides the {member}s, so they are described as one."
        )
    if natural == 1:
        text = (
            f"The {member}s are no more grouped than one continuous cloud. These {k} segments are a convenient way"
            " to divide it, like T-shirt sizes: they differ as shown below, but the borders could be drawn elsewhere."
        )
        return _Finding("none", grade, f"No natural groups, but {k} convenient segments", text, (("piece", []),) * k)

    is_supported = k == natural or k in choice["runners_up"] or any(k == level["k"] for level in choice["levels"])
    n_groups = k if is_supported and k != natural else choice["groups"]
    standing = _standing(geometry, evidence, n_groups, APART if grade == "separate" else HALVES)
    standings = tuple(map(standing.of_cluster, range(k))) if standing else ()
    details = _details(standing, clusters) if standing else ""
    if not is_supported:
        effect = "cut through some of them" if k > natural else "join some of them"
        text = f"The {member}s fall most naturally into {natural} {'groups' if n_groups == natural else 'segments'}"
        text += f", so {segments} will {effect}." if n_groups == natural else "."
        return _Finding("other_k", grade, f"{segments}, but the data suggests {natural}", text + details, standings)
    other = "" if k == natural else f" A division into {natural} fits the data better still."
    if standing and standing.pieces:
        text = f"The {member}s fall into natural groups, but not every segment is one." + details + other
        return _Finding("partly", grade, f"{segments}, only partly natural", text, standings)
    n_small = sum(own is None for own, _ in standings)
    small = f", and {n_small} too small to judge" * (n_small > 0)
    if n_small == k:
        return _Finding(
            "too_few", "too_few", f"{segments}, from too few {member}s to judge", _NO_TWO_JUDGED.format(member)
        )
    if not standing.has_overlap if standing else grade == "separate":
        each = "Each segment that is large enough to judge" if n_small else "Each segment"
        text = f"The {member}s fall into natural groups, with few {member}s in between. {each} stands apart." + other
        return _Finding("separate", "separate", f"{k - n_small} clearly separate segments{small}", text, standings)
    near = "under 1%" if geometry.border_share < 0.01 else f"about {percent(geometry.border_share)}"
    text = f"The {member}s fall into natural groups that overlap: {near} lie near a border."
    if standing and not standing.apart and choice["parted"] < k:
        text += " They are more clumped than one plain cloud, but no gaps confirm that there are just this many."
    headline = f"{k - n_small} real segments, with some overlap{small}"
    return _Finding("touching", "overlapping", headline, text + details + other, standings)


def _standing(geometry: Geometry, evidence: Evidence, n_groups: int, limit: float) -> Standing | None:
    sample = geometry.sample
    if not 1 < sample.k <= MAX_CLUSTERS:
        return None
    rows = geometry.rows if evidence.rows is None else evidence.rows[sample.chosen]
    categories, inside = ColumnKinds.of(rows, list(evidence.categories)).categories, slice(sample.span(sample.k).start)
    table = separations(rows[inside], sample.weights[inside], sample.groups[inside], sample.k, categories)
    return Standing.of(table, n_groups, limit)


def _details(standing: Standing, clusters: list[dict[str, Any]]) -> str:
    """Sentences on the clusters that stand apart, and on those that are pieces of one group."""
    pieces, apart = standing.pieces, [clusters[at] for at in standing.apart]
    text = ""
    for own in pieces[:_MOST_LISTED]:
        cited = _cite([clusters[at] for at in own], with_names=len(pieces) == 1)
        smallest, *others = sorted(clusters[at]["share"] for at in own)
        are_halves = len(others) == 1 and 3 * smallest >= others[0]
        text += f" {cited[0].upper()}{cited[1:]} are {'halves' if are_halves else 'pieces'} of one group."
    if more := len(pieces[_MOST_LISTED:]):
        text += f" {counted(more, 'more group is', 'more groups are')} cut in pieces."
    if apart and len(apart) < len(clusters):
        cited = _cite(apart, with_names=not pieces or len(apart) == 1)
        text += f" {cited[0].upper()}{cited[1:]} {'stands' if len(apart) == 1 else 'stand'} apart."
    return text


def _level(table: np.ndarray) -> dict[str, Any] | None:
    """How a coarser or finer clustering joins or splits the clusters, if it does nest with them."""
    k, own_k = table.shape
    axis = int(own_k < k)  # the coarser one's
    parents, n_coarse = table.argmax(axis=axis), min(table.shape)
    if k == own_k or table.max(axis=axis).sum() < _NESTED * table.sum() or len(set(parents)) < n_coarse:
        return None
    families = [np.flatnonzero(parents == at).tolist() for at in range(n_coarse)]
    if own_k < k:
        members = sorted(families)
        first, *more = (joined([str(at) for at in own]) for own in members if len(own) > 1)
        together = "; so do ".join([f"{first} go together", *more])
        text = f"Taken as {own_k} broader groups, segments {together}."
    else:
        members = [[at] for at in sorted(parents.tolist())]
        parts = [f"segment {at} splits in {len(own)}" for at, own in enumerate(families) if len(own) > 1]
        text = f"Taken as {own_k} finer groups, {joined(parts)}."
    return {"k": own_k, "segments": members, "text": text}


def _agrees(level: dict[str, Any], found: _Finding) -> bool:
    """False for a coarser level that joins a cluster which stands apart, and yet parts two that overlap."""
    if level["k"] >= len(found.standings):
        return True
    members = [(found.standings[at], set(family)) for family in level["segments"] for at in family]
    joins_apart = any(standing == "apart" and len(family) > 1 for (standing, _), family in members)
    return not joins_apart or all(family.issuperset(others) for (_, others), family in members)


def _by_borders(clusters: list[dict[str, Any]], borders: Borders, otherwise: _Finding, member: str) -> _Finding:
    k = len(clusters)
    if borders.apart == 0 and otherwise.name == "too_few":
        return otherwise
    if borders.judged < 2:
        return _Finding("none", "cloud", f"{k} segments, with no sign of natural groups", _NO_TWO_JUDGED.format(member))
    words: dict[bool | None, str] = {True: "apart", False: "overlapping"}
    standings = tuple((words.get(borders.is_apart.get(at)), list[int]()) for at in range(k))
    if borders.apart == 0:
        text = (
            f"No segment is parted from all others by a clear gap, and no round groups show. So these {k} may be"
            " slices of one cloud, or groups of another shape that overlap: the tests cannot tell which."
        )
        return _Finding("no_gaps", None, f"{k} segments, with no clear gaps", text)
    if borders.apart < borders.judged or borders.judged < k / 2:
        apart = _cite([clusters[at] for at, is_apart in borders.is_apart.items() if is_apart], with_names=True)
        text = f"Gaps part {apart} from the rest. The others touch, or are too small to judge."
        return _Finding("partly", "overlapping", f"{k} segments, only partly natural", text, standings)
    small = f" Too small to judge: {counted(k - borders.judged, 'segment')}." if borders.judged < k else ""
    text = "The borders between segments are far emptier than their middles, so they are natural groups."
    return _Finding("separate", "separate", f"{k} clearly separate segments", text + small, standings)


def _one_column(geometry: Geometry, clusters: list[dict[str, Any]]) -> str | None:
    shares = geometry.by_source(geometry.separation.sum(axis=0))
    for name, spelling in geometry.data.spellings.items():  # Half of a place cannot be left out.
        if name in shares and (partners := spelling.get("partners")):
            shares["/".join([name, *partners])] = sum(shares.pop(own, 0.0) for own in (name, *partners))
    if len(shares) < 2:
        return None
    name, share = max(shares.items(), key=lambda pair: pair[1])
    if share >= _DOMINANT:
        what = "column" if name in geometry.data.sources else "place"
        return (
            f"One {what} made this result: {short(name)} accounts for {percent(share)} of the difference between"
            " segments. Leave it out to see what the other columns say."
        )
    rules = [one["rule"] for one in clusters]
    if all(rule and min(rule["precision"], rule["recall"]) >= 0.98 for rule in rules):
        tests = {(one["column"], one["test"].endswith("in")) for rule in rules for one in rule["conditions"]}
        if len(tests) == 1 and (only := tests.pop())[1]:
            return f"The segments repeat the column {short(only[0])}, which alone gives nearly the same groups."
    return None


def _shaky(clusters: list[dict[str, Any]], member: str) -> str | None:
    if shaky := [one for one in clusters if one["stability"] is not None and one["stability"] < SHAKY]:
        verb = "is" if len(shaky) == 1 else "are"
        cited = _cite(shaky).capitalize()
        return f"{cited} {verb} unstable: a slightly different set of {member}s would be divided differently."
    return None


def citation(cluster: dict[str, Any]) -> str:
    """How a verdict's text calls a cluster by its name."""
    return f"{cluster['cluster']} ({short(cluster['name'], _NAME_LENGTH)})"


def _cite(clusters: list[dict[str, Any]], with_names: bool = False) -> str:
    is_named = with_names and len(clusters) <= _MOST_NAMED
    cited = [citation(one) if is_named else str(one["cluster"]) for one in clusters]
    return f"segment{'s' * (len(cited) > 1)} {joined(cited) if len(cited) <= 8 else listed(cited)}"
