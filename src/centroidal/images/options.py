"""Checks of the options that several picture functions take."""

from numbers import Real
from typing import Any

from centroidal.arguments import whole_number
from centroidal.errors import InputError

_LARGEST_AMOUNT = 1e6


def amount(name: str, value: Any) -> float:
    if not isinstance(value, Real) or not 0 <= float(value) <= _LARGEST_AMOUNT:
        raise InputError(f"{name} must be a number from 0 to {_LARGEST_AMOUNT:,.0f}, not {value!r}.")
    return float(value)


def entry_count(k: Any, most: int, holder: str) -> int:
    if whole_number("k", k) > most:
        raise InputError(f"k is {k}, but {holder} holds at most {most}. Lower k.")
    return int(k)
