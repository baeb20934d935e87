import numpy as np
import polars as pl
import pytest
from polars.testing import assert_series_equal

import centroidal as ct
from centroidal.tables.features import downcasting as lightening
from centroidal.tables.parsing.columns import Column


@pytest.fixture(autouse=True)
def short_columns_are_long(monkeypatch):
    monkeypatch.setattr(lightening, "_LONG_COLUMN", 2)


@pytest.mark.parametrize(
    ("values", "bytes_each"),
    [
        ([4.7, -0.3, None, 25.2], 1),
        ([4.8, -0.3, None, 25.3], 2),
        ([0.25, 0.5, 60.0], 1),
        ([1.5, 1.5, 1.5], 1),
        ([1e-9, 3.2e-8, 0.0], 1),
        ([0.01, 0.02, 655.36], 2),
        ([0.01, 0.02, 655.37], 4),
        ([0.1, 0.2, 0.1234567], 8),
    ],
)
def test_a_column_takes_the_fewest_bytes_that_keep_its_digits(values, bytes_each):
    held = lightening.lightened(Column("number", pl.Series("cell", values)))[1]
    assert getattr(held, "places", held).drop_nulls().to_numpy().itemsize == bytes_each
    expected = pl.Series("cell", values, pl.Float64 if bytes_each == 8 else pl.Float32)
    assert_series_equal(held[:], expected, check_exact=True)
    assert_series_equal(held[np.array([2, 0])], expected[[2, 0]], check_exact=True)
    assert (len(held), held.null_count(), held.dtype) == (len(values), values.count(None), expected.dtype)


def test_steps_change_no_result(monkeypatch, tmp_path):
    rng = np.random.default_rng(0)
    values = (rng.normal(size=(400, 4)) + 6 * rng.integers(2, size=(400, 1))).round(1)
    values[rng.random(values.shape) < 0.1] = values[7] = np.nan
    table = pl.DataFrame(values, ["a", "b", "c", "d"], orient="row")

    def results():
        found = ct.segment(table, describe="d")
        found.report(tmp_path / "report.html")
        return found.labels.tolist(), found.summary, (tmp_path / "report.html").read_bytes()

    stepped = results()
    monkeypatch.setattr(lightening, "_MAX_STEPS", 0)
    assert stepped == results()
