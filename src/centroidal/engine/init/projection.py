"""Principal component analysis: projecting rows on their leading directions."""

from typing import NamedTuple

import numpy as np

from centroidal.engine.lloyd.scoring import locate
from centroidal.kernels.dense.pairs import WIDE_LANES
from centroidal.kernels.dense.projection import new_space, orthonormalize, project_rows
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE
from centroidal.kernels.runtime.tiles import aligned, padded, padded_numbers

_POWER_STEPS = 2
_LONGEST_TYPICAL = 4.0  # times the median length


class Projection(NamedTuple):
    origin: np.ndarray
    scale: float
    basis: np.ndarray  # (m, d) float32; orthonormal or zero rows, the most important first

    def project(self, X: np.ndarray, n_threads: int) -> np.ndarray:
        """An (n, m + 1) float32 array. Its last column is the length left out."""
        (n, d), m = X.shape, len(self.basis)
        directions = padded_numbers(m)
        X, out = read_only(X), aligned(n * (m + 1), np.float32).reshape(n, m + 1)

        def fill(start: int, stop: int) -> None:
            space = np.empty(TILE, np.int32), new_space(d, m)
            project_rows(X, start, stop, self.origin, self.scale, self.basis, directions, *space, out)

        threads.run(fill, threads.split(n, d * (m + 16), TILE), n_threads)
        return out


def leading_directions(sample: np.ndarray, m: int, n_threads: int) -> Projection:
    """Roughly the m principal directions of a sample, by subspace iteration.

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
    work = aligned(m * padded(d, WIDE_LANES), np.float64).reshape(m, -1)
    work[:, :d] = vectors
    orthonormalize(work)
    return work[:, :d].astype(np.float32)
