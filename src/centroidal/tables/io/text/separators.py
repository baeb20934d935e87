"""What parts a text file's cells.

CleverCSV chooses, but it favours long rows, so it can take the spaces of prose for separators. Those get a second look.
"""

import io
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice
from statistics import mode

from centroidal.errors import InputError
from centroidal.wording import option

_MARKS = "\t;|,"  # the least likely in prose first
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 200, 20_000
_NEARLY_ALL = 0.8
_NUMBER = re.compile(r"(?<!\S)[^\w\s,;|]{0,2}[0-9](?:[0-9.,]*[0-9])?(?:[eE][-+]?[0-9]+)?[^\w\s,;|]?(?!\S)")
_GUTTER = re.compile(r"[^\s.!?] {2,}\S")


def find_separator(text: bytes) -> str:
    if declared := re.match(rb'"?sep=([ -~\t])"?\n', text):
        return declared[1].decode()
    import clevercsv  # here, as it takes 0.1 s, which other kinds of input are spared

    lines = b"".join(islice(io.BytesIO(text), _SAMPLE_LINES)).decode().split("\n")
    whole = "\n".join(line for line in lines if line.strip() and not line.startswith(("# ", "```")))
    sample = whole[:_SAMPLE_CHARACTERS].replace("\0", "")  # CleverCSV rejects NUL.
    dialect = clevercsv.Detector().detect(sample, delimiters=_MARKS + " ") if sample else None
    if dialect is None:
        raise InputError(f"It is not clear what separates the cells. Say so with {option('separator')}.")
    if dialect.delimiter == "," and _has_only_decimal_commas(whole):
        return " "
    return (dialect.delimiter or "").strip(" ") or _space_unless_prose(whole)


def _has_only_decimal_commas(sample: str) -> bool:
    """As in 1,5 2,25. In 1,5 200,3 the space may group thousands instead."""
    are_numbers = all(re.fullmatch(r"[-+]?[0-9]+(,[0-9]+)?", word) for word in sample.split())
    return are_numbers and bool(re.search(r"[0-9] +(?![0-9]{3}\b)\S", sample))


def _space_unless_prose(sample: str) -> str:
    # Marks inside a quoted cell or a number part nothing, so those become _ and 0.
    lines = _NUMBER.sub("0", re.sub(r'"[^"]*"', "_", sample)).split("\n")
    body = lines[len(lines) // 2 :]  # Titles and names come first.
    if _most(bool(_GUTTER.search(line)) for line in body):
        return " "
    words, n_names = [line.split() for line in body], len(lines[0].split())
    width = _usual(list(map(len, words)))
    has_names = any(len(own) == width and "0" not in own for own in map(str.split, lines))
    # One name above 5 Jan 2024 is that column's, and no title.
    is_named_once = n_names == 1 and not has_names and _most(len(own) > 1 for own in words)
    is_one_column = is_named_once and _most(any(map(str.isalpha, own)) for own in words)
    if not is_one_column and _most(word == "0" for own in words for word in own):
        return " "
    for mark in _MARKS:
        if _usual([line.count(mark) for line in body]):
            return mark
    if width == n_names or (not is_one_column and _most("0" in own for own in words)):
        return " "
    return "\t"  # One column has no separator, and a tab leaves its commas alone.


def _most(findings: Iterable[bool]) -> bool:
    counts = Counter(findings)
    return counts[True] > counts[False]


def _usual(counts: list[int]) -> int:
    """The count that nearly all lines have, or 0."""
    commonest = mode(counts)
    return commonest if counts.count(commonest) >= _NEARLY_ALL * len(counts) else 0
