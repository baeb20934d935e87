"""TF-IDF: a word weighs (1 + ln count) x ln((1 + documents) / documents with it), and each row has length 1.

scikit-learn's own IDF adds 1 to that logarithm, which lets the grammar of a language without a stop list outweigh its
topics. Words are only counted, so two documents that say the same in other words have nothing in common.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from centroidal.errors import InputError
from centroidal.text.boilerplate import find_boilerplate, without_boilerplate
from centroidal.text.names import personal_words
from centroidal.text.stop_words import stop_words
from centroidal.text.words import SPLITTINGS, blocks

MAX_WORDS = 30_000
_FEW_DOCUMENTS = 50
_EVERYWHERE = 0.9


def stock_copies(n: int) -> int:
    """With this many copies among `n` documents, a text is a stock answer: a topic in itself, and no one's secret."""
    return max(10, n // 100)


@dataclass(frozen=True, eq=False)
class Vocabulary:
    """The words that count, in alphabetical order, with their IDF, and the hashes of the boilerplate."""

    words: list[str]
    idf: np.ndarray
    boilerplate: list[str]
    splitting: str = "words"

    @classmethod
    def learn(cls, texts: pl.Series, people: Sequence[pl.Series] = ()) -> tuple[Self, sparse.csr_array, dict[str, Any]]:
        """The vocabulary, the documents' rows, and what was decided. `people` are columns of names or IDs."""
        boilerplate = find_boilerplate(texts.drop_nulls().unique())
        counts = pl.concat(_counts(texts, list(boilerplate)))
        # Copies count once, even with another date or number in them, or sending a secret twice would publish it.
        bags = counts.group_by("document").agg(bag=pl.col("word").hash().sum())
        distinct = counts.join(bags.group_by("bag").agg(pl.col("document").min()), on="document", how="semi")
        n = bags["bag"].n_unique()
        fewest = 2 if n < _FEW_DOCUMENTS else 3
        languages, stops = stop_words(distinct)
        names = personal_words(texts, people, counts, stops, min(stock_copies(len(bags)), len(bags) // 5))
        spread = distinct.group_by("word").len().filter(~pl.col("word").is_in([*stops, *names]))
        stock = bags.filter(pl.len().over("bag") >= stock_copies(len(bags))).unique("bag")
        common = counts.join(stock, on="document", how="semi")["word"].implode()
        kept = spread.filter((pl.col("len") >= fewest) | pl.col("word").is_in(common), pl.col("len") <= _EVERYWHERE * n)
        if kept.is_empty():
            raise InputError(
                "There are no words to find topics by: none is in some of the documents without being in nearly all."
                " Give more documents, or longer ones."
            )
        kept = kept.sort("len", "word", descending=[True, False]).head(MAX_WORDS).sort("word")
        # A hash would confirm a guess at a signature, and a line without a word of the vocabulary needs none.
        lines = pl.concat(_counts(pl.Series(list(boilerplate.values()), dtype=pl.String), []))
        needed = set(lines.join(kept, on="word", how="semi")["document"])
        hashes = [key for at, key in enumerate(boilerplate) if at in needed]
        vocabulary = cls(kept["word"].to_list(), np.log((1 + n) / kept["len"].to_numpy()), hashes)
        facts = {
            "words": len(kept),
            "fewest_documents": fewest,
            "languages": languages,
            "boilerplate": len(boilerplate),
        }
        rows = vocabulary._tf_idf(counts, len(texts)) if len(hashes) == len(boilerplate) else vocabulary.rows(texts)
        return vocabulary, rows, facts

    def rows(self, texts: pl.Series) -> sparse.csr_array:
        """A row for each document. It is empty if the document has no known word."""
        known = pl.col("word").is_in(self.words)
        parts = _counts(texts, self.boilerplate, self.splitting)
        return self._tf_idf(pl.concat(part.filter(known) for part in parts), len(texts))

    def _tf_idf(self, counts: pl.DataFrame, n: int) -> sparse.csr_array:
        cells = counts.join(pl.DataFrame({"word": self.words}).with_row_index("column"), on="word")
        documents, columns = (cells[name].to_numpy().astype(np.int32) for name in ("document", "column"))
        weights = (1 + np.log(cells["count"].to_numpy())) * self.idf[columns]
        rows = sparse.csr_array((weights, (documents, columns)), shape=(n, len(self.words)))
        rows.sort_indices()
        return normalize(rows, copy=False)


def _counts(texts: pl.Series, boilerplate: list[str], splitting: str = "words") -> Iterator[pl.DataFrame]:
    return (SPLITTINGS[splitting](without_boilerplate(block, boilerplate)) for block in blocks(texts))
