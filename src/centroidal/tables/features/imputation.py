"""Imputation of a missing value from the rest of its row, by probabilistic PCA (Tipping and Bishop, 1999).

A column's mean would draw every incomplete row to the middle, where such rows make a false cluster of their own. The
estimate is that mean only when the other columns say nothing. It assumes that values are missing at random.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import reduce
from operator import add
from typing import NamedTuple, Self

import numpy as np

MAX_COLUMNS = 300
_THIN = 64
_MAX_FACTORS = 4
_MIN_NOISE = 0.02
# Results are rounded, because the last bits of a matrix product vary with the order of the rows and with the threads.
DECIMALS = 4


class Moments(NamedTuple):
    """For each pair of columns, sums over the rows that have both."""

    products: np.ndarray
    pairs: np.ndarray
    n_rows: float

    @classmethod
    def of(cls, scores: np.ndarray, weights: np.ndarray | None) -> Self:
        """`scores` have shape (width, n), with NaN for missing values."""
        present = ~np.isnan(scores)
        n_rows = scores.shape[1] if weights is None else np.maximum(weights, weights > 0).sum()
        if weights is None and present.all():
            return cls(_products(scores, None), np.full((len(scores), len(scores)), float(n_rows)), n_rows)
        return cls(_products(np.where(present, scores, 0), weights), _products(present * 1.0, weights), n_rows)


def _products(columns: np.ndarray, weights: np.ndarray | None) -> np.ndarray:
    weighted = columns if weights is None else columns * weights
    # On so thin a product, the threads of BLAS spend far longer waiting for each other than multiplying.
    return np.einsum("in,jn->ij", weighted, columns) if len(columns) <= _THIN else weighted @ columns.T


@dataclass(frozen=True)
class Factors:
    """Standardised columns as a few common factors plus noise. `loadings` has a row for each column."""

    loadings: list[list[float]]
    noise: float

    @classmethod
    def learn(cls, parts: Iterable[Moments]) -> Self | None:
        """None if the columns are unrelated."""
        products, pairs, n_rows = reduce(lambda total, part: Moments(*map(add, total, part)), parts)
        width = len(products)
        covariance = np.divide(products, pairs, out=np.zeros_like(pairs), where=pairs > 0)
        variances, directions = np.linalg.eigh(covariance.round(2 * DECIMALS))
        by_chance = (1 + np.sqrt(width / n_rows)) ** 2  # the largest eigenvalue of unrelated columns
        count = min(_MAX_FACTORS, width - 1, int((variances > by_chance).sum()))
        if count == 0:
            return None
        noise = max(float(variances[:-count].mean()), _MIN_NOISE)
        loadings = directions[:, -count:] * np.sqrt((variances[-count:] - noise).clip(min=0))
        return cls(loadings.round(DECIMALS).tolist(), round(noise, DECIMALS))

    def imputed(self, scores: np.ndarray) -> np.ndarray:
        """Scores of shape (width, n), with an estimate in place of each NaN."""
        loadings, present = np.array(self.loadings), ~np.isnan(scores)
        count = loadings.shape[1]
        outer = (loadings[:, :, None] * loadings[:, None, :]).reshape(len(loadings), -1)
        precisions = (present.T @ outer).reshape(-1, count, count) + self.noise * np.eye(count)
        factors = np.linalg.solve(precisions, (np.where(present, scores, 0).T @ loadings)[:, :, None])[:, :, 0]
        return np.where(present, scores, (loadings @ factors.T).round(DECIMALS))
