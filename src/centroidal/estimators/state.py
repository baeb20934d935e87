"""An estimator's parameters and fitted attributes, to and from the plain data of a model file."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator

from centroidal.estimators.storage import decode_array, encode_array
from centroidal.rows.checks import is_sparse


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


def restore(model: BaseEstimator, body: dict[str, Any], attributes: Iterable[str], optional: Iterable[str]) -> None:
    """Give a fresh `model` the parameters and the attributes that `describe` returned."""
    fitted = decode_values(body["fitted"])
    model.set_params(**decode_values(body["parameters"]))
    for name in (*attributes, *(name for name in optional if name in fitted)):
        setattr(model, name, fitted[name])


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
