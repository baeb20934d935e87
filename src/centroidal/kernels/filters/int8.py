"""The 8-bit filter: distances between quantised points, from products of bytes, less what their residuals may hide.

It has up to four times the speed of the float32 filter, and leaves more rows in doubt. So it wins on wide rows with
many centres, and loses where clusters are tiny beside the distances between them.
"""

from typing import Any, NamedTuple

import numpy as np

from centroidal.kernels.filters.quantization import (
    FACTS,
    NORM,
    RESIDUAL,
    STEP,
    Codes,
    Rotation,
    quantize,
    write_starts,
)
from centroidal.kernels.filters.scratch import FAR_CENTER, FAR_SCORE, Scratch, highest_square
from centroidal.kernels.runtime.byte_products import PAIRS, byte_products, paired_products
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import pack_words, prefetch_row
from centroidal.kernels.runtime.vectors import as_float, fma, gather, load, maximum, minimum, select, splat, sqrt, store


class ByteView(NamedTuple):
    rows: np.ndarray  # (n, d)
    codes: Codes  # of all rows, or of none: then each tile is quantised when it is scored
    rotation: Rotation
    unit: float  # turns a true squared distance into the units of the scores
    error: float  # of floats, as a share of |x|^2 + |c|^2


class ByteTargets(NamedTuple):
    """The centres, ready for scoring. Entry k is a filler."""

    centers: np.ndarray  # (k, d)
    codes: Codes  # NORM is less its share of the error, and STEP is times -2
    starts: np.ndarray  # for `byte_products`


class ByteTile(NamedTuple):
    words: np.ndarray  # (words * TILE,)
    products: np.ndarray  # (2 * UNROLL * TILE,) int32
    rotated: np.ndarray  # one row, as floats
    codes: Codes  # of TILE rows
    lanes: np.ndarray  # 0 to TILE


@inline
def prepare_target(X: np.ndarray, i: int, view: ByteView, rotated: np.ndarray, targets: ByteTargets, j: int) -> None:
    """Make row i of `X` target j."""
    quantize(X, i, view.rotation, False, rotated, targets.codes, j)
    facts = targets.codes.facts[j]
    if facts[NORM] < FAR_CENTER:
        facts[STEP], facts[NORM] = -2 * facts[STEP], facts[NORM] * (1 - view.error)
        write_starts(rotated, j, targets.starts)
    else:
        facts[STEP], facts[RESIDUAL], facts[NORM] = 0, 0, FAR_SCORE


@kernel
def prepare_targets(view: ByteView, start: int, stop: int, rotated: np.ndarray, targets: ByteTargets) -> None:
    for j in range(start, stop):
        prepare_target(targets.centers, j, view, rotated, targets, j)


@inline
def paired_squares(
    codes: Codes, i: tuple[int, ...], targets: ByteTargets, j: tuple[int, ...], error: float, out: np.ndarray
) -> None:
    """What `quantized_squares` gives, for PAIRS rows, each with its own centre."""
    products, kept = paired_products(codes.words, i, targets.codes.words, j, targets.starts), np.float32(1 - error)
    for pair in range(PAIRS):
        row, center = codes.facts[np.uintp(i[pair])], targets.codes.facts[np.uintp(j[pair])]
        square = np.float32(products[pair]) * row[STEP] * center[STEP] + row[NORM] * kept + center[NORM]
        out[pair] = max(square, np.float32(0))


@inline
def load_tile(view: ByteView, scratch: Scratch) -> tuple[Any, Any, Any]:
    """Pack the codes of `scratch.rows`, and return their facts."""
    tile, codes, rows = scratch.tile, view.codes, scratch.rows
    if not len(codes.words):
        for lane in range(TILE):
            quantize(view.rows, np.intp(rows[lane]), view.rotation, True, tile.rotated, tile.codes, lane)
        codes, rows = tile.codes, tile.lanes
    pack_words(codes.words, rows, tile.words)
    places = load(rows, 0) * FACTS
    return (
        gather(codes.facts, places + STEP),
        gather(codes.facts, places + RESIDUAL),
        gather(codes.facts, places + NORM),
    )


@inline
def quantized_squares(
    view: ByteView, step: Any, norm: Any, targets: ByteTargets, start: int, stop: int, scratch: Scratch
) -> tuple[Any, Any]:
    """Score the packed tile against candidates `start` to `stop`, with the quantised points' squared distance, rounded
    down. Returns each row's nearest candidate and its score.
    """
    tile, candidates, base = scratch.tile, scratch.candidates, norm * (1 - view.error)
    label, best = splat(candidates, candidates[start]), splat(norm, np.inf)
    upcoming, share = TILE, TILE // ((stop - start + UNROLL - 1) // UNROLL) + 1
    for first in range(start, stop, UNROLL):
        for _ in range(min(share, 2 * TILE - upcoming)):
            i = scratch.rows[np.uintp(upcoming)]
            if len(view.codes.words):
                prefetch_row(view.codes.words, i)
                prefetch_row(view.codes.facts, i)
            else:
                prefetch_row(view.rows, i)
            upcoming += 1
        byte_products(tile.words, targets.codes.words, candidates, first, targets.starts, tile.products)
        for slot in range(first, min(first + UNROLL, stop)):
            j = candidates[np.uintp(slot)]
            center, product = targets.codes.facts[np.uintp(j)], as_float(load(tile.products, (slot - first) * TILE))
            square = maximum(fma(product * step, center[STEP], base + center[NORM]), 0)
            store(scratch.scores, slot * TILE, square)
            label, best = select(square < best, j, label), minimum(square, best)
    return label, best


@inline
def score_tile(view: ByteView, targets: ByteTargets, count: int, scratch: Scratch) -> tuple[Any, Any, Any, Any, Any]:
    step, residual, norm = load_tile(view, scratch)
    label, best = quantized_squares(view, step, norm, targets, 0, count, scratch)
    facts = targets.codes.facts
    farthest = sqrt(highest_square(best, norm, view.error)) + residual + gather(facts, label * FACTS + RESIDUAL)

    # With residuals e, a square q becomes (sqrt(q) - e)^2 >= q - 2 e sqrt(q) >= q - e (q / g + g), for any g > 0.
    # That spares a root for each pair, and is tight where it matters if g is about the least distance.
    guess = fma(residual, 16, sqrt(best))
    inverse, rival = splat(guess, 1) / guess, splat(guess, np.inf)
    for slot in range(count):
        j, square = scratch.candidates[slot], load(scratch.scores, slot * TILE)
        score = square - (residual + facts[np.uintp(j), RESIDUAL]) * fma(square, inverse, guess)
        store(scratch.scores, slot * TILE, score)
        rival = select(label == j, rival, minimum(score, rival))
    return norm, splat(norm, 0), label, farthest * farthest * (1 + view.error), rival
