"""Model files: versioned plain JSON, described in docs/model-format.md. Opening one never runs code from it."""

import hashlib
import json
from binascii import a2b_base64, b2a_base64
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.estimators.migrations import migrated
from centroidal.files import StrPath, atomic_write, check_ending
from centroidal.methods.registry import METHODS

FORMAT = "centroidal-model"
VERSION = 2
MAX_LISTED_VALUES = 10_000  # A larger array is packed: nobody reads it, and digits are slow and five times its size.
_PACKED_KEYS = {"dtype", "shape", "base64"}

# A file picks from this table, so it can never name a module to import.
_CLASSES = {
    **{name: method.estimator for name, method in METHODS.items()},
    "segmentation": "centroidal.workflows.table.result:Segmentation",
    "visual_words": "centroidal.images.words:VisualWords",
    "topics": "centroidal.workflows.documents.result:Topics",
}
# What reading well-formed JSON of the wrong structure can raise.
_MALFORMED = (ArithmeticError, AttributeError, LookupError, TypeError, ValueError)


def load(path: StrPath) -> Any:
    """Open a model written by its `save` method, or by `centroidal fit`."""
    kind, body = read_model(path)
    if kind not in _CLASSES:
        raise InputError(f"{path} holds an unknown kind of model, {kind!r}. A newer Centroidal may open it.")
    model_class = resolve_name(_CLASSES[kind])
    try:
        return model_class.from_saved(body)
    except _MALFORMED as error:
        raise _malformed(path, error) from error


def write_model(path: StrPath, kind: str, body: dict[str, Any]) -> None:
    """Write `body`, which holds only JSON's types (see `encode_array`), as a model of that `kind`."""
    check_ending(path, "a model", [".json"])
    text = json.dumps(body, allow_nan=False)
    checksum = _checksum(json.loads(text))  # of what a reader will see
    head = json.dumps({"format": FORMAT, "version": VERSION, "kind": kind, "sha256": checksum})
    with atomic_write(path, is_brief=True) as file:
        file.writelines([head[:-1].encode(), b', "body": ', text.encode(), b"}\n"])


def read_model(path: StrPath) -> tuple[str, dict[str, Any]]:
    """The kind and the body of a model file in the current version, after checking its version and its checksum."""
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is damaged, or is not a Centroidal model: it is not valid JSON.") from error
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise InputError(f"{path} is not a Centroidal model. Give a file written by `save` or `centroidal fit`.")

    version, kind, body = (document.get(key) for key in ("version", "kind", "body"))
    if type(version) is not int or version < 1:
        raise _damaged(path, "it has no valid version")
    if version > VERSION:
        raise InputError(
            f"{path} has format version {version}, newer than this release reads ({VERSION}). Upgrade Centroidal."
        )
    if not isinstance(kind, str) or not isinstance(body, dict):
        raise _damaged(path, "it lacks its kind or its body")
    if document.get("sha256") != _checksum(body):
        raise _damaged(path, "its contents do not match its checksum")
    try:
        return kind, migrated(kind, version, body)
    except _MALFORMED as error:
        raise _malformed(path, error) from error


def encode_array(array: np.ndarray) -> dict[str, Any]:
    """A numeric array in JSON's types. Python prints floats with enough digits to get every bit back."""
    header = {"dtype": array.dtype.name, "shape": list(array.shape)}
    if array.size > MAX_LISTED_VALUES:
        little_endian = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
        return header | {"base64": b2a_base64(little_endian.data, newline=False).decode()}
    values = array.ravel().tolist()
    for index in np.flatnonzero(~np.isfinite(array)):
        values[index] = str(values[index])  # JSON has no NaN or infinity.
    return header | {"values": values}


def decode_array(encoded: dict[str, Any]) -> np.ndarray:
    """The array that `encode_array` was given."""
    dtype = np.dtype(encoded["dtype"])
    if dtype.kind not in "biuf":
        raise InputError(f"an array has the type {dtype}, which is not numeric")
    if "base64" in encoded:
        packed = np.frombuffer(a2b_base64(encoded["base64"], strict_mode=True), dtype.newbyteorder("<"))
        return packed.reshape(encoded["shape"]).astype(dtype)
    return np.array(encoded["values"], dtype=dtype).reshape(encoded["shape"])


def _checksum(body: dict[str, Any]) -> str:
    return _digest(json.dumps(_with_digests(body), sort_keys=True, separators=(",", ":")))


def _with_digests(part: Any) -> Any:
    """Each packed array's text replaced by its digest, which spares a slow sweep for characters to escape."""
    if not isinstance(part, dict):
        return part
    if part.keys() == _PACKED_KEYS and isinstance(part["base64"], str):
        return part | {"base64": _digest(part["base64"])}
    return {key: _with_digests(value) for key, value in part.items()}


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _malformed(path: StrPath, error: Exception) -> InputError:
    return _damaged(path, f"it lacks {error}" if isinstance(error, KeyError) else str(error))


def _damaged(path: StrPath, reason: str) -> InputError:
    return InputError(f"{path} is damaged: {reason.rstrip('.')}. Restore it from a copy, or fit and save again.")
