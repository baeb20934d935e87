"""What each topic is about, and how clearly its documents belong to it.

A short document is close to any centre that it helped to make, so every measure here leaves the document itself out.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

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
    """Each topic's name, size and terms: the words that weigh more in it than elsewhere, by the widest margin.

    A word that only one of its documents has would describe that document.
    """
    sizes, n = np.bincount(labels, minlength=k), len(labels)
    sums, holders = _totals(rows, labels, k), _totals(rows.sign(), labels, k)
    total, all_holders, topics = sums.sum(axis=0), holders.sum(axis=0), []
    for topic, size in enumerate(sizes.tolist()):
        lead = sums[topic] / size - (total - sums[topic]) / max(n - size, 1)
        order = np.argsort(-lead.round(12), kind="stable")
        terms = [
            {"term": words[at], "share": float(holders[topic, at] / size), "overall": float(all_holders[at] / n)}
            for at in order[holders[topic, order] > 1][:_TERMS]
        ]
        name = ", ".join(str(term["term"]) for term in terms[:_NAMING_TERMS]) or "no words in common"
        clear = float(close.is_clear[labels == topic].mean())
        topics.append(
            {"cluster": topic, "name": name, "size": size, "share": size / n, "clarity": clear, "terms": terms}
        )
    return topics


def typical(labels: np.ndarray, k: int, close: Closeness) -> list[np.ndarray]:
    """For each topic, the documents that are most like the rest of it. Copies are equally so, and appear once."""
    members = (np.flatnonzero(labels == topic) for topic in range(k))
    return [own[np.unique(-close.own[own].round(12), return_index=True)[1][:_TYPICAL]] for own in members]


def _totals(rows: sparse.csr_array, labels: np.ndarray, k: int) -> np.ndarray:
    n = len(labels)
    return (sparse.csr_array((np.ones(n), (labels, np.arange(n))), (k, n)) @ rows).toarray()
