import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from centroidal.methods.trimmed import cutoff


@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 5)), max_size=20), st.integers(0, 99))
def test_the_cutoff_is_the_least_that_trims_no_more_than_asked(pairs, percent):
    costs, weights = np.array([*pairs, (4, 1)]).T
    least = min(cost for cost in costs[weights > 0] if 100 * weights[costs > cost].sum() <= percent * weights.sum())
    assert cutoff(costs, weights, percent / 100) == cutoff(costs.repeat(weights), None, percent / 100) == least
