"""`KMedoids`: the engine's k-medoids behind scikit-learn's estimator protocol."""

from copy import copy
from dataclasses import KW_ONLY, asdict, field
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroidal.arguments import generator, one_of, thread_count, whole_number
from centroidal.engine.init.seeding import cluster_count
from centroidal.engine.lloyd.predict import weighted_total
from centroidal.errors import InputError
from centroidal.estimators import gower
from centroidal.estimators.base import ClusterModel, describe, with_parameters
from centroidal.estimators.storage import write_model
from centroidal.files import StrPath
from centroidal.methods.dissimilarity import Dissimilarity, directions
from centroidal.methods.medoids import find_medoids
from centroidal.rows.checks import as_matrix, as_weights, check_distances, check_values
from centroidal.rows.dense import DenseRows

METRICS = ("euclidean", "manhattan", "cosine", "gower", "precomputed")


@with_parameters
class KMedoids(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterModel):
    """Clusters about k of the rows themselves, with the least sum of distances, which are not squared.

    Parameters
    ----------
    n_clusters : int
    metric : {"euclidean", "manhattan", "cosine", "gower", "precomputed"}
        "gower" takes numbers, dates, text, categories and missing values. With "precomputed", `fit` takes the
        square matrix of distances, and the other methods take each new row's distances to all rows of the fit.
    categorical : list of names or positions, or a mask, optional
        For "gower": the columns of numbers that stand for categories. Text and category types need no mention.
    n_init : int
        How many searches to make. The one of lowest cost is kept.
    random_state : int, RandomState, Generator or None
    n_threads : int or None
        None takes the cores that the process may use. It never changes the result.

    Attributes
    ----------
    medoid_indices_ : ndarray of shape (k,)
        The medoids' row numbers.
    cluster_centers_ : ndarray of shape (k, d), or None for "precomputed"
        Those rows. For "gower" it holds objects: numbers, text, None if missing, and seconds since 1970 for a date.
    labels_ : ndarray of shape (n,)
        Each row's nearest medoid, with ties to the lower index.
    inertia_ : float
        The weighted sum of the distances to those.
    sizes_ : ndarray of shape (k,)
        The rows in each cluster or, with sample weights, their total weight.
    """

    _KIND = "medoids"
    _SAVED = ("medoid_indices_", "inertia_", "sizes_", "n_features_in_")
    _SAVED_IF_SET = ("cluster_centers_",)  # Gower's hold text, so they are saved apart
    cluster_centers_: Any = field(init=False)
    medoid_indices_: np.ndarray = field(init=False)
    inertia_: float = field(init=False)
    sizes_: np.ndarray = field(init=False)
    _is_rare: Any = field(default=False, init=False)  # for each of Gower's cells in `cluster_centers_`
    _needs_rare = False  # whether rows of the fit owe their labels to those

    n_clusters: int = 8
    _: KW_ONLY
    metric: str = "euclidean"
    categorical: Any = None
    n_init: int = 1
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    n_threads: int | None = None

    def fit(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`. `y` is ignored."""
        metric, n_threads = one_of("metric", self.metric, METRICS), thread_count(self.n_threads)
        n_init, rng = whole_number("n_init", self.n_init), generator(self.random_state)
        if metric == "gower":
            columns = gower.columns_of(X)
            weights = as_weights(sample_weight, len(columns[0].cells))
            scales = gower.scales_of(columns, self.categorical, weights)
            rows = DenseRows(gower.prepared(columns, scales), weights)
        elif self.categorical is not None:
            raise InputError(f'categorical needs metric="gower": the {metric} metric knows no categories.')
        else:
            rows, scales = DenseRows.checked(X, sample_weight, n_threads), []
        if metric == "precomputed":
            check_distances(rows.values, is_square=True)
        space = Dissimilarity(directions(rows.values) if metric == "cosine" else rows.values, metric, n_threads)
        found = find_medoids(space, rows.weights, cluster_count(self.n_clusters, rows), n_init, rng)

        self._record_columns(X)
        self.cluster_centers_ = None if metric == "precomputed" else rows.values[found.rows]
        if metric == "gower":
            points, counted = rows.values[found.rows], rows.values[slice(None) if weights is None else weights > 0]
            self._is_rare = np.column_stack([*map(gower.Scale.are_rare, scales, points.T, counted.T)])
            points[self._is_rare] = gower.UNMATCHED
            self._needs_rare = self._is_rare.any() and (space.nearest(points)[0] != found.labels).any()
            cells = [scale.plain(column, found.rows) for scale, column in zip(scales, columns, strict=True)]
            scales = [scale.narrowed(kept) for scale, kept in zip(scales, cells, strict=True)]
            self.cluster_centers_ = np.array(cells, dtype=object).T
        self._metric, self._scales = metric, scales
        self.medoid_indices_, self.labels_, self.inertia_, self.sizes_ = found
        return self

    def predict(self, X: Any) -> np.ndarray:
        """The index of each row's nearest medoid, with ties to the lower index."""
        return self._space(X).nearest(self._points())[0]

    def transform(self, X: Any) -> np.ndarray:
        """The distance from each row to each medoid, of shape (n, k)."""
        space = self._space(X)
        distances = np.empty((len(space.values), self._n_features_out), space.values.dtype)
        for part, table in space.slabs(self._points(), np.arange(len(distances))):
            distances[part] = table.T
        return distances

    def score(self, X: Any, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the sum of the distances to the nearest medoids, so that higher is better. `y` is ignored."""
        return -weighted_total(self._space(X).nearest(self._points())[1], sample_weight)

    def save(self, path: StrPath, *, keep_rare: bool = False) -> None:
        """Write the model as JSON, which `centroidal.load` opens. It holds the medoids' own values.

        Under "gower", a rare category or an e-mail address may stand for one person. Without `keep_rare` it is
        withheld, and then differs from every row's.
        """
        write_model(path, self._KIND, self.to_saved(keep_rare))

    def to_saved(self, keep_rare: bool = False) -> dict[str, Any]:
        """The body of the file that `save` writes."""
        check_is_fitted(self)
        is_mixed, named = self._metric == "gower", self.categorical
        cells, scales = self.cluster_centers_, self._scales
        if is_mixed and not keep_rare:
            if self._needs_rare:
                raise InputError(
                    "Some rows owe their cluster to a rare category or an e-mail address, which may "
                    "stand for one person. Fit without such columns, or save with keep_rare=True to name it."
                )
            cells = np.where(self._is_rare, gower.WITHHELD, cells)
            scales = [scale.narrowed(kept) for scale, kept in zip(scales, cells.T.tolist(), strict=True)]
        plain = copy(self).set_params(categorical=None)  # `describe` takes no list of names
        return describe(plain, self._SAVED + (() if is_mixed else self._SAVED_IF_SET)) | {
            "metric": self._metric,
            "categorical": None if named is None else [np.asarray(name).item() for name in gower.listed(named)],
            "scales": [asdict(scale) for scale in scales],
            "medoids": cells.tolist() if is_mixed else None,
        }

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        self.categorical, self._metric = body["categorical"], one_of("metric", body["metric"], METRICS)
        self._scales = [gower.Scale(**scale) for scale in body["scales"]]
        if self._metric == "gower":
            self.cluster_centers_ = np.array(body["medoids"], dtype=object)
        points, k, d = self._points(), self._n_features_out, self.n_features_in_
        if not (np.isin(points, range(d)).all() if self._metric == "precomputed" else points.shape == (k, d)):
            raise InputError("its medoids do not suit its columns")

    def _space(self, X: Any) -> Dissimilarity:
        check_is_fitted(self)
        n_threads = thread_count(self.n_threads)
        columns = gower.columns_of(X) if self._metric == "gower" else []
        values = np.empty(0) if columns else as_matrix(X)
        self._match_columns(X)
        if columns:
            return Dissimilarity(gower.prepared(columns, self._scales), "gower", n_threads)
        check_values(values, "X", n_threads, getattr(X, "columns", None))
        if self._metric == "precomputed":
            check_distances(values, is_square=False)
        return Dissimilarity(directions(values) if self._metric == "cosine" else values, self._metric, n_threads)

    def _points(self) -> np.ndarray:
        """The medoids, as `Dissimilarity.locate` would give them."""
        if self._metric == "precomputed":
            return self.medoid_indices_
        if self._metric == "gower":
            return gower.prepared(gower.columns_of(self.cluster_centers_), self._scales).copy()
        centers = as_matrix(self.cluster_centers_, "cluster_centers_")
        check_values(centers, "cluster_centers_")
        return (directions(centers) if self._metric == "cosine" else centers).astype(np.float64)

    @property
    def _n_features_out(self) -> int:
        return len(self.medoid_indices_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = tags.input_tags.positive_only = self.metric == "precomputed"
        tags.input_tags.allow_nan = self.metric == "gower"
        tags.transformer_tags.preserves_dtype = ["float64"] if self.metric == "gower" else ["float64", "float32"]
        return tags
