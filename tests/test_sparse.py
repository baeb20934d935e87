"""Sparse rows give what their dense twins give, without being made dense."""

import numpy as np
import oracles
import pytest
from allocations import assert_peak_below
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from sklearn.metrics import adjusted_rand_score

import centroidal as ct

metrics = pytest.mark.parametrize("metric", ["euclidean", "cosine"])


def scattered(n=400, d=300, density=0.03, dtype=np.float64, seed=0):
    return sparse.random(n, d, density, "csr", dtype, np.random.default_rng(seed))


def assert_same(result, expected):
    np.testing.assert_array_equal(result.labels, expected.labels)
    np.testing.assert_array_equal(result.sizes, expected.sizes)
    np.testing.assert_allclose(result.centers, expected.centers, atol=100 * np.finfo(result.centers.dtype).eps)
    assert result.inertia == pytest.approx(expected.inertia, rel=1e-8)
    assert result.centers.dtype == expected.centers.dtype


@metrics
@pytest.mark.parametrize(("d", "density"), [(300, 0.03), (300, 0.3), (12, 0.3), (1, 0.5)])
def test_a_seeded_fit_equals_the_dense_one(metric, effort, d, density):
    X, k = scattered(30 if effort == "thorough" else 200, d, density), 1 if d == 1 and metric == "cosine" else 4
    assert_same(*(ct.kmeans(rows, k, metric=metric, effort=effort, n_init=1) for rows in (X, X.toarray())))


@metrics
def test_so_does_one_that_draws_a_sample(metric):
    X, _ = oracles.documents(17_000, 400, 4, length=8)
    result, expected = (ct.kmeans(rows, 4, metric=metric, effort="quick") for rows in (X, X.toarray()))
    assert_same(result, expected)
    oracles.assert_same_bits(ct.kmeans(X, 4, metric=metric, effort="quick", n_threads=3), result)


@pytest.mark.parametrize("init", ["random", "box", "plain-k-means++", lambda X, k, _: X[:k]])
def test_so_does_every_seeding(init):
    X = scattered(density=0.05)
    assert_same(*(ct.kmeans(rows, 4, init=init) for rows in (X, X.toarray())))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("k", [3, 70])
def test_passes_are_the_textbook_ones(dtype, k, algorithm):
    X = scattered(1500, 203, 0.1, dtype)
    weights = np.random.default_rng(0).random(1500)
    result = ct.kmeans(X, k, init=X[:k], sample_weight=weights, tol=0, algorithm=algorithm, on_empty="drop")
    expected = oracles.lloyd(X.toarray(), X[:k].toarray(), weights=weights)
    np.testing.assert_array_equal(result.labels, expected.labels)
    assert result.history == pytest.approx(expected.history, rel=1e-9)
    oracles.assert_consistent(X.toarray(), result, weights)


def test_bounds_spare_most_distances():
    X = sparse.csr_array(np.maximum(oracles.blobs(5000, 10, 6), 0))
    pruned, plain = (ct.kmeans(X, 6, init=X[:6], tol=0, algorithm=name) for name in ("auto", "lloyd"))
    oracles.assert_same_bits(pruned, plain)
    assert pruned.n_distances < plain.n_distances / 2


@metrics
def test_rows_that_share_no_column_with_any_center_go_where_dense_ones_go(metric):
    X = scattered(500, 1003, 0.01)
    X = sparse.diags(1 / sparse.linalg.norm(X, axis=1)) @ X
    model = ct.KMeans.from_centers(X[:9].toarray(), metric=metric)
    np.testing.assert_array_equal(model.predict(X), model.predict(X.toarray()))


@given(st.integers(0, 2**32), st.integers(1, 40), st.sampled_from([1e-60, 1e-20, 1, 1e20, 1e60]))
def test_labels_and_distances_are_exact_amid_ties_at_any_scale(seed, d, scale):
    rng = np.random.default_rng(seed)
    X, centers = (
        rng.integers(-1, 3, (n, d)) * (rng.random((n, d)) < 0.3) * 2.0 ** round(np.log2(scale)) for n in (50, 7)
    )
    model = ct.KMeans.from_centers(centers)
    np.testing.assert_array_equal(model.predict(sparse.csr_array(X)), oracles.nearest(X, centers))
    np.testing.assert_allclose(model.transform(sparse.csr_array(X)) ** 2, oracles.squared_distances(X, centers))


def test_a_column_far_from_zero_does_no_harm():
    X = scattered().toarray()
    near = ct.kmeans(sparse.csr_array(X * (np.arange(300) != 7)), 4)
    X[:, 7] = 1e12
    far = ct.kmeans(sparse.csr_array(X), 4, sample_weight=np.full(400, 0.1))
    oracles.assert_consistent(X, far, np.full(400, 0.1))
    assert far.inertia * 10 == pytest.approx(near.inertia, rel=0.005)


def test_a_light_row_beside_a_heavy_one_keeps_its_cost():
    assert ct.kmeans(sparse.eye(2), 1, sample_weight=[1e20, 1]).inertia == pytest.approx(2)


def untidy(X):
    """Columns in falling order, each cell split in two, and a stored zero in every row."""
    rows = [(np.r_[row.data[::-1] / 2, 0, row.data / 2], np.r_[row.indices[::-1], 5, row.indices]) for row in X]
    starts = np.cumsum([0] + [len(data) for data, _ in rows])
    return sparse.csr_matrix((*map(np.concatenate, zip(*rows, strict=True)), starts), X.shape)


def with_int64_indices(X):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(np.int64), X.indptr.astype(np.int64)
    return X


FORMS = [untidy, with_int64_indices, sparse.csr_array, sparse.csc_array, sparse.coo_matrix, sparse.lil_matrix]
FORMS += [sparse.dok_array, sparse.bsr_matrix, lambda X: X.astype(np.uint8)]


@pytest.mark.parametrize("form", FORMS)
def test_any_format_gives_the_same_bits_and_is_left_alone(form):
    X = (scattered(100) * 9).ceil()
    given = form(X)
    before, X = given.copy(), X.astype(np.float32) if given.dtype == np.uint8 else X
    oracles.assert_same_bits(ct.kmeans(given, 3, effort="quick"), ct.kmeans(X, 3, effort="quick"))
    assert given.nnz == before.nnz
    if given.format == "csr":
        np.testing.assert_array_equal(given.indices, before.indices)
        assert given.data.flags.writeable


@metrics
def test_weights_act_as_repeated_rows_in_any_order(metric):
    X, rng = scattered(), np.random.default_rng(0)
    counts = rng.integers(4, size=400)
    copies = rng.permutation(np.repeat(np.arange(400), counts))
    weighted, repeated = ct.kmeans(X, 5, sample_weight=counts, metric=metric), ct.kmeans(X[copies], 5, metric=metric)
    np.testing.assert_array_equal(weighted.labels[copies], repeated.labels)
    np.testing.assert_array_equal(weighted.centers, repeated.centers)


def test_no_cluster_is_empty_unless_rows_run_out():
    X = scattered()
    result = ct.kmeans(X, 6, init=np.full((6, 300), 9.0))
    assert len(result.centers) == 6
    oracles.assert_consistent(X.toarray(), result)
    with pytest.warns(ct.FewerClustersWarning, match="only 3 distinct"):
        assert ct.kmeans(X[np.arange(30) % 3], 5).inertia == 0
    with pytest.warns(ct.FewerClustersWarning, match="only 1 distinct"):
        assert ct.kmeans(sparse.csr_array((5, 200)), 2).sizes.tolist() == [5]


@pytest.mark.parametrize("seed", range(3))
def test_the_default_fit_finds_every_topic(seed):
    X, topics = oracles.documents(1500, 3000, 15)
    assert adjusted_rand_score(topics, ct.kmeans(X, 15, metric="cosine", random_state=seed).labels) > 0.98


def test_a_million_columns_are_never_made_dense():
    X, topics = oracles.documents(2000, 2000, 2)
    X = sparse.csr_array((X.data, X.indices * 500, X.indptr), (2000, 2**20))  # 8 GB if dense
    model = ct.KMeans(2, metric="cosine").fit(X[:300, :9000])
    assert_peak_below(150e6, lambda: model.fit(X).transform(X))
    assert adjusted_rand_score(topics, model.labels_) == 1


def test_bad_values_and_damaged_matrices_are_named():
    X = sparse.csr_array([[0, 1.0], [0, 0], [np.nan, 2]])
    with pytest.raises(ct.InputError, match="row 2, column 0 is NaN"):
        ct.kmeans(X, 2)
    with pytest.raises(ct.InputError, match="need a dense array"):
        ct.kmeans(X, 2, missing="ignore")
    X.indices[0] = -1
    with pytest.raises(ct.InputError, match="damaged"):
        ct.kmeans(X, 2)
    with pytest.raises(ct.InputError, match="Use fewer columns"):
        ct.kmeans(sparse.eye(3, 2**30, format="csr"), 2)
