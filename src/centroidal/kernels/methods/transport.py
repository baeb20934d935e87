"""Successive shortest paths on a graph of clusters, whose edge from a to b is the item of a that is cheapest to move.

An option is an item's cost in one cluster. Each option but the one in use sits in the pairing heap of its edge
(Fredman, Sedgewick, Sleator and Tarjan, 1986). Node k, after the clusters, takes up the play in the size limits.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel

BALANCED, OUT_OF_REACH, UNFINISHED = range(3)
NONE = -1
_CHILD, _NEXT, _BEFORE = range(3)  # a first child's _BEFORE is its parent


class Options(NamedTuple):
    """In runs of one item each."""

    items: np.ndarray
    clusters: np.ndarray
    costs: np.ndarray


class Heaps(NamedTuple):
    roots: np.ndarray  # (k, k)
    keys: np.ndarray  # for each option, its cost over the one in use
    links: np.ndarray  # (options, 3)


@kernel
def list_options(
    table: np.ndarray,
    first_item: int,
    prices: np.ndarray,
    reach: float,
    labels: np.ndarray,
    best: np.ndarray,
    within: np.ndarray,
    options: Options,
) -> int:
    """Label the columns of `table` by least cost plus price, and list those with a choice within `reach` of that.

    A label that is tied for the best stays. Returns the number of options.
    """
    k, count = len(table), len(labels)
    for i in range(count):
        best[i], within[i] = table[labels[i], i] + prices[labels[i]], 0
    for c in range(k):
        costs, price = table[c], prices[c]
        for i in range(count):
            value, least, label = costs[i] + price, best[i], labels[i]
            best[i], labels[i] = min(value, least), c if value < least else label
    for c in range(k):
        costs, price = table[c], prices[c]
        for i in range(count):
            within[i] += costs[i] + price - best[i] <= reach
    listed = 0
    for i in range(count):
        if within[i] > 1:
            for c in range(k):
                if table[c, i] + prices[c] - best[i] <= reach:
                    options.items[listed], options.clusters[listed] = first_item + i, c
                    options.costs[listed] = table[c, i]
                    listed += 1
    return listed


@inline
def _meld(heaps: Heaps, a: int, b: int) -> int:
    if a == NONE or b == NONE:
        return max(a, b)
    if heaps.keys[b] < heaps.keys[a]:
        a, b = b, a
    links = heaps.links
    child = links[a, _CHILD]
    links[a, _CHILD], links[b, _BEFORE], links[b, _NEXT] = b, a, child
    if child != NONE:
        links[child, _BEFORE] = b
    return a


@inline
def _without(heaps: Heaps, root: int, node: int) -> int:
    """Take `node` out of a heap, and return the new root."""
    links = heaps.links
    if node == root:
        root = NONE
    else:
        before, after = links[node, _BEFORE], links[node, _NEXT]
        links[before, _CHILD if links[before, _CHILD] == node else _NEXT] = after
        if after != NONE:
            links[after, _BEFORE] = before
    child, pairs, merged = int(links[node, _CHILD]), NONE, NONE
    while child != NONE:
        partner = int(links[child, _NEXT])
        rest = NONE if partner == NONE else int(links[partner, _NEXT])
        pair = _meld(heaps, child, partner)
        links[pair, _NEXT] = pairs
        child, pairs = rest, pair
    while pairs != NONE:
        rest = int(links[pairs, _NEXT])
        merged, pairs = _meld(heaps, merged, pairs), rest
    return _meld(heaps, root, merged)


@inline
def _run_of(options: Options, option: int) -> tuple[int, int]:
    items, start, stop = options.items, option, option + 1
    while start and items[start - 1] == items[option]:
        start -= 1
    while stop < len(items) and items[stop] == items[option]:
        stop += 1
    return start, stop


@inline
def _offer(options: Options, heaps: Heaps, used: int) -> None:
    """Put an item's other options in the heaps of the cluster that it is in."""
    origin = options.clusters[used]
    start, stop = _run_of(options, used)
    for option in range(start, stop):
        if option != used:
            heaps.keys[option], heaps.links[option, _CHILD] = options.costs[option] - options.costs[used], NONE
            to = options.clusters[option]
            heaps.roots[origin, to] = _meld(heaps, int(heaps.roots[origin, to]), option)


@kernel
def fill_heaps(options: Options, heaps: Heaps, labels: np.ndarray, start: int, stop: int) -> None:
    for option in range(start, stop):
        if options.clusters[option] == labels[options.items[option]]:
            _offer(options, heaps, option)


@inline
def _move(options: Options, heaps: Heaps, labels: np.ndarray, origin: int, target: int) -> None:
    chosen = int(heaps.roots[origin, target])
    start, stop = _run_of(options, chosen)
    for option in range(start, stop):
        to = options.clusters[option]
        if to != origin:
            heaps.roots[origin, to] = _without(heaps, int(heaps.roots[origin, to]), option)
    labels[options.items[chosen]] = target
    _offer(options, heaps, chosen)


@kernel
def balance(
    options: Options,
    heaps: Heaps,
    labels: np.ndarray,
    limits: np.ndarray,
    quotas: np.ndarray,
    excess: np.ndarray,
    prices: np.ndarray,
    rises: np.ndarray,
    reach: float,
    work: int,
    lengths: np.ndarray,
    previous: np.ndarray,
    is_settled: np.ndarray,
) -> int:
    """Send items from nodes with an excess to those that lack some, and raise prices so that each stays content.

    `quotas` are the sizes aimed at, between `limits[0]` and `limits[1]`. It stops before the `rises` of two prices
    differ by more than `reach`, since options that were not listed might then be better.
    """
    k = len(quotas)
    for source in range(k + 1):
        while excess[source] > 0:
            if work < 0:
                return UNFINISHED
            lengths[:], is_settled[:] = np.inf, False
            node, lengths[source] = source, 0.0
            while excess[node] >= 0:
                is_settled[node], closest, least = True, NONE, np.inf
                for to in range(k + 1):
                    if is_settled[to]:
                        continue
                    if node == k or to == k:
                        is_open = quotas[to] > limits[0, to] if node == k else quotas[node] < limits[1, node]
                        cost = 0.0 if is_open else np.inf
                    else:
                        cost = np.inf if heaps.roots[node, to] == NONE else heaps.keys[heaps.roots[node, to]]
                    length = lengths[node] + max(cost + (prices[to] - prices[node]), 0.0)
                    if length < lengths[to]:
                        lengths[to], previous[to] = length, node
                    if lengths[to] < least or (lengths[to] == least < np.inf and excess[to] < 0):
                        closest, least = to, lengths[to]
                if closest == NONE:
                    return OUT_OF_REACH
                node, work = closest, work - k - 64

            low, high = np.inf, 0.0
            for c in range(k):
                rise = rises[c] + max(lengths[node] - lengths[c], 0.0)
                low, high = min(low, rise), max(high, rise)
            if high - low > reach:
                return OUT_OF_REACH
            for c in range(k + 1):
                rise = max(lengths[node] - lengths[c], 0.0)
                rises[c] += rise
                prices[c] += rise

            excess[source] -= 1
            excess[node] += 1
            while node != source:
                origin = int(previous[node])
                if node == k:
                    quotas[origin] += 1
                elif origin == k:
                    quotas[node] -= 1
                else:
                    _move(options, heaps, labels, origin, node)
                node = origin
    return BALANCED
