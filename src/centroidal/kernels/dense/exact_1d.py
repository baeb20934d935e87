"""The best cuts of sorted values when each segment pays a fixed price."""

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel


@inline
def _worth(sums: np.ndarray, masses: np.ndarray, values: np.ndarray, first: int, stop: int) -> float:
    """The value of the best cuts before `first`, plus the part of the total sum of squares that a segment explains."""
    a, b = np.uintp(first), np.uintp(stop)
    total, mass = sums[b] - sums[a], masses[b] - masses[a]
    return values[a] + (total * total / mass if mass > 0 else 0.0)


@kernel
def extend_cuts(
    sums: np.ndarray,
    masses: np.ndarray,
    price: float,
    start: int,
    stop: int,
    head: int,
    tail: int,
    values: np.ndarray,
    previous: np.ndarray,
    queue: np.ndarray,
) -> tuple[int, int]:
    """Solve the prefixes of lengths `start` to `stop`, given running `sums` and `masses`.

    Segment costs obey the quadrangle inequality, so a later cut that once overtakes an earlier one stays ahead
    (Galil and Park, 1992). `queue[head:tail]` holds the cuts still in the race, each with the prefix from which it
    leads. Returns the new head and tail.
    """
    n = len(sums) - 1
    for end in range(start, stop):
        while tail - head > 1 and queue[head + 1, 1] <= end:
            head += 1
        previous[end] = queue[head, 0]
        values[end] = _worth(sums, masses, values, previous[end], end) - price
        if end == n:
            break
        behind = end
        while tail > head:
            rival, behind = queue[tail - 1, 0], max(queue[tail - 1, 1], end + 1)
            if _worth(sums, masses, values, end, behind) <= _worth(sums, masses, values, rival, behind):
                break
            tail -= 1
        ahead = end + 1
        if tail > head:
            rival = queue[tail - 1, 0]
            if _worth(sums, masses, values, end, n) <= _worth(sums, masses, values, rival, n):
                continue
            # Neighbouring cuts overtake at neighbouring places, so steps start small and double.
            ahead, step = n, 1
            while ahead - behind > 1:
                probe = min(behind + step, (behind + ahead) // 2)
                if _worth(sums, masses, values, end, probe) > _worth(sums, masses, values, rival, probe):
                    ahead = probe
                else:
                    behind, step = probe, 2 * step
        queue[tail, 0], queue[tail, 1] = end, ahead
        tail += 1
    return head, tail


@kernel
def trace_cuts(previous: np.ndarray, cuts: np.ndarray) -> int:
    """Write the cuts from the last, which is n, down to 0. Returns how many there are."""
    count, cuts[0] = 1, len(previous) - 1
    while cuts[count - 1]:
        cuts[count] = previous[cuts[count - 1]]
        count += 1
    return count
