"""The PCA bound: score short projections of the rows, and measure in full only what they leave open.

It wins on wide rows whose variance lies mostly in a few directions, as that of images and embeddings does. It loses
where variance is spread evenly.
"""

from typing import NamedTuple

import numpy as np

from centroidal.engine.lloyd.scoring import Scorer, locate, score_error
from centroidal.kernels.dense.nearest import View
from centroidal.kernels.dense.pairs import WIDE_LANES
from centroidal.kernels.dense.projection import orthonormalize, project_rows, projection_error
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import aligned, padded

_POWER_STEPS = 2
_LONGEST_TYPICAL = 4.0  # times the median length


class Projection(NamedTuple):
    origin: np.ndarray
    scale: float
    basis: np.ndarray  # (m, d) float32; orthonormal or zero rows, the most important first

    @property
    def error(self) -> float:
        return projection_error(self.basis.shape[1], len(self.basis))

    def leading(self, m: int) -> "Projection":
        return self._replace(basis=self.basis[:m])

    def project(self, X: np.ndarray, n_threads: int) -> np.ndarray:
        """An (n, m + 1) float32 array. Its last column is an upper bound on the length left out."""
        (n, d), m = X.shape, len(self.basis)
        directions = np.minimum(np.arange(padded(m, UNROLL), dtype=np.int32), m - 1)
        X, out = read_only(X), aligned(n * (m + 1), np.float32).reshape(n, m + 1)

        def fill(start: int, stop: int) -> None:
            space = np.empty(TILE, np.int32), aligned((d + 2 * len(directions) + 1) * TILE, np.float32)
            project_rows(X, start, stop, self.origin, self.scale, self.basis, directions, 4 * self.error, *space, out)

        threads.run(fill, threads.split(n, d * (m + 16), TILE), n_threads)
        return out


def leading_directions(sample: np.ndarray, m: int, n_threads: int) -> Projection:
    """Roughly the m principal directions of a sample, by subspace iteration. Rough ones keep the bound exact.

    It uses our own kernels because BLAS would bring its own threads, and bits that depend on their number.
    """
    middle, scale = locate(sample)
    with np.errstate(over="ignore", invalid="ignore"):
        moved = ((sample - middle) * scale).astype(np.float32, copy=False)
    moved[~np.isfinite(moved)] = 0
    lengths = np.sqrt(np.einsum("ij,ij->i", moved, moved, dtype=np.float64))
    longest = _LONGEST_TYPICAL * (np.median(lengths) or 1.0)
    moved *= (longest / np.maximum(lengths, longest))[:, None]  # one far row must not drown the other directions
    mean = moved.mean(axis=0)
    moved -= mean
    columns = np.ascontiguousarray(moved.T)
    mixture = np.random.default_rng(0).standard_normal((m, len(moved)), np.float32)
    basis = _orthonormal(_products(columns, mixture, n_threads).T)
    for _ in range(_POWER_STEPS):
        mixture = np.ascontiguousarray(_products(moved, basis, n_threads).T)
        basis = _orthonormal(_products(columns, mixture, n_threads).T)
    return Projection((middle + mean.astype(np.float64) / scale).astype(sample.dtype), scale, basis)


def _products(a: np.ndarray, b: np.ndarray, n_threads: int) -> np.ndarray:
    """a @ b.T"""
    return Projection(np.zeros(a.shape[1], np.float32), 1.0, b).project(a, n_threads)[:, :-1]


def _orthonormal(vectors: np.ndarray) -> np.ndarray:
    m, d = vectors.shape
    work = np.zeros((m, padded(d, WIDE_LANES)))
    work[:, :d] = vectors
    orthonormalize(work)
    return work[:, :d].astype(np.float32)


class PcaScorer(Scorer):
    def __init__(self, X: np.ndarray, k: int, projection: Projection, n_threads: int) -> None:
        self._projection, self._n_threads = projection, n_threads
        width = len(projection.basis) + 1
        # The coordinates' error enters a score twice, and the leftover's allowance, with what it allows for, 7 times.
        error = score_error(width) + 10 * projection.error
        projected = projection.project(X, n_threads)
        super().__init__(
            View(X, read_only(projected), np.zeros(width, np.float32), 1.0, projection.scale**2, error, True), k
        )

    def scored(self, centers: np.ndarray) -> np.ndarray:
        return self._projection.project(centers, self._n_threads)
