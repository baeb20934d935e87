"""What all estimators share: their parameters, the columns of the fit, and the model file."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import Any, ClassVar, Self, TypeVar, dataclass_transform

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.arguments import thread_count
from centroidal.errors import InputError, InputTypeError
from centroidal.estimators.storage import decode_array, encode_array, write_model
from centroidal.files import StrPath
from centroidal.rows.checks import as_matrix, as_plain, check_values, is_sparse
from centroidal.rows.dense import DenseRows

Estimator = TypeVar("Estimator", bound=BaseEstimator)


@dataclass_transform(eq_default=False, field_specifiers=(field,))
def with_parameters(cls: type[Estimator]) -> type[Estimator]:
    """Make `__init__` from the class's annotations. As scikit-learn asks, it only stores its arguments."""
    dataclass(eq=False, repr=False, match_args=False)(cls)
    del cls.__dataclass_fields__  # Dask tells dataclasses apart by their fields alone, and would confuse two fits.
    return cls


class ClusterModel(ClusterMixin, BaseEstimator):
    """A subclass supplies `fit`, its kind among `storage`'s, and the names of the attributes that its file holds.

    `labels_` is never among those: it describes the rows of the fit, and would make a file grow with them.
    """

    _KIND: ClassVar[str]
    _SAVED: ClassVar[tuple[str, ...]]
    _SAVED_IF_SET: ClassVar[tuple[str, ...]] = ()
    n_threads: int | None
    n_features_in_: int
    feature_names_in_: np.ndarray
    labels_: np.ndarray

    def fit_predict(
        self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None, **options: Any
    ) -> np.ndarray:
        """`fit`, and return `labels_`."""
        return self.fit(X, sample_weight=sample_weight, **options).labels_

    def save(self, path: StrPath) -> None:
        """Write the model as JSON, which `centroidal.load` opens. `labels_` is left out."""
        write_model(path, self._KIND, self.to_saved())

    def to_saved(self) -> dict[str, Any]:
        """The body of this model's file, in JSON's types."""
        check_is_fitted(self)
        return describe(self, (*self._SAVED, *self._SAVED_IF_SET))

    @classmethod
    def from_saved(cls, body: dict[str, Any]) -> Self:
        """The model whose `to_saved` gave `body`."""
        model = cls()
        model._restore(body)
        if (names := body["feature_names"]) is not None:
            if len(names) != model.n_features_in_:
                raise InputError(f"it has {len(names)} feature names for {model.n_features_in_} columns")
            model.feature_names_in_ = np.array(names, dtype=object)
        return model

    def _restore(self, body: dict[str, Any]) -> None:
        """Take all of `body` but the feature names, and refuse it if its parts disagree."""
        fitted = decode_values(body["fitted"])
        self.set_params(**decode_values(body["parameters"]))
        for name in (*self._SAVED, *(name for name in self._SAVED_IF_SET if name in fitted)):
            setattr(self, name, fitted[name])

    def _record_columns(self, X: Any) -> None:
        """A fit changes nothing before this, so that one that fails leaves an earlier model whole."""
        self._match_columns(X, reset=True)

    def _check_columns(self, X: Any) -> None:
        """Only their names and number: the engine checks the values as it reads them."""
        check_is_fitted(self)
        try:
            self._match_columns(X)
        except InputError:
            if not is_sparse(X):
                as_matrix(X, allow_missing=True)  # It explains better why something is not rows at all.
            raise

    def _match_columns(self, X: Any, reset: bool = False) -> None:
        try:
            validate_data(self, X, reset=reset, skip_check_array=True)
        except (TypeError, ValueError, IndexError) as error:
            raise (InputTypeError if isinstance(error, TypeError) else InputError)(str(error)) from error


def describe(estimator: BaseEstimator, attributes: Iterable[str]) -> dict[str, Any]:
    """The parameters, the feature names, and those of `attributes` that the estimator has.

    A parameter that is code or a live random generator is not data. It is left out, and opens as its default.
    """
    parameters = {
        name: _encode(value)
        for name, value in estimator.get_params().items()
        if not (callable(value) or isinstance(value, np.random.RandomState | np.random.Generator))
    }
    names = getattr(estimator, "feature_names_in_", None)
    return {
        "parameters": parameters,
        "feature_names": None if names is None else names.tolist(),
        "fitted": {name: _encode(getattr(estimator, name)) for name in attributes if hasattr(estimator, name)},
    }


def decode_values(encoded: dict[str, Any]) -> dict[str, Any]:
    """The "parameters" or the "fitted" part of what `describe` returned, with its arrays restored."""
    return {name: decode_array(value) if isinstance(value, dict) else value for name, value in encoded.items()}


def _encode(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    array = np.asarray(value.toarray() if is_sparse(value) else as_plain(value))
    if array.dtype.kind not in "biuf":  # Such as a data frame with nullable columns.
        array = array.astype(np.float64)
    return array.item() if array.ndim == 0 and np.isfinite(array) else encode_array(array)


class LabelModel(ClusterModel):
    """For clusters that are not those of the nearest centre. A subclass supplies `_fit` and `_label`."""

    _SAVED: ClassVar[tuple[str, ...]] = ("n_features_in_", "n_clusters_", "sizes_")
    n_clusters_: int
    sizes_: np.ndarray

    def _fit(self, rows: DenseRows) -> dict[str, Any]:
        """The fitted attributes, `labels_` and `n_clusters_` among them."""
        raise NotImplementedError

    def _label(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def fit(self, X: ArrayLike, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of `X`, of shape (n, d). `y` is ignored."""
        rows = DenseRows.checked(X, sample_weight, thread_count(self.n_threads))
        fitted = self._fit(rows)
        self._record_columns(X)
        self.__dict__.update(fitted)
        self.sizes_ = np.bincount(self.labels_ + 1, rows.weights, self.n_clusters_ + 1)[1:]
        return self

    def predict(self, X: ArrayLike) -> np.ndarray:
        """Label rows by the rule that the class describes. The rows of the fit get `labels_`."""
        return self._label(self._checked(X))

    def _checked(self, X: ArrayLike) -> np.ndarray:
        self._check_columns(X)
        values = as_matrix(X)
        check_values(values, "X", thread_count(self.n_threads), getattr(X, "columns", None))
        return values
