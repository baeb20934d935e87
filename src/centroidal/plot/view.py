"""Laying rows of any width on a plane: as a histogram of dots, as they are, or on two principal components.

Rows are thinned out, so that a picture of a million stays quick and loses no small cluster or stray row.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.plot.style import literal

_SLAB_ELEMENTS = 1 << 20
_MIN_ROWS = 40  # of each cluster
_GRID = 64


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
    """The columns that weigh most in a direction, with their weights."""
    if names is None:
        return ""
    order = np.argsort(-np.abs(direction), kind="stable")[:3]
    terms = [f"{direction[i]:+.2f} {literal(names[i], 16)}" for i in order if abs(direction[i]) >= 0.005]
    if sum(map(len, terms)) > 44:  # The axis is no longer than this.
        terms.pop()
    return "\n" + "  ".join(terms) + ("  …" if len(direction) > len(terms) else "")


def thin_out(points: np.ndarray, groups: np.ndarray, budget: int) -> np.ndarray:
    """The indices of about `budget` points, in an order that favours no group when they are drawn over each other.

    Each group keeps its share, and a small one more. Every occupied square of a grid keeps a point. `groups` are
    numbers from 0. The points that are chosen do not depend on their order.
    """
    unit = (points - points.min(axis=0)) / np.where(np.ptp(points, axis=0), np.ptp(points, axis=0), 1)
    # Even steps through the points, sorted by group and then along a slanting line, sample each group evenly.
    order = np.argsort(groups + (unit[:, 0] + unit[:, 1] / np.pi) / 2)
    if len(points) > budget:
        sizes = np.bincount(groups)
        least = np.clip(budget // len(sizes), 1, _MIN_ROWS)
        quotas = np.minimum(sizes, np.maximum(sizes * budget // len(points), least))
        owners = np.repeat(np.arange(len(sizes)), quotas)
        steps = np.arange(len(owners)) - (quotas.cumsum() - quotas)[owners] + 0.5
        kept = (sizes.cumsum() - sizes)[owners] + (steps * sizes[owners] / quotas[owners]).astype(np.intp)

        columns, rows = (unit * _GRID).astype(np.int16).clip(max=_GRID - 1).T
        squares = (columns * _GRID + rows)[order]
        missed = np.flatnonzero(~np.isin(squares, squares[kept]))
        order = order[np.concatenate([kept, missed[np.unique(squares[missed], return_index=True)[1]]])]
    return np.random.default_rng(0).permutation(order)
