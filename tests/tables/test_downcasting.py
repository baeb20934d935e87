import polars as pl
import pytest
from polars.testing import assert_series_equal

from centroidal.tables.features import downcasting
from centroidal.tables.parsing.columns import Column


@pytest.mark.parametrize(
    ("values", "dtype"),
    [
        ([4.7, -0.3, None, 25.2], pl.Float32),
        ([1e-9, 3.2e-8, 0.0], pl.Float32),
        ([0.01, 0.02, 9999.99], pl.Float32),
        ([0.01, 0.02, 10000.01], pl.Float64),
        ([0.1, 0.2, 0.1234567], pl.Float64),
        ([0.1, 0.2], pl.Float64),
    ],
)
def test_a_long_column_is_float32_if_that_keeps_its_digits(monkeypatch, values, dtype):
    monkeypatch.setattr(downcasting, "_LONG_COLUMN", 2)
    cells = pl.Series("cell", values)
    column = downcasting.downcast(Column("number", cells))
    assert_series_equal(column.values, pl.Series("cell", values, dtype), check_exact=True)
    assert_series_equal(downcasting.rounded_like(cells, column.spelling), column.values, check_exact=True)
