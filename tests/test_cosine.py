"""Spherical k-means."""

import numpy as np
import oracles
import pytest
from scipy import sparse
from scipy.spatial.distance import cdist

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
