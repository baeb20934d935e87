"""`missing="ignore"`: distances and means over the observed cells."""

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import adjusted_rand_score

import centroidal as ct

NAN = np.nan


def holed(X, share=0.25, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, NAN, X)


def squares(X, centers):
    return np.nansum(np.square(X[:, None].astype(np.float64) - centers), axis=2)


def fit(X, k, **options):
    return ct.kmeans(X, k, missing="ignore", **options)


def test_three_groups_with_a_quarter_of_the_cells_missing_are_found_where_mean_filling_fails():
    rng = np.random.default_rng(0)
    truth = rng.integers(3, size=900)
    centers = np.array([[0.0] * 6, [6] * 6, [30] * 6])
    X = holed(centers[truth] + rng.normal(size=(900, 6)))
    result, filled = fit(X, 3), ct.kmeans(np.where(np.isnan(X), np.nanmean(X, axis=0), X), 3)
    assert adjusted_rand_score(truth, result.labels) > 0.99
    np.testing.assert_allclose(np.sort(result.centers, axis=0), centers, atol=0.25)
    assert adjusted_rand_score(truth, filled.labels) < 0.9


@pytest.mark.parametrize(("d", "dtype"), [(3, np.float64), (19, np.float32)])
def test_passes_are_the_textbook_ones(d, dtype, algorithm):
    complete, weights = oracles.blobs(3000, d, 7).astype(dtype), np.random.default_rng(0).random(3000)
    X, centers, history = holed(complete), complete[:7], []
    for _ in range(8):
        labels = squares(X, centers).argmin(axis=1)
        shares = (labels == np.arange(7)[:, None]) * weights
        centers = (shares @ np.nan_to_num(X) / (shares @ ~np.isnan(X))).astype(dtype)
        history.append(weights @ squares(X, centers)[np.arange(3000), labels])
    result = fit(X, 7, init=complete[:7], sample_weight=weights, max_iter=8, tol=0, algorithm=algorithm)
    np.testing.assert_allclose(result.centers, centers, rtol=1e-6)
    assert result.history == pytest.approx(history, rel=1e-9)


@pytest.mark.parametrize("offset", [0, 1e12])
def test_labels_centers_and_inertia_belong_together(effort, offset):
    X = holed(oracles.blobs(300, 4, 5) + offset, 0.4)
    model = ct.KMeans(5, missing="ignore", effort=effort).fit(X)
    table = squares(X, model.cluster_centers_)
    assert model.labels_.tolist() == model.predict(X).tolist() == table.argmin(axis=1).tolist()
    assert model.sizes_.tolist() == sorted(np.bincount(model.labels_), reverse=True)
    assert model.inertia_ == pytest.approx(table.min(axis=1).sum(), rel=1e-9) == -model.score(X)
    np.testing.assert_allclose(model.transform(X), np.sqrt(table))


@given(st.integers(0, 2**32), st.integers(1, 20), st.sampled_from([2.0**-100, 1, 2.0**100]), st.booleans())
def test_ties_go_to_the_lower_index_at_any_scale(seed, d, scale, single):
    rng = np.random.default_rng(seed)
    X, centers = (rng.integers(3, size=(n, d)).astype(np.float32 if single else np.float64) * scale for n in (70, 9))
    X = holed(X, seed=seed)
    labels = ct.KMeans.from_centers(centers, missing="ignore").predict(X)
    np.testing.assert_array_equal(labels, squares(X, centers).argmin(axis=1))


def test_the_search_gives_every_group_a_center():
    rng = np.random.default_rng(0)
    truth = np.arange(2000) % 25
    X = holed(rng.normal(size=(25, 12))[truth] * 4 + rng.normal(size=(2000, 12)))
    assert adjusted_rand_score(truth, fit(X, 25).labels) > 0.98


def test_threads_row_order_and_repeats_change_nothing():
    X, rng = holed(oracles.blobs(40_000, 6, 5)), np.random.default_rng(0)
    counts = rng.integers(3, size=len(X))
    copies = rng.permutation(np.repeat(np.arange(len(X)), counts))
    one, three = (fit(X, 5, sample_weight=counts, effort="quick", n_threads=count) for count in (1, 3))
    oracles.assert_same_bits(three, one)
    other_nans = np.where(np.isnan(X[copies]) & (rng.random((len(copies), 1)) < 0.5), -NAN, X[copies])
    np.testing.assert_array_equal(fit(other_nans, 5, effort="quick").labels, one.labels[copies])


def test_complete_rows_give_the_ordinary_result():
    X = oracles.blobs(300, 4, 5)
    oracles.assert_same_bits(fit(X, 5), ct.kmeans(X, 5))


def test_a_cluster_that_observes_nothing_of_a_column_takes_its_mean_and_empty_rows_go_first():
    result = fit([[0, 1], [0, 2], [0, 6], [100, NAN], [102, NAN], [NAN, NAN]], 2)
    assert result.centers.tolist() == [[0, 3], [101, 3]]
    assert (result.labels.tolist(), result.sizes.tolist(), result.inertia) == ([0, 0, 0, 1, 1, 0], [4, 2], 16)


def test_rows_that_agree_where_they_are_observed_may_leave_fewer_clusters():
    with pytest.warns(ct.FewerClustersWarning):
        assert fit([[1, NAN], [NAN, 2], [1, 2]], 2).centers.tolist() == [[1, 2]]


@pytest.mark.parametrize("init", ["box", "random", lambda X, k, _: np.nan_to_num(X[:k]), np.full((3, 2), 99)])
def test_every_seeding_ends_with_k_clusters(init):
    assert fit(holed(oracles.blobs(200, 2, 3)), 3, init=init).sizes.astype(bool).sum() == 3


def test_one_column_is_solved_exactly():
    assert fit([[0], [NAN], [1], [10]], 2).centers.tolist() == [[0.5], [10]]


@pytest.mark.parametrize(
    "form",
    [
        lambda X: pd.DataFrame(X).convert_dtypes(),
        lambda X: pl.DataFrame(X, nan_to_null=True),
        lambda X: np.ma.array(np.nan_to_num(X), mask=np.isnan(X)),
        lambda X: [[None if cell != cell else cell for cell in row] for row in X],
    ],
)
def test_every_library_s_gaps_are_gaps(form):
    X = holed(oracles.blobs(60, 3, 2))
    oracles.assert_same_bits(fit(form(X), 2), fit(X, 2))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        (pd.DataFrame({"a": [1, 2], "b": NAN}), "Column 'b' of X has no observed value"),
        ([[NAN, NAN], [NAN, NAN]], "Every row of X is all NaN"),
        ([[NAN, 1], [np.inf, 2]], "row 1, column 0 is infinity"),
    ],
)
def test_refusals_name_the_cause(X, message):
    with pytest.raises(ct.InputError, match=message):
        fit(X, 1)
