"""The default search on wide rows: spare seeds on bytes, merged by Ward's rule."""

import numpy as np
import oracles
import pytest
from allocations import assert_peak_below
from scipy.cluster.hierarchy import fcluster, ward
from scipy.sparse import csr_array

import centroidal as ct
from centroidal.engine import fit
from centroidal.engine.init.ward import merge_down
from centroidal.engine.init.wide import search

N, D, K = 17_000, 256, 128


def topics(groups=400, spread=0.6):
    """Groups of unlike size, by default more than there are centres. Also returns each row's group."""
    rng = np.random.default_rng(0)
    group = rng.choice(groups, N, p=rng.dirichlet(np.full(groups, 5.0)))
    return (spread * rng.normal(size=(groups, D))[group] + rng.normal(size=(N, D))).astype(np.float32), group


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_it_beats_breathing_and_thorough_beats_it(metric, monkeypatch):
    X = topics()[0]
    usual, thorough = (ct.kmeans(X, K, metric=metric, effort=effort) for effort in ("auto", "thorough"))
    if metric == "euclidean":
        oracles.assert_consistent(X, usual)
    monkeypatch.setattr(fit, "searches_bytes", lambda *_: False)
    assert thorough.inertia < usual.inertia < ct.kmeans(X, K, metric=metric).inertia


@pytest.mark.parametrize("k", [1, 30, K])
def test_every_group_gets_its_own_centre(k, monkeypatch):
    monkeypatch.setattr(fit, "find_starts", None)
    X, group = topics(k, spread=1)
    labels = ct.kmeans(X, k).labels
    assert len(set(zip(group, labels, strict=True))) == len(set(group)) == k


def test_threads_order_repeats_and_storage_change_nothing():
    X, counts = topics()[0], 1 + np.arange(N) % 2
    result = ct.kmeans(X, K, sample_weight=counts, n_threads=1)
    oracles.assert_same_bits(ct.kmeans(X, K, sample_weight=counts, n_threads=3), result)
    for other in (X.repeat(counts, axis=0)[::-1], np.array_split(X.repeat(counts, axis=0), 3)):
        np.testing.assert_allclose(ct.kmeans(other, K).centers, result.centers, atol=1e-5)


@pytest.mark.parametrize("distance", [30, 1e3, 1e7])
@pytest.mark.parametrize("init", ["k-means++", "random"])
def test_a_small_far_group_survives(distance, init):
    X = topics()[0]
    X[:5] += distance
    labels = ct.kmeans(X, K, init=init, n_init=1).labels
    assert not set(labels[:5]) & set(labels[5:])


@pytest.mark.parametrize("seed", range(6))
def test_every_outlier_that_is_worth_a_centre_gets_one(seed):
    X = topics()[0]
    X[:100] *= 12
    labels = ct.kmeans(X, 150, random_state=seed).labels
    assert (np.bincount(labels)[labels[:100]] == 1).all()


def test_sparse_storage_gives_the_same_centres_without_a_dense_copy():
    rng = np.random.default_rng(0)
    X = rng.random((8_000, 2_048), np.float32) * (rng.random((8_000, 2_048), np.float32) < 0.12)
    sparse, expected = csr_array(X), ct.kmeans(X, 20, max_iter=1).centers
    np.testing.assert_allclose(ct.kmeans(sparse, 20, max_iter=1).centers, expected, atol=1e-5)
    assert_peak_below(X.nbytes, lambda: ct.kmeans(sparse, 20, max_iter=1, n_threads=1))


def test_rows_along_few_directions_go_to_breathing(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(N, 4)) @ rng.normal(size=(4, D))
    found = ct.kmeans(X, K).inertia
    monkeypatch.setattr(search, "_MAX_THIN_CENTERS", 0)
    assert found < ct.kmeans(X, K).inertia


def test_groups_too_tight_for_bytes_go_to_breathing(monkeypatch):
    X = topics()[0]
    X[::2] += 300
    monkeypatch.setattr(search, "_MAX_THIN_CENTERS", 0)
    monkeypatch.setattr(search, "merge_down", None)
    assert ct.kmeans(X, K).inertia < ct.kmeans(X, K, effort="plain", n_init=1).inertia


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("d", [2, 70])
def test_merging_in_rounds_is_nearly_as_good_as_wards_method(seed, d):
    rng = np.random.default_rng(seed)
    points, weights, k = rng.normal(size=(300, d)), rng.integers(1, 5, 300), 100
    merged, rows = points.copy(), points.repeat(weights, axis=0)
    labels = merge_down(merged, weights.astype(float), k, 2).repeat(weights)

    def means(labels):
        return np.array([rows[labels == j].mean(axis=0) for j in range(k)])

    np.testing.assert_allclose(merged[:k], means(labels), atol=1e-12)
    exact = fcluster(ward(rows), k, "maxclust") - 1
    assert oracles.inertia(rows, merged[:k], labels) < 1.05 * oracles.inertia(rows, means(exact), exact)


def test_empty_and_equal_clusters_merge_first():
    points = np.r_[np.zeros((40, 3)), 10.0 * np.eye(3), np.full((5, 3), 99)]
    numbers = merge_down(points, np.r_[np.ones(43), np.zeros(5)], 4, 1)
    assert (len(set(numbers[:40])), len(set(numbers[:43])), numbers.max()) == (1, 4, 3)
