"""`GaussianMixture`: a mixture started from our k-means, with a probability for each row and cluster."""

from dataclasses import KW_ONLY, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from centroidal.arguments import finite_number, one_of, whole_number
from centroidal.engine.fit import fit_in_memory
from centroidal.estimators.base import LabelModel, with_parameters
from centroidal.methods.mixture import COVARIANCE_TYPES, Mixture, check_size, fit_mixture
from centroidal.methods.sampling import numbering
from centroidal.rows.blas import one_blas_thread
from centroidal.rows.dense import DenseRows


@with_parameters
class GaussianMixture(LabelModel):
    """A Gaussian mixture, for clusters that are tilted or of unequal spread.

    A row, new or not, takes its most probable cluster. Past 100,000 rows, or fewer if they are wide, EM runs on a
    sample and makes one last step on all rows.

    Parameters
    ----------
    n_clusters : int
    covariance_type : "full", "tied", "diag" or "spherical"
    tol : float
        Stop when the last step and all later ones, at the rate at which their gains shrink, would raise the mean log
        likelihood by less than this.
    reg_covar : float
        Added to each variance, as a share of that column's variance within the k-means clusters.
    max_iter : int
    random_state : int, RandomState, Generator or None
        The seed of k-means.
    n_threads : int or None
        For k-means. EM runs on one.

    Attributes
    ----------
    weights_, means_, covariances_ : ndarray
        In the shapes of scikit-learn's class.
    labels_ : ndarray of shape (n,)
    n_clusters_ : int
    sizes_ : ndarray of shape (n_clusters_,)
        The weight of the rows that have each label. A cluster that is nowhere the most probable has none.
    n_iter_ : int
    converged_ : bool
    """

    _KIND = "gmm"
    _SAVED = (*LabelModel._SAVED, "weights_", "means_", "covariances_", "covariance_type_", "n_iter_", "converged_")
    weights_: np.ndarray = field(init=False)
    means_: np.ndarray = field(init=False)
    covariances_: np.ndarray = field(init=False)
    covariance_type_: str = field(init=False)
    n_iter_: int = field(init=False)
    converged_: bool = field(init=False)

    n_clusters: int = 2
    _: KW_ONLY
    covariance_type: str = "full"
    tol: float = 1e-3
    reg_covar: float = 1e-6
    max_iter: int = 100
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_threads: int | None = None

    def _fit(self, rows: DenseRows) -> dict[str, Any]:
        k, max_iter = whole_number("n_clusters", self.n_clusters), whole_number("max_iter", self.max_iter)
        kind = one_of("covariance_type", self.covariance_type, COVARIANCE_TYPES)
        tol, reg_covar = finite_number("tol", self.tol), finite_number("reg_covar", self.reg_covar, least=1e-9)
        check_size(k, rows.values.shape[1], kind)
        start = fit_in_memory(
            rows.values, k, sample_weight=rows.weights, random_state=self.random_state, n_threads=rows.n_threads
        )
        distinct = rows.distinct()
        points, labels = rows.values[distinct.leaders], start.labels[distinct.leaders]
        with one_blas_thread():
            mixture, n_iter, converged = fit_mixture(
                points, distinct.weights, labels, rows.n_threads, kind, reg_covar, tol, max_iter
            )
        labels = mixture.label(rows.values)
        order = numbering(labels, rows.weights, mixture.means)
        mixture = mixture.reordered(order)
        return {
            "weights_": mixture.weights,
            "means_": mixture.means,
            "covariances_": mixture.covariances,
            "covariance_type_": kind,
            "labels_": order.argsort().astype(np.int32)[labels],
            "n_clusters_": len(order),
            "n_iter_": n_iter,
            "converged_": converged,
        }

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        """Each row's probability of belonging to each cluster, of shape (n, k)."""
        values = self._checked(X)
        return self._mixture().probabilities(values)

    def score_samples(self, X: ArrayLike) -> np.ndarray:
        """The logarithm of the mixture's density at each row."""
        values = self._checked(X)
        return self._mixture().log_densities(values)

    def score(self, X: ArrayLike, y: object = None) -> float:
        """The mean of `score_samples`. `y` is ignored."""
        return float(self.score_samples(X).mean())

    def _label(self, values: np.ndarray) -> np.ndarray:
        return self._mixture().label(values)

    def _mixture(self) -> Mixture:
        return Mixture(self.weights_, self.means_, self.covariances_, self.covariance_type_)
