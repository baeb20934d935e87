from datetime import UTC, datetime
from decimal import Decimal

import polars as pl
import pyarrow as pa
import pytest
from pyarrow.parquet import read_table, write_table

import centroidal as ct
from centroidal.tables.io.writing import blocks_with, write_blocks

MOMENTS = [datetime(9999, 12, 31), datetime(1, 1, 1), datetime(2020, 1, 2, 3, 4, 5, 6), None] * 10
INSTANTS = [datetime(2020, 1, 1 + day, tzinfo=UTC) for day in range(30)]


@pytest.mark.parametrize("is_nested", [False, True])
def test_spark_timestamps_come_out_unchanged(tmp_path, read_both_ways, is_nested):
    cells = {"until": [[own] for own in MOMENTS] if is_nested else MOMENTS, "tag": ["a"] * 40}
    write_table(pa.table(cells), tmp_path / "in.parquet", use_deprecated_int96_timestamps=True, store_schema=False)
    write_blocks(
        tmp_path / "out.parquet", blocks_with(read_both_ways(tmp_path / "in.parquet"), pl.DataFrame({"k": [0] * 40}))
    )
    assert read_table(tmp_path / "out.parquet").to_pydict() == cells | {"k": [0] * 40}


@pytest.mark.parametrize(
    ("column", "cells"),
    [
        (pa.array(INSTANTS, pa.timestamp("us", "+05:30")), INSTANTS),
        (pa.array([[own] for own in INSTANTS], pa.list_(pa.timestamp("ms", "-03:30"))), [[own] for own in INSTANTS]),
        (pa.array([Decimal("1.5")] * 30, pa.decimal256(76, 38)), ["1.5" + "0" * 37] * 30),
        (pa.array([Decimal("1.5")] * 30, pa.decimal256(20, 2)), [Decimal("1.5")] * 30),
    ],
)
def test_types_that_polars_lacks(tmp_path, read_both_ways, column, cells):
    write_table(pa.table({"*": column, "n": range(30)}), tmp_path / "in.parquet", row_group_size=13)
    assert read_both_ways(tmp_path / "in.parquet").cells.rows() == list(zip(cells, range(30), strict=True))


@pytest.mark.parametrize("mark", ["_delta_log/0.json", "metadata/v1.metadata.json", ".hoodie/hoodie.properties"])
@pytest.mark.parametrize("given", [".", "data", "data/*.parquet"])
def test_a_table_with_a_log_is_refused(tmp_path, mark, given):
    pl.DataFrame({"n": [1]}).write_parquet(tmp_path / "data/part-0.parquet", mkdir=True)
    (tmp_path / mark).parent.mkdir()
    (tmp_path / mark).write_text("{}")
    with pytest.raises(ct.InputError, match="also hold deleted and replaced rows"):
        ct.read_table(tmp_path / given)
