"""k-means++ (Arthur and Vassilvitskii, 2007) on tiles of weighted points, with greedy trials."""

import numpy as np

from centroidal.kernels.runtime.compiler import inline, kernel
from centroidal.kernels.runtime.host import TILE, UNROLL
from centroidal.kernels.runtime.tiles import squared_differences
from centroidal.kernels.runtime.vectors import fma, lane_sum, load, maximum, minimum, splat, store


@inline
def _accumulate(weights: np.ndarray, costs: np.ndarray, running: np.ndarray) -> float:
    total = 0.0
    for tile in range(len(running)):
        total += lane_sum(load(weights, tile * TILE) * load(costs, tile * TILE))
        running[tile] = total
    return total


@inline
def _draw(weights: np.ndarray, costs: np.ndarray, running: np.ndarray, share: float) -> int:
    """The point at `share` of the way through the running total of weight times cost."""
    target = share * running[len(running) - 1]
    low, high = 0, len(running) - 1
    while low < high:
        middle = (low + high) // 2
        if running[middle] > target:
            high = middle
        else:
            low = middle + 1
    total = running[low - 1] if low else 0.0
    drawn = 0
    for i in range(low * TILE, (low + 1) * TILE):
        if weights[i] * costs[i] > 0:
            drawn = i
            total += weights[i] * costs[i]
            if total > target:
                break
    return drawn


@kernel
def add_seeds(
    points: np.ndarray,
    tiles: np.ndarray,
    weights: np.ndarray,
    costs: np.ndarray,
    shares: np.ndarray,
    running: np.ndarray,
    trials: np.ndarray,
    gains: np.ndarray,
    trial_costs: np.ndarray,
    seeds: np.ndarray,
) -> None:
    """Add one seed for each row of `shares`, which holds a uniform number for each trial.

    A trial is a point drawn in proportion to weight times cost; the one that lowers the total most is kept, and
    `costs` follow. `trials`, `gains` and `trial_costs` have room for the trials rounded up to UNROLL.
    """
    m, n_trials, size = points.shape[1], shares.shape[1], len(weights)
    for step in range(len(shares)):
        _accumulate(weights, costs, running)
        for trial in range(len(trials)):
            trials[trial] = _draw(weights, costs, running, shares[step, min(trial, n_trials - 1)])
            store(gains, trial * TILE, splat(gains, 0))
        for at in range(0, size, TILE):
            squares = trial_costs[at * len(trials) :]
            for slot in range(0, len(trials), UNROLL):
                squared_differences(tiles, at * m, (0, m), points, trials, slot, None, squares)
            cost, weight = load(costs, at), load(weights, at)
            for trial in range(n_trials):
                saved = maximum(cost - load(squares, trial * TILE), 0)
                store(gains, trial * TILE, fma(saved, weight, load(gains, trial * TILE)))
        best, best_gain = 0, -1.0
        for trial in range(n_trials):
            gain = lane_sum(load(gains, trial * TILE))
            if gain > best_gain:
                best, best_gain = trial, gain
        seeds[step] = trials[best]
        for at in range(0, size, TILE):
            store(costs, at, minimum(load(trial_costs, at * len(trials) + best * TILE), load(costs, at)))
