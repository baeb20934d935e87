"""Rows as directions, for the cosine metric."""

from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.dense import sphere
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.widening import Widened
from centroidal.rows import checks


def unit_rows(values: Any, n_threads: int = 1) -> tuple[Any, np.ndarray]:
    """A matrix or `Csr` with rows of length 1, copied only if it must be, and which rows are zero and stay so."""
    n, d = values.shape
    is_dense = isinstance(values, np.ndarray)
    elements = read_only(values.reshape(-1) if is_dense else values.data)
    starts = np.arange(0, n * d + 1, d, dtype=np.uint64) if is_dense else values.starts
    kinds, spans = np.empty(n, np.int8), threads.split(n, 64 * len(elements) / n + 64)
    threads.run(lambda start, stop: sphere.classify_rows(elements, starts, start, stop, kinds), spans, n_threads)
    if kinds.max() == sphere.OTHER:
        scaled = np.empty_like(elements)

        def rescale(start: int, stop: int) -> None:
            scaled[starts[start] : starts[stop]] = elements[starts[start] : starts[stop]]
            sphere.rescale_rows(scaled, starts, start, stop, kinds)

        threads.run(rescale, spans, n_threads)
        values = read_only(scaled.reshape(n, d)) if is_dense else values._replace(data=read_only(scaled))
    return values, kinds == sphere.ZERO


def as_directions(values: Any, n_threads: int) -> tuple[Any, np.ndarray]:
    """`unit_rows` for the engine, which scales many float32 or narrow rows as it reads them."""
    is_many = isinstance(values, np.ndarray) and values.dtype == np.float32 and values.size > 4 * checks.COPIED_ELEMENTS
    if not (is_many or isinstance(values, Widened)):
        return unit_rows(values, n_threads)
    factors, (n, d) = np.empty(len(values)), values.shape
    spans = threads.split(n, 64 * d + 64)
    threads.run(lambda *span: sphere.unit_factors(values, *span, np.empty(d, np.float32), factors), spans, n_threads)
    is_zero = factors == 0
    if not (is_zero | (factors == 1)).all():
        values = Widened(values if is_many else values.stored, factors)
    return values, is_zero


def unit_centers(centers: np.ndarray, name: str) -> np.ndarray:
    directions, is_zero = unit_rows(np.ascontiguousarray(centers))
    if is_zero.any():
        raise InputError(
            f"Row {is_zero.argmax()} of {name} is all zeros, and the cosine metric needs a direction. Give another."
        )
    return directions.copy()
