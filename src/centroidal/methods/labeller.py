"""A rule that labels rows by a learned metric, a mixture or prototypes, and that holds no row of the data."""

from typing import NamedTuple, Self

import numpy as np

from centroidal.engine.lloyd.predict import nearest
from centroidal.errors import InputError
from centroidal.methods.mixture import Mixture
from centroidal.methods.sampling import slabs


class Labeller(NamedTuple):
    """A row is mapped to `(row - origin) @ axes`, and takes the cluster that owns the nearest of the `means`.

    With `shares` and `covariances`, the means are those of a mixture, and it takes the most probable.
    """

    means: np.ndarray
    owners: np.ndarray
    origin: np.ndarray | None = None
    axes: np.ndarray | None = None
    shares: np.ndarray | None = None
    covariances: np.ndarray | None = None

    @property
    def k(self) -> int:
        return int(self.owners.max()) + 1

    def label(self, rows: np.ndarray, n_threads: int | None) -> np.ndarray:
        if self.axes is None:
            return self.owners[nearest(rows, self.means, n_threads)]
        labels = np.empty(len(rows), np.int32)
        for slab in slabs(*rows.shape):
            labels[slab] = self._label_mapped((rows[slab] - self.origin) @ self.axes, n_threads)
        return labels

    def _label_mapped(self, points: np.ndarray, n_threads: int | None) -> np.ndarray:
        if self.shares is None or self.covariances is None:
            return self.owners[nearest(points, self.means, n_threads)]
        return self.owners[Mixture(self.shares, self.means, self.covariances, "full").label(points)]

    def reordered(self, order: np.ndarray) -> Self:
        """With the present cluster `order[j]` as cluster j."""
        return self._replace(owners=order.argsort().astype(np.int32)[self.owners])

    def checked(self, k: int, d: int) -> Self:
        """Refuse one from a file, unless it makes k clusters of d columns."""
        m, r = self.means.shape
        wanted = [(m,), *([None, None] if self.axes is None and r == d else [(d,), (d, r)])]
        wanted += [None, None] if self.shares is None else [(m,), (m, r, r)]
        shapes = [None if part is None else part.shape for part in self[1:]]
        if shapes != wanted or self.owners.dtype.kind != "i" or set(self.owners.tolist()) != set(range(k)):
            raise InputError("its rule for new rows does not fit its clusters and columns")
        return self
