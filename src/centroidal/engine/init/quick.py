"""The quick efforts' training on a large coreset, after which rows are labelled once."""

import numpy as np

from centroidal.engine.init.balance import balance
from centroidal.engine.init.coreset import draw_coreset
from centroidal.engine.init.starts import coreset_size, find_starts, large_coreset_size, suits_bytes
from centroidal.engine.options import KMeansOptions
from centroidal.rows.base import Rows, Shaped
from centroidal.rows.distinct import Distinct


def training_size(rows: Shaped, k: int, options: KMeansOptions) -> int:
    """How many distinct rows `train` wants, or 0 if it does not serve this fit."""
    return large_coreset_size(k) if options.effort == "quick-balanced" or suits_bytes(rows, k, options.init) else 0


def train(
    rows: Rows, coreset: Distinct, n_distinct: int, k: int, options: KMeansOptions, rng: np.random.Generator
) -> list[np.ndarray]:
    """Finished centres for each start, or none if these rows need Lloyd's passes after all."""
    if len(coreset.leaders) <= k:
        return []
    found = []
    if suits_bytes(rows, k, options.init):
        from centroidal.engine.init.wide.training import train_on_bytes  # here, so that narrow fits start no later

        found = train_on_bytes(rows, coreset, k, options, rng)
    if options.effort == "quick":
        return [centers for centers, _ in found]
    if not found:
        few = draw_coreset(rows, coreset, k, coreset_size(rows, n_distinct, k, options.init, "quick"), rng)
        starts = find_starts(rows, few, n_distinct, k, options.init, "quick", options.n_starts, rng)
        found = [(centers, coreset.weights) for centers in starts]
    return [balance(rows, coreset.leaders, weights, centers) for centers, weights in found]
