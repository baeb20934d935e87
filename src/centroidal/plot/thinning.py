"""Thinning out points, so that a picture of a million stays quick and loses no small cluster or stray row."""

import numpy as np

_MIN_ROWS = 40  # of each cluster
_GRID = 64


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
