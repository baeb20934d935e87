"""Text whose columns are parted by spaces. All its lines decide where the columns are, so it is split in one piece."""

import re

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.tables.cells.storage import check_width
from centroidal.wording import option


def split_aligned(text: bytes) -> pl.DataFrame:
    """Split at runs of spaces or, where cells hold spaces or are blank, at the gutters between aligned columns."""
    lines = pl.Series(text.decode().removesuffix("\n").split("\n")).str.replace(r"^[-=+ ]*[-=]{3}[-=+ ]*$", "")
    is_comment = lines.str.contains(r"^\s*(#|```)")
    words = lines.str.replace(r"^\s*#", "").str.extract_all(r'"[^"]*"|\S+')
    counts = words.list.len()
    is_content = (counts > 0) & ~is_comment
    if not is_content.any():
        raise InputError("The file has no rows of data.")
    width = counts.filter(is_content).mode().sort()[-1]
    check_width(width)

    is_full = is_content & (counts == width)
    has_number = lines.str.contains(r"(^|\s)[-+]?[0-9][0-9.,eE+-]*(\s|$)")
    has_gutter = is_content & lines.str.contains(r"\S {2,}\S")
    is_ragged = is_content & ~is_full & (has_gutter | has_number)
    is_ragged &= ~lines.str.contains(r"(?i)^\W*(total\b|[0-9]+ rows)")
    # Titles come before the first row that is set in columns.
    is_ragged &= (has_gutter | is_full).cum_sum() > 0
    if is_ragged.any():
        if 2 * has_gutter.sum() > is_content.sum():
            return _split_at_gutters(lines, has_gutter)
        at = is_ragged.arg_true()[0]
        raise InputError(
            f"Line {at + 1} has {counts[at]} cells between spaces, but most lines have {width}. Mark missing cells"
            f" with NA and quote cells that hold spaces, or name another {option('separator')}."
        )
    # NumPy writes its header as a comment.
    is_split = (counts == width) & (~is_comment | (is_content.cum_sum() == 0))
    names_at = (has_gutter & is_full & ~has_number).arg_true()
    if len(names_at) and not (has_number & is_full).head(names_at[0]).any():
        is_split &= pl.int_range(len(lines), eager=True) >= names_at[0]  # A title may have as many words by chance.
    cell = pl.col("words").list
    return pl.DataFrame({"line": lines, "words": words, "split": is_split}).select(
        pl.when("split")
        .then(cell.get(position, null_on_oob=True).str.strip_chars('"'))
        .otherwise(pl.col("line") if position == 0 else None)
        .alias(str(position))
        for position in range(width)
    )


def _split_at_gutters(lines: pl.Series, has_gutter: pl.Series) -> pl.DataFrame:
    characters = np.array(lines.filter(has_gutter).to_list())
    is_inked = (characters.view(np.uint32).reshape(len(characters), -1) > ord(" ")).any(axis=0)
    spans = [span.span() for span in re.finditer(rb"\x01+(?:\x00\x01+)*", is_inked.tobytes())]
    ends = [start for start, _ in spans[1:]]
    cells = pl.DataFrame(
        lines.str.slice(start, None if end is None else end - start).str.strip_chars().alias(str(position))
        for position, (start, end) in enumerate(zip([0, *ends], [*ends, None], strict=True))
    )
    is_merged = cells.select(pl.any_horizontal(pl.all().str.contains(r"\S {2,}\S"))).to_series()
    if is_merged.any():
        raise InputError(
            f"The columns do not line up at line {is_merged.arg_true()[0] + 1}, and lines differ in their number of"
            " cells. Mark missing cells with NA and quote cells that hold spaces, or name another"
            f" {option('separator')}."
        )
    return cells
