"""The notes of many chunks, as those of one table."""

import re

from centroidal.wording import counted


def merged_notes(notes: list[str], more: list[str], adds: bool = True) -> list[str]:
    """The notes of some chunks and those of the next, with one of each kind for a column.

    If `adds`, the counts of bad cells are added up. If not, `more` are a sample's, which knows the usual spellings.
    """
    merged: dict[str, str] = {}
    for note in [*notes, *more]:
        found = re.match(r"(Column .+?(?:: read |: took ([0-9,]+) other cells? ))", note)
        key = re.sub(r"[0-9,]+ other cells? $", "", found[1]) if found else note
        if found and found[2] and adds and key in merged:
            count, _, _, rest = merged[key].removeprefix(key).split(" ", 3)
            total = sum(int(number.replace(",", "")) for number in (count, found[2]))
            merged[key] = f"{key}{counted(total, 'other cell')} {rest}"
        elif key not in merged or (found and not found[2] and not adds):
            merged[key] = note
    return list(merged.values())
