"""Column names: making them distinct, and finding the one that a user means."""

import difflib
import re
import unicodedata
from collections.abc import Iterable, Sequence

from centroidal.errors import InputError
from centroidal.tables.parsing.missing import FORMULA_GUARD
from centroidal.wording import listed, quoted


def distinct_names(headings: Iterable[str]) -> list[str]:
    """Name blank headings by position (`column_3`) and number the repeats (`age`, `age_2`)."""
    tidy = [" ".join(unicodedata.normalize("NFC", heading).split()) for heading in headings]
    taken, seen, names = set(tidy), set(), []
    for position, heading in enumerate(tidy, 1):
        name = heading if heading and heading not in seen else unused_name(heading or f"column_{position}", taken)
        seen.add(name)
        taken.add(name)
        names.append(name)
    return names


def unguarded(heading: str) -> str:
    """A name without the apostrophe that our own CSV puts before one that looks like a formula."""
    return re.sub(FORMULA_GUARD, r"\1", heading)


def unused_name(wanted: str, taken: set[str]) -> str:
    name, suffix = wanted, 1
    while name in taken:
        suffix += 1
        name = f"{wanted}_{suffix}"
    return name


def find_name(wanted: str, names: Sequence[str]) -> str:
    """The column called `wanted`, or else the only one that differs from it just in case and spacing."""
    if wanted in names:
        return wanted
    alike = [name for name in names if _loosely(name) == _loosely(wanted)]
    if len(alike) == 1:
        return alike[0]
    close = alike or difflib.get_close_matches(wanted, names, n=1)
    hint = f" Did you mean {' or '.join(map(quoted, close))}?" if close else ""
    raise InputError(f"There is no column {quoted(wanted)}.{hint} The columns are: {listed(names, 20)}.")


def _loosely(name: str) -> str:
    return re.sub(r"[\s_.-]+", "", unicodedata.normalize("NFKC", unguarded(name)).casefold())


def split_names(lists: Iterable[str], names: Sequence[str]) -> list[str]:
    """The names in lists typed as `a,b`. A comma that is part of a column's own name does not split it."""
    known, found = {_loosely(name) for name in names}, []
    for typed in lists:
        parts = typed.split(",")
        while parts:
            length = next((n for n in range(len(parts), 1, -1) if _loosely(",".join(parts[:n])) in known), 1)
            found.append(",".join(parts[:length]).strip())
            del parts[:length]
    return [name for name in found if name]
