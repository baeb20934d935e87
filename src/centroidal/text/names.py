"""Words that stand for a person, which a model that gets passed around must not hold.

A word is judged by most of the documents that have it, so one "Dear Bill" does not take "bill" from the invoices.
"""

import re
from collections.abc import Callable, Sequence

import polars as pl

from centroidal.text.words import blocks, matches, word_counts

_CAPITALISED = r"\b\p{Lu}[\p{L}\p{M}'\u2019-]+"
_NAME = rf"{_CAPITALISED}(?: (?:\p{{Lu}}\.? |(?:van|von|de|der|da|di|bin) )*{_CAPITALISED}){{0,2}}"
_TITLE = r"\b(?:Mrs?|Ms|Miss|Mx|Dr|Prof|Herrn?|Frau|Mme|Madame|Monsieur|Sra?|Señora?|Sig|Dhr|Mevrouw)\.? "
_GREETING = r"\b(?i:dear|hi|hello|hey|hallo|lieber?|bonjour|hola|ciao|olá|beste|my name is|signed) "
_HEADER = r"(?m:^)(?:From|To|Cc|Author|Name): *\x22?"
_FAREWELL = r"\b(?i:regards|sincerely|thanks|thank you|cheers|wishes|gr[uü]ßen?|cordialement|saludos|groet)[,.!]?\s+"
_BEFORE = f"(?:{_GREETING}(?:{_TITLE})?|{_TITLE}|{_HEADER})"
_AFTER = "(?: wrote:| writes:|様|さん|氏|先生|女士|님)"
_MENTION = (
    rf"{_BEFORE}{_NAME}|{_FAREWELL}{_NAME}(?m:[.,]|\s*$)|(?:{_NAME}|[\p{{Han}}\p{{Hangul}}]{{1,4}}){_AFTER}"
    r"|[A-Za-z]+[._][A-Za-z]+[0-9]*@"
)
_CUE = rf"^(?:{_BEFORE}|{_FAREWELL})|{_AFTER}$|[0-9]*@"

_PERSON = (
    "(?:customer|client|patient|user|author|sender|recipient|agent|employee|member|student|person|contact|owner"
    "|reporter|assignee|reviewer|respondent|kunde|cliente)"
)
_IDENTIFYING_HEADING = re.compile(
    rf"{_PERSON}|(?:{_PERSON} ?)?(?:(?:first|last|full|family|given|sur|nick|screen|vor|nach) ?)?name"
    r"|nom|prénom|nombre|apellido|nome|login|(?:.* )?(?:id|e ?mail)"
)


def identifies(heading: str) -> bool:
    """Whether a column of this name holds people's names or IDs."""
    words = re.sub(r"(?<=[a-z])(?=[A-Z])|[\W_]+", " ", heading)
    return bool(_IDENTIFYING_HEADING.fullmatch(words.lower().strip()))


def people_in(names: Sequence[str], cells_of: Callable[[str], pl.Series], text: str | None) -> list[pl.Series]:
    """The columns of people's names or IDs beside a column of `text`."""
    columns = [cells_of(name) for name in names if name != text and identifies(name)]
    return [cells.cast(pl.String) for cells in columns if cells.dtype in (pl.String, pl.Categorical, pl.Enum)]


def personal_words(
    texts: pl.Series, people: Sequence[pl.Series], counts: pl.DataFrame, stops: list[str], many: int
) -> list[str]:
    """Those of `counts` that name someone. `people` are columns of names or IDs, with a cell for each of `texts`.

    Two capitalised words that keep together are taken for a name, unless `many` documents make them a subject.
    """
    text, word = pl.col("text"), pl.col("word")
    mentions = [word_counts(block) for cells in people for block in blocks(cells)]
    listed = pl.concat(mentions)["word"].unique().implode() if mentions else None
    pairs = []
    for block in blocks(texts):
        cued = matches(block, text, _MENTION)
        mentions.append(word_counts(cued.select("document", text=word.str.replace_all(_CUE, " "))))
        if listed is not None:  # One row's person may come up in another's text.
            marked = matches(block, text, r"\b\p{Lu}\w+|\w+[0-9]\w*").rename({"word": "text"})
            mentions.append(word_counts(marked).filter(word.is_in(listed)))
        pairs.append(_capitalised_pairs(block, stops))

    holders = counts.group_by("word").len("holders")
    named = pl.concat(mentions).select("document", "word").unique()
    named, paired = (
        found.join(counts, on=["document", "word"], how="semi")
        .group_by(pl.exclude("document"))
        .len()
        .join(holders, on="word")
        .filter(2 * pl.col("len") > pl.col("holders"))
        for found in (named, pl.concat(pairs))
    )
    return [*named["word"], *paired.filter(pl.col("holders") < many)["word"]]


def _capitalised_pairs(block: pl.DataFrame, stops: list[str]) -> pl.DataFrame:
    """Each `word` with its `partner`. In a text that is all capitalised, capitals say nothing."""
    text, word, partner = pl.col("text"), pl.col("word"), pl.col("partner")
    prose = block.filter(text.str.contains(r"(?:^|\s)\p{Ll}"))
    runs = matches(prose, text, rf"{_CAPITALISED}(?: (?:\p{{Lu}}\. )?{_CAPITALISED})+").with_row_index("run")
    words = runs.with_columns(word.str.normalize("NFKC").str.to_lowercase().str.extract_all(r"\p{L}{2,}"))
    words = words.explode("word").filter(~word.is_in(stops))
    following = words.with_columns(partner=word.shift(-1)).filter(pl.col("run") == pl.col("run").shift(-1))
    pairs = following.select("document", "word", "partner"), following.select("document", word=partner, partner=word)
    return pl.concat(pairs).unique()
