"""Placing linked units so that every constraint holds.

That is graph colouring and bin packing at once, so no method is always fast. A local search nearly always succeeds;
where it fails, an integer program finds a placing or proves that there is none.
"""

from concurrent.futures import Future
from threading import Thread
from typing import Any

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp
from scipy.sparse.csgraph import connected_components

from centroidal.errors import InputError
from centroidal.kernels.methods.links import LinkGraph, flip_chains, mend, wander
from centroidal.kernels.runtime import threads
from centroidal.methods.constrained.constraints import UNKNOWN, ConstraintError, Constraints

# Fines start far below the costs, so that cheap moves come first, and grow until costs no longer count.
_RAMP = 1e-3 * 1.25 ** np.arange(160).clip(max=60)
_ODDS = (0.25, 0.15, 0.08, 0.03)  # the best depends on the graph, so a walk tries each in turn
_STEPS_AT_ONCE, _STEPS_A_UNIT, _WALKS = 1 << 22, 10_000, 24
_MAX_FLIP_SWEEPS = 8
_CLIQUE_TRIES = 64
_SOLVER_SECONDS = 60
_WEIGHT_UNIT = 1e-3  # of the mean weight, as the solver's tolerance is absolute
_INFEASIBLE = 2  # the status of `milp`


def _loads(graph: LinkGraph, labels: np.ndarray) -> np.ndarray:
    return np.bincount(labels, graph.sizes, graph.limits.shape[1]).astype(np.int64)


def mended(graph: LinkGraph, costs: np.ndarray, start: np.ndarray) -> np.ndarray | None:
    """A cheap placing near `start` that breaks no constraint, if a short search finds one. `costs` is (units, k)."""
    labels = start.copy()
    return labels if _mend(graph, costs, labels) else None


def _mend(graph: LinkGraph, costs: np.ndarray, labels: np.ndarray) -> bool:
    k, regrets = costs.shape[1], costs - costs.min(axis=1, keepdims=True)
    steps = _RAMP * (np.mean(regrets[np.isfinite(regrets)]) or 1.0)
    state = regrets, labels, _loads(graph, labels), np.zeros(len(graph.cannot_link)), np.zeros(k + 1)
    for first, stop in threads.split(len(steps), 64 * (costs.size + len(graph.cannot_link))):
        threads.give_up_if_stopped()
        if mend(graph, *state, steps[first:stop], first, np.empty(k)):
            return True
    return False


def _wander(graph: LinkGraph, costs: np.ndarray, labels: np.ndarray) -> bool:
    """A long search that cares nothing for cost."""
    n, clashes = len(labels), np.zeros(costs.shape, np.int32)
    np.add.at(clashes, (graph.cannot_link, labels.repeat(np.diff(graph.bounds))), 1)
    state, space = (costs, labels, _loads(graph, labels), clashes), (np.empty(n + 1, np.intp), np.empty(n, np.bool_))
    size = min(_STEPS_AT_ONCE, _STEPS_A_UNIT * n)
    return any(
        wander(graph, *state, _ODDS[walk % len(_ODDS)], walk * size, (walk + 1) * size, *space)
        for walk in range(_WALKS)
    )


def polished(graph: LinkGraph, costs: np.ndarray, start: np.ndarray) -> np.ndarray:
    """A placing no dearer than `start`, which must break no constraint."""
    labels, loads, chain = start.copy(), _loads(graph, start), np.empty(len(start), np.intp)
    for _ in range(_MAX_FLIP_SWEEPS):
        if not flip_chains(graph, costs, labels, loads, np.zeros(costs.shape, np.bool_), chain):
            break
    return labels


def any_placing(constraints: Constraints, costs: np.ndarray) -> np.ndarray:
    """A cluster for each unit that breaks no constraint, or an error that names those that clash.

    Links mostly agree with the data, so `costs` about any fair centres are a strong hint.
    """
    graph, known_labels, (n, k) = constraints.graph, constraints.known_labels, costs.shape
    is_allowed, labels = np.isfinite(costs), costs.argmin(axis=1).astype(np.int32)
    if _mend(graph, costs, labels):
        return labels
    cannot_link = sparse.csr_array(
        (np.ones(len(graph.cannot_link), np.int32), graph.cannot_link, graph.bounds), shape=(n, n)
    )
    core = _core(cannot_link, known_labels, k)
    if len(clique := _clique(cannot_link, core)) > k:
        raise ConstraintError(
            f"$cannot_link keeps {len(clique)} rows or $must_link groups all apart from each other (rows "
            f"$rows), which {k} clusters cannot do. Ask for more clusters, or drop links.",
            rows=constraints.rows_of(clique),
        )
    if _wander(graph, costs, labels):
        return labels

    n_parts, parts = connected_components(cannot_link[core][:, core], directed=False)
    for units in (core[parts == part] for part in range(n_parts)):
        links, ones = cannot_link[units][:, units], np.ones(len(units), np.intp)
        unlimited = np.array([[0] * k, [n] * k])
        alone = LinkGraph(links.indptr.astype(np.intp), links.indices.astype(np.intp), ones, unlimited, 0)
        if not _mend(alone, costs[units], labels[units]) and solved(alone, is_allowed[units]) is None:
            given = ", given their $known_labels" if (known_labels[units] != UNKNOWN).any() else ""
            raise ConstraintError(
                f"No {k} clusters can part all the $cannot_link pairs among rows ${{rows}}{given}. "
                "Ask for more clusters, or drop links.",
                rows=constraints.rows_of(units),
            )
    if (solution := solved(graph, is_allowed)) is None:
        used = constraints.kinds
        raise ConstraintError(
            f"No {k} clusters, none empty, can keep to $size_min and $size_max as well as "
            f"{' and '.join('$' + name for name in used if used[name])} on rows $rows. Widen "
            "the limits, or drop some of those.",
            rows=constraints.rows_of(np.arange(n)),
        )
    return solution


def _core(cannot_link: sparse.csr_array, known_labels: np.ndarray, k: int) -> np.ndarray:
    """The units that may be to blame. One with fewer than k cannot-links can always be placed last."""
    degrees, is_left = np.diff(cannot_link.indptr), np.ones(len(known_labels), np.bool_)
    easy = np.flatnonzero((degrees < k) & (known_labels == UNKNOWN)).tolist()
    while easy:
        is_left[unit := easy.pop()] = False
        others = cannot_link.indices[cannot_link.indptr[unit] : cannot_link.indptr[unit + 1]]
        degrees[others] -= 1
        easy += others[(degrees[others] == k - 1) & (known_labels[others] == UNKNOWN)].tolist()
    return np.flatnonzero(is_left & (degrees > 0))


def _clique(cannot_link: sparse.csr_array, core: np.ndarray) -> list[int]:
    """A large set of units that must all be apart, found greedily. An integer program is slow to refute one."""
    best: list[int] = []
    for first in core[np.argsort(-np.diff(cannot_link.indptr)[core], kind="stable")[:_CLIQUE_TRIES]]:
        clique, rest = [first], cannot_link[[first]].indices
        while len(rest):
            clique.append(rest[cannot_link[rest][:, rest].sum(axis=1).argmax()])
            rest = np.intersect1d(rest, cannot_link[[clique[-1]]].indices)
        best = max(best, clique, key=len)
    return best


def solved(graph: LinkGraph, is_allowed: np.ndarray, by_weight: Any = None) -> np.ndarray | None:
    """By an integer program: how many units of each kind, and how many free rows, each cluster gets.

    `by_weight` holds the units' weights and the limits on those, if there are any.
    """
    n, k = is_allowed.shape
    degrees = np.diff(graph.bounds)
    weights = by_weight[0] if by_weight else graph.sizes
    traits = np.column_stack([np.where(degrees, np.arange(n), -1), graph.sizes, is_allowed, weights])
    _, firsts, kinds, counts = np.unique(traits, axis=0, return_index=True, return_inverse=True, return_counts=True)
    kinds, counts, sizes = kinds.ravel(), np.append(counts, graph.n_free), np.append(graph.sizes[firsts], 1)
    links = np.column_stack([np.repeat(np.arange(n), degrees), graph.cannot_link])
    links = kinds[links[links[:, 0] < links[:, 1]]]
    ends = np.ones(links.size), links.ravel(), np.arange(0, links.size + 1, 2)
    each = sparse.eye_array(k)
    constraints = [
        LinearConstraint(sparse.kron(sparse.eye_array(len(counts)), np.ones((1, k))), counts, counts),
        LinearConstraint(sparse.kron(sizes[None], each), *graph.limits),
        LinearConstraint(sparse.kron(sparse.csr_array(ends, shape=(len(links), len(counts))), each), 0, 1),
    ]
    if by_weight:
        unit = weights.mean() * _WEIGHT_UNIT
        loads = sparse.kron(np.append(weights[firsts], 0)[None] / unit, each)
        constraints.append(LinearConstraint(loads, *by_weight[1] / unit))
    most = (np.vstack([is_allowed[firsts], np.ones(k)]) * counts[:, None]).ravel()
    problem = {"constraints": constraints, "bounds": Bounds(0, most), "integrality": np.ones(len(most))}
    result = _interruptibly(milp, np.zeros(len(most)), **problem, options={"time_limit": _SOLVER_SECONDS})
    if result.status == _INFEASIBLE:
        return None
    if result.x is None:
        raise InputError(
            f"In {_SOLVER_SECONDS} seconds, no way was found to obey all the constraints with {k} clusters, "
            "and no proof that there is none. Widen the limits, ask for more clusters, or drop links."
        )
    labels, placed = np.empty(n, np.int32), np.rint(result.x[:-k]).astype(np.intp)
    labels[kinds.argsort(kind="stable")] = np.repeat(np.arange(len(placed)) % k, placed)
    return labels


def _interruptibly(function: Any, *arguments: Any, **options: Any) -> Any:
    """The solver does not look for Ctrl-C, so it gets a thread that can be left behind."""
    outcome: Future[Any] = Future()

    def call() -> None:
        try:
            outcome.set_result(function(*arguments, **options))
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=call, daemon=True).start()
    return outcome.result()
