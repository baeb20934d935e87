"""The cheapest assignment of items to clusters of limited size, exactly.

This is the flow problem of Bradley, Bennett and Demiriz (2000), solved through its dual: each cluster has a price, and
each item takes the least cost plus price. Prices from the last call, or from a sample, are nearly right, so only items
near a border enter the search. It slows, and its memory nears 40 bytes an item and cluster, where most items are tied.
"""

from collections.abc import Callable

import numpy as np

from centroidal.kernels.methods.transport import (
    BALANCED,
    NONE,
    UNFINISHED,
    Heaps,
    Options,
    balance,
    fill_heaps,
    list_options,
)
from centroidal.kernels.runtime import threads
from centroidal.methods.dissimilarity import SLAB_ELEMENTS

# For some items, a table of shape (k, at least as many). Infinity bars an item from a cluster.
Costs = Callable[[np.ndarray], np.ndarray]

_SLAB = 1 << 17  # elements; small enough for the cache
_THINNING = 6
_FIRST_REACH = 0.01  # of the mean cost
_WIDENING, _MAX_WIDENINGS = 3, 30
_EVERYTHING = np.finfo(np.float64).max  # a reach that leaves out only what is barred
_WORK_AT_ONCE = 1 << 24  # keeps Ctrl-C prompt


class Transport:
    """Prices, kept from one problem to the next on the same n items."""

    def __init__(self, n: int, k: int) -> None:
        self.labels = np.zeros(n, np.int32)
        self.prices = np.zeros(k + 1)  # the last is that of a place in a cluster that is at neither limit
        self._reach: float | None = None
        self._coarse = Transport(-(-n // _THINNING), k) if n > 16 * _THINNING * k else None

    def solve(self, costs: Costs, limits: np.ndarray) -> bool:
        """Label the items so that cluster c gets from `limits[0, c]` to `limits[1, c]`, or return False."""
        n, k = len(self.labels), limits.shape[1]
        if coarse := self._coarse:  # a sample foretells how the prices move
            earlier, count = coarse.prices.copy(), len(coarse.labels)
            scaled = np.array([limits[0] * count // n, -(-limits[1] * count // n)])
            if coarse.solve(lambda items: costs(items * _THINNING), scaled):
                self.prices += coarse.prices - earlier
        reach, before = self._reach or 0.0, self.prices.copy()
        tables: dict[int, np.ndarray] = {}

        def table_of(start: int, stop: int) -> np.ndarray:
            table = tables[start] if start in tables else costs(np.arange(start, stop, dtype=np.int32))
            if n * k <= SLAB_ELEMENTS:
                tables[start] = table
            return table

        widenings = 0
        while True:
            options, mean_cost = self._options(table_of, reach)
            if self._balance(options, limits, reach):
                self._reach = 2 * float(np.ptp((self.prices - before)[:k]))
                return True
            if reach == _EVERYTHING:
                return False
            reach = max(_WIDENING * reach, _FIRST_REACH * mean_cost / (1 if self._reach is None else 16))
            if not reach or widenings == _MAX_WIDENINGS:
                reach = _EVERYTHING
            widenings += 1
            del options

    def _options(self, table_of: Callable[[int, int], np.ndarray], reach: float) -> tuple[Options, float]:
        n, k = len(self.labels), len(self.prices) - 1
        size, parts, total = min(n, _SLAB // k + 64), [], 0.0
        found = Options(np.empty(size * k, np.int32), np.empty(size * k, np.int32), np.empty(size * k))
        best, within = np.empty(size), np.empty(size, np.int64)
        for start in range(0, n, size):
            threads.give_up_if_stopped()
            labels = self.labels[start : start + size]
            table = table_of(start, start + len(labels))
            count = list_options(table, start, self.prices, reach, labels, best, within, found)
            parts.append([array[:count].copy() for array in found])
            total += best[: len(labels)].sum()
        total -= (np.bincount(self.labels, minlength=k + 1) * self.prices).sum()
        return Options(*map(np.concatenate, zip(*parts, strict=True))), max(total / n, 0.0)

    def _balance(self, options: Options, limits: np.ndarray, reach: float) -> bool:
        k, count, prices = limits.shape[1], len(options.items), self.prices
        sizes = np.bincount(self.labels, minlength=k)
        # A dear cluster is full, and a cheap one is at its least.
        quotas = np.select([prices[:k] > prices[k], prices[:k] < prices[k]], limits[::-1], sizes.clip(*limits))
        excess = np.append(sizes - quotas, quotas.sum() - len(self.labels))
        if not excess.any():
            return True
        heaps = Heaps(np.full((k, k), NONE, np.int32), np.empty(count), np.empty((count, 3), np.int32))
        for span in threads.split(count, 256):
            fill_heaps(options, heaps, self.labels, *span)
        state = self.labels, limits, quotas, excess, prices, np.zeros(k + 1)
        space = np.empty(k + 1), np.empty(k + 1, np.int32), np.empty(k + 1, np.bool_)
        while (status := balance(options, heaps, *state, reach, _WORK_AT_ONCE, *space)) == UNFINISHED:
            threads.give_up_if_stopped()
        # Rounding must not leave a cluster that is at neither limit a shade dear or cheap.
        prices -= prices[k]
        prices[:k][((prices[:k] > 0) & (quotas < limits[1])) | ((prices[:k] < 0) & (quotas > limits[0]))] = 0
        return status == BALANCED
