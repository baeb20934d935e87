"""Numbers and dates as floats, in which a date is the days since 1970."""

import math
from datetime import date, datetime, timedelta
from typing import Any

import numpy as np
import polars as pl

from centroidal.errors import InputError
from centroidal.wording import option

_EPOCH = datetime(1970, 1, 1)
_TICKS_A_DAY = {"ms": 86_400e3, "us": 86_400e6, "ns": 86_400e9}


def as_floats(values: pl.Series) -> np.ndarray:
    """Numbers as they are and dates as days since 1970, with NaN for a missing value."""
    # NumPy converts, since each call of Polars costs more than a block's arithmetic.
    floats = (values if values.dtype.is_numeric() else values.to_physical()).to_numpy().astype(np.float64, copy=False)
    return floats / _TICKS_A_DAY[values.dtype.time_unit] if isinstance(values.dtype, pl.Datetime) else floats


def as_moments(days: np.ndarray) -> pl.Series:
    return pl.Series(np.rint(days * _TICKS_A_DAY["us"]).astype(np.int64)).cast(pl.Datetime("us"))


def day_of(as_of: date | str) -> float:
    try:
        return float(date.fromisoformat(str(as_of)[:10]).toordinal() - _EPOCH.toordinal())
    except ValueError:
        raise InputError(
            f"{option('as_of')} must be a date such as 2026-04-30, latest or, for predict, fit, not {as_of!r}."
        ) from None


def written_day(day: float) -> str:
    return (_EPOCH + timedelta(days=min(max(day, -719_162), 2_932_896))).date().isoformat()  # the years 1 to 9999


def round_bound(bound: float, towards: Any) -> float:
    """To two digits, so that a model does not hold a row's value."""
    unit = 10.0 ** max(math.floor(math.log10(abs(bound) or 1)) - 1, -300) if math.isfinite(bound) else 0
    return float(towards(bound / unit) * unit) if unit else math.copysign(1e308, bound)
