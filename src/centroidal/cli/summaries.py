"""What the commands say about their results on tables, documents and sparse matrices."""

import textwrap
from collections.abc import Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from rich.cells import cell_len, set_cell_size

from centroidal.cli.display import (
    TextColumn,
    formatted,
    line_width,
    numbers,
    say,
    shortened,
    show_by_cluster,
    side_by_side,
    size_columns,
)
from centroidal.cli.terminal import printable
from centroidal.methods.registry import Trait, has_trait
from centroidal.wording import counted, joined, listed, percent, quoted, said_of

if TYPE_CHECKING:
    from centroidal.workflows.inputs import Outcome

_MIN_KS = 10
_MAX_CENTERS = 12
_MAX_NAMES = 100
_COMPARED = {
    "method": ("method", ""),
    "k": ("clusters", ","),
    "apart": ("apart", ","),
    "noise": ("noise", ".1%"),
    "silhouette": ("silhouette", "z.2f"),
    "like_kmeans": ("like k-means", "z.2f"),
}
_AGAINST_TRUTH = {"matched": ("matched", ".1%"), "adjusted_rand": ("adj. Rand", "z.2f")}
_GRADES = {
    "separate": "The groups are separate.",
    "overlapping": "The groups overlap.",
    "cloud": "The rows are one continuous cloud.",
    "too_few": "There are too few rows to tell.",
}
_USES = {
    "forms": "Columns that form the clusters:",
    "describes": "Columns that only describe them:",
    "weights": "Weights:",
    "left out": "Left out:",
}


def _show_fit(summary: dict[str, Any], outcome: "Outcome") -> None:
    from centroidal.explain import summary_lines
    from centroidal.explain.views import holding_line, method_line, range_lines

    member = _member_of(summary)
    scope, inertia = _scope(summary), numbers([summary["inertia"]], 5)[0]
    method = summary["method"]
    cost = "Sum of distances" if has_trait(method["name"], Trait.SUMS_DISTANCES) else "Inertia"
    say(f"{counted(summary['k'], 'cluster')} of {scope}. {cost} {inertia}.")
    if not has_trait(method["name"], Trait.BASELINE) or method["used"]:
        say(method_line(method))
    if (score := summary["silhouette"]) is not None:
        error = summary["silhouette_standard_error"]
        kind = "exact" if summary["silhouette_exact"] else f"estimated, standard error {error:.1g}"
        caveat = "" if has_trait(method["name"], Trait.ROUND) else " It favours round clusters."
        say(f"Silhouette {score:z.3f} ({kind}).{caveat}")
    say("", *summary_lines(summary["explanation"], member))
    say("", "Sizes and centres, in the file's own units:" if summary["centers"] else "Sizes:")
    stability = [("stability", formatted(summary["stability"], "z.2f"))] if summary["stability"] else []
    show_by_cluster(
        [*size_columns(summary["sizes"], summary["noise"], f"{member}s"), *stability, *_center_columns(summary)]
    )
    if len(summary["centers"]) > _MAX_CENTERS:
        say(f"These are the {_MAX_CENTERS} columns that differ most. The JSON summary has all.")
    if stability:
        sample = f", on a sample of {size:,} {member}s" if (size := summary["stability_sample"]) else ""
        say(f"Stability is how well a cluster comes back when the {member}s are resampled, from 0 to 1{sample}.")

    _show_totals(summary["explanation"], member)
    if "range" in summary:
        say("", *range_lines(summary["range"], member))

    if truth := summary.get("truth"):
        show_truth(truth, member=member)
        if summary["noise"]:
            say(f"{member.capitalize()}s in no cluster are not counted.")

    if like := summary.get("like"):
        _show_moves(like["table"], member)
    show_preparation(summary)
    say(method["rule"], *([holding_line(method, member)] if method["rows_held"] else []))


def _show_totals(facts: dict[str, Any], member: str) -> None:
    lines = [line for line in facts["totals"] if line["shares"]]
    if lines:
        shares = {line["column"]: line["shares"] for line in lines[:_MAX_CENTERS]}
        columns = [(f"{member}s", [one["share"] for one in facts["clusters"]]), *shares.items()]
        say("", "Shares of the totals:")
        show_by_cluster([(name, [*map(percent, own)]) for name, own in columns])


def show_truth(
    truth: dict[str, Any], measures: Sequence[str] = (), labels: Sequence[TextColumn] = (), member: str = "row"
) -> None:
    share = f" ({truth['matched'] / truth['rows']:.1%})" if truth["rows"] else ""
    say("", f"Against {truth['column']}: {truth['matched']:,} of {counted(truth['rows'], member)} match{share}.")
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


def _show_moves(table: list[list[int]], member: str) -> None:
    stayed, total = sum(row[at] for at, row in enumerate(table) if at < len(row)), sum(map(sum, table))
    say("", f"The old and the new model give {stayed:,} of today's {total:,} {member}s the same cluster:")
    show_by_cluster([(f"old model: {old}", [f"{count:,}" for count in row]) for old, row in enumerate(table)])


def show_choice(summary: dict[str, Any], in_full: bool) -> None:
    member = _member_of(summary)
    say(f"Recommended k: {summary['k']}", f"{said_of(member, _GRADES[summary['grade']])} {summary['reason']}")
    if summary["is_close"]:
        say(f"This is a close call: a slightly different set of {member}s could give another answer.")
    for coarse, fine in pairwise(summary["levels"]):
        splits = sorted(((share, fine["parents"].count(at)) for at, share in enumerate(coarse["shares"])), reverse=True)
        parts = [f"the group with {percent(share)} splits in {count}" for share, count in splits if count > 1]
        say(f"From k = {coarse['k']} to {fine['k']}, by share of the {member}s: {joined(parts)}.")
    if summary["runners_up"]:
        say(f"Runners-up: {', '.join(map(str, summary['runners_up']))}.")
    if summary["k"] == 1 < summary["elbow"]:
        say(f"To divide the {member}s all the same, use the elbow: k = {summary['elbow']}.")
    table = {name: [row[name] for row in summary["table"]] for name in summary["table"][0]}
    marks = {"chosen": [summary["k"]], "runner-up": summary["runners_up"], "elbow": [summary["elbow"]]}
    marks["level"] = [level["k"] for level in summary["levels"] if level["k"] != summary["k"]]
    columns = [("k", formatted(table["k"], "")), ("inertia", numbers(table["inertia"], 6))]
    columns += [(name, formatted(table[name], "z,.3f")) for name in ("silhouette", "score", "gap") if any(table[name])]
    heading, *rows = side_by_side([*columns, ("BIC", formatted(table["bic"], "z,.1f"))])
    marked = (", ".join(mark for mark, ks in marks.items() if k in ks) for k in table["k"])
    lines = [heading, *(f"{row}  {mark}".rstrip() for row, mark in zip(rows, marked, strict=True))]
    last = table["k"][-1] if in_full else max(_MIN_KS, 2 * summary["k"], *summary["runners_up"])
    shown = sum(k <= last for k in table["k"])
    say("", *lines[: shown + 1])
    if shown < len(table["k"]):
        say(f"The JSON summary goes on to k = {table['k'][-1]}.")
    say("", *summary["notes"], f"Used {_scope(summary)}.")
    show_preparation(summary)


def show_comparison(summary: dict[str, Any]) -> None:
    measures = _COMPARED | _AGAINST_TRUTH if summary["truth"] else _COMPARED
    columns = [
        (title, formatted([one[key] for one in summary["methods"]], form)) for key, (title, form) in measures.items()
    ]
    sample = f", by a sample of {size:,} {_member_of(summary)}s" if (size := summary["sample_rows"]) else ""
    say(f"Compared on {_scope(summary)}{sample}.", "", *side_by_side(columns), "")
    say("Apart: the clusters that gaps part from all others. The silhouette favours round clusters, and omits noise.")
    if summary["truth"]:
        say(f"The last two are against {summary['truth']}. Noise matches nothing.")
    say(*(f"{one['method']}: {one['failure']}" for one in summary["methods"] if one["failure"]), "", summary["advice"])
    show_preparation(summary)


def _member_of(summary: dict[str, Any]) -> str:
    from centroidal.explain.views import member_of  # Other commands need not wait for Polars.

    return member_of(summary)


def _scope(summary: dict[str, Any]) -> str:
    n_columns = sum(decision["use"] == "forms" for decision in summary["preparation"])
    return counted(summary["rows"], _member_of(summary)) + f", on {counted(n_columns, 'column')}" * (n_columns > 0)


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
            say(*wrapper.wrap(printable(f"{treatment}: {listed(names, _MAX_NAMES)}")))
    _show_notes(summary)


def _show_notes(summary: dict[str, Any]) -> None:
    """What became of the input's lines, and what was assumed or repaired."""
    if (lines := summary.get("lines")) and lines["total"] > lines["data"] + 1:
        kinds = {"header": "of names", "data": "of data", "empty": "empty", "skipped": "skipped"}
        parts = [f"{lines[key]:,} {words}" for key, words in kinds.items() if lines[key]]
        say(f"Read {counted(lines['total'], 'line')}: {joined(parts)}.")
    say(*summary["warnings"])


def written_line(outcome: "Outcome") -> str:
    added = outcome.new_columns
    new = f" The new {'column is' if len(added) == 1 else 'columns are'} {', '.join(map(repr, added))}."
    return f"Wrote {outcome.written}.{new if added else ''}"


def _show_prediction(summary: dict[str, Any], outcome: "Outcome") -> None:
    from centroidal.tables.drift.baseline import ENOUGH_ROWS

    member = _member_of(summary)
    say(f"Put {counted(summary['rows'], member)} into {counted(summary['k'], 'cluster')}.", "")
    sizes = size_columns(summary["sizes"], unit=f"{member}s")
    show_by_cluster([*sizes, ("at the fit", size_columns(summary["fitted_sizes"])[1][1])])
    say("", f"{counted(summary['unusual'], f'unusual {member}')}, far from every cluster.")
    if summary["noise"]:
        say(f"Of those, {summary['noise']:,} are noise, and have the cluster -1.")
    if min(summary["rows"], sum(summary["fitted_sizes"])) < ENOUGH_ROWS:
        say(f"There are too few {member}s to judge drift.")
    elif "vector" in (feature.role for feature in outcome.model.model.preparation.features):
        say("Drift in vectors shows only in the clusters' shares and in the unusual rows.")
    elif not any(record["drifted"] for record in summary["drift"]):
        say("No column has drifted.")
    if summary["as_of"] and not any(summary["as_of"] in note for note in summary["warnings"]):
        say(f"Measured dates from {summary['as_of']}.")
    _show_notes(summary)
    say(outcome.model.summary["method"]["rule"])


def _show_topics(summary: dict[str, Any], outcome: "Outcome") -> None:
    if verdict := summary.get("verdict"):
        say(f"{verdict['headline']}.", verdict["text"], "")
    else:
        say(f"Put {counted(summary['rows'], 'document')} into {counted(summary['k'], 'topic')}.", "")
    lines = [", ".join(own[:6]) for own in outcome.model.terms]
    width = max(map(cell_len, lines))
    # Padded, as columns are set to the right.
    show_by_cluster([*size_columns(summary["sizes"]), ("terms", [set_cell_size(line, width) for line in lines])])
    if truth := summary.get("truth"):
        show_truth(truth)
    if "unusual" in summary:
        say("", f"{counted(summary['unusual'], 'unusual document')}, far from every topic.")
    say("", *summary["warnings"])
    if outcome.unreadable:
        say(f"Unreadable: {listed([*map(quoted, outcome.unreadable)])}.")
    if summary["unlabelled"]:
        say(f"Left {counted(summary['unlabelled'], 'document')} without a topic, for lack of any known word.")


def _show_sparse(summary: dict[str, Any], outcome: "Outcome") -> None:
    inertia = f" Inertia {summary['inertia']:,.6g}." if "inertia" in summary else ""
    say(f"{counted(summary['k'], 'cluster')} of {counted(summary['rows'], 'sparse row')}.{inertia}", "")
    show_by_cluster(size_columns(summary["sizes"]))
    say("", *summary["warnings"], *([summary["method"]["rule"]] if "method" in summary else []))


def _show_bare(summary: dict[str, Any], outcome: "Outcome") -> None:
    inertia = f" Inertia {summary['inertia']:,.6g}." if "inertia" in summary else ""
    sizes = sorted(summary["sizes"])
    say(f"{counted(summary['k'], 'cluster')} of {counted(summary['rows'], 'vector')}.{inertia}")
    say(f"Sizes: {sizes[0]:,} to {sizes[-1]:,}, with a median of {sizes[len(sizes) // 2]:,}.", *summary["warnings"])


# By the name of the input's kind.
SHOW_FIT = {
    "a table": _show_fit,
    "vectors": _show_fit,
    "a bare fit": _show_bare,
    "documents": _show_topics,
    "a sparse matrix": _show_sparse,
}
SHOW_PREDICTION = SHOW_FIT | {"a table": _show_prediction, "vectors": _show_prediction}
