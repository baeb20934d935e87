"""A pass of Lloyd's algorithm that obeys `Constraints`.

With size limits and known labels alone, the assignment is the cheapest there is. With links that is NP-hard: they are
first let go, which gives each cluster a price; then mended at those prices; and the free rows fill the room that is
left, exactly. Limits on weight go to a `Packer`. A pass never does worse than the placing before it,
so the inertia never rises.
"""

import numpy as np

from centroidal.engine.lloyd.partition import SummedPartition
from centroidal.engine.lloyd.sums import RunningSums
from centroidal.methods.constrained.constraints import UNKNOWN, Constraints
from centroidal.methods.constrained.links import any_placing, mended, polished
from centroidal.methods.constrained.packing import Packer
from centroidal.methods.constrained.transport import Transport
from centroidal.methods.dissimilarity import Dissimilarity
from centroidal.rows.dense import DenseRows

_WEIGHTLESS = 1e-9  # of the least weight: enough to send a row of weight zero to its nearest centre with room
# At the right prices, a unit on a border is exactly tied. A fixed nudge decides that, so that rounding does not.
_NUDGE = 1e-5  # of the mean cost


class ConstrainedPartition(SummedPartition):
    """The `Partition` of rows under constraints. `unit_labels` is any placing of the units that obeys them."""

    saw_ties = True  # They are not looked for.

    def __init__(
        self, rows: DenseRows, centers: np.ndarray, constraints: Constraints, unit_labels: np.ndarray | None = None
    ) -> None:
        self._rows, self._constraints = rows, constraints
        self._space = Dissimilarity(rows.values, "squared", rows.n_threads)
        self._sums = RunningSums(rows, centers)
        self._loose = Transport(len(rows.values), len(centers))
        self._rest = Transport(len(constraints.free), len(centers))
        self._units, self._firsts = constraints.units, constraints.firsts
        self._nudges = _NUDGE * np.random.default_rng(0).random((len(constraints.known_labels), len(centers)))
        self._pulls = weights = rows.weights
        if weights is not None:
            self._pulls = np.where(weights > 0, weights, _WEIGHTLESS * weights[weights > 0].min())
        self.labels = np.zeros(len(rows.values), np.int32)
        self.n_distances = 0
        self._packer = None if constraints.weight_limits is None else Packer(constraints)
        if unit_labels is None and len(constraints.known_labels):
            costs = self._unit_costs(centers.astype(np.float64))
            unit_labels = any_placing(constraints, costs)
            unit_labels = self._packer.any_placing(costs, unit_labels) if self._packer else unit_labels
        self.unit_labels = np.empty(0, np.int32) if unit_labels is None else unit_labels

    def assign(self, centers: np.ndarray) -> int:
        constraints, graph, points = self._constraints, self._constraints.graph, centers.astype(np.float64)
        if not len(self.unit_labels):
            self._loose.solve(lambda items: self._costs(points, items), graph.limits)
            self.labels = self._loose.labels.copy()
            return self._sums.record(self.labels)

        unit_costs, n_free = self._unit_costs(points), graph.n_free
        if self._packer:
            self.unit_labels = self._packer.improved(unit_costs, self.unit_labels)
            self.labels = np.empty_like(self.labels)
            self.labels[constraints.members] = self.unit_labels[self._units]
            return self._sums.record(self.labels)
        shares = unit_costs.T / graph.sizes

        def loose_costs(items: np.ndarray) -> np.ndarray:
            """The free rows come first. A unit's rows each bear an equal share of its cost, and may part."""
            free, bound = items[items < n_free], items[items >= n_free] - n_free
            table = np.empty((len(points), len(items)))
            table[:, len(free) :] = shares[:, self._units[bound]]
            if len(free):
                table[:, : len(free)] = self._costs(points, constraints.free[free])[:, : len(free)]
            return table

        self._loose.solve(loose_costs, graph.limits)
        free_labels, bound_labels = np.split(self._loose.labels, [n_free])
        unit_labels = bound_labels[self._firsts]
        is_kept_apart = (np.repeat(unit_labels, np.diff(graph.bounds)) != unit_labels[graph.cannot_link]).all()
        if not (is_kept_apart and np.array_equal(unit_labels[self._units], bound_labels)):
            priced = unit_costs + graph.sizes[:, None] * self._loose.prices[:-1]
            priced += self._nudges * unit_costs.min(axis=1).mean()
            starts = self.unit_labels, mended(graph, priced, priced.argmin(axis=1).astype(np.int32))
            placings = [self.unit_labels, *(polished(graph, priced, start) for start in starts if start is not None)]
            distinct = {placing.tobytes(): placing for placing in placings}.values()
            filled = (self._filled(points, unit_costs, placing) for placing in distinct)
            _, unit_labels, free_labels = min(filled, key=lambda outcome: outcome[0])
        self.unit_labels, self.labels = unit_labels, np.empty_like(self.labels)
        self.labels[constraints.free], self.labels[constraints.members] = free_labels, unit_labels[self._units]
        return self._sums.record(self.labels)

    def has_empty(self) -> bool:
        """Never, as every cluster's least size is 1 or more. So the driver repairs nothing."""
        return False

    def reseed(self, centers: np.ndarray) -> None:
        pass

    def drop_empty(self, centers: np.ndarray) -> np.ndarray:
        return centers

    def _costs(self, points: np.ndarray, rows: np.ndarray) -> np.ndarray:
        table = self._space.table(points, rows)
        if self._pulls is not None:
            table[:, : len(rows)] *= self._pulls[rows]
        self.n_distances += len(points) * len(rows)
        return table

    def _unit_costs(self, points: np.ndarray) -> np.ndarray:
        """Of shape (units, k), and infinite where a known label bars the cluster."""
        members, known_labels = self._constraints.members, self._constraints.known_labels[:, None]
        costs = np.add.reduceat(self._costs(points, members)[:, : len(members)].T.copy(), self._firsts)
        costs[(known_labels != UNKNOWN) & (known_labels != np.arange(len(points)))] = np.inf
        return costs

    def _filled(
        self, points: np.ndarray, unit_costs: np.ndarray, unit_labels: np.ndarray
    ) -> tuple[float, np.ndarray, np.ndarray]:
        """The total cost with the units at `unit_labels`, those, and the best labels of the free rows."""
        graph, free, rest = self._constraints.graph, self._constraints.free, self._rest
        cost = unit_costs[np.arange(len(unit_labels)), unit_labels].sum()
        if len(free):
            room = graph.limits - np.bincount(unit_labels, graph.sizes, len(points)).astype(np.int64)
            rest.solve(lambda items: self._costs(points, free[items]), room.clip(0))
            self.labels[free] = rest.labels
            costs = self._rows.costs(points.astype(self._rows.values.dtype), self.labels)
            cost += (costs if self._pulls is None else costs * self._pulls)[free].sum()
        return float(cost), unit_labels, rest.labels.copy()
