"""Which of a column's values a model, a summary or a report may name. These get shared, so they must name nobody."""

import re
from collections.abc import Iterable, Sequence

import numpy as np

RARE = "(rare)"
MIN_SHARE = 0.01  # of the rows
_MIN_ROWS = (2, 5)  # in a table of up to 20 rows, and from 50
_SHAPES = [
    r"[^\s@]@[^\s@]+\.\w{2,}",  # e-mail
    r"\b[0-9]{3}-[0-9]{2}-[0-9]{4}\b",  # US social security
    r"^\+[0-9][0-9 ()./-]{7,}$|^\(?[0-9]{3}\)?[ .-]?[0-9]{3}[ .-][0-9]{4}$|^0[0-9]{2,4}[ /-][0-9 ]{6,}$",  # phone
    r"^[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){3,7}(?: ?[A-Z0-9]{1,3})?$",  # IBAN
    r"^[0-9]{1,3}(?:\.[0-9]{1,3}){3}$",  # IP address
    r"^(?:[0-9a-fA-F]-?){24,}$|^(?:[0-9]{4}[ -]){3}[0-9]{3,4}$|^[0-9]{9,}$",  # UUID, digest, card, account
    r"^(?:Mr|Mrs|Ms|Miss|Dr|Prof|Herr|Frau|Mme)\.? [A-ZÀ-Þ]",
]
_IDENTIFIER = re.compile("|".join(_SHAPES))


def is_identifier(words: Iterable[object]) -> np.ndarray:
    """Which values identify someone by their very shape."""
    return np.array([isinstance(word, str) and _IDENTIFIER.search(word) is not None for word in words], np.bool_)


def may_name(levels: Sequence[object], rows: np.ndarray, weights: np.ndarray | None = None) -> np.ndarray:
    """Which of a column's categories, with so many `rows` and so much weight each, stand for no one person."""
    counts = rows if weights is None else np.maximum(rows, weights)
    is_shared = (rows >= _MIN_ROWS[0]) & (counts >= np.clip(counts.sum() // 10, *_MIN_ROWS))
    identifies = is_identifier(levels)
    # A column that is mostly identifiers is used only if the user names it, and then its values are asked for.
    return is_shared if 2 * rows[identifies].sum() > rows.sum() else is_shared & ~identifies
