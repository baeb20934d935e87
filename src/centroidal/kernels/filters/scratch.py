"""What all filters share: a thread's working space, and the range in which their scores can be trusted."""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.runtime.compiler import inline
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned
from centroidal.kernels.runtime.vectors import fma

# Squared lengths, in the scaled units of the scores, beyond which float32 could overflow. Such a row is settled by
# direct differences alone. Such a centre gets a score that is a lower bound for every other row.
FAR_ROW, FAR_SCORE, FAR_CENTER = 1e26, 1e29, 1e30
UNDERFLOW = 1e-30

# The places in `Scratch.counts`.
SCORED, MEASURED, TIED, NOT_FINITE = range(4)


class Scratch(NamedTuple):
    """One thread's working space. After `label_tile` it holds the tile's results."""

    rows: np.ndarray  # (2 * TILE,): this tile's, then those to ask memory for
    tile: Any  # the filter's own
    candidates: np.ndarray  # (k + UNROLL,) in rising order, then fillers
    scores: np.ndarray  # (candidates * TILE,), each still to be raised by its row's base
    labels: np.ndarray  # (TILE,)
    reach: np.ndarray  # (TILE,): upper bounds on the squared distance to the nearest centre
    nearest: np.ndarray  # (TILE,): that distance in true units, for rows in doubt
    counts: np.ndarray


def new_scratch(tile: Any, k: int) -> Scratch:
    slots = k + UNROLL
    floats = aligned((slots + 1) * TILE, np.float32)
    return Scratch(
        rows=np.empty(2 * TILE, np.int32),
        tile=tile,
        candidates=np.empty(slots, np.int32),
        scores=floats[:-TILE],
        labels=np.empty(TILE, np.int32),
        reach=floats[-TILE:],
        nearest=np.empty(TILE),
        counts=np.zeros(16, np.int64),  # padded, so that threads share no cache line
    )


@inline
def highest_square(score: Any, norm: Any, error: float) -> Any:
    """The most that a squared distance can be, if `score` is that less up to twice `error` of |x|^2 + |c|^2."""
    # It needs no |c|^2, as |c|^2 <= 2 |x|^2 + 2 |x - c|^2.
    return (fma(norm, 6 * error, score) + 2 * UNDERFLOW) * (1 + 8 * error)
