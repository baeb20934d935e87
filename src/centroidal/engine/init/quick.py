"""Training on a large coreset: all of the quick efforts' work, and the end of the search on wide rows."""

from typing import TYPE_CHECKING

import numpy as np

from centroidal.engine.init.balance import balance
from centroidal.engine.init.coreset import draw_coreset, has_missing_values, is_mostly_zero
from centroidal.engine.init.starts import coreset_size, find_starts
from centroidal.engine.options import KMeansOptions
from centroidal.kernels.filters.quantization import MAX_COLUMNS
from centroidal.kernels.runtime.byte_products import BLOCK
from centroidal.kernels.runtime.compiler import read_only
from centroidal.memory import return_freed_memory
from centroidal.rows.base import Rows, Shaped
from centroidal.rows.dense import DenseRows
from centroidal.rows.distinct import FEW_ROWS, Distinct

if TYPE_CHECKING:
    from centroidal.engine.init.shortlists import ShortlistTrainer

_ROWS_PER_CENTER = 256
_MIN_CENTERS = 64  # with fewer, a shortlist saves little


def training_size(rows: Shaped, k: int, options: KMeansOptions) -> int:
    """How many distinct rows `train` wants, or 0 if it does not serve this fit."""
    serves = options.effort == "quick-balanced" or (options.effort == "quick" and _suits_bytes(rows, k, options))
    return max(_ROWS_PER_CENTER * k, FEW_ROWS) if serves else 0


def _suits_bytes(rows: Shaped, k: int, options: KMeansOptions) -> bool:
    seeds_are_rows = not callable(options.init) and options.init != "box"
    return BLOCK <= rows.shape[1] <= MAX_COLUMNS and k >= _MIN_CENTERS and seeds_are_rows


def train(
    rows: Rows, coreset: Distinct, n_distinct: int, k: int, options: KMeansOptions, rng: np.random.Generator
) -> list[np.ndarray]:
    """Finished centres for each start, or none if these rows need Lloyd's passes after all."""
    if len(coreset.leaders) <= k:
        return []
    found = _by_shortlists(rows, coreset, k, options, rng) if _suits_bytes(rows, k, options) else []
    if options.effort == "quick":
        return [centers for centers, _ in found]
    if not found:
        few = draw_coreset(rows, coreset, k, coreset_size(rows, n_distinct, k, options.init, "quick"), rng)
        starts = find_starts(rows, few, n_distinct, k, options.init, "quick", options.n_starts, rng)
        found = [(centers, coreset.weights) for centers in starts]
    return [balance(rows, coreset.leaders, weights, centers) for centers, weights in found]


def _by_shortlists(
    rows: Rows, coreset: Distinct, k: int, options: KMeansOptions, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each start, its centres and the rows' weights in training them."""
    if (trainer := _trainer_for(rows, coreset, k)) is None:
        return []
    found = []
    for _ in range(options.n_starts):
        if (centers := trainer.train(options.init, rng)) is None:
            return []
        found.append((centers, trainer.weights))
    return found


def refining_size(rows: Shaped, n_distinct: int, k: int, options: KMeansOptions) -> int:
    """How many distinct rows `refine` wants, which is all of them, or 0 if it does not serve this fit.

    In a cluster of fewer rows than columns, each row draws its centre so near that Lloyd's passes creep and stop short.
    """
    size = min(_ROWS_PER_CENTER, rows.shape[1]) * k
    return size if _suits_bytes(rows, k, options) and n_distinct <= size else 0


def refine(rows: Rows, coreset: Distinct, starts: list[np.ndarray]) -> list[np.ndarray]:
    """The `starts` of a search on a sample, after Hartigan's moves on these rows."""
    return_freed_memory()  # that of the search
    trainer = _trainer_for(rows, coreset, len(starts[0]))
    return [trainer.refine(centers) for centers in starts] if trainer else starts


def _trainer_for(rows: Rows, coreset: Distinct, k: int) -> "ShortlistTrainer | None":
    from centroidal.engine.init.shortlists import ShortlistTrainer  # here, so that narrow fits start no later

    chosen = coreset.leaders
    if has_missing_values(rows) or is_mostly_zero(rows, chosen):
        return None
    if not isinstance(rows, DenseRows):  # Content decides, so that sparse and dense storage agree.
        rows = DenseRows(read_only(rows.dense(chosen)), None, rows.n_threads, rows.spherical)
        chosen = np.arange(len(chosen), dtype=np.int32)
    return ShortlistTrainer(rows, chosen, coreset.weights, k)
