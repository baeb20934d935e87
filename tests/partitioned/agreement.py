import numpy as np
import pytest


def assert_same(result, expected):
    """The same labels and course, and otherwise equal but for the order in which sums were rounded."""
    np.testing.assert_array_equal(result.labels, expected.labels)
    np.testing.assert_allclose(result.centers, expected.centers, rtol=1e-6, atol=1e-9)
    np.testing.assert_allclose(result.history, expected.history, rtol=1e-7, atol=1e-20)
    np.testing.assert_allclose(result.sizes, expected.sizes)
    assert result.sizes.dtype == expected.sizes.dtype
    assert result.inertia == pytest.approx(expected.inertia, rel=1e-7)
