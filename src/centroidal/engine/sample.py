"""A weighted sample that stands in for all rows, and keeps small far groups.

Rows are drawn by a hash of their content, so their order does not matter, and in proportion to a bound on their
importance to any clustering (Bachem, Lucic and Krause, "Practical coreset constructions", 2017).
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine.cloud import Cloud
from centroidal.engine.ledger import Ledger
from centroidal.engine.lens import locate
from centroidal.engine.plusplus import plus_plus
from centroidal.engine.sketch import Projection, leading_directions
from centroidal.engine.steps.choice import choose_step
from centroidal.kernels.compiler import read_only
from centroidal.kernels.tally import UNCOUNTED
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import FEW_ROWS, Distinct

_ROWS_PER_CENTER = 32
_MOST_ROUGH_CENTERS = 64
_PILOT_ROWS = 2_048

_SLAB_CELLS = 1 << 21
_CHEAP_PASS = 1 << 27  # multiply-adds
_BASIS_ROWS = 2_048
# A large cloud of wide rows keeps few directions if they leave out little. Otherwise it keeps many: clusters that
# suit only part of the variance make a start that is worse than none.
_FEW_COLUMNS, _MOST_COLUMNS = 64, 384
_LITTLE_LEFT_OUT = 0.12


class Sample(NamedTuple):
    chosen: np.ndarray  # row numbers
    weights: np.ndarray
    cloud: Cloud
    projection: Projection | None  # if the cloud holds only leading directions

    def place(self, centers: np.ndarray) -> np.ndarray:
        """Centres in the cloud's coordinates."""
        return self.cloud.place(_coordinates(self.projection, centers, 1) if self.projection else centers)

    def reordered(self, order: np.ndarray) -> "Sample":
        return Sample(self.chosen[order], self.weights[order], self.cloud.reordered(order), self.projection)

    def means(self, rows: DenseRows, labels: np.ndarray, k: int) -> np.ndarray:
        """The centres, in the rows' own columns, of the sample's clusters."""
        members = np.full(k, self.chosen[0])
        members[labels] = self.chosen
        centers = rows.values[members]
        if len(self.chosen) * centers.shape[1] <= _SLAB_CELLS:
            rows = rows.take(self.chosen, self.weights)
        else:  # all other rows go uncounted, which saves a copy
            weights, spread = np.zeros(len(rows.values)), np.full(len(rows.values), UNCOUNTED, np.int32)
            weights[self.chosen], spread[self.chosen] = self.weights, labels
            rows, labels = DenseRows(rows.values, read_only(weights), rows.n_threads), spread
        ledger = Ledger(rows, centers)
        ledger.record(labels)
        return ledger.means(centers)[0]


def cloud_cells(rows: DenseRows) -> int:
    """How many cells all clouds together may hold. Each takes about 20 bytes, its copies included."""
    return _SLAB_CELLS + rows.values.nbytes // 64


def draw_sample(rows: DenseRows, distinct: Distinct, k: int, rng: np.random.Generator) -> Sample:
    width = min(rows.values.shape[1], _MOST_COLUMNS)
    size = max(FEW_ROWS, 2 * k, min(_ROWS_PER_CENTER * k, cloud_cells(rows) // width))
    if len(distinct.leaders) <= size:
        return sample_of(rows, distinct.leaders, distinct.weights, k)
    kept, weights = draw(distinct.hashes, distinct.weights, distinct.weights, _PILOT_ROWS, rng)
    n_rough = min(k, _MOST_ROUGH_CENTERS)
    pilot = sample_of(rows, distinct.leaders[kept], weights, n_rough)
    labels, costs = assigned(rows, distinct, rows.values[pilot.chosen[plus_plus(pilot.cloud, n_rough, 1, rng)]])
    costs /= costs.sum() or 1.0
    costs += distinct.weights / (n_rough * np.bincount(labels, distinct.weights))[labels]
    del labels
    kept, weights = draw(distinct.hashes, distinct.weights, costs, size, rng)
    return sample_of(rows, distinct.leaders[kept], weights, k)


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


def sample_of(rows: DenseRows, chosen: np.ndarray, weights: np.ndarray, k: int) -> Sample:
    """A sample of these very rows. Wide ones are cut down to their leading directions, unless they are cheap."""
    X, d = rows.values, rows.values.shape[1]
    cells = len(chosen) * d
    if d <= 2 * _FEW_COLUMNS or (cells * k <= _CHEAP_PASS and cells <= cloud_cells(rows)):
        return Sample(chosen, weights, Cloud.of(X.take(chosen, axis=0), weights), None)

    slabs = np.array_split(chosen, min(-(-cells // _SLAB_CELLS), len(chosen)))
    n_basis = min(_BASIS_ROWS, max(32, 2 * _SLAB_CELLS // d))
    usual = chosen[:: -(-len(chosen) // n_basis)]
    # The farthest rows join the usual ones, or a small group that differs in a direction of its own would vanish.
    middle, home = locate(X[usual])[0][None], np.zeros(len(chosen), np.int32)
    lengths = np.concatenate([rows.take(slab).costs(middle, home) for slab in slabs])
    basis_rows = X[np.append(usual, chosen[np.argsort(-lengths, kind="stable")[: n_basis // 8]])]

    widest = min(_MOST_COLUMNS, max(16, _SLAB_CELLS // d), max(_FEW_COLUMNS, cloud_cells(rows) // len(chosen)))
    projection = leading_directions(basis_rows, min(_FEW_COLUMNS, widest), rows.n_threads)
    if widest > _FEW_COLUMNS and _left_out(projection, X[chosen[::-1][:: len(chosen) // 128 + 1]]) > _LITTLE_LEFT_OUT:
        if d <= widest:
            return Sample(chosen, weights, Cloud.of(X.take(chosen, axis=0), weights), None)
        projection = leading_directions(basis_rows, widest, rows.n_threads)
    del basis_rows
    points = np.concatenate([_coordinates(projection, X[slab], rows.n_threads) for slab in slabs])
    return Sample(chosen, weights, Cloud.of(points, weights), projection)


def _left_out(projection: Projection, rows: np.ndarray) -> float:
    """The share of the rows' variance that the projection misses, with the farthest tenth of them set aside."""
    squares = np.square(np.nan_to_num(projection.sketch(rows, 1)), dtype=np.float64)
    totals = squares.sum(axis=1)
    usual = totals <= np.quantile(totals, 0.9)
    return float(squares[usual, -1].sum() / (totals[usual].sum() or 1.0))


def _coordinates(projection: Projection, rows: np.ndarray, n_threads: int) -> np.ndarray:
    """A row too far for float32 stays very far, in some direction."""
    return np.nan_to_num(projection.sketch(rows, n_threads)[:, :-1], nan=float(np.finfo(np.float32).max))
