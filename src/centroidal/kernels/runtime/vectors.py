"""Explicit vectors for Numba: a type, its operators, and a few LLVM intrinsics.

A vector has TILE lanes unless a load asks for another number; LLVM spreads it over the host's registers. A scalar
beside a vector stands for that value in every lane. Offsets count elements from the start of a C-ordered array.
Nothing is reassociated or fused except by `fma`.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from centroidal.kernels.runtime.host import TILE, VECTOR_BITS
from centroidal.kernels.runtime.numba_internals import cgutils

I32, I64 = ir.IntType(32), ir.IntType(64)


class Vector(types.Type):
    def __init__(self, dtype: Any, lanes: int = TILE) -> None:
        self.dtype, self.lanes = dtype, lanes
        super().__init__(f"Vector({dtype}, {lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, ir.VectorType(manager.lookup(vector.dtype).get_value_type(), vector.lanes))


class Emitter:
    """LLVM instructions on vectors, for the body of one intrinsic."""

    def __init__(self, context: Any, builder: Any) -> None:
        self.context, self.builder = context, builder

    def data(self, array_type: Any, array: Any) -> Any:
        return self.context.make_array(array_type)(self.context, self.builder, array).data

    def load(self, data: Any, offset: Any, vector: Vector) -> Any:
        pointer = self._pointer(data, offset, self.context.get_value_type(vector))
        return self.builder.load(pointer, align=min(4, vector.dtype.bitwidth // 8))

    def store(self, data: Any, offset: Any, value: Any) -> None:
        self.builder.store(value, self._pointer(data, offset, value.type), align=4)

    def element(self, data: Any, offset: Any) -> Any:
        return self.builder.load(self.builder.gep(data, [offset]))

    def shuffle(self, first: Any, second: Any, lanes: list[int]) -> Any:
        return self.builder.shuffle_vector(first, second, ir.VectorType(I32, len(lanes))(lanes))

    def join(self, parts: list[Any]) -> Any:
        while len(parts) > 1:
            lanes = list(range(2 * parts[0].type.count))
            parts = [self.shuffle(low, high, lanes) for low, high in zip(parts[::2], parts[1::2], strict=True)]
        return parts[0]

    def splat(self, scalar: Any, lanes: int = TILE) -> Any:
        single = self.builder.insert_element(ir.VectorType(scalar.type, 1)(ir.Undefined), scalar, I32(0))
        return self.shuffle(single, single, [0] * lanes)

    def spread(self, value: Any, value_type: Any, vector: Vector) -> Any:
        """`value` itself if it is a vector, or else the scalar in every lane."""
        if isinstance(value_type, Vector):
            return value
        return self.splat(self.context.cast(self.builder, value, value_type, vector.dtype), vector.lanes)

    def fma(self, a: Any, b: Any, c: Any) -> Any:
        return self.builder.fadd(self.builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])

    def convert(self, value: Any, source: Any, target: Any) -> Any:
        if source == target:
            return value
        change = self.builder.fpext if target.bitwidth > source.bitwidth else self.builder.fptrunc
        return change(value, self.context.get_value_type(Vector(target, value.type.count)))

    def call(self, name: str, returns: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(returns, [argument.type for argument in arguments])
        return self.builder.call(cgutils.get_or_insert_function(self.builder.module, signature, name), arguments)

    def _pointer(self, data: Any, offset: Any, pointee: Any) -> Any:
        if VECTOR_BITS == 512:
            # Without this, LLVM splits 512-bit vectors in two on Intel processors.
            set.add(self.builder.function.attributes, '"prefer-vector-width"="512"')
        return self.builder.bitcast(self.builder.gep(data, [offset]), pointee.as_pointer())


def emits(signature: Any, body: Callable[..., Any], whole_first: bool = False) -> tuple[Any, Callable[..., Any]]:
    """What an intrinsic returns: its signature, and `body(emitter, *arguments)` with arrays as data pointers.

    With `whole_first`, the first argument stays as it is.
    """

    def generate(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        emit = Emitter(context, builder)
        pairs = zip(signature.args, arguments, strict=True)
        values = [emit.data(kind, value) if isinstance(kind, types.Array) else value for kind, value in pairs]
        result = body(emit, arguments[0], *values[1:]) if whole_first else body(emit, *values)
        return context.get_dummy_value() if result is None else result

    return signature, generate


def _first_vector(*kinds: Any) -> Vector:
    return next(kind for kind in kinds if isinstance(kind, Vector))


def _define_operator(operations: list[Any], on_floats: Any, on_integers: Any, compares: bool = False) -> None:
    def typer(left, right):  # type: ignore[no-untyped-def]  # Numba compares this signature with the call's
        if not isinstance(left, Vector):
            return None
        return Vector(types.boolean, left.lanes) if compares else left

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        vector, other = signature.args
        instruction = on_floats if isinstance(vector.dtype, types.Float) else on_integers
        return instruction(builder, arguments[0], Emitter(context, builder).spread(arguments[1], other, vector))

    for operation in operations:
        type_callable(operation)(lambda _: typer)
        lower_builtin(operation, Vector, types.Any)(lower)


def _define_comparison(operation: Any, symbol: str) -> None:
    _define_operator(
        [operation],
        lambda builder, a, b: builder.fcmp_ordered(symbol, a, b),
        lambda builder, a, b: builder.icmp_signed(symbol, a, b),
        compares=True,
    )


_define_operator([operator.add, operator.iadd], ir.IRBuilder.fadd, ir.IRBuilder.add)
_define_operator([operator.sub, operator.isub], ir.IRBuilder.fsub, ir.IRBuilder.sub)
_define_operator([operator.mul, operator.imul], ir.IRBuilder.fmul, ir.IRBuilder.mul)
_define_operator([operator.truediv], ir.IRBuilder.fdiv, ir.IRBuilder.sdiv)
_define_operator([operator.lshift], None, ir.IRBuilder.shl)
_define_operator([operator.rshift], None, ir.IRBuilder.ashr)
for _operation, _symbol in ((operator.lt, "<"), (operator.le, "<="), (operator.eq, "=="), (operator.ne, "!=")):
    _define_comparison(_operation, _symbol)


@intrinsic
def load(_: Any, array: Any, offset: Any) -> Any:
    vector = Vector(array.dtype)
    return emits(vector(array, types.intp), lambda emit, data, at: emit.load(data, at, vector))


@intrinsic(prefer_literal=True)
def load_lanes(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """A constant number of elements."""
    vector = Vector(array.dtype, lanes.literal_value)
    return emits(vector(array, types.intp, lanes), lambda emit, data, at, _: emit.load(data, at, vector))


@intrinsic(prefer_literal=True)
def load_wide(_: Any, array: Any, offset: Any, lanes: Any) -> Any:
    """A constant number of elements, as float64."""
    narrow = Vector(array.dtype, lanes.literal_value)
    return emits(
        Vector(types.float64, narrow.lanes)(array, types.intp, lanes),
        lambda emit, data, at, _: emit.convert(emit.load(data, at, narrow), array.dtype, types.float64),
    )


@intrinsic
def load_like(_: Any, like: Any, array: Any, offset: Any) -> Any:
    """Floats, converted to the type of the array `like`."""
    stored = Vector(array.dtype)
    return emits(
        Vector(like.dtype)(like, array, types.intp),
        lambda emit, _, data, at: emit.convert(emit.load(data, at, stored), array.dtype, like.dtype),
    )


@intrinsic
def store(_: Any, array: Any, offset: Any, vector: Any) -> Any:
    """Write a vector, rounded or widened to the array's type."""
    return emits(
        types.void(array, types.intp, vector),
        lambda emit, data, at, value: emit.store(data, at, emit.convert(value, vector.dtype, array.dtype)),
    )


@intrinsic
def splat(_: Any, like: Any, value: Any) -> Any:
    """`value` in every lane, with the element type of the array or vector `like`."""
    vector = like if isinstance(like, Vector) else Vector(like.dtype)
    return emits(vector(like, value), lambda emit, _, scalar: emit.spread(scalar, value, vector))


@intrinsic
def as_float(_: Any, integers: Any) -> Any:
    vector = Vector(types.float32, integers.lanes)
    return emits(vector(integers), lambda emit, value: emit.builder.sitofp(value, emit.context.get_value_type(vector)))


@intrinsic
def lane_numbers(_: Any) -> Any:
    return emits(Vector(types.int32)(), lambda _: ir.VectorType(I32, TILE)(list(range(TILE))))


@intrinsic
def gather(_: Any, array: Any, offsets: Any) -> Any:
    vector = Vector(array.dtype)

    def body(emit: Emitter, data: Any, at: Any) -> Any:
        result = emit.context.get_value_type(vector)(ir.Undefined)
        for lane in map(I32, range(TILE)):
            result = emit.builder.insert_element(
                result, emit.element(data, emit.builder.extract_element(at, lane)), lane
            )
        return result

    return emits(vector(array, offsets), body)


@intrinsic
def scatter(_: Any, array: Any, offsets: Any, vector: Any) -> Any:
    def body(emit: Emitter, data: Any, at: Any, values: Any) -> None:
        for lane in map(I32, range(TILE)):
            place = emit.builder.gep(data, [emit.builder.extract_element(at, lane)])
            emit.builder.store(emit.builder.extract_element(values, lane), place)

    return emits(types.void(array, offsets, vector), body)


@intrinsic
def fma(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a * b + c, fused where the host can."""
    return emits(a(a, b, c), lambda emit, x, y, z: emit.fma(x, emit.spread(y, b, a), emit.spread(z, c, a)))


@intrinsic
def select(_: Any, mask: Any, then: Any, otherwise: Any) -> Any:
    vector = _first_vector(then, otherwise)
    return emits(
        vector(mask, then, otherwise),
        lambda emit, m, a, b: emit.builder.select(m, emit.spread(a, then, vector), emit.spread(b, otherwise, vector)),
    )


def _extreme(symbol: str, a: Any, b: Any) -> Any:
    def body(emit: Emitter, x: Any, y: Any) -> Any:
        y = emit.spread(y, b, a)
        return emit.builder.select(emit.builder.fcmp_ordered(symbol, x, y), x, y)

    return emits(a(a, b), body)


@intrinsic
def minimum(_: Any, a: Any, b: Any) -> Any:
    """The lesser in each lane; `b` where either is NaN."""
    return _extreme("<", a, b)


@intrinsic
def maximum(_: Any, a: Any, b: Any) -> Any:
    """The greater in each lane; `b` where either is NaN."""
    return _extreme(">", a, b)


def _unary(name: str, a: Any) -> Any:
    return emits(a(a), lambda emit, x: emit.call(f"llvm.{name}.v{a.lanes}f{a.dtype.bitwidth}", x.type, x))


@intrinsic
def sqrt(_: Any, a: Any) -> Any:
    return _unary("sqrt", a)


@intrinsic
def absolute(_: Any, a: Any) -> Any:
    return _unary("fabs", a)


def _fold(vector: Any, combine: Callable[[Any, Any, Any], Any]) -> Any:
    def body(emit: Emitter, value: Any) -> Any:
        while (half := value.type.count // 2) > 0:
            low, high = (emit.shuffle(value, value, list(range(at, at + half))) for at in (0, half))
            value = combine(emit.builder, low, high)
        return emit.builder.extract_element(value, I32(0))

    return emits(vector.dtype(vector), body)


@intrinsic
def lane_sum(_: Any, vector: Any) -> Any:
    return _fold(vector, ir.IRBuilder.fadd if isinstance(vector.dtype, types.Float) else ir.IRBuilder.add)


@intrinsic
def lane_min(_: Any, vector: Any) -> Any:
    return _fold(vector, lambda builder, a, b: builder.select(builder.fcmp_ordered("<", a, b), a, b))


@intrinsic
def lane_max(_: Any, vector: Any) -> Any:
    return _fold(vector, lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))


@intrinsic
def bits(_: Any, mask: Any) -> Any:
    """An integer whose bit i is set where lane i is true."""
    return emits(
        types.int64(mask), lambda emit, m: emit.builder.zext(emit.builder.bitcast(m, ir.IntType(mask.lanes)), I64)
    )


@intrinsic
def lowest_bit(_: Any, word: Any) -> Any:
    return emits(types.int64(types.int64), lambda emit, value: emit.builder.cttz(value, cgutils.true_bit))


@intrinsic
def prefetch(_: Any, array: Any, offset: Any) -> Any:
    """Ask for a cache line ahead of its use. An offset outside the array does no harm."""

    def body(emit: Emitter, data: Any, at: Any) -> None:
        address = emit.builder.bitcast(emit.builder.gep(data, [at]), cgutils.voidptr_t)
        emit.call("llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(3), I32(1))

    return emits(types.void(array, types.intp), body)
