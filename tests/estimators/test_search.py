"""`search`, and `predict` of a few rows, against brute force."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import dask.array as da
import dask.dataframe as dd
import numpy as np
import oracles
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import sparse
from sklearn.exceptions import NotFittedError

import centroidal as ct
from centroidal.engine.lloyd import search as searching
from centroidal.engine.lloyd.byte_scoring import ByteScorer
from centroidal.engine.lloyd.steps.plain import PlainStep

ROWS = oracles.blobs(300, 70, 5).astype(np.float32)
CENTERS = ROWS[::7] + np.float32(0.25)


def assert_ranks(found, squares, n):
    order = squares.argsort(axis=1, kind="stable")[:, :n]
    np.testing.assert_array_equal(found[1], order.astype(np.int32), strict=True)
    np.testing.assert_allclose(found[0], np.sqrt(np.take_along_axis(squares, order, axis=1)), rtol=2e-7)


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    rows=st.sampled_from([1, 2, 3, 17, 40, 150]),
    d=st.sampled_from([1, 3, 32, 45, 70]),
    k=st.integers(1, 60),
    share=st.floats(0, 1),
    offset=st.sampled_from([0, 2**20]),
    scale=st.sampled_from([1, 2.0**-90, 2.0**70]),
    seed=st.integers(0, 99),
)
def test_ties_go_to_the_lower_index_at_any_place_and_scale(rows, d, k, share, offset, scale, seed):
    """On a lattice, many distances are equal and all sums are exact."""
    rng, n = np.random.default_rng(seed), 1 + round(share**3 * (k - 1))
    X, centers = (((rng.integers(3, size=(count, d)) + offset) * scale).astype(np.float32) for count in (rows, k))
    model, squares = ct.KMeans.from_centers(centers), oracles.squared_distances(X, centers)
    assert_ranks(model.search(X, n), squares, n)
    np.testing.assert_array_equal(model.predict(X), squares.argmin(axis=1).astype(np.int32), strict=True)


@pytest.mark.parametrize("rows", [3, 300])
def test_differences_below_float32_decide(rows):
    X = ROWS[:rows].astype(np.float64) + 1e-9 * np.random.default_rng(0).normal(size=(rows, 70))
    centers = np.vstack([ROWS[0] + np.eye(70, dtype=np.float32), ROWS[0] - np.eye(70, dtype=np.float32)])
    found = ct.KMeans.from_centers(centers).search(X, 9)
    assert found[0].dtype == np.float64
    assert_ranks(found, oracles.squared_distances(X, centers), 9)


def test_the_byte_filter_changes_nothing_even_beside_outliers(monkeypatch):
    X, centers = ROWS.copy(), np.vstack([CENTERS, CENTERS[:3], np.full((2, 70), 1e20, np.float32)])
    X[5], X[6, 3] = 1e20, -1e15
    expected = [ct.KMeans.from_centers(centers).search(X, n) for n in (4, len(centers))]
    monkeypatch.setattr(
        searching, "choose_step", lambda rows, *_, **__: PlainStep(ByteScorer(rows.values, len(centers), 1, False), 1)
    )
    for n, (distances, labels) in zip((4, len(centers)), expected, strict=True):
        found = ct.KMeans.from_centers(centers).search(X, n)
        np.testing.assert_array_equal(found[0], distances)
        np.testing.assert_array_equal(found[1], labels)
        assert_ranks((found[0][7:], found[1][7:]), oracles.squared_distances(X[7:], centers), n)


@pytest.mark.parametrize("d", [5, 70])
def test_cosine_ranks_directions_alike_for_one_row_and_for_many(d):
    X, centers = ROWS[:, :d].copy(), CENTERS[:, :d] * np.geomspace(1e-6, 1e6, len(CENTERS), dtype=np.float32)[:, None]
    X[2], centers[9] = 0, 4 * centers[1]
    model = ct.KMeans.from_centers(centers, metric="cosine")
    distances, labels = model.search(X, 6)
    assert (distances[2].tolist(), labels[2].tolist()) == ([1] * 6, [0, 1, 2, 3, 4, 5])
    x, c = (rows / np.linalg.norm(rows, axis=1, keepdims=True) for rows in (X[3:].astype(float), centers.astype(float)))
    np.testing.assert_allclose(distances[3:], np.sort(1 - x @ c.T)[:, :6], atol=1e-6)
    np.testing.assert_allclose(distances, np.take_along_axis(model.transform(X), labels, axis=1), atol=1e-6)
    for i in range(0, 60, 2):
        np.testing.assert_equal(model.search(X[i : i + 2], 6), (distances[i : i + 2], labels[i : i + 2]))
    np.testing.assert_equal(model.search(sparse.csr_array(X), 6), (distances, labels))
    np.testing.assert_array_equal(model.predict(X), labels[:, 0])


def test_sparse_rows_get_the_answer_of_their_dense_twins():
    X = oracles.documents(200, 300, 4, length=6)[0]
    centers = X[:40].toarray()
    found = ct.KMeans.from_centers(centers).search(X, 12)
    np.testing.assert_equal(found, ct.KMeans.from_centers(centers).search(X.toarray(), 12))


@pytest.mark.parametrize("rows", [2, 300])
def test_missing_values_are_passed_over(rows):
    X = np.where(np.random.default_rng(0).random((rows, 70)) < 0.3, np.nan, ROWS[:rows])
    X[1] = np.nan
    squares = np.nansum(np.square(X[:, None].astype(float) - CENTERS), axis=2)
    assert_ranks(ct.KMeans.from_centers(CENTERS, missing="ignore").search(X, 5), squares, 5)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        pd.DataFrame,
        lambda X: X.tolist(),
        lambda X: [X[:4], X[4:]],
        lambda X: da.from_array(X, chunks=(4, 70)),
        lambda X: dd.from_pandas(pd.DataFrame(X), 2),
    ],
    ids=["columns first", "frame", "lists", "chunks", "dask array", "dask frame"],
)
def test_every_form_of_rows(convert):
    found = ct.KMeans.from_centers(CENTERS).search(convert(ROWS[:9]), 3)
    assert_ranks([np.asarray(part) for part in found], oracles.squared_distances(ROWS[:9], CENTERS), 3)


def test_narrow_rows_are_searched_as_they_lie(monkeypatch):
    monkeypatch.setattr("centroidal.rows.checks.COPIED_ELEMENTS", 0)
    X = ROWS.astype(np.float16)
    assert_ranks(ct.KMeans.from_centers(CENTERS).search(X, 3), oracles.squared_distances(X, CENTERS), 3)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_no_answer_is_stale(metric):
    model, row = ct.KMeans.from_centers(CENTERS, metric=metric), ROWS[14:15]
    held = model.cluster_centers_
    assert model.predict(row) == [2]
    held[30] = row
    assert model.predict(row) == pickle.loads(pickle.dumps(model)).predict(row) == [30]
    model.cluster_centers_ = held[::-1]
    assert model.predict(row) == [len(held) - 31]


def test_threads_share_a_model():
    model = ct.KMeans.from_centers(CENTERS)
    with ThreadPoolExecutor(8) as pool:
        labels = np.concatenate(list(pool.map(model.predict, ROWS[:, None])))
    np.testing.assert_array_equal(labels, oracles.nearest(ROWS, CENTERS))


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
@pytest.mark.parametrize("rows", [2, 40, 300])
@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_bad_values_are_named(metric, rows, bad):
    X, model = ROWS[:rows].copy(), ct.KMeans.from_centers(CENTERS, metric=metric)
    X[-1, 69] = bad
    for call in (model.predict, lambda X: model.search(X, 3)):
        with pytest.raises(ct.InputError, match=f"row {rows - 1}, column 69"):
            call(X)


def test_bad_calls_are_explained():
    model = ct.KMeans.from_centers(CENTERS[:4])
    for X, n, message in [(ROWS, 5, "at most 4"), (ROWS, 0, "at least 1"), (ROWS[:1, :3], 1, "3"), (ROWS[0], 1, "2D")]:
        with pytest.raises(ct.InputError, match=message):
            model.search(X, n)
    with pytest.raises(NotFittedError):
        ct.KMeans().search(ROWS, 1)
