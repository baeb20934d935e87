"""Splitting documents into words, in any script.

Polars' regular expressions do it where words have spaces between them, and ICU's dictionaries where they have none.
Nothing is stemmed, so a language with many endings needs more documents than English does.
"""

from collections.abc import Iterator

import numpy as np
import polars as pl

_BLOCK_BYTES = 8 << 20
_LONGEST_WORD = 30
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_MARKUP = r"(?is)<(?:script|style)\b.*?</(?:script|style)>|</?[a-z][a-z0-9]*(?:\s+[\w:-]+=[^<>]*)?\s*/?>|&#?\w{2,8};"
_RUN = rf"[[{_UNSPACED}]&&[\p{{L}}\p{{M}}]]+"
_LETTER = rf"[\p{{L}}\p{{M}}\p{{N}}--[{_UNSPACED}]]"
# Persian and Indic spelling puts joiners inside words, Catalan a dot, and Hebrew its own quotation marks.
_WORD = rf"{_LETTER}(?:[\u200c\u200d\u00b7\u05f3\u05f4]*{_LETTER})+\u200d?"
_CODE = r"^\P{L}|\p{N}.*\p{N}.*\p{N}"  # "mp3" is a word; an order number or a key is not
_CODE_IN_PARTS = r"[a-z0-9_-]*(?:[0-9][a-z_-]*){4}[a-z0-9_-]*"

# An address ends where a script begins that puts no space after it. Korean attaches its particles.
_PART = rf"[\w\-&&[^{_UNSPACED}\p{{Hangul}}]]"
_ADDRESS = rf"(?:https?://|www\.)[!-~{_PART}]+|[.+%'{_PART}]*@{_PART}+(?:\.{_PART}+)*"
_WIDE_PUNCTUATION = r"[\uff01\uff08\uff09\uff0c\uff1b]"  # Once made narrow, it would pass for part of a web address.

# A letter on its own is a sign that ICU has cut up a word that it does not know.
_STRAY_LETTER = r" ([[\p{Thai}\p{Lao}]&&\p{Lo}]\p{M}*) "
# ICU cuts Japanese finer than words. These mend, in turn, loanwords, suffixes, prefixes and a verb's ending.
_PARTICLE = "(?:[がをはにのともでへやかねよだ]|から|まで|より|など|です|で[はも]|に[はも]|[とへ]の|さん) "
_JAPANESE_JOINS = (
    (r"([\p{Katakana}ー]) (\p{Katakana})", "$1$2"),
    (r"(\p{Han}) ([\p{Han}--様氏殿] )", "$1$2"),
    (r"( \p{Han}) ([\p{Han}--様氏殿])", "$1$2"),
    (rf" ({_PARTICLE})", "  $1"),
    (r"( \p{Han}) (\p{Hiragana})", "$1$2"),
)


def blocks(texts: pl.Series) -> Iterator[pl.DataFrame]:
    """A few megabytes at a time of `text`, without HTML tags, and the number of its `document`."""
    frame = texts.fill_null("").to_frame("text").with_row_index("document")
    block = frame["text"].str.len_bytes().to_numpy().cumsum(dtype=np.int64) // _BLOCK_BYTES
    starts = np.unique(block, return_index=True)[1].tolist() or [0]
    for start, stop in zip(starts, [*starts[1:], len(frame)], strict=True):
        yield frame[start:stop].with_columns(pl.col("text").str.replace_all(_MARKUP, " "))


def word_counts(block: pl.DataFrame) -> pl.DataFrame:
    """The `count` of each `word` in each `document`."""
    text = pl.col("text")
    plain = (
        _fold(text.str.replace_all(_WIDE_PUNCTUATION, " ").str.replace_all(r"[\u2060\ufeff]", ""))
        # NFKC takes these Thai and Lao letters apart, and the dictionaries have them whole.
        .str.replace_many(
            ["\u0e4d\u0e32", "\u0ecd\u0eb2", "\u0eab\u0e99", "\u0eab\u0ea1"], ["\u0e33", "\u0eb3", "\u0edc", "\u0edd"]
        )
        .str.replace_all(_ADDRESS, " ")
        .str.replace_all(_CODE_IN_PARTS, " ")
    )
    block = block.with_columns(plain)
    return _count(matches(block, text, _WORD), _dictionary_words(matches(block, text, _RUN)))


def pair_counts(block: pl.DataFrame) -> pl.DataFrame:
    """The terms of models saved in format version 1, where scripts without spaces are cut into pairs of letters."""
    text, word = pl.col("text"), pl.col("word")
    block = block.with_columns(_fold(text).str.replace_all(r"(?:https?://|www\.)[!-~]+|[\w.+-]+@[\w-]+\.[\w.-]+", " "))
    runs = matches(block, text, _RUN)
    pairs = matches(runs, word, "..|^.$"), matches(runs, word.str.slice(1), "..")
    return _count(matches(block, text, _LETTER + "{2,}"), *pairs)


SPLITTINGS = {"words": word_counts, "pairs": pair_counts}


def matches(frame: pl.DataFrame, text: pl.Expr, pattern: str) -> pl.DataFrame:
    """Each match, as `word`, with its `document`."""
    return frame.select("document", word=text.str.extract_all(pattern)).explode("word").drop_nulls()


def _fold(text: pl.Expr) -> pl.Expr:
    return text.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"[\u00ad\u0307]", "")


def _dictionary_words(runs: pl.DataFrame) -> pl.DataFrame:
    if runs.is_empty():
        return runs
    from icu4py.breakers import WordBreaker

    spaced = " ".join(WordBreaker("\n".join(runs["word"]), "und"))
    runs = runs.with_columns(word=pl.Series(f" {spaced} ".split("\n")).str.replace_all(_STRAY_LETTER, "$1"))
    word = japanese = pl.col("word")
    for pattern, joined in _JAPANESE_JOINS:
        japanese = japanese.str.replace_all(pattern, joined)
    has_kana = word.str.contains(r"[\p{Hiragana}\p{Katakana}]").any().over("document")
    return matches(runs, pl.when(has_kana).then(japanese).otherwise(word), r"\S{2,}|\p{Han}")


def _count(*words: pl.DataFrame) -> pl.DataFrame:
    word, counts = pl.col("word"), pl.concat(words).group_by("document", "word").len("count")
    # What is all hiragana is nearly always an ending or a particle.
    return counts.filter(word.str.len_chars() <= _LONGEST_WORD, ~word.str.contains(rf"{_CODE}|^\p{{Hiragana}}+$"))
