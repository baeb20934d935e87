"""Worked examples, and inputs on which other libraries go wrong."""

from collections import Counter
from itertools import combinations

import numpy as np
import oracles
import pytest
from scipy.stats import chisquare
from sklearn.datasets import load_iris

import centroidal as ct
from centroidal.engine.init import seeding
from centroidal.engine.init.coreset import draw_sample
from centroidal.rows.dense import DenseRows

IRIS = load_iris().data
SIX_POINTS = dict(zip("ABCDEF", [(0, 0), (1, 1), (3, 1), (2, 2), (4, 3), (5, 5)], strict=True))
SIX = np.array(list(SIX_POINTS.values()), float)


def test_six_points_optimum(effort):
    result = ct.kmeans(SIX, 2, effort=effort)
    assert result.labels.tolist() == [0, 0, 0, 0, 1, 1]
    assert result.centers.tolist() == [[1.5, 1], [4.5, 4]]
    assert result.inertia == pytest.approx(9.5)


def test_six_points_have_five_bad_starts(algorithm):
    for pair in map("".join, combinations(SIX_POINTS, 2)):
        result = ct.kmeans(SIX, 2, init=[SIX_POINTS[name] for name in pair], algorithm=algorithm)
        assert result.inertia == pytest.approx(14.75 if pair in ("AB", "AC", "AD", "AE", "BD") else 9.5), pair


def test_plain_plus_plus_draws_by_squared_distance():
    rows, rng = DenseRows.checked(SIX, None, 1), np.random.default_rng(0)
    sample = draw_sample(rows, rows.distinct(), 2, rng)
    draws = [seeding.seed(rows, sample, 2, "plain-k-means++", rng).tolist() for _ in range(2400)]
    after_a = Counter(tuple(second) for first, second in draws if first == [0, 0])
    counts = np.array([after_a[SIX_POINTS[name]] for name in "BCDEF"])
    assert counts.sum() == pytest.approx(400, abs=60)
    assert chisquare(counts, counts.sum() * np.array([2, 10, 8, 25, 50]) / 95).pvalue > 0.001


@pytest.mark.parametrize("start_type", [int, float])
def test_history_of_two_blobs(start_type, algorithm):
    rng = np.random.RandomState(0)
    X = np.vstack([center + 1.2 * rng.randn(50, 2) for center in (-3, 2)])
    result = ct.kmeans(X, 2, init=np.array([[-2, 3], [2, -3]], start_type), algorithm=algorithm)
    assert result.history == pytest.approx([1177.29, 298.71, 298.71], abs=0.005)


def test_iris_in_three():
    assert ct.kmeans(IRIS, 3).inertia == pytest.approx(78.851441, abs=1e-6)


def test_iris_in_ten_from_a_good_start(algorithm):
    start = IRIS[[7, 12, 44, 57, 60, 70, 78, 102, 112, 141]]
    assert ct.kmeans(IRIS, 10, init=start, tol=0, algorithm=algorithm).inertia == pytest.approx(25.834055, abs=1e-6)


def test_total_sum_of_squares_is_within_plus_between(problem):
    X, k = problem
    result = ct.kmeans(X, k, init=X[:k], tol=0, max_iter=1000)
    middle = X.mean(axis=0, dtype=np.float64)
    between = result.sizes @ np.square(result.centers - middle).sum(axis=1)
    assert result.inertia + between == pytest.approx(np.square(X - middle).sum(), rel=1e-6)


def test_inertia_never_rises_between_half_steps(algorithm):
    X = np.random.default_rng(0).random((500, 3))
    result = ct.kmeans(X, 7, init=X[:7], tol=0, algorithm=algorithm, record_centers=True)
    assigned = [oracles.squared_distances(X, centers).min(axis=1).sum() for centers in result.center_history]
    half_steps = [*np.column_stack([assigned[:-1], result.history]).ravel(), result.inertia]
    assert len(half_steps) > 10
    assert np.diff(half_steps).max() < 1e-10


def test_float32_map_coordinates(effort):
    places = np.repeat([(40.75, -73.99), (40.76, -73.98), (40.74, -73.975)], 200, axis=0)
    X = np.random.default_rng(0).normal(places, 0.001).astype(np.float32)
    model = ct.KMeans(3, effort=effort).fit(X)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    oracles.assert_same_partition(model.labels_, np.arange(600) // 200)


def test_two_million_float32_values_do_not_drift():
    X = np.random.default_rng(0).normal(np.repeat([0, 1000], 1_000_000)).astype(np.float32)[:, None]
    result = ct.kmeans(X, 2, n_init=1)
    oracles.assert_same_partition(result.labels[::1000], np.arange(2000) // 1000)
    np.testing.assert_array_equal(result.centers, oracles.means(X, result.labels).astype(np.float32))
    oracles.assert_consistent(X, result)


@pytest.mark.parametrize(("fitted", "asked"), [(np.float32, np.float64), (np.float64, np.float32)])
def test_predicts_in_the_other_float_type(fitted, asked):
    X = oracles.blobs(500, 4, 5)
    model = ct.KMeans(5).fit(X.astype(fitted))
    np.testing.assert_array_equal(
        model.predict(X.astype(asked)), oracles.nearest(X.astype(asked), model.cluster_centers_)
    )


def test_inertia_belongs_to_the_returned_centers_after_a_repair(algorithm):
    X = np.array([[9.0], [5], [9], [3], [0]])
    result = ct.kmeans(X, 3, init=[[0], [17], [17]], algorithm=algorithm)
    oracles.assert_consistent(X, result)
    assert len(result.centers) == 3
    np.testing.assert_array_equal(result.centers, oracles.means(X, result.labels))


def test_three_values_give_three_clusters(effort):
    X = np.repeat([9.0, 1, 4], 4)[:, None]
    with pytest.warns(ct.FewerClustersWarning, match="3 distinct rows"):
        result = ct.kmeans(X, 5, effort=effort)
    assert result.centers.tolist() == [[1], [4], [9]]
    assert result.inertia == 0


@pytest.mark.parametrize("seed", range(3))
def test_a_small_far_group_is_found(effort, seed):
    sizes = [10_000, 10_000, 20]
    X = np.random.default_rng(seed).normal(np.repeat([(0, 0), (10, 0), (500, 500)], sizes, axis=0))
    result = ct.kmeans(X, 3, effort=effort, random_state=seed)
    oracles.assert_same_partition(result.labels, np.repeat([0, 1, 2], sizes))
