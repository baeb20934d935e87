import numpy as np
import oracles
import pytest
import sklearn.cluster
from scipy import sparse

import centroidal as ct
from centroidal import MiniBatchKMeans

ROWS = oracles.blobs(6_000, 4, 5)


def streamed(model, X, size):
    for start in range(0, len(X), size):
        model.partial_fit(X[start : start + size])
    return model


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_steps_from_given_centres_equal_those_of_scikit_learn(form):
    options = {"n_clusters": 5, "init": ROWS[:5], "reassignment_ratio": 0}
    ours, theirs = MiniBatchKMeans(**options), sklearn.cluster.MiniBatchKMeans(**options)
    for batch in np.split(ROWS, 12):
        for model in (ours, theirs):
            model.partial_fit(form(batch), sample_weight=np.abs(batch[:, 0]))
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_)
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert (ours.inertia_, ours.n_steps_) == pytest.approx((theirs.inertia_, 12))


@pytest.mark.parametrize("options", [{}, {"batch_size": 4}, {"init": "random"}, {"init": np.zeros((20, 2))}], ids=str)
def test_there_are_always_k_clusters(options):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 2)).repeat(rng.geometric(0.01, size=30), axis=0)
    assert len(np.unique(MiniBatchKMeans(20, **options).fit_predict(X))) == 20


@pytest.mark.parametrize("place", [0, 10_000, 20_000])
def test_a_stream_keeps_a_rare_group_wherever_it_comes(place):
    rng = np.random.default_rng(0)
    common = rng.normal(size=(20_000, 2)) + np.tile([[0, 0], [10, 0]], (10_000, 1))
    X = np.insert(common, place, rng.normal(size=(20, 2)) + 500, axis=0)
    model = streamed(MiniBatchKMeans(3), X, 500)
    np.testing.assert_allclose(np.sort(model.cluster_centers_[:, 0]), [0, 10, 500], atol=1)
    np.testing.assert_allclose(np.sort(model.sizes_), [20, 10_000, 10_000], atol=2)


def test_a_stream_sorted_by_group_ends_with_a_centre_for_each():
    groups = np.arange(8).repeat(500)
    X = np.random.default_rng(0).normal(size=(4_000, 8)) + 20 * np.eye(8)[groups]
    oracles.assert_same_partition(streamed(MiniBatchKMeans(8), X, 200).predict(X), groups)


def test_a_stream_that_starts_with_copies_of_one_row_reaches_k_clusters():
    model = MiniBatchKMeans(5, reassignment_ratio=0).partial_fit(np.zeros((10, 4)))
    assert model.transform(ROWS).shape == (len(ROWS), 5)
    assert len(np.unique(model.partial_fit(ROWS).predict(ROWS))) == 5


def test_small_steps_are_not_lost_to_float32():
    model = MiniBatchKMeans(1).partial_fit(np.float32([[1000]]), sample_weight=[1e5])
    streamed(model, np.full((200, 1), 1001, np.float32), 1)
    assert model.cluster_centers_[0, 0] == np.float32(1000 + 200 / 100_200)


@pytest.mark.parametrize("begin", ["fit", "partial_fit"])
def test_an_opened_model_goes_on_as_the_saved_one_would(begin, tmp_path):
    X = ROWS.astype(np.float32)
    model = getattr(MiniBatchKMeans(5), begin)(X[:2_000])
    model.save(tmp_path / "model.json")
    opened = streamed(ct.load(tmp_path / "model.json"), X[2_000:], 500)
    assert opened.to_saved() == streamed(model, X[2_000:], 500).to_saved()
    assert opened.sizes_.sum() == len(X)


def test_a_bad_batch_changes_nothing():
    model = MiniBatchKMeans(5).partial_fit(ROWS)
    before = model.to_saved()
    for batch in (ROWS[:, :2], ROWS * np.nan, ROWS[:0]):
        with pytest.raises(ct.InputError):
            model.partial_fit(batch)
    assert model.to_saved() == before


def test_each_option_to_stop_acts():
    endless = {"n_clusters": 5, "max_iter": 3, "batch_size": 200, "max_no_improvement": None}
    model = MiniBatchKMeans(**endless).fit(ROWS)
    assert (model.n_steps_, model.n_iter_) == (90, 3)
    assert MiniBatchKMeans(**endless, tol=1e-2).fit(ROWS).n_steps_ < 90
    assert MiniBatchKMeans(**endless | {"max_no_improvement": 2}).fit(ROWS).n_steps_ < 90


@pytest.mark.parametrize("options", [{}, {"init_size": 100}, {"n_init": 3, "init": "random"}], ids=str)
def test_the_inertia_is_near_that_of_full_passes(options):
    assert MiniBatchKMeans(5, **options).fit(ROWS).inertia_ < 1.02 * ct.kmeans(ROWS, 5).inertia


def test_without_labels_the_inertia_is_an_estimate():
    model = MiniBatchKMeans(5).fit(ROWS).set_params(compute_labels=False)
    labels = model.fit_predict(ROWS)
    assert not hasattr(model, "labels_")
    assert model.inertia_ == pytest.approx(oracles.inertia(ROWS, model.cluster_centers_, labels), rel=0.05)
    np.testing.assert_allclose(model.sizes_, np.bincount(labels), rtol=0.15)
