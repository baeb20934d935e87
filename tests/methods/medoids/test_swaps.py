import numpy as np
import pytest
from scipy.spatial.distance import cdist

from centroidal.methods.dissimilarity import Dissimilarity
from centroidal.methods.medoids import DistanceCache, FasterPam


@pytest.mark.parametrize("k", [1, 2, 7])
@pytest.mark.parametrize("keeps_table", [True, False])
def test_no_swap_gains_after_a_descent(k, keeps_table):
    rng = np.random.default_rng(k)
    X, weights = rng.random((70, 2)), rng.random(70)
    X[0] = 1e17  # beside its distances, the others' would vanish from a difference
    weights[0] = 1 if k > 1 else 0
    cache, D = DistanceCache(Dissimilarity(X, "euclidean"), np.arange(70), weights), cdist(X, X)
    if not keeps_table:
        cache.kept = None
    swaps = FasterPam(cache, np.arange(1, k + 1))
    swaps.descend()
    assert swaps.cost == pytest.approx(D[:, swaps.medoids].min(axis=1) @ weights)
    for medoid in range(k):
        others = D[:, np.delete(swaps.medoids, medoid)].min(axis=1, initial=np.inf)
        assert (np.minimum(D, others) @ weights).min() >= swaps.cost * (1 - 1e-9)
