"""The quick ways in which wide rows are judged, each beside the plain way."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist, pdist
from sklearn.metrics import silhouette_score

from centroidal import kmeans
from centroidal.metrics.widths import score_by_table
from centroidal.rows.dense import DenseRows
from centroidal.selection import survey, valleys
from centroidal.selection.rounding import spread_out
from centroidal.selection.survey import lay_out


def spread_column_by_column(values, rng):
    for column in values.T:
        levels, counts = np.unique(column, return_counts=True)
        kept = levels[counts > 1] if (counts == 1).sum() <= 0.1 * len(column) else levels
        if counts.max() == 1 or len(kept) == 1:
            continue
        steps, lots = np.diff(kept), rng.random(len(column))
        for row in np.flatnonzero(np.isin(column, levels[counts > 1])):
            at = kept.searchsorted(column[row])
            sides = steps[[max(at - 1, 0), min(at, len(steps) - 1)]]
            below, above = np.minimum(sides, 2 * max(sides.min(), np.median(steps))) / 2
            column[row] += lots[row] * (below + above) - below
    return values


@settings(max_examples=40, derandomize=True, deadline=None)
@given(st.integers(0, 999), st.integers(1, 300), st.integers(1, 70), st.sampled_from([np.float32, np.float64]))
def test_rounded_values_are_spread_as_if_column_by_column(seed, n, d, dtype):
    rng = np.random.default_rng(seed)
    values = (rng.standard_t(2, (n, d)) * rng.choice([0, 0.1, 1, 30, 1e6], d)).round().astype(dtype)
    expected = spread_column_by_column(values.copy(), np.random.default_rng(0))
    np.testing.assert_array_equal(spread_out(values, np.random.default_rng(0)), expected)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_few_rows_of_many_columns_keep_every_distance(dtype):
    values = (np.random.default_rng(0).normal(size=(120, 900)) + 1000).astype(dtype)
    values[1] = values[0]
    points = lay_out(DenseRows.checked(values, None, 1), np.ones(120), 16_384).points
    assert points.arrays.rows.shape == (120, 120)
    expected = pdist(values)
    np.testing.assert_allclose(pdist(points.arrays.rows) / points.scale, expected, 1e-5, 1e-5 * expected.mean())


def test_the_silhouette_from_a_table_takes_weights_as_copies():
    rng = np.random.default_rng(0)
    rows, labels, weights = rng.normal(size=(60, 3)), 2 * rng.integers(4, size=60), rng.integers(1, 4, 60)
    labels[0], weights[0] = 11, 1
    expected = silhouette_score(rows.repeat(weights, axis=0), labels.repeat(weights))
    assert score_by_table(cdist(rows, rows), labels, weights.astype(float)) == pytest.approx(expected)


@pytest.mark.parametrize("size", [1e-90, 1, 1e160])
def test_the_rotation_bears_rows_that_depend_on_each_other(size):
    rng = np.random.default_rng(0)
    offsets = rng.normal(size=(300, 2)) @ rng.normal(size=(2, 700))
    offsets[:100], offsets[100] = offsets[0], 0
    np.testing.assert_allclose(pdist(survey._rotated(offsets * size) / size), pdist(offsets), 1e-6, 1e-3)


@pytest.mark.parametrize(("apart", "has_valleys"), [(0, False), (10, True), (30_000, True)])
@pytest.mark.parametrize("rank", [1, 200])
def test_wide_rows_have_the_same_valleys_in_single_precision(apart, has_valleys, rank, monkeypatch):
    rng = np.random.default_rng(0)
    places = rng.normal(size=(900, rank))
    places[:, 0] += apart * (np.arange(900) % 3)
    rows = DenseRows.checked(places @ np.linalg.qr(rng.normal(size=(200, rank)))[0].T, None, 1)
    sample = survey.SelectionSample.of(rows, rows.distinct(), 3, rng)
    labels = kmeans(sample.rows.values, 3).labels
    for wide in (0, 200):
        monkeypatch.setattr(valleys, "WIDE", wide)
        assert valleys.Valleys(sample, np.arange(200), np.random.default_rng(0)).part(labels, 3) == has_valleys
