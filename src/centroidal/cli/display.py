"""Standard output: a summary laid out for a person."""

import math
import shutil
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from centroidal.cli.terminal import printable

_MOST_ROWS = 50
_FEWEST_KS = 10
_MOST_COLUMNS = 30
_WIDEST_HEADING = 40
_GAP = "  "

TextColumn = tuple[str, Sequence[str]]


def show_fit(summary: dict[str, Any]) -> None:
    from centroidal.tables.wording import counted

    scope, inertia = _scope(summary, len(summary["centers"])), _numbers([summary["inertia"]], 5)[0]
    say(f"{counted(summary['k'], 'cluster')} of {scope}. Inertia {inertia}.")
    if (score := summary["silhouette"]) is not None:
        error = summary["silhouette_standard_error"]
        kind = "exact" if summary["silhouette_exact"] else f"estimated, standard error {error:.1g}"
        say(f"Silhouette {score:z.3f} ({kind}).")
    if choice := summary["choice"]:
        say(*_verdict(choice))
        if choice["sample_rows"]:
            say(f"k was chosen on a weighted sample of {choice['sample_rows']:,} rows.")
    say("", "Sizes and centres, in the file's own units:")
    centers = [(name, _numbers(values, 4)) for name, values in summary["centers"].items()]
    stability = [("stability", _fixed(summary["stability"], 2))] if summary["stability"] else []
    show_by_cluster([*size_columns(summary["sizes"]), *stability, *centers])
    if stability:
        sample = f", on a sample of {size:,} rows" if (size := summary["stability_sample"]) else ""
        say(f"Stability is how well a cluster comes back when the rows are resampled, from 0 to 1{sample}.")

    if truth := summary.get("truth"):
        share = f" ({truth['matched'] / truth['rows']:.1%})" if truth["rows"] else ""
        say("", f"Against {truth['column']}: {truth['matched']:,} of {counted(truth['rows'], 'row')} match{share}.")
        show_by_cluster(
            [(name, [f"{row[at]:,}" for row in truth["table"]]) for at, name in enumerate(truth["classes"])]
        )

    _show_preparation(summary)


def show_choice(summary: dict[str, Any], in_full: bool) -> None:
    say(f"Recommended k: {summary['k']}", *_verdict(summary))
    if summary["k"] == 1 < summary["elbow"]:
        say(f"To cut this one continuous cloud all the same, use the elbow: k = {summary['elbow']}.")
    table = {name: [row[name] for row in summary["table"]] for name in summary["table"][0]}
    marks = {"chosen": [summary["k"]], "runner-up": summary["runners_up"], "elbow": [summary["elbow"]]}
    columns = [
        _aligned("k", [str(k) for k in table["k"]]),
        _aligned("inertia", _numbers(table["inertia"], 6)),
        _aligned("silhouette", _fixed(table["silhouette"], 3)),
        _aligned("gap", _fixed(table["gap"], 3)),
        _aligned("BIC", _fixed(table["bic"], 1)),
        ["", *(", ".join(mark for mark, ks in marks.items() if k in ks) for k in table["k"])],
    ]
    lines = [_GAP.join(cells).rstrip() for cells in zip(*columns, strict=True)]
    last = table["k"][-1] if in_full else max(_FEWEST_KS, 2 * summary["k"], *summary["runners_up"])
    shown = sum(k <= last for k in table["k"])
    say("", *lines[: shown + 1])
    if shown < len(table["k"]):
        say(f"The JSON summary goes on to k = {table['k'][-1]}.")
    say("", *summary["notes"], f"Used {_scope(summary, list(summary['columns'].values()).count('number'))}.")
    _show_preparation(summary)


def _verdict(choice: dict[str, Any]) -> list[str]:
    others = ", ".join(map(str, choice["runners_up"]))
    return [choice["reason"], *([f"Runners-up: {others}."] if others else [])]


def _scope(summary: dict[str, Any], n_columns: int) -> str:
    from centroidal.tables.wording import counted

    scaling = "standardised" if summary["scale"] == "standard" else "unscaled"
    return f"{counted(summary['rows'], 'row')}, on {counted(n_columns, f'{scaling} column')}"


def _show_preparation(summary: dict[str, Any]) -> None:
    from centroidal.tables.wording import listed

    by_reason: dict[str, list[str]] = {}
    for name, reason in summary["left_out"].items():
        by_reason.setdefault(reason, []).append(name)
    say("", *(f"Left out ({reason}): {listed(names)}" for reason, names in by_reason.items()), *summary["warnings"])


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def size_columns(sizes: Sequence[int]) -> list[TextColumn]:
    total = max(1, sum(sizes))
    return [("rows", [f"{size:,}" for size in sizes]), ("share", [f"{size / total:.1%}" for size in sizes])]


def show_by_cluster(columns: Sequence[TextColumn]) -> None:
    """A row for each cluster. Columns that do not fit the terminal go into further blocks, so no number is cut."""
    if not columns:
        return
    k, room = len(columns[0][1]), shutil.get_terminal_size((120, 0)).columns
    clusters = _aligned("cluster", [str(cluster) for cluster in range(min(k, _MOST_ROWS))])
    lines = clusters
    for heading, cells in columns[:_MOST_COLUMNS]:
        column = _aligned(heading, cells[:_MOST_ROWS])
        if lines is not clusters and cell_len(lines[0] + _GAP + column[0]) > room:
            say(*lines, "")
            lines = clusters
        lines = [line + _GAP + cell for line, cell in zip(lines, column, strict=True)]
    say(*lines)
    if k > _MOST_ROWS or len(columns) > _MOST_COLUMNS:
        say("The table is cut short here. The JSON summary has all of it.")


def _aligned(heading: str, cells: Sequence[str]) -> list[str]:
    heading = printable(heading)
    if cell_len(heading) > _WIDEST_HEADING:
        heading = set_cell_size(heading, _WIDEST_HEADING - 3) + "..."
    texts = [heading, *cells]
    width = max(map(cell_len, texts))
    return [" " * (width - cell_len(text)) + text for text in texts]


def _fixed(values: Sequence[float | None], decimals: int) -> list[str]:
    return ["-" if value is None else f"{value:z,.{decimals}f}" for value in values]


def _numbers(values: Sequence[float], digits: int) -> list[str]:
    """The same decimals for all: enough for `digits` digits of the largest, and to tell close values apart."""
    largest, spread = max(map(abs, values)), max(values) - min(values)
    if largest == 0:
        return ["0"] * len(values)
    if not 1e-4 <= largest < 1e15:
        return [f"{value:.{digits - 1}e}" for value in values]
    decimals = digits - 1 - math.floor(math.log10(largest))
    if spread > 1e-9 * largest:
        decimals = max(decimals, 1 - math.floor(math.log10(spread)))
    # Four digits go ungrouped, as years do.
    return [f"{value:z{',' if largest >= 10_000 else ''}.{max(0, decimals)}f}" for value in values]
