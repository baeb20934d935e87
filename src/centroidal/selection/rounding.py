"""Undoing the look of rounded values, whose empty steps would pass for valleys."""

import numpy as np

_PROBE_ROWS = 512
_MAX_STRAYS = 0.1  # of the rows
_WIDEST_STEP = 2  # times the steps about it. A wider one is a true gap


def spread_out(values: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Scatter each repeated value, in place, halfway to its column's next values. The rows come in random order."""
    probe = np.sort(values[:_PROBE_ROWS], axis=0)
    for column in np.flatnonzero((probe[1:] == probe[:-1]).any(axis=0)):
        levels, places, counts = np.unique(values[:, column], return_inverse=True, return_counts=True)
        # A few stray values, such as filled gaps, lie between the steps and would make them look narrow.
        is_step = counts > 1 if (counts == 1).sum() <= _MAX_STRAYS * len(values) else counts > 0
        is_moved, places = is_step[places], (is_step.cumsum() - 1)[places]
        levels, counts = levels[is_step], counts[is_step]
        if len(levels) == 1:
            continue
        steps = np.diff(levels)
        below, above = np.append(steps[0], steps), np.append(steps, steps[-1])
        widest = _WIDEST_STEP * np.maximum(np.minimum(below, above), np.median(steps))
        below, above = (np.minimum(side, widest) * (counts > 1) / 2 for side in (below, above))
        values[:, column] += is_moved * (rng.random(len(values)) * (below + above)[places] - below[places])
    return values
