import numpy as np
import pytest
from sklearn import metrics as reference

import centroidal as ct

RNG = np.random.default_rng(0)
LABELS = np.append(RNG.integers(4, size=40_000), 9)  # Several blocks, and a cluster of one row.
X = (RNG.normal(size=(len(LABELS), 5)) * 4).round() + LABELS[:, None]


def measures(X, labels, **options):
    sums = ct.metrics.sums_of_squares(X, labels, **options)
    indices = ct.metrics.calinski_harabasz(X, labels, **options), ct.metrics.davies_bouldin(X, labels, **options)
    return [*sums.cluster_wss, *sums.cluster_bss, *indices]


def test_six_points():
    sums = ct.metrics.sums_of_squares([[0, 0], [1, 1], [3, 1], [2, 2], [4, 3], [5, 5]], list("aaaabb"))
    assert (sums.wss, sums.bss, sums.tss) == pytest.approx((9.5, 24, 33.5))
    assert sums.cluster_wss == pytest.approx([7, 2.5])


def test_against_definitions_and_scikit_learn():
    sums = ct.metrics.sums_of_squares(X, LABELS)
    assert sums.cluster_tss == pytest.approx([np.square(X[c == LABELS] - X.mean(0)).sum() for c in sums.clusters])
    theirs = reference.calinski_harabasz_score(X, LABELS), reference.davies_bouldin_score(X, LABELS)
    assert measures(X, LABELS)[-2:] == pytest.approx(theirs, rel=1e-10)


@pytest.mark.parametrize("moved", [X + 1e14, (X + 1e6).astype(np.float32)])
def test_offsets_do_no_harm(moved):
    assert measures(moved, LABELS) == pytest.approx(measures(X, LABELS), rel=1e-10)


def test_weights_are_repeated_rows():
    weights = np.append(np.arange(40_000) % 3, 0)
    repeated = measures(X.repeat(weights, axis=0), LABELS.repeat(weights))
    assert measures(X, LABELS, sample_weight=weights) == pytest.approx(repeated, rel=1e-10)


def test_degenerate_clusterings_rank_as_they_should():
    assert ct.metrics.calinski_harabasz([[0], [0], [1], [1]], [0, 0, 1, 1]) == np.inf
    assert ct.metrics.davies_bouldin([[0], [0], [1], [1]], [0, 0, 1, 1]) == 0
    assert ct.metrics.davies_bouldin([[-1], [1], [-2], [2]], [0, 0, 1, 1]) == np.inf


@pytest.mark.parametrize("name", ["calinski_harabasz", "davies_bouldin", "silhouette_score"])
def test_one_cluster_is_refused(name):
    with pytest.raises(ct.InputError, match="two clusters"):
        getattr(ct.metrics, name)([[0], [1]], [3, 3])
