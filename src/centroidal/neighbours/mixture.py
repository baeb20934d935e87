"""A Gaussian mixture, started from a partition and fitted by scikit-learn's EM (Dempster, Laird and Rubin, 1977).

It suits groups that are tilted or of unequal spread. It loses on curved shapes, and on columns of few values, whose
variance within a cluster can vanish.
"""

import warnings
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from centroidal.engine.fit import kmeans
from centroidal.errors import FewerClustersWarning, InputError
from centroidal.neighbours.sampling import are_whole, copies, slabs
from centroidal.rows.labelled import means_of

COVARIANCE_TYPES = ("full", "tied", "diag", "spherical")
MOST_COVARIANCE_CELLS = 4_000_000
_MOST_ROWS, _LEAST_ROWS = 100_000, 5_000
_STEP_WORK, _TABLE_CELLS = 1e9, 4_000_000  # multiply-adds in a step of EM; cells of its rows by clusters
_ROWS_OF_RARE_GROUP = 50
_MOST_WHITENED_COLUMNS = 50
_CLEAR_GAIN = 0.05  # in mean log likelihood. Less may only show where EM stopped


class Mixture(NamedTuple):
    weights: np.ndarray
    means: np.ndarray
    covariances: np.ndarray  # in scikit-learn's shapes
    kind: str

    @property
    def has_matrices(self) -> bool:
        return self.kind in ("full", "tied")

    def log_joints(self, rows: np.ndarray) -> Iterator[np.ndarray]:
        """For a slab of rows at a time, the logarithm of each cluster's weight times its density."""
        k, d = self.means.shape
        if self.has_matrices:
            factors = np.linalg.inv(np.linalg.cholesky(self.covariances)).swapaxes(-1, -2)
            factors = np.broadcast_to(factors, (k, d, d))
            scales = factors.diagonal(axis1=1, axis2=2)
        else:
            factors = scales = np.broadcast_to(self.covariances.reshape(k, -1) ** -0.5, (k, d))
        constants = np.log(self.weights) + np.log(scales).sum(axis=1) - d / 2 * np.log(2 * np.pi)
        whiten = np.matmul if self.has_matrices else np.multiply
        for slab in slabs(len(rows), k + d):
            # Direct differences, so that an offset does no harm.
            offsets = (whiten(rows[slab] - mean, factor) for mean, factor in zip(self.means, factors, strict=True))
            yield constants - np.column_stack([np.einsum("ij,ij->i", offset, offset) for offset in offsets]) / 2

    def probabilities(self, rows: np.ndarray) -> np.ndarray:
        shares = np.concatenate([np.exp(logs - logs.max(axis=1, keepdims=True)) for logs in self.log_joints(rows)])
        shares /= shares.sum(axis=1, keepdims=True)
        return shares

    def log_densities(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([np.logaddexp.reduce(logs, axis=1) for logs in self.log_joints(rows)])

    def label(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([logs.argmax(axis=1) for logs in self.log_joints(rows)]).astype(np.int32)

    def reordered(self, order: np.ndarray) -> "Mixture":
        covariances = self.covariances if self.kind == "tied" else self.covariances[order]
        return Mixture(self.weights[order], self.means[order], covariances, self.kind)


def check_size(k: int, d: int, kind: str) -> None:
    if kind in ("full", "tied") and k * d * d > MOST_COVARIANCE_CELLS:
        raise InputError(
            f"{k} covariances of {d:,} columns have more cells than the limit of {MOST_COVARIANCE_CELLS:,}. "
            "Use fewer columns, or covariance_type='diag'."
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
    is_small: bool = False,
) -> tuple[Mixture, int, bool]:
    """EM from the k-means `labels` of distinct rows, with its count of steps and whether it converged.

    K-means cuts across long parallel groups, and EM may recover only one. So k-means runs again in units that make
    the tightest cluster round, and that second start is kept if it ends clearly better. With `is_small`, every
    step is our own weighted one, which spares the import of scikit-learn.
    """
    first = _fit_from(points, weights, labels, kind, floor, tol, max_iter, is_small)
    k = len(first[0].weights)
    if not (first[0].has_matrices and 1 < k < len(points) and 1 < points.shape[1] <= _MOST_WHITENED_COLUMNS):
        return first
    covariances = first[0].covariances.reshape(-1, points.shape[1], points.shape[1])
    tightest = covariances[np.linalg.slogdet(covariances)[1].argmin()]
    whitened = (points - first[0].means[0]) @ np.linalg.inv(np.linalg.cholesky(tightest)).T
    with warnings.catch_warnings(action="ignore", category=FewerClustersWarning):
        other = kmeans(whitened, k, sample_weight=weights, n_threads=n_threads).labels
    del whitened
    if other.max() + 1 < k or len(np.unique(labels.astype(np.int64) * k + other)) == k:  # Nothing new.
        return first
    second = _fit_from(points, weights, other, kind, floor, tol, max_iter, is_small)
    gain = np.average(second[0].log_densities(points) - first[0].log_densities(points), weights=weights)
    return second if gain > _CLEAR_GAIN else first


def _fit_from(
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    kind: str,
    floor: float,
    tol: float,
    max_iter: int,
    is_small: bool,
) -> tuple[Mixture, int, bool]:
    k, d = int(labels.max()) + 1, points.shape[1]
    sizes = np.bincount(labels, weights)
    centers = means_of(points, labels, weights)
    # In units of the spread within clusters, the floor under a variance suits every column.
    origin, points = sizes @ centers / sizes.sum(), points.astype(np.float64)
    within = np.array([weights @ (points[:, at] - centers[labels, at]) ** 2 for at in range(d)]) / sizes.sum()
    points -= origin
    variances = np.maximum(within, 1e-6 * (sizes @ (centers - origin) ** 2) / sizes.sum())
    variances[np.ptp(points, axis=0) == 0] = 0
    variances = np.full(d, variances.mean()) if kind == "spherical" else variances
    units = np.sqrt(np.where(variances > 0, variances, variances.max() or 1.0))
    points /= units
    shape = Mixture(sizes, (centers - origin) / units, np.empty(0), kind)
    mixture = _maximised(shape, points, weights, lambda slab: labels[slab, None] == np.arange(k), floor)

    if is_small:
        mixture, n_iter, converged = _stepped(mixture, points, weights, floor, tol, max_iter)
    else:
        mixture, n_iter, converged = _by_sklearn(mixture, points, weights, labels, floor, tol, max_iter)
    squares = np.outer(units, units) if mixture.has_matrices else units**2 if kind == "diag" else units[0] ** 2
    mixture = Mixture(mixture.weights, mixture.means * units + origin, mixture.covariances * squares, kind)
    return mixture, n_iter, converged


def _stepped(
    mixture: Mixture, points: np.ndarray, weights: np.ndarray, floor: float, tol: float, max_iter: int
) -> tuple[Mixture, int, bool]:
    before = -np.inf
    for step in range(max_iter):
        logs = np.concatenate(list(mixture.log_joints(points)))
        tops = logs.max(axis=1, keepdims=True)
        shares = np.exp(logs - tops)
        totals = shares.sum(axis=1, keepdims=True)
        mixture = _maximised(mixture, points, weights, (shares / totals).__getitem__, floor)
        if (likelihood := weights @ (tops + np.log(totals))[:, 0] / weights.sum()) - before < tol:
            return mixture, step + 1, True
        before = likelihood
    return mixture, max_iter, False


def _by_sklearn(
    mixture: Mixture,
    points: np.ndarray,
    weights: np.ndarray,
    labels: np.ndarray,
    floor: float,
    tol: float,
    max_iter: int,
) -> tuple[Mixture, int, bool]:
    from sklearn.exceptions import ConvergenceWarning  # scikit-learn is slow to import.
    from sklearn.mixture import GaussianMixture

    (k, d), kind = mixture.means.shape, mixture.kind
    step_work = k * d * (d if mixture.has_matrices else 1)
    most = int(np.clip(min(_STEP_WORK / step_work, _TABLE_CELLS / (k + d)), _LEAST_ROWS, _MOST_ROWS))
    drawn = copies(weights, most)
    is_exact = are_whole(weights) and weights.sum() <= most
    if not is_exact:
        for rare in np.flatnonzero(np.bincount(labels, drawn) < _ROWS_OF_RARE_GROUP):
            drawn[labels == rare] = copies(weights[labels == rare], _ROWS_OF_RARE_GROUP)
    inverse = np.linalg.inv(mixture.covariances) if mixture.has_matrices else 1 / mixture.covariances
    model = GaussianMixture(k, covariance_type=kind, tol=tol, reg_covar=floor, max_iter=max_iter, random_state=0)
    model.set_params(
        weights_init=mixture.weights,
        means_init=mixture.means,
        precisions_init=(inverse + inverse.swapaxes(-1, -2)) / 2 if mixture.has_matrices else inverse,
    )
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # The result says so.
        model.fit(points.repeat(drawn if drawn.sum() > 1 else 2, axis=0))  # It refuses a single row.
    mixture = fitted = Mixture(model.weights_, model.means_, model.covariances_, kind)
    if not is_exact:  # A last step counts every row at its true weight.
        mixture = _maximised(fitted, points, weights, lambda slab: fitted.probabilities(points[slab]), floor)
    return mixture, int(model.n_iter_), bool(model.converged_)


def _maximised(
    near: Mixture, points: np.ndarray, weights: np.ndarray, shares_of: Callable[[slice], np.ndarray], floor: float
) -> Mixture:
    """The weighted M step that scikit-learn lacks. Sums are taken about the means of `near`."""
    k, d = near.means.shape
    sizes, sums = np.full(k, 1e-15 * weights.min()), np.zeros((k, d))
    squares = np.zeros((k, d, d) if near.has_matrices else (k, d))
    for slab in slabs(len(points), k + d):
        for cluster, shares in enumerate(shares_of(slab).T * weights[slab]):
            members = np.flatnonzero(shares)
            offsets, shares = points[slab][members] - near.means[cluster], shares[members]
            sizes[cluster] += shares.sum()
            sums[cluster] += shares @ offsets
            squares[cluster] += (offsets.T * shares) @ offsets if near.has_matrices else shares @ offsets**2
    shifts, shares = sums / sizes[:, None], sizes / sizes.sum()
    if near.has_matrices:
        spread = squares / sizes[:, None, None] - shifts[:, :, None] * shifts[:, None] + floor * np.eye(d)
        spread = np.tensordot(shares, spread, 1) if near.kind == "tied" else spread
    else:
        spread = (squares / sizes[:, None] - shifts**2).clip(min=0) + floor
        spread = spread.mean(axis=1) if near.kind == "spherical" else spread
    return Mixture(shares, near.means + shifts, spread, near.kind)
