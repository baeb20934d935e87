"""The measures give sparse rows what they give their dense copy."""

import numpy as np
import pytest
from allocations import assert_peak_below
from scipy import sparse

import centroidal as ct
from centroidal import metrics


def documents(n=150, d=40, offset=0.0):
    rng = np.random.default_rng(0)
    labels = rng.integers(4, size=n)
    X = rng.normal(2, 1, (n, d)) * (rng.random((n, d)) < np.where(np.arange(d) % 4 == labels[:, None], 0.6, 0.05))
    X[:, 0] += 1 + offset
    X[10:15] = X[9]
    weights = rng.integers(4, size=n).astype(float)
    labels[weights == 0] = np.where(labels[weights == 0] == 1, 9, labels[weights == 0])  # a label of no weight
    return X, labels, weights


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("offset", [0, 1e6])
def test_measures_equal_the_dense_ones(offset, dtype):
    X, labels, weights = documents(offset=offset)
    X = X.astype(dtype)
    for given in (None, weights):
        found, expected = (
            metrics.sums_of_squares(rows, labels, sample_weight=given) for rows in (sparse.coo_array(X), X)
        )
        assert np.allclose([found.cluster_wss, found.cluster_bss], [expected.cluster_wss, expected.cluster_bss], 1e-9)
        for measure in (metrics.calinski_harabasz, metrics.davies_bouldin):
            expected = measure(X, labels, sample_weight=given)
            assert measure(sparse.csc_matrix(X), labels, sample_weight=given) == pytest.approx(expected, 1e-9)
        for metric in ("euclidean", "manhattan", "cosine"):
            found, expected = (
                metrics.silhouette_samples(rows, labels, metric=metric, sample_weight=given)
                for rows in (sparse.csr_array(X), X)
            )
            assert np.allclose(found, expected, rtol=0, atol=1e-8)


def test_copies_of_a_row_have_no_scatter():
    X = sparse.csr_array(np.repeat([[0.1, 0, 0.7], [0, 0.3, 0], [0, 0, 0]], 7, axis=0))
    labels = np.arange(21) // 7
    assert (metrics.calinski_harabasz(X, labels), metrics.silhouette_score(X, labels)) == (np.inf, 1)


def test_the_estimate_is_near_the_exact_silhouette():
    X, labels, _ = documents(5000)
    found = metrics.silhouette(sparse.csr_array(X), labels, exact=False)
    assert abs(found.score - metrics.silhouette_score(X, labels)) < 4 * found.standard_error < 0.02


@pytest.mark.parametrize("copies", [1, 3])
def test_stability_equals_the_dense_one(copies):
    X, labels, _ = documents(d=200)
    X, labels = X.repeat(copies, axis=0), labels.repeat(copies)
    found, expected = (ct.stability(rows, labels, n_resamples=3).scores for rows in (sparse.csr_array(X), X))
    assert np.array_equal(found, expected)


def test_rows_stay_sparse():
    X, labels = sparse.random_array((1000, 100_000), density=1e-4, rng=0, format="csr"), np.arange(1000) % 3
    assert_peak_below(30e6, lambda: (metrics.silhouette(X, labels), metrics.davies_bouldin(X, labels)))


@pytest.mark.parametrize(("metric", "words"), [("precomputed", "For sparse rows"), ("cosine", "row 1 is all zeros")])
def test_what_cannot_be_measured_is_refused(metric, words):
    with pytest.raises(ct.InputError, match=words):
        metrics.silhouette(sparse.csr_array([[1, 0, 0], [0, 0, 0], [0, 2, 0]]), [0, 0, 1], metric=metric)
