"""Placing units so that each cluster's weight keeps to its limits, and every other constraint holds.

That is the generalised assignment problem, which is NP-hard. Units are first cut into equal grains that may part, for
which `Transport` finds exact prices. Whole units then take their cheapest cluster at those prices, and moves and swaps
under growing fines mend the few limits that this breaks (Yagiura, Ibaraki and Glover, 2004).
"""

import numpy as np

from centroidal.kernels.methods.packing import Fines, Packing, shift_and_swap
from centroidal.kernels.runtime import threads
from centroidal.methods.constrained.constraints import WEIGHT_ROUNDING, ConstraintError, Constraints
from centroidal.methods.constrained.links import solved
from centroidal.methods.constrained.transport import Transport

_ROWS, _WEIGHT = range(2)
_MIN_GRAINS, _GRAINS_A_UNIT = 512, 2
_PRICING_ROUNDS = 3  # where both rows and weight are limited
_RAMP = 1e-3 * 1.5 ** np.arange(60)  # Fines start far below the costs, so that cheap moves come first.
_MIN_SWAPPERS, _SWAPPERS_A_CLUSTER, _MAX_SWAPPERS = 96, 12, 1024
_MAX_POLISHES = 8
_RANDOM_TRIES = 8


class Packer:
    """Every row of `constraints` must be in a unit. Prices are kept from one pass to the next."""

    def __init__(self, constraints: Constraints) -> None:
        assert constraints.weight_limits is not None
        graph, (low, high) = constraints.graph, constraints.weight_limits
        self._constraints, amounts = constraints, np.array([graph.sizes, constraints.unit_weights], np.float64)
        limits = np.array([graph.limits, [low * (1 - WEIGHT_ROUNDING), high * (1 + WEIGHT_ROUNDING)]], np.float64)
        self._packing, self._k = Packing(graph.bounds, graph.cannot_link, amounts, limits), len(low)
        self._owners = np.repeat(np.arange(len(graph.sizes)), np.diff(graph.bounds))  # of each cannot-link
        self._prices = np.zeros((2, self._k))

        n_rows, n_grains = int(graph.sizes.sum()), max(_MIN_GRAINS, _GRAINS_A_UNIT * len(graph.sizes))
        ends = amounts[_WEIGHT].cumsum()
        grain = ends[-1] / n_grains
        scaled = np.array([np.floor(low / grain), np.ceil(high / grain)]).clip(max=n_grains).astype(np.int64)
        self._grains = {_WEIGHT: (ends.searchsorted((np.arange(n_grains) + 0.5) * grain), scaled)}
        if graph.limits[0].max() > 1 or graph.limits[1].min() < n_rows:
            self._grains[_ROWS] = constraints.units, graph.limits
        self._transports = {measure: Transport(len(units), self._k) for measure, (units, _) in self._grains.items()}

    def any_placing(self, costs: np.ndarray, start: np.ndarray) -> np.ndarray:
        """A placing that breaks no constraint, or an error. `start` may break only those on weight."""
        priced = self._priced(costs)
        rng, barred = np.random.default_rng(0), np.where(np.isfinite(costs), 0, np.inf)
        for turn in range(2 + _RANDOM_TRIES):
            table = priced if turn < 2 else barred + rng.random(costs.shape)
            if (labels := self._mended(table, start if turn == 1 else table.argmin(axis=1))) is not None:
                return labels
        constraints = self._constraints
        labels = solved(constraints.graph, np.isfinite(costs), (constraints.unit_weights, constraints.weight_limits))
        if labels is None or not self._holds(labels):
            others = {"size_min and size_max": _ROWS in self._grains} | constraints.kinds
            named = " and ".join(f"${name}" for name in others if others[name])
            raise ConstraintError(
                f"No {self._k} clusters of whole rows, none empty, can keep to $weight_min and $weight_max"
                f"{f' as well as {named}' if named else ''}. Widen the limits."
            )
        return labels

    def improved(self, costs: np.ndarray, labels: np.ndarray) -> np.ndarray:
        """A placing no dearer than `labels`, which must break no constraint."""
        priced = self._priced(costs)
        starts = labels, self._mended(priced, priced.argmin(axis=1))
        placings = (self._polished(costs, priced, start) for start in starts if start is not None)
        return min([labels, *placings], key=lambda placing: costs[np.arange(len(placing)), placing].sum())

    def _priced(self, costs: np.ndarray) -> np.ndarray:
        amounts, prices = self._packing.amounts, self._prices
        for _ in range(_PRICING_ROUNDS if len(self._grains) > 1 else 1):
            for measure, (units, limits) in self._grains.items():
                table = (costs + np.outer(amounts[1 - measure], prices[1 - measure])).T
                table = table / np.where(amounts[measure] > 0, amounts[measure], 1)
                transport = self._transports[measure]
                if transport.solve(lambda items, of=table, at=units: of.take(at[items], axis=1), limits):  # type: ignore[misc]
                    prices[measure] = transport.prices[:-1]
        return costs + amounts.T @ prices

    def _mended(self, costs: np.ndarray, start: np.ndarray) -> np.ndarray | None:
        labels, amounts, regrets = start.astype(np.int32), self._packing.amounts, costs - costs.min(axis=1)[:, None]
        fines = Fines(np.zeros((2, self._k)), np.zeros(len(self._owners)))
        order = self._by_regret(costs)
        for step in _RAMP * (np.mean(regrets[np.isfinite(regrets)]) or 1.0):
            misfits, clashes = self._faults(labels)
            if not (misfits.any() or clashes.any()):
                return labels
            fines.loads[:] += step * misfits / amounts.mean(axis=1)[:, None]
            fines.links[:] += step * clashes
            self._sweep(fines, regrets, labels, order)
        return None

    def _polished(self, costs: np.ndarray, priced: np.ndarray, start: np.ndarray) -> np.ndarray:
        labels, order = start.copy(), self._by_regret(priced)
        fines = Fines(np.full((2, self._k), np.inf), np.full(len(self._owners), np.inf))
        for _ in range(_MAX_POLISHES):
            if not self._sweep(fines, costs, labels, order):
                break
        return labels if self._holds(labels) else start  # Running sums round otherwise than fresh ones.

    def _sweep(self, fines: Fines, costs: np.ndarray, labels: np.ndarray, order: np.ndarray) -> int:
        """Any unit may move, and the first of each cluster may swap."""
        threads.give_up_if_stopped()
        share = max(1, int(np.clip(_SWAPPERS_A_CLUSTER * self._k, _MIN_SWAPPERS, _MAX_SWAPPERS)) // self._k)
        by_label = labels[order].argsort(kind="stable")
        sorted_labels = labels[order[by_label]]
        swappers = order[np.sort(by_label[np.arange(len(order)) - sorted_labels.searchsorted(sorted_labels) < share])]
        state = self._packing, fines, costs, labels, self._loads(labels)
        return shift_and_swap(*state, swappers, swappers) + shift_and_swap(*state, order, order[:0])

    def _by_regret(self, costs: np.ndarray) -> np.ndarray:
        """The units, from those that a second cluster suits nearly as well as the best."""
        two = np.sort(costs, axis=1)[:, :2]
        weights = self._packing.amounts[_WEIGHT]
        return ((two[:, -1] - two[:, 0]) / (weights + weights.mean())).argsort(kind="stable")

    def _loads(self, labels: np.ndarray) -> np.ndarray:
        return np.array([np.bincount(labels, amounts, self._k) for amounts in self._packing.amounts])

    def _faults(self, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which limits are broken, of shape (measures, k), and which links."""
        loads, limits = self._loads(labels), self._packing.limits
        misfits = (loads < limits[:, 0]) | (loads > limits[:, 1])
        return misfits, labels[self._owners] == labels[self._packing.cannot_link]

    def _holds(self, labels: np.ndarray) -> bool:
        return not any(faults.any() for faults in self._faults(labels))
