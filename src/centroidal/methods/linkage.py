"""Agglomerative trees in SciPy's format, over leaves that may stand for many rows, and their cuts."""

from typing import Any

import numpy as np
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist

LINKAGES = ("ward", "average", "complete", "single")


def build_tree(leaves: np.ndarray, weights: np.ndarray, linkage: str) -> np.ndarray:
    """The tree that repeated rows would give, without the merges of copies. It needs a table of all distances."""
    if len(leaves) == 1:
        return np.empty((0, 4))
    if linkage in ("ward", "average") and (weights != 1).any():
        return _tree_of(_weighted_merges(leaves, weights, linkage))
    return hierarchy.linkage(pdist(leaves), linkage)


def cut_tree(tree: np.ndarray, k: int) -> np.ndarray:
    """For each leaf, the node above it when only k are left. Unlike a cut by height, ties cannot change k."""
    n = len(tree) + 1
    tops = np.arange(2 * n - 1)
    for merge in reversed(range(n - k)):
        tops[tree[merge, :2].astype(np.intp)] = tops[n + merge]
    return tops[:n]


def _weighted_merges(leaves: np.ndarray, weights: np.ndarray, linkage: str) -> list[tuple[float, int, int]]:
    """The chain of nearest neighbours (Murtagh, 1983) with Lance and Williams's updates. SciPy's takes no weights.

    A merge is its height, the place that ends, and the place that holds the union from then on.
    """
    n, sizes, is_ward = len(leaves), weights.copy(), linkage == "ward"
    table = cdist(leaves, leaves, "sqeuclidean" if is_ward else "euclidean")
    if is_ward:
        for row, size in zip(table, sizes, strict=True):
            row *= 2 * (size * sizes) / (size + sizes)
    np.fill_diagonal(table, np.inf)
    heights = np.zeros(n)
    merges: list[tuple[float, int, int]] = []
    chain: list[int] = []
    while len(merges) < n - 1:
        chain = chain or [merges[-1][2] if merges else 0]
        one, other = chain[-1], int(table[chain[-1]].argmin())
        if len(chain) < 2 or table[one, other] < table[one, chain[-2]]:
            chain.append(other)
            continue
        one, other = chain.pop(), chain.pop()
        distance, both = table[one, other], sizes[one] + sizes[other]
        if is_ward:
            row = (sizes + sizes[one]) * table[one] + (sizes + sizes[other]) * table[other] - sizes * distance
            row /= sizes + both
        else:
            row = (sizes[one] * table[one] + sizes[other] * table[other]) / both
        table[other] = table[:, other] = row.clip(min=distance)  # Rounding must not put a union nearer than its parts.
        table[:, one] = np.inf
        sizes[other] = both
        heights[other] = max(np.sqrt(distance) if is_ward else distance, heights[one], heights[other])
        merges.append((heights[other], one, other))
    return merges


def _tree_of(merges: list[tuple[float, int, int]]) -> np.ndarray:
    n = len(merges) + 1
    nodes, counts, tree = np.arange(n), np.ones(n), np.empty((n - 1, 4))
    for step, (height, one, other) in enumerate(sorted(merges, key=lambda merge: merge[0])):
        counts[other] += counts[one]
        tree[step] = *sorted((nodes[one], nodes[other])), height, counts[other]
        nodes[other] = n + step
    return tree


def tree_top(tree: np.ndarray, weights: np.ndarray, labels: np.ndarray, tips: int = 30) -> dict[str, Any]:
    """The last merges as nested plain data. A node has its `size`, `height`, `cluster` (or None) and `children`."""
    n = len(weights)
    tops = cut_tree(tree, min(n, tips))

    def node(number: int) -> dict[str, Any]:
        children = [] if number in tops else [node(int(child)) for child in tree[number - n, :2]]
        found = {child["cluster"] for child in children} or set(labels[tops == number].tolist())
        return {
            "size": sum(child["size"] for child in children) or float(weights[tops == number].sum()),
            "height": float(tree[number - n, 2]) if children else 0.0,
            "cluster": found.pop() if len(found) == 1 else None,
            "children": children,
        }

    return node(2 * n - 2)
