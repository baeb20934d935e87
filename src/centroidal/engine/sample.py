"""A weighted sample that stands in for all rows, and keeps small far groups.

Rows are drawn by a hash of their content, so their order does not matter, and in proportion to a bound on their
importance to any clustering (Bachem, Lucic and Krause, "Practical coreset constructions", 2017).
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine.cloud import Cloud
from centroidal.engine.ledger import Ledger
from centroidal.engine.narrowing import FEW_COLUMNS, MOST_COLUMNS, SLAB_CELLS, coordinates, narrowed
from centroidal.engine.plusplus import plus_plus
from centroidal.engine.sketch import Projection
from centroidal.engine.steps.choice import choose_step
from centroidal.kernels.compiler import read_only
from centroidal.kernels.tally import UNCOUNTED
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import FEW_ROWS, Distinct

_ROWS_PER_CENTER = 32
_MOST_ROUGH_CENTERS = 64
_PILOT_ROWS = 2_048

_CHEAP_PASS = 1 << 27  # multiply-adds


class Sample(NamedTuple):
    chosen: np.ndarray  # row numbers
    weights: np.ndarray
    cloud: Cloud
    projection: Projection | None  # if the cloud holds only leading directions

    def place(self, centers: np.ndarray) -> np.ndarray:
        """Centres in the cloud's coordinates."""
        return self.cloud.place(coordinates(self.projection, centers) if self.projection else centers)

    def reordered(self, order: np.ndarray) -> "Sample":
        return Sample(self.chosen[order], self.weights[order], self.cloud.reordered(order), self.projection)

    def means(self, rows: DenseRows, labels: np.ndarray, k: int) -> np.ndarray:
        """The centres, in the rows' own columns, of the sample's clusters."""
        members = np.full(k, self.chosen[0])
        members[labels] = self.chosen
        centers = rows.values[members]
        if len(self.chosen) * centers.shape[1] <= SLAB_CELLS:
            rows = rows.take(self.chosen, self.weights)
        else:  # all other rows go uncounted, which saves a copy
            weights, spread = np.zeros(len(rows.values)), np.full(len(rows.values), UNCOUNTED, np.int32)
            weights[self.chosen], spread[self.chosen] = self.weights, labels
            rows, labels = DenseRows(rows.values, read_only(weights), rows.n_threads), spread
        ledger = Ledger(rows, centers)
        ledger.record(labels)
        return ledger.means(centers)[0]


def cloud_cells(rows: DenseRows, distinct: Distinct) -> int:
    """How many cells all clouds together may hold. Each takes about 20 bytes, its copies included.

    Only distinct rows count, so that weights and repeated rows give the same sample.
    """
    return SLAB_CELLS + len(distinct.leaders) * rows.values[0].nbytes // 64


def draw_sample(rows: DenseRows, distinct: Distinct, k: int, rng: np.random.Generator) -> Sample:
    width, cells = min(rows.values.shape[1], MOST_COLUMNS), cloud_cells(rows, distinct)
    size = max(FEW_ROWS, 2 * k, min(_ROWS_PER_CENTER * k, cells // width))
    if len(distinct.leaders) <= size:
        return sample_of(rows, distinct.leaders, distinct.weights, k, cells)
    kept, weights = draw(distinct.hashes, distinct.weights, distinct.weights, _PILOT_ROWS, rng)
    n_rough = min(k, _MOST_ROUGH_CENTERS)
    pilot = sample_of(rows, distinct.leaders[kept], weights, n_rough)
    labels, costs = assigned(rows, distinct, rows.values[pilot.chosen[plus_plus(pilot.cloud, n_rough, 1, rng)]])
    costs /= costs.sum() or 1.0
    costs += distinct.weights / (n_rough * np.bincount(labels, distinct.weights))[labels]
    del labels
    kept, weights = draw(distinct.hashes, distinct.weights, costs, size, rng)
    return sample_of(rows, distinct.leaders[kept], weights, k, cells)


def assigned(rows: DenseRows, distinct: Distinct, centers: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each distinct row's nearest centre, and its weighted cost there."""
    step = choose_step(rows, centers, "auto", passes=1)
    step.assign(centers)
    costs = rows.costs(centers, step.labels).take(distinct.leaders)
    costs *= distinct.weights
    return step.labels.take(distinct.leaders), costs


def draw(
    hashes: np.ndarray, weights: np.ndarray, importance: np.ndarray, size: int, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Priority sampling (Duffield, Lund and Thorup, 2007): `size` places, with weights that keep sums unbiased."""
    # An odd multiplier turns the same hashes into fresh uniform numbers for each seed.
    ranks = (hashes * (rng.integers(2**64, dtype=np.uint64) | np.uint64(1))).astype(np.float64)
    ranks *= 2.0**-64
    ranks /= importance
    threshold = np.partition(ranks, size)[size]
    kept = np.flatnonzero(ranks < threshold)
    return kept, weights[kept] / np.minimum(1.0, importance[kept] * threshold)


def sample_of(rows: DenseRows, chosen: np.ndarray, weights: np.ndarray, k: int, most_cells: int = SLAB_CELLS) -> Sample:
    """A sample of these very rows. Wide ones are narrowed, unless they are cheap as they are."""
    d = rows.values.shape[1]
    cells = len(chosen) * d
    is_cheap = d <= 2 * FEW_COLUMNS or (cells * k <= _CHEAP_PASS and cells <= most_cells)
    points, projection = (rows.values.take(chosen, axis=0), None) if is_cheap else narrowed(rows, chosen, most_cells)
    return Sample(chosen, weights, Cloud.of(points, weights), projection)
