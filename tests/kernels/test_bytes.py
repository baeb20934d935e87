"""The products of bytes are exact, and the 8-bit filter's bounds hold. `test_hosts` runs these on the other paths."""

import numpy as np
import oracles
import pytest
from scipy.linalg import block_diag, hadamard

from centroidal.engine.lloyd.byte_scoring import ByteScorer
from centroidal.engine.lloyd.steps.plain import PlainStep
from centroidal.kernels.filters.quantization import RESIDUAL, STEP
from centroidal.kernels.runtime.byte_products import PATH
from centroidal.kernels.runtime.compiler import read_only
from centroidal.kernels.runtime.host import TILE

D = 192
TRANSFORM = block_diag(*[hadamard(64)] * (D // 64))


def at_the_limits(rng, n):
    """Rows whose codes are all at one peak or the other, in pairs that keep their middle at zero."""
    signs = ByteScorer(read_only(np.zeros((1, D), np.float32)), 1, 1, False).view.rotation.factors
    codes = np.where(rng.random((n // 2, D)) < rng.choice([0, 0.02, 0.5], (n // 2, 1)), -1, 1)
    half = codes @ TRANSFORM * signs
    return np.concatenate([half, -half])


ROWS = {
    "normal": lambda rng, n: rng.normal(size=(n, D)),
    "at the limits": at_the_limits,
    "heavy tails": lambda rng, n: rng.standard_cauchy(size=(n, D)),
    "offset": lambda rng, n: rng.normal(size=(n, D)) + 1e5,
    "near copies": lambda rng, n: rng.normal(size=(4, D))[rng.integers(4, size=n)] + 1e-4 * rng.normal(size=(n, D)),
    "many scales": lambda rng, n: rng.normal(size=(n, D)) * 10 ** rng.uniform(-25, 5, (n, 1)),
}


@pytest.mark.parametrize("data", ROWS)
def test_a_residual_is_no_longer_than_its_bound(data):
    X = read_only(ROWS[data](np.random.default_rng(0), 100).astype(np.float32))
    view = ByteScorer(X, 1, 1, keeps_codes=True).view
    rotated = (X.astype(np.float64) - view.rotation.origin) * view.rotation.factors @ TRANSFORM
    codes = (view.codes.words.view(np.uint8) - np.uint8(PATH.row_offset)).view(np.int8)
    residuals = np.linalg.norm(rotated - codes * view.codes.facts[:, [STEP]].astype(np.float64), axis=1)
    assert (residuals <= view.codes.facts[:, RESIDUAL]).all()
    assert np.median(view.codes.facts[:, RESIDUAL] / np.linalg.norm(rotated, axis=1)) < 0.03


@pytest.mark.parametrize("data", ROWS)
@pytest.mark.parametrize("seed", range(5))
def test_scores_are_close_lower_bounds_and_labels_exact(data, seed):
    rng = np.random.default_rng(seed)
    X = read_only(ROWS[data](rng, TILE).astype(np.float32))
    centers = np.concatenate([X[::3], ROWS[data](rng, 20).astype(np.float32)])
    scorer = ByteScorer(X, len(centers), 1, keeps_codes=False)
    step = PlainStep(scorer, 1)
    step.assign(centers)
    squares = oracles.squared_distances(X, centers)
    np.testing.assert_allclose(squares[np.arange(TILE), step.labels], squares.min(axis=1), rtol=1e-14)
    scores = scorer.scratch().scores[: squares.size].reshape(-1, TILE).T / scorer.view.unit
    assert (scores <= squares).all()
    assert (scorer.scratch().reach >= squares.min(axis=1) * scorer.view.unit).all()
    if data in ("normal", "at the limits"):
        assert np.median(scores / np.maximum(squares, 1e-9)) > 0.75
