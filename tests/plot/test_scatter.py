import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_hex
from matplotlib.path import Path
from oracles import blobs

import centroidal as ct
from centroidal.plot import palette
from centroidal.plot.scene import voronoi_cells
from centroidal.plot.thinning import thin_out


def dots(ax):
    return np.asarray(ax.collections[0].get_offsets())


def cells(ax):
    return next((layer.get_paths() for layer in ax.collections if isinstance(layer, PolyCollection)), [])


def test_each_row_has_its_clusters_colour_and_lies_in_its_cell(ax):
    X = blobs(300, 2, 5)
    result = ct.kmeans(X, 5)
    assert ct.plot.clusters(X, result.labels, result.centers, ax=ax) is ax
    drawn = dict(zip(map(tuple, dots(ax)), map(to_hex, ax.collections[0].get_facecolors()), strict=True))
    assert drawn == {tuple(row): palette.COLORS[label].lower() for row, label in zip(X, result.labels, strict=True)}
    assert len(cells(ax)) == 5
    for label, cell in enumerate(cells(ax)):
        assert np.array_equal(cell.contains_points(X), result.labels == label)


@pytest.mark.parametrize(("d", "shift"), [(3, 0), (2, 1)], ids=["projected", "not the nearest centres"])
def test_cells_are_left_out_where_they_would_be_false(ax, d, shift):
    X = blobs(200, d, 3)
    result = ct.kmeans(X, 3)
    ct.plot.clusters(X, (result.labels + shift) % 3, result.centers, ax=ax)
    assert not cells(ax)


@given(st.lists(st.tuples(st.integers(0, 4), st.integers(0, 4)), min_size=1, max_size=12, unique=True))
def test_cells_match_brute_force_on_collinear_and_cocircular_centres(centers):
    centers, probes = np.array(centers, float), np.random.default_rng(0).uniform(-1, 5, (300, 2))
    nearest = np.square(probes[:, None] - centers).sum(axis=2).argmin(axis=1)
    for label, corners in enumerate(voronoi_cells(centers, np.full(2, -1.0), np.full(2, 5.0))):
        assert np.array_equal(Path(corners).contains_points(probes), nearest == label)


@pytest.mark.parametrize("offset", [0, 1e9])
def test_the_pca_view_matches_the_textbook(ax, offset):
    X = np.random.default_rng(0).normal(size=(400, 4)) * [1, 9, 1, 4]
    left, lengths, _ = np.linalg.svd(X - X.mean(axis=0), full_matrices=False)
    ct.plot.clusters(pd.DataFrame(X + offset, columns=list("abcd")), np.zeros(400), [X[7] + offset], ax=ax)
    expected = np.abs(left * lengths)[:, :2]
    np.testing.assert_allclose(np.sort(np.abs(dots(ax)), axis=0), np.sort(expected, axis=0), atol=1e-3)
    np.testing.assert_allclose(np.abs(ax.collections[1].get_offsets()[0]), expected[7], atol=1e-3)
    assert f"({lengths[0] ** 2 / np.square(lengths).sum():.0%} of variance)\n+1.00 b" in ax.get_xlabel()


def test_the_title_counts_a_categorys_coordinates_as_one_column(ax):
    ct.plot.clusters(blobs(50, 4, 2), np.zeros(50), names=["age", "plan", "plan", "plan"], ax=ax)
    assert ax.get_title("left") == "1 cluster, PCA view of 2 columns"


def test_a_column_of_vectors_is_named_in_the_title_and_not_on_the_axes(ax):
    ct.plot.clusters(blobs(50, 4, 2), np.zeros(50), names=["embedding"] * 4, ax=ax)
    assert ax.get_title("left") == "1 cluster, PCA view of embedding"
    assert "embedding" not in ax.get_xlabel() + ax.get_ylabel()


def test_one_column_is_a_histogram_with_a_border_midway(ax):
    ct.plot.clusters([[0], [0], [0], [10]], [0, 0, 0, 1], [[0], [10]], ax=ax)
    assert sorted(dots(ax).tolist()) == [[0, 1], [0, 2], [0, 3], [10, 1]]
    assert cells(ax)[0].vertices[:, 0].max() == pytest.approx(5)


@pytest.mark.parametrize("d", [1, 2, 3])
@pytest.mark.parametrize("n", [1, 5])
def test_identical_rows_in_one_cluster_are_in_view(ax, n, d):
    ct.plot.clusters(np.full((n, d), 7.0), np.zeros(n, int), np.full((1, d), 7.0), ax=ax)
    assert len(dots(ax)) == n
    assert all(ax.viewLim.fully_contains(*dot) for dot in dots(ax))


def test_text_stays_text_and_unlabelled_rows_are_grey(ax):
    ct.plot.clusters([[0, 0], [5, 5], [9, 0]], [r"$\oops$", "a\nb", -1], names=["$x^$", "y"], ax=ax)
    assert [text.get_text() for text in ax.texts] == [r"\$\oops\$", "a b", "3 rows; grey: 1 unlabelled"]
    assert dots(ax)[0].tolist() == [9, 0]
    assert to_hex(ax.collections[0].get_facecolors()[0]) == palette.UNLABELLED.lower()


@pytest.mark.parametrize("labels", [[4, np.nan], ["4", None], pd.array(["4", pd.NA])])
def test_a_missing_label_is_no_cluster(ax, labels):
    ct.plot.clusters([[0, 0], [1, 1]], labels, ax=ax)
    assert [text.get_text() for text in ax.texts] == ["4", "2 rows; grey: 1 unlabelled"]


def test_all_rows_may_be_unlabelled(ax):
    ct.plot.clusters([[0, 0], [1, 1]], [-1, -1], ax=ax)
    assert ax.get_title("left") == "0 clusters"


def test_thinning_keeps_shares_small_clusters_and_strays_in_any_row_order():
    rng = np.random.default_rng(0)
    points, groups = rng.normal(size=(100_000, 2)), np.repeat([0, 1, 2], [75_000, 24_990, 10])
    points[1] = 40, -40
    kept = thin_out(points, groups, 2000)
    assert np.bincount(groups[kept])[2] == 10
    assert np.mean(groups[kept] == 0) == pytest.approx(0.75, abs=0.01)
    assert 2000 <= len(kept) == len(set(kept)) < 2200
    np.testing.assert_allclose(np.median(np.abs(points[kept]), axis=0), 0.6745, atol=0.05)
    assert 1 in kept
    order = rng.permutation(len(points))
    assert np.array_equal(order[thin_out(points[order], groups[order], 2000)], kept)


def test_a_thinned_plot_says_so(ax):
    ct.plot.clusters(blobs(50_000, 2, 3), np.zeros(50_000, int), ax=ax)
    assert 20_000 <= len(dots(ax)) <= 20_000 + 64 * 64
    assert ax.texts[-1].get_text() == f"{len(dots(ax)):,} of 50,000 rows"


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"labels": [0]}, "one label for each of the 2 rows"),
        ({"labels": [0, 2]}, "labels from 0 to 1"),
        ({"labels": ["a", "b"]}, "labels from 0 to 1"),
        ({"centers": [[0], [1]]}, "centers has 1"),
        ({"names": ["a"]}, "one name for each column"),
        ({"X": [[0, 0], [1, np.nan]]}, "row 1, column 1 is NaN"),
    ],
)
def test_bad_input_is_refused(ax, change, message):
    with pytest.raises(ct.InputError, match=message):
        ct.plot.clusters(**{"X": np.eye(2), "labels": [0, 1], "centers": np.eye(2), **change}, ax=ax)
