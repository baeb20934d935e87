"""How the filter of `kernels.filters.projected` sees rows and centres, and how many directions it should keep.

Labels do not depend on the basis, so its last bits may vary with the BLAS library.
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine.lloyd.byte_scoring import ByteScorer, share_of_work
from centroidal.engine.lloyd.scoring import Scorer, locate, pair_work
from centroidal.kernels.dense.projection import new_space, projection_error
from centroidal.kernels.filters.projected import (
    DISTANCE_ERRORS,
    DUE_SPACE,
    ProjectedTargets,
    ProjectedTile,
    ProjectedView,
    prepare_targets,
)
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.byte_products import BLOCK
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned, padded_numbers
from centroidal.rows.blas import one_blas_thread

_BASIS_CENTERS = 2048
_BLUR = 1.03  # bytes leave a centre in doubt until it is about this much farther, in squares, than the nearest
# What things cost, in centres that the float32 filter could score instead: a direction, and a pair scored alone.
_PROJECTING_COST, _RESCORING_COST = 1.5, 5
_WORTH_PROJECTING = 0.8  # of the 8-bit filter's work


class Frame(NamedTuple):
    """The principal directions of some centres."""

    origin: np.ndarray
    scale: float
    basis: np.ndarray  # (d, d), the most important first
    points: np.ndarray  # those centres' coordinates


class ProjectedScorer(Scorer):
    """Rows by their first m coordinates in a `frame`. `full` is an 8-bit filter for whole rows like these."""

    def __init__(self, X: np.ndarray, full: ByteScorer, n_threads: int, frame: Frame, m: int) -> None:
        origin, scale, basis, points = frame
        self._short = ByteScorer(read_only(_shortened(points, m)), full.k, n_threads, keeps_codes=False)
        self._full, self._n_threads, error = full, n_threads, projection_error(X.shape[1], m)
        basis, short = np.ascontiguousarray(basis[:m], np.float32), self._short.view
        unit = scale * scale * short.unit * (1 + DISTANCE_ERRORS * error)
        view = ProjectedView(X, origin, scale, basis, padded_numbers(m), short, full.view, unit, error)
        super().__init__(view, full.k)

    @property
    def work_per_row(self) -> int:
        return self._short.work_per_row + self.view.basis.size

    def prepare_centers(self, centers: np.ndarray) -> ProjectedTargets:
        short = self._short.targets_for(centers)
        threads.run(
            lambda start, stop: prepare_targets(self.view, start, stop, short, self.scratch()),
            threads.split(self.k, self.view.basis.size, TILE),
            self._n_threads,
        )
        return ProjectedTargets(centers, short, self._full.prepare_centers(centers))

    def new_tile(self) -> ProjectedTile:
        m, d = self.view.basis.shape
        return ProjectedTile(
            space=new_space(d, m),
            points=aligned(TILE * (m + 1), np.float32).reshape(TILE, -1),
            lanes=np.arange(2 * TILE, dtype=np.int32) % TILE,
            due=tuple(np.empty((3, DUE_SPACE), np.int32)),
            squares=np.empty(DUE_SPACE, np.float32),
            short=self._short.new_tile(),
            full=self._full.new_tile(),
        )


def _shortened(points: np.ndarray, m: int) -> np.ndarray:
    return np.column_stack([points[:, :m], np.linalg.norm(points[:, m:], axis=1)])


def principal_frame(centers: np.ndarray) -> Frame | None:
    """None if the centres lie too far apart for float32."""
    few = centers[:: -(-len(centers) // _BASIS_CENTERS)]
    origin, scale = few.mean(axis=0, dtype=np.float64).astype(few.dtype), locate(few)[1]
    moved = ((few - origin) * scale).astype(np.float32)
    if not np.isfinite(scatter := moved.T @ moved).all():
        return None
    basis = np.linalg.eigh(scatter.astype(np.float64))[1].T[::-1]
    return Frame(origin, scale, basis, moved @ basis.T.astype(np.float32))


@one_blas_thread()
@np.errstate(all="ignore")
def projected_scorer_if_it_pays(
    X: np.ndarray, centers: np.ndarray, full: ByteScorer, labels: np.ndarray, n_threads: int
) -> ProjectedScorer | None:
    """It is judged by the centres that it would leave in doubt for the few rows of `full`, whose `labels` are known."""
    (k, d), trial = centers.shape, full.view.rows
    if (frame := principal_frame(centers)) is None:
        return None
    points = (((trial - frame.origin) * frame.scale) @ frame.basis.T).astype(np.float32)
    limits = _BLUR * np.square((trial - centers[labels]) * frame.scale).sum(axis=1, keepdims=True)
    works = {}
    for m in range(BLOCK - 1, 2 * d // 3, BLOCK):
        rows, few = _shortened(points, m), _shortened(frame.points, m)
        squares = np.square(rows).sum(axis=1, keepdims=True) + np.square(few).sum(axis=1) - 2 * rows @ few.T
        in_doubt = 1 + k * np.mean(~(squares > limits))
        works[m] = k * share_of_work(m + 1) * pair_work(m + 1) + (
            _PROJECTING_COST * m + _RESCORING_COST * in_doubt
        ) * pair_work(d)
    m = min(works, key=works.__getitem__)
    pays = works[m] < _WORTH_PROJECTING * k * share_of_work(d) * pair_work(d)
    return ProjectedScorer(X, full, n_threads, frame, m) if pays else None
