from itertools import product

import numpy as np
import oracles
import pytest

import centroidal as ct
from centroidal.methods.constrained import packing

ROWS = oracles.blobs(120, 2, 4)
WEIGHTS = np.arange(120) % 7


def small_case(seed):
    """Rows, weights, demands, and every labelling that obeys them."""
    rng = np.random.default_rng(seed)
    n, k = 7, 2 + seed % 2
    X, weights = rng.normal(size=(n, 2)), rng.integers(1, 12, n) / (10 if seed % 3 else 1)
    share = weights.sum() / k
    limits = {"weight_min": share * rng.uniform(0.6, 1), "weight_max": share * rng.uniform(1, 1.3, k)}
    labels = np.array(list(product(range(k), repeat=n)))
    members = labels[:, :, None] == np.arange(k)
    loads, sizes = weights @ members, members.sum(axis=1)
    obeys, links = ((loads >= limits["weight_min"]) & (loads <= limits["weight_max"])).all(axis=1), {}
    if seed % 4 == 1:
        limits["size_max"] = -(-n // k)
        obeys &= sizes.max(axis=1) <= limits["size_max"]
    if seed % 4 == 2 or seed % 5 == 0:
        links = {"must_link": [(0, 1)], "cannot_link": [(2, 3)], "known_labels": {4: 0}}
        obeys &= (labels[:, 0] == labels[:, 1]) & (labels[:, 2] != labels[:, 3]) & (labels[:, 4] == 0)
    return X, weights, ct.ConstrainedKMeans(k, **limits), links, labels[obeys]


def test_agrees_with_brute_force():
    ratios, refusals = [], 0
    for seed in range(24):
        X, weights, model, links, allowed = small_case(seed)
        if not len(allowed):
            with pytest.raises(ct.InputError, match="weight_max"):
                model.fit(X, sample_weight=weights, **links)
            refusals += 1
            continue
        model.fit(X, sample_weight=weights, **links)
        assert (allowed == model.labels_).all(axis=1).any()
        least = min(oracles.inertia(X, oracles.means(X, labels, weights), labels, weights) for labels in allowed)
        ratios.append(model.inertia_ / least)
    assert refusals >= 2
    assert np.mean(np.isclose(ratios, 1)) >= 0.75  # The search is local.
    assert np.mean(ratios) < 1.04
    assert min(ratios) > 1 - 1e-9


def test_the_integer_program_serves_where_the_search_fails(monkeypatch):
    monkeypatch.setattr(packing, "_RAMP", np.empty(0))
    model = ct.ConstrainedKMeans(3, weight_min=119, weight_max=119, n_init=1).fit(ROWS, sample_weight=WEIGHTS)
    assert np.bincount(model.labels_, WEIGHTS).tolist() == [119] * 3


@pytest.mark.parametrize("sizes", [None, 250])
def test_tight_limits_hold_on_many_rows_and_clusters_stay_compact(sizes):
    rng = np.random.default_rng(0)
    X = rng.random((1_000, 2))
    weights = rng.lognormal(size=1_000) * (0.5 + X[:, 0])
    low, high = weights.sum() / 4 * np.array([0.995, 1.005])
    model = ct.ConstrainedKMeans(4, sizes, weight_min=low, weight_max=high, n_init=4).fit(X, sample_weight=weights)
    np.testing.assert_allclose(model.sizes_, np.bincount(model.labels_, weights))
    assert low <= model.sizes_.min() <= model.sizes_.max() <= high
    assert np.bincount(model.labels_).min() >= (sizes or 1)
    assert model.inertia_ < 1.2 * ct.kmeans(X, 4, sample_weight=weights).inertia
    assert (np.diff(model.history_) <= 1e-9).all()


def test_each_cluster_finds_the_group_that_suits_its_weight_and_a_sum_may_meet_its_limit():
    X, weights = [[0], [1], [50], [51], [90], [91]], [0.1, 0.2, 3, 4, 1, 0]
    model = ct.ConstrainedKMeans(3, weight_max=[1, 0.3, 7]).fit(X, sample_weight=weights)
    assert model.labels_.tolist() == [1, 1, 2, 2, 0, 0]


@pytest.mark.parametrize(
    ("limits", "weights", "message"),
    [
        ({"weight_max": 200}, None, "need sample_weight"),
        ({"weight_max": 100}, WEIGHTS, "room for 300 in 3 clusters, but the weights add up to 357"),
        ({"weight_min": 120}, WEIGHTS, "asks for 360"),
        ({"weight_min": 9, "weight_max": 8}, WEIGHTS, "is above weight_max"),
        ({"weight_min": -1}, WEIGHTS, "not negative"),
        ({"weight_max": [1, 2]}, WEIGHTS, "each of the 3 clusters"),
        ({"weight_max": 150}, np.where(np.arange(120) == 17, 151, 1), "weight of row 17 is 151"),
        ({"weight_max": [401, 409, 395]}, np.full(120, 10), "No 3 clusters of whole rows"),
    ],
)
def test_limits_that_cannot_hold(limits, weights, message):
    with pytest.raises(ct.InputError, match=message):
        ct.ConstrainedKMeans(3, **limits).fit(ROWS, sample_weight=weights)
