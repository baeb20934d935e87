"""What the commands on tables say about their results."""

import textwrap
from collections.abc import Sequence
from typing import Any

from centroidal.cli.display import (
    GAP,
    TextColumn,
    aligned,
    fixed,
    line_width,
    numbers,
    say,
    shortened,
    show_by_cluster,
    size_columns,
)
from centroidal.cli.terminal import printable
from centroidal.wording import counted, joined

_MIN_KS = 10
_MAX_CENTERS = 12
_MAX_NAMES = 100
_USES = {
    "forms": "Columns that form the clusters:",
    "describes": "Columns that only describe them:",
    "weights": "Weights:",
    "left out": "Left out:",
}


def show_fit(summary: dict[str, Any]) -> None:
    from centroidal.explain import summary_lines
    from centroidal.explain.views import holding_line, method_line
    from centroidal.workflows.table.options import OF_ANY_SHAPE

    scope, inertia = _scope(summary), numbers([summary["inertia"]], 5)[0]
    method = summary["method"]
    cost = "Sum of distances" if method["name"] == "medoids" else "Inertia"
    say(f"{counted(summary['k'], 'cluster')} of {scope}. {cost} {inertia}.")
    if method["name"] != "kmeans" or method["used"]:
        say(method_line(method))
    if (score := summary["silhouette"]) is not None:
        error = summary["silhouette_standard_error"]
        kind = "exact" if summary["silhouette_exact"] else f"estimated, standard error {error:.1g}"
        say(f"Silhouette {score:z.3f} ({kind}).{' It favours round clusters.' * (method['name'] in OF_ANY_SHAPE)}")
    say("", *summary_lines(summary["explanation"]))
    say("", "Sizes and centres, in the file's own units:")
    stability = [("stability", fixed(summary["stability"], 2))] if summary["stability"] else []
    show_by_cluster([*size_columns(summary["sizes"], summary["noise"]), *stability, *_center_columns(summary)])
    if len(summary["centers"]) > _MAX_CENTERS:
        say(f"These are the {_MAX_CENTERS} columns that differ most. The JSON summary has all.")
    if stability:
        sample = f", on a sample of {size:,} rows" if (size := summary["stability_sample"]) else ""
        say(f"Stability is how well a cluster comes back when the rows are resampled, from 0 to 1{sample}.")

    if truth := summary.get("truth"):
        show_truth(truth)
        if summary["noise"]:
            say("Rows in no cluster are not counted.")

    if like := summary.get("like"):
        _show_moves(like["table"])
    show_preparation(summary)
    say(method["rule"], *([holding_line(method)] if method["rows_held"] else []))


def show_truth(truth: dict[str, Any], measures: Sequence[str] = (), labels: Sequence[TextColumn] = ()) -> None:

    share = f" ({truth['matched'] / truth['rows']:.1%})" if truth["rows"] else ""
    say("", f"Against {truth['column']}: {truth['matched']:,} of {counted(truth['rows'], 'row')} match{share}.")
    say(*measures)
    counts = [(name, [f"{row[at]:,}" for row in truth["table"]]) for at, name in enumerate(truth["classes"])]
    show_by_cluster([*labels, *counts])


def _center_columns(summary: dict[str, Any]) -> list[TextColumn]:
    centers = summary["centers"]
    by_strength = dict.fromkeys([*(line["column"] for line in summary["explanation"]["profile"]), *centers])
    shown = [name for name in by_strength if name in centers][:_MAX_CENTERS]
    return [
        (
            name,
            numbers(values, 4) if isinstance(values[0], float) else [shortened(text or "mixed") for text in values],
        )
        for name, values in centers.items()
        if name in shown
    ]


def _show_moves(table: list[list[int]]) -> None:
    stayed, total = sum(row[at] for at, row in enumerate(table) if at < len(row)), sum(map(sum, table))
    say("", f"The old and the new model give {stayed:,} of today's {total:,} rows the same cluster:")
    show_by_cluster([(f"old model: {old}", [f"{count:,}" for count in row]) for old, row in enumerate(table)])


def show_choice(summary: dict[str, Any], in_full: bool) -> None:
    say(f"Recommended k: {summary['k']}", *_verdict(summary))
    if summary["k"] == 1 < summary["elbow"]:
        say(f"To cut this one continuous cloud all the same, use the elbow: k = {summary['elbow']}.")
    table = {name: [row[name] for row in summary["table"]] for name in summary["table"][0]}
    marks = {"chosen": [summary["k"]], "runner-up": summary["runners_up"], "elbow": [summary["elbow"]]}
    columns = [
        aligned("k", [str(k) for k in table["k"]]),
        aligned("inertia", numbers(table["inertia"], 6)),
        aligned("silhouette", fixed(table["silhouette"], 3)),
        aligned("gap", fixed(table["gap"], 3)),
        aligned("BIC", fixed(table["bic"], 1)),
        ["", *(", ".join(mark for mark, ks in marks.items() if k in ks) for k in table["k"])],
    ]
    lines = [GAP.join(cells).rstrip() for cells in zip(*columns, strict=True)]
    last = table["k"][-1] if in_full else max(_MIN_KS, 2 * summary["k"], *summary["runners_up"])
    shown = sum(k <= last for k in table["k"])
    say("", *lines[: shown + 1])
    if shown < len(table["k"]):
        say(f"The JSON summary goes on to k = {table['k'][-1]}.")
    say("", *summary["notes"], f"Used {_scope(summary)}.")
    show_preparation(summary)


def show_comparison(summary: dict[str, Any]) -> None:
    table = {name: [one[name] for one in summary["methods"]] for name in summary["methods"][0]}

    def written(name: str, form: str) -> list[str]:
        return ["-" if value is None else format(value, form) for value in table[name]]

    columns = [
        aligned("method", table["method"]),
        aligned("clusters", written("k", ",")),
        aligned("apart", written("apart", ",")),
        aligned("noise", written("noise", ".1%")),
        aligned("silhouette", written("silhouette", "z.2f")),
        aligned("like k-means", written("like_kmeans", "z.2f")),
    ]
    if summary["truth"]:
        columns += [
            aligned("matched", written("matched", ".1%")),
            aligned("adj. Rand", written("adjusted_rand", "z.2f")),
        ]
    sample = f", by a sample of {size:,} rows" if (size := summary["sample_rows"]) else ""
    say(f"Compared on {_scope(summary)}{sample}.", "", *map(GAP.join, zip(*columns, strict=True)), "")
    say("Apart: the clusters that gaps part from all others. The silhouette favours round clusters, and omits noise.")
    if summary["truth"]:
        say(f"The last two are against {summary['truth']}. Noise matches nothing.")
    say(*(f"{one['method']}: {one['failure']}" for one in summary["methods"] if one["failure"]), "", summary["advice"])
    show_preparation(summary)


def _verdict(choice: dict[str, Any]) -> list[str]:
    others = ", ".join(map(str, choice["runners_up"]))
    return [choice["reason"], *([f"Runners-up: {others}."] if others else [])]


def _scope(summary: dict[str, Any]) -> str:

    n_columns = sum(decision["use"] == "forms" for decision in summary["preparation"])
    return f"{counted(summary['rows'], 'row')}, on {counted(n_columns, 'column')}"


def show_preparation(summary: dict[str, Any]) -> None:
    """Every decision, with the columns that share one on the same line, and then the warnings."""
    wrapper = textwrap.TextWrapper(line_width(), initial_indent="  ", subsequent_indent="    ", break_on_hyphens=False)
    say("")
    for use, heading in _USES.items():
        groups: dict[str, list[str]] = {}
        for decision in summary.get("preparation", ()):
            if decision["use"] == use:
                groups.setdefault(decision["treatment"], []).append(decision["column"])
        if groups:
            say(heading)
        for treatment, names in groups.items():
            more = f" and {len(names) - _MAX_NAMES:,} more" if len(names) > _MAX_NAMES else ""
            line = printable(f"{treatment}: {', '.join(names[:_MAX_NAMES])}{more}")
            say(*wrapper.wrap(line))
    show_notes(summary)


def show_notes(summary: dict[str, Any]) -> None:
    """What became of the input's lines, and what was assumed or repaired."""
    if (lines := summary.get("lines")) and lines["total"] > lines["data"] + 1:
        kinds = {"header": "of names", "data": "of data", "empty": "empty", "skipped": "skipped"}
        parts = [f"{lines[key]:,} {words}" for key, words in kinds.items() if lines[key]]
        say(f"Read {counted(lines['total'], 'line')}: {joined(parts)}.")
    say(*summary["warnings"])


def show_written(what: str, names: Sequence[str], added: Sequence[str]) -> None:
    from centroidal.tables.io.writing import added_name

    new = ", ".join(repr(added_name(names, name)) for name in added)
    say(f"Wrote {what}. The new {'column is' if len(added) == 1 else 'columns are'} {new}.")
