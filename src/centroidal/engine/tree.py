"""The tree that bisecting k-means grows, and the clusterings that its cuts give."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels import threads
from centroidal.kernels.halves import descend


@dataclass(frozen=True, eq=False)
class Tree:
    """Node 0 holds all rows. Split s cuts node `splits[s]` into nodes 2s + 1 and 2s + 2.

    Attributes
    ----------
    splits : ndarray of shape (k - 1,)
    centers : ndarray of shape (2k - 1, d)
        The mean of each node's rows.
    sizes, inertias : ndarray of shape (2k - 1,)
        Their total weight, and their weighted sum of squares about that mean.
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

    @property
    def leaves(self) -> np.ndarray:
        """The node of each cluster: by falling weight, then by centre."""
        nodes = np.delete(np.arange(len(self.sizes)), self.splits)
        return nodes[np.lexsort((*self.centers[nodes].T[::-1], -self.sizes[nodes]))]

    def cut(self, k: int) -> Self:
        """The tree as it was when it had k leaves."""
        nodes = (part[: 2 * k - 1].copy() for part in (self.centers, self.sizes, self.inertias, self.pivots))
        return type(self)(self.splits[: k - 1].copy(), *nodes)

    def clusters(self, k: int) -> np.ndarray:
        """For each node, the cluster of `cut(k)` that holds it, or -1 if several share it."""
        numbers = np.full(len(self.sizes), -1, np.int32)
        numbers[self.cut(k).leaves] = np.arange(k)
        for split in range(k - 1, len(self.splits)):
            numbers[2 * split + 1 : 2 * split + 3] = numbers[self.splits[split]]
        return numbers

    def descend(self, X: np.ndarray, n_threads: int) -> np.ndarray:
        """The leaf that each of these checked rows reaches, as a node."""
        firsts, nodes = np.zeros(len(self.sizes), np.int32), np.empty(len(X), np.int32)
        firsts[self.splits] = np.arange(1, len(firsts), 2)
        pivots = np.array(self.pivots, np.float64)
        spans = threads.split(len(X), 64 * (X.shape[1] + 8) * len(firsts).bit_length())
        threads.run(lambda start, stop: descend(X, firsts, pivots, start, stop, nodes), spans, n_threads)
        return nodes
