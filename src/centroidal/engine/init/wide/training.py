"""Training on wide rows: k-means++ and Hartigan's rule on bytes, with a shortlist of centres for each row.

A sample of the rows turns the seeds into rough means. One pass then scores every pair and lists each row's near
centres, and later passes look only at those. It gives up where bytes cannot tell the rows of a cluster apart.
"""

import numpy as np

from centroidal import progress
from centroidal.engine.init.plusplus import drawn_by
from centroidal.engine.init.wide.shortlists import LISTED, SWEEP_COST, Pairs, Shortlists, has_dense_content
from centroidal.engine.options import KMeansOptions
from centroidal.kernels.filters.scratch import FAR_ROW
from centroidal.rows.base import Rows
from centroidal.rows.distinct import Distinct
from centroidal.rows.labelled import members_of

_PASSES = 3
_ROUGH_ROWS = 32  # for each centre
_PROBED_ROWS = 256
# Hubs are among this share of the weight that is nearest the middle, and have at most that share of the usual square.
_HUB_SHARE, _HUB_SQUARE = 0.005, 0.7
_HUB_WEIGHT = 1e-3
_MAX_BLUR = 0.02
# Above this many seeds, a row is first placed in a region, and sees only the seeds near that.
_MAX_AT_ONCE, _SEEDS_PER_REGION = 4096, 64


def train_on_bytes(
    rows: Rows, coreset: Distinct, k: int, options: KMeansOptions, rng: np.random.Generator
) -> list[tuple[np.ndarray, np.ndarray]]:
    """For each start, centres for an index and the rows' weights in training them. Empty if bytes do not serve."""
    if not has_dense_content(rows, coreset.leaders):
        return []
    lists, found = Shortlists(rows, coreset.leaders, coreset.weights, k), []
    for _ in range(options.n_starts):
        is_filled = cluster_from_seeds(lists, k, _ROUGH_ROWS * k, options.init, rng, lightens_hubs=True)
        if not (is_filled and lists.is_sharp(_MAX_BLUR)):
            return []
        found.append((lists.centers.copy(), lists.weights))
    return found


def cluster_from_seeds(
    lists: Shortlists, k: int, rough_rows: int, init: str, rng: np.random.Generator, lightens_hubs: bool = False
) -> bool:
    """Fill the first k centres, and say if bytes could tell that many rows apart."""
    lists.weights = lists.true_weights
    if not lists.norms.max() < FAR_ROW or len(seeds := seed(lists, k, init, rng)) < k:
        return False
    pairs = _regions(lists, seeds) if k > _MAX_AT_ONCE else lists.all_pairs(0, k)
    lists.place(seeds)
    if k <= _MAX_AT_ONCE:
        _move_to_rough_means(lists, seeds, rough_rows, lightens_hubs)
    cluster(lists, k, pairs)
    return True


def seed(lists: Shortlists, k: int, init: str, rng: np.random.Generator) -> np.ndarray:
    """k-means++ by rejection sampling, which needs few passes over the rows. Fewer seeds, if bytes show no more.

    Rows are proposed by their squares as last measured, and accepted by the share of that which is left. The squares
    are measured again when the proposals since have cost as much as that would.
    """
    n, weights, squares = len(lists), lists.weights, lists.squares
    ranks = rng.exponential(size=n) / weights
    seeds = (np.argsort(ranks)[:k] if init == "random" else np.full(k, ranks.argmin())).astype(np.int32)
    lists.place(seeds[:1])
    count, measured, spent = k if init == "random" else 1, 0, np.inf
    while count < k:
        if spent > n * (count - measured + SWEEP_COST):
            if count == measured:
                break
            lists.list_nearest(lists.all_pairs(measured, count))
            squares[seeds[:count]], measured, spent = 0, count, 0
            progress.report("seeding", count, k)
        proposals = drawn_by(squares * weights, min(2 * k, 4096), rng).astype(np.int32)
        thresholds = squares[proposals] * rng.random(len(proposals), np.float32)
        spent += len(proposals) * (count + SWEEP_COST)
        if count > measured:  # All threads can do this much.
            lists.list_nearest([(np.unique(proposals), np.arange(measured, count))])
            is_left = squares[proposals] > thresholds
            proposals, thresholds = proposals[is_left], thresholds[is_left]
        before, count = count, lists.accept(proposals, thresholds, seeds, count)
        spent += len(proposals) * (count - before)
    return seeds[:count]


def _spaced(n: int, count: int) -> np.ndarray:
    return (np.arange(count) * n // count).astype(np.int32)


def _move_to_rough_means(lists: Shortlists, seeds: np.ndarray, size: int, lightens_hubs: bool) -> None:
    """One step on a sample, as lists of near seeds miss many of the near means.

    In a cloud of many dimensions, most rows are nearer the middle than any seed. Means will lie well inward, so rows
    choose among seeds moved halfway there.
    """
    k, n = len(seeds), len(lists)
    probed, sample = _spaced(n, min(_PROBED_ROWS, n)), _spaced(n, min(size, n // 2))
    lists.list_nearest([(probed, np.arange(k))])
    if np.median(lists.squares[probed] - lists.norms[probed]) > 0:
        lists.aim_at((lists.centers + lists.middle) / 2)
        if lightens_hubs:
            _lighten_hubs(lists, np.median(lists.norms[probed]))
    lists.list_nearest([(sample, np.arange(k))])
    # A seed stays with its own row, which may be heavy or far, and have been drawn for that.
    lists.labels[seeds], sample = np.arange(k), np.union1d(sample, seeds)
    lists.update(k, sample)
    lists.aim_at(lists.centers)  # for the seeds that no row chose


def _lighten_hubs(lists: Shortlists, usual_norm: float) -> None:
    """The few rows at a cloud's very middle are near neighbours of many others (Radovanović, Nanopoulos and Ivanović,
    2010). An index would search a centre of their own late, so they get next to no weight.
    """
    inner = np.flatnonzero(lists.norms < _HUB_SQUARE * usual_norm)
    inner, lists.weights = inner[lists.norms[inner].argsort(kind="stable")], lists.weights.copy()
    lists.weights[inner[lists.weights[inner].cumsum() < _HUB_SHARE * len(lists)]] *= _HUB_WEIGHT


def _regions(lists: Shortlists, seeds: np.ndarray) -> Pairs:
    """The rows of each of some large clusters, and the seeds that have that cluster on their shortlists."""
    count = len(seeds) // _SEEDS_PER_REGION
    lists.place(seeds[:count])
    cluster(lists, count, lists.all_pairs(0, count), passes=1)
    near = [np.unique(places // LISTED) for places in members_of(lists.listed[seeds].ravel(), count)]
    return [
        (rows.astype(np.int32), listed if len(listed) else np.arange(len(seeds)))
        for rows, listed in zip(members_of(lists.labels, count), near, strict=True)
    ]


def cluster(lists: Shortlists, k: int, pairs: Pairs, passes: int = _PASSES) -> None:
    """List near centres among the first k, and make some passes over those lists."""
    lists.list_nearest(pairs)
    lists.update(k)
    for done in range(passes):
        progress.report("searching", done, passes)
        lists.choose()
        lists.update(k)
