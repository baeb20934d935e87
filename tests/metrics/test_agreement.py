from itertools import combinations, permutations

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn import metrics as reference

import centroidal as ct


def test_five_rows():
    truth, labels = list("aabbb"), [0, 0, 0, 1, 1]
    assert ct.metrics.pair_counts(truth, labels) == (2, 2, 2, 4)
    assert ct.metrics.rand_index(truth, labels) == 0.6
    assert ct.metrics.jaccard(truth, labels) == 1 / 3
    assert ct.metrics.purity(truth, labels) == 0.8


def test_news_articles_of_tan_steinbach_and_kumar():
    rows = "3 5 40 506 96 27; 4 7 280 29 39 2; 1 1 1 7 4 671; 10 162 3 119 73 2; 331 22 5 70 13 23; 5 358 12 212 48 13"
    table = np.array([row.split() for row in rows.split(";")], int)
    labels, truth = (index.ravel().repeat(table.ravel()) for index in np.indices(table.shape))
    assert (ct.metrics.contingency(truth, labels).table == table).all()
    assert ct.metrics.purity(truth, labels) == pytest.approx(0.720350, abs=1e-6)
    assert ct.metrics.entropy(truth, labels) == pytest.approx(1.145027, abs=1e-6)


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(0, 3)), min_size=1, max_size=20))
def test_against_scikit_learn_and_brute_force(rows):
    truth, labels = np.array(rows).T
    for ours, theirs in [
        (ct.metrics.rand_index, reference.rand_score),
        (ct.metrics.adjusted_rand_index, reference.adjusted_rand_score),
        (ct.metrics.mutual_information, reference.mutual_info_score),
        (ct.metrics.normalized_mutual_information, reference.normalized_mutual_info_score),
    ]:
        assert ours(truth, labels) == pytest.approx(theirs(truth, labels), abs=1e-12)
    pairs = [(a[1] == b[1], a[0] == b[0]) for a, b in combinations(rows, 2)]
    assert ct.metrics.pair_counts(truth, labels) == tuple(map(pairs.count, [(1, 1), (1, 0), (0, 1), (0, 0)]))
    best = max((np.array(order)[labels] == truth).mean() for order in permutations(range(4)))
    assert ct.metrics.matched_accuracy(truth, labels) == best


def test_products_of_pair_counts_do_not_overflow():
    truth, labels = np.arange(400_000) % 2, np.arange(400_000) % 4
    assert ct.metrics.adjusted_rand_index(truth, labels) == pytest.approx(0.5, abs=1e-5)


@pytest.mark.parametrize("kind", [list, np.array, pd.Series, pd.Categorical, pl.Series])
def test_text_labels(kind):
    found = ct.metrics.contingency(kind(["y", "x", "y"]), kind(["b", "b", "a"]))
    assert (list(found.clusters), list(found.classes)) == (["a", "b"], ["x", "y"])
    assert found.table.tolist() == [[0, 1], [1, 1]]


@pytest.mark.parametrize(
    ("truth", "cause"),
    [
        (["a", None], "missing"),
        (["a", np.nan], "missing"),
        ([1.0, np.nan], "missing"),
        ([None, None], "missing"),
        (pd.array(["a", None]), "missing"),
        ([1, "1"], "mixes"),
        ([1, 2, 3], "3 values"),
        ([[1], [2]], "shape"),
        ([], "shape"),
    ],
)
def test_bad_labels(truth, cause):
    with pytest.raises(ct.InputError, match=cause):
        ct.metrics.purity(truth, [0, 1])


def test_two_columns_of_ids_are_refused():
    with pytest.raises(ct.InputError, match="limit"):
        ct.metrics.contingency(np.arange(10_000), np.arange(10_000))
