import datetime as dt
from itertools import combinations

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from allocations import assert_peak_below
from scipy.spatial.distance import cdist
from sklearn.utils import estimator_checks

import centroidal as ct
from centroidal.estimators.medoids import KMedoids
from centroidal.estimators.storage import write_model
from centroidal.methods import medoids

SCIPY_NAMES = {"euclidean": "euclidean", "manhattan": "cityblock", "cosine": "cosine"}
PEOPLE = {
    "age": [20, 30, None, 60, 40, 22],
    "town": ["Oslo", None, "Rome", "Rome", "Oslo", "Lima"],
    "plan": [1, 2, 3, None, 1, 3],
    "paid": [True, False, True, None, False, True],
    "since": [dt.date(2020, 1, 1), dt.date(2020, 1, 11), None, dt.date(2020, 1, 5), None, dt.date(2020, 1, 2)],
}


def textbook_gower():
    def gap(name, a, b):
        return {"age": lambda: abs(a - b) / 40, "since": lambda: abs((a - b).days) / 10}.get(name, lambda: a != b)()

    def distance(i, j):
        return np.mean([gap(name, c[i], c[j]) for name, c in PEOPLE.items() if None not in (c[i], c[j])])

    return np.array([[distance(i, j) for j in range(6)] for i in range(6)])


def least_cost(D, k, weights):
    return min(D[:, chosen].min(axis=1) @ weights for chosen in combinations(range(len(D)), k))


@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@estimator_checks.parametrize_with_checks([KMedoids(), KMedoids(3, metric="gower")])
def test_follows_the_estimator_protocol(estimator, check):
    if estimator.metric == "gower" and check.func.__name__ == "check_dtype_object":
        with pytest.raises(TypeError, match="lists or records"):
            estimator.fit(np.array([[{}], [1], [2]], dtype=object))
    else:
        check(estimator)


@pytest.mark.parametrize("metric", [*SCIPY_NAMES, "precomputed"])
@pytest.mark.parametrize("tries_all", [True, False])
def test_tiny_cases_equal_brute_force_for_every_seed(metric, tries_all, monkeypatch):
    if not tries_all:
        monkeypatch.setattr(medoids, "_EXHAUSTIVE_WORK", 0)
    for seed in range(8):
        rng = np.random.default_rng(seed)
        X, weights, k = rng.normal(size=(13, 3)), rng.integers(1, 4, 13), 1 + seed % 4
        D = cdist(X, X, SCIPY_NAMES.get(metric, "chebyshev"))
        rows = D if metric == "precomputed" else X
        model = KMedoids(k, metric=metric, random_state=seed).fit(rows, sample_weight=weights)
        assert model.inertia_ == pytest.approx(least_cost(D, k, weights))
        np.testing.assert_allclose(model.transform(rows), D[:, model.medoid_indices_], atol=1e-12)
        assert model.score(rows, sample_weight=weights) == pytest.approx(-model.inertia_)


@pytest.mark.parametrize("n", [300, 5_000])
def test_row_order_threads_weights_and_offsets_change_nothing(n, monkeypatch):
    monkeypatch.setattr(medoids, "_SEARCH_WORK", 1e6)
    monkeypatch.setattr(medoids, "_ROUND_WORK", 1e6)
    rng = np.random.default_rng(0)
    X, weights, order = oracles.blobs(n, 3, 5), rng.integers(0, 4, n), rng.permutation(n)
    model = KMedoids(5, n_threads=1).fit(X, sample_weight=weights)
    np.testing.assert_array_equal(model.labels_, oracles.nearest(X, model.cluster_centers_))
    np.testing.assert_array_equal(model.sizes_, sorted(np.bincount(model.labels_, weights), reverse=True))
    assert weights[model.medoid_indices_].all()
    repeated = KMedoids(5, n_threads=3).fit(X[order].repeat(weights[order], axis=0))
    np.testing.assert_array_equal(repeated.cluster_centers_, model.cluster_centers_)
    assert repeated.inertia_ == model.inertia_
    np.testing.assert_array_equal(KMedoids(5).fit_predict(X + 1e6, sample_weight=weights), model.labels_)


def test_a_precomputed_matrix_may_be_shuffled():
    X, order = np.random.default_rng(0).random((200, 3)), np.random.default_rng(1).permutation(200)
    model, shuffled = (KMedoids(9, metric="precomputed").fit(cdist(rows, rows)) for rows in (X, X[order]))
    np.testing.assert_array_equal(order[shuffled.medoid_indices_], model.medoid_indices_)
    np.testing.assert_array_equal(model.predict(cdist(X[:7], X)), model.labels_[:7])


def test_many_rows_need_no_square_matrix_and_keep_a_small_far_group(monkeypatch):
    monkeypatch.setattr(medoids, "_SEARCH_WORK", 1e6)
    monkeypatch.setattr(medoids, "_ROUND_WORK", 1e6)
    centers = np.repeat([[0, 0], [10, 0], [5000, 5000]], [30_000, 20_000, 20], axis=0)
    X = centers + np.random.default_rng(0).normal(size=centers.shape)
    model = KMedoids(3, n_threads=2).fit(X[:50])
    assert_peak_below(100e6, lambda: model.fit(X))
    assert model.sizes_.tolist() == [30_000, 20_000, 20]
    assert np.abs(model.cluster_centers_[:2] - [[0, 0], [10, 0]]).max() < 0.04


def test_tied_rows_go_to_the_lower_number():
    X = np.indices((7, 7)).reshape(2, -1).T
    model = KMedoids(6, metric="manhattan").fit(X)
    np.testing.assert_array_equal(model.labels_, cdist(X, model.cluster_centers_, "cityblock").argmin(axis=1))
    assert (np.diff(model.sizes_) <= 0).all()


@pytest.mark.parametrize(
    ("metric", "X"),
    [
        ("euclidean", [[1], [4], [4], [1]]),
        ("cosine", [[1, 0], [0, 2], [0, 7], [3, 0]]),
        ("gower", [["a", 1], ["b", None], ["b", 2], ["a", None]]),
    ],
)
def test_rows_at_no_distance_are_one(metric, X):
    with pytest.warns(ct.FewerClustersWarning, match="only 2 distinct"):
        model = KMedoids(3, metric=metric).fit(X)
    oracles.assert_same_partition(model.labels_, [0, 1, 1, 0])
    assert len(model.medoid_indices_) == 2


@pytest.mark.parametrize(
    ("X", "categorical"),
    [
        (pd.DataFrame(PEOPLE), ["plan"]),
        (pd.DataFrame(PEOPLE).convert_dtypes().astype({"plan": "category", "since": "datetime64[ms]"}), None),
        (pl.DataFrame(PEOPLE), "plan"),
        (pl.DataFrame(PEOPLE).cast({"town": pl.Categorical, "plan": pl.String, "since": pl.Datetime}), None),
        (list(zip(*PEOPLE.values(), strict=True)), np.array([2])),
        (np.array(list(PEOPLE.values()), dtype=object).T, [False, False, True, False, False]),
    ],
)
def test_gower_equals_the_textbook_and_survives_saving(X, categorical, tmp_path):
    model, D = KMedoids(2, metric="gower", categorical=categorical).fit(X), textbook_gower()
    assert model.inertia_ == pytest.approx(least_cost(D, 2, np.ones(6)))
    model.save(tmp_path / "model.json", keep_rare=True)
    opened = ct.load(tmp_path / "model.json")
    for one in (model, opened):
        np.testing.assert_allclose(one.transform(X), D[:, model.medoid_indices_], atol=1e-12)
        np.testing.assert_array_equal(one.predict(X), model.labels_)
    assert opened.cluster_centers_.tolist() == model.cluster_centers_.tolist()
    assert opened.fit(X).inertia_ == model.inertia_


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
def test_a_gower_model_names_no_category_of_few_rows(frame, tmp_path):
    at = np.arange(40)
    cells = {
        "id": [f"person-{row}" for row in at],
        "home": [f"person-{row // 3}'s" for row in at],
        "seller": [f"person-{row % 2}@example.org" for row in at],
        "account": 770_000 + at // 2,
        "plan": ["free"] * 20 + ["full"] * 20,
        "age": at + 100 * (at >= 20),
    }
    model = KMedoids(2, metric="gower", categorical=["account"]).fit(frame(cells))
    model.save(tmp_path / "model.json")
    text, opened = (tmp_path / "model.json").read_text(), ct.load(tmp_path / "model.json")
    assert "person-" not in text
    assert "7700" not in text.partition('"body"')[2]
    assert sorted(opened.cluster_centers_[:, 4]) == ["free", "full"]
    np.testing.assert_array_equal(opened.predict(frame(cells)), model.labels_)
    strangers = frame(cells | {"id": ["new"] * 40, "home": ["new"] * 40, "seller": ["new"] * 40, "account": at})
    np.testing.assert_array_equal(opened.transform(strangers), model.transform(strangers))


@pytest.mark.parametrize(("common", "rare"), [(50, 4), (1_000, 9)])
def test_a_gower_model_that_needs_a_rare_category_is_saved_only_on_request(common, rare, tmp_path):
    model = KMedoids(2, metric="gower").fit([["walk-in"]] * common + [["person-2"]] * rare)
    with pytest.raises(ct.InputError, match="keep_rare=True"):
        model.save(tmp_path / "model.json")
    assert not list(tmp_path.iterdir())


def test_gower_labels_rows_with_unseen_categories_gaps_and_far_numbers():
    model = KMedoids(2, metric="gower").fit([["a", 0], ["a", 0], ["1", 10]])
    new = [["c", 2], ["1", None], ["a", 1000]]
    np.testing.assert_allclose(model.transform(new), [[0.6, 0.9], [1, 0], [0.5, 1]])
    np.testing.assert_allclose(model.transform(np.array([["1", 10]])), [[1, 0]])


@pytest.mark.parametrize("metric", [*SCIPY_NAMES, "precomputed"])
def test_opens_whole(metric, tmp_path):
    X = oracles.blobs(40, 3, 3).astype(np.float32)
    X = pd.DataFrame(cdist(X, X) if metric == "precomputed" else X).rename(columns=str)
    model = KMedoids(3, metric=metric, random_state=4).fit(X)
    model.save(tmp_path / "model.json")
    opened = ct.load(tmp_path / "model.json")
    np.testing.assert_equal(vars(opened) | {"labels_": opened.predict(X)}, vars(model))
    write_model(tmp_path / "model.json", "medoids", model.to_saved() | {"feature_names": ["one"]})
    with pytest.raises(ct.InputError, match="damaged"):
        ct.load(tmp_path / "model.json")


@pytest.mark.parametrize(
    ("options", "X", "message"),
    [
        ({"metric": "l7"}, [[1], [2]], "metric must be one of"),
        ({"categorical": [0]}, [[1], [2]], 'needs metric="gower"'),
        ({}, [[1]], "above the number of rows"),
        ({"metric": "cosine"}, [[1, 1], [0, 0]], "row 1 is all zeros"),
        ({"metric": "precomputed"}, [[0, 1, 2], [1, 0, 2]], "must be square"),
        ({"metric": "precomputed"}, [[1, 0.2], [0.2, 1]], "similarities"),
        ({"metric": "precomputed"}, [[0, -1], [-1, 0]], "Negative"),
        ({"metric": "gower"}, [["a", 1], [None, np.nan]], "row 1 has no value"),
        ({"metric": "gower"}, [[1.5], ["n/a"]], "column 0 should hold numbers, but has the text 'n/a'"),
        ({"metric": "gower"}, pl.DataFrame({"a": [1.0, np.inf]}), "column 'a' holds inf"),
        ({"metric": "gower"}, pl.DataFrame({"a": [[1], [2, 3]]}), "column 'a' holds lists"),
        ({"metric": "gower"}, pd.DataFrame({"a": []}), "no rows"),
        ({"metric": "gower", "categorical": ["b"]}, pd.DataFrame({"a": [1, 2]}), "'b', which is no column"),
    ],
)
def test_bad_input_is_named(options, X, message):
    with pytest.raises(ct.InputError, match=message):
        KMedoids(2, **options).fit(X)
