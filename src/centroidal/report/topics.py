"""The report on documents, in the frame of that on tables."""

import re
from typing import Any, NamedTuple

from centroidal.report import grids
from centroidal.report.pages import environment
from centroidal.text.choice import LOOSE

_EXCERPT_LETTERS = 240


class Excerpt(NamedTuple):
    """Where a document is, and a passage of it in pieces, if it is quoted. Every second is a term of its topic."""

    source: str
    pieces: list[str]


def excerpt(source: str, text: str, terms: list[str]) -> Excerpt:
    """The passage with the most of `terms`. A document's start is often only a header."""
    text = " ".join(re.sub(r"([^\w\s])\1{3,}", " ", text[:100_000]).split())
    # A term stands alone, unless it is in a script without spaces.
    pattern = re.compile(rf"(?<![a-zà-ӿ])({'|'.join(map(re.escape, terms)) or '(?!)'})(?![a-zà-ӿ])", re.IGNORECASE)
    starts = range(0, max(1, len(text) - _EXCERPT_LETTERS // 2), _EXCERPT_LETTERS // 2)
    start = max(starts, key=lambda at: len({*map(str.lower, pattern.findall(text, at, at + _EXCERPT_LETTERS))}))
    passage = text[start : start + _EXCERPT_LETTERS]
    if start:
        passage = "…" + re.sub(r"^\S{0,20} ", "", passage)
    if start + _EXCERPT_LETTERS < len(text):
        passage = re.sub(r" \S{0,20}$", "", passage) + "…"
    return Excerpt(source, pattern.split(passage))


def topics_page(summary: dict[str, Any], excerpts: list[list[Excerpt]] | None, title: str | None) -> str:
    """The whole page. Without `excerpts` it quotes no document."""
    unlabelled, cautions = summary["unlabelled"], []
    if unlabelled > 0.2 * (unlabelled + summary["rows"]):
        cautions = ["Many documents are in no topic: they are empty or unreadable, or share no word with others."]
    facts = {"verdict": summary["verdict"] | {"cautions": cautions}, "noise": 0, "is_weighted": False}
    template = environment().get_template("topics.html")
    return template.render(
        group="topic",
        member="document",
        title=title,
        summary=summary,
        facts=facts,
        clusters=summary["topics"],
        excerpts=excerpts,
        quotes=any(one.pieces for own in excerpts or () for one in own),
        truth=summary.get("truth") and grids.against_truth(summary["truth"]),
        LOOSE=LOOSE,
    )
