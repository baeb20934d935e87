"""Coresets: a weighted sample that stands in for all rows, and keeps small far groups.

Rows are drawn by a hash of their content, so their order does not matter, and in proportion to a bound on their
importance to any clustering (Bachem, Lucic and Krause, "Practical coreset constructions", 2017).
"""

from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.pca import FEW_COLUMNS, MAX_COLUMNS, SLAB_ELEMENTS, coordinates, project_pca
from centroidal.engine.init.projection import Projection
from centroidal.engine.lloyd.kinds import labels_of, sums_for
from centroidal.kernels.dense.sums import UNCOUNTED
from centroidal.kernels.runtime.compiler import read_only
from centroidal.memory import return_freed_memory
from centroidal.rows.base import Rows, Shaped
from centroidal.rows.dense import ArrayRows, DenseRows
from centroidal.rows.distinct import FEW_ROWS, Distinct

_ROWS_PER_CENTER = 32
_MAX_ROUGH_CENTERS = 64
PILOT_ROWS = 2_048

_CHEAP_PASS = 1 << 27  # multiply-adds

# Wide rows are searched by their non-zeros if at most this share of their elements is not zero.
_SPARSE_SHARE = 0.1
_PROBED_ROWS = 64
_MAX_NONZEROS = 1 << 22


class SearchSample(NamedTuple):
    chosen: np.ndarray  # row numbers
    weights: np.ndarray
    points: Any  # a `DensePoints`, or from `search_sample` perhaps a `SparsePoints`
    projection: Projection | None  # if the points hold only leading directions

    def place(self, centers: np.ndarray) -> np.ndarray:
        """Centres in the points' coordinates."""
        return self.points.place(coordinates(self.projection, centers) if self.projection else centers)

    def reordered(self, order: np.ndarray) -> "SearchSample":
        return SearchSample(self.chosen[order], self.weights[order], self.points.reordered(order), self.projection)

    def reorder(self, order: np.ndarray) -> None:
        self.chosen[:], self.weights[:] = self.chosen[order], self.weights[order]
        self.points.reorder(order)

    def means(self, rows: Rows, labels: np.ndarray, k: int) -> np.ndarray:
        """The centres, in the rows' own columns, of the sample's clusters."""
        members = np.full(k, self.chosen[0])
        members[labels] = self.chosen
        return cluster_means(rows, self.chosen, self.weights, labels, rows.dense(members))


def cluster_means(
    rows: Rows, chosen: np.ndarray, weights: np.ndarray, labels: np.ndarray, centers: np.ndarray
) -> np.ndarray:
    """The means of the chosen rows' clusters. `centers` lie near them, and stand for the empty ones."""
    if len(chosen) * centers.shape[1] <= SLAB_ELEMENTS:
        rows = rows.take(chosen, weights)
    else:  # all other rows go uncounted, which saves a copy
        return_freed_memory()  # that of a search, as the sums come on top of its sample
        all_weights, all_labels = np.zeros(rows.shape[0]), np.full(rows.shape[0], UNCOUNTED, np.int32)
        all_weights[chosen], all_labels[chosen] = weights, labels
        rows, labels = replace(rows, weights=read_only(all_weights)), all_labels
    sums = sums_for(rows, centers)
    sums.record(labels)
    return sums.means(centers)[0]


def has_missing_values(rows: Rows) -> bool:
    return isinstance(rows, ArrayRows) and not isinstance(rows, DenseRows)


def is_mostly_zero(rows: Rows, chosen: np.ndarray) -> bool:
    return rows.element_counts(chosen[:: -(-len(chosen) // _PROBED_ROWS)]).mean() <= _SPARSE_SHARE * rows.shape[1]


def distinct_count(distinct: Distinct) -> int:
    return estimated_count(distinct.hashes) if len(distinct.hashes) > FEW_ROWS else len(distinct.leaders)


def estimated_count(hashes: np.ndarray) -> int:
    """The number of distinct rows, to about 1%, from their least hashes in rising order.

    Rows in parts cannot be counted exactly in bounded memory, and must get the same sample as rows in memory.
    """
    return max(FEW_ROWS + 1, (FEW_ROWS << 64) // int(hashes[FEW_ROWS]))


def search_elements(rows: Shaped, n_distinct: int) -> int:
    """How many elements all search samples together may hold. Each takes about 12 bytes, its copies included.

    Only distinct rows count, so that weights and repeated rows give the same sample.
    """
    return SLAB_ELEMENTS + n_distinct * rows.shape[1] * rows.dtype.itemsize // 64


def sample_size(rows: Shaped, n_distinct: int, k: int) -> int:
    width = min(rows.shape[1], MAX_COLUMNS)
    return max(FEW_ROWS, 2 * k, min(_ROWS_PER_CENTER * k, search_elements(rows, n_distinct) // width))


def draw_sample(rows: Rows, distinct: Distinct, k: int, rng: np.random.Generator) -> SearchSample:
    n_distinct = distinct_count(distinct)
    coreset = draw_coreset(rows, distinct, k, sample_size(rows, n_distinct, k), rng)
    return sample_of(rows, coreset.leaders, coreset.weights, k, search_elements(rows, n_distinct))


def draw_coreset(rows: Rows, distinct: Distinct, k: int, size: int, rng: np.random.Generator) -> Distinct:
    """At most `size` of the distinct rows, weighted to stand for all. `draw_from_parts` draws the same from parts."""
    if len(distinct.leaders) <= size:
        return distinct
    kept, weights = draw(distinct.hashes, distinct.weights, distinct.weights, PILOT_ROWS, rng)
    rough = rough_centers(rows, distinct.leaders[kept], weights, k, rng)
    labels, costs = assigned(rows, distinct, rough)
    masses = np.bincount(labels, distinct.weights, len(rough))
    shares = importance_of(distinct.weights, labels, costs, masses, float(costs.sum()))
    del labels, costs
    kept, weights = draw(distinct.hashes, distinct.weights, shares, size, rng)
    return distinct._replace(leaders=distinct.leaders[kept], weights=weights, hashes=distinct.hashes[kept])


def rough_centers(rows: Rows, chosen: np.ndarray, weights: np.ndarray, k: int, rng: np.random.Generator) -> np.ndarray:
    n_rough = min(k, _MAX_ROUGH_CENTERS)
    pilot = search_sample(rows, chosen, weights, n_rough)
    return rows.dense(pilot.chosen[pilot.points.plus_plus(n_rough, 1, rng)])


def importance_of(
    weights: np.ndarray, labels: np.ndarray, costs: np.ndarray, masses: np.ndarray, total_cost: float
) -> np.ndarray:
    """Each row's share of the rough centres' cost, plus that of its rough cluster's weight. It overwrites `costs`."""
    # Totals lose their last digits, which depend on the order of the sum.
    totals = (np.append(len(masses) * masses, total_cost or 1.0).view(np.int64) & -(1 << 29)).view(np.float64)
    costs /= totals[-1]
    masses = totals[labels]
    costs += np.divide(weights, masses, out=masses)
    return costs


def assigned(rows: Rows, distinct: Distinct, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct row's nearest centre, and its weighted cost there."""
    labels = labels_of(rows, centers)
    costs = rows.costs(centers, labels)[distinct.leaders]
    costs *= distinct.weights
    return labels[distinct.leaders], costs


def draw(
    hashes: np.ndarray, weights: np.ndarray, importance: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Priority sampling (Duffield, Lund and Thorup, 2007): `size` places, with weights that keep sums unbiased."""
    ranks = priorities(hashes, importance, rng)
    threshold = np.partition(ranks, size)[size]
    kept = np.flatnonzero(ranks < threshold)
    return kept, weights[kept] / np.minimum(1.0, importance[kept] * threshold)


def priorities(hashes: np.ndarray, importance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Rows of least rank are drawn. An odd multiplier turns the hashes into fresh uniform numbers for each seed."""
    multiplier = rng.integers(2**64, dtype=np.uint64) | np.uint64(1)
    ranks = np.multiply(hashes, multiplier, out=np.empty(len(hashes)), dtype=np.uint64)
    ranks *= 2.0**-64
    ranks /= importance
    return ranks


def is_cheap_to_search(n: int, d: int, k: int, max_elements: int = SLAB_ELEMENTS) -> bool:
    return d <= 2 * FEW_COLUMNS or (n * d * k <= _CHEAP_PASS and n * d <= max_elements)


def sample_of(
    rows: Rows, chosen: np.ndarray, weights: np.ndarray, k: int, max_elements: int = SLAB_ELEMENTS
) -> SearchSample:
    """A sample of these very rows. Wide ones are projected, unless they are cheap as they are."""
    is_cheap = is_cheap_to_search(len(chosen), rows.shape[1], k, max_elements)
    values, projection = (rows.dense(chosen), None) if is_cheap else project_pca(rows, chosen, max_elements)
    return SearchSample(chosen.copy(), weights.copy(), DensePoints.of(values, weights), projection)


def search_sample(
    rows: Rows, chosen: np.ndarray, weights: np.ndarray, k: int, max_elements: int = SLAB_ELEMENTS
) -> SearchSample:
    """A sample in the form that suits these rows. Their content decides, so sparse and dense storage agree."""
    if not has_missing_values(rows) and (rows.shape[1] <= 2 * FEW_COLUMNS or not is_mostly_zero(rows, chosen)):
        return sample_of(rows, chosen, weights, k, max_elements)
    from centroidal.engine.init.sparse import SparsePoints  # here, so that other fits start no later

    size = max(int(_MAX_NONZEROS / rows.element_counts(chosen).mean().clip(1)), _ROWS_PER_CENTER * k, PILOT_ROWS)
    if len(chosen) > size:
        # The order of the rows depends on their content alone, so numbers by place serve as hashes.
        rng = np.random.default_rng(0)
        distinct = Distinct(chosen, chosen, chosen, weights, rng.integers(2**64, size=len(chosen), dtype=np.uint64))
        chosen, weights = draw_coreset(rows, distinct, k, size, rng)[2:4]
    return SearchSample(chosen, weights, SparsePoints.of(rows, chosen, weights), None)
