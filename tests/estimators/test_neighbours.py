"""What the mixture, the density methods, the hierarchy and the choice among methods all promise."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.datasets import make_blobs
from sklearn.utils.estimator_checks import parametrize_with_checks

import centroidal as ct
from centroidal.estimators.density import DBSCAN, HDBSCAN
from centroidal.estimators.hierarchical import Hierarchical
from centroidal.estimators.mixture import GaussianMixture
from centroidal.metrics import adjusted_rand_index

CENTERS = [[0, 0], [14, 0], [0, 14]]
ROWS, TRUTH = make_blobs([60, 150, 100], centers=CENTERS, random_state=0)


@pytest.fixture(params=[GaussianMixture(3), DBSCAN(), HDBSCAN(), Hierarchical(3), ct.AutoClustering(3)], ids=repr)
def model(request):
    return clone(request.param)


@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@parametrize_with_checks([GaussianMixture(), DBSCAN(), HDBSCAN(), Hierarchical(), ct.AutoClustering()])
def test_follows_the_estimator_protocol(estimator, check):
    check(estimator)


def test_numbers_by_falling_size_whatever_the_row_order(model):
    labels = model.fit_predict(ROWS)
    assert model.predict(CENTERS).tolist() == [2, 0, 1]
    assert np.array_equal(model.sizes_, np.bincount(labels[labels >= 0]))
    assert np.array_equal(model.predict(ROWS), labels)
    order = np.random.default_rng(0).permutation(len(ROWS))
    assert np.array_equal(model.fit_predict(ROWS[order]), labels[order])


def test_weights_act_as_repeated_rows(model):
    weights = np.random.default_rng(0).integers(0, 4, len(ROWS))
    repeated = clone(model).fit(ROWS.repeat(weights, axis=0))
    assert np.array_equal(model.fit_predict(ROWS, sample_weight=weights), repeated.predict(ROWS))
    assert np.array_equal(model.sizes_, repeated.sizes_)


@pytest.mark.parametrize(
    ("rows", "truth", "weights"),
    [
        pytest.param(ROWS + 1e9, TRUTH, None, id="offset"),
        pytest.param(ROWS * 1e-9, TRUTH, None, id="tiny"),
        pytest.param(ROWS.astype(np.float32), TRUTH, None, id="float32"),
        pytest.param(ROWS.repeat(12, axis=0), TRUTH.repeat(12), None, id="copied"),
        pytest.param(np.round(ROWS), TRUTH, None, id="rounded"),
        pytest.param(np.array(CENTERS)[TRUTH], TRUTH, None, id="three values"),
        pytest.param(np.pad(ROWS, [(0, 0), (0, 6)], constant_values=0.1), TRUTH, None, id="constant columns"),
        pytest.param(ROWS, TRUTH, np.full(len(ROWS), 1 / len(ROWS)), id="fractions"),
    ],
)
def test_finds_the_groups_in_awkward_forms(model, rows, truth, weights):
    assert adjusted_rand_index(truth, model.fit_predict(rows, sample_weight=weights)) > 0.95


def test_samples_large_inputs_whatever_the_row_order(model, monkeypatch):
    for name in ("methods.sampling._MAX_ROWS", "methods.mixture._MAX_ROWS"):
        monkeypatch.setattr(f"centroidal.{name}", 1_000)
    monkeypatch.setattr("centroidal.estimators.hierarchical.MICRO_CLUSTERS", 200)
    rows, truth = make_blobs([9_000, 6_000, 3_000], centers=CENTERS, random_state=0)
    labels = model.fit_predict(rows)
    assert adjusted_rand_index(truth, labels) > 0.97
    assert np.array_equal(model.predict(rows), labels)
    assert np.array_equal(model.fit_predict(rows[::-1]), labels[::-1])


def test_opens_whole_and_predicts_the_same(model, tmp_path):
    model.fit(pd.DataFrame(ROWS, columns=["a", "b"])).save(tmp_path / "model.json")
    opened = ct.load(tmp_path / "model.json")
    new = pd.DataFrame(np.random.default_rng(0).uniform(-5, 20, (500, 2)), columns=["a", "b"])
    assert np.array_equal(opened.predict(new), model.predict(new))
    for name in vars(model).keys() - {"labels_", "row_leaves_"}:
        assert np.array_equal(getattr(opened, name), getattr(model, name)), name
    with pytest.raises(ct.InputError, match="feature names"):
        opened.predict(new[["b", "a"]])


@pytest.mark.parametrize(
    ("model", "cause"),
    [
        (DBSCAN(-1), "eps"),
        (DBSCAN(min_samples=0), "min_samples"),
        (HDBSCAN(1), "min_cluster_size"),
        (GaussianMixture(covariance_type="round"), "covariance_type"),
        (GaussianMixture(tol=-1), "tol"),
        (Hierarchical(linkage="near"), "linkage"),
        (Hierarchical(distance_threshold=np.nan), "height"),
    ],
)
def test_names_a_bad_option(model, cause):
    with pytest.raises(ct.InputError, match=cause):
        model.fit(ROWS)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (DBSCAN(1.0), (50_001, 6)),
        (DBSCAN(1.0, min_samples=20_000), (20_000, 2)),
        (GaussianMixture(5), (10, 1_000)),
        (Hierarchical(501), (4_001, 2)),
    ],
)
def test_refuses_past_its_limits(model, shape):
    with pytest.raises(ct.InputError, match=r"limit|at most"):
        model.fit(np.random.default_rng(0).random(shape))
