import numpy as np
import pytest
import sklearn.cluster
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist
from sklearn.datasets import make_blobs, make_circles, make_moons

from centroidal.estimators.density import DBSCAN, HDBSCAN
from centroidal.metrics import adjusted_rand_index


def spirals():
    turns = np.tile(np.sqrt(np.linspace(2, 60, 130)), 3)
    arms = np.arange(3).repeat(130)
    angles = turns + 2 * np.pi * arms / 3
    return np.column_stack([turns * np.cos(angles), turns * np.sin(angles)]), arms


SHAPES = {
    "moons": make_moons(500, noise=0.05, random_state=0),
    "rings": make_circles(500, noise=0.03, factor=0.5, random_state=0),
    "spirals": spirals(),
    "near and far": make_blobs(500, centers=[[0, 0], [11, 0], [80, 0]], random_state=0),
    "wide": make_blobs(400, 30, centers=5, cluster_std=3, random_state=0),
}


@settings(max_examples=40)
@given(st.integers(0, 2**32 - 1), st.sampled_from([1, 2, 7]), st.integers(1, 12), st.floats(0.005, 0.1))
def test_core_rows_and_noise_equal_scikit_learns(seed, d, min_samples, share):
    rng = np.random.default_rng(seed)
    X, weights = rng.normal(size=(150, d)), rng.choice([0.25, 1, 3], 150)
    gaps = cdist(X, X)
    eps = 1.000001 * np.quantile(gaps[gaps > 0], share)
    theirs = sklearn.cluster.DBSCAN(eps, min_samples=min_samples).fit(X, sample_weight=weights)
    ours = DBSCAN(eps, min_samples=min_samples).fit(X, sample_weight=weights)
    cores = theirs.core_sample_indices_
    assert sorted(map(tuple, ours.components_)) == sorted(map(tuple, X[cores]))
    assert np.array_equal(ours.labels_ < 0, theirs.labels_ < 0)
    assert np.array_equal(*(model.labels_[cores] == model.labels_[cores, None] for model in (ours, theirs)))


@pytest.mark.parametrize("d", [2, 7])
def test_links_clumps_whose_near_neighbours_all_lie_within_them(d):
    places = np.delete(np.arange(24.0), 15)
    X = places.repeat(12)[:, None] * np.eye(d)[0] + np.random.default_rng(0).normal(0, 1e-3, (23 * 12, d))
    assert DBSCAN(1.1).fit(X).sizes_.tolist() == [15 * 12, 8 * 12]


def test_a_row_at_exactly_the_radius_is_within_it():
    model = DBSCAN(1.0, min_samples=3).fit([[0.0], [1], [2], [9]])
    assert model.labels_.tolist() == [0, 0, 0, -1]
    assert model.predict([[1.5], [2.001]]).tolist() == [0, -1]


@pytest.mark.parametrize("noise_share", [0, 0.02])
@pytest.mark.parametrize("shape", SHAPES)
def test_chooses_a_radius_that_recovers_the_shapes(shape, noise_share):
    X, truth = SHAPES[shape]
    noise = np.random.default_rng(0).uniform(X.min(axis=0), X.max(axis=0), (int(noise_share * len(X)), X.shape[1]))
    assert adjusted_rand_index(truth, DBSCAN().fit_predict(np.vstack([X, noise]))[: len(X)]) > 0.9


@pytest.mark.parametrize("step", [1e-9, 0.25])
def test_one_cloud_is_one_cluster_and_a_far_row_is_noise(step):
    X = np.round(np.random.default_rng(0).normal(size=(1_000, 2)) / step) * step
    model = DBSCAN().fit(np.vstack([X, [[30, 30]]]))
    assert model.sizes_[0] > 950
    assert model.labels_[-1] == -1


def test_hdbscan_parts_unequal_densities_as_scikit_learn_does():
    X, truth = make_blobs(600, centers=[[0, 0], [1.5, 0], [12, 0]], cluster_std=[0.15, 0.15, 2], random_state=0)
    model = HDBSCAN(15).fit(X)
    assert adjusted_rand_index(truth, model.labels_) > 0.95
    assert adjusted_rand_index(sklearn.cluster.HDBSCAN(15, copy=True).fit_predict(X), model.labels_) > 0.99
    assert model.predict([[12, 0.1], [0, 40]]).tolist() == [model.labels_[truth == 2].max(), -1]
