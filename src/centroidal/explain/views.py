"""An explanation's summary as a data frame, and as lines for a terminal."""

from typing import Any

import polars as pl

from centroidal.wording import counted, joined, percent

_MAX_LISTED, _MOST_CITED = 20, 3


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


def holding_line(method: dict[str, Any]) -> str:
    rows = counted(method["rows_held"], "row")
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


def summary_lines(summary: dict[str, Any]) -> list[str]:
    """The verdict, then each cluster's name, size and rule."""
    verdict, clusters = summary["verdict"], summary["clusters"]
    lines = [f"{verdict['headline']}.", verdict["text"], *(level["text"] for level in verdict["levels"])]
    lines += [*verdict["cautions"], ""]
    for one in clusters[:_MAX_LISTED]:
        size, standing = f"{counted(one['size'], 'row')} ({percent(one['share'])})", standing_label(one)
        lines.append(f"{one['cluster']:>2}  {one['name']}: {size}" + f", {standing}" * bool(standing))
        if rule := one["rule"]:
            shares = f"true of {percent(rule['recall'])} of them; {percent(rule['precision'])} of such rows are here"
            lines.append(f"    {rule['text']} ({shares})")
    if len(clusters) > _MAX_LISTED:
        lines.append(f"The report and the JSON summary have the other {len(clusters) - _MAX_LISTED:,}.")
    if summary["noise"]:
        lines.append(f"In no segment, and marked -1: {counted(summary['noise'], 'row')}.")
    return lines
