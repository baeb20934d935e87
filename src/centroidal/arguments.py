"""Checks of the arguments that many functions take."""

from collections.abc import Sequence
from numbers import Integral, Real
from typing import Any

import numpy as np

from centroidal.errors import InputError
from centroidal.kernels.runtime.threads import MAX_THREADS, default_threads

_LARGEST_AMOUNT = 1e6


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


def one_of(name: str, value: Any, choices: Sequence[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {', '.join(map(repr, choices))}, not {value!r}.")
    return value


def thread_count(n_threads: Any) -> int:
    return default_threads() if n_threads is None else min(whole_number("n_threads", n_threads), MAX_THREADS)


def generator(random_state: Any) -> np.random.Generator:
    if isinstance(random_state, np.random.RandomState):
        return np.random.default_rng(random_state.randint(2**31, size=4))
    if random_state is None or isinstance(random_state, np.random.Generator):
        return np.random.default_rng(random_state)
    return np.random.default_rng(whole_number("random_state", random_state, least=0))


def amount(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= _LARGEST_AMOUNT:
        raise InputError(f"{name} must be a number from 0 to {_LARGEST_AMOUNT:,.0f}, not {value!r}.")
    return float(value)


def entry_count(k: Any, most: int, holder: str) -> int:
    if whole_number("k", k) > most:
        raise InputError(f"k is {k}, but {holder} holds at most {most}. Lower k.")
    return int(k)
