"""One cluster's mean and cost, counted afresh from its members, for sparse rows and for rows with missing values."""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.sphere import OTHER, ZERO, kind_of, rescale
from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.tiles import CACHE_LINE, prefetch_row
from centroidal.kernels.runtime.vectors import fma, lane_sum, load_wide, prefetch, select, splat, store
from centroidal.kernels.sparse.rows import Csr

_TRUSTED_SHARE = 1e-4  # a cost below this share of the squares that it came from has lost too many digits
_MAX_RECOUNTS = 24
_LOOKAHEAD = 16
_LANES = 8


class Membership(NamedTuple):
    """Cluster j's rows of positive weight are `members[firsts[j] : firsts[j + 1]]`, in row order."""

    members: np.ndarray
    firsts: np.ndarray
    masses: np.ndarray
    weights: np.ndarray  # of the rows; empty for ones


@inline
def _weight(membership: Membership, i: int) -> float:
    return membership.weights[i] if len(membership.weights) else 1.0


@kernel
def update_membership(labels: np.ndarray, counted: np.ndarray, membership: Membership, changed: np.ndarray) -> int:
    """Bring `counted` and `membership` up to date, mark the clusters that changed, and return how many rows moved."""
    moved, firsts = 0, membership.firsts
    firsts[:], membership.masses[:] = 0, 0
    for i in range(len(labels)):
        new, old = labels[i], counted[i]
        counted[i] = new
        if _weight(membership, i) > 0:
            firsts[np.uintp(new)] += 1
            membership.masses[np.uintp(new)] += _weight(membership, i)
            if new != old:
                changed[new] = changed[max(old, 0)] = True
                moved += 1
    for j in range(1, len(firsts)):
        firsts[j] += firsts[j - 1]
    for i in range(len(labels) - 1, -1, -1):
        if _weight(membership, i) > 0:
            own = np.uintp(labels[i])
            firsts[own] -= 1
            membership.members[np.uintp(firsts[own])] = i
    return moved


@inline
def _add_exactly(total: float, rest: float, value: float) -> tuple[float, float]:
    """Knuth's two-sum: `rest` gathers what rounding takes from `total`."""
    rounded = total + value
    kept = rounded - total
    return rounded, rest + ((total - (rounded - kept)) + (value - kept))


@inline
def _sparse_offsets(X: Csr, membership: Membership, j: int, center: np.ndarray, space: np.ndarray) -> float:
    """The cost about `center` by direct differences. `space[1]` receives the weighted sum of the differences."""
    offsets, seen, seen_rest = space[1], space[2], space[3]
    offsets[:], seen[:], seen_rest[:] = 0, 0, 0
    cost = mass = mass_rest = 0.0
    for i in membership.members[membership.firsts[j] : membership.firsts[j + 1]]:
        weight = _weight(membership, i)
        mass, mass_rest = _add_exactly(mass, mass_rest, weight)
        for at in range(X.starts[i], X.starts[i + 1]):
            f = X.columns[at]
            step = np.float64(X.data[at]) - np.float64(center[f])
            offsets[f] += weight * step
            seen[f], seen_rest[f] = _add_exactly(seen[f], seen_rest[f], weight)
            cost += weight * step * step
    for f in range(X.d):
        absent = (mass - seen[f]) + (mass_rest - seen_rest[f])  # light rows beside heavy ones must not round away
        offsets[f] -= absent * center[f]
        cost += absent * center[f] * center[f]
    return cost


@inline
def _expanded_cost(squares: float, mass: float, sums: np.ndarray, center: np.ndarray) -> float:
    whole = len(center) - len(center) % _LANES
    if whole:
        parts = splat(load_wide(sums, 0, _LANES), 0)
        for f in range(0, whole, _LANES):
            elements = load_wide(center, f, _LANES)
            parts += elements * (elements * mass - load_wide(sums, f, _LANES) * 2)
        squares += lane_sum(parts)
    for f in range(whole, len(center)):
        squares += center[f] * (mass * center[f] - 2 * sums[f])
    return squares


@kernel
def sparse_mean(
    X: Csr, membership: Membership, j: int, center: np.ndarray, recenter: bool, spherical: bool, space: np.ndarray
) -> float:
    """Cluster j's cost about `center`, which with `recenter` first becomes its mean. `space` is (4, d)."""
    sums, offsets, mass, squares = space[0], space[1], membership.masses[j], 0.0
    members = membership.members[membership.firsts[j] : membership.firsts[j + 1]]
    sums[:] = 0
    for place in range(len(members)):
        i, soon = members[place], members[min(place + 2, len(members) - 1)]
        prefetch(X.starts, members[min(place + _LOOKAHEAD, len(members) - 1)])
        for ahead in range(np.intp(X.starts[soon]), np.intp(X.starts[soon + 1]), CACHE_LINE // 4):
            prefetch(X.data, ahead)
            prefetch(X.columns, ahead)
        weight, square = _weight(membership, i), 0.0
        for at in range(X.starts[i], X.starts[i + 1]):
            value = np.float64(X.data[at])
            sums[X.columns[at]] += weight * value
            square += value * value
        squares += weight * square
    # Opposite rows cancel on the sphere. Every direction is then as good, so the centre stays.
    if recenter and not (spherical and kind_of(sums) == ZERO):
        for f in range(X.d):
            center[f] = sums[f] / mass
        if _expanded_cost(squares, mass, sums, center) < _TRUSTED_SHARE * squares:
            _sparse_offsets(X, membership, j, center, space)
            for f in range(X.d):
                center[f] += offsets[f] / mass
        if spherical and kind_of(center) == OTHER:
            rescale(center)
    cost = _expanded_cost(squares, mass, sums, center)
    return cost if cost >= _TRUSTED_SHARE * squares else _sparse_offsets(X, membership, j, center, space)


@inline
def _observed_offsets(
    X: np.ndarray, membership: Membership, j: int, center: np.ndarray, offsets: np.ndarray, seen: np.ndarray
) -> float:
    """As `_sparse_offsets`, over the observed elements. `seen` receives their weight in each column."""
    d, members = X.shape[1], membership.members[membership.firsts[j] : membership.firsts[j + 1]]
    whole = d - d % _LANES
    offsets[:], seen[:] = 0, 0
    cost = 0.0
    for place in range(len(members)):
        prefetch_row(X, members[min(place + _LOOKAHEAD, len(members) - 1)])
        i = np.intp(members[place])
        weight = _weight(membership, i)
        for f in range(0, whole, _LANES):
            diff = load_wide(X, i * d + f, _LANES) - load_wide(center, f, _LANES)
            store(seen, f, load_wide(seen, f, _LANES) + select(diff == diff, splat(diff, weight), 0))
            diff = select(diff == diff, diff, 0)
            store(offsets, f, fma(diff, weight, load_wide(offsets, f, _LANES)))
            cost += weight * lane_sum(diff * diff)
        for f in range(whole, d):
            diff = load_wide(X, i * d + f, 1) - load_wide(center, f, 1)  # vectors of one, so that NaN costs no branch
            seen[np.uintp(f)] += lane_sum(select(diff == diff, splat(diff, weight), 0))
            step = lane_sum(select(diff == diff, diff, 0))
            offsets[np.uintp(f)] += weight * step
            cost += weight * step * step
    return cost


@kernel
def observed_mean(
    X: np.ndarray,
    membership: Membership,
    j: int,
    center: np.ndarray,
    recenter: bool,
    fill: np.ndarray,
    space: np.ndarray,
) -> float:
    """As `sparse_mean`, over the observed elements. A column that no member observes takes its value from `fill`."""
    offsets, seen, cost = space[0], space[1], 0.0
    for _ in range(_MAX_RECOUNTS):
        squares = cost = _observed_offsets(X, membership, j, center, offsets, seen)
        for f in range(X.shape[1] if recenter else 0):
            before = np.float64(center[f])
            center[f] = before + offsets[f] / seen[f] if seen[f] else fill[f]
            step = center[f] - before
            cost += step * (seen[f] * step - 2 * offsets[f])
        if cost >= _TRUSTED_SHARE * squares:
            break
    return max(cost, 0.0)
