"""Columns of words: which cells are missing, and which spellings are one category."""

import polars as pl

from centroidal.tables.missing import MISSING_TEXT, for_each_spelling, without_missing

MAX_CATEGORIES = 1000

TYPOGRAPHIC = {"\N{RIGHT SINGLE QUOTATION MARK}": "'", "\N{EN DASH}": "-", "\N{EM DASH}": "-"}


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
