import numpy as np
import pytest
from scipy.cluster import hierarchy

import centroidal as ct
from centroidal.estimators.hierarchical import Hierarchical
from centroidal.plot import dendrogram


def tips(ax):
    return [label.get_text() for label in ax.get_xticklabels()]


def test_draws_the_top_of_a_large_tree_as_scipy_orders_it(ax):
    model = Hierarchical(4).fit(np.random.default_rng(0).normal(size=(500, 2)))
    assert dendrogram(model, ax, branches=12) is ax
    theirs = hierarchy.dendrogram(model.tree_, 12, "lastp", no_plot=True)
    assert [f"({text})" for text in tips(ax)] == theirs["ivl"]
    assert model.tree_[-4, 2] < ax.lines[0].get_ydata()[0] < model.tree_[-3, 2]


def test_names_single_rows_as_text(ax):
    model = Hierarchical(2).fit([[0], [1], [5], [5]])
    assert sorted(tips(dendrogram(model, ax, names=["$a^$", "b", "c", "d"]))) == ["2", r"\$a^\$", "b"]
    with pytest.raises(ct.InputError, match="one name for each row"):
        dendrogram(model, ax, names=["a"])


@pytest.mark.parametrize(("n", "k"), [(1, 1), (5, 5), (100, 60)])
def test_any_cut_can_be_drawn(ax, n, k):
    dendrogram(Hierarchical(k).fit(np.arange(n)[:, None] ** 1.5), ax)
    assert sum(map(int, tips(ax))) == n


def test_refuses_another_model(ax):
    with pytest.raises(ct.InputError, match="fitted Hierarchical"):
        dendrogram(Hierarchical(), ax)
