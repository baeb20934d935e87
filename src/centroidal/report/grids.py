"""The report's tables, cut to a size that a page can carry."""

import math
import re
from collections import defaultdict
from itertools import groupby
from typing import Any

import numpy as np

from centroidal.wording import short

JOINT = re.compile(r"(?<=[_./])(?=[^\W\d])|(?<=[a-z]{2})(?=[A-Z][a-z])")  # between the words of a name

_LETTERS_ACROSS = 120
_SIDE_BY_SIDE = 6  # clusters, which is what a printed page has room for
_MAX_PROFILED = 120
_MAX_CELLS, _MIN_COLUMNS, _MAX_COLUMNS = 600, 8, 40
_MAX_ROWS, _MAX_CLASSES = 100, 12
_EVEN = 0.1
_USES = ("forms", "describes", "weights", "left out")


def profile(facts: dict[str, Any]) -> dict[str, Any]:
    """The profile's lines by column, and the clusters in blocks of equal width."""
    k = min(len(facts["clusters"]), _MAX_PROFILED)
    columns = [list(lines) for _, lines in groupby(facts["profile"], key=lambda line: line["column"])]
    # A category that tells nothing would take a line for each of its values.
    even = [lines[0]["column"] for lines in columns if k > 1 and len(lines) > 2 and _is_even(lines)]
    columns = [lines for lines in columns if lines[0]["column"] not in even]
    room = min(_MAX_COLUMNS, max(_MIN_COLUMNS, _MAX_CELLS // k))
    describing = [lines for lines in columns if not lines[0]["forms"]]
    forming = [lines for lines in columns if lines[0]["forms"]][: room - min(len(describing), room // 3)]
    describing = describing[: room - len(forming)]
    is_series = all(lines[0]["column"].isdecimal() for lines in forming)  # such as a column for each year
    texts = [one["name"] for one in facts["clusters"][:k]] + [short(lines[0]["column"]) for lines in forming]
    longest = max(len(word) for text in texts for word in JOINT.sub(" ", text).split(" "))
    across = np.clip(_LETTERS_ACROSS // longest - 1, 2, _SIDE_BY_SIDE)
    return {
        "longest_word": longest,
        "forming": sorted(forming, key=lambda lines: lines[0]["column"].zfill(9)) if is_series else forming,
        "is_series": is_series,
        "even": even,
        "describing": describing,
        "omitted": len(columns) - len(forming) - len(describing) + facts["columns_omitted"],
        "blocks": [block.tolist() for block in np.array_split(np.arange(k), math.ceil(k / across))],
    }


def _is_even(lines: list[dict[str, Any]]) -> bool:
    return all(abs(contrast) < _EVEN for line in lines for contrast in line["contrasts"])


def against_truth(truth: dict[str, Any]) -> dict[str, Any] | None:
    headings = [f"{truth['column']} {name}" if name.isdecimal() else name for name in map(str, truth["classes"])]
    return _cross_tabulate(truth["table"], headings)


def against_earlier(like: dict[str, Any]) -> dict[str, Any] | None:
    """Today's clusters down the side, as everywhere, and the earlier ones along the top."""
    table, old = np.array(like["table"]).T, like["old"]
    grid = _cross_tabulate(table, [f"Earlier model: {cluster}" for cluster in old])
    stayed = sum(table[cluster, place] for place, cluster in enumerate(old) if 0 <= cluster < len(table))
    return grid and grid | {"stayed": int(stayed), "total": int(table.sum())}


def _cross_tabulate(counts: Any, headings: list[str]) -> dict[str, Any] | None:
    """Counts with their share of the row. Of many columns, the smallest are summed into one."""
    table = np.array(counts)
    if not table.sum():
        return None
    if len(headings) > _MAX_CLASSES:
        kept = np.sort(np.argsort(-table.sum(axis=0), kind="stable")[: _MAX_CLASSES - 1])
        table = np.column_stack([table[:, kept], table.sum(axis=1) - table[:, kept].sum(axis=1)])
        headings = [*(headings[place] for place in kept), f"{len(headings) - len(kept):,} others"]
    rows = [[(count, count / max(1, sum(row))) for count in row] for row in table[:_MAX_ROWS].tolist()]
    return {"headings": headings, "rows": rows, "omitted": len(table) - len(rows)}


def preparation(decisions: list[dict[str, Any]]) -> dict[str, list[tuple[str, list[str]]]]:
    """For each use, the treatments, each with the columns that had it."""
    uses: dict[str, dict[str, list[str]]] = {use: defaultdict(list) for use in _USES}
    for decision in decisions:
        uses[decision["use"]][decision["treatment"]].append(decision["column"])
    return {use: list(treatments.items()) for use, treatments in uses.items() if treatments}
