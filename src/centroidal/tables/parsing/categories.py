"""Columns of words: which cells are missing, and which spellings are one category."""

import numpy as np
import polars as pl

from centroidal.disclosure import MIN_SHARE, may_name
from centroidal.tables.parsing.columns import Column, Note
from centroidal.tables.parsing.missing import MISSING_TEXT, for_each_spelling, without_missing
from centroidal.wording import quoted

MAX_CATEGORIES = 1000

TYPOGRAPHIC = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{EN DASH}": "-", "\N{EM DASH}": "-"}


def as_words(cells: pl.Series, name: str, keeps_na: bool | None = None) -> Column:
    """The column as categories, codes or free text. Unless `keeps_na` says, its values tell whether NA is one."""
    text = clean_text(cells, keeps_na)
    spelling = {"keeps_na": True} if (text == "NA").any() else {}
    n_distinct = text.drop_nulls().n_unique()
    if n_distinct <= MAX_CATEGORIES or (2 * n_distinct <= text.count() and _is_mostly_common(text)):
        merged, respelled = merge_spellings(text)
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


def clean_text(cells: pl.Series, keeps_na: bool | None = None) -> pl.Series:
    def clean(cells: pl.Series) -> pl.Series:
        text = without_missing(cells, MISSING_TEXT)
        # Among codes such as DE and FR, or EU and APAC, NA is Namibia or North America.
        if keeps_na or (text.str.contains("^[A-Z]{2}$").any() and text.str.contains("^[A-Z]{2,5}$").all()):
            text = without_missing(cells, MISSING_TEXT - {"na"})
        is_ascii = text.str.len_bytes().sum() == text.str.len_chars().sum()
        return text if is_ascii else text.str.normalize("NFC")

    return for_each_spelling(cells, clean)


def merge_spellings(text: pl.Series) -> tuple[pl.Series, dict[str, str]]:
    """Respell values that differ only in case, spacing, width, typography or a final period as the commonest of them.

    Also returns the respellings.
    """
    word, count = pl.col("word"), pl.col("count")
    key = word.str.normalize("NFKC").str.to_lowercase().str.replace_all(r"\s+", " ").str.strip_chars_end(".")
    key = key.str.replace_many(TYPOGRAPHIC)
    # In short symbols that are both common, such as genotypes AA and Aa, the case is the meaning.
    is_symbol = (word.str.len_chars() <= 2) & (count > 2) & (3 * count >= count.max().over("key"))
    strays = (
        text.rename("word")
        .drop_nulls()
        .value_counts()
        .sort("count", "word", descending=[True, False])
        .with_columns(key=key)
        .with_columns(usual=word.first().over("key"))
        .filter((word != pl.col("usual")) & ~is_symbol)
    )
    respelled = dict(zip(strays["word"], strays["usual"], strict=True))
    return (text.replace(respelled) if respelled else text), respelled
