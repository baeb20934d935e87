"""The rows that a choice of k is made on: all distinct rows, or a weighted sample of them."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from centroidal.engine.init.coreset import (
    SearchSample,
    distinct_count,
    draw_coreset,
    is_cheap_to_search,
    sample_of,
    sample_size,
)
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.pca import SLAB_ELEMENTS, project_pca
from centroidal.engine.lloyd.scoring import locate
from centroidal.kernels.runtime.compiler import read_only
from centroidal.methods.sampling import are_whole
from centroidal.rows.checks import is_sparse
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import Distinct

MIN_GROUP = 5  # rows
WIDE = 128  # columns. In more, reading the rows is most of the work: float32 pays, and so do threads
_MAX_OBSERVATIONS = 16_384
_MAX_ROTATED = 1_024  # rows
_RIDGE = 1e-11  # It outweighs rounding, so rows that depend on each other still have a factor.
_FEW_VALUES, _FEW_ON_A_LINE = 20, 100


@dataclass(frozen=True, eq=False)
class SelectionSample:
    """Distinct rows, in an order that only their content decides. Their weights estimate sums over all rows."""

    rows: DenseRows
    weights: np.ndarray
    chosen: np.ndarray  # each one's number in the input
    copies: np.ndarray  # how many observations each one is
    is_sample: bool
    _layouts: dict[bool, SearchSample] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, rows: Any, distinct: Distinct, k: int, rng: np.random.Generator) -> Self:
        """Enough rows for k clusters. Whole weights count as observations; others only say how much a row matters."""
        coreset = draw_coreset(rows, distinct, k, sample_size(rows, distinct_count(distinct), k), rng)
        chosen, weights = coreset.leaders.copy(), coreset.weights.copy()
        are_counts = rows.weights is None or are_whole(rows.weights)
        copies = distinct.weights if are_counts else np.bincount(distinct.groups).astype(np.float64)
        copies = copies[distinct.groups[np.searchsorted(distinct.members, chosen)]]
        rows = rows.take(chosen, weights)
        # Rows of few values repeat by chance. If most rows of measurements repeat, they were copied or weighted, and
        # taking each copy for an observation would make a group of every row.
        if (usual := np.median(copies)) > 1 and not _has_few_values(rows.for_callers()):
            copies = np.maximum(1.0, np.round(copies / usual))
        return cls(rows, weights, chosen, copies, len(chosen) < len(distinct.leaders))

    def __len__(self) -> int:
        return len(self.chosen)

    @property
    def evidence(self) -> float:
        """How many equally weighted observations would tell as much (Kish's effective sample size)."""
        shares = self.weights / self.weights.sum()
        return float(1 / (shares**2 / self.copies).sum())

    @property
    def at_once(self) -> int:
        """How many clusterings to judge side by side. On narrow rows, threads would wait for each other's Python."""
        return self.rows.n_threads if self.rows.shape[1] > WIDE else 1

    def observations(self, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
        """The number of each observation's row, in random order, and its weight. The weights have a mean of 1."""
        repeats = np.ceil(self.copies * min(1.0, _MAX_OBSERVATIONS / self.copies.sum())).astype(np.intp)
        origins = rng.permutation(np.repeat(np.arange(len(self)), repeats))
        weights = (self.weights / repeats)[origins]
        return origins, weights / weights.mean()

    def only(self, kept: np.ndarray) -> Self:
        """The rows with these numbers, in this order."""
        weights = self.weights[kept]
        return type(self)(self.rows.take(kept, weights), weights, self.chosen[kept], self.copies[kept], self.is_sample)

    def laid_out(self, k: int) -> SearchSample:
        """The rows as the search for up to k clusters needs them. Callers share it, as a projection is costly."""
        if (is_cheap := is_cheap_to_search(*self.rows.shape, k)) not in self._layouts:
            self._layouts[is_cheap] = lay_out(self.rows, self.weights, k)
        return self._layouts[is_cheap]


def lay_out(rows: Any, weights: np.ndarray, k: int) -> SearchSample:
    """All these rows, as the search for up to k clusters needs them. It cannot `place` other rows."""
    (n, d), chosen = rows.shape, np.arange(len(weights))
    if is_cheap_to_search(n, d, k) or n > min(_MAX_ROTATED, d // 2, 4 * SLAB_ELEMENTS // d):
        return sample_of(rows, chosen, weights, k)
    # n rows span n directions at most. Rotated into so few columns they keep every distance, and PCA is far quicker.
    values = rows.dense(chosen)
    rotated = _rotated(np.subtract(values, locate(values)[0], dtype=np.float64))
    values, projection = project_pca(DenseRows(read_only(rotated), None, rows.n_threads), chosen, SLAB_ELEMENTS)
    return SearchSample(chosen, weights.copy(), DensePoints.of(values, weights), projection)


def _rotated(offsets: np.ndarray) -> np.ndarray:
    """Square rows with the same distances, to five digits. It overwrites `offsets`. QR takes thrice as long."""
    sizes = np.maximum(offsets.max(axis=1), -offsets.min(axis=1))[:, None]
    offsets /= np.where(sizes > 0, sizes, 1)  # so that no square overflows
    products = offsets @ offsets.T
    np.fill_diagonal(products, products.diagonal().clip(min=1) * (1 + _RIDGE))
    return np.linalg.cholesky(products) * sizes


def _has_few_values(values: Any) -> bool:
    most = _FEW_VALUES if values.shape[1] > 1 else _FEW_ON_A_LINE
    if is_sparse(values):
        by_column = values.tocsc()
        columns = np.split(by_column.data, by_column.indptr[1:-1])
        return all(len(np.unique(own)) + (len(own) < values.shape[0]) <= most for own in columns if len(own) >= most)
    return all(len(np.unique(column)) <= most for column in values.T)
