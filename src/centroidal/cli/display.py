"""Standard output: lines, tables and numbers laid out for a person."""

import math
import shutil
from collections.abc import Sequence

from rich.cells import cell_len, set_cell_size

from centroidal.cli.terminal import printable

_MAX_ROWS = 50
_MAX_COLUMNS = 30
_WIDEST_HEADING = 40
_GUTTER = "  "

TextColumn = tuple[str, Sequence[str]]


def line_width() -> int:
    return max(40, shutil.get_terminal_size((120, 0)).columns)


def say(*lines: str) -> None:
    for line in lines:
        print(printable(line))


def size_columns(sizes: Sequence[int], noise: int = 0, unit: str = "rows") -> list[TextColumn]:
    total = max(1, sum(sizes) + noise)
    return [(unit, formatted(sizes, ",")), ("share", [f"{size / total:.1%}" for size in sizes])]


def show_by_cluster(columns: Sequence[TextColumn]) -> None:
    """A row for each cluster. Columns that do not fit the terminal go into further blocks, so no number is cut."""
    if not columns:
        return
    k, room = len(columns[0][1]), line_width()
    clusters = _align("cluster", [str(cluster) for cluster in range(min(k, _MAX_ROWS))])
    lines = clusters
    for heading, cells in columns[:_MAX_COLUMNS]:
        column = _align(heading, cells[:_MAX_ROWS])
        if lines is not clusters and cell_len(lines[0] + _GUTTER + column[0]) > room:
            say(*lines, "")
            lines = clusters
        lines = [line + _GUTTER + cell for line, cell in zip(lines, column, strict=True)]
    say(*lines)
    if k > _MAX_ROWS or len(columns) > _MAX_COLUMNS:
        say("The table is cut short here. The JSON summary has all of it.")


def side_by_side(columns: Sequence[TextColumn]) -> list[str]:
    return [_GUTTER.join(cells) for cells in zip(*(_align(*column) for column in columns), strict=True)]


def shortened(text: str) -> str:
    text = printable(text)
    return set_cell_size(text, _WIDEST_HEADING - 3) + "..." if cell_len(text) > _WIDEST_HEADING else text


def _align(heading: str, cells: Sequence[str]) -> list[str]:
    texts = [shortened(heading), *cells]
    width = max(map(cell_len, texts))
    return [" " * (width - cell_len(text)) + text for text in texts]


def formatted(values: Sequence[float | None], form: str) -> list[str]:
    return ["-" if value is None else format(value, form) for value in values]


def numbers(values: Sequence[float], digits: int) -> list[str]:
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
