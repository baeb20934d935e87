import numpy as np

from centroidal.kernels.dense.hashing import group_rows
from centroidal.kernels.runtime.compiler import read_only
from centroidal.rows.dense import DenseRows


def test_rows_that_share_a_hash_are_told_apart():
    X = read_only(np.array([[1.0, 2], [3, 4], [1, 2], [1, 5], [3, 4]]))
    groups, leaders = np.empty(5, np.int32), np.empty(5, np.int32)
    count = group_rows(X, np.arange(5, dtype=np.int32), np.arange(5, dtype=np.uint64), 3, groups, leaders)
    assert (groups.tolist(), leaders[:count].tolist()) == ([0, 1, 0, 2, 1], [0, 1, 3])


def test_distinct_rows_are_those_of_numpy():
    rng = np.random.default_rng(0)
    X = rng.integers(4, size=(5_000, 4)) * rng.choice([-1.0, 1.0], size=(5_000, 4))  # with zeros of both signs
    distinct = DenseRows.checked(X, None, 2).distinct()
    expected, counts = np.unique(X + 0.0, axis=0, return_counts=True)
    order = np.lexsort(X[distinct.leaders].T[::-1])
    np.testing.assert_array_equal(X[distinct.leaders][order], expected)
    np.testing.assert_array_equal(distinct.weights[order], counts)
    np.testing.assert_array_equal(X[distinct.leaders][distinct.groups], X)
