from datetime import date, datetime, time, timedelta
from decimal import Decimal

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from pyarrow.parquet import ParquetFile

import centroidal as ct
from centroidal.tables.io.writing import WRITERS, write_blocks


def test_parquet_keeps_types_and_cells(tmp_path):
    cells = [
        ("a", pl.Categorical),
        ("a", pl.Enum(["b", "a"])),
        ("=a", pl.String),
        (b"\0", pl.Binary),
        (True, pl.Boolean),
        (200, pl.UInt8),
        (0.1, pl.Float32),
        (Decimal("1.20"), pl.Decimal(9, 2)),
        (date(1, 1, 1), pl.Date),
        (datetime(2020, 1, 1), pl.Datetime("ns", "Europe/Paris")),
        (time(1), pl.Time),
        (timedelta(1), pl.Duration("ms")),
        ([1], pl.List(pl.Int64)),
        ([1.0, 2.0], pl.Array(pl.Float32, 2)),
        ({"x": 1}, pl.Struct({"x": pl.Int8})),
        (None, pl.Null),
    ]
    block = pl.DataFrame({f"^{at}.*$": pl.Series([cell, None], dtype=dtype) for at, (cell, dtype) in enumerate(cells)})
    write_blocks(tmp_path / "out.parquet", [block, block[1:]])
    found, expected = pl.read_parquet(tmp_path / "out.parquet"), pl.concat([block, block[1:]])
    assert (found.schema, found.rows()) == (expected.schema, expected.rows())


def test_integers_too_wide_for_arrow_are_kept(tmp_path):
    wide = pl.Series([2**127 - 1, None], dtype=pl.Int128)
    block = pl.DataFrame({"*": wide, "n": pl.Series([[2**128 - 1], []], dtype=pl.List(pl.UInt128))})
    write_blocks(tmp_path / "out.parquet", [block, block])
    found = pl.read_parquet(tmp_path / "out.parquet")
    assert (found.schema, found.rows()) == (block.schema, 2 * block.rows())


def test_a_format_needs_only_its_writer(tmp_path, monkeypatch):
    block = pl.DataFrame({"n": [1]})
    with pytest.raises(ct.InputError, match=r"Cannot write rows as \.jsonl.* with \.csv, \.parquet or \.xlsx"):
        write_blocks(tmp_path / "out.jsonl", [block])
    monkeypatch.setitem(WRITERS, ".jsonl", lambda file, blocks: pl.concat(blocks).write_ndjson(file))
    write_blocks(tmp_path / "out.jsonl", [block])
    assert (tmp_path / "out.jsonl").read_text() == '{"n":1}\n'


def test_short_blocks_are_gathered_and_each_group_is_written_before_more_are_made(tmp_path):
    table, written = pl.DataFrame({"x": np.random.default_rng(0).random(300_000)}), []

    def blocks():
        for block in table.iter_slices(10_000):
            written.append(sum(file.stat().st_size for file in tmp_path.glob(".*/*")) // 8)
            yield block

    write_blocks(tmp_path / "out.parquet", blocks())
    assert_frame_equal(pl.read_parquet(tmp_path / "out.parquet"), table)
    assert ParquetFile(tmp_path / "out.parquet").num_row_groups == 5
    assert (np.arange(0, 300_000, 10_000) - written).max() < 70_000


def test_a_type_that_parquet_cannot_hold_leaves_no_file(tmp_path):
    with pytest.raises(ct.InputError, match=r"Cannot write .*out\.parquet: .*'empty'"):
        write_blocks(tmp_path / "out.parquet", [pl.DataFrame({"empty": [{}]})])
    assert not list(tmp_path.iterdir())
