import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.sparse import csgraph

from centroidal.methods.graph import NOISE, chains
from centroidal.methods.neighbours import links_from


@given(st.integers(0, 1000), st.integers(1, 3), st.integers(1, 8))
def test_chains_are_the_components_of_mutual_links(seed, width, count):
    near = links_from(np.random.default_rng(seed).normal(size=(150, width)), count, 1)
    links = np.zeros((150, 150), bool)
    np.put_along_axis(links, near, True, axis=1)
    links &= links.T
    is_core = links.sum(axis=1) > count / 3
    expected = csgraph.connected_components(links & is_core & is_core[:, None], directed=False)[1]
    np.testing.assert_array_equal(chains(near), np.where(is_core, expected, NOISE))
