"""Quotes that are part of a cell, such as ditto marks. Taken as quoting, two of them swallow the rows between."""

import re
from statistics import mode

import polars as pl

_NUMBER = re.compile(r"\W{0,2}[0-9][0-9.,:/ -]*\W?")
_LINES_AHEAD = 6


class StrayQuotes:
    """Rewrites the lines whose quotes quote nothing. `sample` is the file's start, which shows its width."""

    def __init__(self, sample: list[str], separator: str) -> None:
        self.separator, self.count = separator, 0
        mark = f"\\x{ord(separator):02x}"
        self._cell = re.compile(rf'("| *"(?:[^"]|"")*+" *|[^{mark}]*){mark}')
        plain = rf'(?:"(?:[^"]|"")*"|[^"{mark}][^{mark}]*|)'
        self._sound, self._two_alone = (
            rf"^{plain}(?:{mark}{plain})*$",
            rf'(?:^|{mark})"{mark}(?:.*{mark})?"(?:{mark}|$)',
        )
        self._width = mode([len(self._cells(line)) for line in sample if line.strip()] or [1])

    def escaped(self, text: bytes) -> bytes:
        """`text` starts with a row. In the result, the cells that hold stray quotes are properly quoted."""
        if b'"' not in text or self._width == 1:
            return text
        lines = pl.Series([text]).cast(pl.String).str.split("\n").explode()
        suspects = (~lines.str.contains(self._sound) | lines.str.contains(self._two_alone)).arg_true()
        if suspects.is_empty():
            return text
        rows, resume = lines.to_list(), 0
        for at in suspects:
            if at < resume:
                continue
            cells, end = self._cells(rows[at]), at
            if rows[at].count('"') % 2:
                end = next((later for later in range(at + 1, len(rows)) if rows[later].count('"') % 2), len(rows))
            if len(cells) == self._width and self._are_rows(rows[at : min(end, at + _LINES_AHEAD) + 1], end == at):
                rewritten = self.separator.join(map(_quoted_if_stray, cells))
                self.count += rewritten != rows[at]
                rows[at] = rewritten
            else:
                resume = end + 1
        return "\n".join(rows).encode()

    def _cells(self, line: str) -> list[str]:
        return self._cell.findall(line + self.separator)

    def _are_rows(self, lines: list[str], is_closed: bool) -> bool:
        """Whether the lines that a quote would join are each a row. Prose may have as many commas by chance."""
        rows = [self._cells(line) for line in lines if line.strip()]
        if any(len(row) != self._width for row in rows):
            return False
        if is_closed:
            return self.separator == "\t" or '"' in rows[0]
        numeric = [[bool(_NUMBER.fullmatch(cell)) for cell in column] for column in zip(*rows, strict=True)]
        n_numeric = sum(map(all, numeric))
        if not n_numeric and any(column[0] for column in numeric):
            return False
        signs = n_numeric + ('"' in rows[0]) + (self.separator == "\t")
        return signs * (len(rows) - 1 + bool(self.count)) >= 2


def _quoted_if_stray(cell: str) -> str:
    is_sound = not cell.startswith('"') or re.fullmatch(r'"(?:[^"]|"")*" *', cell)
    return cell if is_sound else '"' + cell.replace('"', '""') + '"'
