"""Splitting documents into words, in any script, with Polars' regular expressions.

Scripts that put no spaces between words are cut into overlapping pairs of letters, as search engines do. Nothing is
stemmed, so a language with many endings needs more documents than English does.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

_BLOCK_BYTES = 8 << 20
_LONGEST_WORD = 30
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_MARKUP = r"(?is)<(?:script|style)\b.*?</(?:script|style)>|</?[a-z][a-z0-9]*(?:\s+[\w:-]+=[^<>]*)?\s*/?>|&#?\w{2,8};"
_ADDRESS = r"(?:https?://|www\.)[!-~]+|[\w.+-]+@[\w-]+\.[\w.-]+"
_WORD = rf"[\p{{L}}\p{{M}}\p{{N}}--[{_UNSPACED}]]{{2,}}"
_CODE = r"^\P{L}|\p{N}.*\p{N}.*\p{N}"  # "mp3" is a word; an order number or a key is not


def blocks(texts: pl.Series) -> Iterator[pl.DataFrame]:
    """A few megabytes at a time of `text`, without HTML tags, and the number of its `document`."""
    frame = texts.fill_null("").to_frame("text").with_row_index("document")
    block = frame["text"].str.len_bytes().to_numpy().cumsum(dtype=np.int64) // _BLOCK_BYTES
    starts = np.unique(block, return_index=True)[1].tolist() or [0]
    for start, stop in zip(starts, [*starts[1:], len(frame)], strict=True):
        yield frame[start:stop].with_columns(pl.col("text").str.replace_all(_MARKUP, " "))


def word_counts(block: pl.DataFrame) -> pl.DataFrame:
    """The `count` of each `word` in each `document`."""
    text, word = pl.col("text"), pl.col("word")
    plain = text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\u00ad\u0307]", "")
    block = block.with_columns(plain.str.replace_all(_ADDRESS, " "))
    runs = _matches(block, text, f"[[{_UNSPACED}]&&[\\p{{L}}\\p{{M}}]]+")
    words = pl.concat(
        [
            _matches(block, text, _WORD),
            _matches(runs, word, "..|^.$"),
            _matches(runs, word.str.slice(1), ".."),
        ]
    )
    counts = words.group_by("document", "word").len("count")
    # Pairs of hiragana are nearly all endings and particles.
    return counts.filter(word.str.len_chars() <= _LONGEST_WORD, ~word.str.contains(rf"{_CODE}|^\p{{Hiragana}}+$"))


def _matches(frame: pl.DataFrame, text: pl.Expr, pattern: str) -> pl.DataFrame:
    return frame.select("document", word=text.str.extract_all(pattern)).explode("word").drop_nulls()
