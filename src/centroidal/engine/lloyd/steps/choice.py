"""Which step serves a job: by its shape, and by how well bytes tell the centres apart on a trial of a few rows."""

import numpy as np

from centroidal.engine.lloyd.scoring import FloatScorer, Scorer, plain_work
from centroidal.engine.lloyd.steps.elkan import ElkanStep
from centroidal.engine.lloyd.steps.hamerly import HamerlyStep
from centroidal.engine.lloyd.steps.kd_tree import KdTreeStep
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.kernels.filters.scratch import MEASURED, SCORED
from centroidal.kernels.runtime.byte_products import BLOCK
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.rows.dense import DenseRows

_MIN_WORK = 1 << 22  # in a plain pass; below it, setting bounds up costs more than they save
_FEW_PASSES = 4
_BOX_COLUMNS = 5
_BOX_ROWS_PER_CENTER = 32
_MANY_CENTERS = 32

_MIN_BYTE_WORK = 1 << 23  # in a pass; below it, the trial alone takes as long as several
_TRIAL_ROWS = 4 * TILE
# What things cost, in centres that the float32 filter could score instead.
_MEASURING_COST, _QUANTIZING_COST = 8, 16
_CODES_SHARE = 0.3  # of the input's size. The bounds take the rest of its half.
_WORTH_BYTES = 0.8  # of the float32 filter's work
# Projecting a row must be cheap beside scoring it, and finding the directions cheap beside the pass.
_CENTERS_PER_COLUMN, _PAIRS_PER_SCATTER_ELEMENT = 4, 2000
_MAX_PROJECTED_COLUMNS = 1536  # The directions of more take over a second, during which Ctrl-C waits.


def choose_step(
    rows: DenseRows,
    centers: np.ndarray,
    algorithm: str,
    passes: int,
    may_quantize: bool = True,
    may_project: bool = True,
) -> PlainStep:
    """A step for at most `passes` assignments, the first to `centers`."""
    X, n_threads = rows.values, rows.n_threads
    (n, d), k = X.shape, len(centers)
    if algorithm == "elkan":
        return ElkanStep(FloatScorer(X, k), n_threads, may_rest=False)
    if algorithm == "lloyd" or n * plain_work(d, k) < _MIN_WORK:
        return PlainStep(FloatScorer(X, k), n_threads)
    if d <= _BOX_COLUMNS and n >= _BOX_ROWS_PER_CENTER * k and (passes > _FEW_PASSES or k > 512):
        return KdTreeStep(FloatScorer(X, k), n_threads)
    scorer = _byte_scorer_if_it_pays(rows, centers, passes, may_project) if may_quantize and d >= BLOCK else None
    if passes <= _FEW_PASSES:
        return PlainStep(scorer or FloatScorer(X, k), n_threads)
    return (ElkanStep if k >= _MANY_CENTERS else HamerlyStep)(scorer or FloatScorer(X, k), n_threads, may_rest=True)


def filter_has_failed(scorer: Scorer) -> bool:
    """Whether the 8-bit filter has so far left so many pairs in doubt that the float32 one would have cost less."""
    return not isinstance(scorer, FloatScorer) and _MEASURING_COST * scorer.count(MEASURED) > scorer.count(SCORED)


def _byte_scorer_if_it_pays(rows: DenseRows, centers: np.ndarray, passes: int, may_project: bool) -> Scorer | None:
    if len(centers) * rows.shape[0] * rows.shape[1] < _MIN_BYTE_WORK:
        return None
    # Here, so that narrow fits start no later.
    from centroidal.engine.lloyd.byte_scoring import ByteScorer, affords_codes, share_of_work

    X, k = rows.values, len(centers)
    keeps_codes = passes > 2 and affords_codes(X, len(X), _CODES_SHARE)
    work = k * share_of_work(X.shape[1]) + _QUANTIZING_COST / (passes if keeps_codes else 1)
    if work > _WORTH_BYTES * k or len(X) * passes < 4 * _TRIAL_ROWS:
        return None
    trial = ByteScorer(read_only(np.ascontiguousarray(X[:: -len(X) // _TRIAL_ROWS])), k, rows.n_threads, False)
    (step := PlainStep(trial, rows.n_threads)).assign(centers)
    work += _MEASURING_COST * k * trial.count(MEASURED) / trial.count(SCORED)
    if work > _WORTH_BYTES * k:
        return None
    if may_project and passes <= 2 and _is_worth_projecting(len(X), X.shape[1], k):
        from centroidal.engine.lloyd.projected_scoring import projected_scorer_if_it_pays

        if scorer := projected_scorer_if_it_pays(X, centers, trial, step.labels, rows.n_threads):
            return scorer
    return ByteScorer(X, k, rows.n_threads, keeps_codes)


def _is_worth_projecting(n: int, d: int, k: int) -> bool:
    is_large = k >= _CENTERS_PER_COLUMN * d and n * k >= _PAIRS_PER_SCATTER_ELEMENT * d * d
    return is_large and 2 * BLOCK < d <= _MAX_PROJECTED_COLUMNS
