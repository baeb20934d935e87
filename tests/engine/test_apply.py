import numpy as np
import oracles
import pytest

import centroidal as ct
from centroidal.engine.lloyd import predict as apply

# One shape for each step that a single pass may take: plain, boxes and sketches.
SHAPES = [(500, 3, 4), (40_000, 2, 600), (30_000, 200, 500)]


def rows_and_centers(n, d, k):
    rng = np.random.default_rng(0)
    X = (rng.normal(size=(n, 2)) @ rng.normal(size=(2, d))).astype(np.float32)
    return X, X[:k].copy()


@pytest.mark.parametrize("shape", SHAPES)
def test_labels_costs_and_distances_are_those_of_brute_force(shape):
    X, centers = rows_and_centers(*shape)
    labels, some = apply.nearest(X, centers), slice(None, None, 11)
    squares = oracles.squared_distances(X[some], centers)
    np.testing.assert_array_equal(labels[some], squares.argmin(axis=1))
    np.testing.assert_allclose(apply.costs(X, centers, labels)[some], squares.min(axis=1), rtol=1e-12)
    np.testing.assert_allclose(apply.distances(X[some], centers), np.sqrt(squares), rtol=1e-5)


@pytest.mark.parametrize("bad", [np.nan, np.inf])
@pytest.mark.parametrize("row", [0, 321])
@pytest.mark.parametrize("shape", SHAPES)
def test_no_step_lets_a_bad_value_through(shape, row, bad):
    X, centers = rows_and_centers(*shape)
    X[row, 1] = bad
    with pytest.raises(ct.InputError, match=f"row {row}, column 1"):
        apply.nearest(X, centers)


@pytest.mark.parametrize("size", [1e-30, 1e30])
def test_float32_distances_neither_vanish_nor_overflow(size):
    X = np.array([[0, 0], [3, 4]], np.float32) * np.float32(size)
    np.testing.assert_allclose(apply.distances(X, X), [[0, 5 * size], [5 * size, 0]], rtol=1e-6)
    np.testing.assert_allclose(apply.distances(X, X[:1]), [[0], [5 * size]], rtol=1e-6)
