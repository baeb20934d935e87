"""TF-IDF: a word weighs (1 + ln count) x ln((1 + documents) / documents with it), and each row has length 1.

scikit-learn's own IDF adds 1 to that logarithm, which lets the grammar of a language without a stop list outweigh its
topics. Words are only counted, so two documents that say the same in other words have nothing in common.

Signatures, licence headers and disclaimers are left out, or they would pass for the clearest topic of all.
Boilerplate is a line or sentence that many documents have at the same distance from their start or their end. It is
known by its hash, so that a saved model quotes nothing.
"""

import hashlib
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import polars as pl
from scipy import sparse
from sklearn.preprocessing import normalize

from centroidal.errors import InputError
from centroidal.text.names import personal_words
from centroidal.text.stop_words import stop_words
from centroidal.text.words import SPLITTINGS, blocks

MAX_WORDS = 30_000
_FEW_DOCUMENTS = 50
_EVERYWHERE = 0.9
_MIN_SHARE, _MIN_DOCUMENTS = 0.15, 5
_SHORTEST = 16  # letters, of boilerplate and of what a document must keep
_REACH = 60  # sentences from either end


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


def find_boilerplate(distinct: pl.Series) -> dict[str, str]:
    """The boilerplate of some distinct documents, by its hashes."""
    place, total = pl.int_range(pl.len()).over("document"), pl.len().over("document")
    edges = pl.concat(
        _sentences(block)
        .with_columns(start=place, end=place - total)
        .filter(pl.col("letters") >= _SHORTEST, total > 1)
        .unpivot(["start", "end"], index="text", value_name="place")
        .filter(pl.col("place").abs() < _REACH)
        for block in blocks(distinct)
    )
    least = max(_MIN_DOCUMENTS, _MIN_SHARE * len(distinct))
    lines = edges.group_by("text", "place").len().filter(pl.col("len") >= least)["text"]
    return dict(sorted((_hash(line), line) for line in lines))


def without_boilerplate(block: pl.DataFrame, hashes: Collection[str]) -> pl.DataFrame:
    """A document that says hardly anything else keeps its boilerplate."""
    if not hashes:
        return block
    sentences, known = _sentences(block), set(hashes)
    found = [text for text in sentences["text"].unique() if _hash(text) in known]
    is_own = ~pl.col("text").is_in(found)
    kept = sentences.filter(is_own | ((pl.col("letters") * is_own).sum().over("document") < _SHORTEST))
    return kept.group_by("document", maintain_order=True).agg(pl.col("text").str.join("\n"))


def _sentences(block: pl.DataFrame) -> pl.DataFrame:
    text = pl.col("text")
    lines = block.with_columns(text.str.replace_all(r"([.!?]) |([。\uff01\uff1f])", "$1$2\n").str.split("\n"))
    lines = lines.explode("text").with_columns(text.str.strip_chars()).filter(text != "")
    return lines.with_columns(letters=text.str.count_matches(r"\p{L}"))


def _hash(sentence: str) -> str:
    return hashlib.sha256(sentence.encode()).hexdigest()[:16]
