import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import sparse
from scipy.optimize import linprog

from centroidal.methods.constrained.transport import Transport


def linear_program(costs, limits):
    k, n = costs.shape
    each_item, each_cluster = sparse.kron(np.ones((1, k)), sparse.eye(n)), sparse.kron(sparse.eye(k), np.ones((1, n)))
    is_open = np.isfinite(costs.ravel())
    return linprog(
        np.where(is_open, costs.ravel(), 0),
        sparse.vstack([each_cluster, -each_cluster]),
        np.concatenate([limits[1], -limits[0]]),
        each_item,
        np.ones(n),
        np.column_stack([np.zeros(n * k), is_open]),
    ).fun


def assert_solves(transport, costs, limits):
    best = linear_program(costs, limits)
    assert transport.solve(lambda items: costs.take(items, axis=1), limits) == (best is not None)
    if best is not None:
        sizes = np.bincount(transport.labels, minlength=len(costs))
        np.testing.assert_array_equal(sizes, sizes.clip(*limits))
        assert costs[transport.labels, np.arange(costs.shape[1])].sum() == pytest.approx(best, rel=1e-9, abs=1e-9)


@given(st.integers(1, 60), st.integers(1, 7), st.sampled_from([1, 3, 10**6]), st.booleans(), st.integers(0, 999))
def test_cold_and_warm_starts_equal_the_linear_program(n, k, levels, has_bars, seed):
    rng, transport = np.random.default_rng(seed), Transport(n, k)
    for _ in range(3):
        costs = rng.integers(levels, size=(k, n)) * rng.choice([0.1, 1, 50], (k, 1))
        if has_bars:
            costs[1:][rng.random((k - 1, n)) < 0.4] = np.inf
        sizes = rng.multinomial(n, rng.dirichlet(np.ones(k)))
        limits = (sizes + [[-1], [1]] * rng.choice([0, 0, 1, 5, n], (2, k))).clip(0)
        assert_solves(transport, costs, limits)


@pytest.mark.parametrize("limits", [(250, 250), (200, 1500), (0, 270)])
def test_prices_from_a_sample_and_from_the_last_pass_lead_to_the_optimum(limits):
    rng, transport = np.random.default_rng(0), Transport(1500, 6)
    X, centers = rng.exponential(size=(1500, 2)).round(1), rng.exponential(size=(6, 1, 2))
    for step in (0, 0.01, 1):
        centers += step * rng.normal(size=centers.shape)
        assert_solves(transport, np.square(X - centers).sum(axis=2), np.repeat(limits, 6).reshape(2, 6))
