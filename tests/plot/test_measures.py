"""The elbow, history, silhouette and contingency plots show the numbers that they are given."""

import numpy as np
import pytest
from oracles import blobs
from sklearn.metrics import silhouette_samples

import centroidal as ct


def texts(artists):
    return [artist.get_text() for artist in artists]


@pytest.mark.parametrize(("k", "title"), [(1, "No evidence of separate groups"), (3, "3 clusters recommended")])
def test_the_elbow_plot_marks_the_choice(ax, k, title):
    X = np.random.default_rng(0).normal(size=(300, 2)) + 20 * np.eye(3, 2)[np.arange(300) % k]
    choice = ct.choose_k(X, range(1, 21))
    assert ct.plot.elbow(choice, ax) is ax
    curve = ax.lines[0].get_xydata()
    assert 10 <= len(curve) <= 20
    assert np.array_equal(curve, choice.table.select("k", "inertia").to_numpy()[: len(curve)])
    assert ax.collections[0].get_offsets().tolist() == [curve[k - 1].tolist()]
    assert ax.get_title("left") == title


def test_history_is_drawn_for_a_result_and_for_a_model(ax):
    X = blobs(300, 2, 4)
    result = ct.kmeans(X, 4, init=X[:4], max_iter=2, tol=0)
    assert ct.plot.history(result, ax) is ax
    ct.plot.history(ct.KMeans(4, init=X[:4], max_iter=2, tol=0).fit(X), ax)
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[1, result.history[0]], [2, result.history[1]]]] * 2
    assert all("not converged" in note for note in texts(ax.texts))


def test_silhouette_bands_span_their_clusters_values_and_a_tiny_one_shows(ax):
    X, labels = blobs(1000, 2, 3), np.repeat(["$a^$", "b", "tiny"], [600, 398, 2])
    expected = silhouette_samples(X, labels)
    assert ct.plot.silhouette(ct.metrics.silhouette(X, labels), ax) is ax
    for name, band in zip(np.unique(labels), ax.collections[0].get_paths(), strict=True):
        own = expected[labels == name]
        np.testing.assert_allclose(band.vertices[[1, -3], 0], [own.max(), own.min()], atol=1e-6)
        assert np.ptp(band.vertices[:, 1]) == pytest.approx(max(len(own) / 1000, 0.04))
    assert ax.get_title("left") == f"Silhouette {expected.mean():.3f}, exact"


def test_an_estimated_silhouette_says_so(ax):
    result = ct.metrics.silhouette(blobs(9000, 2, 3), np.arange(9000) % 100, exact=False)
    ct.plot.silhouette(result, ax)
    assert f"estimated (standard error {result.standard_error:.2g})" in ax.get_title("left")
    assert 10 < len(ax.get_yticks()) < 50


def test_the_heat_map_has_counts_and_shares(ax):
    assert ct.plot.contingency(ct.metrics.contingency(["$^$", "$^$", "b", "b", "b"], [1, 1, 1, 2, 2]), ax) is ax
    np.testing.assert_allclose(ax.images[0].get_array().filled(0), [[2 / 3, 1 / 3], [0, 1]])
    assert {text.get_position(): text.get_text() for text in ax.texts[:-1]} == {(0, 0): "2", (1, 0): "1", (1, 1): "2"}


def test_a_large_heat_map_shows_agreement_as_a_diagonal(ax):
    truth = np.random.default_rng(0).permutation(100)
    ct.plot.contingency(ct.metrics.contingency(truth, np.arange(100)), ax)
    assert np.array_equal(ax.images[0].get_array().filled(0), np.eye(100))
    assert texts(ax.get_xticklabels()) == [str(truth[tick]) for tick in ax.get_xticks()]


@pytest.mark.parametrize("name", ["elbow", "history", "silhouette", "contingency"])
def test_the_wrong_kind_of_result_is_refused(ax, name):
    with pytest.raises(ct.InputError, match="Give"):
        getattr(ct.plot, name)(np.ones(3), ax)
