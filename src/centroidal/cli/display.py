"""Standard output: a summary laid out for a person."""

import math
import shutil
from collections.abc import Sequence
from typing import Any

from rich.cells import cell_len, set_cell_size

from centroidal.cli.terminal import printable

_MOST_ROWS = 50
_MOST_COLUMNS = 30
_WIDEST_HEADING = 40
_GAP = "  "

TextColumn = tuple[str, Sequence[str]]


def show_fit(summary: dict[str, Any]) -> None:
    from centroidal.tables.wording import counted, listed

    scaling = "standardised" if summary["scale"] == "standard" else "unscaled"
    say(
        f"{counted(summary['k'], 'cluster')} of {counted(summary['rows'], 'row')}, on"
        f" {counted(len(summary['centers']), f'{scaling} column')}. Inertia {_numbers([summary['inertia']], 5)[0]}."
    )
    say("", "Sizes and centres, in the file's own units:")
    centers = [(name, _numbers(values, 4)) for name, values in summary["centers"].items()]
    show_by_cluster([*size_columns(summary["sizes"]), *centers])

    if truth := summary.get("truth"):
        share = f" ({truth['matched'] / truth['rows']:.1%})" if truth["rows"] else ""
        say("", f"Against {truth['column']}: {truth['matched']:,} of {counted(truth['rows'], 'row')} match{share}.")
        show_by_cluster(
            [(name, [f"{row[at]:,}" for row in truth["table"]]) for at, name in enumerate(truth["classes"])]
        )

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
    clusters = _aligned("cluster", [str(cluster) for cluster in range(k)])
    lines = clusters
    for heading, cells in columns[:_MOST_COLUMNS]:
        column = _aligned(heading, cells)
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
    texts = [heading, *cells[:_MOST_ROWS]]
    width = max(map(cell_len, texts))
    return [" " * (width - cell_len(text)) + text for text in texts]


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
