"""How many topics there are, whether there are any, and the verdict in plain words.

Short documents that merely share a word look like a cluster, so `choose_k` alone finds groups even in random words.
Parallel analysis (Horn, 1965) comes first: only principal directions that are stronger than any of the same words,
dealt out to the documents at random, count. `choose_k` then looks for valleys along those. A topic of only a handful
of documents is lost in the noise.
"""

from typing import Any, Literal, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.decomposition import PCA
from sklearn.preprocessing import normalize

from centroidal import progress
from centroidal.rows.blas import one_blas_thread
from centroidal.selection.choice import choose_k
from centroidal.text.vocabulary import stock_copies
from centroidal.wording import counted

MAX_CHOSEN = 40
_SAMPLE = 10_000
_MARGIN = 1.05
_NEARLY_ALL = 0.9
_SHUFFLES, _SHUFFLED_DOCUMENTS = 8, 4000  # Many documents vary so little that fewer shuffles do.
_CONVENIENT_REACH, _FEW_TOPICS = 10, 5
LOOSE = 0.5  # A topic is loose if fewer of its documents than this belong clearly to it.
_MOSTLY_CLEAR = 0.8
_MIXED = 0.2
_FEW_DOCUMENTS = 30


class TopicChoice(NamedTuple):
    """`k` is the number to use. Unless the `finding` is "distinct", it is only a convenient one."""

    k: int
    finding: Literal["distinct", "blended", "none"]
    directions: int = 0
    runners_up: tuple[int, ...] = ()
    sample_rows: int | None = None

    def summary(self) -> dict[str, Any]:
        return self._asdict() | {"runners_up": list(self.runners_up)}


@one_blas_thread()
def choose_topics(rows: sparse.csr_array, idf: np.ndarray, random_state: int, n_threads: int | None) -> TopicChoice:
    """`rows` are TF-IDF rows, none of them empty."""
    progress.report("choosing k")
    rng = np.random.default_rng(random_state)
    rows, copies, is_sample = _evidence(rows, rng)
    (n, width), n_distinct, stock = rows.shape, len(copies), copies[copies > 1]
    sample_rows = n if is_sample else None
    if 1 < len(stock) <= MAX_CHOSEN and stock.sum() >= _NEARLY_ALL * n:
        # Each is a topic. A search for valleys would take so few points for the steps of a rounded cloud.
        return TopicChoice(len(stock), "distinct", len(stock) - 1, (), sample_rows)
    if min(n_distinct, width) < 3:
        return TopicChoice(min(n_distinct, width), "distinct" if min(n_distinct, width) == 2 < n else "none")

    rank = min(MAX_CHOSEN - 1, n_distinct - 1, width - 1)
    view, strengths = _principal(rows, rank)
    shuffles = int(np.clip(_SHUFFLED_DOCUMENTS // n, 1, _SHUFFLES))
    by_chance = np.mean([_principal(_shuffle(rows, idf, rng), rank)[1] for _ in range(shuffles)], axis=0)
    # Each must beat the strongest direction of noise, in what the topics before it leave of the rows' n squares.
    excess = np.maximum(strengths**2 - by_chance**2, 0)
    noise = by_chance[0] * np.sqrt(np.maximum(1 - (excess.cumsum() - excess) / n, 0))
    directions = int(np.cumprod(strengths > (_MARGIN + 1 / n) * noise).sum())
    if n_distinct <= MAX_CHOSEN and n >= stock_copies(n) * n_distinct:
        directions = rank  # A few stock answers have too few words for shuffling to tell anything.

    # The centres of k topics span k - 1 directions.
    most = directions + 1 if directions else min(_CONVENIENT_REACH, max(2, n_distinct // 3))
    view = view[:, : most - 1]
    found = choose_k(
        normalize(view) if most > 2 else view, range(1, most + 1), random_state=random_state, n_threads=n_threads
    )
    if not directions:
        return TopicChoice(found.elbow, "none", sample_rows=sample_rows)
    if found.k == 1:
        return TopicChoice(most if most <= _FEW_TOPICS else found.elbow, "blended", directions, (), sample_rows)
    finding: Any = "distinct" if found.groups == found.k and (found.parted or found.grade == "separate") else "blended"
    return TopicChoice(found.k, finding, directions, found.runners_up, sample_rows)


def _evidence(rows: sparse.csr_array, rng: np.random.Generator) -> tuple[sparse.csr_array, np.ndarray, bool]:
    """A sample in an order set by content, the copies of each text in it, and whether it leaves any out.

    Copies of a document count once, since any two would pass for a topic. Stock answers keep theirs.
    """
    keys = (rows @ rng.random(rows.shape[1])).round(12)
    _, firsts, copies = np.unique(keys, return_index=True, return_counts=True)
    chosen = firsts.repeat(np.where(copies >= stock_copies(len(keys)), copies, 1))
    is_sample = len(chosen) > _SAMPLE
    if is_sample:
        chosen = rng.choice(chosen, _SAMPLE, replace=False)
    return rows[chosen], np.unique(chosen, return_counts=True)[1], is_sample


def _principal(rows: sparse.csr_array, rank: int) -> tuple[np.ndarray, np.ndarray]:
    analysis = PCA(rank, svd_solver="arpack", tol=1e-2, random_state=0)
    return analysis.fit_transform(rows), analysis.singular_values_


def _shuffle(rows: sparse.csr_array, idf: np.ndarray, rng: np.random.Generator) -> sparse.csr_array:
    """Each document keeps its length and each word its frequency."""
    columns = rng.permutation(rows.indices)
    weights = rows.data / idf[rows.indices] * idf[columns]
    shuffled = sparse.csr_array((weights, columns, rows.indptr.copy()), rows.shape)
    shuffled.sum_duplicates()
    return normalize(shuffled, copy=False)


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
