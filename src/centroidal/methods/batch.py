"""Many independent k-means problems, side by side on the threads."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from typing import Any, NamedTuple

import numpy as np

from centroidal.api import kmeans
from centroidal.arguments import generator, thread_count, whole_number
from centroidal.engine.init.exact_1d import STEPS_AT_ONCE, Lines, exact_lines
from centroidal.engine.options import KMeansOptions
from centroidal.errors import InputError, InputTypeError
from centroidal.kernels.runtime import threads
from centroidal.rows.checks import as_numpy

_WORK_PER_VALUE = 256  # of a line, in multiply-adds
# Below this many multiply-adds in a pass, a fit is mostly Python, and threads would only queue for the interpreter.
_WORTH_THREADS = 1 << 18


@dataclass(frozen=True, eq=False)
class KMeansBatch:
    """The clusterings of B problems. Index an attribute by a problem's number to get what `KMeansResult` holds.

    Attributes
    ----------
    centers : ndarray of shape (B, k, d), or a list if the problems came as one
        In an array, a problem that has fewer than k clusters repeats its last centre, at a size of 0.
    labels : ndarray of shape (B, n), or a list
    inertia : ndarray of shape (B,)
    sizes : ndarray of shape (B, k), or a list
    """

    centers: Any
    labels: Any
    inertia: np.ndarray
    sizes: Any


class _Solved(NamedTuple):
    centers: np.ndarray
    labels: np.ndarray
    sizes: np.ndarray
    inertia: float


def kmeans_batch(
    Xs: Any, k: int, *, sample_weight: Any = None, n_threads: int | None = None, **options: Any
) -> KMeansBatch:
    """`kmeans` for each of many problems, with the very results that separate calls give.

    Parameters
    ----------
    Xs : array of shape (B, n, d), or a list of whatever `kmeans` takes
        In a list, problems may differ in rows and columns.
    k : int
    sample_weight : array of shape (B, n), or a list, optional
    n_threads : int, optional
        For the whole batch. It never changes the results.
    **options
        Those of `kmeans`, but for `record_centers`, `memory` and `checkpoint`. `init` may also hold centres for each
        problem, in shape (B, k, d). An integer `random_state` serves every problem; a generator draws a seed for each.
    """
    problems, k, n_threads = _as_problems(Xs), whole_number("k", k), thread_count(n_threads)
    if unknown := options.keys() - {field.name for field in fields(KMeansOptions) if field.name != "record_centers"}:
        raise InputTypeError(f"kmeans_batch has no option {min(unknown)!r}. Leave it out.")
    checked = KMeansOptions(**options)
    each = _own_options(len(problems), sample_weight, checked)
    solved: list[Any] = [None] * len(problems)
    is_exact = not checked.has_centers and checked.effort in ("auto", "thorough") and checked.metric == "euclidean"
    if is_exact and sample_weight is None:
        for numbers, lines in _solve_lines(problems, k, n_threads):
            for number, *parts in zip(numbers, *lines, strict=True):
                solved[number] = None if parts[-1] != parts[-1] else _Solved(*parts)

    left = [number for number, result in enumerate(solved) if result is None]
    work = np.mean([np.prod(getattr(problems[number], "shape", 0), dtype=float) for number in left] or [0]) * (k + 16)
    at_once = min(n_threads, len(left)) if work >= _WORTH_THREADS else 1
    failures: dict[int, InputError] = {}

    def solve(number: int) -> None:
        if failures and number > min(failures.copy()):
            return
        own = options | {name: values[number] for name, values in each.items()}
        try:
            result = kmeans(problems[number], k, n_threads=n_threads // at_once, **own)
            solved[number] = _Solved(result.centers, result.labels, result.sizes, result.inertia)
        except InputError as error:
            failures[number] = error

    threads.each(solve, left, at_once)
    if failures:
        error = failures[first := min(failures)]
        raise type(error)(f"In problem {first}: ", *error.args) from error

    centers, labels, sizes, inertias = zip(*solved, strict=True)
    if isinstance(problems, list):
        return KMeansBatch(list(centers), list(labels), np.array(inertias), list(sizes))
    return KMeansBatch(
        _stacked(centers, k, "edge"), np.array(labels), np.array(inertias), _stacked(sizes, k, "constant")
    )


def _as_problems(Xs: Any) -> Any:
    """An array of three dimensions, or a list."""
    Xs, wanted = as_numpy(Xs, "Xs"), "Give an array of problems by rows by columns, or a list of 2D arrays."
    if hasattr(Xs, "shape"):
        if len(Xs.shape) != 3:
            raise InputError(f"Xs has shape {Xs.shape}. {wanted} For one column each, that is Xs[:, :, None].")
        problems = np.asanyarray(Xs)
    elif isinstance(Xs, Iterable) and not isinstance(Xs, str | bytes | Mapping):
        problems = list(Xs)
    else:
        raise InputTypeError(f"Xs is a {type(Xs).__name__}. {wanted}")
    if not len(problems):
        raise InputError("Xs holds no problem. Give at least one.")
    return problems


def _own_options(count: int, sample_weight: Any, options: KMeansOptions) -> dict[str, Any]:
    """The options that differ between problems, with a value for each."""
    each, init, seed = {}, options.init, options.random_state
    if sample_weight is not None:
        each["sample_weight"] = sample_weight
    first = init[0] if isinstance(init, list | tuple) and init else None
    if getattr(init, "ndim", 0) == 3 or np.array(first, object).ndim == 2:
        each["init"] = init
    for name, values in each.items():
        if not hasattr(values, "__len__") or getattr(values, "ndim", 1) == 0 or len(values) != count:
            raise InputError(f"{name} must have an entry for each of the {count} problems.")
    rng = generator(seed)
    if isinstance(seed, np.random.Generator | np.random.RandomState):  # Threads would draw from it in any order.
        each["random_state"] = rng.integers(2**63, size=count)
    return each


def _solve_lines(problems: Any, k: int, n_threads: int) -> list[tuple[list[int], Lines]]:
    """The problems that are a plain column of floats, solved together with those of their length and type."""

    def kind_of(X: Any) -> Any:
        is_line = type(X) is np.ndarray and X.shape[1:] == (1,) and X.dtype in (np.float32, np.float64)
        return (len(X), X.dtype) if is_line and k < len(X) <= STEPS_AT_ONCE else None

    kinds: dict[Any, list[int]] = {}
    if isinstance(problems, list):
        for number, X in enumerate(problems):
            kinds.setdefault(kind_of(X), []).append(number)
    else:
        kinds[kind_of(problems[0])] = list(range(len(problems)))
    groups = [
        numbers[start:stop]
        for kind, numbers in kinds.items()
        if kind
        for start, stop in threads.split(len(numbers), _WORK_PER_VALUE * kind[0])
    ]

    def solve(numbers: list[int]) -> tuple[list[int], Lines]:
        columns = np.array([problems[at] for at in numbers]) if isinstance(problems, list) else problems[numbers]
        return numbers, exact_lines(np.ascontiguousarray(columns[:, :, 0]), k)

    return threads.each(solve, groups, n_threads)


def _stacked(arrays: tuple[np.ndarray, ...], k: int, mode: Any) -> np.ndarray:
    return np.array(
        [one if len(one) == k else np.pad(one, [(0, k - len(one)), (0, 0)][: one.ndim], mode) for one in arrays]
    )
