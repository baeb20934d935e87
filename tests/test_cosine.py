"""Spherical k-means."""

import numpy as np
import oracles
import pytest
from scipy import sparse
from scipy.sparse import csr_array
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.metrics import adjusted_rand_score

import centroidal as ct

forms = pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])


def unit(X):
    X = np.asarray(X, np.float64)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def test_passes_are_the_textbook_ones(algorithm):
    X, weights = oracles.blobs(6000, 60, 40), np.random.default_rng(0).random(6000)
    centers, history = unit(X[:40]), []
    for _ in range(6):
        labels = (unit(X) @ centers.T).argmax(axis=1)
        centers = unit(oracles.means(unit(X), labels, weights))
        history.append(weights @ (1 - (unit(X) * centers[labels]).sum(axis=1)))
    result = ct.kmeans(X, 40, metric="cosine", init=X[:40], sample_weight=weights, max_iter=6, algorithm=algorithm)
    np.testing.assert_allclose(result.centers, centers, atol=1e-12)
    assert result.history == pytest.approx(history)


def test_labels_centers_and_inertia_belong_together_on_any_threads(problem):
    X, k = problem
    model = ct.KMeans(k, metric="cosine", max_iter=5, effort="quick", n_threads=1).fit(X)
    table = cdist(X, model.cluster_centers_, "cosine")
    own = table[np.arange(len(X)), model.labels_]
    np.testing.assert_allclose(own, table.min(axis=1), atol=1e-7)
    np.testing.assert_allclose(model.transform(X), table, atol=1e-5)
    np.testing.assert_allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1, rtol=1e-6)
    np.testing.assert_array_equal(model.predict(X), model.labels_)
    assert -model.score(X) == pytest.approx(model.inertia_) == pytest.approx(own.sum(), rel=1e-5)
    other = ct.kmeans(X, k, metric="cosine", max_iter=5, effort="quick", n_threads=3)
    np.testing.assert_array_equal(other.centers, model.cluster_centers_)


def test_length_does_not_matter(effort):
    X = oracles.blobs(300, 5, 4)
    stretched = X * 10.0 ** np.random.default_rng(0).uniform(-200, 90, (300, 1))
    result, expected = (ct.kmeans(rows, 4, metric="cosine", effort=effort) for rows in (stretched, X))
    np.testing.assert_array_equal(result.labels, expected.labels)


@forms
def test_rows_of_zeros_move_no_center_and_cost_one_each(form):
    X = oracles.blobs(200, 4, 3)
    padded = form(np.vstack([np.zeros((500, 4)), X]))
    model, expected = ct.KMeans(3, metric="cosine").fit(padded), ct.kmeans(X, 3, metric="cosine")
    np.testing.assert_allclose(model.cluster_centers_, expected.centers)
    assert model.labels_.tolist() == model.predict(padded).tolist() == [0] * 500 + expected.labels.tolist()
    assert model.sizes_.tolist() == np.bincount(model.labels_).tolist()
    assert model.inertia_ == pytest.approx(expected.inertia + 500) == -model.score(padded)
    assert model.transform(padded)[0].tolist() == [1, 1, 1]


@forms
def test_multiples_of_a_row_are_one_row(form):
    with pytest.warns(ct.FewerClustersWarning, match="only 2 distinct"):
        result = ct.kmeans(form([[1.0, 3], [3, 9], [7, 21], [-2, 0]]), 3, metric="cosine")
    assert (result.labels.tolist(), result.inertia) == ([0, 0, 0, 1], 0)


@forms
def test_rows_that_cancel_keep_a_unit_center(form):
    result = ct.kmeans(form([[1.0, 2], [-1, -2]]), 1, metric="cosine")
    assert (np.linalg.norm(result.centers), result.inertia) == pytest.approx((1, 2))


def test_one_column_is_parted_by_sign():
    assert ct.kmeans([[1], [900], [-2]], 2, metric="cosine").labels.tolist() == [0, 0, 1]


def test_given_centers_may_have_any_length():
    assert ct.KMeans.from_centers([[100, 0], [0, 1]], metric="cosine").predict([[1, 0.9]]).tolist() == [0]


@pytest.mark.parametrize(
    ("X", "options", "message"),
    [
        ([[0, 0], [0, 0]], {}, "Every row of X is all zeros"),
        ([[0, 1], [1, 0]], {"init": [[0, 0]]}, "Row 0 of init is all zeros"),
        ([[0, 1], [1, 0]], {"missing": "ignore"}, "does not go with"),
        ([[0, 1], [1, np.nan]], {}, "row 1, column 1 is NaN"),
        ([[0, 1], [1, 0]], {"metric": "manhattan"}, "metric must be one of"),
    ],
)
def test_refusals_name_the_cause(X, options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.kmeans(X, 1, **{"metric": "cosine", **options})


def three_directions(n=900):
    """Rows of very unlike lengths, which Euclidean k-means would group by those."""
    rng = np.random.default_rng(5)
    groups = rng.integers(3, size=n)
    return (np.eye(6)[groups] + 0.15 * rng.random((n, 6))) * 10 ** rng.uniform(-1, 2, (n, 1)), groups


def cosine_costs(X, centers, labels):
    return 1 - (X * centers[labels]).sum(axis=1) / np.linalg.norm(X, axis=1).clip(1e-300)


OTHER_FITS = [ct.MiniBatchKMeans(3, batch_size=100), ct.BisectingKMeans(3), ct.BisectingKMeans(3, refine=True)]


@pytest.mark.parametrize("stored", [np.asarray, csr_array])
@pytest.mark.parametrize("estimator", OTHER_FITS, ids=str)
def test_other_fits_cluster_directions(estimator, stored, tmp_path):
    X, groups = three_directions()
    X[:2], weights = 0, np.arange(len(X)) % 3 + 1.0
    model = clone(estimator).set_params(metric="cosine").fit(stored(X), sample_weight=weights)
    assert adjusted_rand_score(model.labels_[2:], groups[2:]) == 1
    assert not model.labels_[:2].any()
    assert np.allclose(np.linalg.norm(model.cluster_centers_, axis=1), 1)
    assert np.allclose(model.sizes_, np.bincount(model.labels_, weights))
    assert model.inertia_ == pytest.approx(cosine_costs(X, model.cluster_centers_, model.labels_) @ weights)
    model.set_params(metric="euclidean").save(tmp_path / "model.json")
    loaded = ct.load(tmp_path / "model.json")
    assert np.array_equal(loaded.predict(stored(X * 7)), model.labels_)
    assert loaded.score(stored(X), sample_weight=weights) == pytest.approx(-model.inertia_)
    if hasattr(model, "cut"):
        two = model.cut(2)
        assert two.inertia_ == pytest.approx(cosine_costs(X, two.cluster_centers_, two.labels_) @ weights)
        assert loaded.cut(2).inertia_ == two.inertia_


def test_a_stream_of_batches_follows_the_mean_direction(tmp_path):
    X, groups = three_directions()
    model = ct.MiniBatchKMeans(3, metric="cosine").partial_fit(X[:300])
    model.save(tmp_path / "model.json")
    model = ct.load(tmp_path / "model.json").partial_fit(X[300:600].astype(np.float32)).partial_fit(X[600:])
    labels, units = model.predict(X), X / np.linalg.norm(X, axis=1)[:, None]
    assert adjusted_rand_score(labels, groups) == 1
    sums = np.array([units[labels == j].sum(axis=0) for j in range(3)])
    assert np.allclose(model.cluster_centers_, sums / np.linalg.norm(sums, axis=1)[:, None])
    assert model.inertia_ == pytest.approx(cosine_costs(X[600:], model.cluster_centers_, model.labels_).sum())


@pytest.mark.parametrize("kind", [ct.MiniBatchKMeans, ct.BisectingKMeans])
def test_rows_that_cancel_leave_a_direction(kind):
    model = kind(1, metric="cosine").fit([[1.0, 0], [-2, 0]])
    assert np.abs(model.cluster_centers_).tolist() == [[1, 0]]
    assert model.inertia_ == pytest.approx(2)


@pytest.mark.parametrize("more", [{"method": "minibatch"}, {"method": "bisecting"}, {"memory": "1MB"}], ids=str)
def test_a_file_is_segmented_by_direction(more, tmp_path):
    X, groups = three_directions(30_000 if "memory" in more else 900)
    np.save(tmp_path / "rows.npy", X)
    result = ct.segment(tmp_path / "rows.npy", 3, metric="cosine", **more)
    assert adjusted_rand_score(result.labels, groups) == 1
    centers = result.model.clusters.centers
    lengths = np.linalg.norm(centers, axis=1)
    assert np.allclose(lengths, np.bincount(result.labels, np.linalg.norm(X, axis=1)) / np.bincount(result.labels))
    costs = cosine_costs(X, centers / lengths[:, None], result.labels)
    assert result.summary["inertia"] == pytest.approx(costs.sum())
    result.save(tmp_path / "model.json")
    assert np.array_equal(ct.load(tmp_path / "model.json").predict(X[:900]), result.labels[:900])
