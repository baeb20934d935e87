"""Signatures, licence headers and disclaimers, which would otherwise pass for the clearest topic of all.

Boilerplate is a line or sentence that many documents have at the same distance from their start or their end. It is
known by its hash, so that a saved model quotes nothing.
"""

import hashlib
from collections.abc import Collection

import polars as pl

from centroidal.text.words import blocks

_MIN_SHARE, _MIN_DOCUMENTS = 0.15, 5
_SHORTEST = 16  # letters, of boilerplate and of what a document must keep
_REACH = 60  # sentences from either end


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
