from itertools import combinations, product

import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import centroidal as ct
from centroidal.estimators.constrained import ConstrainedKMeans
from centroidal.methods.constrained import links

ROWS = oracles.blobs(120, 2, 4)


def obeys(labels, k, low=1, high=np.inf, must_link=(), cannot_link=(), known_labels=-1):
    """For one labelling, or for each of many."""
    labels, known = np.atleast_2d(labels), np.asarray(known_labels)
    sizes = (labels[:, :, None] == np.arange(k)).sum(axis=1)
    must, cannot = (labels[:, np.array(pairs, int).reshape(-1, 2).T] for pairs in (must_link, cannot_link))
    holds = [sizes >= np.maximum(low, 1), sizes <= high, (known < 0) | (labels == known)]
    return np.hstack([*holds, must[:, 0] == must[:, 1], cannot[:, 0] != cannot[:, 1]]).all(axis=1)


def planted(rng, n, k, n_must, n_cannot, n_known):
    """Labels, and demands that they obey."""
    truth, pairs = rng.permutation(n) % k, rng.integers(n, size=(20 * k * n, 2))
    is_same = truth[pairs[:, 0]] == truth[pairs[:, 1]]
    known = np.where(np.arange(n) < n_known, truth, -1)
    return {"must_link": pairs[is_same][:n_must], "cannot_link": pairs[~is_same][:n_cannot], "known_labels": known}


@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@estimator_checks.parametrize_with_checks([ConstrainedKMeans()])
def test_follows_the_estimator_protocol(estimator, check):
    check(estimator)


def test_follows_the_protocol_under_limits_too():
    reason = "Size limits count rows, so a weight is not a repeated row."
    estimator_checks.check_estimator(
        ConstrainedKMeans(3, size_min=1, n_init=2),
        expected_failed_checks={"check_sample_weight_equivalence_on_dense_data": reason},
        on_skip=None,
    )


@pytest.mark.parametrize("sizes", [30, [60, 10, 45, 5]])
@pytest.mark.parametrize("n_known", [0, 9])
def test_labels_are_the_cheapest_that_keep_sizes_and_known_labels(sizes, n_known):
    weights, known = np.random.default_rng(0).integers(0, 4, 120), {row: row % 4 for row in range(n_known)}
    model = ConstrainedKMeans(4, sizes, sizes, tol=0).fit(ROWS, sample_weight=weights, known_labels=known)
    costs = oracles.squared_distances(ROWS, model.cluster_centers_) * weights[:, None]
    for row, label in known.items():
        costs[row, np.arange(4) != label] = np.inf
    seats = costs.repeat(sizes, axis=1)
    assert model.inertia_ == pytest.approx(seats[linear_sum_assignment(seats)].sum())
    assert model.inertia_ == pytest.approx(costs[np.arange(120), model.labels_].sum())
    np.testing.assert_array_equal(np.bincount(model.labels_), sizes)
    np.testing.assert_allclose(model.cluster_centers_, oracles.means(ROWS, model.labels_, weights))


def test_each_cluster_finds_the_group_that_suits_its_limits_or_known_rows():
    truth = np.repeat(range(5), [7, 90, 20, 55, 35])
    X = 30 * truth[:, None] + np.random.default_rng(0).normal(size=(len(truth), 2))
    sizes = np.bincount(truth)
    np.testing.assert_array_equal(ConstrainedKMeans(5, sizes - 2, sizes + 2).fit_predict(X), truth)
    known = {0: 0, 10: 1, 100: 2, 150: 3}
    np.testing.assert_array_equal(ConstrainedKMeans(5).fit_predict(X, known_labels=known), truth)


@pytest.mark.parametrize("failing", [(), ("_mend",), ("_mend", "_wander")])
@settings(max_examples=50)
@given(st.integers(0, 10**6))
def test_constraints_are_refused_only_if_no_labelling_obeys_them(failing, seed):
    rng = np.random.default_rng(seed)
    n, k = rng.integers(6, 9), int(rng.integers(2, 4))
    pairs = rng.permutation(list(combinations(range(n), 2)))
    constraints = {
        "must_link": pairs[: rng.integers(4)],
        "cannot_link": pairs[4 : 4 + rng.integers(9)],
        "known_labels": np.where(rng.random(n) < 0.15, rng.integers(k, size=n), -1),
    }
    sizes = rng.multinomial(n - k, np.full(k, 1 / k)) + 1
    low, high = (sizes - rng.choice([0, 1, 9], k)).clip(0), sizes + rng.choice([0, 1, 9], k)
    model, X = ConstrainedKMeans(k, low, high, n_init=2), rng.normal(size=(n, 2))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(links, "_STEPS_A_UNIT", 20)
        for name in failing:
            patch.setattr(links, name, lambda *_: False)
        if obeys(list(product(range(k), repeat=n)), k, low, high, **constraints).any():
            assert obeys(model.fit_predict(X, **constraints), k, low, high, **constraints)
            assert model.inertia_ == pytest.approx(oracles.inertia(X, model.cluster_centers_, model.labels_))
        else:
            with pytest.raises(ct.InputError, match=r"_link|known_labels"):
                model.fit(X, **constraints)


@pytest.mark.parametrize(
    ("k", "n_must", "n_cannot", "n_known", "is_equal"),
    [(2, 0, 900, 0, False), (3, 0, 1300, 0, True), (5, 400, 0, 0, True), (4, 150, 700, 30, True)],
)
def test_many_constraints_that_ignore_the_geometry_are_met(k, n_must, n_cannot, n_known, is_equal):
    rng = np.random.default_rng(k)
    X, constraints = rng.random((600, 2)), planted(rng, 600, k, n_must, n_cannot, n_known)
    size = 600 // k if is_equal else None
    model = ConstrainedKMeans(k, size, size, n_init=2).fit(X, **constraints)
    assert obeys(model.labels_, k, size or 1, size or 600, **constraints)
    assert (np.diff(model.history_) <= 1e-9).all()


def test_links_reveal_groups_that_distance_alone_would_not():
    rng = np.random.default_rng(0)
    truth = np.arange(400) % 2
    X = np.column_stack([rng.uniform(0, 8, 400), 3 * truth + 0.1 * rng.normal(size=400)])
    assert ct.metrics.purity(truth, ConstrainedKMeans(2).fit_predict(X)) < 0.6
    pipeline = make_pipeline(StandardScaler(with_std=False), ConstrainedKMeans(2))
    labels = pipeline.fit_predict(
        X, constrainedkmeans__cannot_link=zip(range(0, 400, 2), range(1, 400, 2), strict=True)
    )
    oracles.assert_same_partition(labels, truth)


@pytest.mark.parametrize("seed", [1, 6, 7, 8])
def test_row_order_threads_and_offsets_change_nothing(seed):
    rng = np.random.default_rng(seed)
    constraints, order = planted(rng, 120, 4, 20, 40, 0), rng.permutation(120)
    model = ConstrainedKMeans(4, 25, 33, n_threads=1).fit(ROWS, **constraints)
    assert (np.diff(model.sizes_) <= 0).all()
    moved = {name: order.argsort()[constraints[name]][::-1, ::-1] for name in ("must_link", "cannot_link")}
    shuffled = ConstrainedKMeans(4, 25, 33, n_threads=3).fit(ROWS[order], **moved)
    np.testing.assert_array_equal(shuffled.labels_, model.labels_[order])
    np.testing.assert_array_equal(shuffled.cluster_centers_, model.cluster_centers_)
    np.testing.assert_array_equal(ConstrainedKMeans(4, 25, 33).fit_predict(ROWS + 1e7, **constraints), model.labels_)


def test_identical_rows_are_parted_to_keep_the_limits():
    model = ConstrainedKMeans(4, size_max=500).fit(np.repeat([[1, 1], [5, 5]], [1500, 500], axis=0).astype(np.float32))
    assert (model.sizes_.tolist(), model.inertia_) == ([500] * 4, 0)


def test_a_small_far_group_is_kept():
    centers = np.repeat([[0, 0], [10, 0], [500, 500]], [10_000, 10_000, 20], axis=0)
    X = centers + np.random.default_rng(0).normal(size=centers.shape)
    assert ConstrainedKMeans(3, 10, n_init=2).fit(X).sizes_.tolist() == [10_000, 10_000, 20]


def test_labels_new_rows_and_opens_whole(tmp_path):
    frame = pd.DataFrame(ROWS, columns=["a", "b"])
    model = ConstrainedKMeans(3, 35, [None, 36, 40]).fit(frame)
    model.save(tmp_path / "model.json")
    opened = ct.load(tmp_path / "model.json")
    for name in vars(model).keys() - {"labels_", "size_max"}:
        np.testing.assert_equal(getattr(opened, name), getattr(model, name))
    np.testing.assert_array_equal(opened.predict(frame), oracles.nearest(ROWS, model.cluster_centers_))
    np.testing.assert_array_equal(opened.assign(frame, opened.size_min, opened.size_max), model.labels_)
    assert sorted(opened.assign(frame[:3], size_max=1)) == [0, 1, 2]


@pytest.mark.parametrize(
    ("k", "sizes", "constraints", "message"),
    [
        (3, (5, 4), {}, r"size_min \(5\) is above size_max \(4\)"),
        (3, (5, None), {}, "size_min asks for 15 rows in 3 clusters, but X has 12"),
        (3, (None, 3), {}, "size_max leaves room for 9 rows"),
        (3, (None, [9, 0, 9]), {}, "size_max is 0 for cluster 1"),
        (3, ([1, 2], None), {}, "one for each of the 3 clusters"),
        (3, (0.2, None), {}, "whole numbers"),
        (3, (), {"must_link": [(0, 12)]}, "must_link has the row 12"),
        (3, (), {"cannot_link": [(-1, 2)]}, "cannot_link has the row -1"),
        (3, (), {"must_link": [0, 1, 2]}, "Give pairs"),
        (3, (), {"known_labels": [0, 1]}, "each of the 12 rows"),
        (3, (), {"known_labels": {4: 3}}, "known_labels at row 4 is 3"),
        (3, (), {"cannot_link": [(2, 2)]}, "they are one row"),
        (3, (), {"must_link": [(0, 5), (7, 5)], "cannot_link": [(0, 7)]}, "must_link joins them, through rows 0, 5, 7"),
        (3, (), {"must_link": [(0, 5)], "known_labels": {0: 1, 5: 2}}, "rows 0 and 5 in clusters 1 and 2"),
        (3, (), {"cannot_link": [(0, 5)], "known_labels": {0: 1, 5: 1}}, "puts both in cluster 1"),
        (3, (), {"must_link": [(0, row) for row in range(11)]}, "leaves 2 separate groups"),
        (3, (None, 4), {"must_link": [(0, row) for row in range(5)]}, r"joins 5 rows \(0, 1, 2, 3, 4\), but size_max"),
        (3, (None, 4), {"known_labels": dict.fromkeys(range(5), 2)}, "puts 5 rows in cluster 2"),
        (3, (3, None), {"known_labels": dict.fromkeys(range(7), 2)}, "clusters 0, 1 need 6 more"),
        (9, (), {"cannot_link": list(combinations(range(2, 12), 2))}, "10 rows .* all apart .*rows 2, 3, 4"),
        (2, (), {"cannot_link": [(1, 2), (2, 3), (3, 4), (4, 5), (5, 1), (5, 9)]}, r"among rows 1, 2, 3, 4, 5\."),
        (2, (), {"cannot_link": [(1, 2), (2, 3)], "known_labels": {1: 0, 3: 1}}, "rows 1, 2, 3, given their known"),
        (4, (3, 3), {"must_link": np.arange(12).reshape(6, 2)}, "size_min and size_max as well as must_link"),
    ],
)
def test_impossible_constraints_are_named(k, sizes, constraints, message):
    with pytest.raises(ct.InputError, match=message):
        ConstrainedKMeans(k, *sizes).fit(ROWS[:12], **constraints)


def test_a_puzzle_that_is_too_hard_is_not_called_impossible(monkeypatch):
    monkeypatch.setattr(links, "_SOLVER_SECONDS", 0)
    monkeypatch.setattr(links, "_WALKS", 0)
    with pytest.raises(ct.InputError, match="no proof that there is none"):
        ConstrainedKMeans(3).fit(ROWS, **planted(np.random.default_rng(0), 120, 4, 0, 400, 0))


@pytest.mark.parametrize("known", [pd.Series([1, pd.NA, pd.NA, 0]), {0: 1, 1: pd.NA, 3: 0}], ids=["series", "dict"])
def test_pandas_na_leaves_a_label_open(known):
    assert ConstrainedKMeans(2).fit_predict([[0], [1], [8], [9]], known_labels=known).tolist() == [1, 1, 0, 0]
