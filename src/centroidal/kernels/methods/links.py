"""Local searches that place linked units: groups of rows that move as one, some pairs of which must stay apart."""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.dense.hashing import scramble
from centroidal.kernels.runtime.compiler import inline, kernel

_SIZES_AMID_CLASHES = 0.1  # how much a misplaced unit counts while links are broken: tight limits would freeze all


class LinkGraph(NamedTuple):
    """Unit u must stay apart from `cannot_link[bounds[u] : bounds[u + 1]]`."""

    bounds: np.ndarray
    cannot_link: np.ndarray
    sizes: np.ndarray
    limits: np.ndarray  # the least and the most rows of each cluster, of shape (2, k)
    n_free: int  # rows in no unit, which can fill up small clusters


@inline
def _lack(graph: LinkGraph, loads: np.ndarray) -> int:
    """The rows that small clusters lack, less the free rows."""
    lack = -graph.n_free
    for c in range(len(loads)):
        lack += max(graph.limits[0, c] - loads[c], 0)
    return lack


@inline
def _changes(graph: LinkGraph, loads: np.ndarray, c: int, added: int) -> tuple[int, int]:
    """By how much a cluster's lack and its overflow change when it gains rows."""
    short, over = graph.limits[0, c] - loads[c], loads[c] - graph.limits[1, c]
    return max(short - added, 0) - max(short, 0), max(over + added, 0) - max(over, 0)


@inline
def _drawn(counter: int, below: int) -> np.intp:
    """A number that looks random, and depends on `counter` alone."""
    return np.intp((scramble(np.uint64(counter + 1)) >> np.uint64(32)) * np.uint64(below) >> np.uint64(32))


@kernel
def mend(
    graph: LinkGraph,
    costs: np.ndarray,
    labels: np.ndarray,
    loads: np.ndarray,
    link_fines: np.ndarray,
    size_fines: np.ndarray,
    steps: np.ndarray,
    first_sweep: int,
    fined: np.ndarray,
) -> bool:
    """Sweep once for each of `steps`, or until no constraint is broken, and return whether none is.

    Each broken one's fine grows by the step, and units move to where cost plus fines is least: Morris's breakout
    method (1993). `size_fines` has one for each cluster's overflow, and a last one for the lack.
    """
    n, k = costs.shape
    bounds, cannot_link, sizes = graph.bounds, graph.cannot_link, graph.sizes
    for sweep in range(len(steps)):
        lack = _lack(graph, loads)
        sizes_hold = links_hold = True
        for c in range(k + 1):
            if (lack if c == k else loads[c] - graph.limits[1, c]) > 0:
                size_fines[c] += steps[sweep]
                sizes_hold = False
        for u in range(n):
            for link in range(bounds[u], bounds[u + 1]):
                if labels[cannot_link[link]] == labels[u]:
                    link_fines[link] += steps[sweep]
                    links_hold = False
        if sizes_hold and links_hold:
            return True

        first = _drawn(first_sweep + sweep, n)
        for turn in range(n):
            u = first + turn if first + turn < n else first + turn - n
            source = labels[u]
            is_pressed = lack > 0 or loads[source] > graph.limits[1, source]
            for link in range(bounds[u], bounds[u + 1]):
                is_pressed |= labels[cannot_link[link]] == source
            if not is_pressed:
                continue
            for c in range(k):
                fined[c] = costs[u, c]
            for link in range(bounds[u], bounds[u + 1]):
                fined[labels[cannot_link[link]]] += link_fines[link]
            lack_left, over_left = _changes(graph, loads, source, -sizes[u])
            best, least, best_lack = source, fined[source], lack
            for c in range(k):
                lack_added, over_added = _changes(graph, loads, c, sizes[u])
                new_lack = lack + lack_left + lack_added
                value = fined[c] + size_fines[source] * over_left + size_fines[c] * over_added
                value += size_fines[k] * (max(new_lack, 0) - max(lack, 0))
                if c != source and value < least:
                    best, least, best_lack = c, value, new_lack
            loads[source] -= sizes[u]
            loads[best] += sizes[u]
            labels[u], lack = best, best_lack
    return False


@kernel
def wander(
    graph: LinkGraph,
    costs: np.ndarray,
    labels: np.ndarray,
    loads: np.ndarray,
    clashes: np.ndarray,
    odds: float,
    first_step: int,
    last_step: int,
    suspects: np.ndarray,
    is_suspect: np.ndarray,
) -> bool:
    """Focused Metropolis search (Seitz, Alava and Orponen, 2005) until no constraint is broken, or the last step.

    A unit that breaks one tries a cluster drawn by chance, and goes there with a probability of `odds` to the power of
    the harm done. `clashes[u, c]` counts u's cannot-link partners in c. Of `costs`, only infinity matters.
    """
    n, k = costs.shape
    lack, over, count, mean_size = _lack(graph, loads), 0, 0, 0.0
    for c in range(k):
        over += max(loads[c] - graph.limits[1, c], 0)
        mean_size += loads[c] / n
    for u in range(n):
        suspects[count], is_suspect[u] = u, clashes[u, labels[u]] > 0
        count += is_suspect[u]
    for step in range(first_step, last_step):
        sizes_hold = lack <= 0 and not over
        if sizes_hold and not count:
            return True
        at = _drawn(4 * step, count + (not sizes_hold))
        u = suspects[at] if at < count else _drawn(4 * step + 1, n)
        source, to = labels[u], _drawn(4 * step + 2, k - 1)
        to += to >= source
        if at < count and not clashes[u, source]:
            count -= 1
            suspects[at], is_suspect[u] = suspects[count], False
            continue
        if to == k or costs[u, to] == np.inf:
            continue
        lack_left, over_left = _changes(graph, loads, source, -graph.sizes[u])
        lack_added, over_added = _changes(graph, loads, to, graph.sizes[u])
        misfit = over_left + over_added + max(lack + lack_left + lack_added, 0) - max(lack, 0)
        harm = clashes[u, to] - clashes[u, source] + misfit / mean_size * (_SIZES_AMID_CLASHES if count else 2.0)
        if harm > 0 and _drawn(4 * step + 3, 1 << 30) >= odds**harm * (1 << 30):
            continue
        loads[source] -= graph.sizes[u]
        loads[to] += graph.sizes[u]
        labels[u], lack, over = to, lack + lack_left + lack_added, over + over_left + over_added
        for link in range(graph.bounds[u], graph.bounds[u + 1]):
            partner = graph.cannot_link[link]
            clashes[partner, source] -= 1
            clashes[partner, to] += 1
            for unit in (u, partner):
                if labels[partner] == to and not is_suspect[unit]:
                    suspects[count], is_suspect[unit] = unit, True
                    count += 1
    return False


@kernel
def flip_chains(
    graph: LinkGraph, costs: np.ndarray, labels: np.ndarray, loads: np.ndarray, seen: np.ndarray, chain: np.ndarray
) -> int:
    """One sweep of Kempe's exchanges, where they lower the cost and keep the limits. Returns how many were made.

    A unit moves from a to b, its partners in b move to a, theirs in a move to b, and so on, which breaks no link.
    `seen`, False on entry, has the shape of `costs`.
    """
    n, k = costs.shape
    lack, flips = _lack(graph, loads), 0
    for u in range(n):
        for b in range(k):
            a = labels[u]
            if seen[u, b] or not costs[u, b] < costs[u, a]:
                continue
            seen[u, b], chain[0] = True, u
            at, length, change, shift, is_whole = 0, 1, 0.0, 0, True
            while at < length:
                unit, at = chain[at], at + 1
                source, to = labels[unit], a + b - labels[unit]
                change += costs[unit, to] - costs[unit, source]
                shift += graph.sizes[unit] if to == b else -graph.sizes[unit]
                for link in range(graph.bounds[unit], graph.bounds[unit + 1]):
                    partner = graph.cannot_link[link]
                    if labels[partner] == to and not seen[partner, source]:
                        seen[partner, source], chain[length] = True, partner
                        length += 1
            (lack_a, over_a), (lack_b, over_b) = _changes(graph, loads, a, -shift), _changes(graph, loads, b, shift)
            if not change < 0 or over_a > 0 or over_b > 0 or lack + lack_a + lack_b > 0:
                continue
            for at in range(length):
                labels[chain[at]] = a + b - labels[chain[at]]
            for at in range(length):  # a partner that an earlier chain of this sweep had seen was left out
                for link in range(graph.bounds[chain[at]], graph.bounds[chain[at] + 1]):
                    is_whole &= labels[graph.cannot_link[link]] != labels[chain[at]]
            if is_whole:
                loads[a] -= shift
                loads[b] += shift
                lack, flips = lack + lack_a + lack_b, flips + 1
            else:
                for at in range(length):
                    labels[chain[at]] = a + b - labels[chain[at]]
    return flips
