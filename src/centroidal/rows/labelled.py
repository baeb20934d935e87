"""Rows gathered by their labels."""

import numpy as np


def order_by_label(labels: np.ndarray, k: int) -> np.ndarray:
    """Row numbers by their labels below k, then rising. NumPy sorts short integers by radix, many times faster."""
    return labels.astype(np.min_scalar_type(k)).argsort(kind="stable")


def members_of(labels: np.ndarray, k: int = 0) -> list[np.ndarray]:
    """For each label from 0, and for at least k of them, the rising numbers of its rows."""
    sizes = np.bincount(labels, minlength=k)
    return np.split(order_by_label(labels, len(sizes)), sizes.cumsum()[:-1])


def means_of(rows: np.ndarray, labels: np.ndarray, weights: np.ndarray | None = None, k: int = 0) -> np.ndarray:
    """For each label from 0, and for at least k of them, the float64 mean of its rows: zero if they weigh nothing."""
    sums = [np.bincount(labels, column if weights is None else weights * column, k) for column in rows.T]
    return np.column_stack(sums) / np.bincount(labels, weights, k)[:, None].clip(min=np.finfo(float).tiny)
