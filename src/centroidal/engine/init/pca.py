"""PCA of a sample: wide rows cut down to their leading directions, so that seeding and searching them is cheap."""

import numpy as np

from centroidal.engine.init.projection import Projection, leading_directions
from centroidal.engine.lloyd.scoring import locate
from centroidal.kernels.runtime.compiler import read_only
from centroidal.memory import return_freed_memory
from centroidal.rows.base import Rows
from centroidal.rows.dense import DenseRows

# Few directions serve if they leave out little. Otherwise many are kept: clusters that suit only part of the variance
# make a start that is worse than none.
FEW_COLUMNS, MAX_COLUMNS = 64, 384
_LITTLE_LEFT_OUT = 0.12

SLAB_ELEMENTS = 1 << 21
_BASIS_ROWS, _TRIAL_ROWS = 2_048, 128


def project_pca(rows: Rows, chosen: np.ndarray, max_elements: int) -> tuple[np.ndarray, Projection | None]:
    """The coordinates of the chosen rows, and the projection that gave them unless they are the rows themselves."""
    d = rows.shape[1]
    slabs = np.array_split(chosen, min(-(-len(chosen) * d // SLAB_ELEMENTS), len(chosen)))
    n_basis = min(_BASIS_ROWS, max(32, 2 * SLAB_ELEMENTS // d))
    usual = chosen[:: -(-len(chosen) // n_basis)]
    # The farthest rows join the usual ones, or a small group that differs in a direction of its own would vanish.
    middle, labels = locate(rows.dense(usual))[0][None], np.zeros(len(chosen), np.int32)
    lengths = np.concatenate(
        [DenseRows(read_only(rows.dense(slab)), None, rows.n_threads).costs(middle, labels) for slab in slabs]
    )
    basis_rows = rows.dense(np.append(usual, chosen[np.argsort(-lengths, kind="stable")[: n_basis // 8]]))

    widest = min(MAX_COLUMNS, max(16, SLAB_ELEMENTS // d), max(FEW_COLUMNS, max_elements // len(chosen)))
    projection = leading_directions(basis_rows, min(FEW_COLUMNS, widest), rows.n_threads)
    trial = rows.dense(chosen[::-1][:: len(chosen) // _TRIAL_ROWS + 1])
    if widest > FEW_COLUMNS and _left_out(projection, trial) > _LITTLE_LEFT_OUT:
        if d <= widest:
            return rows.dense(chosen), None
        projection = leading_directions(basis_rows, widest, rows.n_threads)
    del basis_rows
    points = np.concatenate([coordinates(projection, rows.dense(slab), rows.n_threads) for slab in slabs])
    if points.size > SLAB_ELEMENTS:
        return_freed_memory()  # The search's copies come next, and set the fit's peak.
    return points, projection


def coordinates(projection: Projection, rows: np.ndarray, n_threads: int = 1) -> np.ndarray:
    """A row too far for float32 stays very far, in some direction."""
    return np.nan_to_num(projection.project(rows, n_threads)[:, :-1], nan=float(np.finfo(np.float32).max))


def _left_out(projection: Projection, rows: np.ndarray) -> float:
    """The share of the rows' variance that the projection misses, with the farthest tenth of them set aside."""
    squares = np.square(np.nan_to_num(projection.project(rows, 1)), dtype=np.float64)
    totals = squares.sum(axis=1)
    usual = totals <= np.quantile(totals, 0.9)
    return float(squares[usual, -1].sum() / (totals[usual].sum() or 1.0))
