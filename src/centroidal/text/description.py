"""What each topic is about, and how clearly its documents belong to it.

A short document is close to any centre that it helped to make, so every measure here leaves the document itself out.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from centroidal.rows.labelled import members_of

_TERMS, _NAMING_TERMS, _TYPICAL = 10, 3, 3
_CLEAR = 1.5  # times as like its own topic as any other
_SLAB_ELEMENTS = 1 << 20


class Closeness(NamedTuple):
    """For each document: its cosine with the rest of its topic, whether no other comes near, and its silhouette."""

    own: np.ndarray
    is_clear: np.ndarray
    widths: np.ndarray


def closeness(rows: sparse.csr_array, labels: np.ndarray, k: int) -> Closeness:
    """Between unit rows a mean cosine is a product with a sum, so the exact silhouette needs no pairs."""
    sums, sizes = _totals(rows, labels, k), np.bincount(labels, minlength=k)
    squares, columns, parts = np.square(sums).sum(axis=1), np.ascontiguousarray(sums.T), []
    for start in range(0, len(labels), step := _SLAB_ELEMENTS // k):
        mine = labels[start : start + step]
        products, at = rows[start : start + step] @ columns, (np.arange(len(mine)), mine)
        inside, has_company = products[at] - 1, sizes[mine] > 1
        products[at] = 0
        own = has_company * inside / np.sqrt(np.maximum(squares[mine] - 2 * inside - 1, 1))
        a, b = 1 - inside / np.maximum(sizes[mine] - 1, 1), 1 - (products / sizes).max(axis=1)
        widths = has_company * (b - a) / np.maximum(np.maximum(a, b), 1e-12)
        parts.append((own, own > _CLEAR * (products / np.sqrt(squares)).max(axis=1) + 1e-9, widths))
    return Closeness(*map(np.concatenate, zip(*parts, strict=True)))


def describe(
    rows: sparse.csr_array, labels: np.ndarray, k: int, words: list[str], close: Closeness
) -> list[dict[str, Any]]:
    """Each topic's name, size and terms."""
    sizes, n, topics = np.bincount(labels, minlength=k), len(labels), []
    for topic, (size, terms) in enumerate(zip(sizes.tolist(), terms_of(rows, labels, k, words), strict=True)):
        name, clear = name_of(terms) or "no words in common", float(close.is_clear[labels == topic].mean())
        topics.append(
            {"cluster": topic, "name": name, "size": size, "share": size / n, "clarity": clear, "terms": terms}
        )
    return topics


def terms_of(rows: sparse.csr_array, labels: np.ndarray, k: int, words: list[str]) -> list[list[dict[str, Any]]]:
    """For each cluster, the words that weigh more in it than elsewhere, by the widest margin.

    A word that only one of its documents has would describe that document.
    """
    n, total, all_holders, found = len(labels), rows.sum(axis=0), rows.sign().sum(axis=0), []
    for members in members_of(labels, k):
        own, size = rows[members], max(len(members), 1)
        holders = np.bincount(own.indices, minlength=len(words))
        shared = np.flatnonzero(holders > 1)
        sums = np.bincount(own.indices, own.data, len(words))[shared]
        lead = sums / size - (total[shared] - sums) / max(n - size, 1)
        best = shared[np.argsort(-lead.round(12), kind="stable")[:_TERMS]]
        found.append(
            [
                {"term": words[at], "share": holders[at].item() / size, "overall": all_holders[at].item() / n}
                for at in best
            ]
        )
    return found


def name_of(terms: list[dict[str, Any]]) -> str:
    return ", ".join(term["term"] for term in terms[:_NAMING_TERMS])


def typical(labels: np.ndarray, k: int, close: Closeness) -> list[np.ndarray]:
    """For each topic, the documents that are most like the rest of it. Copies are equally so, and appear once."""
    members = (np.flatnonzero(labels == topic) for topic in range(k))
    return [own[np.unique(-close.own[own].round(12), return_index=True)[1][:_TYPICAL]] for own in members]


def _totals(rows: sparse.csr_array, labels: np.ndarray, k: int) -> np.ndarray:
    n = len(labels)
    return (sparse.csr_array((np.ones(n), (labels, np.arange(n))), (k, n)) @ rows).toarray()
