"""Operations on a block of 64 columns, as floats and as bytes."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from centroidal.kernels.runtime.byte_products import BLOCK, BLOCK_WORDS, PATH
from centroidal.kernels.runtime.vectors import Emitter, Vector, emits


@intrinsic
def hadamard(_: Any, vector: Any) -> Any:
    """The Walsh-Hadamard transform of BLOCK lanes, in float32. It makes lengths 8 times as long."""

    def body(emit: Emitter, value: Any) -> Any:
        value = emit.convert(value, vector.dtype, types.float32)
        for stride in (1 << stage for stage in range(BLOCK.bit_length() - 1)):
            partners = emit.shuffle(value, value, [lane ^ stride for lane in range(BLOCK)])
            value = emit.fma(value, value.type([-1.0 if lane & stride else 1.0 for lane in range(BLOCK)]), partners)
        return value

    return emits(Vector(types.float32, BLOCK)(vector), body)


@intrinsic
def last_bytes(_: Any, vector: Any) -> Any:
    """The last byte of each of BLOCK floats, packed into words."""

    def body(emit: Emitter, value: Any) -> Any:
        words = emit.builder.bitcast(value, ir.VectorType(ir.IntType(32), BLOCK))
        codes = emit.builder.trunc(words, ir.VectorType(ir.IntType(8), BLOCK))
        return emit.builder.bitcast(codes, ir.VectorType(ir.IntType(32), BLOCK_WORDS))

    return emits(Vector(types.int32, BLOCK_WORDS)(vector), body)


@intrinsic
def codes_as_floats(_: Any, words: Any) -> Any:
    """A block of a row's codes."""

    def body(emit: Emitter, value: Any) -> Any:
        codes = emit.builder.bitcast(value, ir.VectorType(ir.IntType(8), BLOCK))
        return emit.builder.sitofp(
            emit.builder.xor(codes, codes.type(-PATH.row_offset)), ir.VectorType(ir.FloatType(), BLOCK)
        )

    return emits(Vector(types.float32, BLOCK)(words), body)
