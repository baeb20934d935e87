"""Columns of words: which cells are missing, and which spellings are one category.

A flag is a column of yes and no: Y beside Yes and TRUE, or a mark in some rows and nothing in the others.
"""

import unicodedata
from collections.abc import Mapping
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import polars as pl

from centroidal.disclosure import MIN_SHARE, may_name
from centroidal.tables.parsing.columns import Column, Context, Note
from centroidal.tables.parsing.missing import MISSING_TEXT, for_each_spelling, without_missing
from centroidal.wording import quoted

Words = TypeVar("Words", pl.Series, pl.Expr)

MAX_CATEGORIES = 1000

_TYPOGRAPHIC = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{EN DASH}": "-", "\N{EM DASH}": "-"}
_PLAIN = str.maketrans(_TYPOGRAPHIC)
_CASE_FOLDS = {"ß": "ss", "ς": "\N{GREEK SMALL LETTER SIGMA}"}  # what lower case leaves to fold
_YES = {"yes", "y", "true", "t", "1", "ja", "oui", "si", "sí", "wahr", "vrai"}
_NO = {"no", "n", "false", "f", "0", "nein", "non", "nee", "falsch", "faux"}
_SHORT_ANSWERS, _LONG_ANSWERS = {"NO", "SI", "JA", "OK", "ON", "AM", "PM"}, {"YES", "NEIN"}
_MARKS = {"x", "*", "✓", "✔", "✔️", "☑", "✅", "√"}
_MINUSES = ["-", "--", "---", "\N{EN DASH}"]
_MAX_OTHER_ANSWERS = 2  # such as "maybe"
_MIN_BLANK_SHARE = 0.05


def as_words(cells: pl.Series, name: str, like: Mapping[str, Any] | None = None) -> Column:
    """The column as categories, codes or free text. Unless spelled `like` another, it tells if NA and - are values."""
    text = clean_text(cells, like)
    spelling = {"keeps_na": True} if (text == "NA").any() or _are_codes(text) else {}
    spelling |= {"keeps_signs": True} if text.is_in(_MINUSES).any() else {}
    n_distinct = text.drop_nulls().n_unique()
    if n_distinct <= MAX_CATEGORIES or (2 * n_distinct <= text.count() and _is_mostly_common(text)):
        # Which of AA and Aa is the stray cannot be told from a later file, in which either may be rare.
        merged, respelled = (text, {}) if like and like.get("keeps_case") else merge_spellings(text)
        levels = merged.drop_nulls().unique()
        spelling |= {"keeps_case": True} if folded(levels).is_duplicated().any() else {}
        if n_distinct - len(respelled) <= max(10, text.count() // 2):
            return Column("category", merged, _respelling_notes(name, merged, respelled), spelling=spelling)
    is_code = n_distinct == text.count() and not text.str.contains(" ", literal=True).any()
    return Column("code" if is_code else "text", text, spelling=spelling)


def _is_mostly_common(text: pl.Series) -> bool:
    counts = text.drop_nulls().unique_counts()
    return bool(2 * counts.filter(counts >= MIN_SHARE * text.count()).sum() >= text.count())


def _respelling_notes(name: str, merged: pl.Series, respelled: dict[str, str]) -> list[Note]:
    if not respelled:
        return []
    levels, counts = merged.drop_nulls().alias("word").value_counts()
    rows = counts.to_numpy().astype(np.int64)
    common = set(levels.filter(may_name(levels.to_list(), rows) & (rows >= MIN_SHARE * rows.sum())))
    changes = tuple(f"{quoted(stray)} as {quoted(usual)}" for stray, usual in respelled.items() if usual in common)
    return [Note(name, ": read {values}.", values=changes)] if changes else []


def missing_words(spelling: Mapping[str, Any]) -> frozenset[str]:
    kept = [*(["na"] if spelling.get("keeps_na") else []), *(_MINUSES if spelling.get("keeps_signs") else [])]
    return MISSING_TEXT.difference(kept)


def clean_text(cells: pl.Series, like: Mapping[str, Any] | None = None) -> pl.Series:
    def clean(cells: pl.Series) -> pl.Series:
        text = without_missing(cells, missing := MISSING_TEXT)
        # Beside a plus, as in test results and ratings, a minus is the other answer.
        if like.get("keeps_signs") if like else text.is_in(["+", "++", "+++"]).any():
            text = without_missing(cells, missing := missing_words({"keeps_signs": True}))
        if like.get("keeps_na") if like else _are_codes(text):
            text = without_missing(cells, missing - {"na"})
        is_ascii = text.str.len_bytes().sum() == text.str.len_chars().sum()
        return text if is_ascii else text.str.normalize("NFC")

    return for_each_spelling(cells, clean)


def _are_codes(text: pl.Series) -> bool:
    """Among codes such as DE and FR, or EU and APAC, NA is Namibia or North America. Among YES and NO it is not."""
    if not all(part.str.contains("^[A-Z]{2,5}$").all() for part in (text.head(100), text)):
        return False
    words = set(text.drop_nulls().unique())
    return any(len(word) == 2 for word in words - _SHORT_ANSWERS) and words.isdisjoint(_LONG_ANSWERS)


def plain_letters(text: str) -> str:
    """Without case, width or typography."""
    return unicodedata.normalize("NFKC", text).casefold().translate(_PLAIN)


def plain_spelling(word: str) -> str:
    """Without what differs among the spellings of one category."""
    return " ".join(plain_letters(word).split()).rstrip(".")


def folded(words: Words) -> Words:
    """The `plain_spelling` of many words."""
    plain = words.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars_end(".")
    return plain.str.replace_many(_TYPOGRAPHIC | _CASE_FOLDS)


def merge_spellings(text: pl.Series) -> tuple[pl.Series, dict[str, str]]:
    """Respell values that differ only in case, spacing, width, typography or a final period as the commonest of them.

    Also returns the respellings.
    """
    word, count = pl.col("word"), pl.col("count")
    # In short symbols that are both common, such as genotypes AA and Aa, the case is the meaning.
    is_symbol = (word.str.len_chars() <= 2) & (count > 2) & (3 * count >= count.max().over("key"))
    strays = (
        text.rename("word")
        .drop_nulls()
        .value_counts()
        .sort("count", "word", descending=[True, False])
        .with_columns(key=folded(word))
        .with_columns(usual=word.first().over("key"))
        .filter((word != pl.col("usual")) & ~is_symbol)
    )
    respelled = dict(zip(strays["word"], strays["usual"], strict=True))
    return (text.replace(respelled) if respelled else text), respelled


def or_flag(column: Column, context: Context) -> Column:
    """The column with one word for yes and one for no, if it is a flag."""
    if context.like:
        answers, is_blank_no = context.like.get("answers"), context.like.get("blank_is_no", False)
        is_flag = answers and (column.kind == "category" or is_blank_no)
        return _respelled(column, context.name, answers, is_blank_no) if answers and is_flag else column
    values = column.values
    has_blanks = values.null_count() >= _MIN_BLANK_SHARE * len(values) and values.count() > 1
    if column.kind == "number" and has_blanks and not column.notes and (values == 1).all():
        return _respelled(replace(column, values=values.cast(pl.Int8), spelling={}), context.name, ["1", "0"], True)
    if column.kind != "category":
        return column
    counts = values.cast(pl.String).drop_nulls().alias("word").value_counts()
    if len(counts) > len(_YES | _NO):
        return column
    words = counts.sort("count", "word", descending=[True, False])["word"].to_list()
    if (
        has_blanks
        and all(plain_spelling(word) in _YES | _MARKS for word in words)
        and {*map(plain_spelling, words)} != {"x", "y"}
    ):
        return _respelled(column, context.name, ["yes", "no"], True)
    yes, no = ([word for word in words if plain_spelling(word) in own] for own in (_YES, _NO))
    others = [word for word in words if word not in yes + no]
    # Among the sizes S, M, N and T, or the codes 0, 1 and A, no value is an answer.
    is_spelled_out = any(len(word) > 1 for word in yes + no) and all(len(word) > 1 for word in others)
    is_flag = yes and no and (not others or (is_spelled_out and len(others) <= _MAX_OTHER_ANSWERS))
    return _respelled(column, context.name, [yes[0], no[0]], False) if is_flag else column


def answer_meanings(answers: list[str], is_blank_no: bool) -> dict[str, str]:
    """For each way to write yes or no, in lower case, the flag's own word."""
    yes = _YES | _MARKS if is_blank_no else _YES
    return dict.fromkeys(sorted(yes), answers[0]) | dict.fromkeys(sorted(_NO), answers[1])


def _respelled(column: Column, name: str, answers: list[str], is_blank_no: bool) -> Column:
    words = column.values.cast(pl.String)
    meaning = answer_meanings(answers, is_blank_no)
    changes = {
        word: usual
        for word in words.drop_nulls().unique().sort()
        if (usual := meaning.get(plain_spelling(word), word)) != word
    }
    spelling = column.spelling | {"answers": answers} | ({"blank_is_no": True} if is_blank_no else {})
    if is_blank_no:
        notes = [Note(name, " is a flag: read its empty cells as no.")]
        return Column("category", words.replace(changes).fill_null(answers[1]), notes, spelling=spelling)
    if not changes:
        return replace(column, spelling=spelling)
    told = tuple(f"{quoted(word)} as {quoted(usual)}" for word, usual in changes.items())
    notes = [*column.notes, Note(name, ": read the answers {values}.", values=told)]
    return Column("category", words.replace(changes), notes, spelling=spelling)
