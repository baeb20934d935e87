"""Options, counts, shares, lists and users' text, as messages, pages and plots write them."""

import re
import shlex
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

# Any other argument's flag is its name with hyphens.
_FLAGS = {
    "k": "-k",
    "out": "-o",
    "roles": "--role",
    "transforms": "--transform",
    "checkpoint": "--resume",
    "random_state": "--seed",
    "n_threads": "--threads",
}
# A row with a number is one of the file. What stands in quotes is the user's.
_ROW = re.compile(r"""(?<!\w)(['"])(?:\\.|[^\\])*?\1|\b([Rr])ow(s?)\b(?! [0-9])""")
_is_command_line = False  # Not a context variable, which worker threads would not see.


@contextmanager
def on_command_line() -> Iterator[None]:
    """Within the block, messages name flags and not Python's arguments."""
    global _is_command_line
    before, _is_command_line = _is_command_line, True
    try:
        yield
    finally:
        _is_command_line = before


def flag(name: str) -> str:
    return _FLAGS.get(name) or "--" + name.replace("_", "-")


def option(name: str, value: object = None) -> str:
    """An argument as its caller would type it: `header_row=3` or `--header-row 3`. Never call this on import."""
    if not _is_command_line:
        return f"{name}=" if value is None else f"{name}={value!r}"
    return flag(name) if value is None or value is True else f"{flag(name)} {shlex.quote(str(value))}"


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"


def said_of(member: str, sentence: str) -> str:
    """A sentence of ours on rows, for rows that each stand for a `member`, such as a customer."""
    nouns = {"r": member, "R": member.capitalize()}
    return _ROW.sub(lambda found: nouns[found[2]] + found[3] if found[2] else found[0], sentence)


def quoted(cell: object, most: int = 60) -> str:
    text = str(cell)
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def listed(items: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"


def percent(share: float) -> str:
    """Only all is 100%, and only none is 0%."""
    if 1e-9 < share < 0.01:
        return f"{share:.1%}" if share >= 0.001 else "<0.1%"
    return ">99%" if 0.99 < share < 1 - 1e-9 else f"{share:z.0%}"


def joined(words: Sequence[str], last: str = "and") -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def short(text: object, longest: int = 40) -> str:
    """A user's text on one line. Names that begin alike often differ at the end."""
    line = "".join(letter if letter.isprintable() else " " for letter in str(text))
    return line if len(line) <= longest else f"{line[: longest - longest // 3 - 1]}…{line[-(longest // 3) :]}"


def titled(summary: dict[str, Any], title: object) -> dict[str, Any]:
    """The summary with the title that heads its report and workbook, if one is given."""
    return summary | {"title": line} if title is not None and (line := short(title, 200).strip()) else summary
