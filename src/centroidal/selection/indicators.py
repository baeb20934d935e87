"""Columns that say yes or no. They always leave a valley between the two, so they are told apart from measures."""

from collections.abc import Iterable
from numbers import Integral
from typing import Any, NamedTuple, Self

import numpy as np

from centroidal.errors import InputError


def declared_columns(name: str, indicators: Any, width: int) -> list[list[int]]:
    """The columns of each category or sphere that the caller lists in the argument `name`."""
    message = f"{name} must list column numbers from 0 to {width - 1}, or lists of them, each column once."
    if not isinstance(indicators, Iterable):
        raise InputError(message)
    categories = [list(item) if isinstance(item, Iterable) else [item] for item in indicators]
    columns = [column for category in categories for column in category]
    is_column = (isinstance(at, Integral) and not isinstance(at, bool) and 0 <= int(at) < width for at in columns)
    if not all(is_column) or len(set(columns)) < len(columns):
        raise InputError(message)
    return [category for category in categories if category]


class ColumnKinds(NamedTuple):
    measures: np.ndarray  # the columns that are not declared, and have more than two values
    categories: list[list[int]]  # the columns of each

    @classmethod
    def of(cls, values: np.ndarray, declared: list[list[int]]) -> Self:
        lowest, highest = values.min(axis=0), values.max(axis=0)
        is_open = lowest < highest
        is_open[[column for category in declared for column in category]] = False
        has_two = ((values == lowest) | (values == highest)).all(axis=0)
        found = _exclusive_runs(values, np.flatnonzero(is_open & has_two).tolist(), highest)
        return cls(np.flatnonzero(is_open & ~has_two), declared + found)


def _exclusive_runs(values: np.ndarray, columns: list[int], highest: np.ndarray) -> list[list[int]]:
    """Successive columns that are never high together spell one category, and their dependence says nothing."""
    runs: list[list[int]] = []
    is_taken = np.ones(len(values), bool)
    for column in columns:
        is_high = values[:, column] == highest[column]
        if (is_high & is_taken).any():
            runs.append([])
            is_taken[:] = False
        runs[-1].append(column)
        is_taken |= is_high
    return runs
