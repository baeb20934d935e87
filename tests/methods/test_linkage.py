import numpy as np
import pytest
from scipy.cluster import hierarchy
from sklearn.cluster import AgglomerativeClustering

import centroidal as ct
from centroidal.estimators.hierarchical import Hierarchical
from centroidal.methods.linkage import LINKAGES
from centroidal.metrics import adjusted_rand_index

ROWS = np.random.default_rng(0).normal(size=(80, 3))


@pytest.mark.parametrize("most_copies", [1, 5])
@pytest.mark.parametrize("linkage", LINKAGES)
def test_equals_the_tree_of_repeated_rows(linkage, most_copies):
    X = ROWS.repeat(np.random.default_rng(1).integers(1, most_copies + 1, len(ROWS)), axis=0)
    model, tree = Hierarchical(6, linkage=linkage).fit(X), hierarchy.linkage(X, linkage)
    assert hierarchy.is_valid_linkage(model.tree_)
    np.testing.assert_allclose(model.tree_[:, 2], tree[-79:, 2])
    assert adjusted_rand_index(AgglomerativeClustering(6, linkage=linkage).fit_predict(X), model.labels_) == 1
    height = tree[-20:-18, 2].mean()
    assert adjusted_rand_index(hierarchy.fcluster(tree, height, "distance"), model.cut(height=height).labels_) == 1


def test_a_cut_equals_a_fresh_fit_and_leaves_the_model_alone():
    model = Hierarchical(3).fit(ROWS)
    assert np.array_equal(model.cut(7).labels_, Hierarchical(7).fit_predict(ROWS))
    assert np.array_equal(model.cut(7).predict(ROWS), model.cut(7).labels_)
    assert model.n_clusters == model.n_clusters_ == 3
    with pytest.raises(ct.InputError, match="either"):
        model.cut()


def test_tied_heights_still_give_k_clusters():
    assert len(set(Hierarchical(4, linkage="single").fit_predict(np.arange(10.0)[:, None]))) == 4


def test_warns_of_too_few_distinct_rows():
    with pytest.warns(ct.FewerClustersWarning):
        assert Hierarchical(5).fit([[1], [4], [9]] * 4).n_clusters_ == 3
