"""Bisecting k-means (Steinbach, Karypis and Kumar, 2000): cut one cluster in two until there are k.

A fit reads each row about log2(k) times. A cut is never undone, which leaves the inertia above that of k-means.
"""

import heapq

import numpy as np

from centroidal import progress
from centroidal.engine.lloyd.driver import lloyd
from centroidal.engine.lloyd.merged import MergedRows
from centroidal.engine.lloyd.numbering import number_clusters
from centroidal.engine.options import LloydOptions
from centroidal.engine.result import KMeansResult
from centroidal.kernels.methods.bisection import Members
from centroidal.kernels.runtime import threads
from centroidal.methods.bisecting.cuts import CutOptions, Cutter, Node, SparseCutter
from centroidal.methods.bisecting.tree import Tree
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows

_MAX_THREADS = 16  # each holds a sample


def grow(rows: Rows, k: int, options: CutOptions, rng: np.random.Generator) -> tuple[Tree, np.ndarray]:
    """A tree of k leaves, or of one for each distinct row if they are fewer; and each row's leaf."""
    distinct = rows.distinct()
    members = Members(distinct.leaders.copy(), distinct.weights, np.zeros(len(distinct.leaders)))
    cutter = (Cutter if isinstance(rows, DenseRows) else SparseCutter)(rows, members, options)
    nodes, splits = _grown(cutter, k, options.strategy, rng, min(rows.n_threads, _MAX_THREADS))
    parts = (np.array([getattr(node, name) for node in nodes]) for name in ("center", "size", "inertia", "pivot"))
    tree = Tree(np.array(splits, np.int32), *parts)
    if len(distinct.members) < rows.shape[0]:
        return tree, tree.descend(rows)
    leaves = np.empty(rows.shape[0], np.int32)
    for leaf in np.delete(np.arange(len(nodes)), tree.splits):
        leaves[members.rows[nodes[leaf].start : nodes[leaf].stop]] = leaf
    has_copies = len(members.rows) < len(leaves)
    return tree, leaves.take(distinct.leaders).take(distinct.groups) if has_copies else leaves


def refined(rows: Rows, tree: Tree, options: LloydOptions) -> KMeansResult:
    """Lloyd's passes from the leaves' centres."""
    merged, centers = MergedRows(rows, rows.distinct()), tree.centers[tree.leaves]
    partition = merged.partition(centers, options)
    return merged.expand(number_clusters(merged, lloyd(partition, centers, options), partition.saw_ties, options))


def _grown(
    cutter: Cutter, k: int, strategy: str, rng: np.random.Generator, n_threads: int
) -> tuple[list[Node], list[int]]:
    """All nodes, and the numbers of those that were split, in order."""
    nodes, splits = [cutter.root(int(rng.integers(2**63)))], list[int]()
    waiting = [(-np.inf if strategy == "biggest_gain" else 0.0, 0)]  # a heap of leaves, the least key first
    ready: dict[tuple[int, int], list[Node]] = {}  # the children of each span that has been cut
    while waiting and len(splits) < k - 1:
        if nodes[waiting[0][1]].span not in ready:
            # Nodes that are likely to be next are cut ahead of their turn, to keep all threads busy.
            likely = heapq.nsmallest(min(16 * n_threads, (k - len(splits)) // 2), waiting)
            leaves = [nodes[number] for _, number in likely]
            due = [node for leaf in leaves for node in ready.get(leaf.span, [leaf]) if node.span not in ready]
            due.sort(key=lambda node: node.start - node.stop)
            cuts = threads.run(lambda at, _, due=due: cutter.cut(due[at]), [(n, n) for n in range(len(due))], n_threads)
            ready.update((node.span, children) for node, children in zip(due, cuts, strict=True))
            progress.report("splits", len(splits), k - 1)
        key, number = heapq.heappop(waiting)
        children = ready[nodes[number].span]
        change = sum(child.inertia for child in children) - nodes[number].inertia
        if strategy == "biggest_gain" and key < change:  # Its key was only a bound, as no cut gains all the inertia.
            heapq.heappush(waiting, (change, number))
        elif children:
            splits.append(number)
            for child in children:
                heapq.heappush(waiting, (_key(child, key, strategy, rng), len(nodes)))
                nodes.append(child)
    return nodes, splits


def _key(node: Node, parent_key: float, strategy: str, rng: np.random.Generator) -> float:
    if strategy == "random":  # Such a wait has no memory, so every leaf is as likely to be next.
        return parent_key + rng.exponential()
    return -node.size if strategy == "largest_cluster" else -node.inertia
