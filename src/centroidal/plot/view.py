"""Laying rows of any width on a plane: as a histogram of dots, as they are, or on two principal components."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.plot.style import literal

_SLAB_ELEMENTS = 1 << 20


@dataclass(frozen=True)
class View:
    """`points` are the rows on the plane, and `origin` and `basis` take other points of their space there."""

    points: np.ndarray
    origin: np.ndarray
    basis: np.ndarray
    x_label: str
    y_label: str

    @property
    def n_columns(self) -> int:
        return len(self.origin)

    def place(self, centers: np.ndarray) -> np.ndarray:
        return (centers - self.origin) @ self.basis


def view_of(values: np.ndarray, names: Sequence[Any] | None) -> View:
    d = values.shape[1]
    if names is not None and len(names) != d:
        raise InputError(f"There are {len(names)} names for {d} columns. Give one name for each column of X.")
    if d > 2:
        return _principal(values, names)
    titles = [f"Column {column}" if names is None else literal(names[column], 48) for column in range(d)]
    if d == 2:
        return View(values.astype(np.float64, copy=False), np.zeros(2), np.eye(2), *titles)
    return View(_pile_up(values[:, 0].astype(np.float64)), np.zeros(1), np.eye(1, 2), titles[0], "Rows in each bin")


def _pile_up(column: np.ndarray) -> np.ndarray:
    """Each value at some height within its bar of the histogram."""
    n, order = len(column), np.argsort(column)
    n_bins = int(np.clip(n**0.5, 10, 80))
    bins = ((column - column.min()) / (np.ptp(column) or 1) * n_bins).astype(np.intp).clip(max=n_bins - 1)
    # Within a bin, heights are shuffled: in the order of the values they would form slanting lines.
    order = order[np.argsort(bins[order] + np.random.default_rng(0).random(n))]
    counts = np.bincount(bins)
    heights = np.empty(n)
    heights[order] = np.arange(1, n + 1) - np.repeat(counts.cumsum() - counts, counts)
    return np.column_stack([column, heights])


def _principal(values: np.ndarray, names: Sequence[Any] | None) -> View:
    from sklearn.decomposition import PCA

    n, d = values.shape
    origin, scale = values.mean(axis=0, dtype=np.float64), float(values.max()) - float(values.min())
    if (values[0] == values).all():
        return View(np.zeros((n, 2)), origin, np.eye(d, 2), "Principal component 1", "Principal component 2")
    # Centred first, the rows lose nothing visible in float32, whatever their offset.
    centred, step = np.empty((n, d), np.float32), -(-_SLAB_ELEMENTS // d)
    for start in range(0, n, step):
        centred[start : start + step] = (values[start : start + step] - origin) / scale
    pca = PCA(2, random_state=0).fit(centred)
    titles = [
        f"Principal component {place + 1} ({share:.0%} of variance)" + _leaders(direction, names)
        for place, (share, direction) in enumerate(zip(pca.explained_variance_ratio_, pca.components_, strict=True))
    ]
    basis = pca.components_.T
    return View((centred @ basis).astype(np.float64) * scale, origin, basis.astype(np.float64), *titles)


def _leaders(direction: np.ndarray, names: Sequence[Any] | None) -> str:
    """The columns that weigh most in a direction, with their weights. A vector's coordinates all share one name."""
    if names is None or len(set(names)) == 1:
        return ""
    order = np.argsort(-np.abs(direction), kind="stable")[:3]
    terms = [f"{direction[i]:+.2f} {literal(names[i], 16)}" for i in order if abs(direction[i]) >= 0.005]
    if sum(map(len, terms)) > 44:  # The axis is no longer than this.
        terms.pop()
    return "\n" + "  ".join(terms) + ("  …" if len(direction) > len(terms) else "")
