"""`MiniBatchKMeans`: k-means from small batches, drawn from an array or given one at a time."""

from dataclasses import KW_ONLY, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from centroidal.arguments import generator, thread_count, true_or_false, whole_number
from centroidal.engine.init.seeding import cluster_count
from centroidal.engine.lloyd.kinds import labels_of
from centroidal.engine.lloyd.predict import weighted_total
from centroidal.engine.options import geometry
from centroidal.errors import InputError, warn_if_fewer
from centroidal.estimators.base import with_parameters
from centroidal.estimators.centers import CenterModel
from centroidal.estimators.storage import decode_array, encode_array
from centroidal.methods.minibatch import BatchOptions, Stream, absorb, first_centers, minibatch
from centroidal.progress import narrated
from centroidal.rows.base import Rows
from centroidal.rows.checks import check_start_columns, check_values
from centroidal.rows.opening import Blanks, opened_for_fit


@with_parameters
class MiniBatchKMeans(CenterModel):
    """Mini-batch k-means, with the arguments and attributes of scikit-learn's class. It keeps rare groups.

    Parameters
    ----------
    n_clusters : int
    init : str, array of shape (k, d), or callable
        As in `KMeans`.
    max_iter : int
        The most batches, in passes over the distinct rows.
    batch_size : int
    compute_labels : bool
        Whether to end with `labels_` and an exact `inertia_`. Without, `inertia_` is the batches' estimate.
    tol : float
        If above zero, stop when a step's summed squared shift is at most `tol` times the columns' mean variance.
    max_no_improvement : int or None
        Stop after this many batches in a row that do not lower the smoothed inertia.
    init_size : int or None
        Start from this many random rows, and at least 3k. None draws by importance from all rows, which alone is
        sure to see a small far group.
    n_init : int or "auto"
        How many starts to try before the batches. "auto" is 1.
    reassignment_ratio : float
        Move a centre to badly served rows only if the net saving is above this share of the batch's inertia.
        Zero moves none.
    metric, random_state, n_threads, verbose
        As in `KMeans`.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (k, d)
    labels_, inertia_
        Of the rows last given to `fit` or `partial_fit`.
    sizes_ : ndarray of shape (k,)
        The weight of all the rows that each centre stands for.
    n_steps_ : int
        The batches so far.
    n_iter_ : int
        Those of `fit`, in passes over the distinct rows, rounded up.
    n_features_in_, feature_names_in_
    """

    _KIND = "minibatch"
    _SAVED = ("cluster_centers_", "inertia_", "sizes_", "n_steps_", "n_iter_")
    n_steps_: int = field(init=False)

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    max_iter: int = 100
    batch_size: int = 1024
    verbose: int = 0
    compute_labels: bool = True
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    tol: float = 0.0
    max_no_improvement: int | None = 10
    init_size: int | None = None
    n_init: int | str = "auto"
    reassignment_ratio: float = 0.01
    metric: str = "euclidean"
    n_threads: int | None = None

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`, of shape (n, d), dense or sparse, afresh. `y` is ignored."""
        options, (rows, blanks) = self._options(), self._rows(X, sample_weight, self.metric)
        k = cluster_count(self.n_clusters, rows)
        with narrated(self.verbose):
            fit = minibatch(rows, k, options, self.compute_labels, generator(self.random_state))
        warn_if_fewer(len(fit.stream.means), k)
        self._record_columns(X)
        self.n_steps_, self.n_iter_ = fit.n_steps, fit.n_iter
        self._geometry = self.metric, "error"
        return self._keep(fit.stream, fit.stream.centers(rows.dtype, rows.spherical), fit.labels, fit.inertia, blanks)

    def partial_fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Take one step with all of `X`. The first call also seeds, and needs k rows unless `init` gives centres.

        Clusters keep their numbers, but a centre may move to a new group. While the batches have held fewer than k
        distinct rows, the last centre is repeated. `y` is ignored.
        """
        is_first = not hasattr(self, "cluster_centers_")
        if not is_first:
            self._check_columns(X)
        metric = self.metric if is_first else self._geometry[0]
        options, (rows, blanks) = self._options(), self._rows(X, sample_weight, metric)
        k = whole_number("k (n_clusters)", self.n_clusters)
        if is_first:
            k = k if options.has_centers else cluster_count(k, rows)
            centers = first_centers(rows, rows.distinct(), k, options, generator(self.random_state))
            stream = Stream(centers.astype(np.float64), np.zeros(len(centers)))
        else:
            stream, centers = Stream(*map(np.copy, self._stream)), self.cluster_centers_
        if k < len(stream.means):
            raise InputError(f"n_clusters is now {k}, but the model has {len(stream.means)}. Call fit to start afresh.")
        dtype = np.result_type(centers, rows.dtype)
        batch = rows if rows.dtype == dtype else self._rows(rows.for_callers().astype(dtype), rows.weights, metric)[0]
        stream, inertia = absorb(stream, batch, k, options.reassignment_ratio)

        centers, labels = stream.centers(dtype, rows.spherical).take(np.arange(k), axis=0, mode="clip"), None
        if self.compute_labels:
            labels = labels_of(batch, centers)
            inertia = weighted_total(batch.costs(centers, labels), batch.weights) / (2 if rows.spherical else 1)
        if is_first:
            self._record_columns(X)
            self.n_steps_ = self.n_iter_ = 0
            self._geometry = metric, "error"
        self.n_steps_ += 1
        return self._keep(stream, centers, labels, inertia, blanks)

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any
    ) -> np.ndarray:
        """`fit`, and return each row's label."""
        self.fit(X, sample_weight=sample_weight, **options)
        return self.labels_ if self.compute_labels else self.predict(X)

    def _rows(self, X: ArrayLike, sample_weight: ArrayLike | None, metric: str) -> tuple[Rows, Blanks]:
        check_start_columns(self.init, X)
        return opened_for_fit(X, sample_weight, thread_count(self.n_threads), *geometry(metric, "error"))[:2]

    def _options(self) -> BatchOptions:
        true_or_false("compute_labels", self.compute_labels)
        return BatchOptions(**{own.name: getattr(self, own.name) for own in fields(BatchOptions)})

    def _keep(
        self, stream: Stream, centers: np.ndarray, labels: np.ndarray | None, inertia: float, blanks: Blanks
    ) -> Self:
        stream.counts[0] += blanks.weight
        self._stream, self.cluster_centers_, self.inertia_ = stream, centers, inertia + blanks.weight
        self.sizes_ = np.append(stream.counts, np.zeros(len(centers) - len(stream.counts)))
        self.__dict__.pop("labels_", None)
        if labels is not None:
            labels[blanks.rows] = 0
            self.labels_ = labels
        return self

    def to_saved(self) -> dict[str, Any]:
        """The file holds the running means, so what `centroidal.load` opens can go on with `partial_fit`."""
        return super().to_saved() | {"means": encode_array(self._stream.means), "metric": self._geometry[0]}

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        self._geometry = body.get("metric", "euclidean"), "error"  # Version 1 lacks it.
        means = decode_array(body["means"]).astype(np.float64)
        centers, counts = self.cluster_centers_, self.sizes_.astype(np.float64)
        if counts.shape != centers.shape[:1] or not len(means) or centers[: len(means)].shape != means.shape:
            raise InputError("its means and sizes do not match its centres")
        check_values(means, "means")
        self._stream = Stream(means, counts[: len(means)])
