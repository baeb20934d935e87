import numpy as np
import pytest
from sklearn.cluster import KMeans

import centroidal as ct
from centroidal import progress
from centroidal.explain.verdict import SHAKY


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


@pytest.mark.parametrize(("n", "d", "k"), [(3_000, 2, 60), (3_000, 64, 64)])
def test_many_cuts_of_one_cloud_are_as_unstable_as_whole_refits_show(n, d, k):
    rng = np.random.default_rng(0)
    X, overlaps = rng.random((n, d)) * 0.8 ** np.arange(d), []
    labels = ct.kmeans(X, k).labels
    for seed in range(1, 6):
        counts = np.bincount(rng.integers(n, size=n), minlength=n)
        found = ct.kmeans(X, k, sample_weight=counts, random_state=seed).labels
        shared = np.bincount(labels * k + found, counts, k * k).reshape(k, k)
        overlaps.append((shared / (shared.sum(axis=0) + shared.sum(axis=1)[:, None] - shared)).max(axis=1))
    assert ct.stability(X, labels).scores.mean() == pytest.approx(np.mean(overlaps), abs=0.07)


@pytest.mark.parametrize(("d", "spread"), [(8, 6), (64, 1.5)])
def test_many_real_groups_are_stable_whatever_the_seeds_missed(d, spread):
    rng = np.random.default_rng(0)
    groups = rng.integers(80, size=4_000)
    X = spread * rng.normal(size=(80, d))[groups] + rng.normal(size=(4_000, d))
    assert ct.stability(X, groups).scores.min() > 0.9


def test_small_groups_beside_large_ones_are_not_called_unstable():
    rng = np.random.default_rng(0)
    groups = np.arange(20).repeat(np.geomspace(15, 1_200, 20).astype(int))
    X = 9 * np.vstack([np.eye(10), -np.eye(10)])[groups] + rng.normal(size=(len(groups), 10))
    assert ct.stability(X, groups, n_resamples=60).scores.min() > SHAKY


def test_the_refits_report_no_stages_of_their_own():
    X, stages = np.random.default_rng(0).normal(size=(2_000, 64)), set()
    with progress.watch(lambda event: stages.add(event.stage)):
        ct.stability(X, np.arange(2_000) % 64, n_resamples=2)
    assert stages - {progress.COMPILING} == {"resampling"}
