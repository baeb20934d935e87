from fractions import Fraction
from itertools import pairwise

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st

import centroidal as ct


def least_inertia(values, weights, k):
    """The textbook table, in exact fractions."""
    order = np.argsort(values)
    x, w = ([Fraction(float(v)) for v in column[order]] for column in (values, weights))
    mass, total, square = (np.cumsum([0, *(b * a**power for a, b in zip(x, w, strict=True))]) for power in range(3))
    n = len(x)
    cost = {
        (i, j): square[j] - square[i] - (total[j] - total[i]) ** 2 / (mass[j] - mass[i])
        for j in range(n + 1)
        for i in range(j)
    }
    best = {j: cost[0, j] for j in range(1, n + 1)}
    for used in range(2, k + 1):
        best = {j: min(best[i] + cost[i, j] for i in range(used - 1, j)) for j in range(used, n + 1)}
    return float(best[n])


KINDS = {
    "smooth": lambda rng, n: rng.normal(size=n),
    "evenly spaced, so that many k share a price": lambda rng, n: np.arange(n) * 1.0,
    "whole numbers": lambda rng, n: rng.permutation(2 * n)[:n] * 1.0,
    "offset": lambda rng, n: rng.normal(size=n) + 1e6,
    "all scales": lambda rng, n: rng.lognormal(0, 12, size=n),
    "outliers": lambda rng, n: np.append(rng.normal(size=n - 2), [-1e15, 1e12]),
}


@pytest.mark.parametrize("kind", KINDS)
@given(seed=st.integers(0, 2**32), n=st.integers(3, 28), share=st.floats(0, 1), is_weighted=st.booleans())
def test_one_column_is_solved_exactly(kind, seed, n, share, is_weighted):
    rng = np.random.default_rng(seed)
    values, k = KINDS[kind](rng, n), 1 + int(share * (n - 1))
    weights = rng.integers(1, 50, size=n) if is_weighted else np.ones(n)
    result = ct.kmeans(values[:, None], k, sample_weight=weights if is_weighted else None)
    assert (result.stop_reason, len(result.centers)) == ("exact", k)
    assert result.inertia == pytest.approx(least_inertia(values, weights, k), rel=1e-9, abs=0)


def test_a_long_even_column_is_cut_evenly():
    X = np.random.default_rng(0).permutation(600_000)[:, None] * 1.0
    result = ct.kmeans(X, 150)
    assert set(result.sizes) == {4_000}
    assert {b - a for a, b in pairwise(result.centers[:, 0])} == {4_000}


def test_no_restart_beats_it_on_a_long_column():
    X = np.random.default_rng(0).lognormal(size=(50_000, 1)).astype(np.float32)
    result = ct.kmeans(X, 30)
    oracles.assert_consistent(X, result)
    assert result.inertia < ct.kmeans(X, 30, effort="plain", tol=0).inertia


def test_a_search_in_many_short_calls_ends_at_the_same_cuts(monkeypatch):
    X = np.random.default_rng(0).lognormal(size=(500, 1))
    whole = ct.kmeans(X, 9)
    monkeypatch.setattr("centroidal.engine.init.exact_1d.STEPS_AT_ONCE", 7)
    np.testing.assert_array_equal(ct.kmeans(X, 9).centers, whole.centers)
