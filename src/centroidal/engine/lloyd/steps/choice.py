"""Which step serves a job: by its shape, and by how well the PCA bound prunes on a trial of a few rows."""

import numpy as np

from centroidal.engine.lloyd.pca_bound import PcaScorer, leading_directions
from centroidal.engine.lloyd.scoring import Scorer
from centroidal.engine.lloyd.steps.elkan import ElkanStep
from centroidal.engine.lloyd.steps.hamerly import HamerlyStep
from centroidal.engine.lloyd.steps.kd_tree import KdTreeStep
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.kernels.dense import nearest
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.dense import DenseRows

_MIN_WORK = 1 << 22  # in a plain pass; below it, setting bounds up costs more than they save
_FEW_PASSES = 4
_BOX_COLUMNS = 5
_BOX_ROWS_PER_CENTER = 32
_MANY_CENTERS = 32

_MIN_PCA_COLUMNS = 48
_TRIAL_ROWS = 128
_PAIR_PENALTY = 5  # a pair measured alone costs about this many scored in a tile
# Early centres are single rows, whose leftovers are long. Means leave about this many times fewer pairs open.
_EARLY_PENALTY = 5


def choose_step(
    rows: DenseRows, centers: np.ndarray, algorithm: str, passes: int, may_project: bool = True
) -> PlainStep:
    """A step for at most `passes` assignments, the first to `centers`."""
    X, n_threads = rows.values, rows.n_threads
    (n, d), k = X.shape, len(centers)
    scorer = Scorer.plain(X, k)
    if algorithm == "elkan":
        return ElkanStep(scorer, n_threads, may_rest=False)
    if algorithm == "lloyd" or n * scorer.work_per_row < _MIN_WORK:
        return PlainStep(scorer, n_threads)
    if d <= _BOX_COLUMNS and n >= _BOX_ROWS_PER_CENTER * k and (passes > _FEW_PASSES or k > 512):
        return KdTreeStep(scorer, n_threads)
    if may_project:
        scorer = _pca_scorer_if_it_pays(rows, centers, passes) or scorer
    if passes <= _FEW_PASSES:
        return PlainStep(scorer, n_threads)
    bounded = ElkanStep if k >= _MANY_CENTERS or scorer.view.projected else HamerlyStep
    return bounded(scorer, n_threads, may_rest=True)


def pca_bound_has_failed(scorer: Scorer, passes_made: int) -> bool:
    """Whether the PCA bound, past the early passes, has so far cost more than plain passes would have."""
    if not scorer.view.projected or passes_made <= _FEW_PASSES:
        return False
    (n, d), width = scorer.view.rows.shape, scorer.view.scored.shape[1]
    spent = scorer.count(nearest.SCORED) * (width + 8) + scorer.count(nearest.MEASURED) * _PAIR_PENALTY * d
    return spent > passes_made * n * scorer.k * d


def _pca_scorer_if_it_pays(rows: DenseRows, centers: np.ndarray, passes: int) -> PcaScorer | None:
    X, n_threads = rows.values, rows.n_threads
    (n, d), k = X.shape, len(centers)
    if d < _MIN_PCA_COLUMNS:
        return None
    passes = min(passes, 20)
    affordable = (X.nbytes // 4 + (24 << 20)) // (4 * n)
    width = min(int(3 * d**0.5 * (k / 256) ** 0.45), 3 * d // 8, k * passes // 6, affordable, 256) // 8 * 8
    sample_size = min(max(24 * width, 1024), n, (1 << 22) // d)
    if width < 16 or sample_size < 2 * width or 100 * sample_size * width > n * k * passes:
        return None
    projection = leading_directions(X[:: n // sample_size][:sample_size], width - 1, n_threads)

    few = read_only(np.ascontiguousarray(X[::-1][:: -(-n // _TRIAL_ROWS)]))
    trial = PcaScorer(few, k, projection, n_threads)
    PlainStep(trial, n_threads).assign(centers)
    open_share = trial.count(nearest.MEASURED) / trial.count(nearest.SCORED)
    measuring = _PAIR_PENALTY * open_share * (1 + (passes - 1) / _EARLY_PENALTY) / passes
    share_of_plain = (width + 8) / d + width / (k * passes) + measuring
    return PcaScorer(X, k, projection, n_threads) if share_of_plain < 0.8 else None
