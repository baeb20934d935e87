import numpy as np
import pytest
from sklearn.cluster import KMeans

import centroidal as ct


@pytest.fixture
def clustered():
    """A round cloud that has to be cut in two somewhere, and a group of its own."""
    rng = np.random.default_rng(0)
    X = np.concatenate([rng.normal(size=(400, 4)), 30 + rng.normal(size=(60, 4))])
    return X, ct.kmeans(X, 3).labels


def test_against_a_plain_bootstrap(clustered):
    X, labels = clustered
    rng, overlaps = np.random.default_rng(1), []
    for seed in range(40):
        counts = np.bincount(rng.integers(len(X), size=len(X)), minlength=len(X))
        found = KMeans(3, n_init=8, random_state=seed).fit(X, sample_weight=counts).labels_
        pairs = [[((labels == a)[counts > 0], (found == b)[counts > 0]) for b in range(3)] for a in range(3)]
        overlaps.append([max((a & b).sum() / (a | b).sum() for a, b in row) for row in pairs])
    scores = ct.stability(X, labels, n_resamples=40).scores
    assert scores == pytest.approx(np.mean(overlaps, axis=0), abs=0.1)
    assert scores[:2].max() < 0.85
    assert scores[2] == 1


def test_order_threads_and_names_change_nothing(clustered):
    X, labels = clustered
    named = ct.stability(X[::-1], np.array(["a", "b", "c"])[labels[::-1]], n_threads=2)
    assert named.clusters.tolist() == ["a", "b", "c"]
    assert named.scores.tolist() == ct.stability(X, labels, n_threads=1).scores.tolist()


def test_refusals(clustered):
    X, labels = clustered
    with pytest.raises(ct.InputError, match="Give each row one label"):
        ct.stability(X, labels[1:])
    with pytest.raises(ct.InputError, match="limit"):
        ct.stability(X, np.arange(len(X)))
