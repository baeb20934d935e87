"""Numbers and dates as a reader would write them."""

import math
from datetime import datetime, timedelta

DAY = 86_400
_EPOCH = datetime(1970, 1, 1)
_LARGE = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))


def rounded(value: float, spread: float, is_year: bool = False) -> str:
    """About three digits, and more where values that differ by a tenth of `spread` would look alike."""
    if value == 0:
        return "0"
    if abs(value) >= 1e308:  # Rounding up would overflow.
        return f"{value:.3g}"
    size = math.floor(math.log10(abs(value)))
    fine = 1 - math.floor(math.log10(spread)) if spread else 2 - size
    decimals = max(fine, min(2 - size, fine + 1) if size < 3 else 2 - size)
    return exact(round(value, max(decimals, 0) if size < 6 else decimals), is_year)


def exact(value: float, is_year: bool = False) -> str:
    """Text that stands for this very number."""
    if value and not 1e-4 <= abs(value) < 1e15:
        return repr(float(value))
    for unit, word in _LARGE:
        if abs(value) >= unit and value % (unit / 100) == 0:
            return f"{value / unit:g} {word}"
    return f"{float(value) + 0.0:{'' if is_year else ','}}".removesuffix(".0")


def moment(seconds: float, with_time: bool = True) -> str:
    """Seconds since 1970 as an ISO date, and the time of day unless it is midnight."""
    when = _EPOCH + timedelta(seconds=math.floor(seconds))
    return when.isoformat(" ").removesuffix(" 00:00:00") if with_time else when.date().isoformat()
