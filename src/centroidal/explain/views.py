"""An explanation's summary as a data frame, and as lines for a terminal."""

from collections.abc import Collection
from typing import Any

import polars as pl

from centroidal.explain.deciders import MAX_CHOSEN
from centroidal.tables.transactions.recipe import member_named
from centroidal.wording import counted, joined, option, percent, said_of, short

_MAX_LISTED, _MOST_CITED, _LEADING_TOTALS = 20, 3, 2
# The keys of a summary that hold sentences, or further such keys.
_PROSE = ("advice", "choice", "method", "notes", "preparation", "range", "reason", "rule", "treatment", "warnings")


def profile_frame(summary: dict[str, Any]) -> pl.DataFrame:
    """A row for each cluster: its name, size and rule, then its typical values and its shares of categories."""
    clusters = summary["clusters"]
    rules = [cluster["rule"] or {} for cluster in clusters]
    columns = {key: pl.Series([one[key] for one in clusters]) for key in ("cluster", "name", "size", "share")}
    columns["stability"] = pl.Series([one["stability"] for one in clusters], dtype=pl.Float64)
    columns["rule"] = pl.Series([rule.get("text") for rule in rules], dtype=pl.String)
    for key in ("recall", "precision"):
        columns[f"rule_{key}"] = pl.Series([rule.get(key) for rule in rules], dtype=pl.Float64)
    for line in summary["profile"]:
        name = line["column"] if line["level"] is None else f"{line['column']}={line['level']}"
        while name in columns:
            name += f" ({line['statistic']})"
        columns[name] = (
            _dates(line["values"]) if line["kind"] == "date" else pl.Series(line["values"], dtype=pl.Float64)
        )
    return pl.DataFrame(columns)


def _dates(texts: list[str | None]) -> pl.Series:
    dates = pl.Series([text and f"{text} 00:00:00"[:19] for text in texts], dtype=pl.String).str.to_datetime("%F %T")
    return dates if any(text and " " in text for text in texts) else dates.dt.date()


def method_line(method: dict[str, Any]) -> str:
    used = (
        f"{name.replace('_', ' ')} {f'{value:.4g}' if isinstance(value, float) else value}"
        for name, value in method["used"].items()
    )
    line = f"Method: {', '.join([method['title'], *used])}. {method.get('reason', '')}".rstrip()
    merges = [f"{joined([*map(str, own)])} into {at}" for at, own in enumerate(method.get("merged", ())) if own[1:]]
    return f"{line} Its clusters were then merged: {'; '.join(merges)}." if merges else line


def holding_line(method: dict[str, Any], member: str = "row") -> str:
    rows = counted(method["rows_held"], member)
    return f"The saved model holds the clustered values of {rows} of the data, so share it only as you would the data."


def standing_label(cluster: dict[str, Any]) -> str:
    """How a cluster lies among the others. It is empty where the verdict says the same of all, or nothing."""
    others = [str(other) for other in cluster.get("neighbours", ())]
    cited = joined(others) if len(others) <= _MOST_CITED else f"{len(others)} others"
    labels = {
        "apart": "stands apart",
        "overlapping": f"overlaps {cited or 'others'}",
        "piece": cited and f"one group with {cited}",
    }
    return labels.get(cluster.get("standing") or "", "")


def leading_shares(summary: dict[str, Any], cluster: int) -> list[tuple[str, str]]:
    """The cluster's share of the first totals, each with its column. They are the same columns for every cluster."""
    lines = [line for line in summary.get("totals", ()) if line["shares"]][:_LEADING_TOTALS]
    return [(percent(line["shares"][cluster]), short(line["column"])) for line in lines]


def member_of(fit: dict[str, Any]) -> str:
    """What a clustered row is called, by the summary of a fit or a prediction."""
    return member_named(fit["per"]["customer"]) if "per" in fit else "row"


def reworded(facts: dict[str, Any], member: str, of_file: Collection[str] = ()) -> dict[str, Any]:
    """A summary whose sentences call a row `member`. The notes `of_file` are on rows that were read, and stay."""

    def reword(value: Any) -> Any:
        if isinstance(value, list):
            return [*map(reword, value)]
        if isinstance(value, dict):
            return value | {key: reword(value[key]) for key in _PROSE if key in value}
        return said_of(member, value) if isinstance(value, str) and value not in of_file else value

    return reword(facts)


def few_line(deciders: dict[str, Any], member: str = "row") -> str:
    """Which columns would do to assign a new row, and how well."""
    few = deciders["few"]
    names = joined([short(step["column"]) for step in few["steps"]])
    right = f"{percent(few['steps'][-1]['accuracy'])} of {counted(few['held_out'], f'held-out {member}')}"
    # The choice ends once its own rows are placed well, so further columns may not have been tried.
    if not few["suffice"] and len(few["steps"]) < min(MAX_CHOSEN, deciders["columns"]):
        return f"To assign a new {member}, {names} would fall short: {right} get their segment."
    if not few["suffice"]:
        return f"No few columns suffice to assign a new {member}: with {names}, only {right} get their segment."
    if len(few["steps"]) == deciders["columns"]:
        return f"To assign a new {member}, every column is needed: with {names}, {right} get their segment."
    missed = [str(at) for at, recall in enumerate(few["recalls"]) if recall is not None and recall < 0.5]
    but = f" That misses most of segment{'s' * (len(missed) > 1)} {joined(missed)}." * bool(missed)
    return f"To assign a new {member}, {names} would suffice: {right} get their segment.{but}"


def held_line(found: dict[str, Any], member: str = "row") -> str:
    """After a fit of a range: which k the results hold, why, and how to take another."""
    others = [level["k"] for level in found["levels"] if level["k"] != found["held"]]
    line = f"The {member}s and the model hold {counted(found['held'], 'segment')}, because {found['reason']}."
    if not others:
        return line
    return f"{line} To take another number, such as {others[-1]}, fit again with {option('k', others[-1])}."


def origin(cluster: dict[str, Any], coarser: dict[str, Any]) -> str:
    """The segments of the k before that give a cluster a tenth of its rows or more, and how much of each it takes."""
    flows, parts = cluster["from"], list[str]()
    for at in sorted(range(len(flows)), key=lambda at: -flows[at])[:_MOST_CITED]:
        if flows[at] and (flows[at] >= sum(flows) / 10 or not parts):
            share = flows[at] / coarser["clusters"][at]["share"]
            parts.append(f"all of {at}" if percent(share) == "100%" else f"{percent(share)} of {at}")
    return joined(parts)


def range_lines(found: dict[str, Any], member: str = "row") -> list[str]:
    lines = []
    for before, level in zip([None, *found["levels"]], found["levels"], strict=False):
        lines.append(f"k = {level['k']}: {level['headline']}.")
        for one in level["clusters"]:
            source = f", from {parts} at k = {before['k']}" if before and (parts := origin(one, before)) else ""
            lines.append(f"  {one['cluster']:>2}  {one['name']}: {percent(one['share'])}{source}")
    return [*lines, held_line(found, member)]


def summary_lines(summary: dict[str, Any], member: str = "row") -> list[str]:
    """The verdict, then each cluster's name, size and rule."""
    verdict, clusters = summary["verdict"], summary["clusters"]
    lines = [f"{verdict['headline']}.", verdict["text"], *(level["text"] for level in verdict["levels"])]
    lines += [*verdict["cautions"], ""]
    for one in clusters[:_MAX_LISTED]:
        size, standing = f"{counted(one['size'], member)} ({percent(one['share'])})", standing_label(one)
        lines.append(f"{one['cluster']:>2}  {one['name']}: {size}" + f", {standing}" * bool(standing))
        if held := [f"{share} of {column}" for share, column in leading_shares(summary, one["cluster"])]:
            lines.append(f"    {percent(one['share'])} of the {member}s, {', '.join(held)}")
        if rule := one["rule"]:
            shares = (
                f"true of {percent(rule['recall'])} of them; {percent(rule['precision'])} of such {member}s are here"
            )
            lines.append(f"    {rule['text']} ({shares})")
    if len(clusters) > _MAX_LISTED:
        lines.append(f"The report and the JSON summary have the other {len(clusters) - _MAX_LISTED:,}.")
    if summary["noise"]:
        lines.append(f"In no segment, and marked -1: {counted(summary['noise'], member)}.")
    if deciders := summary.get("deciders"):
        leading = [one for one in deciders["ranking"][:_MOST_CITED] if one["share"]]
        first = [f"{short(one['column'])} ({percent(one['share'])})" for one in leading]
        lines += ["", f"Columns that decide most, by share of the difference between segments: {joined(first)}."]
        lines += [few_line(deciders, member)] if deciders["few"] else []
    return lines
