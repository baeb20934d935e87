from itertools import product

import numpy as np
import oracles
import pytest

import centroidal as ct
from centroidal import TrimmedKMeans


def planted(k, each, d, seed):
    rng = np.random.default_rng(seed)
    places = np.zeros((k, d))
    places[:, :2] = 15 * np.column_stack(np.divmod(np.arange(k), 5))
    groups = np.arange(k).repeat(each)
    return places[groups] + rng.normal(size=(len(groups), d)), groups, rng


@pytest.mark.parametrize(("k", "each", "d"), [(3, 190, 2), (25, 38, 2), (4, 9_500, 3), (5, 95, 300)])
@pytest.mark.parametrize("clumped", [False, True])
@pytest.mark.parametrize("reach", [1e3, 1e15])
def test_far_outliers_leave_the_centres_where_the_clean_rows_put_them(k, each, d, clumped, reach):
    clean, groups, rng = planted(k, each, d, seed=k)
    count = len(clean) // 19
    outliers = rng.normal(size=(count, d))
    if clumped and k < 25:  # Beside groups that are lighter than it, a clump would rightly get a centre.
        outliers = outliers + reach
    else:
        outliers *= reach * rng.uniform(1, 5, (count, 1)) / np.linalg.norm(outliers, axis=1, keepdims=True)
    model = TrimmedKMeans(k, trim=0.05).fit(np.vstack([clean, outliers]))
    assert np.all(model.labels_[len(clean) :] == -1)
    np.testing.assert_allclose(model.cluster_centers_[model.labels_[: len(clean) : each]], oracles.means(clean, groups))


@pytest.mark.parametrize("seed", range(6))
def test_groups_lighter_than_the_trim_get_their_centres(seed):
    X, groups, _ = planted(30, 40, 2, seed)
    labels = TrimmedKMeans(30, trim=0.08, random_state=seed).fit_predict(X)
    assert np.count_nonzero(labels == -1) == 96
    assert len(np.unique(groups[labels >= 0])) == 30
    oracles.assert_same_partition(labels[labels >= 0], groups[labels >= 0])


@pytest.mark.parametrize("seed", range(4))
def test_tiny_cases_equal_brute_force(seed):
    X = np.random.default_rng(seed).standard_t(2, size=(8, 2))
    ways = (np.array(way) for way in product([-1, 0, 1], repeat=8) if way.count(-1) == 2 and {0, 1} <= set(way))
    best = min(sum(X[way == j].var(axis=0).sum() * (way == j).sum() for j in (0, 1)) for way in ways)
    assert TrimmedKMeans(2, trim=0.25, n_init=10).fit(X).inertia_ == pytest.approx(best)


def test_passes_from_given_centres_equal_the_textbook(algorithm):
    X = oracles.blobs(1_000, 4, 5)
    centers, history = X[:5], []
    model = TrimmedKMeans(5, trim=0.29, init=centers, tol=0, algorithm=algorithm).fit(X)
    for _ in range(model.n_iter_):
        squares = oracles.squared_distances(X, centers)
        kept = squares.min(axis=1).argsort()[:710]
        labels = squares.argmin(axis=1)[kept]
        centers = oracles.means(X[kept], labels)
        history.append(oracles.inertia(X[kept], centers, labels))
    np.testing.assert_allclose(model.cluster_centers_, centers)
    np.testing.assert_allclose(model.history_, history)
    np.testing.assert_array_equal(np.flatnonzero(model.labels_ >= 0), np.sort(kept))
    assert model.score(X) == pytest.approx(-model.inertia_ - 290 * model.cutoff_)


def test_an_empty_cluster_restarts_among_the_rows_that_are_kept():
    X = np.r_[0:10, 100:109, 1e6][:, None]
    model = TrimmedKMeans(2, init=[[0.0], [-1e9]]).fit(X)
    assert model.cluster_centers_.ravel().tolist() == [4.5, 104]
    assert model.predict([[3], [50], [107]]).tolist() == [0, -1, 1]


def test_no_trim_is_k_means():
    X = oracles.blobs(2_000, 4, 12)
    model = TrimmedKMeans(12, trim=0).fit(X)
    assert model.labels_.min() == 0
    assert model.inertia_ == pytest.approx(ct.kmeans(X, 12).inertia, rel=2e-3)


def test_a_function_as_init_is_refused_with_the_choices():
    with pytest.raises(ct.InputError, match="init must be one of"):
        TrimmedKMeans(1, init=lambda X, k, random_state: X[:k]).fit([[0], [1]])
