"""An estimator's parameters and fitted attributes, to and from the plain data of a model file."""

from collections.abc import Iterable
from typing import Any, TypeVar

import numpy as np
from sklearn.base import BaseEstimator

from centroidal.errors import InputError
from centroidal.estimators.storage import decode_array, encode_array
from centroidal.rows.checks import as_matrix, check_values, is_sparse

Model = TypeVar("Model", bound=BaseEstimator)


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


def restore(model: Model, body: dict[str, Any], attributes: Iterable[str]) -> Model:
    """Give a fresh `model` what `describe` returned for one that has `cluster_centers_`."""
    fitted = decode_values(body["fitted"])
    centers = as_matrix(fitted["cluster_centers_"], "cluster_centers_")
    check_values(centers, "cluster_centers_")
    model.set_params(**decode_values(body["parameters"]))
    for name in attributes:
        setattr(model, name, fitted[name])
    model.cluster_centers_, model.n_features_in_ = centers.copy(), centers.shape[1]
    if (names := body["feature_names"]) is not None:
        if len(names) != model.n_features_in_:
            raise InputError(f"it has {len(names)} feature names for {model.n_features_in_} columns")
        model.feature_names_in_ = np.array(names, dtype=object)
    return model


def decode_values(encoded: dict[str, Any]) -> dict[str, Any]:
    """The "parameters" or the "fitted" part of what `describe` returned, with its arrays restored."""
    return {name: decode_array(value) if isinstance(value, dict) else value for name, value in encoded.items()}


def _encode(value: Any) -> Any:
    if value is None or isinstance(value, str | int):
        return value
    array = np.asarray(value.toarray() if is_sparse(value) else value)
    if array.dtype.kind not in "biuf":  # Such as a data frame with nullable columns.
        array = array.astype(np.float64)
    return array.item() if array.ndim == 0 and np.isfinite(array) else encode_array(array)
