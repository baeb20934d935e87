"""What programs and tools that were made for scikit-learn rely on."""

import pickle
import subprocess
import sys
import warnings

import numpy as np
import oracles
import pandas as pd
import pytest
import sklearn.cluster
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning

import centroidal as ct

ROWS = oracles.blobs(300, 4, 6)
ESTIMATORS = [name for name in ct.__all__ if hasattr(getattr(ct, name), "fit_predict")]


@pytest.mark.parametrize("name", ESTIMATORS)
def test_every_fitted_attribute_is_declared_for_editors(name):
    kind = getattr(ct, name)
    model = kind().fit(pd.DataFrame(ROWS[:60], columns=list("abcd")))
    declared = {attribute for base in kind.__mro__ for attribute in getattr(base, "__annotations__", {})}
    fitted = {attribute for attribute in vars(model) if attribute.endswith("_")}
    assert {"labels_", "feature_names_in_"} <= fitted <= declared
    assert not [attribute for attribute in fitted if hasattr(kind(), attribute)]


@pytest.mark.parametrize(
    "rule",
    [
        {"category": ConvergenceWarning},
        {"category": ct.FewerClustersWarning},
        {"message": "Number of distinct clusters"},
    ],
    ids=["their class", "our class", "their words"],
)
def test_filters_catch_too_few_clusters(rule):
    with warnings.catch_warnings(action="ignore"):
        warnings.filterwarnings("error", **rule)
        with pytest.raises(ct.FewerClustersWarning) as caught:
            ct.KMeans(3).fit(ROWS[[0, 0, 1]])
    assert pickle.loads(pickle.dumps(caught.value)).args == caught.value.args


def test_functions_warn_without_importing_scikit_learn():
    code = "import sys, centroidal as ct; ct.kmeans([[0, 1]] * 2, 2); ct.kmeans_plusplus([[0, 1]] * 2, 2)"
    done = subprocess.run([sys.executable, "-c", f"{code}; sys.exit('sklearn' in sys.modules)"], capture_output=True)
    assert (done.returncode, b"FewerClustersWarning" in done.stderr) == (0, True)


@pytest.mark.parametrize("trials", [None, 1])
def test_seeds_are_as_good_as_scikit_learns(trials):
    def mean_inertia(seeding):
        seeds = (seeding(ROWS, 8, random_state=seed, n_local_trials=trials)[0] for seed in range(100))
        return np.mean([oracles.squared_distances(ROWS, centers).min(axis=1).sum() for centers in seeds])

    assert mean_inertia(ct.kmeans_plusplus) == pytest.approx(mean_inertia(sklearn.cluster.kmeans_plusplus), rel=0.06)


@pytest.mark.parametrize("rows", [300, 20_000])
def test_seeds_are_distinct_rows_of_positive_weight(rows):
    X, weights = oracles.blobs(rows, 4, 6).astype(np.float32), np.arange(rows) % 10
    centers, indices = ct.kmeans_plusplus(X, 20, sample_weight=weights)
    np.testing.assert_array_equal(centers, X[indices], strict=True)
    assert len(set(indices)) == 20
    assert weights[indices].all()
    np.testing.assert_array_equal(ct.kmeans_plusplus(sparse.csr_array(X), 20, sample_weight=weights)[1], indices)


def test_seeding_explains_what_it_cannot_do():
    with pytest.warns(ct.FewerClustersWarning):
        assert len(ct.kmeans_plusplus(ROWS[[0, 0, 1]], 3)[1]) == 2
    for options in ({"x_squared_norms": [1]}, {"n_local_trials": 0}):
        with pytest.raises(ct.InputError, match=next(iter(options))):
            ct.kmeans_plusplus(ROWS, 3, **options)
