"""The projected filter's bounds hold, and it is chosen where it pays. `test_hosts` runs the bytes beneath it."""

import numpy as np
import oracles
import pytest

import centroidal as ct
from centroidal.engine.lloyd.byte_scoring import ByteScorer
from centroidal.engine.lloyd.projected_scoring import ProjectedScorer, principal_frame
from centroidal.engine.lloyd.steps import choice
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import BYTE_PATH, TILE
from centroidal.rows.dense import DenseRows

D = 200


def fading(rng, n, d=D):
    return rng.normal(size=(n, d)) / np.arange(1, d + 1)


ROWS = {
    "fading": fading,
    "normal": lambda rng, n: rng.normal(size=(n, D)),
    "nothing left out": lambda rng, n: fading(rng, n) * (np.arange(D) < 3),
    "heavy tails": lambda rng, n: rng.standard_cauchy(size=(n, D)),
    "offset": lambda rng, n: fading(rng, n) + 1e3,
    "near copies": lambda rng, n: rng.normal(size=(4, D))[rng.integers(4, size=n)] + 1e-4 * rng.normal(size=(n, D)),
    "ties": lambda rng, n: rng.integers(2, size=(n, D)) * (np.arange(D) < 6),
    "many scales": lambda rng, n: fading(rng, n) * 10 ** rng.uniform(-8, 5, (n, 1)),
}


def step_for(X, centers):
    full = ByteScorer(read_only(X), len(centers), 1, keeps_codes=False)
    return PlainStep(ProjectedScorer(read_only(X), full, 1, principal_frame(centers), 63), 1)


@pytest.mark.parametrize("data", ROWS)
@pytest.mark.parametrize("seed", range(3))
def test_scores_are_lower_bounds_and_labels_exact(data, seed):
    rng = np.random.default_rng(seed)
    both = ROWS[data](rng, TILE + 300).astype(np.float32)
    X, centers = both[:TILE], np.concatenate([both[TILE:], both[:TILE:3]])
    step = step_for(X, centers)
    step.assign(centers)
    np.testing.assert_array_equal(step.labels, oracles.nearest(X, centers))
    view, squares = step.scorer.view, oracles.squared_distances(X, centers)
    scores = step.scorer.scratch().scores[: squares.size].reshape(-1, TILE).T / view.unit
    allowance = 13 * view.error * oracles.squared_distances(X, view.origin[None])
    assert (scores <= squares + allowance).all()
    if data == "fading":
        assert np.median(scores / np.maximum(squares, 1e-9)) > 0.75


def test_far_rows_and_centres_keep_their_labels():
    rng = np.random.default_rng(0)
    X, centers = fading(rng, 70).astype(np.float32), fading(rng, 100).astype(np.float32)
    step = step_for(X, centers)
    for place, size in enumerate([1e10, 1e14, 1e18]):
        X[place] *= size
        centers[place] = 1.1 * X[place]
    step.assign(centers)
    np.testing.assert_array_equal(step.labels, oracles.nearest(X, centers))


@pytest.mark.skipif(BYTE_PATH == "portable", reason="bytes do not pay here")
def test_it_is_chosen_only_where_few_directions_tell_centres_apart(monkeypatch):
    monkeypatch.setattr(choice, "_PAIRS_PER_SCATTER_ELEMENT", 1)
    rng = np.random.default_rng(0)
    steep, flat = fading(rng, 3_600, 256).astype(np.float32), rng.normal(size=(3_600, 256)).astype(np.float32)
    for both, kind in ((steep, ProjectedScorer), (flat, ByteScorer)):
        X, centers = np.split(both, [600])
        assert type(choice.choose_step(DenseRows(read_only(X)), centers, "auto", passes=1).scorer) is kind
    X, centers = np.split(steep, [600])
    model = ct.KMeans.from_centers(centers)
    np.testing.assert_array_equal(model.predict(X)[:50], oracles.nearest(X[:50], centers))
    half = X.astype(np.float16)
    np.testing.assert_array_equal(model.predict(half), model.predict(half.astype(float)))
    with monkeypatch.context() as patch:  # It would leave all but the nearest to be measured one by one.
        patch.setattr(ProjectedScorer, "prepare_centers", None)
        found = model.search(X, 3)[1][:50]
    np.testing.assert_array_equal(found, oracles.squared_distances(X[:50], centers).argsort(axis=1)[:, :3])
    X[7, 7] = np.nan
    with pytest.raises(ct.InputError, match="NaN"):
        model.predict(X)
