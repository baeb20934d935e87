"""A parameter that is set after a fit changes only the next fit."""

import pickle

import numpy as np
import oracles
import pytest

import centroidal as ct
from centroidal.estimators.storage import write_model

ROWS = oracles.blobs(90, 3, 3)
GAPPY = np.where(np.arange(ROWS.size).reshape(ROWS.shape) % 11, ROWS, np.nan)
# For every parameter, values that it may take instead. The test fails for one that is missing here.
OTHERS = {
    **dict.fromkeys(["n_clusters", "n_init", "max_iter", "random_state", "n_threads", "verbose"], (2,)),
    **dict.fromkeys(["batch_size", "max_no_improvement", "init_size", "min_samples", "min_cluster_size"], (30,)),
    **dict.fromkeys(["size_min", "size_max", "weight_min", "weight_max"], (30, [10, None, 40])),
    **dict.fromkeys(["tol", "inertia_tol", "reassignment_ratio", "trim", "reg_covar", "eps"], (0.4,)),
    **dict.fromkeys(["copy_x", "compute_labels", "refine"], (True, False)),
    "init": ("random", ROWS[:2]),
    "algorithm": ("elkan",),
    "effort": ("plain",),
    "metric": ("euclidean", "cosine", "gower", "precomputed"),
    "missing": ("error", "ignore"),
    "on_empty": ("drop",),
    "memory": ("1GB",),
    "bisecting_strategy": ("random",),
    "categorical": ([0],),
    "covariance_type": ("diag", "tied"),
    "cluster_selection_method": ("leaf",),
    "linkage": ("single",),
    "distance_threshold": (0.1,),
}
MODELS = {
    "kmeans": (lambda X: ct.KMeans(3).fit(X), ROWS),
    "cosine": (lambda X: ct.KMeans(3, metric="cosine").fit(X), ROWS),
    "gaps": (lambda X: ct.KMeans(3, missing="ignore").fit(X), GAPPY),
    "centres": (lambda X: ct.KMeans.from_centers(X[:3], metric="cosine"), ROWS),
    "bisecting": (lambda X: ct.BisectingKMeans(7).fit(X), ROWS),
    "refined": (lambda X: ct.BisectingKMeans(7, refine=True).fit(X), ROWS),
    "minibatch": (lambda X: ct.MiniBatchKMeans(3).fit(X), ROWS),
    "trimmed": (lambda X: ct.TrimmedKMeans(3).fit(X), ROWS),
    "medoids": (lambda X: ct.KMedoids(3, metric="manhattan").fit(X), ROWS),
    "gower": (lambda X: ct.KMedoids(3, metric="gower").fit(X), GAPPY),
    "constrained": (lambda X: ct.ConstrainedKMeans(3, size_min=20, n_init=1).fit(X), ROWS),
    "auto": (lambda X: ct.AutoClustering(3).fit(X), ROWS),
    "gmm": (lambda X: ct.GaussianMixture(3).fit(X), ROWS),
    "dbscan": (lambda X: ct.DBSCAN().fit(X), ROWS),
    "hdbscan": (lambda X: ct.HDBSCAN().fit(X), ROWS),
    "hierarchical": (lambda X: ct.Hierarchical(3).fit(X), ROWS),
}


def answers(model, X):
    names = "predict", "transform", "score", "predict_proba", "score_samples", "assign"
    found = {name: getattr(model, name)(X) for name in names if hasattr(model, name)}
    return found | ({"cut": model.cut(2).predict(X)} if hasattr(model, "cut") else {})


@pytest.mark.parametrize(("fit", "X"), MODELS.values(), ids=MODELS)
def test_no_parameter_changes_a_fitted_model(fit, X, tmp_path):
    fitted = fit(X)
    expected = answers(fitted, X)
    fitted.save(tmp_path / "first.json")
    for name in fitted.get_params():
        for value in OTHERS[name]:
            model = pickle.loads(pickle.dumps(fitted)).set_params(**{name: value})
            model.save(tmp_path / "model.json")
            reopened = ct.load(tmp_path / "first.json").set_params(**{name: value})
            for one in (model, pickle.loads(pickle.dumps(model)), ct.load(tmp_path / "model.json"), reopened):
                np.testing.assert_equal(answers(one, X), expected, err_msg=f"{name}={value}")


def test_the_next_fit_takes_the_parameter_even_after_saving(tmp_path):
    ct.KMeans(3).fit(ROWS).set_params(metric="cosine").save(tmp_path / "model.json")
    refitted = ct.load(tmp_path / "model.json").fit(ROWS)
    assert refitted.score(ROWS) == pytest.approx(-ct.kmeans(ROWS, 3, metric="cosine").inertia)


def test_a_version_1_body_has_its_metric_among_the_parameters(tmp_path):
    model = ct.KMeans(3, metric="cosine").fit(ROWS)
    body = {name: part for name, part in model.to_saved().items() if name not in ("metric", "missing")}
    write_model(tmp_path / "model.json", "kmeans", body)
    assert ct.load(tmp_path / "model.json").set_params(metric="euclidean").score(ROWS) == model.score(ROWS)
