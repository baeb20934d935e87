"""What a constrained fit must obey, checked, and gathered into units: groups of rows that move as one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from string import Template
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, connected_components

from centroidal.errors import InputError
from centroidal.kernels.methods.links import LinkGraph
from centroidal.rows.checks import as_floats
from centroidal.wording import listed

UNKNOWN = -1
WEIGHT_ROUNDING = 1e-12  # the share by which a sum of weights may pass its limit, as 0.1 + 0.2 passes 0.3
_MAX_NAMED = 12


class ConstraintError(InputError):
    """Constraints that clash. In `template`, $X is the data, and any other $name is a key of `rows` or an argument."""

    def __init__(self, template: str, **rows: Any) -> None:
        self.template, self.rows = template, rows
        self.arguments = set(Template(template).get_identifiers()) - {"X", *rows}
        super().__init__(self.worded())

    def worded(self, data: str = "X", spell: Callable[[str], str] = str, number: Callable[[int], int] = int) -> str:
        """In a caller's own terms: its name for the data, its spelling of an argument, and its number for a row."""
        rows = {name: _listing(map(number, np.ravel(own))) for name, own in self.rows.items()}
        return Template(self.template).safe_substitute({name: spell(name) for name in self.arguments}, X=data, **rows)


@dataclass(frozen=True, eq=False)
class Constraints:
    """Rows that no link or known label touches are free, and in no unit. Under limits on weight, none is free."""

    graph: LinkGraph
    known_labels: np.ndarray  # each unit's known label
    members: np.ndarray  # the units' rows, unit after unit
    free: np.ndarray
    names: np.ndarray  # the caller's number for each row
    weight_limits: np.ndarray | None  # the least and the most weight of each cluster, of shape (2, k)
    unit_weights: np.ndarray

    @property
    def kinds(self) -> dict[str, Any]:
        """Which kinds of constraint on rows there are."""
        graph = self.graph
        return {
            "must_link": graph.sizes.max() > 1,
            "cannot_link": len(graph.cannot_link),
            "known_labels": self.known_labels.max() >= 0,
        }

    @property
    def all_limits(self) -> np.ndarray:
        """A column for each cluster."""
        return np.vstack([self.graph.limits, *([] if self.weight_limits is None else [self.weight_limits])])

    @property
    def units(self) -> np.ndarray:
        """The unit of each of `members`."""
        return np.repeat(np.arange(len(self.known_labels)), self.graph.sizes)

    @property
    def firsts(self) -> np.ndarray:
        """Where in `members` each unit starts."""
        return np.cumsum(self.graph.sizes) - self.graph.sizes

    def rows_of(self, units: Any) -> np.ndarray:
        return np.sort(self.names[self.members[np.isin(self.units, units)]])


def _listing(numbers: Iterable[int]) -> str:
    return listed([str(number) for number in numbers], _MAX_NAMED)


def size_limits(size_min: Any, size_max: Any, n: int, k: int, least: int = 1) -> np.ndarray:
    """The least and the most rows of each cluster, of shape (2, k)."""
    low, high = _sizes("size_min", size_min, k, 0), _sizes("size_max", size_max, k, np.inf)
    if (is_crossed := low > high).any():
        c = is_crossed.argmax()
        raise ConstraintError(
            f"$size_min ({low[c]:.0f}) is above $size_max ({high[c]:.0f}) for cluster {c}. Swap or widen them."
        )
    if high.min() < least:
        raise ConstraintError(
            f"$size_max is 0 for cluster {high.argmin()}, but no cluster may be empty. Ask for fewer."
        )
    low = np.maximum(low, least)
    if low.sum() > n:
        raise ConstraintError(
            f"$size_min asks for {low.sum():,.0f} rows in {k} clusters, but $X has {n:,}. Lower it, or ask for fewer."
        )
    if high.sum() < n:
        raise ConstraintError(
            f"$size_max leaves room for {high.sum():,.0f} rows in {k} clusters, but $X has {n:,}. Raise it, or k."
        )
    return np.array([low, np.minimum(high, n)], np.int64)


def weight_limits(weight_min: Any, weight_max: Any, weights: np.ndarray | None, k: int) -> np.ndarray | None:
    """The least and the most weight of each cluster, of shape (2, k), if there is such a limit."""
    if weight_min is None and weight_max is None:
        return None
    if weights is None:
        raise InputError("weight_min and weight_max need sample_weight. To limit rows, give size_min or size_max.")
    low, high = _limits("weight_min", weight_min, k, 0), _limits("weight_max", weight_max, k, np.inf)
    total = weights.sum()
    for c in np.flatnonzero(low > high)[:1]:
        raise ConstraintError(
            f"$weight_min ({low[c]:,.12g}) is above $weight_max ({high[c]:,.12g}) for cluster {c}. Swap or widen them."
        )
    if _exceeds(low.sum(), total):
        raise ConstraintError(
            f"$weight_min asks for {low.sum():,.12g} in {k} clusters, but the weights add up to {total:,.12g}. Lower "
            "it, or ask for fewer."
        )
    if _exceeds(total, high.sum()):
        raise ConstraintError(
            f"$weight_max leaves room for {high.sum():,.12g} in {k} clusters, but the weights add up to {total:,.12g}. "
            "Raise it, or k."
        )
    return np.array([low, np.minimum(high, total)])


def _exceeds(weight: Any, limit: Any) -> Any:
    return weight > limit * (1 + WEIGHT_ROUNDING)


def _sizes(name: str, given: Any, k: int, default: float) -> np.ndarray:
    sizes = _limits(name, given, k, default)
    if (sizes != np.floor(sizes)).any():
        raise ConstraintError(f"${name} counts rows, so it needs whole numbers, not {given!r}.")
    return sizes


def _limits(name: str, given: Any, k: int, default: float) -> np.ndarray:
    if given is None:
        return np.full(k, float(default))
    sizes = as_floats(given, name).astype(np.float64)
    if sizes.shape not in ((), (k,)):
        raise ConstraintError(f"${name} has shape {sizes.shape}. Give one limit, or one for each of the {k} clusters.")
    sizes = np.where(np.isnan(sizes), default, sizes)
    if isinstance(given, bool) or (sizes < 0).any():
        raise ConstraintError(f"${name} needs numbers that are not negative, not {given!r}.")
    return np.broadcast_to(sizes, k)


def row_pairs(name: str, given: Any, n: int) -> np.ndarray:
    if given is None:
        return np.empty((0, 2), np.intp)
    is_lazy = isinstance(given, Iterable) and not hasattr(given, "__getitem__")  # a set, or a `zip`
    pairs = as_floats(list(given) if is_lazy else given, name)
    if pairs.size and (pairs.ndim != 2 or pairs.shape[1] != 2):
        raise InputError(f"{name} has shape {pairs.shape}. Give pairs of row numbers, such as [(0, 1), (4, 7)].")
    if (is_wrong := ~((pairs >= 0) & (pairs < n) & (pairs == np.floor(pairs)))).any():
        raise InputError(f"{name} has the row {pairs[is_wrong][0]:.12g}. Give positions in X, from 0 to {n - 1}.")
    return pairs.astype(np.intp).reshape(-1, 2)


def known_clusters(given: Any, n: int, k: int) -> np.ndarray:
    if given is None:
        return np.full(n, UNKNOWN, np.int32)
    if isinstance(given, dict):
        labels = np.full(n, float(UNKNOWN))
        rows = row_pairs("known_labels", [(row, row) for row in given], n)[:, 0]
        labels[rows] = as_floats(list(given.values()), "known_labels", allow_missing=True)
    else:
        labels = as_floats(given, "known_labels", allow_missing=True)
    if labels.shape != (n,):
        raise InputError(
            f"known_labels has shape {labels.shape}. Give a label for each of the {n} rows; -1 is unknown."
        )
    labels = np.where(np.isnan(labels), UNKNOWN, labels)
    if (is_wrong := ~np.isin(labels, np.arange(UNKNOWN, k))).any():
        row = is_wrong.argmax()
        raise InputError(f"known_labels at row {row} is {labels[row]:g}. Give 0 to {k - 1}, or -1 where it is unknown.")
    return labels.astype(np.int32)


def graph_of(pairs: np.ndarray, n: int) -> csr_array:
    """Each pair, both ways and once."""
    ends = np.concatenate([pairs, pairs[:, ::-1]]).astype(np.int32)
    return csr_array((np.ones(len(ends), np.bool_), tuple(ends.T)), shape=(n, n))


def gathered(
    limits: np.ndarray,
    must: np.ndarray,
    cannot: np.ndarray,
    known: np.ndarray,
    names: np.ndarray,
    weights: np.ndarray | None,
    by_weight: np.ndarray | None,
) -> Constraints:
    """The constraints on the rows, which like `weights` are in the order of `names`. It refuses plain clashes."""
    n, k = len(known), limits.shape[1]
    bonds = graph_of(must, n)
    n_groups, groups = connected_components(bonds, directed=False)
    for a, b in cannot[groups[cannot[:, 0]] == groups[cannot[:, 1]]][:1]:
        cause = "they are one row" if a == b else "$must_link joins them, through rows $chain"
        raise ConstraintError(
            f"$cannot_link parts rows $a and $b, but {cause}. Drop a link.", a=a, b=b, chain=_chain(bonds, a, b)
        )
    known_labels, labelled = np.full(n_groups, UNKNOWN, np.int32), np.flatnonzero(known != UNKNOWN)
    known_labels[groups[labelled]] = known[labelled]
    for a in labelled[known_labels[groups[labelled]] != known[labelled]][:1]:
        b = np.argmax((groups == groups[a]) & (known == known_labels[groups[a]]))
        raise ConstraintError(
            f"$known_labels puts rows $a and $b in clusters {known[a]} and {known[b]}, but $must_link joins them, "
            "through rows $chain. Drop a link or a label.",
            a=a,
            b=b,
            chain=_chain(bonds, a, b),
        )
    ends = known_labels[groups[cannot]]
    for a, b in cannot[(ends[:, 0] == ends[:, 1]) & (ends[:, 0] != UNKNOWN)][:1]:
        raise ConstraintError(
            f"$cannot_link parts rows $a and $b, but $known_labels{' with $must_link' if len(must) else ''} puts both "
            f"in cluster {known_labels[groups[a]]}. Drop a link or a label.",
            a=a,
            b=b,
        )
    if n_groups < k:
        raise ConstraintError(
            f"$must_link leaves {n_groups} separate groups of rows, too few for {k} clusters. Ask for fewer."
        )

    is_unit = (np.bincount(groups) > 1) | (known_labels != UNKNOWN) | (by_weight is not None)
    is_unit[groups[cannot]] = True
    is_bound = is_unit[groups[names]]
    bound = np.flatnonzero(is_bound)
    unit_groups, firsts, sizes = np.unique(groups[names[bound]], return_index=True, return_counts=True)
    order, units = firsts.argsort(), np.zeros(n_groups, np.intp)
    units[unit_groups[order]] = np.arange(len(order))
    cannot_link = graph_of(units[groups[cannot]], len(order))
    graph = LinkGraph(
        cannot_link.indptr.astype(np.intp), cannot_link.indices.astype(np.intp), sizes[order], limits, n - len(bound)
    )
    members = bound[units[groups[names[bound]]].argsort(kind="stable")]
    unit_weights = np.bincount(units[groups[names[bound]]], None if weights is None else weights[bound])
    free = np.flatnonzero(~is_bound).astype(np.int32)
    constraints = Constraints(graph, known_labels[unit_groups[order]], members, free, names, by_weight, unit_weights)
    _check_sizes(constraints)
    if by_weight is not None:
        _check_weights(constraints, by_weight[1])
    return constraints


def _chain(bonds: csr_array, a: int, b: Any) -> list[int]:
    parents, chain = breadth_first_order(bonds, b)[1], [a]
    while chain[-1] != b:
        chain.append(parents[chain[-1]])
    return chain


def _check_weights(constraints: Constraints, high: np.ndarray) -> None:
    weights = constraints.unit_weights
    if _exceeds(weights.max(), high.max()):
        is_linked = constraints.graph.sizes[heaviest := weights.argmax()] > 1
        raise ConstraintError(
            f"The weight of {'$must_link rows' if is_linked else 'row'} $rows is "
            f"{weights.max():,.12g}, but $weight_max is {high.max():,.12g}. Raise it.",
            rows=constraints.rows_of(heaviest),
        )
    known = np.bincount(constraints.known_labels + 1, weights, len(high) + 1)[1:]
    for c in np.flatnonzero(_exceeds(known, high))[:1]:
        raise ConstraintError(
            f"$known_labels puts a weight of {known[c]:,.12g} in cluster {c}, but its $weight_max is {high[c]:,.12g}. "
            "Raise it."
        )


def _check_sizes(constraints: Constraints) -> None:
    (low, high), sizes, known_labels = constraints.graph.limits, constraints.graph.sizes, constraints.known_labels
    if sizes.max(initial=0) > high.max():
        raise ConstraintError(
            f"$must_link joins {sizes.max():,} rows ($rows), but $size_max is {high.max():,}. Raise it, or drop links.",
            rows=constraints.rows_of(sizes.argmax()),
        )
    cause = "$known_labels" + " with $must_link" * bool(sizes[known_labels != UNKNOWN].max(initial=1) > 1)
    known = np.bincount(known_labels + 1, sizes, len(low) + 1)[1:].astype(np.int64)
    for c in np.flatnonzero(known > high)[:1]:
        raise ConstraintError(
            f"{cause} puts {known[c]:,} rows in cluster {c}, but its $size_max is {high[c]:,}. Raise it."
        )
    if (lack := np.maximum(low - known, 0)).sum() > (left := len(constraints.names) - known.sum()):
        raise ConstraintError(
            f"{cause} leaves {left:,} rows open, but clusters {_listing(np.flatnonzero(lack))} need {lack.sum():,} "
            "more to reach $size_min (at least 1). Lower it, ask for fewer clusters, or drop labels."
        )
