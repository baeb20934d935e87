"""Every refusal is an `InputError` that names the place or the option."""

import numpy as np
import pandas as pd
import polars as pl
import pytest

import centroidal as ct

ROWS = np.arange(30.0).reshape(10, 3)
BAD_VALUES = [(np.nan, "NaN"), (np.inf, "infinity"), (-np.inf, "infinity")]


@pytest.fixture(params=["fit", "predict", "transform", "score"])
def method(request):
    return request.param


@pytest.mark.parametrize(("value", "word"), BAD_VALUES)
def test_a_value_that_is_not_finite(problem, method, value, word):
    X, k = problem
    model, row = ct.KMeans.from_centers(X[:k]), len(X) - 7
    X[row, 1] = X[-1, 0] = value
    with pytest.raises(ct.InputError, match=f"row {row}, column 1 is {word}"):
        getattr(model, method)(X)


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame])
@pytest.mark.parametrize("method", ["fit", "predict", "transform"])
@pytest.mark.parametrize(
    ("cells", "place"), [([1.0, 2.0, None], "row 2, column 'age' is NaN"), (["old", "4", "5"], "row 0, column 'age'")]
)
def test_a_data_frame_s_column_is_named(frame, method, cells, place):
    model = ct.KMeans(2).fit(frame({"height": [1, 2, 3], "age": [4, 5, 6]}))
    with pytest.raises(ct.InputError, match=place):
        getattr(model, method)(frame({"height": [1, 2, 3], "age": cells}))


@pytest.mark.parametrize(
    ("X", "message"),
    [
        ([[1, 2, 3], [4, "five", 6]], "row 1, column 1 .* 'five' is text"),
        ([[1, 2, 3], [4, 5, None]], "row 1, column 2"),
        ([[1, 2, 3], [{}, 5, 6]], "row 1, column 0 is not a number"),
        ([[1, 2, 3], [4, 5]], "differ in length"),
        (np.ma.masked_equal(ROWS, 4), "row 1, column 1"),
        (ROWS * [1, 1, 1e200], "row 0, column 2 .* Rescale"),
        (ROWS * 1j, "Complex"),
        (ROWS.astype("datetime64[D]"), "datetime64"),
        (ROWS[:0], "no rows"),
        (ROWS[:, :0], "no columns"),
        (ROWS[0], "2D array"),
        (ROWS.reshape(5, 3, 2), "2D array"),
        ([], "2D array"),
        (None, "2D array"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_is_not_rows_of_numbers(method, X, message):
    with pytest.raises(ct.InputError, match=message):
        getattr(ct.KMeans.from_centers(ROWS[:1]), method)(X)


@pytest.mark.parametrize("method", ["predict", "transform", "score"])
def test_another_number_of_columns(method):
    with pytest.raises(ct.InputError, match="2 features, but KMeans is expecting 3"):
        getattr(ct.KMeans(2).fit(ROWS), method)(ROWS[:, :2])


@pytest.mark.parametrize("k", [0, -1, 2.5, "3", None, True, 11])
def test_an_impossible_k(k):
    with pytest.raises(ct.InputError, match=r"k=11 .* at most 10" if k == 11 else r"k \(n_clusters\) must be"):
        ct.kmeans(ROWS, k)


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("init", "kmeans++"),
        ("init", ROWS[:3]),
        ("init", ROWS[:2, :2]),
        ("init", ROWS[:2] * np.nan),
        ("init", None),
        ("init", lambda X, k, random_state: X[: k + 1]),
        ("n_init", 0),
        ("n_init", "many"),
        ("max_iter", 0),
        ("max_iter", 1.5),
        ("tol", -1),
        ("tol", np.nan),
        ("inertia_tol", "small"),
        ("algorithm", "full"),
        ("effort", "most"),
        ("on_empty", "keep"),
        ("random_state", -1),
        ("random_state", "seed"),
        ("n_threads", 0),
    ],
)
def test_a_bad_option_is_named(option, value):
    with pytest.raises(ct.InputError, match=f"^{option} "):
        ct.KMeans(2, **{option: value}).fit(ROWS)


@pytest.mark.parametrize("method", ["fit", "score"])
@pytest.mark.parametrize(
    ("weights", "message"),
    [
        ([1] * 9, "each of the 10 rows"),
        (np.ones((10, 2)), "each of the 10 rows"),
        ([1] * 9 + [-2], "row 9 is -2"),
        ([1, np.nan] * 5, "row 1 is NaN"),
        ([1, np.inf] * 5, "row 1 is inf"),
        ([1, "heavy"] * 5, "position 1"),
        ([0] * 10, "zero"),
    ],
)
def test_bad_weights(method, weights, message):
    with pytest.raises(ct.InputError, match=message):
        getattr(ct.KMeans.from_centers(ROWS[:2]), method)(ROWS, sample_weight=weights)


@pytest.mark.parametrize(("centers", "message"), [([1, 2], "centers must be a 2D"), ([[1, np.nan]], "row 0, column 1")])
def test_bad_centers(centers, message):
    with pytest.raises(ct.InputError, match=message):
        ct.KMeans.from_centers(centers)
