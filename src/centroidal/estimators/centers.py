"""What every estimator that ends with a set of centres does with them."""

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from centroidal.api import open_dataset
from centroidal.arguments import whole_number
from centroidal.engine.dataset import Dataset, MemoryDataset
from centroidal.engine.lloyd.query import Query
from centroidal.engine.lloyd.search import MOST_SCANNED, Nearest, scan
from centroidal.engine.result import KMeansResult
from centroidal.errors import InputError
from centroidal.estimators.base import ClusterModel
from centroidal.methods.registry import Trait, has_trait
from centroidal.rows.checks import as_matrix, check_values, is_sparse

if TYPE_CHECKING:
    from onnx import ModelProto

RESULT_ATTRIBUTES = ("inertia_", "sizes_", "n_iter_", "converged_", "stop_reason_", "history_")


class CenterModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterModel):
    """Labels, distances and scores from `cluster_centers_`. A subclass supplies `fit`."""

    cluster_centers_: np.ndarray
    inertia_: float
    sizes_: np.ndarray
    n_iter_: int
    _geometry = "euclidean", "error"  # the `metric`, and the rule for `missing` values, of the last fit

    def predict(self, X: ArrayLike) -> np.ndarray:
        """The index of each row's nearest centre, with ties to the lower index."""
        found = self._scan_or_query(X, 1)
        return found.labels.ravel() if isinstance(found, Nearest) else found.nearest()

    def search(self, X: ArrayLike, n: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances to each row's `n` nearest centres, and their indices, both of shape (rows, n).

        They are exact and nearest first, with ties to the lower index. Distances are those of `transform`.
        """
        if not hasattr(self, "cluster_centers_"):
            check_is_fitted(self)
        if (n := whole_number("n", n)) > (k := len(self.cluster_centers_)):
            raise InputError(f"n is {n}, but the model has {k} centres. Ask for at most {k}.")
        found = self._scan_or_query(X, n)
        if isinstance(found, Nearest):
            return found.distances(self._geometry[0] == "cosine"), found.labels
        return found.search(n)

    def transform(self, X: ArrayLike) -> np.ndarray:
        """The distance from each row to each centre, of shape (n, k)."""
        return self._query(X).distances()

    def score(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Minus the inertia of `X` about the fitted centres, so that higher is better. `y` is ignored."""
        return -self._query(X, sample_weight).inertia()

    def fit_transform(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any
    ) -> Any:
        """`fit`, and return the distances from the rows to the centres."""
        return self.fit(X, sample_weight=sample_weight, **options).transform(X)

    def to_onnx(self) -> "ModelProto":
        """An ONNX model from `X`, of the centres' float type, to `labels` and `distances`. It needs the extra `onnx`.

        Those are what `predict` and `transform` give. A row that they would refuse as not finite gets the label -1.
        """
        from centroidal.estimators.onnx_graph import nearest_center_model

        check_is_fitted(self)
        if not getattr(self, "refined_", True):
            raise InputError(
                "This bisecting model labels rows down its tree, and the ONNX graph finds the nearest centre. Fit with "
                "refine=True, or export KMeans.from_centers(model.cluster_centers_)."
            )
        columns = self.feature_names_in_.tolist() if hasattr(self, "feature_names_in_") else None
        return nearest_center_model(self.cluster_centers_, *self._geometry, getattr(self, "cutoff_", None), columns)

    def _record_result(self, result: KMeansResult, names: tuple[str, ...] = RESULT_ATTRIBUTES) -> None:
        self.cluster_centers_, self.labels_ = result.centers, result.labels
        for name in names:
            setattr(self, name, getattr(result, name.removesuffix("_")))

    def _restore(self, body: dict[str, Any]) -> None:
        super()._restore(body)
        centers = as_matrix(self.cluster_centers_, "cluster_centers_")
        check_values(centers, "cluster_centers_")
        self.cluster_centers_, self.n_features_in_ = centers.copy(), centers.shape[1]

    def _open(self, X: Any, sample_weight: Any, resumable: bool = False) -> Dataset:
        return open_dataset(X, sample_weight, getattr(self, "memory", None), self.n_threads, resumable)

    def _open_checked(self, X: ArrayLike, sample_weight: Any = None) -> Dataset:
        check_is_fitted(self)
        data = self._open(X, sample_weight)
        self._check_columns(data.header)
        return data

    def _query(self, X: ArrayLike, sample_weight: Any = None) -> Query:
        return self._open_checked(X, sample_weight).query(self.cluster_centers_, *self._geometry)

    def _scan_or_query(self, X: Any, n: int) -> Nearest | Query:
        """The answer for a few rows, and otherwise the means to get it."""
        spherical = self._geometry[0] == "cosine"
        # scikit-learn's checks of columns would take longer than the answer, and find nothing in a plain array.
        is_plain = (
            type(X) is np.ndarray and hasattr(self, "cluster_centers_") and not hasattr(self, "feature_names_in_")
        )
        if is_plain and (found := scan(X, self.cluster_centers_, n, spherical, self.n_threads)):
            return found
        data = self._open_checked(X)
        if isinstance(data, MemoryDataset) and _is_few(X):
            rows = as_matrix(X, allow_missing=self._geometry[1] == "ignore")
            if found := scan(rows, self.cluster_centers_, n, spherical, self.n_threads):
                return found
        return data.query(self.cluster_centers_, *self._geometry)

    @property
    def _n_features_out(self) -> int:
        return len(self.cluster_centers_)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = has_trait(self._KIND, Trait.SPARSE)
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def _is_few(X: Any) -> bool:
    shape: Any = (len(X),) if isinstance(X, list | tuple) else getattr(X, "shape", ())
    return not is_sparse(X) and len(shape) > 0 and shape[0] <= MOST_SCANNED
