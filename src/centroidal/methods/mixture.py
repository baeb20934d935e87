"""A Gaussian mixture, started from a partition and fitted by EM (Dempster, Laird and Rubin, 1977).

It suits groups that are tilted or of unequal spread. It loses on curved shapes, and on columns of few values, whose
variance within a cluster can vanish.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, Self

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.runtime import threads
from centroidal.methods.sampling import slabs, stratified
from centroidal.methods.whitening import whitened_partitions
from centroidal.rows.labelled import means_of

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
MAX_COVARIANCE_ELEMENTS = 4_000_000
_MAX_ROWS, _MIN_ROWS = 100_000, 5_000
_STEP_WORK, _TABLE_ELEMENTS = 1e9, 4_000_000  # multiply-adds in a step of EM; elements of its rows by clusters
_MAX_WHITENED_COLUMNS = 50
CLEAR_GAIN = 0.05  # in mean log likelihood. Less may only show where EM stopped
_GAIN_IF_SEPARATED = 1e-4  # EM has nothing to add where k-means already cut along gaps.
_NO_GAIN = 1e-10  # as rounding can give
_TRIAL_STEPS = 10  # in which a later start must get clearly ahead of the first
_MAX_ROUNDING = 1e-4  # of the floor under variances
_CACHED_ELEMENTS = 1 << 16
_PARTS = 8  # of the rows, for threads to share out. It is fixed, so that their number changes no bit
_LEAST_LOG_SHARE = -100.0  # Far smaller shares are subnormal numbers, which are slow.
_LEAST_SIZE = 1e-15  # of the lightest row's weight, for a cluster that has lost all its rows


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray  # in scikit-learn's shapes
    kind: str

    @property
    def has_matrices(self) -> bool:
        return self.kind in ("full", "tied")

    def factored(self) -> tuple[np.ndarray, np.ndarray]:
        """For each cluster, what whitens an offset from its mean, and the logarithm of its weighted density there."""
        k, d = self.means.shape
        if self.has_matrices:
            factors = np.linalg.inv(np.linalg.cholesky(self.covariances)).swapaxes(-1, -2)
            factors = np.broadcast_to(factors, (k, d, d))
            scales = factors.diagonal(axis1=1, axis2=2)
        else:
            factors = scales = np.broadcast_to(self.covariances.reshape(k, -1) ** -0.5, (k, d))
        return factors, np.log(self.weights) + np.log(scales).sum(axis=1) - d / 2 * np.log(2 * np.pi)

    def log_joints(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """For a slab of rows at a time, the logarithm of each cluster's weight times its density."""
        (k, d), (factors, constants) = self.means.shape, self.factored()
        whiten = np.matmul if self.has_matrices else np.multiply
        for slab in slabs(len(rows), k + d):
            # Direct differences, so that an offset does no harm.
            offsets = (whiten(rows[slab] - mean, factor) for mean, factor in zip(self.means, factors, strict=True))
            yield constants - np.column_stack([np.einsum("ij,ij->i", offset, offset) for offset in offsets]) / 2

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([_normalised(logs)[1] for logs in self.log_joints(rows)])

    def log_densities(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([np.logaddexp.reduce(logs, axis=1) for logs in self.log_joints(rows)])

    def label(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([logs.argmax(axis=1) for logs in self.log_joints(rows)]).astype(np.int32)

    def tightest(self) -> np.ndarray:
        """The covariance matrix of least volume."""
        d = self.means.shape[1]
        matrices = self.covariances.reshape(-1, d, d) if self.has_matrices else self.covariances[:, None] * np.eye(d)
        return matrices[np.linalg.slogdet(matrices)[1].argmin()]

    def reordered(self, order: np.ndarray) -> "Mixture":
        covariances = self.covariances if self.kind == "tied" else self.covariances[order]
        return Mixture(self.weights[order], self.means[order], covariances, self.kind)


def check_size(k: int, d: int, kind: str) -> None:
    if kind in ("full", "tied") and k * d * d > MAX_COVARIANCE_ELEMENTS:
        raise InputError(
            f"{k} covariances of {d:,} columns have more elements than the limit of {MAX_COVARIANCE_ELEMENTS:,}. "
            "Use fewer columns, or the covariance type 'diag'."
        )


def fit_mixture(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    n_threads: int,
    kind: str = "full",
    floor: float = 1e-6,
    tol: float = 1e-3,
    max_iter: int = 100,
) -> tuple[Mixture, int, bool]:
    """EM from the k-means `labels` of distinct rows, with its count of steps and whether it converged.

    K-means cuts across long parallel groups, and from there EM crawls over a plateau. So it also starts from k-means
    in units that make the groups round, if that start is likelier, and keeps it if it ends clearly better.
    """
    k, d = int(labels.max()) + 1, points.shape[1]
    scaled, origin, units = _in_units_of_spread(points, weights, labels, kind)
    step_work = k * d * (d if kind in ("full", "tied") else 1)
    most = int(np.clip(min(_STEP_WORK / step_work, _TABLE_ELEMENTS / (k + d)), _MIN_ROWS, _MAX_ROWS))
    sample, counts, own = stratified(scaled, weights, labels, most)

    def run_from(labels: np.ndarray) -> _Run:
        return _Run(mixture_of(sample, counts, labels, kind, floor), sample, counts, floor, tol, n_threads)

    first = best = run_from(own).climb(max_iter)
    is_separated = best.converged and best.likelihoods[-1] - best.likelihoods[0] < _GAIN_IF_SEPARATED
    if not is_separated and kind != "spherical" and 1 < k < len(sample) and 1 < d <= _MAX_WHITENED_COLUMNS:
        for other in whitened_partitions(sample, counts, own, best.mixture.tightest(), n_threads):
            run, steps = run_from(other).climb(1), min(_TRIAL_STEPS, max_iter)
            is_ahead = run.likelihoods[0] > best.likelihoods[0]
            if is_ahead and run.climb(steps).likelihoods[-1] > first.likelihoods[:steps][-1] + CLEAR_GAIN:
                best = run if run.climb(max_iter).likelihoods[-1] > best.likelihoods[-1] + CLEAR_GAIN else best

    mixture = fitted = best.mixture
    if len(sample) < len(points):  # A last step counts every row at its true weight.
        mixture = _maximised(fitted, scaled, weights, lambda slab: fitted.probabilities(scaled[slab]), floor)
    squares = np.outer(units, units) if mixture.has_matrices else units**2 if kind == "diag" else units[0] ** 2
    mixture = Mixture(mixture.weights, mixture.means * units + origin, mixture.covariances * squares, kind)
    return mixture, len(best.likelihoods), best.converged


def mixture_of(points: np.ndarray, weights: np.ndarray, labels: np.ndarray, kind: str, floor: float) -> Mixture:
    """The likeliest mixture in which each row belongs to its label. `floor` is added to each variance."""
    near = Mixture(np.empty(0), means_of(points, labels, weights), np.empty(0), kind)
    return _maximised(near, points, weights, lambda slab: labels[slab, None] == np.arange(len(near.means)), floor)


def em_step(mixture: Mixture, points: np.ndarray, weights: np.ndarray, floor: float) -> tuple[float, Mixture]:
    """The mean log likelihood of `mixture`, and the next mixture."""
    densities, shares = _normalised(np.concatenate(list(mixture.log_joints(points))))
    return float(weights @ densities / weights.sum()), _maximised(mixture, points, weights, shares.__getitem__, floor)


def _normalised(logs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """From log joints, each row's log density and, in their place, its probabilities."""
    tops = logs.max(axis=1, keepdims=True)
    logs -= tops
    shares = np.exp(logs, out=logs)
    totals = shares.sum(axis=1, keepdims=True)
    shares *= 1 / totals
    return (tops + np.log(totals))[:, 0], shares


def _em_step_by_moments(
    mixture: Mixture, points: np.ndarray, weights: np.ndarray, floor: float, n_threads: int
) -> tuple[float, Mixture]:
    """`em_step` for many clusters near the origin.

    A log density is linear in a row's moments (1, x and the products of its coordinates), and the M step needs only
    their sums. So each half of the step is one matrix product.
    """
    (k, d), (factors, constants), means = mixture.means.shape, mixture.factored(), mixture.means
    firsts, seconds = np.triu_indices(d) if mixture.has_matrices else np.diag_indices(d)
    precisions = factors @ factors.swapaxes(1, 2) if mixture.has_matrices else factors[:, None] ** 2 * np.eye(d)
    linear = np.einsum("kij,kj->ki", precisions, means)
    quadratic = precisions[:, firsts, seconds] * np.where(firsts == seconds, -0.5, -1.0)
    coefficients = np.vstack([constants - (linear * means).sum(axis=1) / 2, linear.T, quadratic.T])

    def sum_up(some: list[slice]) -> tuple[float, np.ndarray]:
        total, sums = 0.0, np.zeros_like(coefficients)
        for slab in some:
            rows = points[slab]
            moments = np.column_stack([np.ones(len(rows)), rows, rows[:, firsts] * rows[:, seconds]])
            logs = coefficients.T @ moments.T  # a column for each row, which NumPy reduces faster
            tops = logs.max(axis=0)
            logs -= tops
            joints = np.exp(np.maximum(logs, _LEAST_LOG_SHARE, out=logs), out=logs)
            totals = joints.sum(axis=0)
            total += weights[slab] @ (tops + np.log(totals))
            sums += (moments.T * (weights[slab] / totals)) @ joints.T
        return total, sums

    cut = slabs(len(points), k, _CACHED_ELEMENTS)
    parts = threads.each(sum_up, [cut[part::_PARTS] for part in range(min(_PARTS, len(cut)))], n_threads)
    total, sums = sum(total for total, _ in parts), np.sum([sums for _, sums in parts], axis=0)
    squares = sums[d + 1 :].T
    if mixture.has_matrices:
        squares = np.empty((k, d, d))
        squares[:, firsts, seconds] = squares[:, seconds, firsts] = sums[d + 1 :].T
    origin, sizes = mixture._replace(means=np.zeros((k, d))), sums[0] + _LEAST_SIZE * weights.min()
    return total / weights.sum(), _from_sums(origin, sizes, sums[1 : d + 1].T, squares, floor)


def _in_units_of_spread(
    points: np.ndarray, weights: np.ndarray, labels: np.ndarray, kind: str
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The rows, origin and units. In units of the spread within clusters, one floor suits every column's variance."""
    sizes, centers, d = np.bincount(labels, weights), means_of(points, labels, weights), points.shape[1]
    origin, points = sizes @ centers / sizes.sum(), points.astype(np.float64)
    within = np.array([weights @ (points[:, at] - centers[labels, at]) ** 2 for at in range(d)]) / sizes.sum()
    points -= origin
    variances = np.maximum(within, 1e-6 * (sizes @ (centers - origin) ** 2) / sizes.sum())
    variances[np.ptp(points, axis=0) == 0] = 0
    variances = np.full(d, variances.mean()) if kind == "spherical" else variances
    units = np.sqrt(np.where(variances > 0, variances, variances.max() or 1.0))
    points /= units
    return points, origin, units


class _Run:
    """EM from one start. `likelihoods` are the mean logarithms, before each step."""

    def __init__(
        self, start: Mixture, points: np.ndarray, weights: np.ndarray, floor: float, tol: float, n_threads: int
    ) -> None:
        self.mixture, self._tol = start, tol
        self.likelihoods: list[float] = []
        # Moments pay where clusters outnumber columns, but far from the origin they cancel.
        is_precise = np.finfo(float).eps * np.abs(points).max() ** 2 < _MAX_ROUNDING * floor
        by_moments = len(start.means) > points.shape[1] and is_precise
        step = partial(_em_step_by_moments, n_threads=n_threads) if by_moments else em_step
        self._step = lambda mixture: step(mixture, points, weights, floor)

    @property
    def converged(self) -> bool:
        return _gain_to_come(self.likelihoods) < self._tol

    def climb(self, max_iter: int) -> Self:
        while len(self.likelihoods) < max_iter and not self.converged:
            likelihood, self.mixture = self._step(self.mixture)
            self.likelihoods.append(likelihood)
        return self


def _gain_to_come(likelihoods: list[float]) -> float:
    """The last gain and all later ones, if they shrink at their present rate (Aitken's extrapolation).

    On a plateau each gain is small, but they hardly shrink.
    """
    *_, before, last = np.inf, np.inf, *np.diff(likelihoods[-3:])
    if last <= _NO_GAIN:
        return 0.0
    return last / (1 - last / before) if last < before < np.inf else np.inf


def _maximised(
    near: Mixture, points: np.ndarray, weights: np.ndarray, shares_of: Callable[[slice], np.ndarray], floor: float
) -> Mixture:
    """The weighted M step. Sums are taken about the means of `near`."""
    k, d = near.means.shape
    sizes, sums = np.full(k, _LEAST_SIZE * weights.min()), np.zeros((k, d))
    squares = np.zeros((k, d, d) if near.has_matrices else (k, d))
    for slab in slabs(len(points), k + d):
        for cluster, shares in enumerate(shares_of(slab).T * weights[slab]):
            members = np.flatnonzero(shares)
            offsets, shares = points[slab][members] - near.means[cluster], shares[members]
            sizes[cluster] += shares.sum()
            sums[cluster] += shares @ offsets
            squares[cluster] += (offsets.T * shares) @ offsets if near.has_matrices else shares @ offsets**2
    return _from_sums(near, sizes, sums, squares, floor)


def _from_sums(near: Mixture, sizes: np.ndarray, sums: np.ndarray, squares: np.ndarray, floor: float) -> Mixture:
    shifts, shares, d = sums / sizes[:, None], sizes / sizes.sum(), sums.shape[1]
    if near.has_matrices:
        spread = squares / sizes[:, None, None] - shifts[:, :, None] * shifts[:, None] + floor * np.eye(d)
        spread = np.tensordot(shares, spread, 1) if near.kind == "tied" else spread
    else:
        spread = (squares / sizes[:, None] - shifts**2).clip(min=0) + floor
        spread = spread.mean(axis=1) if near.kind == "spherical" else spread
    return Mixture(shares, near.means + shifts, spread, near.kind)
