"""The same answers as the textbook and as scikit-learn."""

import numpy as np
import oracles
import pytest
import sklearn.cluster
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

import centroidal as ct
from centroidal.engine.options import ALGORITHMS, EFFORTS

FLOATS = st.sampled_from([np.float32, np.float64])


@st.composite
def clouds(draw):
    """Structureless rows, where close calls abound but exact ties do not, with a start and perhaps weights."""
    rng = np.random.default_rng(draw(st.integers(0, 2**32)))
    n, d = draw(st.integers(2, 700)), draw(st.sampled_from([1, 2, 3, 7, 16, 33, 100]))
    scale, offset = draw(st.sampled_from([1e-6, 1, 1e6])), draw(st.sampled_from([0, 30]))
    X = ((rng.normal(size=(n, d)) + offset) * scale).astype(draw(FLOATS))
    start = X[: draw(st.integers(1, min(n, 40)))]
    return X, start, rng.uniform(0.1, 5, n) if draw(st.booleans()) else None


@given(clouds(), st.sampled_from(ALGORITHMS), st.integers(1, 30))
def test_equals_the_textbook(points, algorithm, max_iter):
    X, start, weights = points
    expected = oracles.lloyd(X, start, max_iter, weights)
    assume(len(np.unique(expected.labels)) == len(expected.centers))
    options = {"max_iter": max_iter, "tol": 0, "algorithm": algorithm, "on_empty": "drop"}
    result = ct.kmeans(X, len(start), init=start, sample_weight=weights, **options)
    np.testing.assert_array_equal(result.labels, expected.labels)
    rounding = float(100 * np.finfo(X.dtype).eps * np.abs(X).max())
    np.testing.assert_allclose(result.centers, expected.centers, rtol=0, atol=rounding)
    assert result.inertia == pytest.approx(expected.inertia, rel=1e-8, abs=rounding**2)
    assert result.history == pytest.approx(expected.history[: result.n_iter], rel=1e-8, abs=rounding**2)


@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@given(st.data(), FLOATS, st.sampled_from(EFFORTS), st.sampled_from(ALGORITHMS))
def test_ties_duplicates_and_zero_weights_leave_a_consistent_result(data, dtype, effort, algorithm):
    n, d = data.draw(st.integers(1, 30)), data.draw(st.integers(1, 3))
    X = data.draw(arrays(dtype, (n, d), elements=st.integers(-3, 3), fill=st.nothing()))
    weights = data.draw(arrays(np.int64, n, elements=st.integers(0, 3), fill=st.nothing()).filter(np.any))
    k = data.draw(st.integers(1, min(n, 8)))
    starts = arrays(dtype, (k, d), elements=st.integers(-5, 5))
    init = data.draw(st.sampled_from(["k-means++", "random", "box"]) | starts)
    result = ct.kmeans(X, k, sample_weight=weights, init=init, n_init=1, effort=effort, algorithm=algorithm)
    oracles.assert_consistent(X, result, weights)
    assert len(result.centers) == min(k, len(np.unique(X[weights > 0], axis=0)))


@given(clouds(), FLOATS)
def test_applying_centers_equals_the_textbook(points, center_type):
    X, start, weights = points
    centers = start.astype(center_type)
    model, squared = ct.KMeans.from_centers(centers), oracles.squared_distances(X, centers)
    labels = squared.argmin(axis=1)
    np.testing.assert_array_equal(model.predict(X), labels)
    np.testing.assert_allclose(model.transform(X), np.sqrt(squared), rtol=1e-5)
    np.testing.assert_allclose(-model.score(X, sample_weight=weights), oracles.inertia(X, centers, labels, weights))


@pytest.mark.parametrize("options", [{}, {"tol": 0}, {"tol": 0.05}, {"max_iter": 3}], ids=str)
def test_equals_scikit_learn_from_given_centers(problem, options):
    X, k = problem
    X = X.astype(np.float64)  # In float32, scikit-learn's own rounding moves rows.
    ours, theirs = (kind(k, init=X[:k], n_init=1, **options).fit(X) for kind in (ct.KMeans, sklearn.cluster.KMeans))
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    np.testing.assert_allclose(ours.cluster_centers_, theirs.cluster_centers_, atol=1e-10)
    assert ours.inertia_ == pytest.approx(theirs.inertia_, rel=1e-10)


def test_equals_scikit_learn_with_weights(algorithm):
    X, weights = oracles.blobs(3000, 5, 7), np.random.default_rng(0).exponential(size=3000)
    ours = ct.KMeans(7, init=X[:7], tol=0, algorithm=algorithm).fit(X, sample_weight=weights)
    theirs = sklearn.cluster.KMeans(7, init=X[:7], tol=0).fit(X, sample_weight=weights)
    assert ours.n_iter_ == theirs.n_iter_
    np.testing.assert_array_equal(ours.labels_, theirs.labels_)
    assert ours.score(X, sample_weight=weights) == pytest.approx(theirs.score(X, sample_weight=weights))
