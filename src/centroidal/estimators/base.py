"""What all estimators share: the columns of the fit, and the model file."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClusterMixin
from sklearn.utils.validation import check_is_fitted, validate_data

from centroidal.errors import InputError, InputTypeError
from centroidal.estimators.state import describe, restore
from centroidal.estimators.storage import write_model
from centroidal.files import StrPath
from centroidal.rows.checks import as_matrix, is_sparse


class ClusterModel(ClusterMixin, BaseEstimator):
    """A subclass supplies `fit`, its kind among `storage`'s, and the names of the attributes that its file holds.

    `labels_` is never among those: it describes the rows of the fit, and would make a file grow with them.
    """

    _KIND: ClassVar[str]
    _SAVED: ClassVar[tuple[str, ...]]
    _SAVED_IF_SET: ClassVar[tuple[str, ...]] = ()
    n_threads: int | None
    n_features_in_: int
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
        restore(self, body, self._SAVED, self._SAVED_IF_SET)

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
