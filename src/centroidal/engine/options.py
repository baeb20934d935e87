"""The options of a fit, checked once."""

from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.threads import MAX_THREADS, default_threads

ALGORITHMS = ("auto", "lloyd", "elkan")
EFFORTS = ("auto", "plain", "quick", "thorough")
SEEDINGS = ("k-means++", "plain-k-means++", "random", "box")
ON_EMPTY = ("reseed", "drop")
METRICS = ("euclidean", "cosine")
MISSING = ("error", "ignore")


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r}.")
    return int(value)


def finite_number(name: str, value: Any, least: float = 0.0) -> float:
    if not isinstance(value, Real) or not least <= float(value) < np.inf:
        raise InputError(f"{name} must be a finite number of at least {least:g}, not {value!r}.")
    return float(value)


def true_or_false(name: str, value: Any) -> bool:
    if not isinstance(value, Integral | np.bool_) or value not in (0, 1):
        raise InputError(f"{name} must be True or False, not {value!r}.")
    return bool(value)


def gives_centers(init: Any) -> bool:
    """Whether `init` is the starting centres themselves, and not a way to find them."""
    return not isinstance(init, str) and not callable(init)


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def geometry(metric: Any, missing: Any) -> tuple[bool, bool]:
    """Whether rows are directions, and whether gaps are ignored."""
    spherical, ignores_gaps = (
        one_of("metric", metric, METRICS) == "cosine",
        one_of("missing", missing, MISSING) == "ignore",
    )
    if spherical and ignores_gaps:
        raise InputError(
            'metric="cosine" does not go with missing="ignore": a row with gaps has no known direction. Fill the gaps, '
            'or use metric="euclidean".'
        )
    return spherical, ignores_gaps


def thread_count(n_threads: Any) -> int:
    return default_threads() if n_threads is None else min(whole_number("n_threads", n_threads), MAX_THREADS)


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(whole_number("random_state", random_state, least=0))


@dataclass(frozen=True)
class LloydOptions:
    max_iter: int = 300
    tol: float = 1e-4
    inertia_tol: float = 0.0
    algorithm: str = "auto"
    on_empty: str = "reseed"
    record_centers: bool = False

    def __post_init__(self) -> None:
        whole_number("max_iter", self.max_iter)
        one_of("algorithm", self.algorithm, ALGORITHMS)
        one_of("on_empty", self.on_empty, ON_EMPTY)
        finite_number("tol", self.tol)
        finite_number("inertia_tol", self.inertia_tol)
