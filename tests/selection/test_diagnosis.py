import numpy as np
import pytest
from sklearn.datasets import make_blobs, make_circles, make_moons

import centroidal as ct
from centroidal.selection.diagnosis import diagnose

RNG = np.random.default_rng(0)
TILTED = make_blobs(600, random_state=170)[0] @ [[0.6, -0.6], [-0.4, 0.8]]
STRIPES = make_blobs(600, centers=[[0, -7], [0, 0], [0, 7]], random_state=0)[0] @ [[6, 5], [-0.5, 0.6]]
UNEQUAL = make_blobs(2_000, cluster_std=[1, 2.5, 0.5], random_state=170)[0]
SPARSE_AND_DENSE = make_blobs(600, centers=[[0, 0], [1.2, 0], [7, 3]], cluster_std=[0.2, 0.2, 1.8], random_state=0)[0]
RINGS = make_circles(600, noise=0.04, factor=0.5, random_state=0)[0]
ROUND = make_blobs([400, 150, 50], centers=[[0, 0], [8, 0], [0, 8]], random_state=0)[0]


def diagnosis(X, k, weights=None):
    return diagnose(X, ct.kmeans(X, k, sample_weight=weights).labels, weights)


@pytest.mark.parametrize(
    ("X", "k", "shape", "method"),
    [
        (TILTED, 3, "tilted", "gmm"),
        (UNEQUAL, 3, "unequal", "gmm"),
        (STRIPES, 3, "tilted", "gmm"),
        (SPARSE_AND_DENSE, 3, "unequal density", "hdbscan"),
        (RINGS, 2, "not round", "dbscan"),
        (RINGS, 14, "not round", "dbscan"),
        (RINGS, 1, "not round", "dbscan"),
        (make_moons(30_000, noise=0.05, random_state=0)[0], 2, "not round", "dbscan"),
    ],
)
def test_names_the_shape_and_the_method(X, k, shape, method):
    found = diagnosis(X, k)
    assert found == (shape, method)
    assert f"method={method!r}" in found.sentence


@pytest.mark.parametrize("k", [2, 3, 5])
@pytest.mark.parametrize(
    "X",
    [
        pytest.param(ROUND, id="round"),
        pytest.param(np.round(ROUND), id="rounded"),
        pytest.param(np.hstack([ROUND, np.eye(3)[RNG.integers(3, size=600)] * 3]), id="indicators"),
        pytest.param(np.eye(4)[RNG.integers(4, size=600)].repeat(2, axis=1) * RNG.integers(1, 3, (600, 1)), id="kinds"),
        pytest.param(RNG.lognormal(size=(600, 3)), id="skewed"),
        pytest.param(RNG.normal(size=(600, 3)) @ RNG.normal(size=(3, 3)), id="one tilted cloud"),
        pytest.param(TILTED[:20], id="few rows"),
    ],
)
def test_is_silent_where_nothing_would_do_better(X, k):
    assert diagnosis(X, k) is None


@pytest.mark.parametrize(("X", "k"), [(RINGS * 2, 2), (SPARSE_AND_DENSE, 3)])
def test_names_no_method_that_would_return_the_cells_of_categories(X, k):
    X = np.hstack([X, 1.4 * np.random.default_rng(0).integers(2, size=(600, 2))])
    assert diagnosis(X, k) is None


def test_is_silent_on_a_chain_of_round_clusters_that_touch():
    centers = [[4.5 * step, 0] for step in range(8)] + [[15, 12]]
    assert diagnosis(make_blobs(1_800, centers=centers, random_state=0)[0], 9) is None


def test_gaps_that_chance_leaves_in_a_small_round_cloud_seldom_pass_for_groups():
    clouds = np.random.default_rng(1).normal(size=(100, 200, 2))
    assert sum(diagnosis(X, 3) is not None for X in clouds) <= 1


def test_rows_of_weight_zero_count_for_nothing():
    X = np.vstack([RINGS, RNG.uniform(-1, 1, (2_000, 2))])
    assert diagnosis(X, 2) is None
    assert diagnosis(X, 2, np.arange(len(X)) < len(RINGS)).method == "dbscan"


def test_refuses_labels_of_other_rows():
    with pytest.raises(ct.InputError, match="each of the 600 rows"):
        diagnose(RINGS, [0, 1])
