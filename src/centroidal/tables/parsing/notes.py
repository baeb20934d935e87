"""What was repaired or assumed in a column, as data, so that the notes of many chunks add up to those of one table.

Notes are shared with the results, so they cite rows by number and quote only what many rows hold.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from centroidal.wording import counted, listed, quoted


@dataclass(frozen=True)
class Note:
    """`template` follows the column's name. It may hold {cells}, {row} (that of the first) and {values}."""

    column: str
    template: str
    count: int = 0
    row: int = 0
    values: tuple[str, ...] = ()

    def __str__(self) -> str:
        told = self.template.format(cells=counted(self.count, "cell"), row=self.row, values=listed(self.values, 3))
        return f"Column {quoted(self.column)}{told}"


def merged_notes(notes: Iterable[Note]) -> list[Note]:
    """One note of each kind for a column. The notes come in the order of their rows."""
    merged: dict[tuple[str, str], Note] = {}
    for note in notes:
        if (first := merged.setdefault(key := (note.column, note.template), note)) is not note:
            values = tuple(dict.fromkeys(first.values + note.values))
            merged[key] = replace(first, count=first.count + note.count, values=values)
    return list(merged.values())
