"""What the bisecting, mini-batch and trimmed classes share: the protocol, the rules of a result, and model files."""

from functools import partial

import numpy as np
import oracles
import pandas as pd
import pytest
import sklearn.cluster
from allocations import assert_peak_below
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import sparse
from sklearn.utils import estimator_checks

import centroidal as ct
from centroidal import BisectingKMeans, MiniBatchKMeans, TrimmedKMeans, progress
from centroidal.estimators.storage import read_model, write_model

MAKERS = {
    "bisecting": BisectingKMeans,
    "refined": partial(BisectingKMeans, refine=True),
    "minibatch": MiniBatchKMeans,
    "trimmed": TrimmedKMeans,
}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
ROWS = oracles.blobs(400, 3, 6)


def assert_consistent(model, X, weights=None):
    labels, centers = model.labels_, model.cluster_centers_
    kept, weights = labels >= 0, np.ones(len(X)) if weights is None else weights
    np.testing.assert_array_equal(model.predict(X), labels)
    if getattr(model, "refined_", True):
        np.testing.assert_array_equal(labels[kept], oracles.nearest(X, centers)[kept])
    inertia = oracles.inertia(X[kept], centers, labels[kept], weights[kept])
    assert model.inertia_ == pytest.approx(inertia, rel=1e-9, abs=1e-20)
    np.testing.assert_allclose(model.sizes_, np.bincount(labels[kept], weights[kept], len(centers)), rtol=1e-12)
    assert model.sizes_.min() > 0
    assert np.all(np.diff(model.sizes_) <= 0)
    assert centers.dtype == X.dtype


@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@estimator_checks.parametrize_with_checks([BisectingKMeans(), MiniBatchKMeans(), TrimmedKMeans()])
def test_follows_the_estimator_protocol(estimator, check):
    check(estimator)


@pytest.mark.parametrize("ours", [BisectingKMeans, MiniBatchKMeans])
def test_takes_the_arguments_and_has_the_attributes_of_scikit_learn(ours):
    theirs = getattr(sklearn.cluster, ours.__name__)(3, random_state=0).fit(ROWS)
    model = ours(**theirs.get_params()).fit(ROWS)
    assert {name for name in vars(theirs) if not name.startswith("_")} <= vars(model).keys()
    assert model.inertia_ <= theirs.inertia_ * 1.01


@each_maker
def test_results_belong_together_and_ignore_threads_and_row_order(make, problem):
    X, k = problem
    X = X[:40_000]
    model = make(k, n_threads=1).fit(X)
    assert_consistent(model, X)
    threaded = make(k, n_threads=3).fit(X)
    for name in ("cluster_centers_", "labels_", "inertia_"):
        np.testing.assert_array_equal(getattr(threaded, name), getattr(model, name))
    order = np.random.default_rng(0).permutation(len(X))
    np.testing.assert_array_equal(make(k).fit(X[order]).labels_, model.labels_[order])


@each_maker
@pytest.mark.parametrize("n", [300, 30_000])
def test_weights_act_as_repeated_rows(make, n):
    X, weights = oracles.blobs(n, 3, 5), np.random.default_rng(0).integers(4, size=n)
    X[weights == 0] += 50
    weighted, repeated = make(5).fit(X, sample_weight=weights), make(5).fit(X.repeat(weights, axis=0))
    assert_consistent(weighted, X, weights)
    np.testing.assert_array_equal(weighted.cluster_centers_, repeated.cluster_centers_)
    np.testing.assert_array_equal(weighted.labels_.repeat(weights), repeated.labels_)


@each_maker
@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@settings(max_examples=40)
@given(
    cells=arrays(
        np.int8, st.tuples(st.integers(6, 30), st.integers(1, 3)), elements=st.integers(0, 3), fill=st.nothing()
    ),
    k=st.integers(1, 6),
    scale=st.sampled_from([1e-30, 1.0, 1e30]),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_ties_copies_and_scales_do_no_harm(make, cells, k, scale, dtype):
    X = (cells * scale).astype(dtype)
    model = make(k).fit(X)
    assert_consistent(model, X)
    assert len(model.cluster_centers_) == min(k, len(np.unique(X[model.labels_ >= 0], axis=0)))


@each_maker
def test_float32_coordinates_far_from_the_origin_are_parted(make):
    places = np.array([[40.75, -73.99], [40.76, -73.98], [40.74, -73.975]]).repeat(200, axis=0)
    X = (places + np.random.default_rng(0).normal(size=places.shape) * 0.001).astype(np.float32)
    model = make(3).fit(X)
    assert_consistent(model, X)
    kept = model.labels_ >= 0
    oracles.assert_same_partition(model.labels_[kept], np.arange(600)[kept] // 200)
    np.testing.assert_array_equal(model.predict(X.astype(np.float64)), model.labels_)


@pytest.mark.parametrize("make", [BisectingKMeans, MiniBatchKMeans, partial(TrimmedKMeans, trim=0.0005)])
@pytest.mark.parametrize("seed", range(4))
def test_a_small_far_group_is_found(make, seed):
    sizes = [10_000, 10_000, 20]
    X = np.repeat([[0, 0], [10, 0], [500, 500]], sizes, axis=0) + np.random.default_rng(seed).normal(size=(20_020, 2))
    centers = make(3, random_state=seed).fit(X).cluster_centers_
    np.testing.assert_allclose(centers[centers[:, 0].argsort()], [[0, 0], [10, 0], [500, 500]], atol=1)


@each_maker
def test_fewer_distinct_rows_than_k_are_the_clusters(make):
    with pytest.warns(ct.FewerClustersWarning, match="only 3 distinct"):
        model = make(5).fit(np.repeat([[1.0], [4], [9]], 4, axis=0))
    assert model.cluster_centers_.ravel().tolist() == [1, 4, 9]


@each_maker
def test_a_saved_model_opens_whole(make, tmp_path):
    frame = pd.DataFrame(ROWS.astype(np.float32), columns=["a", "b", "c"])
    model = make(4, random_state=3).fit(frame)
    model.save(tmp_path / "model.json")
    opened = ct.load(tmp_path / "model.json")
    assert type(opened) is type(model)
    assert vars(model).keys() - vars(opened).keys() == {"labels_"}
    assert opened.to_saved() == model.to_saved()
    np.testing.assert_array_equal(opened.predict(frame), model.labels_)


@pytest.mark.parametrize(
    ("make", "spoil"),
    [
        (BisectingKMeans, lambda body: body["tree"]["splits"].update(values=[0, 9, 1])),
        (BisectingKMeans, lambda body: body["tree"]["splits"].update(values=[0, 1, 1])),
        (BisectingKMeans, lambda body: body["tree"]["pivots"].update(shape=[3, 7])),
        (MiniBatchKMeans, lambda body: body["means"].update(shape=[3, 4])),
        (TrimmedKMeans, lambda body: body["fitted"].update(cutoff_=-1)),
        (TrimmedKMeans, lambda body: body["fitted"].pop("cutoff_")),
    ],
)
def test_a_file_whose_parts_disagree_is_refused(make, spoil, tmp_path):
    path = tmp_path / "model.json"
    make(4).fit(ROWS).save(path)
    kind, body = read_model(path)
    spoil(body)
    write_model(path, kind, body)
    with pytest.raises(ct.InputError, match="damaged"):
        ct.load(path)


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [
        (BisectingKMeans, "bisecting_strategy", "widest"),
        (BisectingKMeans, "init", ROWS[:8]),
        (BisectingKMeans, "n_init", 0),
        (MiniBatchKMeans, "batch_size", 0),
        (MiniBatchKMeans, "reassignment_ratio", -1),
        (MiniBatchKMeans, "n_init", "many"),
        (MiniBatchKMeans, "tol", np.nan),
        (TrimmedKMeans, "trim", 5),
        (TrimmedKMeans, "trim", "5%"),
        (TrimmedKMeans, "init", "random"),
        (TrimmedKMeans, "init", None),
    ],
)
def test_a_bad_option_is_named(make, name, value):
    with pytest.raises(ct.InputError, match=name):
        make(**{name: value}).fit(ROWS)


@each_maker
def test_an_interrupted_fit_leaves_the_earlier_model(make):
    def interrupt(_):
        raise KeyboardInterrupt

    model = make(4).fit(ROWS)
    before = model.to_saved()
    with progress.watch(interrupt), pytest.raises(KeyboardInterrupt):
        model.fit(ROWS[:, :2])
    assert model.to_saved() == before


@each_maker
def test_a_fit_makes_no_copy_of_the_rows(make):
    X = np.random.default_rng(0).random((400_000, 24))
    X[::2] += 1
    assert_peak_below(X.nbytes / 2 + 64 * len(X), lambda: make(2, n_threads=2).fit(X))


@pytest.mark.parametrize("name", ["bisecting", "refined", "minibatch"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_sparse_rows_are_clustered_as_well_as_dense_ones(name, dtype):
    rng = np.random.default_rng(0)
    X = (oracles.blobs(9_000, 40, 6) * (rng.random((9_000, 40)) < 0.3)).astype(dtype)
    weights = rng.integers(30, size=len(X))
    model = MAKERS[name](6).fit(sparse.csr_array(X), sample_weight=weights)
    assert_consistent(model, X, weights)
    np.testing.assert_array_equal(model.predict(sparse.coo_matrix(X)), model.labels_)
    assert model.score(sparse.csr_array(X), sample_weight=weights) == pytest.approx(-model.inertia_)
    assert model.inertia_ == pytest.approx(MAKERS[name](6).fit(X, sample_weight=weights).inertia_, rel=0.01)


def test_trimming_refuses_sparse_rows():
    with pytest.raises(ct.InputError, match="toarray"):
        TrimmedKMeans().fit(sparse.csr_array(ROWS))
