"""Register tiles, generated unrolled.

A tile holds TILE rows column by column, so that one vector is one column and one lane is one row.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from numba import types
from numba.extending import intrinsic

from centroidal.kernels.runtime.compiler import inline, kernel, read_only
from centroidal.kernels.runtime.host import LANES, TILE, UNROLL
from centroidal.kernels.runtime.numba_internals import cgutils
from centroidal.kernels.runtime.vectors import I64, Emitter, Vector, emits, prefetch
from centroidal.kernels.runtime.widening import RowReader, as_stored

CACHE_LINE = 64
_WORTH_COMPILING = 1 << 16  # elements. NumPy lays fewer out in microseconds


def aligned(count: int, dtype: Any) -> np.ndarray:
    """Zeros that start on a cache line, so that no vector straddles two."""
    size = count * np.dtype(dtype).itemsize
    raw = np.zeros(size + CACHE_LINE, np.uint8)
    start = -raw.__array_interface__["data"][0] % CACHE_LINE
    return raw[start : start + size].view(dtype)


@intrinsic
def _per_line(_: Any, array: Any) -> Any:
    """The elements in a cache line, as a constant. To Numba `itemsize` is a variable, which would cost a division."""
    return emits(types.intp(array), lambda *_: I64(8 * CACHE_LINE // array.dtype.bitwidth))


@inline
def prefetch_row(matrix: np.ndarray, i: int) -> None:
    """Ask for the start of a row ahead of its use. The processor follows a long one by itself."""
    stored = as_stored(matrix)
    d, per_line = stored.shape[1], _per_line(stored)
    last = min(d, 48 * per_line) - 1
    f = 0
    while f < last:
        prefetch(stored, np.intp(i) * d + f)
        f += per_line
    prefetch(stored, np.intp(i) * d + last)


def _transpose_fours(emit: Emitter, quarters: list[Any]) -> list[Any]:
    """Transpose each 4 x 4 block of four vectors, with the shuffles that every vector unit has."""

    def mix(a: Any, b: Any, pattern: tuple[int, ...]) -> Any:
        return emit.shuffle(a, b, [block + lane for block in range(0, TILE, 4) for lane in pattern])

    a, b, c, d = quarters
    pairs = [(mix(a, b, p), mix(c, d, p)) for p in ((0, TILE, 1, TILE + 1), (2, TILE + 2, 3, TILE + 3))]
    return [mix(x, y, p) for x, y in pairs for p in ((0, 1, TILE, TILE + 1), (2, 3, TILE + 2, TILE + 3))]


def _column_packer(width: int) -> Any:
    @intrinsic
    def pack(_: Any, matrix: Any, rows: Any, column: Any, origin: Any, scale: Any, tile: Any, at: Any) -> Any:
        def body(emit: Emitter, source: Any, rows_: Any, f: Any, zero: Any, by: Any, out: Any, to: Any) -> None:
            builder, reader = emit.builder, RowReader(emit, matrix, source)
            numbers = [builder.sext(emit.element(rows_, I64(lane)), I64) for lane in range(TILE)]
            columns = [reader.read(numbers[first::width], f, width) for first in range(width)]
            shift = emit.join([emit.load(zero, f, Vector(matrix.dtype, width))] * (TILE // width))
            moved = [builder.fmul(builder.fsub(values, shift), emit.splat(by)) for values in columns]
            columns = [emit.convert(values, matrix.dtype, tile.dtype) for values in moved]
            for step, values in enumerate(_transpose_fours(emit, columns) if width == 4 else columns):
                emit.store(out, builder.add(to, builder.mul(builder.add(f, I64(step)), I64(TILE))), values)

        return emits(
            types.void(matrix, rows, types.intp, origin, matrix.dtype, tile, types.intp), body, whole_first=True
        )

    return pack


_pack_one_column, _pack_four_columns = _column_packer(1), _column_packer(4)


@inline
def pack_tile(
    matrix: np.ndarray, rows: np.ndarray, origin: np.ndarray, scale: float, tile: np.ndarray, at: int
) -> None:
    """Write (matrix[rows] - origin) * scale, for TILE rows, as a tile at `tile[at:]`."""
    d = matrix.shape[1]
    if d < 4:
        for column in range(d):
            _pack_one_column(matrix, rows, column, origin, scale, tile, at)
    else:
        for column in range(0, d, 4):
            _pack_four_columns(matrix, rows, min(column, d - 4), origin, scale, tile, at)


@intrinsic
def _pack_square(_: Any, words: Any, rows: Any, lane: Any, column: Any, tile: Any) -> Any:
    """Transpose a register of words from each of LANES rows, by swapping ever larger parts across the diagonal."""

    def body(emit: Emitter, source: Any, rows_: Any, first: Any, f: Any, out: Any) -> None:
        builder, reader = emit.builder, RowReader(emit, words, source)
        numbers = (builder.sext(emit.element(rows_, builder.add(first, I64(i))), I64) for i in range(LANES))
        square = [reader.read([i], f, LANES) for i in numbers]
        for size in (1 << stage for stage in range(LANES.bit_length() - 1)):
            upper = [j + LANES - size if j & size else j for j in range(LANES)]
            lower = [j + size for j in upper]
            square = [
                emit.shuffle(square[i & ~size], square[i | size], lower if i & size else upper) for i in range(LANES)
            ]
        for step, values in enumerate(square):
            emit.store(out, builder.add(first, builder.mul(builder.add(f, I64(step)), I64(TILE))), values)

    return emits(types.void(words, rows, types.intp, types.intp, tile), body, whole_first=True)


@inline
def pack_words(words: np.ndarray, rows: np.ndarray, tile: np.ndarray) -> None:
    """Write words[rows] as a tile. Rows are whole registers, which are read at once: at widths like 1,024 they all fall
    in one set of the cache, and would push each other out between shorter reads.
    """
    for lane in range(0, TILE, LANES):
        for column in range(0, words.shape[1], LANES):
            _pack_square(words, rows, lane, column, tile)


@kernel
def _pack_tiles(matrix: np.ndarray, origin: np.ndarray, rows: np.ndarray, tiles: np.ndarray) -> None:
    for first in range(0, len(matrix), TILE):
        for lane in range(TILE):
            rows[lane] = min(first + lane, len(matrix) - 1)
        pack_tile(matrix, rows, origin, 1.0, tiles, first * matrix.shape[1])


def padded(count: int, multiple: int = TILE) -> int:
    return -(-count // multiple) * multiple


def padded_numbers(count: int) -> np.ndarray:
    """0 to `count`, for an `accumulator`. The last number fills the last group of UNROLL."""
    return np.minimum(np.arange(padded(count, UNROLL), dtype=np.int32), count - 1)


def as_tiles(matrix: np.ndarray) -> np.ndarray:
    """All rows as consecutive tiles. The last row fills the last tile."""
    n, d = matrix.shape
    tiles = aligned(padded(n) * d, matrix.dtype)
    if n * d <= _WORTH_COMPILING:
        rows = matrix.take(np.arange(padded(n)), axis=0, mode="clip")
        tiles.reshape(-1, d, TILE)[:] = rows.reshape(-1, TILE, d).transpose(0, 2, 1)
    else:
        _pack_tiles(read_only(matrix), np.zeros(d, matrix.dtype), np.empty(TILE, np.int32), tiles)
    return tiles


def accumulator(step: Callable[[Emitter, Any, Any, Any], Any]) -> Any:
    """An intrinsic that folds `step` over some columns of a tile, for UNROLL points at once.

    The tile starts at `offset`, and `columns` is a (first, stop) pair. The points are the rows
    `chosen[at : at + UNROLL]` of a matrix. Each sum starts at its point's `bias`, or at zero if that is None, and
    ends as one vector of `out`, from vector `at` on. Results that stayed in registers would make LLVM spill others.
    """

    @intrinsic
    def accumulate(
        _: Any, tile: Any, offset: Any, columns: Any, points: Any, chosen: Any, at: Any, bias: Any, out: Any
    ) -> Any:
        vector = Vector(tile.dtype)
        signature = types.void(tile, types.intp, types.UniTuple(types.intp, 2), points, chosen, types.intp, bias, out)

        def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
            emit, slot = Emitter(context, builder), values[5]
            first, stop = cgutils.unpack_tuple(builder, values[2])
            width = builder.extract_value(context.make_array(points)(context, builder, values[3]).shape, 1)
            data = builder.gep(emit.data(tile, values[0]), [values[1]])
            at_once = UNROLL * 32 // tile.dtype.bitwidth  # float64 takes twice the registers, so two sweeps
            for group in range(0, UNROLL, at_once):
                places = [builder.add(slot, I64(u)) for u in range(group, group + at_once)]
                numbers = [builder.sext(emit.element(emit.data(chosen, values[4]), place), I64) for place in places]
                starts = [builder.gep(emit.data(points, values[3]), [builder.mul(j, width)]) for j in numbers]
                sums = [cgutils.alloca_once_value(builder, context.get_value_type(vector)(None)) for _ in places]
                if isinstance(bias, types.Array):
                    for j, total in zip(numbers, sums, strict=True):
                        builder.store(emit.splat(emit.element(emit.data(bias, values[6]), j)), total)
                with cgutils.for_range(builder, stop, start=first) as loop:
                    column = emit.load(data, builder.mul(loop.index, I64(TILE)), vector)
                    for start, total in zip(starts, sums, strict=True):
                        value = emit.splat(emit.element(start, loop.index))
                        builder.store(step(emit, column, value, builder.load(total)), total)
                for place, total in zip(places, sums, strict=True):
                    emit.store(emit.data(out, values[7]), builder.mul(place, I64(TILE)), builder.load(total))
            return context.get_dummy_value()

        return signature, generate

    return accumulate


def _add_squared_difference(emit: Emitter, column: Any, value: Any, total: Any) -> Any:
    diff = emit.builder.fsub(value, column)
    return emit.fma(diff, diff, total)


dot_products = accumulator(Emitter.fma)
squared_differences = accumulator(_add_squared_difference)
