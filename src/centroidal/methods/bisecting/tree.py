"""The tree that bisecting k-means grows, and the clusterings that its cuts give."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.lloyd.numbering import ranking
from centroidal.errors import InputError
from centroidal.kernels.methods.bisection import descend
from centroidal.kernels.runtime import threads
from centroidal.methods.bisecting.cuts import slabs
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 holds all rows. Split s cuts node `splits[s]` into nodes 2s + 1 and 2s + 2.

    Attributes
    ----------
    splits : ndarray of shape (k - 1,)
    centers : ndarray of shape (2k - 1, d)
        The mean of each node's rows or, under the cosine metric, its direction.
    sizes, inertias : ndarray of shape (2k - 1,)
        Their total weight, and their weighted sum of squares, or of 1 - cosine, about that centre.
    pivots : ndarray of shape (2k - 1, d)
        A row goes to the child whose pivot is nearer, with ties to the first. Pivots are near the children's means.
    """

    splits: np.ndarray
    centers: np.ndarray
    sizes: np.ndarray
    inertias: np.ndarray
    pivots: np.ndarray

    def __post_init__(self) -> None:
        count = 2 * len(self.splits) + 1
        if not (
            self.splits.dtype.kind == "i"
            and np.all((self.splits >= 0) & (self.splits < np.arange(1, count, 2)))
            and len(np.unique(self.splits)) == len(self.splits)
            and self.sizes.shape == self.inertias.shape == self.centers.shape[:-1] == (count,)
            and self.pivots.shape == self.centers.shape
        ):
            raise InputError("the splits and the nodes do not form a tree")

    @cached_property
    def leaves(self) -> np.ndarray:
        """The node of each cluster: by falling weight, then by centre."""
        nodes = np.delete(np.arange(len(self.sizes)), self.splits)
        return nodes[ranking(self.centers[nodes], self.sizes[nodes])]

    def cut(self, k: int) -> Self:
        """The tree as it was when it had k leaves."""
        nodes = (part[: 2 * k - 1].copy() for part in (self.centers, self.sizes, self.inertias, self.pivots))
        return type(self)(self.splits[: k - 1].copy(), *nodes)

    def clusters(self, k: int) -> np.ndarray:
        """For each node, the cluster of `cut(k)` that holds it, or -1 if several share it."""
        numbers = np.full(len(self.sizes), -1, np.int32)
        numbers[(self if k > len(self.splits) else self.cut(k)).leaves] = np.arange(k)
        for split in range(k - 1, len(self.splits)):
            numbers[2 * split + 1 : 2 * split + 3] = numbers[self.splits[split]]
        return numbers

    def descend(self, rows: Rows) -> np.ndarray:
        """The leaf that each row reaches, as a node."""
        (n, d), pivots = rows.shape, np.ascontiguousarray(self.pivots, np.float64)
        firsts, nodes = np.zeros(len(self.sizes), np.int32), np.zeros(n, np.int32)
        firsts[self.splits] = np.arange(1, len(firsts), 2)
        if isinstance(rows, DenseRows):
            spans = threads.split(n, 64 * (d + 8) * len(firsts).bit_length())
            threads.run(lambda *span: descend(rows.values, firsts, pivots, *span, nodes), spans, rows.n_threads)
            return nodes
        rows = replace(rows, spherical=False)  # as in the fit
        for node, first in zip(self.splits, firsts[self.splits], strict=True):
            members = np.flatnonzero(nodes == node)
            for slab in slabs(rows, members):
                nodes[members[slab]] = first + labels_of(rows.take(members[slab]), pivots[first : first + 2])
        return nodes
