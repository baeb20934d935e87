"""The centres from which Lloyd's passes over all rows start, for each effort."""

from dataclasses import replace
from math import ceil
from typing import Any

import numpy as np

from centroidal import progress
from centroidal.engine.init.breathing import SearchBudget, breathing_search, local_optimum
from centroidal.engine.init.coreset import (
    SearchSample,
    assigned,
    distinct_count,
    draw,
    draw_coreset,
    is_cheap_to_search,
    sample_size,
    search_elements,
    search_sample,
)
from centroidal.engine.init.dense import DensePoints
from centroidal.engine.init.genetic import genetic_search
from centroidal.engine.init.seeding import seed, seed_points
from centroidal.engine.options import QUICK_EFFORTS
from centroidal.kernels.filters.quantization import MAX_COLUMNS
from centroidal.kernels.runtime import threads
from centroidal.kernels.runtime.byte_products import BLOCK
from centroidal.rows.base import Rows, Shaped
from centroidal.rows.distinct import FEW_ROWS, Distinct
from centroidal.rows.labelled import members_of

# The search's work, in multiply-adds: at least enough for small inputs, and for large ones some plain passes' worth.
_MIN_WORK = 4e9
_WORK_IN_PASSES = 3
_THOROUGH_WORK = 100  # times that
_FAILURES = 24
# Few centres have few optima. So a dense search ends after 3 + k^3 / 250 failures, but not before it has done about
# this work for each pair of centres, and those passes' worth: where cycles are cheap, it makes many.
# Restarts are briefer.
_TRIPLES_PER_FAILURE, _PATIENCE, _MOST_FAILURES = 250, 32, 96
_WORK_PER_PAIR, _MAX_PAIRS = 1.7e5, 5_000
_TOLERANCE = 1e-4
_QUICK_PASSES = 4
_UNSORTED_ROWS, _UNSORTED_CENTERS = 1_024, 12  # up to both, sorting rows into tiles costs more than it saves
_SPARE_SEEDS = 0.25  # of k, in a search on sparse points

# Above this k, rows are first parted into regions, and each is solved alone.
_MAX_AT_ONCE = 1024
_CENTERS_PER_REGION = 256
_ROWS_PER_CENTER = 32
_CORESET_ROWS_PER_CENTER = 96  # from which the regions draw theirs
_USUAL_DIMENSION = 16

_LARGE_ROWS_PER_CENTER = 256
_MIN_BYTE_CENTERS = 64  # with fewer, a shortlist saves little
_MIN_SEEDS, _MAX_TRIPLED = 384, 4096
_MANY_CENTER_ELEMENTS = 1 << 15


def starts(
    rows: Rows, distinct: Distinct, k: int, init: Any, effort: str, count: int, rng: np.random.Generator
) -> list[np.ndarray]:
    """`find_starts` for the methods that hold all rows."""
    n_distinct = distinct_count(distinct)
    coreset = draw_coreset(rows, distinct, k, coreset_size(rows, n_distinct, k, init, effort), rng)
    return find_starts(rows, coreset, n_distinct, k, init, effort, count, rng)


def coreset_size(rows: Shaped, n_distinct: int, k: int, init: Any, effort: str) -> int:
    """How many distinct rows the starts are found on."""
    return _CORESET_ROWS_PER_CENTER * k if _needs_regions(k, init, effort) else sample_size(rows, n_distinct, k)


def _needs_regions(k: int, init: Any, effort: str) -> bool:
    return k > _MAX_AT_ONCE and effort != "plain" and not callable(init) and init != "box"


def suits_bytes(rows: Shaped, n_centers: int, init: Any) -> bool:
    is_wide = BLOCK <= rows.shape[1] <= MAX_COLUMNS
    return is_wide and n_centers >= _MIN_BYTE_CENTERS and not callable(init) and init != "box"


def large_coreset_size(k: int) -> int:
    return max(_LARGE_ROWS_PER_CENTER * k, FEW_ROWS)


def seed_count(k: int) -> int:
    """How many centres a search on bytes trains, before it merges them. Merging costs the square of that."""
    return max((3 if k <= _MAX_TRIPLED else 2) * k, _MIN_SEEDS)


def searches_bytes(rows: Shaped, n_distinct: int, k: int, init: Any, effort: str) -> bool:
    """Whether to search a large coreset as bytes. Breathing is as good where it is cheap and sees all columns."""
    # Seeds drawn by weight alone miss far groups, and only breathing finds those later.
    if effort not in ("auto", "thorough") or not suits_bytes(rows, seed_count(k), init) or init == "random":
        return False
    d = rows.shape[1]
    return not is_cheap_to_search(n_distinct, d, k) or (n_distinct > FEW_ROWS and k * d >= _MANY_CENTER_ELEMENTS)


def find_starts(
    rows: Rows,
    coreset: Distinct,
    n_distinct: int,
    k: int,
    init: Any,
    effort: str,
    count: int,
    rng: np.random.Generator,
) -> list[np.ndarray]:
    """`count` sets of k centres from a coreset of `n_distinct` rows, or its rows once if they are no more than k."""
    if len(coreset.leaders) <= k:
        return [rows.dense(coreset.leaders)]
    work = _MIN_WORK + _WORK_IN_PASSES * n_distinct * k * min(rows.shape[1] + 12, 256)
    elements = search_elements(rows, n_distinct)
    sample = (
        None if _needs_regions(k, init, effort) else search_sample(rows, coreset.leaders, coreset.weights, k, elements)
    )
    found = []
    for done in range(count):
        if count > 1:
            progress.report("restarts", done, count)
        if sample is None:
            found.append(_by_regions(rows, coreset, k, init, effort, work, rng))
        elif effort == "plain":
            found.append(seed(rows, sample, k, init, rng))
        else:
            budget = _budget(sample, k, work, is_first=not done)
            found.append(_searched(rows, sample, k, init, effort, budget, rng, reports=True))
    return found


def _budget(sample: SearchSample, k: int, work: float, is_first: bool) -> SearchBudget:
    if not isinstance(sample.points, DensePoints):
        return SearchBudget(work, _FAILURES, _TOLERANCE)
    least = work - _MIN_WORK + (_WORK_PER_PAIR * min(k * (k + 3), _MAX_PAIRS) if is_first else 0)
    patience = min(_PATIENCE, (3 if is_first else 1) + k**3 / _TRIPLES_PER_FAILURE)
    return SearchBudget(work, _MOST_FAILURES, _TOLERANCE, patience, least)


def _searched(
    rows: Rows,
    sample: SearchSample,
    k: int,
    init: Any,
    effort: str,
    budget: SearchBudget,
    rng: np.random.Generator,
    reports: bool = False,
) -> np.ndarray:
    def seeds(own: np.random.Generator) -> np.ndarray:
        if callable(init) or init == "box":
            return sample.place(seed(rows, sample, k, init, own))
        if isinstance(sample.points, DensePoints):
            return sample.points.at(seed_points(sample, k, init, own))
        # One document says little about where its topic lies, so spare seeds grow a while before the best k stay.
        count = min(k + ceil(k * _SPARE_SEEDS), len(sample.points))
        spread = sample.points.at(seed_points(sample, count, init, own))
        return local_optimum(sample.points, spread, count, _TOLERANCE, _QUICK_PASSES).centers

    centers = seeds(rng)
    if isinstance(sample.points, DensePoints) and (len(sample.points) > _UNSORTED_ROWS or k > _UNSORTED_CENTERS):
        sample.reorder(sample.points.tile_order(centers))
    if effort in QUICK_EFFORTS:
        return sample.means(rows, local_optimum(sample.points, centers, k, _TOLERANCE, _QUICK_PASSES).labels, k)
    best = breathing_search(local_optimum(sample.points, centers, k, _TOLERANCE), budget, rng, reports)
    if effort == "thorough" and k > 1:
        centers = genetic_search(sample.points, best.centers, seeds, _THOROUGH_WORK * budget.work, rng, rows.n_threads)
        best = local_optimum(sample.points, centers, k, 0.0)
    return sample.means(rows, best.labels, k)


def _by_regions(
    rows: Rows, distinct: Distinct, k: int, init: str, effort: str, work: float, rng: np.random.Generator
) -> np.ndarray:
    """Two levels, so that the cost grows with k rather than with its square."""
    n_regions = min(k // _CENTERS_PER_REGION, _MAX_AT_ONCE)
    n_distinct = distinct_count(distinct)
    few = draw_coreset(rows, distinct, n_regions, sample_size(rows, n_distinct, n_regions), rng)
    sample = search_sample(rows, few.leaders, few.weights, n_regions, search_elements(rows, n_distinct))
    hubs = _searched(rows, sample, n_regions, init, "quick", SearchBudget(0, 0, _TOLERANCE), rng)
    del sample
    labels, costs = assigned(rows, distinct, hubs)
    regions = [region.astype(np.int32) for region in members_of(labels) if len(region)]
    del labels
    d = min(rows.shape[1], _USUAL_DIMENSION)
    needs = np.array([costs[region].sum() for region in regions]) ** (d / (d + 2))
    shares = _apportion(k, needs, np.array([len(region) for region in regions]))
    generators, alone = rng.spawn(len(regions)), replace(rows, n_threads=1)

    def solve(number: int) -> np.ndarray:
        region, share, own = regions[number], int(shares[number]), generators[number]
        weights = distinct.weights[region]
        if share > _MAX_AT_ONCE:  # the other hubs went to outliers
            hashes = distinct.hashes[region] if len(distinct.hashes) else distinct.hashes
            part = distinct._replace(leaders=distinct.leaders[region], weights=weights, hashes=hashes)
            return _by_regions(alone, part, share, init, effort, work * (share / k) ** 2, own)
        if len(distinct.hashes) and len(region) > _ROWS_PER_CENTER * share:
            importance = costs[region] / (costs[region].sum() or 1.0) + weights / weights.sum()
            kept, weights = draw(distinct.hashes[region], weights, importance, _ROWS_PER_CENTER * share, own)
            region = region[kept]
        sample = search_sample(alone, distinct.leaders[region], weights, share)
        progress.report("searching", number, len(regions))
        budget = SearchBudget(work * (share / k) ** 2, _FAILURES, _TOLERANCE)
        return _searched(alone, sample, share, init, effort, budget, own)

    elements = _ROWS_PER_CENTER * min(int(shares.max()), _MAX_AT_ONCE) * min(rows.shape[1], 256)
    at_once = min(rows.n_threads, max(2, search_elements(rows, len(distinct.leaders)) // elements))
    return np.concatenate(threads.each(solve, range(len(regions)), at_once))


def _apportion(total: int, needs: np.ndarray, most: np.ndarray) -> np.ndarray:
    """Whole shares of `total`, from 1 to `most` each, and otherwise in proportion to `needs`."""
    shares = np.ones(len(needs), np.intp)
    for _ in range(total - len(needs)):
        shares[np.where(shares < most, needs / (shares + 0.5), -1.0).argmax()] += 1
    return shares
