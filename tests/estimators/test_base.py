"""What holds for every estimator: awkward shapes, column names, copies, and where a warning points."""

import pickle
from functools import partial

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
from scipy import sparse
from sklearn.base import clone

import centroidal as ct

WITH_K = {
    "kmeans": ct.KMeans,
    "bisecting": ct.BisectingKMeans,
    "minibatch": ct.MiniBatchKMeans,
    "trimmed": ct.TrimmedKMeans,
    "medoids": ct.KMedoids,
    "gower": partial(ct.KMedoids, metric="gower"),
    "constrained": ct.ConstrainedKMeans,
    "auto": ct.AutoClustering,
    "gmm": ct.GaussianMixture,
    "hierarchical": ct.Hierarchical,
}
MAKERS = WITH_K | {"dbscan": lambda _: ct.DBSCAN(), "hdbscan": lambda _: ct.HDBSCAN()}
each_maker = pytest.mark.parametrize("make", MAKERS.values(), ids=MAKERS)
each_with_k = pytest.mark.parametrize("make", WITH_K.values(), ids=WITH_K)
ROWS = oracles.blobs(40, 3, 3)


@each_maker
@pytest.mark.parametrize(
    ("X", "k"),
    [(ROWS[:1], 1), (ROWS[:, :1], 3), (ROWS, 1), (ROWS[:5], 5), (pd.DataFrame(ROWS + 1e9, columns=list("abc")), 3)],
    ids=["one row", "one column", "k=1", "k=n", "far frame"],
)
def test_every_copy_of_a_model_gives_the_labels_of_its_fit(make, X, k, tmp_path):
    model = make(k).fit(X)
    model.save(tmp_path / "model.json")
    opened = ct.load(tmp_path / "model.json")
    for one in (model, opened, pickle.loads(pickle.dumps(model)), clone(opened).fit(X)):
        np.testing.assert_array_equal(one.predict(X), model.labels_)


@each_maker
def test_names_of_mixed_types_are_refused_and_leave_the_earlier_model(make):
    model, mixed = make(3).fit(ROWS), pd.DataFrame(ROWS, columns=["a", 2024, "c"])
    before = model.to_saved()
    for method in (model.fit, model.predict):
        with pytest.raises(ct.InputError, match=r"columns\.astype\(str\)"):
            method(mixed)
    assert model.to_saved() == before


@each_with_k
@pytest.mark.parametrize("method", ["fit", "fit_predict"])
def test_the_warning_of_fewer_clusters_points_at_the_callers_line(make, method):
    with pytest.warns(ct.FewerClustersWarning, match="only 2 distinct") as caught:
        getattr(make(3), method)(ROWS[:2].repeat(5, axis=0))
    assert [warning.filename for warning in caught] == [__file__]


@pytest.mark.parametrize(("make", "name"), [(ct.BisectingKMeans, "refine"), (ct.MiniBatchKMeans, "compute_labels")])
@pytest.mark.parametrize("value", ["False", None, [1, 2]])
def test_a_switch_takes_only_true_or_false(make, name, value):
    with pytest.raises(ct.InputError, match=f"{name} must be True or False"):
        make(3, **{name: value}).fit(ROWS)


@each_with_k
def test_a_bad_seed_is_named_even_where_none_is_needed(make):
    with pytest.raises(ct.InputError, match="random_state"):
        make(3, random_state="x").fit(ROWS)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_huge_max_iter_means_no_limit(form):
    model = ct.BisectingKMeans(3, max_iter=10**30).fit(form(ROWS))
    np.testing.assert_array_equal(model.labels_, ct.BisectingKMeans(3).fit(form(ROWS)).labels_)


def test_one_distinct_row_is_named_in_the_singular():
    with pytest.warns(ct.FewerClustersWarning, match="only 1 distinct row, so there is 1 cluster instead of 2"):
        ct.kmeans(np.ones((3, 2)), 2)


@each_maker
@pytest.mark.filterwarnings("ignore::polars.exceptions.PerformanceWarning")
@pytest.mark.parametrize("X", ["rows.csv", {"a": [1, 2, 3]}, pl.LazyFrame(ROWS)], ids=["path", "dict", "lazy frame"])
def test_what_only_stands_for_rows_is_named(make, X):
    with pytest.raises(ct.InputError, match=f"X is of type {type(X).__name__}, not"):
        make(2).fit(X)


@pytest.mark.parametrize("make", [ct.KMeans, ct.MiniBatchKMeans, ct.TrimmedKMeans, ct.ConstrainedKMeans])
def test_named_starting_centres_must_be_in_the_order_of_the_columns(make):
    rows = pd.DataFrame({"a": [0.0] * 20 + [9.0] * 20, "b": [9.0] * 20 + [0.0] * 20})
    start = rows.iloc[[0, -1]]
    for usable in (start, pd.DataFrame(start.to_numpy())):
        np.testing.assert_array_equal(make(2, init=usable).fit(rows).cluster_centers_, start)
    with pytest.raises(ct.InputError, match="Column 0 is 'b' in init and 'a' in X"):
        make(2, init=start[["b", "a"]]).fit(rows)


def test_dask_tells_apart_two_fits_with_the_same_parameters():
    tokenize = pytest.importorskip("dask.base").tokenize
    rows = np.arange(12.0).reshape(6, 2)
    assert tokenize(ct.KMeans(2).fit(rows)) != tokenize(ct.KMeans(2).fit(-rows))
