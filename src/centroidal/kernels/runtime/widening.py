"""A matrix that is stored in one type and read as float32: its narrow numbers widened, and its rows perhaps scaled.

Kernels read rows through `load_row`, `load_row_wide`, `pack_tile`, `prefetch_row` and `X[i, f]`. Those take an array
or a `Widened`, so a kernel is written once, and gives a `Widened` the very bits that it gives its float32 copy.
"""

import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import from_dtype, types
from numba.extending import (
    NativeValue,
    intrinsic,
    lower_builtin,
    make_attribute_wrapper,
    models,
    register_model,
    type_callable,
    unbox,
)

from centroidal.kernels.runtime.compiler import kernel, read_only
from centroidal.kernels.runtime.host import FEATURES, TILE
from centroidal.kernels.runtime.numba_internals import cgutils
from centroidal.kernels.runtime.vectors import I32, I64, Emitter, Vector, emits, store

BFLOAT16 = np.dtype([("bfloat16", np.uint16)])  # NumPy has none
NARROW_TYPES = np.dtype(np.float16), BFLOAT16, np.dtype(np.int8), np.dtype(np.uint8)

HAS_HALF_FLOATS = "neon" in FEATURES or {"avx", "f16c"} <= FEATURES  # an instruction that widens them

_FLOAT = ir.FloatType()
_UNSCALED = read_only(np.empty(0))


class Widened:
    """To Python too it is a read-only float32 matrix, of which indexing gives a copy. Only `nbytes` is as stored.

    `stored` is C-ordered, and narrow or float32. With `factors`, a value is its float64 product with that of its row.
    """

    dtype, ndim = np.dtype(np.float32), 2

    def __init__(self, stored: np.ndarray, factors: np.ndarray | None = None) -> None:
        self.stored, self.factors = read_only(stored), None if factors is None else read_only(factors)
        self.shape, self.size, self.nbytes = stored.shape, stored.size, stored.nbytes
        self._numba_type_ = _WidenedType(stored.dtype, factors is not None)
        self._members = self.stored.view(_word(stored.dtype)), _UNSCALED if factors is None else self.factors

    def __reduce__(self) -> tuple[Any, ...]:
        return Widened, (self.stored, self.factors)

    def __len__(self) -> int:
        return len(self.stored)

    def __array__(self, dtype: Any = None, copy: Any = None) -> np.ndarray:
        out = np.empty(self.shape, self.dtype)
        _widen(self, out)
        return out

    def __getitem__(self, key: Any) -> np.ndarray:
        """Rows by a slice or an array of numbers, and then perhaps columns."""
        rows, *columns = key if isinstance(key, tuple) else (key,)
        return np.asarray(self.only(rows))[:, *columns]

    def only(self, rows: slice | np.ndarray) -> "Widened":
        factors = None if self.factors is None else np.ascontiguousarray(self.factors[rows])
        return Widened(np.ascontiguousarray(self._members[0][rows]).view(self.stored.dtype), factors)

    def take(self, rows: np.ndarray, axis: int) -> np.ndarray:
        assert axis == 0
        return self[rows]


Matrix = np.ndarray | Widened


def _word(storage: np.dtype) -> np.dtype:
    """Numba has no arrays of half floats, so it gets their bits."""
    return np.dtype(np.uint16) if storage.itemsize == 2 else storage


class _WidenedType(types.Type):
    dtype = types.float32

    def __init__(self, storage: np.dtype, is_scaled: bool) -> None:
        self.storage, self.is_scaled = storage, is_scaled
        self.stored = types.Array(from_dtype(_word(storage)), 2, "C", readonly=True)
        super().__init__(f"Widened({storage}, {is_scaled})")


_FACTORS, _SHAPE = types.Array(types.float64, 1, "C", readonly=True), types.UniTuple(types.intp, 2)


@register_model(_WidenedType)
class _WidenedModel(models.StructModel):
    def __init__(self, manager: Any, kind: _WidenedType) -> None:
        super().__init__(manager, kind, [("stored", kind.stored), ("factors", _FACTORS), ("shape", _SHAPE)])


make_attribute_wrapper(_WidenedType, "shape", "shape")


@unbox(_WidenedType)
def _unbox(kind: _WidenedType, source: Any, c: Any) -> Any:
    members = c.pyapi.object_getattr_string(source, "_members")
    native = c.unbox(types.Tuple([kind.stored, _FACTORS]), members)
    c.pyapi.decref(members)
    matrix = cgutils.create_struct_proxy(kind)(c.context, c.builder)
    matrix.stored, matrix.factors = cgutils.unpack_tuple(c.builder, native.value)
    matrix.shape = c.context.make_array(kind.stored)(c.context, c.builder, matrix.stored).shape
    return NativeValue(matrix._getvalue(), is_error=native.is_error, cleanup=native.cleanup)


def _widen_half(emit: Emitter, words: Any) -> Any:
    builder, floats, integers = emit.builder, *(ir.VectorType(kind, words.type.count) for kind in (_FLOAT, I32))
    if HAS_HALF_FLOATS:
        return builder.fpext(builder.bitcast(words, ir.VectorType(ir.HalfType(), words.type.count)), floats)
    # Elsewhere LLVM would call a library that a process need not have. A product mends the exponent's bias.
    words = builder.zext(words, integers)
    size = builder.shl(builder.and_(words, integers(0x7FFF)), integers(13))
    finite = builder.bitcast(builder.fmul(builder.bitcast(size, floats), floats(2.0**112)), integers)
    is_finite = builder.icmp_signed("<", size, integers(0x7C00 << 13))
    sign = builder.shl(builder.and_(words, integers(0x8000)), integers(16))
    size = builder.select(is_finite, finite, builder.or_(size, integers(0x7F800000)))
    return builder.bitcast(builder.or_(size, sign), floats)


class RowReader:
    """LLVM instructions that read an array or a `Widened`, for the body of one intrinsic."""

    def __init__(self, emit: Emitter, kind: Any, matrix: Any) -> None:
        self._emit, self._storage, self._factors = emit, None, None
        if isinstance(kind, _WidenedType):
            parts = cgutils.create_struct_proxy(kind)(emit.context, emit.builder, matrix)
            self._storage, self._factors = kind.storage, emit.data(_FACTORS, parts.factors) if kind.is_scaled else None
            kind, matrix = kind.stored, parts.stored
        array = emit.context.make_array(kind)(emit.context, emit.builder, matrix)
        self._data, self._word, self._width = array.data, kind.dtype, emit.builder.extract_value(array.shape, 1)

    def read(self, rows: list[Any], column: Any, lanes: int) -> Any:
        """One vector with `lanes` elements of each of `rows`, from `column` on."""
        emit, piece = self._emit, Vector(self._word, lanes)
        data = emit.builder.gep(self._data, [column])
        values = self._widen(emit.join([emit.load(data, emit.builder.mul(i, self._width), piece) for i in rows]))
        if self._factors is None:
            return values
        factors = emit.join([emit.splat(emit.element(self._factors, i), lanes) for i in rows])
        products = emit.builder.fmul(emit.convert(values, types.float32, types.float64), factors)
        return emit.convert(products, types.float64, types.float32)

    def _widen(self, words: Any) -> Any:
        builder, storage = self._emit.builder, self._storage
        floats, integers = (ir.VectorType(kind, words.type.count) for kind in (_FLOAT, I32))
        if storage is None or storage == np.float32:
            return words
        if storage == np.float16:
            return _widen_half(self._emit, words)
        if storage == BFLOAT16:
            return builder.bitcast(builder.shl(builder.zext(words, integers), integers(16)), floats)
        return builder.sitofp((builder.sext if storage == np.int8 else builder.zext)(words, integers), floats)


def _row_loader(as_type: Any = None) -> Any:
    @intrinsic(prefer_literal=True)
    def load(_: Any, matrix: Any, i: Any, column: Any, lanes: Any) -> Any:
        vector = Vector(as_type or matrix.dtype, lanes.literal_value)

        def body(emit: Emitter, source: Any, row: Any, f: Any, _: Any) -> Any:
            values = RowReader(emit, matrix, source).read([row], f, vector.lanes)
            return emit.convert(values, matrix.dtype, vector.dtype)

        return emits(vector(matrix, types.intp, types.intp, lanes), body, whole_first=True)

    return load


# A constant number of elements of row i from a column on: in the matrix's float type, or as float64.
load_row, load_row_wide = _row_loader(), _row_loader(types.float64)


@intrinsic
def as_stored(_: Any, matrix: Any) -> Any:
    """The array in whose memory a matrix lies."""
    if isinstance(matrix, _WidenedType):
        return matrix.stored(matrix), lambda _, builder, __, values: builder.extract_value(values[0], 0)
    return matrix(matrix), lambda _, __, ___, values: values[0]


@type_callable(len)
def _type_length(_: Any) -> Any:
    return lambda matrix: types.intp if isinstance(matrix, _WidenedType) else None


@lower_builtin(len, _WidenedType)
def _length(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    return builder.extract_value(values[0], [2, 0])


@type_callable(operator.getitem)
def _type_element(_: Any) -> Any:
    return lambda matrix, place: types.float32 if isinstance(matrix, _WidenedType) else None


@lower_builtin(operator.getitem, _WidenedType, types.BaseTuple)
def _element(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    place = zip(cgutils.unpack_tuple(builder, values[1]), signature.args[1], strict=True)
    i, column = (context.cast(builder, number, kind, types.intp) for number, kind in place)
    element = RowReader(Emitter(context, builder), signature.args[0], values[0]).read([i], column, 1)
    return builder.extract_element(element, I64(0))


@kernel
def _widen(X: Widened, out: np.ndarray) -> None:
    n, d = X.shape
    for i in range(n):
        for f in range(0, d - TILE + 1, TILE):
            store(out, i * d + f, load_row(X, i, f, TILE))
        for f in range(d - d % TILE, d):
            out[i, f] = X[i, f]
