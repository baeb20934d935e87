"""Dot products of bytes, four to a 32-bit word, with the instruction that this processor has for them.

Each kind of processor is one `BytePath`. All give the exact integer products of codes within the path's limits.
"""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from llvmlite import binding, ir
from numba.extending import intrinsic

from centroidal.kernels.runtime.compiler import inline
from centroidal.kernels.runtime.host import BYTE_PATH, LANES, TILE, UNROLL, VECTOR_BITS
from centroidal.kernels.runtime.tiles import accumulator
from centroidal.kernels.runtime.vectors import Emitter, emits, lane_sum, load, load_lanes, splat, store

BLOCK = 64  # columns. Rows of codes are whole blocks
BLOCK_WORDS = BLOCK // 4
PAIRS = 4

_WORDS, _HALVES, _BYTES = (ir.VectorType(ir.IntType(bits), VECTOR_BITS // bits) for bits in (32, 16, 8))


class BytePath(NamedTuple):
    """`step(emit, rows, center, total)` adds, in each word of a register, the products of its four bytes."""

    step: Callable[[Emitter, Any, Any, Any], Any]
    speed: float  # over float32's multiply-adds
    row_offset: int = 0  # x86 wants one side unsigned, so 128 is added to it, and the sums start that much lower
    center_peak: int = 127
    # Sums of 16 bits may wrap on the way, if a block's true product fits. These limits on a block's length see to it.
    row_length: float = np.inf
    center_length: float = np.inf


def _vnni(emit: Emitter, rows: Any, center: Any, total: Any) -> Any:
    return emit.call(f"llvm.x86.avx512.vpdpbusd.{VECTOR_BITS}", _WORDS, total, rows, center)


def _sdot(emit: Emitter, rows: Any, center: Any, total: Any) -> Any:
    """As assembly, because LLVM refuses its intrinsic on a processor whose name it does not know."""
    binding.initialize_native_asmparser()
    instruction, signature = (
        ".arch_extension dotprod\nsdot $0.4s, $1.16b, $2.16b",
        ir.FunctionType(_WORDS, [_WORDS] * 3),
    )
    return emit.builder.asm(signature, instruction, "=w,w,w,0", [rows, center, total], side_effect=False)


def _pmaddubsw(emit: Emitter, rows: Any, center: Any, total: Any) -> Any:
    """A word holds two sums of 16 bits. The instruction saturates at 32,767, which 2 * 255 * 63 stays below."""
    name = {128: "ssse3.pmadd.ub.sw.128", 256: "avx2.pmadd.ub.sw", 512: "avx512.pmaddubs.w.512"}[VECTOR_BITS]
    builder = emit.builder
    pairs = emit.call(f"llvm.x86.{name}", _HALVES, builder.bitcast(rows, _BYTES), builder.bitcast(center, _BYTES))
    return builder.bitcast(builder.add(builder.bitcast(total, _HALVES), pairs), _WORDS)


def _portable(emit: Emitter, rows: Any, center: Any, total: Any) -> Any:
    builder = emit.builder
    for shift in (0, 8, 16, 24):
        bytes_ = (builder.ashr(builder.shl(words, _WORDS(shift)), _WORDS(24)) for words in (rows, center))
        total = builder.add(total, builder.mul(*bytes_))
    return total


PATH = {
    "vnni": BytePath(_vnni, speed=4, row_offset=128),
    "sdot": BytePath(_sdot, speed=4),
    "avx2": BytePath(_pmaddubsw, speed=2.5, row_offset=128, center_peak=63, row_length=210, center_length=156),
    "portable": BytePath(_portable, speed=0.5),
}[BYTE_PATH]
SUMS_ARE_SHORT = PATH.row_length < np.inf


def _by_registers(emit: Emitter, *vectors: Any) -> Any:
    registers = [list(range(first, first + LANES)) for first in range(0, vectors[0].type.count, LANES)]
    sums = [PATH.step(emit, *(emit.shuffle(vector, vector, lanes) for vector in vectors)) for lanes in registers]
    return emit.join(sums)


_accumulate = accumulator(_by_registers)


@intrinsic
def _step(_: Any, row: Any, center: Any, total: Any) -> Any:
    return emits(total(row, center, total), _by_registers)


@inline
def _add_block(rows: np.ndarray, row_at: int, codes: np.ndarray, center_at: int, total: Any) -> Any:
    row, center = load_lanes(rows, row_at, BLOCK_WORDS), load_lanes(codes, center_at, BLOCK_WORDS)
    if not SUMS_ARE_SHORT:
        return _step(row, center, total)
    both = _step(row, center, splat(row, 0))
    return total + ((both << 16) >> 16) + (both >> 16)


@inline
def four_of(numbers: np.ndarray, at: int) -> tuple[Any, ...]:
    four = numbers[at:]
    return np.intp(four[0]), np.intp(four[1]), np.intp(four[2]), np.intp(four[3])


@inline
def paired_products(
    rows: np.ndarray, i: tuple[int, ...], codes: np.ndarray, j: tuple[int, ...], starts: np.ndarray
) -> tuple[Any, ...]:
    """The products of PAIRS rows of words, each with its own centre. One alone would wait for its own sums."""
    width = rows.shape[1]
    a = b = c = d = splat(load_lanes(rows, 0, BLOCK_WORDS), 0)
    for word in range(0, width, BLOCK_WORDS):
        a = _add_block(rows, i[0] * width + word, codes, j[0] * width + word, a)
        b = _add_block(rows, i[1] * width + word, codes, j[1] * width + word, b)
        c = _add_block(rows, i[2] * width + word, codes, j[2] * width + word, c)
        d = _add_block(rows, i[3] * width + word, codes, j[3] * width + word, d)
    start = starts[0]
    return (
        lane_sum(a) + start[np.uintp(j[0])],
        lane_sum(b) + start[np.uintp(j[1])],
        lane_sum(c) + start[np.uintp(j[2])],
        lane_sum(d) + start[np.uintp(j[3])],
    )


@inline
def byte_products(
    tile: np.ndarray, codes: np.ndarray, chosen: np.ndarray, at: int, starts: np.ndarray, out: np.ndarray
) -> None:
    """The products of a tile of words with the rows `chosen[at : at + UNROLL]` of `codes`, as vectors of `out`.

    `starts[0, j]` undoes the row offset. If sums are short, the further rows do so for each block. `out` has room for
    twice UNROLL vectors.
    """
    if not SUMS_ARE_SHORT:
        _accumulate(tile, 0, (0, codes.shape[1]), codes, chosen[at:], 0, starts[0], out)
        return
    halves = out[UNROLL * TILE :]
    for block in range(len(starts) - 1):
        first = block * BLOCK_WORDS
        _accumulate(tile, 0, (first, first + BLOCK_WORDS), codes, chosen[at:], 0, starts[1 + block], halves)
        for place in range(0, UNROLL * TILE, TILE):
            both = load(halves, place)
            product = (both + (both << 16)) >> 16
            store(out, place, product + load(out, place) if block else product)
