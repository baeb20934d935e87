"""The exact optimum for one column.

Clusters of sorted values are segments, so dynamic programming finds the best. Rather than a table for each number of
segments, it puts a price on a segment and searches for the price at which k is best (Aggarwal, Schieber and Tokuyama,
1994; Grønlund and others, 2017). Time and memory are then near linear in the rows, whatever k is.
"""

from typing import NamedTuple

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel

# The state of a search: the segments and inertia of the best cuts known on either side of k, and of the pass under way
# its price and how far it has come. A guess of 0 has failed to narrow the range.
_N_FEWER, _FEWER_INERTIA, _N_MORE, _MORE_INERTIA, _GUESS, _PRICE, _END, _HEAD, _TAIL, _STATE = range(10)


class Search(NamedTuple):
    sums: np.ndarray  # running, about the mean
    masses: np.ndarray  # running
    worths: np.ndarray  # of the best cuts of each prefix
    previous: np.ndarray  # the last of those cuts
    queue: np.ndarray
    fewer: np.ndarray  # edges from 0 to n of at most k segments, and in the end the answer
    more: np.ndarray  # the same of more than k
    state: np.ndarray


def new_search(n: int, k: int) -> Search:
    """Room for at most n values."""
    sums, masses, worths = np.zeros((3, n + 1))
    previous, more = np.zeros((2, n + 1), np.int32)
    return Search(
        sums,
        masses,
        worths,
        previous,
        np.zeros((n + 1, 2), np.int32),
        np.zeros(k + 1, np.int32),
        more,
        np.zeros(_STATE),
    )


@inline
def _worth(sums: np.ndarray, masses: np.ndarray, worths: np.ndarray, first: int, stop: int) -> float:
    """The value of the best cuts before `first`, plus the part of the total sum of squares that a segment explains."""
    a, b = np.uintp(first), np.uintp(stop)
    total, mass = sums[b] - sums[a], masses[b] - masses[a]
    return worths[a] + (total * total / mass if mass > 0 else 0.0)


@inline
def _extend_cuts(
    sums: np.ndarray,
    masses: np.ndarray,
    n: int,
    price: float,
    start: int,
    stop: int,
    head: int,
    tail: int,
    worths: np.ndarray,
    previous: np.ndarray,
    queue: np.ndarray,
) -> tuple[int, int]:
    """Solve the prefixes of lengths `start` to `stop`, given running `sums` and `masses`.

    Segment costs obey the quadrangle inequality, so a later cut that once overtakes an earlier one stays ahead
    (Galil and Park, 1992). `queue[head:tail]` holds the cuts still in the race, each with the prefix from which it
    leads. Returns the new head and tail.
    """
    for end in range(start, stop):
        while tail - head > 1 and queue[head + 1, 1] <= end:
            head += 1
        previous[end] = queue[head, 0]
        worths[end] = _worth(sums, masses, worths, previous[end], end) - price
        if end == n:
            break
        behind = end
        while tail > head:
            rival, behind = queue[tail - 1, 0], max(queue[tail - 1, 1], end + 1)
            if _worth(sums, masses, worths, end, behind) <= _worth(sums, masses, worths, rival, behind):
                break
            tail -= 1
        ahead = end + 1
        if tail > head:
            rival = queue[tail - 1, 0]
            if _worth(sums, masses, worths, end, n) <= _worth(sums, masses, worths, rival, n):
                continue
            # Neighbouring cuts overtake at neighbouring places, so steps start small and double.
            ahead, step = n, 1
            while ahead - behind > 1:
                probe = min(behind + step, (behind + ahead) // 2)
                if _worth(sums, masses, worths, end, probe) > _worth(sums, masses, worths, rival, probe):
                    ahead = probe
                else:
                    behind, step = probe, 2 * step
        queue[tail, 0], queue[tail, 1] = end, ahead
        tail += 1
    return head, tail


@inline
def _segment(values: np.ndarray, weights: np.ndarray, first: int, stop: int) -> tuple[float, float]:
    """Its mean and its inertia."""
    mass = total = inertia = 0.0
    for i in range(np.uintp(first), np.uintp(stop)):
        mass += weights[i]
        total += weights[i] * (values[i] - values[first])
    mean = values[first] + total / mass
    for i in range(np.uintp(first), np.uintp(stop)):
        inertia += weights[i] * (values[i] - mean) * (values[i] - mean)
    return mean, inertia


@inline
def _begin_search(values: np.ndarray, weights: np.ndarray, n: int, k: int, search: Search) -> None:
    _, masses, _, _, _, fewer, more, state = search
    for i in range(n):
        masses[i + 1], more[i + 1] = masses[i] + weights[i], i + 1
    fewer[1], more[0] = n, 0
    state[_N_FEWER], state[_FEWER_INERTIA] = 1, _segment(values, weights, 0, n)[1]
    state[_N_MORE], state[_MORE_INERTIA], state[_END] = n, 0, 0
    # On smooth data the inertia nears (the integral of density^(1/3))^3 / 12 k^2, and the price is its slope.
    integral, step = 0.0, n // (8 * k) + 1
    for first in range(0, n - 1, step):
        last = min(first + step, n - 1)
        integral += (masses[last] - masses[first]) ** (1 / 3) * (values[last] - values[first]) ** (2 / 3)
    state[_GUESS] = min((integral / (k + 0.4)) ** 3.0 / 6, state[_FEWER_INERTIA])


@inline
def _sum_up(values: np.ndarray, weights: np.ndarray, n: int, price: float, sums: np.ndarray, mass: float) -> None:
    """A gap that alone costs more than the price is always cut. Narrowing it saves the digits that outliers take."""
    place = total = sums[1] = 0.0
    for i in range(1, n):
        gap, weight = values[i] - values[i - 1], min(weights[i], weights[i - 1])
        place += gap if gap * gap * weight < 8 * price else np.sqrt(8 * price / weight)
        sums[i + 1] = place
        total += place * weights[i]
    mean = total / mass
    for i in range(n):
        sums[i + 1] = sums[i] + (sums[i + 1] - mean) * weights[i]


@inline
def _judge_pass(values: np.ndarray, weights: np.ndarray, n: int, k: int, search: Search) -> None:
    """Narrow the range of k by the cuts that a pass found."""
    _, _, _, previous, _, fewer, more, state = search
    n_fewer, count, inertia, edge = int(state[_N_FEWER]), 0, 0.0, n
    while edge:
        inertia += _segment(values, weights, np.intp(previous[edge]), edge)[1]
        count, edge = count + 1, int(previous[edge])
    if n_fewer < count < state[_N_MORE]:
        edges, side = (fewer, _N_FEWER) if count <= k else (more, _N_MORE)
        state[side], state[side + 1], edges[count] = count, inertia, n
        for place in range(count, 0, -1):
            edges[place - 1] = previous[edges[place]]
        state[_GUESS] *= (count / k) ** 3.0
    elif state[_GUESS]:
        state[_GUESS] = 0
    else:
        # Both sets are best at one price. Where a segment of `more` lies inside one of `fewer`, the start of one set
        # joins the end of the other at no cost.
        extra, place = k - n_fewer, 0
        while more[place + extra + 1] > fewer[place + 1]:
            place += 1
        for at in range(k, 0, -1):
            fewer[at] = fewer[at - extra] if at > place + extra else more[at]
        state[_N_FEWER] = k


@kernel
def search_cuts(values: np.ndarray, weights: np.ndarray, n: int, k: int, search: Search, steps: int) -> bool:
    """Seek the best k segments of n > k distinct rising values, for `steps` values. Call it until it returns True."""
    sums, masses, worths, previous, queue, _, _, state = search
    if not state[_N_FEWER]:
        _begin_search(values, weights, n, k, search)
    while state[_N_FEWER] < k:
        if steps <= 0:
            return False
        if not state[_END]:
            slope = (state[_FEWER_INERTIA] - state[_MORE_INERTIA]) / (state[_N_MORE] - state[_N_FEWER])
            state[_PRICE] = state[_GUESS] if state[_GUESS] else max(slope, 0.0)
            state[_HEAD], state[_TAIL], queue[0, 0], queue[0, 1] = 0, 1, 0, 0
            _sum_up(values, weights, n, state[_PRICE], sums, masses[n])
        start, head, tail = int(state[_END]), int(state[_HEAD]), int(state[_TAIL])
        stop = min(start + steps, n)
        head, tail = _extend_cuts(
            sums, masses, n, state[_PRICE], start + 1, stop + 1, head, tail, worths, previous, queue
        )
        state[_END], state[_HEAD], state[_TAIL] = stop % n, head, tail
        steps -= stop - start
        if stop == n:
            _judge_pass(values, weights, n, k, search)
    state[_N_FEWER] = 0
    return True


@kernel
def place_centers(
    values: np.ndarray, weights: np.ndarray, edges: np.ndarray, centers: np.ndarray
) -> tuple[float, bool]:
    """The segments' means, rounded as `centers` holds them.

    Returns the inertia about the nearest of those, and whether each value is nearer to its own than to any other.
    """
    k = len(centers)
    for j in range(k):
        centers[j] = _segment(values, weights, np.intp(edges[j]), np.intp(edges[j + 1]))[0]
    inertia, is_clear = 0.0, True
    for j in range(k):
        below, above = centers[j - 1] if j else -np.inf, centers[j + 1] if j + 1 < k else np.inf
        part = 0.0
        for i in range(np.uintp(edges[j]), np.uintp(edges[j + 1])):
            own, rival = abs(values[i] - centers[j]), min(values[i] - below, above - values[i])
            own, rival = own * own, rival * rival
            part += weights[i] * min(own, rival)
            is_clear &= own < rival
        inertia += part
    return inertia, is_clear


@kernel
def solve_lines(
    lines: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    search: Search,
    centers: np.ndarray,
    firsts: np.ndarray,
    sizes: np.ndarray,
    inertias: np.ndarray,
) -> None:
    """For each sorted row of `lines`: its centres in rising order, and each cluster's least value and size.

    A line gets an inertia only if it has more than k distinct values, and none of them is tied between two centres.
    """
    k, edges, masses = centers.shape[1], search.fewer, search.masses
    for line in range(len(lines)):
        n = 0
        for i in range(lines.shape[1]):
            if not n or lines[line, i] != values[n - 1]:
                values[n], weights[n] = lines[line, i] + 0.0, 0
                n += 1
            weights[n - 1] += 1
        if n > k and search_cuts(values, weights, n, k, search, np.intp(1 << 60)):
            inertia, is_clear = place_centers(values, weights, edges, centers[line])
            if is_clear:
                inertias[line] = inertia
            for j in range(k):
                firsts[line, j], sizes[line, j] = values[edges[j]], masses[edges[j + 1]] - masses[edges[j]]


@kernel
def label_lines(lines: np.ndarray, firsts: np.ndarray, numbers: np.ndarray, labels: np.ndarray) -> None:
    """Give each value the number of the last cluster whose least value is not above it."""
    for line in range(len(lines)):
        for i in range(lines.shape[1]):
            low, width = 0, firsts.shape[1]
            while width > 1:
                half = width >> 1
                low += half * (firsts[line, np.uintp(low + half)] <= lines[line, i])
                width -= half
            labels[line, i] = numbers[line, np.uintp(low)]
