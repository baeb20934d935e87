"""Which assignment step and which ledger serve each kind of rows.

Those of the plain kind are always loaded. The others are imported when met, so that plain fits start no later.
"""

from typing import Any

import numpy as np

from centroidal.engine.lloyd.steps.choice import choose_step
from centroidal.engine.lloyd.sums import ClusterSums
from centroidal.rows.base import Rows
from centroidal.rows.dense import ArrayRows, DenseRows


def step_for(rows: Rows, centers: np.ndarray, algorithm: str, passes: int) -> Any:
    """An object whose `assign(centers)` brings its `labels` up to date, and which counts its `n_distances`."""
    if isinstance(rows, DenseRows):
        return choose_step(rows, centers, algorithm, passes)
    from centroidal.engine.lloyd.steps.margins import GapStep, SparseStep

    return (GapStep if isinstance(rows, ArrayRows) else SparseStep)(rows, algorithm != "lloyd" and passes > 1)


def ledger_for(rows: Rows, centers: np.ndarray) -> Any:
    """A `ClusterSums`, or an object that answers as one."""
    if not isinstance(rows, DenseRows):
        from centroidal.engine.lloyd.recount import RecountingLedger

        return RecountingLedger(rows, centers)
    if rows.spherical:
        from centroidal.engine.lloyd.sphere import SphereLedger

        return SphereLedger(rows, centers)
    return ClusterSums(rows, centers)


def labels_of(rows: Rows, centers: np.ndarray) -> np.ndarray:
    step = step_for(rows, centers, "auto", passes=1)
    step.assign(centers)
    return step.labels
