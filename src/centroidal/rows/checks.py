"""Turning what users pass into arrays, with errors that name the place of a fault."""

import mmap
import sys
from collections.abc import Callable
from math import isfinite
from typing import Any, NoReturn

import numpy as np

from centroidal.errors import InputError, InputTypeError, Row
from centroidal.kernels.dense.magnitude import largest_magnitude
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.widening import BFLOAT16, NARROW_TYPES, Matrix, Widened

MAX_ROWS = 2**31 - 1024  # row numbers are 32 bits, with room for a last tile
MAX_COLUMNS = 500_000  # beyond it the float32 filter's error bound says nothing
MAX_SPARSE_COLUMNS = 2**31 - 1  # column numbers are 32 bits
MAX_CENTER_ELEMENTS = 2**30  # centres are dense even where rows are not
# Within these, squares and their weighted sums neither overflow nor vanish in float64.
LARGEST_VALUE, SMALLEST_VALUE = 1e100, 1e-100
LARGEST_WEIGHT, SMALLEST_WEIGHT = 1e50, 1e-50
# Up to this many, a float32 copy costs little, and spares compiling the kernels for another type.
COPIED_ELEMENTS = 1 << 21
DISTANCE_ROUNDING = 1e-6  # of a precomputed matrix, relative to its largest entry


def column_name(column: int, columns: Any) -> str:
    return str(column) if columns is None else repr(list(columns)[column])


def _place(name: str, index: tuple[Any, ...], columns: Any = None) -> list[str | Row]:
    if len(index) != 2:
        return [f"{name} at position {', '.join(map(str, index))}"]
    return [f"{name} at row ", Row(index[0]), f", column {column_name(index[1], columns)}"]


def _refuse_element(array: np.ndarray, name: str, columns: Any) -> NoReturn:
    if not array.ndim:  # such as a path, a generator or a lazy frame
        raise InputTypeError(
            f"{name} is of type {type(array.item()).__name__}, not a number or an array of them. Give the values "
            "themselves, in memory."
        )
    for index, element in np.ndenumerate(array):
        try:
            if isinstance(element, str | bytes):
                raise ValueError(f"{str(element)[:40]!r} is text")
            float(element)
        except (TypeError, ValueError, OverflowError) as error:
            parts = *_place(name, index, columns), f" is not a number: {error}. Convert it, or leave the column out."
            raise (InputTypeError if isinstance(error, TypeError) else InputError)(*parts) from None
    raise InputTypeError(f"{name} holds values of type {array.dtype}, not numbers. Convert them first.")


def is_sparse(values: Any) -> bool:
    """It never imports SciPy: whoever holds a sparse matrix has done that."""
    sparse = sys.modules.get("scipy.sparse")
    return sparse is not None and sparse.issparse(values)


def is_dask(values: Any) -> bool:
    return type(values).__module__.startswith("dask") and hasattr(values, "__dask_graph__")


def shared_mapping(array: Any) -> mmap.mmap | None:
    """The mapping under a memory-mapped array, unless it is copy-on-write: those pages hold the only copy."""
    while isinstance(array, np.ndarray):
        if isinstance(array, np.memmap) and isinstance(array.base, mmap.mmap):
            return None if array.mode == "c" else array.base
        array = array.base
    return None


def compute_dtype(dtype: np.dtype) -> np.dtype:
    """The type in which values of this one are clustered: float32 for itself and the narrow types, else float64."""
    return np.dtype(np.float32 if is_read_in_place(dtype.newbyteorder("=")) and dtype.itemsize <= 4 else np.float64)


def is_read_in_place(dtype: np.dtype) -> bool:
    return dtype in (np.float32, np.float64, *NARROW_TYPES) or dtype.name == "bfloat16"


def is_real(dtype: np.dtype) -> bool:
    return dtype.kind in "biuf" or is_read_in_place(dtype)


def as_numpy(values: Any, name: str = "X") -> Any:
    """A Torch tensor, or an array of one of ml_dtypes' floats, in a type of NumPy's or as `BFLOAT16`. All else stays.

    Neither library is imported: whoever holds its arrays has done that.
    """
    if (torch := sys.modules.get("torch")) and isinstance(values, torch.Tensor):
        if values.device.type != "cpu":
            raise InputTypeError(f"{name} is a tensor on the device {values.device}. Bring it here with .cpu().")
        if values.layout != torch.strided:
            raise InputTypeError(f"{name} is a sparse tensor. Give a SciPy sparse matrix, or use .to_dense().")
        values = values.detach()
        if values.dtype == torch.bfloat16:
            return values.view(torch.int16).numpy(force=True).view(BFLOAT16)
        return (values.float() if values.is_floating_point() and values.itemsize == 1 else values).numpy(force=True)
    if torch and isinstance(values, list) and values and isinstance(values[0], torch.Tensor):
        return [as_numpy(part, name) for part in values]
    if isinstance(values, np.ndarray) and values.dtype.type.__module__ == "ml_dtypes":
        if values.dtype.name == "bfloat16" and not isinstance(values, np.ma.MaskedArray):
            return values.view(BFLOAT16)
        return values.astype(np.complex64 if "complex" in values.dtype.name else np.float32)
    return values


def as_floats(values: Any, name: str, allow_missing: bool = False) -> np.ndarray:
    """A C-ordered array of its `compute_dtype`. With `allow_missing`, pandas' NA is NaN too."""
    values = as_numpy(values, name)
    if is_dask(values):
        raise InputTypeError(
            f"{name} is a Dask collection, which only KMeans, kmeans and sums_of_squares take. Call .compute() on it "
            "if it fits in memory."
        )
    if is_sparse(values):
        raise InputTypeError(f"{name} is sparse, and dense data is required. Convert it with .toarray().")
    if isinstance(values, np.ma.MaskedArray):
        values = np.ma.filled(values.astype(np.result_type(values.dtype, np.float32)), np.nan)
    try:
        array = np.asarray(values)
    except ValueError as error:
        raise InputError(f"The rows of {name} differ in length. Give every row the same columns.") from error
    if array.dtype == BFLOAT16:
        words = array.view(np.uint16).astype(np.uint32, order="C")
        return np.left_shift(words, 16, out=words).view(np.float32)
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported: split {name} into real and imaginary columns.")
    columns = getattr(values, "columns", None)
    if array.dtype.kind in "US":
        _refuse_element(np.asarray(values, dtype=object), name, columns)
    if array.dtype.kind not in "biufO":
        _refuse_element(np.empty(0, array.dtype), name, columns)
    if allow_missing and array.dtype.kind == "O" and (pandas := sys.modules.get("pandas")):
        array = np.where(pandas.isna(array), np.nan, array)
    try:
        return np.require(array, compute_dtype(array.dtype), ["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"])
    except (TypeError, ValueError, OverflowError):
        _refuse_element(array, name, columns)


def as_matrix(X: Any, name: str = "X", allow_missing: bool = False) -> np.ndarray:
    """Read-only rows of floats, copied only if they must be. Their values are not looked at."""
    matrix = as_floats(X, name, allow_missing)
    check_shape(matrix.shape, name, MAX_COLUMNS)
    return read_only(matrix)


def as_plain(values: Any) -> Any:
    """`as_numpy`, with bfloat16 widened to float32."""
    values = as_numpy(values)
    return as_floats(values, "X") if isinstance(values, np.ndarray) and values.dtype == BFLOAT16 else values


def as_stored_matrix(X: Any, allow_missing: bool = False) -> np.ndarray:
    """`as_matrix`, but an array or a tensor of a narrow type keeps it."""
    X = as_numpy(X)
    if not isinstance(X, np.ndarray) or isinstance(X, np.ma.MaskedArray) or X.dtype not in NARROW_TYPES:
        return as_matrix(X, allow_missing=allow_missing)
    check_shape(X.shape, "X", MAX_COLUMNS)
    return read_only(np.require(X, requirements=["C_CONTIGUOUS", "ALIGNED", "ENSUREARRAY"]))


def as_rows(X: Any) -> Matrix:
    """`as_matrix` for the engine, which widens many narrow rows as it reads them."""
    if isinstance(X, Widened):
        return X
    stored = as_stored_matrix(X)
    return Widened(stored) if stored.dtype in NARROW_TYPES and stored.size > COPIED_ELEMENTS else as_matrix(stored)


def check_shape(shape: tuple[int, ...], name: str, max_columns: int) -> None:
    if len(shape) != 2:
        raise InputError(
            f"{name} must be a 2D array of rows by columns, but its shape is {shape}. Reshape your data, "
            f"with {name}.reshape(-1, 1) for one column or {name}.reshape(1, -1) for one row."
        )
    n, d = shape
    if n == 0:
        raise InputError(f"{name} has no rows: 0 sample(s) (shape={shape}) while a minimum of 1 is required.")
    if d == 0:
        raise InputError(f"{name} has no columns: 0 feature(s) (shape={shape}) while a minimum of 1 is required.")
    if n > MAX_ROWS or d > max_columns:
        raise InputError(
            f"{name} has {n:,} rows and {d:,} columns; the limits are {MAX_ROWS:,} and {max_columns:,}. Use fewer."
        )


def check_start_columns(init: Any, X: Any) -> None:
    """Refuse named starting centres that have a column of X in another place: they are taken by position."""
    if not hasattr(init, "columns") or not hasattr(X, "columns"):
        return
    known = set(X.columns)
    for place, (name, expected) in enumerate(zip(init.columns, X.columns, strict=False)):
        if name != expected and name in known:
            raise InputError(
                f"Column {place} is {name!r} in init and {expected!r} in X. Put the columns of init in the order of X."
            )


def check_values(
    matrix: Matrix,
    name: str = "X",
    n_threads: int = 1,
    columns: Any = None,
    place: Callable[[int], tuple[int, int]] | None = None,
) -> float:
    """Refuse NaN, infinity and values too large to square. Returns the largest magnitude.

    `place` turns an element's flat position into the row and column to name, if they are not the matrix's own.
    """
    if isinstance(matrix, Widened) and matrix.factors is not None:
        return 1.0  # Directions, which were checked before they were scaled.
    spans = threads.split(matrix.size, 16)
    peaks = threads.run(lambda start, stop: largest_magnitude(matrix, start, stop), spans, n_threads)
    for (start, stop), peak in zip(spans, peaks, strict=True):
        if not peak <= LARGEST_VALUE:
            top, left = divmod(start, d := matrix.shape[1])
            with np.errstate(invalid="ignore"):  # a signalling NaN
                elements = matrix[top : -(-stop // d)].ravel()[left : left + stop - start].astype(np.float64)
            first = int(np.argmin(np.abs(elements) <= LARGEST_VALUE))
            index = place(start + first) if place else divmod(start + first, d)
            value, where = elements[first], _place(name, index, columns)
            if isfinite(value):
                raise InputError(*where, f" is {value:g}, beyond the limit of {LARGEST_VALUE:g}. Rescale the data.")
            raise InputError(*where, f" is {'NaN' if np.isnan(value) else 'infinity'}. Fill in or remove such values.")
    return max(peaks)


def check_not_tiny(peak: float) -> None:
    if 0 < peak < SMALLEST_VALUE:
        raise InputError(f"All values of X are below {SMALLEST_VALUE:g}, too small to square. Rescale the data.")


def as_weights(sample_weight: Any, n: int) -> np.ndarray | None:
    """One float64 weight for each of `n` rows, or None if none are given."""
    if sample_weight is None:
        return None
    weights = as_floats(sample_weight, "sample_weight").astype(np.float64, copy=False)
    if weights.ndim == 0:
        weights = np.full(n, weights)
    if weights.shape != (n,):
        raise InputError(f"sample_weight has shape {weights.shape}. Give one weight for each of the {n} rows.")
    usable = (weights == 0) | ((weights >= SMALLEST_WEIGHT) & (weights <= LARGEST_WEIGHT))
    if not usable.all():
        row = int(np.argmin(usable))
        value = "NaN" if np.isnan(weights[row]) else f"{weights[row]:g}"
        rule = f"A weight must be finite and not negative: zero, or between {SMALLEST_WEIGHT:g} and {LARGEST_WEIGHT:g}."
        raise InputError("sample_weight at row ", Row(row), f" is {value}. {rule}")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least one row a positive weight.")
    return read_only(weights)


def check_distances(matrix: np.ndarray, is_square: bool) -> None:
    slack = DISTANCE_ROUNDING * abs(float(matrix.max()))
    if matrix.min() < -slack:
        raise InputError("Negative values in data: a precomputed X must hold distances. Convert similarities first.")
    if is_square and matrix.shape[0] != matrix.shape[1]:
        raise InputError(f"A precomputed X must be square, with each pair's distance. Its shape is {matrix.shape}.")
    if is_square and matrix.diagonal()[row := matrix.diagonal().argmax()] > slack:
        raise InputError(
            f"A precomputed X must hold distances, but row {row} is not at 0 from itself. Convert similarities first, "
            "or clear the diagonal with np.fill_diagonal(X, 0)."
        )
