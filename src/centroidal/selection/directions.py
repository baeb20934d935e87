"""Sparse rows as dense ones that the choice of k can work on: as they are if narrow, or along their leading directions.

Rows that merely share a column look like a cluster, so only directions count that are stronger than any of the same
values dealt out at random within each column (parallel analysis: Horn, 1965).
"""

from typing import Any

import numpy as np
from scipy import sparse

from centroidal.rows.sparse import SparseRows

_NARROW, _MAX_ELEMENTS = 128, 1 << 24
_MAX_DIRECTIONS, _BASIS_ROWS = 64, 8_192
_POWER_STEPS = 4
_MARGIN = 1.05


def dense_view(rows: SparseRows, rng: np.random.Generator) -> tuple[np.ndarray, int | None]:
    """The coordinates, and how many directions beat chance: None for the rows as they are. With 0, a few are kept."""
    csr, (n, d) = rows.values, rows.shape
    matrix = sparse.csr_array((csr.data, csr.columns.view(np.int32), csr.starts.astype(np.int64)), (n, d))
    if d <= _NARROW and n * d <= _MAX_ELEMENTS:
        return matrix.toarray(), None
    sample = matrix[rows.distinct().leaders[:_BASIS_ROWS]]  # They come in the order of their hashes.
    used = np.unique(sample.indices)
    if min(sample.shape[0], len(used)) < 3:
        return matrix[:, used[:_NARROW] if len(used) else [0]].toarray(), None
    sample = sample[:, used].astype(np.float64)
    strengths, directions = _leading(sample, rng)
    count = int((strengths > _MARGIN * _leading(_shuffled(sample, rng), rng)[0][0]).sum())
    return matrix[:, used] @ directions[:, : count or 8].astype(matrix.dtype), count


def _leading(matrix: Any, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Singular values and directions of the centred rows, by subspace iteration (Halko, Martinsson and Tropp, 2011)."""
    basis = rng.normal(size=(matrix.shape[0], min(_MAX_DIRECTIONS, matrix.shape[0] - 1, matrix.shape[1])))
    for _ in range(_POWER_STEPS):
        basis = matrix @ (matrix.T @ (basis - basis.mean(axis=0)))
        basis = np.linalg.qr(basis - basis.mean(axis=0))[0]
    directions = matrix.T @ (basis - basis.mean(axis=0))
    squares, turn = np.linalg.eigh(directions.T @ directions)
    strengths = np.sqrt(squares[::-1].clip(min=1e-300))
    return strengths, directions @ turn[:, ::-1] / strengths


def _shuffled(matrix: Any, rng: np.random.Generator) -> Any:
    """Each column's values in other rows. Rows are drawn with replacement, save in columns where many would collide."""
    columns, n = matrix.tocsc(), matrix.shape[0]
    places = rng.integers(n, size=columns.nnz)
    for column in np.flatnonzero(np.diff(columns.indptr) > n / 64):
        start, stop = columns.indptr[column : column + 2]
        places[start:stop] = rng.choice(n, stop - start, replace=False)
    return sparse.csc_array((columns.data, places, columns.indptr), columns.shape).tocsr()
