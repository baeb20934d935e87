from itertools import product

import numpy as np
import oracles
import pytest
from sklearn.datasets import load_iris

import centroidal as ct
from centroidal import progress
from centroidal.engine.init.coreset import draw_sample
from centroidal.engine.init.dense import DenseHartigan, DensePoints
from centroidal.rows.dense import DenseRows


def grid(side, each, seed=0):
    """side^2 round groups, six deviations apart, and their true centres."""
    centers = 6.0 * np.array(list(product(range(side), repeat=2)))
    return np.repeat(centers, each, axis=0) + np.random.default_rng(seed).normal(size=(side**2 * each, 2)), centers


def groups_without_a_centre(truth, centers):
    return len(truth) - len(set(oracles.nearest(centers, truth)))


@pytest.mark.parametrize("seed", range(10))
def test_the_default_finds_the_optimum_of_brute_force(seed):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(9, 2)), rng.integers(1, 5, size=9)
    member = np.array(list(product(range(3), repeat=9)))[:, :, None] == np.arange(3)
    mass, sums = np.einsum("pik,i->pk", member, weights), np.einsum("pik,i,id->pkd", member, weights, X)
    least = weights @ (X**2).sum(axis=1) - ((sums**2).sum(axis=2) / np.maximum(mass, 1)).sum(axis=1).max()
    assert ct.kmeans(X, 3, sample_weight=weights, random_state=seed).inertia == pytest.approx(least)


@pytest.mark.parametrize(("k", "best_known"), [(3, 78.851441), (10, 25.834055)])
def test_thorough_reaches_the_known_optima_of_iris(k, best_known):
    assert ct.kmeans(load_iris().data, k, effort="thorough").inertia == pytest.approx(best_known, abs=1e-6)


@pytest.mark.parametrize("each", [40, 500])
@pytest.mark.parametrize("init", ["k-means++", "random", "box", lambda X, k, _: X[:k]])
def test_every_group_gets_a_centre_from_any_start(init, each):
    X, truth = grid(8, each)
    assert groups_without_a_centre(truth, ct.kmeans(X, 64, init=init).centers) == 0


def test_the_search_is_what_finds_them():
    X, truth = grid(8, 40)
    assert groups_without_a_centre(truth, ct.kmeans(X, 64, init="random", effort="plain").centers) > 0


def test_the_search_sees_fine_groups_far_from_each_other():
    X, truth = grid(4, 40)
    X, truth = np.concatenate([X, X + 1e10]), np.concatenate([truth, truth + 1e10])
    assert groups_without_a_centre(truth, ct.kmeans(X, 32).centers) == 0


@pytest.mark.parametrize(("effort", "rival"), [("auto", "k-means++"), ("quick", "random")])
def test_many_centres_are_found_region_by_region(effort, rival):
    X, truth = grid(35, 40)
    result = ct.kmeans(X, len(truth), effort=effort)
    oracles.assert_consistent(X, result)
    assert result.inertia < ct.kmeans(X, len(truth), init=rival, effort="plain", n_init=1).inertia
    order = np.random.default_rng(0).permutation(len(X))
    shuffled = ct.kmeans(X[order], len(truth), effort=effort, n_threads=1)
    np.testing.assert_array_equal(shuffled.labels, result.labels[order])


def test_a_region_with_too_many_centres_is_parted_again():
    X = np.random.default_rng(0).normal(size=(9_000, 2))
    X[:4] = [[1e6, 0], [-1e6, 0], [0, 1e6], [0, -1e6]]
    result = ct.kmeans(X, 1_100)
    oracles.assert_consistent(X, result)
    assert result.sizes[result.labels[:4]].tolist() == [1, 1, 1, 1]
    assert result.inertia < ct.kmeans(X, 1_100, effort="plain", n_init=1).inertia


def test_weights_and_repeats_give_the_same_sample_of_wide_rows():
    X = np.random.default_rng(0).normal(size=(6_000, 400))
    weighted, repeated = DenseRows.checked(X, np.full(len(X), 3), 2), DenseRows.checked(np.tile(X, (3, 1)), None, 2)
    first, second = (draw_sample(rows, rows.distinct(), 100, np.random.default_rng(0)) for rows in (weighted, repeated))
    np.testing.assert_array_equal(first.points.arrays.rows, second.points.arrays.rows)


@pytest.mark.parametrize("d", [2, 300])
def test_a_small_group_in_a_direction_of_its_own_is_kept(effort, d):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(40_000, d)).astype(np.float32)
    X[:20_000, 0] += 3_000  # beside this gap, the small group is a small part of the variance
    X[:, -1] = 0
    X[[5, 6, 7], -1] = 400
    labels = ct.kmeans(X, 3, effort=effort, n_init=1).labels
    assert np.flatnonzero(labels == 2).tolist() == [5, 6, 7]


def test_a_sample_estimates_the_weight_and_the_cost_of_all_rows():
    rng = np.random.default_rng(0)
    X, weights = rng.standard_t(3, size=(200_000, 3)), rng.integers(4, size=200_000)
    rows = DenseRows.checked(X, weights, 2)
    sample = draw_sample(rows, rows.distinct(), 10, rng)
    costs = oracles.squared_distances(X, X[:10]).min(axis=1)
    assert len(sample.chosen) < 20_000
    assert sample.weights.sum() == pytest.approx(weights.sum(), rel=0.03)
    assert sample.weights @ costs[sample.chosen] == pytest.approx(weights @ costs, rel=0.03)


def inertia_of(points, labels):
    X, weights = points.arrays.rows, points.arrays.weights[: len(points)].astype(np.float64)
    return oracles.inertia(X, oracles.means(X, labels, weights), labels, weights)


def test_after_a_descent_no_single_move_helps():
    rng = np.random.default_rng(0)
    points = DensePoints.of(rng.normal(size=(70, 3)), rng.integers(1, 4, size=70) * 1.0)
    search = DenseHartigan(points, points.arrays.rows[:6])
    search.thin(0)
    search.descend(100, 0.0)
    labels = search.labels
    assert search.inertia == pytest.approx(inertia_of(points, labels), rel=1e-5)
    for i, j in product(range(70), range(6)):
        assert inertia_of(points, np.where(np.arange(70) == i, j, labels)) > search.inertia * (1 - 1e-5)


def test_thinning_removes_the_least_useful_centres_in_turn():
    rng = np.random.default_rng(0)
    points = DensePoints.of(rng.normal(size=(300, 2)), np.ones(300))
    squares, kept = oracles.squared_distances(points.arrays.rows, points.arrays.rows[:20]), list(range(20))
    for _ in range(12):
        kept.remove(min(kept, key=lambda gone: squares[:, [j for j in kept if j != gone]].min(axis=1).sum()))
    search = DenseHartigan(points, points.arrays.rows[:20])
    search.thin(12)
    assert np.flatnonzero(search.used).tolist() == kept
    np.testing.assert_array_equal(search.labels, squares[:, kept].argmin(axis=1))


def test_a_search_for_few_centres_is_short_and_one_for_many_is_long():
    def cycles(k):
        stages = []
        with progress.watch(lambda event: stages.append(event.stage)):
            ct.kmeans(grid(int(k**0.5), 2_000 // k)[0], k)
        return stages.count("searching")

    assert 3 <= cycles(4) <= 8
    assert cycles(36) >= 24
