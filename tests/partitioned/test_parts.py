"""Fits of rows in parts, against the fit of the same rows in memory and against the textbook."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import assert_consistent, assert_same_bits, blobs
from partitioned.agreement import assert_same

from centroidal import progress
from centroidal.api import kmeans
from centroidal.engine.fit import fit_in_memory as in_memory
from centroidal.engine.init.coreset import draw_coreset
from centroidal.errors import FewerClustersWarning
from centroidal.partitioned import sources, stats
from centroidal.partitioned.coreset import weighted_sample
from centroidal.rows.dense import DenseRows


def cut(X, edges, weights=None, memory="100MB", n_threads=None):
    """Parts that end at these rows."""
    parts = sources.from_array(X, weights, memory=memory, n_threads=n_threads)
    edges = np.unique([0, *edges, len(X)]).tolist()
    parts.pieces = [sources.Slice(X, weights, slice(a, b), "", a) for a, b in pairwise(edges)]
    return parts


@pytest.mark.parametrize("memory", ["2MB", "1GB"], ids=["spilled", "resident"])
def test_the_default_fit_is_that_in_memory(problem, memory):
    X, k = problem
    result = kmeans(cut(X, [1, 7, len(X) // 3, len(X) - 2], memory=memory), k)
    assert_same(result, in_memory(X, k))
    assert_consistent(X, result)


@pytest.mark.parametrize("options", [{"effort": "quick"}, {"effort": "plain", "n_init": 2, "init": "random"}])
def test_efforts_and_weights(options):
    X, weights = blobs(30_000, 3, 8), np.random.default_rng(0).random(30_000).round(1)
    weights[:5000] = 0
    result = kmeans(cut(X, [4000, 9000], weights), 8, **options)
    assert_same(result, in_memory(X, 8, sample_weight=weights, **options))


def test_many_clusters_start_from_the_same_regions():
    X = blobs(110_000, 2, 40).astype(np.float32)
    options = {"effort": "quick", "max_iter": 2}
    assert_same(kmeans(cut(X, [500, 60_000]), 1100, **options), in_memory(X, 1100, **options))


@pytest.mark.parametrize("order", ["shuffled", "sorted", "heavy last"])
def test_the_sample_is_the_very_same_with_copies_across_parts(order):
    rng, distinct = np.random.default_rng(1), blobs(60_000, 2, 5)
    common = distinct[np.minimum(rng.zipf(1.3, 40_000), 59_999)]
    X = np.concatenate([distinct, np.tile(distinct[:1500], (40, 1)), common])
    X = {"shuffled": rng.permutation(X), "sorted": X[X[:, 0].argsort()], "heavy last": X}[order]
    pool = weighted_sample(cut(X, range(30_000, len(X), 3001)), 4096, k=10, random_state=3)
    rows = DenseRows.checked(X, None, 1)
    expected = draw_coreset(rows, rows.distinct(), 10, 4096, np.random.default_rng(3))
    np.testing.assert_array_equal(pool.rows.values, X[expected.leaders])
    np.testing.assert_array_equal(pool.rows.weights, expected.weights)
    np.testing.assert_array_equal(pool.rows.values, X[pool.numbers])


def test_a_small_far_group_survives():
    X = np.random.default_rng(0).normal(size=(200_020, 2))
    X[100_000:] += [10, 0]
    X[-20:] += 500
    assert kmeans(cut(X, range(0, len(X), 30_000)), 3).sizes[-1] == 20


@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from(["reseed", "drop"]), st.booleans(), st.sampled_from([1, 300]))
def test_ties_empty_clusters_and_any_cut(seed, on_empty, is_given, max_iter):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(8, 40), int(rng.integers(1, 8))
    X = rng.integers(4, size=(n, rng.integers(1, 3))).astype(float)
    weights = np.append(1, rng.integers(3, size=n - 1))
    init = rng.integers(-4, 9, size=(k, X.shape[1])) if is_given else "k-means++"
    options = {"init": init, "on_empty": on_empty, "max_iter": max_iter}
    result = kmeans(cut(X, rng.integers(n, size=11), weights), k, **options)
    assert_consistent(X, result, weights)
    assert_same(result, in_memory(X, k, sample_weight=weights, **options))


def test_bounds_go_on_pruning_from_disk():
    X = (blobs(6000, 8, 60) @ np.random.default_rng(0).normal(size=(8, 512))).astype(np.float32)
    result = kmeans(cut(X, [3000], memory="1MB"), 128, init=X[:128], tol=0, max_iter=8)
    assert_same(result, in_memory(X, 128, init=X[:128], tol=0, max_iter=8))
    assert_consistent(X, result)
    assert result.n_distances < 0.7 * 9 * 6000 * 128


def test_offsets_and_far_starts_do_no_harm():
    X = blobs(3000, 2, 4) + 1e12
    X[5] = 1e30
    init = np.array([[0, 0], [-1e20, 0], X[0], X[1]])
    result = kmeans(cut(X, [1000, 1500]), 4, init=init, tol=0)
    assert_consistent(X, result)
    np.testing.assert_array_equal(result.labels, in_memory(X, 4, init=init, tol=0).labels)


def test_threads_change_no_bit():
    X = blobs(60_000, 12, 9)
    assert_same_bits(*(kmeans(cut(X, [25_000], n_threads=count), 9) for count in (1, 2)))


def test_cosine_with_rows_of_zeros():
    X = blobs(20_000, 6, 5)
    X[[3, 15_000]] = 0
    assert_same(kmeans(cut(X, [9000]), 5, metric="cosine"), in_memory(X, 5, metric="cosine"))


def test_fewer_distinct_rows_than_k():
    with pytest.warns(FewerClustersWarning, match="only 3 distinct"):
        assert kmeans([np.array([[1], [4], [9]])] * 4, 5).sizes.tolist() == [4, 4, 4]


def test_progress_counts_passes_and_rows():
    X, events = blobs(20_000, 4, 5), []
    with progress.watch(events.append):
        kmeans(cut(X, [5000]), 5, init=X[:5], max_iter=2, tol=0)
    rows = [(event.done, *event.rows[:2]) for event in events if event.stage == "passes" and event.rows]
    assert rows == [(done, count, 20_000) for done in range(3) for count in (5000, 20_000)]
    quarter = progress.Rows(5000, 20_000, 2.0)
    assert (quarter.per_second, quarter.seconds_left) == (2500, 6)


def test_hashes_that_differ_only_in_their_last_bits_are_sorted():
    hashes = np.array([2**63 + 2, 7, 2**63 + 1, 5, 7], np.uint64)
    ordered, places = stats._sorted(hashes)
    assert ordered.tolist() == sorted(hashes.tolist())
    assert places.tolist() == [3, 1, 4, 2, 0]
