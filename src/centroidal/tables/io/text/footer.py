"""Notes below the data: last rows that hold one piece of text and no value."""

import re

import polars as pl

_NOTE = r"(?i)^(?:#|```|\*|©|\(?\d+ (?:rows?|records?)\b|(?:source|notes?|generated|exported|total|end of)\b)|: "
MAX_FOOTER_ROWS = 20


def count_footer(cells: pl.DataFrame, row_numbers: pl.Series, used: set[int]) -> int:
    """How many of a file's last rows are notes. `used` has the places of the table's columns."""
    end = len(cells)
    if cells.width == 1 and not cells.to_series().head(10).str.contains(r"^\P{L}+$").any():
        return int(cells.item(-1, 0) == "```")  # Among sentences, "Re: my order" is one more.
    while end > max(1, len(cells) - MAX_FOOTER_ROWS):
        row = [(cell or "").strip() for cell in cells.row(end - 1)]
        if not _is_note(row, row_numbers[end - 1] - row_numbers[end - 2] > 1, used):
            break
        end -= 1
    return len(cells) - end


def _is_note(row: list[str], follows_gap: bool, used: set[int]) -> bool:
    filled = [at for at, cell in enumerate(row) if cell]
    if len(filled) != 1:
        return False
    at, text = filled[0], row[filled[0]]
    if at > min(used, default=0):
        return follows_gap and at not in used
    return bool(re.search(_NOTE, text)) or (follows_gap and len(row) > 1 and " " in text)
