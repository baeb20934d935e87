from itertools import product

import numpy as np
import oracles
import pytest

import centroidal as ct
from centroidal import BisectingKMeans
from centroidal.methods.bisecting.cuts import STRATEGIES

ROWS = oracles.blobs(5_000, 5, 9)


@pytest.mark.parametrize("seed", range(5))
def test_a_split_with_many_trials_is_the_best_of_all(seed):
    X = np.random.default_rng(seed).normal(size=(9, 2))
    sides = [np.array([0, *rest]) for rest in product([0, 1], repeat=8) if any(rest)]
    best = min(oracles.inertia(X, oracles.means(X, side), side) for side in sides)
    assert BisectingKMeans(2, n_init=30).fit(X).inertia_ == pytest.approx(best)


@pytest.mark.parametrize(
    ("strategy", "group"), [("largest_cluster", 0), ("biggest_inertia", 1), ("biggest_gain", 2)], ids=str
)
def test_the_strategy_picks_the_next_cluster(strategy, group):
    rng = np.random.default_rng(0)
    many, wide, paired = rng.normal(size=(90, 30)) * 0.01, rng.normal(size=(40, 30)), np.zeros((40, 30))
    paired[:20, 0] = 6
    labels = BisectingKMeans(4, bisecting_strategy=strategy).fit_predict(np.vstack([many + 100, wide, paired + 1000]))
    parts = np.split(labels, [90, 130])
    assert [len(np.unique(part)) for part in parts] == [1 + (number == group) for number in range(3)]


def test_the_random_strategy_gives_each_leaf_the_same_chance():
    X = np.r_[np.arange(40.0), 1000, 1001][:, None]
    models = [BisectingKMeans(3, bisecting_strategy="random", random_state=seed).fit(X) for seed in range(100)]
    assert 35 < sum(model.labels_[-1] != model.labels_[-2] for model in models) < 65


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_what_cannot_be_split_is_passed_over(strategy):
    X = np.r_[np.zeros(50), 10:101:10][:, None]
    model = BisectingKMeans(6, bisecting_strategy=strategy)
    assert len(np.unique(model.fit_predict(X))) == 6
    assert len(np.unique(model.fit_predict(X, sample_weight=np.r_[np.ones(56), np.zeros(4)]))) == 6


@pytest.mark.parametrize("strategy", STRATEGIES)
def test_a_cut_is_the_fit_with_that_k(strategy):
    model = BisectingKMeans(12, bisecting_strategy=strategy, refine=True).fit(ROWS)
    for k in (1, 2, 7, 12):
        cut, fitted = model.cut(k), BisectingKMeans(k, bisecting_strategy=strategy).fit(ROWS)
        assert cut.to_saved() == fitted.to_saved()
        np.testing.assert_array_equal(cut.labels_, fitted.labels_)
        np.testing.assert_array_equal(cut.predict(ROWS), fitted.labels_)
        np.testing.assert_allclose(cut.cluster_centers_, oracles.means(ROWS, cut.labels_))
    np.testing.assert_array_equal(model.cut(7).cut(3).labels_, model.cut(3).labels_)
    with pytest.raises(ct.InputError, match="12 leaves"):
        model.cut(13)


def test_an_opened_tree_can_be_cut(tmp_path):
    model = BisectingKMeans(9).fit(ROWS)
    model.save(tmp_path / "model.json")
    np.testing.assert_array_equal(ct.load(tmp_path / "model.json").cut(4).predict(ROWS), model.cut(4).labels_)


def test_predict_follows_the_tree_unless_the_fit_was_refined():
    model, new = BisectingKMeans(9).fit(ROWS), oracles.blobs(200, 5, 9, seed=1)
    tree, splits = model.tree_, model.tree_.splits.tolist()
    for row, label in zip(new, model.predict(new), strict=True):
        node = 0
        while node in splits:
            first = 2 * splits.index(node) + 1
            node = first + oracles.nearest([row], tree.pivots[first : first + 2])[0]
        assert tree.leaves[label] == node
    assert model.score(ROWS) == pytest.approx(-model.inertia_)

    refined = BisectingKMeans(9, refine=True, tol=0).fit(ROWS)
    assert refined.inertia_ == pytest.approx(oracles.lloyd(ROWS, model.cluster_centers_).inertia)
    assert refined.inertia_ < model.inertia_
    np.testing.assert_array_equal(refined.predict(new), oracles.nearest(new, refined.cluster_centers_))


@pytest.mark.parametrize("init", ["random", lambda X, k, _: X[:k], lambda X, k, _: np.full((k, 5), 1e30)])
def test_every_seeding_gives_k_clusters(init):
    assert len(np.unique(BisectingKMeans(9, init=init).fit_predict(ROWS))) == 9


def test_rows_a_rounding_apart_and_far_outliers_are_parted():
    X = np.array([1, np.nextafter(1, 2), 2, 1e90, -1e90, 1e-90, 0])[:, None]
    model = BisectingKMeans(7).fit(X)
    np.testing.assert_array_equal(model.cluster_centers_[model.predict(X)], X)
    assert BisectingKMeans(3).fit(X).inertia_ == pytest.approx(2.8)
