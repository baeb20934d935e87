"""Whether the topics are real, in plain words."""

from typing import Any

from centroidal.text.choice import TopicChoice
from centroidal.wording import counted

LOOSE = 0.5  # A topic is loose if fewer of its documents than this belong clearly to it.
_MOSTLY_CLEAR = 0.8
_MIXED = 0.2
_FEW_DOCUMENTS = 30


def verdict_of(choice: TopicChoice, topics: list[dict[str, Any]]) -> dict[str, str]:
    k, n = len(topics), sum(topic["size"] for topic in topics)
    clear = sum(topic["clarity"] * topic["share"] for topic in topics)
    named = counted(k, "topic")
    belonging = f" {clear:.0%} of the documents belong clearly to one." if k > 1 else ""
    if choice.finding != "distinct" and n < _FEW_DOCUMENTS:
        finding, headline = "none", f"{named}, from too few documents to judge"
        text = "With so few documents, a real topic can hardly be told from chance."
    elif choice.finding == "none":
        finding, headline = "none", "No distinct topics" + f", but {k} convenient groups" * (k > 1)
        text = "Words go together in these documents no more than if they were dealt out at random."
        text += " The groups below share some words, but others would do as well." * (k > 1)
    elif choice.finding == "blended":
        finding, headline = "blended", f"{named}, with no clear borders"
        text = "Some words go together, but the subjects blend, so borders could be drawn elsewhere." + belonging
    elif k != choice.k and k not in choice.runners_up:
        finding, headline = "other_k", f"{named}, but the documents suggest {choice.k}"
        text = (
            f"They fall most naturally into {choice.k} topics, so some are {'cut' if k > choice.k else 'joined'} here."
        )
        text += belonging
    elif clear >= _MOSTLY_CLEAR:
        finding, headline = "separate", f"{k} distinct topics"
        text = "The documents fall into groups with words of their own." + belonging
    else:
        finding, headline = "touching", f"{k} topics that overlap"
        text = "The documents fall into groups, but many use the words of several." + belonging
    mixed = [str(one["cluster"]) for one in topics if all(term["share"] < _MIXED for term in one["terms"])]
    if mixed and finding != "none":
        text += f" No term is in even a fifth of topic {' or '.join(mixed)}, which may be a mixed remainder."
    return {"finding": finding, "headline": headline, "text": text}
