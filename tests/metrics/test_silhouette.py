import subprocess
import sys

import numpy as np
import pytest
from allocations import assert_peak_below
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, chebyshev
from sklearn.metrics import silhouette_samples as reference

import centroidal as ct


def groups(sizes, d=5, gap=1.5):
    rng = np.random.default_rng(0)
    labels = rng.permutation(np.arange(len(sizes)).repeat(sizes))
    return rng.normal(size=(len(labels), d)) + gap * rng.normal(size=(len(sizes), d))[labels], labels


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine", "precomputed"])
@pytest.mark.parametrize("sizes", [[700, 1, 300, 2, 17], [2] * 150])
def test_against_scikit_learn(metric, sizes):
    X, labels = groups(sizes)
    X[:20] = X[20]
    X = cdist(X, X) if metric == "precomputed" else X
    found, expected = ct.metrics.silhouette(X, labels, metric=metric), reference(X, labels, metric=metric)
    assert (found.exact, found.standard_error) == (True, 0)
    assert found.values == pytest.approx(expected, abs=1e-7)
    assert found.score == pytest.approx(expected.mean(), abs=1e-7)
    assert found.cluster_scores == pytest.approx([expected[labels == c].mean() for c in range(len(sizes))], abs=1e-7)


def test_a_function_as_metric_and_text_as_labels():
    X, labels = groups([30, 1, 20])
    found = ct.metrics.silhouette_samples(X, np.array(["c", "b", "a"])[labels], metric=chebyshev)
    assert found == pytest.approx(reference(X, labels, metric="chebyshev"))


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 3), st.integers(0, 3)), max_size=25))
def test_weights_are_repeated_rows(rows):
    values, labels, weights = np.array([(0, 0, 2), (3, 1, 1), *rows]).T
    repeated = values.repeat(weights)
    expected = reference(abs(repeated - repeated[:, None]), labels.repeat(weights), metric="precomputed")
    found = ct.metrics.silhouette(values[:, None], labels, sample_weight=weights)
    assert found.values.repeat(weights) == pytest.approx(expected)
    assert found.score == pytest.approx(expected.mean())


def test_weights_that_are_equal_shares_change_nothing():
    X, labels = groups([30, 1, 20])
    assert ct.metrics.silhouette_samples(X, labels, sample_weight=1 / 51) == pytest.approx(reference(X, labels))


def test_offsets_do_no_harm():
    X, labels = groups([100, 100])
    X = (X * 8).round()
    for moved in (X + 1e14, (X + 1e6).astype(np.float32)):
        assert ct.metrics.silhouette_samples(moved, labels) == pytest.approx(reference(X, labels), abs=1e-12)


@pytest.mark.parametrize("exact", [True, False])
def test_neither_threads_nor_row_order_change_a_bit(exact):
    X, labels = groups([5000, 1500, 40])
    rng = np.random.default_rng(1)
    weights, order = rng.random(len(X)), rng.permutation(len(X))
    one = ct.metrics.silhouette(X, labels, sample_weight=weights, exact=exact, n_threads=1)
    other = ct.metrics.silhouette(X[order], labels[order], sample_weight=weights[order], exact=exact, n_threads=3)
    assert (one.score, one.standard_error) == (other.score, other.standard_error)
    assert (np.sort(one.values) == np.sort(other.values)).all()


def test_memory_is_linear_with_many_clusters():
    X, labels = groups([4] * 1500, d=2)
    assert_peak_below(1000 * len(X), lambda: ct.metrics.silhouette_score(X, labels, n_threads=1))


@pytest.mark.parametrize("outlier", [0, 1e4])
def test_the_estimate_misses_by_about_its_standard_error(outlier):
    X, labels = groups([5000, 3000, 5], d=3)
    X[0] += outlier
    exact = ct.metrics.silhouette(X, labels, exact=True)
    estimates = [ct.metrics.silhouette(X, labels, exact=False, random_state=seed) for seed in range(8)]
    misses = [(found.score - exact.score) / found.standard_error for found in estimates]
    assert 0.3 < np.sqrt(np.mean(np.square(misses))) < 2
    assert max(found.standard_error for found in estimates) < 0.02
    assert (estimates[0].labels == labels[estimates[0].rows]).all()
    assert (estimates[0].labels == 2).sum() == 5
    assert estimates[0].cluster_scores == pytest.approx(exact.cluster_scores, abs=0.05)


@pytest.mark.parametrize("metric", ["manhattan", "cosine", "precomputed", lambda a, b: abs(a[0] - b[0])])
def test_the_estimate_with_weights_and_other_metrics(metric):
    X, labels = groups([5000, 2000, 9] if metric in ("manhattan", "cosine") else [250, 150, 9], d=2)
    X = cdist(X, X) if metric == "precomputed" else X
    options = {"metric": metric, "sample_weight": np.where(labels == 2, 0, np.arange(len(X)) % 4)}
    found = ct.metrics.silhouette(X, labels, exact=False, **options)
    assert list(found.clusters) == [0, 1]
    exact = ct.metrics.silhouette_score(X, labels, **options)
    assert found.score == pytest.approx(exact, abs=3 * found.standard_error + 1e-12)


def test_large_inputs_are_estimated_unless_they_repeat_few_rows():
    X, labels = groups([30_000, 20_000], d=2)
    assert "estimated" in repr(ct.metrics.silhouette(X, labels))
    assert ct.metrics.silhouette(X.round(), labels).exact


@pytest.mark.parametrize(
    ("X", "options", "cause"),
    [
        ([[1], [2]], {}, "2 rows and 3 labels"),
        ([[1], [2], [np.nan]], {}, "row 2"),
        ([[1], [0], [2]], {"metric": "cosine"}, "row 1 is all zeros"),
        ([[1], [2], [3]], {"metric": "precomputed"}, "square"),
        (np.eye(3), {"metric": "precomputed"}, "diagonal"),
        (np.eye(3), {"metric": "hamming"}, "metric must be"),
        (np.eye(3), {"metric": lambda a, b: np.nan}, "finite"),
        (np.eye(3), {"n_threads": 0}, "n_threads"),
        (np.eye(3), {"random_state": -1}, "random_state"),
        (np.eye(3), {"sample_weight": [1, 1, 0]}, "two clusters"),
    ],
)
def test_bad_input(X, options, cause):
    with pytest.raises(ct.InputError, match=cause):
        ct.metrics.silhouette(X, [0, 0, 1], **options)


def test_scikit_learn_is_not_imported():
    code = "ct.metrics.silhouette([[0], [1], [5]], [0, 0, 1]); ct.metrics.matched_accuracy([0, 1], [1, 0])"
    command = f"import sys, centroidal as ct; {code}; assert 'sklearn' not in sys.modules"
    subprocess.run([sys.executable, "-c", command], check=True)
