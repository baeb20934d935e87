"""Seedings, restarts, seeds, stop reasons and empty clusters."""

from dataclasses import FrozenInstanceError

import numpy as np
import oracles
import pytest

import centroidal as ct
from centroidal.engine.options import SEEDINGS

NOISE = np.random.default_rng(0).random((1000, 2))
ONE_RUN = {"effort": "plain", "n_init": 1}


def start_of(X, k, **options):
    return ct.kmeans(X, k, max_iter=1, record_centers=True, **ONE_RUN, **options).center_history[0]


@pytest.mark.parametrize("init", SEEDINGS)
def test_every_seeding_gives_k_consistent_clusters(problem, init):
    X, k = problem
    result = ct.kmeans(X, k, init=init, n_init=1, max_iter=5)
    assert len(result.centers) == k
    oracles.assert_consistent(X, result)


@pytest.mark.parametrize("init", ["k-means++", "plain-k-means++", "random"])
def test_seeds_are_distinct_rows(init):
    start = start_of(np.repeat(NOISE[:30], 10, axis=0), 25, init=init)
    assert len({tuple(row) for row in start} & {tuple(row) for row in NOISE[:30]}) == 25


def test_box_seeds_fill_the_box_and_are_not_rows():
    corners = np.vstack([NOISE, NOISE + np.array([100, 10])])
    start = start_of(corners, 200, init="box")
    assert np.all((corners.min(axis=0) <= start) & (start <= corners.max(axis=0)))
    assert start.std(axis=0) == pytest.approx(np.array([101, 11]) / 12**0.5, rel=0.15)


def test_greedy_seeds_beat_plain_ones_which_beat_random_rows():
    X = oracles.blobs(1000, 2, 20) * 0.1 + np.random.default_rng(0).integers(4, size=(1000, 2)) * 10

    def cost(init):
        starts = (start_of(X, 16, init=init, random_state=seed) for seed in range(20))
        return sum(oracles.squared_distances(X, start).min(axis=1).sum() for start in starts)

    assert cost("k-means++") < cost("plain-k-means++") < cost("random")


def test_restarts_call_the_seeding_anew_and_keep_the_best():
    starts = []

    def draw(X, k, random_state):
        np.testing.assert_array_equal(X, NOISE)
        starts.append(X[random_state.permutation(len(X))[:k]])
        return starts[-1]

    result = ct.kmeans(NOISE, 12, init=draw, n_init=6, effort="plain", tol=0)
    inertias = {oracles.lloyd(NOISE, start).inertia for start in starts}
    assert len(inertias) == 6
    assert result.inertia == pytest.approx(min(inertias))


def test_plain_effort_makes_ten_starts():
    oracles.assert_same_bits(ct.kmeans(NOISE, 30, effort="plain"), ct.kmeans(NOISE, 30, effort="plain", n_init=10))


@pytest.mark.parametrize("make", [int, np.int64, np.random.RandomState, np.random.default_rng])
def test_a_seed_decides_the_result(make):
    first, again, other = (ct.kmeans(NOISE, 30, random_state=make(seed), **ONE_RUN) for seed in (1, 1, 2))
    oracles.assert_same_bits(again, first)
    assert other.inertia != first.inertia


def test_no_seed_gives_another_start_each_time():
    assert not np.array_equal(start_of(NOISE, 30, random_state=None), start_of(NOISE, 30, random_state=None))


def fit_noise(**options):
    return ct.kmeans(NOISE, 8, init=NOISE[:8], record_centers=True, **options)


def test_stops_when_no_label_changes():
    result = fit_noise(tol=0)
    assert (result.stop_reason, result.converged) == ("labels", True)
    assert result.n_iter == len(oracles.lloyd(NOISE, NOISE[:8]).history)


def test_stops_at_the_first_small_shift():
    result = fit_noise(tol=0.01)
    shifts = np.square(np.diff(result.center_history, axis=0)).sum(axis=(1, 2))
    assert (result.stop_reason, result.converged) == ("shift", True)
    assert shifts[-1] <= 0.01 * NOISE.var(axis=0).mean() < shifts[:-1].min()
    oracles.assert_consistent(NOISE, result)


def test_stops_at_the_first_small_fall_of_inertia():
    result = fit_noise(tol=0, inertia_tol=0.01)
    falls = -np.diff(result.history) / result.history[:-1]
    assert (result.stop_reason, result.converged) == ("inertia", True)
    assert falls[-1] <= 0.01 < falls[:-1].min()
    oracles.assert_consistent(NOISE, result)


def test_stops_at_max_iter():
    result = fit_noise(max_iter=3)
    assert (result.stop_reason, result.converged, result.n_iter, len(result.history)) == ("max_iter", False, 3, 3)
    assert result.inertia < result.history[-1]


def test_centers_are_recorded_on_request():
    trail = fit_noise(max_iter=3).center_history
    np.testing.assert_allclose(trail, [oracles.lloyd(NOISE, NOISE[:8], passes).centers for passes in range(4)])
    assert ct.kmeans(NOISE, 2).center_history is None


@pytest.mark.parametrize(
    ("on_empty", "centers", "labels"),
    [("reseed", [0.5, 16, 10.5], [0, 0, 2, 2, 1]), ("drop", [0.5, 37 / 3], [0, 0, 1, 1, 1])],
)
def test_an_empty_cluster_takes_the_farthest_row_or_goes(on_empty, centers, labels, algorithm):
    X = [[0], [1], [10], [11], [16]]
    result = ct.kmeans(X, 3, init=[[0], [100], [11]], on_empty=on_empty, algorithm=algorithm)
    assert result.centers.ravel() == pytest.approx(centers)
    assert result.labels.tolist() == labels


def test_dropping_is_as_if_the_center_had_not_been_given(problem, algorithm):
    X, k = problem
    options = {"on_empty": "drop", "algorithm": algorithm, "max_iter": 5}
    result = ct.kmeans(X, k + 1, init=np.insert(X[:k], 1, 1000, axis=0), **options)
    np.testing.assert_array_equal(result.labels, ct.kmeans(X, k, init=X[:k], **options).labels)


def test_one_cluster_is_the_mean(effort):
    result = ct.kmeans(NOISE, 1, effort=effort)
    np.testing.assert_allclose(result.centers, [NOISE.mean(axis=0)])
    assert result.inertia == pytest.approx(len(NOISE) * NOISE.var(axis=0).sum())


def test_the_result_is_frozen():
    with pytest.raises(FrozenInstanceError):
        fit_noise().inertia = 0
