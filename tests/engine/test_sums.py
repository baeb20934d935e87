import numpy as np
import oracles
import pytest

from centroidal.engine.lloyd.sums import RunningSums
from centroidal.rows.dense import DenseRows


@pytest.mark.parametrize(("n", "d", "k"), [(50, 3, 4), (200_000, 5, 7), (3_000, 400, 90)])
@pytest.mark.parametrize(("far", "heavy"), [(1.0, 1.0), (1e60, 1.0), (1.0, 1e40)])
def test_a_row_that_passes_through_a_cluster_leaves_no_trace(n, d, k, far, heavy):
    rng = np.random.default_rng(0)
    X, weights = rng.normal(size=(n, d)), rng.random(n)
    X[0] *= far
    weights[0] *= heavy
    sums, centers = RunningSums(DenseRows.checked(X, weights, 2), X[:k] * 1e9), np.zeros((k, d))
    for home in (0, 1, k - 1):
        labels = rng.permutation(np.arange(n, dtype=np.int32) % (k - 1))
        labels[0] = home
        sums.record(labels)
        centers, cost, _ = sums.means(centers)
    np.testing.assert_allclose(centers, oracles.means(X, labels, weights), rtol=1e-9, atol=1e-11)
    assert cost == pytest.approx(oracles.inertia(X[1:], centers, labels[1:], weights[1:]), rel=1e-10)
    np.testing.assert_array_equal(sums.counts, np.bincount(labels))
