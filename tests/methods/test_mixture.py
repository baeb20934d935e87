from importlib.resources import files

import numpy as np
import polars as pl
import pytest
import sklearn.mixture
from scipy.stats import multivariate_normal
from sklearn.datasets import make_blobs

from centroidal.estimators.mixture import GaussianMixture
from centroidal.methods.mixture import COVARIANCE_TYPES
from centroidal.metrics import matched_accuracy

ROWS = make_blobs([300, 200], centers=[[0, 0], [5, 3]], random_state=0)[0] @ [[1, 0.5], [0, 2]]


def test_matches_329_or_330_penguins():
    table = pl.read_csv(files("centroidal.cli") / "data" / "penguins.csv", null_values="NA")
    table = table.drop_nulls("bill_length_mm")
    X = table.select("bill_length_mm", "bill_depth_mm").to_numpy()
    labels = GaussianMixture(3).fit_predict((X - X.mean(axis=0)) / X.std(axis=0))
    assert round(len(X) * matched_accuracy(table["species"].to_numpy(), labels)) in (329, 330)


@pytest.mark.parametrize("weight", [1, 0.3])
@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_converges_where_scikit_learn_does(kind, weight):
    options = {"covariance_type": kind, "tol": 1e-10, "max_iter": 1_000, "random_state": 0}
    ours = GaussianMixture(2, **options).fit(ROWS, sample_weight=np.full(len(ROWS), weight))
    theirs = sklearn.mixture.GaussianMixture(2, **options).fit(ROWS)
    np.testing.assert_allclose(ours.score_samples(ROWS), theirs.score_samples(ROWS), atol=1e-3)


@pytest.mark.parametrize("kind", COVARIANCE_TYPES)
def test_many_clusters_take_the_same_steps_by_moments_as_by_differences(kind, monkeypatch):
    model, weights = GaussianMixture(7, covariance_type=kind, max_iter=15), np.arange(len(ROWS)) % 3
    by_moments = model.fit(ROWS, sample_weight=weights).score_samples(ROWS)
    monkeypatch.setattr("centroidal.methods.mixture._MAX_ROUNDING", 0)
    np.testing.assert_allclose(model.fit(ROWS, sample_weight=weights).score_samples(ROWS), by_moments, rtol=1e-8)


def test_probabilities_follow_bayes_rule():
    model = GaussianMixture(2).fit(ROWS)
    parts = zip(model.weights_, model.means_, model.covariances_, strict=True)
    joint = np.column_stack([weight * multivariate_normal(mean, spread).pdf(ROWS) for weight, mean, spread in parts])
    np.testing.assert_allclose(model.predict_proba(ROWS), joint / joint.sum(axis=1, keepdims=True))
    assert np.array_equal(model.labels_, joint.argmax(axis=1))


def test_follows_long_parallel_groups_that_k_means_cuts_across():
    X, truth = make_blobs(600, centers=[[0, -7], [0, 0], [0, 7]], random_state=0)
    assert matched_accuracy(truth, GaussianMixture(3).fit_predict(X @ [[6, 5], [-0.5, 0.6]])) > 0.99


def parallel_groups(seed, d=2, k=3, is_even=False, is_tilted=True):
    rng = np.random.default_rng(seed)
    X, truth = rng.normal(size=(600, d)), rng.integers(k, size=600)
    X[:, 0] = rng.uniform(-60, 60, 600) if is_even else 25 * X[:, 0]
    X[:, 1] += 8 * truth
    return (X @ np.linalg.qr(rng.normal(size=(d, d)))[0] if is_tilted else X), truth


@pytest.mark.parametrize(
    ("kind", "shape"),
    [("full", {}), ("full", {"d": 5}), ("full", {"k": 4}), ("tied", {"is_even": True}), ("diag", {"is_tilted": False})],
)
def test_finds_parallel_groups_eight_deviations_apart(kind, shape):
    model, draws = GaussianMixture(shape.get("k", 3), covariance_type=kind), range(100, 108)
    matches = [
        matched_accuracy(truth, model.fit_predict(X)) for X, truth in (parallel_groups(s, **shape) for s in draws)
    ]
    assert sum(match > 0.99 for match in matches) >= 7


def test_a_plateau_is_not_taken_for_convergence(monkeypatch):
    monkeypatch.setattr("centroidal.methods.mixture._MAX_WHITENED_COLUMNS", 0)  # so that it starts across them
    X, truth = parallel_groups(0)
    theirs = sklearn.mixture.GaussianMixture(3, random_state=0).fit(X)
    assert theirs.converged_
    assert matched_accuracy(truth, theirs.predict(X)) < 0.6
    assert not GaussianMixture(3, max_iter=theirs.n_iter_ + 5).fit(X).converged_


def test_a_column_of_few_values_does_not_take_over_a_further_start():
    X, truth = make_blobs(400, centers=[[0, 0], [4, 4]], random_state=0)
    X = np.column_stack([X, np.arange(400) % 2])
    assert matched_accuracy(truth, GaussianMixture(2).fit_predict(X)) > 0.97


def test_a_sample_keeps_a_small_far_group(monkeypatch):
    monkeypatch.setattr("centroidal.methods.mixture._MAX_ROWS", 500)
    X, _ = make_blobs([5_000, 5_000, 10], centers=[[0, 0], [15, 0], [500, 500]], random_state=0)
    model = GaussianMixture(3).fit(X)
    assert model.sizes_.tolist() == [5_000, 5_000, 10]
    assert model.weights_[2] == pytest.approx(10 / len(X))
