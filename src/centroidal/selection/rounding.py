"""Undoing the look of rounded values, whose empty steps would pass for valleys."""

import numpy as np

_PROBE_ROWS = 512
_SLAB_ELEMENTS = 1 << 14
_MAX_STRAYS = 0.1  # of the rows
_WIDEST_STEP = 2  # times the steps about it. A wider one is a true gap


def spread_out(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scatter each repeated value, in place, halfway to its column's next values. The rows come in random order."""
    probe = np.sort(values[:_PROBE_ROWS], axis=0)
    repeating, at_once = np.flatnonzero((probe[1:] == probe[:-1]).any(axis=0)), _SLAB_ELEMENTS // len(values) + 1
    for start in range(0, len(repeating), at_once):
        slab = repeating[start : start + at_once]
        values.T[slab] = _scattered(np.ascontiguousarray(values.T[slab]), rng)
    return values


def _scattered(columns: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each row of `columns` is a column with a repeated value. The levels of all are worked on as one list."""
    (d, n), order = columns.shape, columns.argsort(axis=1)
    order += n * np.arange(d)[:, None]
    rising, is_first = columns.take(order), np.ones((d, n), bool)
    is_first[:, 1:] = rising[:, 1:] != rising[:, :-1]
    is_repeated = ~(is_first & np.roll(is_first, -1))
    # A few stray values, such as filled gaps, lie between the steps and would make them look narrow.
    is_step = is_first & (is_repeated | (n - is_repeated.sum(axis=1, keepdims=True) > _MAX_STRAYS * n))
    n_steps = is_step.sum(axis=1) - 1
    is_moved = is_repeated & (n_steps > 0)[:, None]

    steps = np.diff(rising[is_step], prepend=rising[0, 0], append=rising[0, 0])
    steps[0] = steps[(n_steps + 1).cumsum()] = np.inf  # from one column to the next
    by_size = np.full_like(rising, np.inf)
    by_size[is_step] = steps[1:]
    by_size.sort(axis=1)
    medians = (by_size[range(d), (n_steps - 1) // 2] + by_size[range(d), n_steps // 2]) / 2

    moved = np.flatnonzero(is_moved)
    levels, owners, places = is_step.cumsum()[moved], moved // n, order.take(moved)
    below, above = steps[levels - 1], steps[levels]
    narrower = np.minimum(below, above)
    widest = _WIDEST_STEP * np.maximum(narrower, medians[owners])
    below, above = (np.minimum(np.where(side < np.inf, side, narrower), widest) / 2 for side in (below, above))
    lots = np.empty((d, n))
    lots[n_steps > 0] = rng.random((np.count_nonzero(n_steps), n))
    columns.ravel()[places] += lots.take(places) * (below + above) - below
    return columns
