"""`auto`: what it chooses, and that each kind of result works as any method's does."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import load_iris, load_wine, make_blobs, make_circles, make_moons
from sklearn.metrics import adjusted_rand_score

import centroidal as ct
from centroidal.estimators.storage import read_model, write_model

RNG = np.random.default_rng(0)
ROUND = make_blobs([200, 120, 60], centers=[[0, 0], [8, 0], [0, 8]], random_state=0)
RINGS = make_circles(500, noise=0.04, factor=0.5, random_state=0)
STRIPES = make_blobs(450, centers=[[0, -7], [0, 0], [0, 7]], random_state=0)
STRIPES = STRIPES[0] @ [[6, 5], [-0.5, 0.6]], STRIPES[1]
# Size varies far more than the shape that parts the groups.
SIZED = make_blobs(300, centers=[[0, 0, 0, 0], [0, 14, 0, 0]], random_state=0)
SIZED = SIZED[0] + RNG.normal(scale=9, size=(300, 1)), SIZED[1]
CASES = {"kmeans": ROUND, "mixture": load_iris(return_X_y=True), "graph": RINGS, "metric": SIZED}
each_case = pytest.mark.parametrize("name", CASES)


def count(truth):
    return len(np.unique(truth))


def frame(X):
    return pl.DataFrame(X, schema=[f"x{at}" for at in range(X.shape[1])], orient="row")


def with_flags(X, n_flags):
    return frame(X).with_columns(**{f"flag{at}": RNG.choice(["yes", "no"], len(X)) for at in range(n_flags)})


@each_case
def test_chooses_the_method_that_suits_the_shape(name):
    X, truth = CASES[name]
    model = ct.AutoClustering(count(truth)).fit(X)
    assert model.method_ == name
    assert adjusted_rand_score(truth, model.labels_) > 0.88


@each_case
def test_repeats_and_ignores_row_order_threads_and_the_form_of_weights(name):
    X, truth = CASES[name]
    weights, order = RNG.integers(1, 4, len(X)), RNG.permutation(len(X))
    labels = ct.AutoClustering(count(truth), n_threads=1).fit_predict(X, sample_weight=weights)
    shuffled = ct.AutoClustering(count(truth)).fit(X[order].repeat(weights[order], axis=0))
    assert np.array_equal(shuffled.predict(X), labels)
    assert np.all(np.diff(shuffled.sizes_) <= 0)


@each_case
def test_a_saved_table_model_gives_its_rows_their_labels_and_says_what_it_chose(name, tmp_path):
    X, truth = CASES[name]
    table = frame(X).with_columns(pl.when(pl.int_range(len(X)) != 7).then("x0").alias("x0"))
    found = ct.segment(table, count(truth), method="auto", scale="none")
    method = found.summary["method"]
    assert (method["name"], method["rows_held"]) == ("auto", 0)
    assert (method["chosen"] == "kmeans") == (name == "kmeans")
    found.save(tmp_path / "model.json")
    opened = ct.load(tmp_path / "model.json")
    with pytest.warns(ct.TableWarning, match="Imputed 1"):
        assert np.array_equal(opened.predict(table), found.labels)
    assert np.array_equal(ct.segment(table, like=opened).labels, found.labels)
    opened.report(tmp_path / "report.html")
    assert method["reason"] in (tmp_path / "report.html").read_text("utf-8")


def test_where_k_means_stands_the_model_is_that_of_k_means(tmp_path):
    for method in ("auto", "kmeans"):
        ct.segment(frame(ROUND[0]), method=method).save(tmp_path / method)
    auto, plain = (json.loads((tmp_path / method).read_text())["body"] for method in ("auto", "kmeans"))
    for body in (auto, plain):
        del body["summary"]["method"]
    assert auto == plain


def test_compare_suggests_it_only_where_it_chose_against_k_means():
    suggested = [
        ct.compare(frame(CASES[name][0]), 3, methods=["auto"]).summary["suggested"] for name in ("mixture", "kmeans")
    ]
    assert suggested == ["auto", "kmeans"]


def test_no_prototype_is_a_row():
    model = ct.AutoClustering(2).fit(RINGS[0])
    places = model.means_ @ np.linalg.inv(model.axes_) + model.origin_
    assert len(places) <= len(RINGS[0]) / 3
    assert np.abs(places[:, None] - RINGS[0]).max(axis=2).min() > 1e-6


@pytest.mark.parametrize(("X", "truth"), [RINGS, STRIPES, make_moons(400, noise=0.05, random_state=0)])
def test_without_k_gaps_set_the_number(X, truth):
    assert adjusted_rand_score(truth, ct.segment(frame(X), method="auto").labels) > 0.95


@pytest.mark.parametrize("n_flags", [1, 4])
def test_irrelevant_categories_neither_hide_a_shape_nor_make_one(n_flags):
    assert adjusted_rand_score(RINGS[1], ct.segment(with_flags(RINGS[0], n_flags), 2, method="auto").labels) > 0.95
    cloud = with_flags(RNG.normal(size=(500, 3)), n_flags)
    assert ct.segment(cloud, 4, method="auto").summary["method"]["chosen"] == "kmeans"


def test_a_wild_row_does_not_take_a_cluster():
    X, truth = make_blobs(200, centers=[[0, 0], [3, 3]], random_state=0)
    X = np.column_stack([X, X + RNG.normal(scale=0.1, size=X.shape)])
    X[0] = [3, -3, -3, 3]
    assert adjusted_rand_score(truth, ct.AutoClustering(2).fit_predict(X)) > 0.8


def test_does_no_harm_where_k_means_does_well():
    X, truth = load_wine(return_X_y=True)
    assert adjusted_rand_score(truth, ct.segment(frame(X), 3, method="auto").labels) > 0.85


def test_a_sample_decides_for_many_rows_and_keeps_a_rare_far_group():
    X, truth = make_blobs([20_000, 20_000, 12], centers=[[0, 0], [0, 8], [0, 900]], random_state=0)
    X = X @ [[6, 5], [-0.5, 0.6]]
    labels = ct.AutoClustering(3).fit_predict(X)
    assert adjusted_rand_score(truth, labels) > 0.99
    assert np.array_equal(labels == 2, truth == 2)


def test_rows_wider_than_they_are_many():
    X, truth = make_blobs(60, 300, centers=3, random_state=0)
    assert adjusted_rand_score(truth, ct.AutoClustering(3).fit_predict(X)) == 1


@pytest.mark.parametrize(
    "spoil",
    [
        lambda fitted: fitted["owners_"].update(values=[0, 1, 7]),
        lambda fitted: fitted["axes_"].update(shape=[2, 8]),
        lambda fitted: fitted.update(covariances_=None),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(spoil, tmp_path):
    ct.AutoClustering(3).fit(CASES["mixture"][0]).save(path := tmp_path / "model.json")
    kind, body = read_model(path)
    spoil(body["fitted"])
    write_model(path, kind, body)
    with pytest.raises(ct.InputError, match="damaged"):
        ct.load(path)
