"""Checked rows, and labels of any kind as numbers from 0."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from centroidal.arguments import thread_count
from centroidal.errors import InputError
from centroidal.rows.base import Rows
from centroidal.rows.checks import is_dask
from centroidal.rows.opening import checked_rows


def encode(labels: Any, name: str, n_rows: int | None = None) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels in order, and each row's place among them."""
    if is_dask(labels):
        raise InputError(f"{name} is a Dask collection, and this measure needs it in memory. Call .compute() on it.")
    # NumPy would turn a list's NaN into the word "nan", and its 1 and "1" into one label.
    has_text = isinstance(labels, list | tuple) and any(isinstance(label, str | list | tuple) for label in labels)
    values = np.asarray(labels, dtype=object if has_text else None)
    if values.ndim != 1 or not len(values):
        raise InputError(f"{name} must hold one label for each row, but its shape is {values.shape}.")
    if n_rows not in (None, len(values)):
        raise InputError(f"X has {n_rows:,} rows and {len(values):,} labels. Give each row one label.")
    try:
        if values.dtype == object:  # Sorting every object is many times slower than hashing it.
            places = {label: at for at, label in enumerate(sorted(set(values)))}
            distinct = np.fromiter(places, object)
            codes = np.fromiter(map(places.__getitem__, values), np.intp, len(values))
        else:
            distinct = np.unique(values)
            codes = distinct.searchsorted(values)
        is_usable = distinct[0] is not None and bool((distinct == distinct).all())
    except TypeError:
        is_usable = False
    if not is_usable or np.ma.is_masked(labels):
        raise InputError(
            f"{name} has missing values, or mixes text with numbers. Leave out the rows that have no label, and give"
            " the others labels of one kind."
        )
    return distinct, codes


def require_two(n_clusters: int, measure: str) -> None:
    if n_clusters < 2:
        raise InputError(f"{measure} compares clusters, but all rows are in one. Give labels of two clusters or more.")


@dataclass(frozen=True, eq=False)
class Labelled:
    """Rows and their clusters. A label that only rows of weight zero have is no cluster: their code is -1."""

    rows: Rows
    weights: np.ndarray
    labels: np.ndarray
    codes: np.ndarray
    clusters: np.ndarray
    sizes: np.ndarray

    @classmethod
    def checked(cls, X: Any, labels: Any, sample_weight: Any, n_threads: int | None) -> Self:
        rows = checked_rows(X, sample_weight, thread_count(n_threads))
        distinct, codes = encode(labels, "labels", rows.shape[0])
        weights = np.broadcast_to(1.0, len(codes)) if rows.weights is None else rows.weights
        sizes = np.bincount(codes, weights)
        present = sizes > 0
        renumbered = np.where(present, present.cumsum() - 1, -1).astype(np.int32)
        return cls(rows, weights, distinct[codes], renumbered[codes], distinct[present], sizes[present])
