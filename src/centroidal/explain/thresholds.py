"""Round numbers and dates that lie between a column's values."""

import numpy as np

from centroidal.explain.numerals import DAY

_MAX_CUTS = 1000
_CLOCK_STEPS = (1, 60, 900, 3600, 6 * 3600, DAY)


def round_cuts(levels: np.ndarray, codes: np.ndarray, are_dates: bool) -> tuple[np.ndarray, np.ndarray]:
    """Rising thresholds, each the roundest of its interval between quantiles, and how round each is: higher is rounder.

    `levels` are the distinct values in order, and `codes` the rows' places among them.
    """
    if len(levels) > _MAX_CUTS:
        levels = levels[np.unique(np.quantile(codes, np.linspace(0, 1, _MAX_CUTS), method="nearest"))]
    low, high = levels[:-1], levels[1:]
    cuts, roundness = high.copy(), np.full(len(high), -np.inf)
    if not len(cuts):
        return cuts, roundness
    for rank, candidates in enumerate(_dates(low, high) if are_dates else _numbers(low, high)):
        fits = (low < candidates) & (candidates <= high)
        cuts[fits], roundness[fits] = candidates[fits], rank
    return cuts, roundness


def _numbers(low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    """For ever longer steps (1, 5, 10, 50 and so on), the multiple that is nearest the middle of each interval."""
    largest = int(np.log10(max(abs(low[0]), abs(high[-1]))))
    smallest = max(int(np.floor(np.log10((high - low).min()))) - 1, largest - 14)
    found = []
    for power in range(max(smallest, -22), min(largest + 2, 22)):
        # Powers of ten up to 22 are exact, so each multiple is the very number that its decimal spelling stands for.
        up, down = 10.0 ** max(power, 0), 10.0 ** max(-power, 0)
        for step in (1, 5):
            count = np.floor((low / 2 + high / 2) * down / up / step + 0.5)
            found.append(count * step * up / down)
    return found


def _dates(low: np.ndarray, high: np.ndarray) -> list[np.ndarray]:
    found = [np.floor((low + high) / 2 / step + 0.5) * step for step in _CLOCK_STEPS]
    for unit in ("M", "Y"):
        found.append(high.astype("datetime64[s]").astype(f"datetime64[{unit}]").astype("datetime64[s]").astype(float))
    return found
