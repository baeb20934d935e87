"""Columns that say yes or no. They always leave a valley between the two, so groups need other evidence.

That evidence is dependence: within true groups the categories are easier to predict than in the whole table, by more
than it costs to say which group a row is in. A cut through independent categories can never gain that.
"""

from collections.abc import Iterable
from numbers import Integral
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.selection.survey import SelectionSample


def declared_categories(indicators: Any, width: int) -> list[list[int]]:
    """The columns of each category that the caller names."""
    message = f"indicators must list column numbers from 0 to {width - 1}, or lists of them, each column once."
    if not isinstance(indicators, Iterable):
        raise InputError(message)
    categories = [list(item) if isinstance(item, Iterable) else [item] for item in indicators]
    columns = [column for category in categories for column in category]
    is_column = (isinstance(at, Integral) and not isinstance(at, bool) and 0 <= int(at) < width for at in columns)
    if not all(is_column) or len(set(columns)) < len(columns):
        raise InputError(message)
    return [category for category in categories if category]


def column_kinds(values: np.ndarray, declared: list[list[int]]) -> tuple[np.ndarray, np.ndarray]:
    """Among the columns that vary and are not declared, those with more than two values and those with two."""
    lowest, highest = values.min(axis=0), values.max(axis=0)
    is_open = lowest < highest
    is_open[[column for category in declared for column in category]] = False
    has_two = ((values == lowest) | (values == highest)).all(axis=0)
    return np.flatnonzero(is_open & ~has_two), np.flatnonzero(is_open & has_two)


class Categories:
    """Scores clusterings of a survey that has only indicator columns."""

    def __init__(self, survey: SelectionSample, declared: list[list[int]], two_valued: np.ndarray) -> None:
        values = survey.rows.values
        self._counts = survey.weights * (survey.evidence / survey.weights.sum())
        self._levels = [
            np.unique(values[:, columns], axis=0, return_inverse=True)[1].ravel()
            for columns in declared + _exclusive_sets(values, two_valued)
        ]

    def bic(self, labels: np.ndarray, k: int) -> float:
        """The BIC of a latent class model, with each row wholly in its cluster. Higher is better."""
        total = self._counts.sum()
        sizes = _sum_of_n_log_n(np.bincount(labels, self._counts))
        fit = sizes - total * np.log(total)
        for levels in self._levels:
            fit += _sum_of_n_log_n(np.bincount(levels * k + labels, self._counts)) - sizes
        parameters = k * (1 + sum(int(levels.max()) for levels in self._levels))
        return float(fit - parameters / 2 * np.log(total))


def _exclusive_sets(values: np.ndarray, columns: np.ndarray) -> list[list[int]]:
    """Columns that are never high together spell one category, and their dependence says nothing."""
    from scipy.sparse.csgraph import connected_components  # Slow to import, and seldom needed.

    is_high = (values[:, columns] == values[:, columns].max(axis=0)).astype(np.float32)
    count, sets = connected_components(is_high.T @ is_high == 0, directed=False)
    return [columns[sets == number].tolist() for number in range(count)]


def _sum_of_n_log_n(counts: np.ndarray) -> float:
    counts = counts[counts > 0]
    return float(counts @ np.log(counts))
