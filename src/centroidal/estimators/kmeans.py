"""`KMeans`: the engine's `kmeans` behind scikit-learn's estimator protocol."""

from contextlib import closing
from dataclasses import KW_ONLY, field, fields
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.utils import Tags

from centroidal.engine.fit import fit
from centroidal.engine.options import KMeansOptions
from centroidal.engine.result import StopReason
from centroidal.estimators.base import with_parameters
from centroidal.estimators.centers import RESULT_ATTRIBUTES, CenterModel
from centroidal.files import StrPath
from centroidal.progress import narrated
from centroidal.rows.checks import as_matrix, check_values

_OWN_CENTERS = "cluster_centers_"  # as a file's `init`, which `from_centers` would otherwise make twice as large


@with_parameters
class KMeans(CenterModel):
    """K-means clustering, with the arguments and attributes of scikit-learn's class.

    Parameters
    ----------
    n_clusters : int
        The number of clusters, k.
    init : str, array of shape (k, d), or callable
        "k-means++" (greedy), "plain-k-means++", "random" (rows), "box" (points in the data's bounding box), the
        starting centres, or a function `(X, k, random_state)` that returns them.
    n_init : int or "auto"
        How many fits to make. The one of lowest inertia is kept.
    max_iter : int
        The most Lloyd passes in one run.
    tol : float
        Stop when the centres' summed squared shift is at most `tol` times the columns' mean variance.
    algorithm : str
        How a pass is computed. It changes the time, never the result.
    random_state : int, RandomState, Generator or None
        The seed. None gives another result each time.
    effort : str
        How hard to look for a low inertia. "plain" is the textbook method.
    metric : "euclidean" or "cosine"
        With "cosine" only a row's direction counts. Centres have length 1; `transform` and the inertia use 1 - cosine.
    missing : "error" or "ignore"
        With "ignore" NaN marks a missing value, and distances and means are taken over the observed ones.
    on_empty : "reseed" or "drop"
        Whether a cluster that loses all its rows restarts at the farthest row, or is removed.
    n_threads : int or None
        None takes the cores that the process may use.
    inertia_tol : float
        Stop when a pass lowers the inertia by less than this share of it.
    verbose : int
        If not zero, print the fit's progress.
    copy_x : bool
        Accepted for scikit-learn's sake. The input is never changed, whatever its value.
    memory : int, str or None
        The memory that a fit may take, such as "1GB". None is half of what is free. Arrays beyond it are read in parts.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (k, d)
    labels_ : ndarray of shape (n,)
    inertia_ : float
    sizes_ : ndarray of shape (k,)
    n_iter_ : int
    converged_ : bool
    stop_reason_ : str
    history_ : ndarray of shape (n_iter_,)
        Each as in `KMeansResult`.
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (d,)
        Only after a fit on a data frame whose column names are strings.
    """

    _KIND = "kmeans"
    _SAVED = ("cluster_centers_",)
    _SAVED_IF_SET = RESULT_ATTRIBUTES  # `from_centers` sets none
    converged_: bool = field(init=False)
    stop_reason_: StopReason = field(init=False)
    history_: np.ndarray = field(init=False)

    n_clusters: int = 8
    _: KW_ONLY
    init: Any = "k-means++"
    n_init: int | str = "auto"
    max_iter: int = 300
    tol: float = 1e-4
    algorithm: str = "auto"
    random_state: int | np.random.RandomState | np.random.Generator | None = 0
    effort: str = "auto"
    metric: str = "euclidean"
    missing: str = "error"
    on_empty: str = "reseed"
    n_threads: int | None = None
    inertia_tol: float = 0.0
    verbose: int = 0
    copy_x: bool = True
    memory: int | str | None = None

    def fit(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, checkpoint: StrPath | None = None
    ) -> Self:
        """Cluster the rows of `X`: an array of shape (n, d), chunks of one, or a Dask collection. `y` is ignored.

        The fit keeps its state in the file `checkpoint`, and goes on from there if that exists.
        """
        names = (option.name for option in fields(KMeansOptions) if option.name != "record_centers")
        options = KMeansOptions(**{name: getattr(self, name) for name in names})
        with narrated(self.verbose), closing(self._open(X, sample_weight, checkpoint is not None)) as data:
            result = fit(data, self.n_clusters, options, checkpoint)
        self._record_columns(data.header)
        self._record_result(result)
        self._geometry = self.metric, self.missing
        return self

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Any:
        """`fit`, and return the distances from the rows to the centres."""
        X, sample_weight = self._open(X, sample_weight).source  # once, as an iterator cannot be read again
        return self.fit(X, sample_weight=sample_weight, **options).transform(X)

    @classmethod
    def from_centers(cls, centers: ArrayLike, **parameters: Any) -> Self:
        """A model that predicts with `centers`, of shape (k, d), in their order. A later `fit` starts from them."""
        matrix = as_matrix(centers, "centers")
        check_values(matrix, "centers", columns=getattr(centers, "columns", None))
        model = cls(**{"n_clusters": len(matrix), "init": matrix.copy(), **parameters})
        model._record_columns(centers)
        model.cluster_centers_, model._geometry = matrix.copy(), (model.metric, model.missing)
        return model

    def to_saved(self) -> dict[str, Any]:
        """The file holds the fit's metric apart from the parameters, which may have been set since."""
        body = super().to_saved()
        if body["parameters"].get("init") == body["fitted"]["cluster_centers_"]:
            body["parameters"]["init"] = _OWN_CENTERS
        return body | {"metric": self._geometry[0], "missing": self._geometry[1]}

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        self._geometry = body.get("metric", self.metric), body.get("missing", self.missing)  # Version 1 lacks them.
        if body["parameters"].get("init") == _OWN_CENTERS:
            self.init = self.cluster_centers_.copy()

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self.missing == "ignore"
        return tags
