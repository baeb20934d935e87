import pickle
from inspect import signature

import numpy as np
import oracles
import pandas as pd
import polars as pl
import pytest
import sklearn.cluster
from allocations import assert_peak_below
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

import centroidal as ct

ROWS = oracles.blobs(300, 3, 4)
FRAME = pd.DataFrame(ROWS, columns=["a", "b", "c"])


# Some checks give fewer distinct rows than the default k.
@pytest.mark.filterwarnings("ignore::centroidal.errors.FewerClustersWarning")
@estimator_checks.parametrize_with_checks([ct.KMeans(), ct.KMeans(metric="cosine"), ct.KMeans(missing="ignore")])
def test_follows_the_estimator_protocol(estimator, check):
    check(estimator)


# These mix frames and arrays on purpose, which scikit-learn warns about.
@pytest.mark.filterwarnings("ignore:X (has|does not have valid) feature names")
@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_dataframe_column_names_consistency,
        estimator_checks.check_get_feature_names_out_error,
        estimator_checks.check_transformer_get_feature_names_out,
        estimator_checks.check_transformer_get_feature_names_out_pandas,
        estimator_checks.check_set_output_transform,
        estimator_checks.check_set_output_transform_pandas,
        estimator_checks.check_set_output_transform_polars,
        estimator_checks.check_global_output_transform_pandas,
    ],
)
def test_handles_feature_names_and_set_output(check):
    check("KMeans", ct.KMeans(3, n_init=1))


def test_takes_every_argument_of_scikit_learn_and_shares_the_defaults_of_kmeans():
    ours = ct.KMeans().get_params()
    assert ours.keys() >= sklearn.cluster.KMeans().get_params().keys()
    shared = {name: option.default for name, option in signature(ct.kmeans).parameters.items() if name in ours}
    assert shared.items() <= ours.items()
    assert ours.keys() - shared.keys() == {"n_clusters", "verbose", "copy_x"}


@pytest.mark.parametrize(
    "options",
    [{}, {"max_iter": 1}, {"tol": 0.5}, {"inertia_tol": 0.5}, {"init": "box", "on_empty": "drop", "random_state": 3}],
    ids=str,
)
def test_has_the_result_of_kmeans(options):
    weights = np.linspace(1, 2, len(ROWS))
    model = ct.KMeans(12, n_init=2, **options).fit(ROWS, sample_weight=weights)
    result = ct.kmeans(ROWS, 12, n_init=2, sample_weight=weights, **options)
    np.testing.assert_array_equal(model.cluster_centers_, result.centers)
    for name in ("labels", "inertia", "sizes", "n_iter", "converged", "stop_reason", "history"):
        np.testing.assert_array_equal(getattr(model, f"{name}_"), getattr(result, name))


def test_the_fitting_shortcuts_pass_weights_on():
    X, weights, model = [[0], [4], [10]], [1, 3, 9], ct.KMeans(2)
    assert model.fit_predict(X, sample_weight=weights).tolist() == [1, 1, 0]
    assert model.fit_transform(X, sample_weight=weights).tolist() == [[10, 3], [6, 1], [0, 7]]
    assert model.score(X, sample_weight=weights) == -12


def test_from_centers_predicts_without_a_fit_and_refits_from_them():
    centers = np.array([[10.0, 0], [0, 0]])
    model = ct.KMeans.from_centers(centers, max_iter=5)
    centers[:] = 0
    assert model.predict([[1, 0], [9, 0], [5, 0]]).tolist() == [1, 0, 0]
    assert model.fit([[0, 0], [2, 0], [9, 0]]).cluster_centers_.tolist() == [[9, 0], [1, 0]]
    assert model.max_iter == 5


def test_columns_in_another_order_are_refused():
    for model in (ct.KMeans(4).fit(FRAME), ct.KMeans.from_centers(FRAME[:4])):
        with pytest.raises(ct.InputError, match="same order"):
            model.predict(FRAME[["b", "a", "c"]])


def test_output_columns_are_those_of_the_clusters_that_remain():
    model = ct.KMeans(3, init=[[0], [100], [5]], on_empty="drop").set_output(transform="polars")
    table = model.fit_transform(pl.DataFrame({"x": [0, 1, 5]}))
    assert table.to_dict(as_series=False) == {"kmeans0": [0.5, 0.5, 4.5], "kmeans1": [5, 4, 0]}


def test_a_failed_fit_leaves_the_model_as_it_was():
    model = ct.KMeans(4)
    with pytest.raises(ct.InputError):
        model.fit([[np.nan]] * 5)
    with pytest.raises(NotFittedError):
        model.predict(ROWS)
    labels = model.fit_predict(FRAME)
    with pytest.raises(ct.InputError):
        model.fit([[np.nan]] * 5)
    np.testing.assert_array_equal(model.predict(FRAME), labels)


def test_is_tuned_in_a_pipeline():
    pipeline = make_pipeline(StandardScaler(), ct.KMeans(n_init=1))
    search = GridSearchCV(pipeline, {"kmeans__n_clusters": [1, 4, 2]}, cv=3, error_score="raise").fit(FRAME)
    assert search.cv_results_["rank_test_score"].tolist() == [3, 1, 2]
    expected = ct.kmeans(StandardScaler().fit_transform(FRAME), 4, n_init=1).labels
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(search)).predict(FRAME), expected)


def test_does_not_copy_rows_that_it_can_use_as_they_are():
    X = np.random.default_rng(0).random((100_000, 100))
    model = ct.KMeans(3, init=X[:3], max_iter=2)
    assert_peak_below(0.75 * X.nbytes, lambda: model.fit(X).score(X))


def test_verbose_prints_each_pass(capsys):
    ct.KMeans(4, init=ROWS[:4]).fit(ROWS)
    assert capsys.readouterr() == ("", "")
    model = ct.KMeans(4, init=ROWS[:4], verbose=1).fit(ROWS)
    expected = [f"passes {done}/300, inertia {value:.8g}" for done, value in enumerate(model.history_, start=1)]
    assert capsys.readouterr().out.splitlines() == expected
