"""Counts, lists and quoted cells in messages."""

from collections.abc import Sequence


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def quoted(cell: object, most: int = 60) -> str:
    text = str(cell)
    return repr(text if len(text) <= most else text[: most - 3] + "...")


def listed(items: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(items[:most])
    return shown if len(items) <= most else f"{shown} and {len(items) - most:,} more"
