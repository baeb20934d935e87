"""Every step gives the labels of brute force, pass after pass, however the centres move."""

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import centroidal as ct
from centroidal.engine.init.projection import leading_directions
from centroidal.engine.lloyd import partition
from centroidal.engine.lloyd.byte_scoring import ByteScorer
from centroidal.engine.lloyd.scoring import FloatScorer
from centroidal.engine.lloyd.steps import choice
from centroidal.engine.lloyd.steps.choice import choose_step
from centroidal.engine.lloyd.steps.elkan import ElkanStep
from centroidal.engine.lloyd.steps.hamerly import HamerlyStep
from centroidal.engine.lloyd.steps.kd_tree import KdTreeStep
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.kernels.filters.scratch import MEASURED, SCORED
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import BYTE_PATH
from centroidal.rows.dense import DenseRows

STEPS = {
    "plain": lambda X, k: PlainStep(FloatScorer(X, k), 2),
    "boxes": lambda X, k: KdTreeStep(FloatScorer(X, k), 2),
    "hamerly": lambda X, k: HamerlyStep(FloatScorer(X, k), 2, may_rest=True),
    "elkan": lambda X, k: ElkanStep(FloatScorer(X, k), 2, may_rest=True),
}
BYTE_STEPS = {
    "bytes": lambda X, k: PlainStep(ByteScorer(X, k, 2, keeps_codes=False), 2),
    "bytes and hamerly": lambda X, k: HamerlyStep(ByteScorer(X, k, 2, keeps_codes=True), 2, may_rest=True),
    "bytes and elkan": lambda X, k: ElkanStep(ByteScorer(X, k, 2, keeps_codes=True), 2, may_rest=True),
}


def with_outliers(rng, n, d):
    X = rng.normal(size=(n, d))
    X[rng.choice(n, 6)] *= 10.0 ** np.array([4, 9, 13, 15, 20, 36])[:, None]
    return X


DATA = {
    "noise": lambda rng, n, d: rng.random((n, d)),
    "ties": lambda rng, n, d: rng.integers(3, size=(n, d)) * 1.0,
    "duplicates": lambda rng, n, d: rng.normal(size=(60, d))[rng.integers(60, size=n)],
    "offset": lambda rng, n, d: rng.normal(size=(n, d)) + 1e6,
    "tight groups far apart": lambda rng, n, d: rng.normal(size=(n, d)) + 1e5 * rng.integers(3, size=(n, 1)),
    "few directions": lambda rng, n, d: rng.normal(size=(n, 2)) @ rng.normal(size=(2, d)),
    "tiny": lambda rng, n, d: rng.normal(size=(n, d)) * 1e-30,
    "huge": lambda rng, n, d: rng.normal(size=(n, d)) * 1e30,
    "outliers": with_outliers,
    "outlying columns": lambda rng, n, d: rng.normal(size=(n, d)) * 1e3 ** (np.arange(d) % 41 == 2),
    "signs": lambda rng, n, d: (
        rng.choice([-1.0, 1.0], (n, 1)) * np.ones(d) + rng.random((n, d)) * (rng.random((n, d)) < 0.02)
    ),
}


def assert_nearest(X, centers, labels):
    """The oracle sums in another order, so on inexact data it may part with us within float64's rounding."""
    squares = oracles.squared_distances(X, centers)
    if np.array_equal(centers, centers.round()) and np.abs(X).max() < 10:
        np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_allclose(squares[np.arange(len(X)), labels], squares.min(axis=1), rtol=1e-14)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("data", DATA)
@pytest.mark.parametrize("d", [3, 97])
def test_every_step_gives_the_same_bits_as_the_plain_one(monkeypatch, d, data, dtype):
    rng = np.random.default_rng(1)
    X, weights = DATA[data](rng, 3_001, d).astype(dtype), rng.integers(3, size=3_001)
    start = X[:23].copy()
    start[5], start[9] = start[4], start[9] + 50 * np.abs(X[:99]).mean()  # two clusters start empty

    results = {}
    for name, make in (STEPS | BYTE_STEPS if d >= 64 else STEPS).items():
        monkeypatch.setattr(partition, "choose_step", lambda rows, c, *_, make=make, **__: make(rows.values, len(c)))
        results[name] = ct.kmeans(X, len(start), init=start, sample_weight=weights, tol=0, max_iter=30)
        oracles.assert_same_bits(results[name], results["plain"])
    assert_nearest(X, results["plain"].centers, results["plain"].labels)


@pytest.mark.parametrize("step", STEPS | BYTE_STEPS)
@given(
    seed=st.integers(0, 2**32),
    n=st.integers(1, 700),
    d=st.sampled_from([1, 2, 4, 5, 16, 19, 70]),
    k=st.integers(1, 40),
    data=st.sampled_from(list(DATA)),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_bounds_survive_any_movement_of_the_centres(step, seed, n, d, k, data, dtype):
    rng = np.random.default_rng(seed)
    X = read_only(DATA[data](rng, n, d + 63 * (step in BYTE_STEPS)).astype(dtype))
    centers, assigner = X[rng.integers(n, size=k)], (STEPS | BYTE_STEPS)[step](X, k)
    for share in (1e-7, 0.0, 1e-3, 1.0, 0.05, 1e-5, 0.3, 0.0):
        assigner.assign(centers)
        assert_nearest(X, centers, assigner.labels)
        pull = share * (rng.random((k, 1)) < 0.3)
        centers = ((1 - pull) * centers + pull * X[rng.integers(n, size=k)]).astype(dtype)


@pytest.mark.parametrize("step", ["hamerly", "elkan"])
def test_labels_stay_right_through_a_rest_from_bounds(step):
    rng = np.random.default_rng(0)
    X = read_only(rng.normal(size=(2_000, 2)))
    assigner, centers, shares = STEPS[step](X, 30), X[:30].copy(), []
    for turn in range(30):
        centers = X[rng.choice(len(X), 30)] if 3 <= turn < 9 else centers + 1e-4
        before = assigner.n_distances
        assigner.assign(centers)
        assert_nearest(X, centers, assigner.labels)
        shares.append((assigner.n_distances - before) / len(X) / 30)
    assert min(shares[10:14]) >= 1, "it rests"
    assert shares[-1] < 0.5, "it returns to bounds"


def low_rank(n, d):
    rng = np.random.default_rng(0)
    return (oracles.blobs(n, 8, 40) @ rng.normal(size=(8, d)) + rng.normal(size=(n, d)) * 0.1).astype(np.float32)


has_fast_bytes = pytest.mark.skipif(BYTE_PATH == "portable", reason="this processor has no products of bytes")


def tight_groups(n, d):
    rng = np.random.default_rng(0)
    return rng.normal(size=(n, d)) + 1e4 * rng.normal(size=(2, d))[rng.integers(2, size=n)]


@pytest.mark.parametrize(
    ("make", "k", "step", "scorer", "most"),
    [
        (lambda: oracles.blobs(200_000, 2, 30), 50, KdTreeStep, FloatScorer, 0.05),
        (lambda: oracles.blobs(100_000, 12, 8), 8, HamerlyStep, FloatScorer, 0.4),
        (lambda: oracles.blobs(30_000, 12, 80), 80, ElkanStep, FloatScorer, 0.4),
        pytest.param(lambda: low_rank(20_000, 250), 80, ElkanStep, ByteScorer, 0.4, marks=has_fast_bytes),
    ],
)
def test_auto_prunes_in_each_regime(make, k, step, scorer, most):
    X = make()
    chosen = choose_step(DenseRows(read_only(X)), X[:k], "auto", 40)
    assert (type(chosen), type(chosen.scorer)) == (step, scorer)
    plain, auto = (ct.kmeans(X, k, init=X[:k], max_iter=40, tol=0, algorithm=name) for name in ("lloyd", "auto"))
    oracles.assert_same_bits(auto, plain)
    assert auto.n_distances < most * plain.n_distances


@pytest.mark.parametrize("data", DATA)
def test_blocks_that_measure_their_own_distances_keep_exact_labels(data):
    rng = np.random.default_rng(0)
    X = read_only(DATA[data](rng, 1_500, 128).astype(np.float32))
    centers, step = X[:150].copy(), BYTE_STEPS["bytes and elkan"](X, 150)
    for share in (0.3, 0.1, 0.02, 1e-6, 0.05, 0.0, 0.2, 0.01, 0.01):
        step.assign(centers)
        assert_nearest(X, centers, step.labels)
        pull = share * rng.choice([-1, 0, 1], (150, 1))
        centers = ((1 - pull) * centers + pull * X[rng.integers(len(X), size=150)]).astype(np.float32)


@has_fast_bytes
def test_measuring_own_distances_prunes_more_and_changes_no_bit(monkeypatch):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(10_000, 30)) @ rng.normal(size=(30, 256))).astype(np.float32)
    measuring = ct.kmeans(X, 256, init=X[:256], tol=0)
    monkeypatch.setattr("centroidal.engine.lloyd.steps.elkan._MANY_COLUMNS", 1_000)
    drifting = ct.kmeans(X, 256, init=X[:256], tol=0)
    oracles.assert_same_bits(measuring, drifting)
    assert measuring.n_distances < 0.95 * drifting.n_distances


def test_bytes_are_not_chosen_where_they_cannot_tell_centres_apart():
    X = read_only(tight_groups(5_000, 128))
    assert isinstance(choose_step(DenseRows(X), X[:256].copy(), "auto", 20).scorer, FloatScorer)


def test_bytes_that_leave_everything_in_doubt_are_given_up(monkeypatch):
    X = tight_groups(5_000, 64)
    scorer = ByteScorer(read_only(X), 40, 2, keeps_codes=True)
    monkeypatch.setattr(choice, "_byte_scorer_if_it_pays", lambda *_: scorer)
    plain, auto = (ct.kmeans(X, 40, init=X[:40], max_iter=20, tol=0, algorithm=name) for name in ("lloyd", "auto"))
    oracles.assert_same_bits(auto, plain)
    assert round(scorer.count(SCORED) / len(X) / 40) == 1 < auto.n_iter


@pytest.mark.parametrize("data", ["noise", "offset", "outlying columns"])
def test_bytes_leave_few_pairs_to_measure(data):
    X = DATA[data](np.random.default_rng(0), 2_000, 256)
    scorer = ByteScorer(read_only(X), 200, 1, keeps_codes=False)
    PlainStep(scorer, 1).assign(X[:200].copy())
    assert scorer.count(MEASURED) < 0.05 * scorer.count(SCORED)


def test_directions_are_orthonormal_or_zero():
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(500, 9)) * np.logspace(0, -6, 9)) @ rng.normal(size=(9, 100))
    basis = leading_directions(X, 24, 1).basis.astype(np.float64)
    used = basis.any(axis=1)
    assert used.sum() >= 4
    np.testing.assert_allclose(basis @ basis.T, np.diag(used * 1.0), atol=2e-7)
