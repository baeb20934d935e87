"""Scalar quantisation of rows and centres to bytes, with a bound on how far it moves each.

A point becomes `step * codes`, and the length of the residual is measured. By the triangle inequality, the distance
between two quantised points differs from the true one by at most their two residuals.

First each block of 64 columns is rotated, by fixed random signs and a Hadamard transform. That keeps all distances,
and spreads an outlying column over the block, so that it does not make every step coarse.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.pairs import FLOAT32_ROUNDING
from centroidal.kernels.runtime.blocks import codes_as_floats, hadamard, last_bytes
from centroidal.kernels.runtime.byte_products import BLOCK, BLOCK_WORDS, PATH, SUMS_ARE_SHORT
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.tiles import prefetch_row
from centroidal.kernels.runtime.vectors import (
    absolute,
    fma,
    lane_max,
    lane_sum,
    load_lanes,
    maximum,
    splat,
    store,
)
from centroidal.kernels.runtime.widening import load_row

MAX_COLUMNS = 1 << 16  # products of codes fit 32 bits

# The columns of `Codes.facts`: the step, an upper bound on the residual's length, and |step * codes|^2.
STEP, RESIDUAL, NORM = range(3)
FACTS = 3

# Adding this rounds a float32 to a whole number, which its last byte then holds.
_ROUNDER = np.float32(1.5 * 2**23)
# Moving, converting and the six stages of the rotation each round once, and so does the residual's own difference.
_ROTATION_ERROR = 16 * FLOAT32_ROUNDING
_ROUND_UP = 1.001  # more than `norm_error` of any width
_TINY = 1e-17  # more than the length of any point whose squares all underflow

_ROW_OFFSET, _CENTER_PEAK, _ROW_LENGTH, _CENTER_LENGTH = PATH[2:]


class Codes(NamedTuple):
    words: np.ndarray  # (n, blocks * BLOCK_WORDS) int32, each four codes
    facts: np.ndarray  # (n, FACTS) float32


class Rotation(NamedTuple):
    """A block is (x - origin) * factors, then the transform. The last block of columns overlaps the one before."""

    origin: np.ndarray  # (d,)
    factors: np.ndarray  # (blocks * BLOCK,): signs times scale / 8, and 0 where a column comes again


def norm_error(d: int) -> float:
    """The worst relative error of a sum of d squares, with room for the few steps that make a score of it."""
    return (d // BLOCK + 64) * FLOAT32_ROUNDING


@inline
def quantize(X: np.ndarray, i: int, rotation: Rotation, is_row: bool, rotated: np.ndarray, out: Codes, at: int) -> None:
    """Write row i of `X` as entry `at` of `out`. `rotated` is left holding its codes as floats."""
    d, width = X.shape[1], len(rotation.factors)
    peak = squares = residuals = splat(load_lanes(rotated, 0, BLOCK), 0)
    longest_block = 0.0
    for f in range(0, width, BLOCK):
        first = min(f, d - BLOCK)
        moved = load_row(X, i, first, BLOCK) - load_lanes(rotation.origin, first, BLOCK)
        block = hadamard(moved * load_lanes(rotation.factors, f, BLOCK))
        store(rotated, f, block)
        peak = maximum(absolute(block), peak)
        if SUMS_ARE_SHORT:
            longest_block = max(longest_block, lane_sum(block * block))
    # Rounding lengthens a block by at most sqrt(BLOCK) / 2. The rest of the margin is for the floats.
    block_limit = (_ROW_LENGTH if is_row else _CENTER_LENGTH) - 4.1
    step = np.float32(max(lane_max(peak) / (127 if is_row else _CENTER_PEAK), longest_block**0.5 / block_limit, _TINY))

    rounder, inverse = _ROUNDER + np.float32(_ROW_OFFSET if is_row else 0), np.float32(1) / step
    for f in range(0, width, BLOCK):
        block = load_lanes(rotated, f, BLOCK)
        rounded = fma(block, inverse, rounder)
        store(out.words, (at * width + f) // 4, last_bytes(rounded))
        codes = rounded - rounder
        store(rotated, f, codes)
        residual = fma(codes, -step, block)
        squares, residuals = fma(codes, codes, squares), fma(residual, residual, residuals)
    norm, residual_length = lane_sum(squares) * step * step, np.sqrt(lane_sum(residuals)) * _ROUND_UP
    facts = out.facts[np.uintp(at)]
    facts[STEP], facts[NORM] = step, norm
    facts[RESIDUAL] = residual_length + _ROTATION_ERROR * (np.sqrt(norm) + residual_length) + _TINY


@kernel
def quantize_rows(
    X: np.ndarray, chosen: np.ndarray, start: int, stop: int, rotation: Rotation, rotated: np.ndarray, out: Codes
) -> None:
    """Entries `start` to `stop` of `out`, from those rows, or from the rows at those places of `chosen`."""
    for at in range(start, stop):
        if len(chosen):
            prefetch_row(X, chosen[min(at + 1, stop - 1)])
        quantize(X, np.intp(chosen[at]) if len(chosen) else at, rotation, True, rotated, out, at)


@inline
def add_row(codes: Codes, i: int, weight: float, rotated: np.ndarray) -> None:
    factor = weight * codes.facts[np.uintp(i), STEP]
    for f in range(0, len(rotated), BLOCK):
        block = codes_as_floats(load_lanes(codes.words, (i * len(rotated) + f) // 4, BLOCK_WORDS))
        store(rotated, f, fma(block, factor, load_lanes(rotated, f, BLOCK)))


@inline
def rotate_back(rotated: np.ndarray, rotation: Rotation, point: np.ndarray) -> None:
    """The inverse of the rotation. It spoils `rotated`."""
    inverse = 1 / (BLOCK * np.float64(rotation.factors[0]) ** 2)
    for f in range(len(rotated) - BLOCK, -1, -BLOCK):  # backwards, so that a column that comes again ends right
        store(rotated, f, hadamard(load_lanes(rotated, f, BLOCK)))
        first = min(f, len(point) - BLOCK)
        for lane in range(np.uintp(BLOCK)):
            column, place = np.uintp(first) + lane, np.uintp(f) + lane
            point[column] = rotation.origin[column] + rotated[place] * inverse * rotation.factors[place]


@inline
def write_starts(codes: np.ndarray, j: int, starts: np.ndarray) -> None:
    """From centre j's codes, as floats, what `byte_products` needs to undo the rows' offset."""
    starts[0, j] = 0
    for block in range(len(codes) // BLOCK):
        start = -_ROW_OFFSET * np.int64(lane_sum(load_lanes(codes, block * BLOCK, BLOCK)))
        starts[0, j] += start
        if SUMS_ARE_SHORT:
            starts[1 + block, j] = start & 0xFFFF
