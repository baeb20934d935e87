"""A segmentation beside the pandas frame that it came from, and in plots."""

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure

import centroidal as ct
from centroidal.errors import InputError

N = 80


@pytest.fixture
def frame():
    group = np.arange(N) % 2
    frame = pd.DataFrame(10 * group[:, None] + np.random.default_rng(0).normal(size=(N, 2)), columns=["a", "b"])
    frame.iloc[[0, 7]] = np.nan
    return frame.assign(kind=np.take(["x", "y"], group))


@pytest.fixture
def found(frame):
    return ct.segment(frame, 2, truth="kind", method="hierarchical").renamed({0: "_Loyal $x$"})


@pytest.mark.parametrize(
    "index",
    [
        pd.RangeIndex(N),
        pd.Index(np.arange(N)[::-1] // 2),
        pd.date_range("2026-01-01", periods=N, tz="Europe/Paris", name="day"),
        pd.MultiIndex.from_product([["north", "south"], range(N // 2)], names=["region", None]),
    ],
)
def test_to_pandas_has_the_inputs_index_and_a_gap_for_a_row_left_out(frame, index):
    found = ct.segment(frame.set_axis(index), 2, columns=["a", "b"])
    added = found.to_pandas()
    pd.testing.assert_index_equal(added.index, index)
    assert list(added) == ["cluster", "cluster_name"]
    assert added["cluster"].dtype == "Int32"
    assert np.flatnonzero(added.isna().all(axis=1)).tolist() == [0, 7]
    assert added["cluster"].fillna(-1).tolist() == found.labels.tolist()
    assert added["cluster_name"].dropna().tolist() == [found.names[at] for at in found.labels if at >= 0]


def test_customers_join_their_lines_by_id():
    buyer = np.tile(np.arange(40)[::-1], 3)
    lines = pd.DataFrame({"customer": 100 + buyer, "amount": 5 + buyer % 2 * 500 + buyer / 10})
    joined = lines.join(
        ct.segment(lines, 2, per="customer", amount="amount", date_column="none").to_pandas(), on="customer"
    )
    assert sorted(joined.groupby(joined["amount"] > 100)["cluster"].unique().map(list)) == [[0], [1]]


def test_each_plot_draws_a_segmentation(found):
    def draw(plot):
        return plot(found, ax=Figure().subplots())

    ax = draw(ct.plot.clusters)
    assert max(len(one.get_offsets()) for one in ax.collections) == N - 2
    assert [text.get_text() for text in ax.get_legend().get_texts()] == [r"0: _Loyal \$x\$", f"1: {found.names[1]}"]
    assert f"{found.summary['silhouette']:.3f}" in draw(ct.plot.silhouette).get_title("left")
    inertias = [row["inertia"] for row in found.summary["choice"]["table"]]
    assert draw(ct.plot.elbow).lines[0].get_ydata().tolist() == inertias[:10]
    assert [text.get_text() for text in draw(ct.plot.contingency).texts[:2]] == ["39", "39"]
    assert draw(ct.plot.dendrogram).get_title("left").startswith("2 clusters by")


def test_what_a_segmentation_cannot_show_is_said(frame, tmp_path):
    found = ct.segment(frame, 2)
    found.save(tmp_path / "model.json")
    loaded = ct.load(tmp_path / "model.json")
    for attempt, told in (
        (lambda: ct.plot.contingency(found), "Fit with truth="),
        (lambda: ct.plot.dendrogram(found), "method='hierarchical'"),
        (lambda: ct.plot.history(found), "no record of its passes"),
        (lambda: ct.plot.animate(found, found), "no record of its"),
        (lambda: ct.plot.clusters(found, found.labels), "Give it alone"),
        (lambda: ct.plot.clusters(np.eye(3)), "Give labels"),
        (lambda: ct.plot.clusters(loaded), "no rows"),
        (loaded.to_pandas, "no rows"),
    ):
        with pytest.raises(InputError, match=told):
            attempt()
