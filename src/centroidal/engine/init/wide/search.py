"""The search on wide rows: train two or three times as many centres as are wanted, on bytes, and merge them.

In many columns a seed says little of where a centre is needed, and moving rows never mends that. With seeds to spare,
small tight groups get one too, and Ward's rule then takes centres from where they are missed least.
"""

import numpy as np

from centroidal import progress
from centroidal.engine.init.breathing import SearchBudget, breathing_search, local_optimum
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.starts import seed_count
from centroidal.engine.init.ward import merge_down
from centroidal.engine.init.wide.shortlists import Shortlists, has_dense_content
from centroidal.engine.init.wide.training import cluster, cluster_from_seeds
from centroidal.engine.options import KMeansOptions
from centroidal.rows.base import Rows
from centroidal.rows.sphere import unit_rows

_MIN_ROWS_PER_SEED = 2
_LATE_SEEDS = 1 / 8  # of the first ones, at most
_COSTLY = 2  # times the mean cost of a row
_ROUGH_ROWS = 11  # for each seed
_MAX_BLUR = 0.002
_SETTLING_PASSES, _RELISTED_AFTER = 12, 4
_SETTLED = 0.003  # of the rows, moved in a pass
_GENERATIONS = 8
_PROBED_ROWS, _THIN_DIMENSION, _MAX_THIN_CENTERS = 48, 12, 256
_MAX_BREATHING_CENTERS, _BREATHING = 128, SearchBudget(work=4e8, failures=16, tolerance=1e-4)


def search_on_bytes(
    rows: Rows, chosen: np.ndarray, weights: np.ndarray, k: int, options: KMeansOptions, rng: np.random.Generator
) -> list[np.ndarray]:
    """Centres for each start, or none where breathing serves better or bytes do not serve."""
    count, search = seed_count(k), _breed if options.effort == "thorough" else _search
    if len(chosen) < _MIN_ROWS_PER_SEED * count or not has_dense_content(rows, chosen):
        return []
    if k <= _MAX_THIN_CENTERS and _is_thin(rows, chosen):
        return []
    lists, found = Shortlists(rows, chosen, weights, int(count * (1 + _LATE_SEEDS))), []
    for done in range(options.n_starts):
        if options.n_starts > 1:
            progress.report("restarts", done, options.n_starts)
        if (centers := search(lists, k, options.init, rng)) is None:
            return []
        found.append(centers)
    return found


def _is_thin(rows: Rows, chosen: np.ndarray) -> bool:
    """Whether the rows spread along few directions. A projection then loses little, and breathing in it ends lower."""
    few = rows.dense(chosen[:: -(-len(chosen) // _PROBED_ROWS)]).astype(np.float64)
    directions = unit_rows(few - np.median(few, axis=0))[0]
    cosines = np.einsum("ij,kj->ik", directions, directions)[np.triu_indices(len(few), 1)]
    return bool(np.square(cosines).mean() > 1 / _THIN_DIMENSION)


def _search(lists: Shortlists, k: int, init: str, rng: np.random.Generator) -> np.ndarray | None:
    count = seed_count(k)
    if not (cluster_from_seeds(lists, count, _ROUGH_ROWS * count, init, rng) and lists.is_sharp(_MAX_BLUR)):
        return None
    return _merge(lists, _seed_costly_rows(lists, count), k, rng)


def _seed_costly_rows(lists: Shortlists, count: int) -> int:
    """Give centres to the far or heavy rows that k-means++ missed by chance, and return the new count of clusters."""
    costs, room = lists.squares * lists.weights, len(lists.centers)
    costly = np.flatnonzero(costs > _COSTLY * costs.mean()).astype(np.int32)
    if not len(costly):
        return count
    proposals = costly[(-costs[costly]).argsort(kind="stable")[:room]]
    count = lists.accept(proposals, lists.squares[proposals] / 2, np.empty(room, np.int32), count)
    lists.list_nearest([(costly, np.arange(count))])
    lists.update(count)
    return count


def _breed(lists: Shortlists, k: int, init: str, rng: np.random.Generator) -> np.ndarray | None:
    """Search many times. Each outcome is pooled with the best so far and merged down again, as in `genetic`."""
    if (best := _search(lists, k, init, rng)) is None:
        return None
    least = lists.inertia
    for _ in range(_GENERATIONS):
        if (other := _search(lists, k, init, rng)) is None:
            break
        lists.centers[:k], lists.centers[k : 2 * k] = best, other
        lists.aim_at(lists.centers)
        cluster(lists, 2 * k, lists.all_pairs(0, 2 * k))
        child = _merge(lists, 2 * k, k, rng)
        if lists.inertia < least:
            best, least = child, lists.inertia
    return best


def _merge(lists: Shortlists, count: int, k: int, rng: np.random.Generator) -> np.ndarray:
    """The k centres that the first `count` clusters settle on, once merged."""
    masses = lists.masses[:count] * (np.bincount(lists.labels, minlength=count) > 0)
    numbers = _grouping(lists.centers[:count], masses, k, lists.rows.n_threads, rng)
    lists.aim_at(lists.centers)
    for labels in (lists.labels, *lists.listed.T):
        labels[:] = numbers[labels]
    _settle(lists, k)
    return lists.centers[:k].copy()


def _grouping(centers: np.ndarray, masses: np.ndarray, k: int, n_threads: int, rng: np.random.Generator) -> np.ndarray:
    """For each cluster, which of k it goes into. Ward's last merges are often wrong, so a few centres also breathe."""
    if k > _MAX_BREATHING_CENTERS:
        return merge_down(centers, masses, k, n_threads)
    points = DensePoints.of(centers, masses.clip(min=masses[masses > 0].min()))
    merge_down(centers, masses, k, n_threads)
    first = local_optimum(points, points.place(centers[:k]), k, _BREATHING.tolerance)
    return breathing_search(first, _BREATHING, rng).labels


def _settle(lists: Shortlists, k: int) -> None:
    """Hartigan's moves. Lloyd's would creep and stop short, as in many columns each row draws its centre near."""
    for done in range(_SETTLING_PASSES):
        progress.report("searching", done, _SETTLING_PASSES)
        lists.update(k)
        before = lists.labels.copy()
        if done == _RELISTED_AFTER:
            lists.list_nearest(lists.all_pairs(0, k))
            lists.labels[:] = before  # Hartigan's rule must know which centre a row has drawn to itself.
        lists.choose()
        if done >= _RELISTED_AFTER and np.average(lists.labels != before, weights=lists.weights) < _SETTLED:
            break
    lists.update(k)
