from datetime import date
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pytest
from pyarrow.parquet import write_table

import centroidal as ct
from centroidal.tables.chunks import open_chunks
from centroidal.tables.io import parquet
from centroidal.tables.io.parquet import Part

N = 600
NUMBERS = pl.DataFrame({f"x{at}": [n + at / 8 for n in range(N)] for at in range(8)})


@pytest.fixture(autouse=True)
def narrow_bands(monkeypatch):
    monkeypatch.setattr(parquet, "_BAND_BYTES", 2000)


@pytest.mark.parametrize("group_rows", [7, 50, 150, N])
@pytest.mark.parametrize("integers", [pl.Int64, pl.Int128])
def test_the_chunks_are_the_table(tmp_path, group_rows, integers):
    frame = pl.DataFrame(
        {
            "*": pl.Series(range(N), dtype=integers),
            "^s$": [f"a text too long to be held in its view {n}" if n % 3 else None for n in range(N)],
            "": pl.Series(["b", "a"] * (N // 2), dtype=pl.Enum(["b", "a"])),
            "kind": pl.Series([str(n // 100) for n in range(N)], dtype=pl.Categorical),
            "day": [date(2020, 1, 1 + n % 28) for n in range(N)],
            "price": [Decimal(n) / 4 for n in range(N)],
            "pair": [[n, None] for n in range(N)],
        }
    )
    frame.write_parquet(tmp_path / "year=2024/table.parquet", row_group_size=group_rows, mkdir=True)
    with open_chunks(tmp_path, chunk_bytes=4000) as chunks:
        frames = [chunk.cells for chunk in chunks]
    assert chunks.lengths == list(map(len, frames))
    assert len(frames) > 8
    expected = frame.hstack([pl.Series("year", ["2024"] * N)])
    assert pl.concat(frames).schema == expected.schema
    assert pl.concat(frames).rows() == expected.rows()


@pytest.mark.parametrize("store_schema", [False, True])
def test_pyarrow_and_polars_read_the_same_cells(tmp_path, read_both_ways, store_schema):
    columns = {
        "map": pa.array([[("a", 1)], None], pa.map_(pa.string(), pa.int8())),
        "half": pa.array([1, 2], pa.float32()).cast(pa.float16()),
        "uuid": pa.array([b"0123456789abcdef", None], pa.uuid()),
        "json": pa.array(["{}", "1"], pa.json_()),
        "codes": pa.array([5, 7]).dictionary_encode(),
        "time": pa.array([1, 2], pa.time32("s")),
        "zoned": pa.array([1, 2], pa.timestamp("us", "+01:00")),
        "day": pa.array([86_400_000, 0], pa.date64()),
        "nothing": pa.nulls(2),
        "a.b": [1, 2],
        "a": [{"b": 3, "c": "x"}, None],
    }
    table = pa.concat_tables([pa.table(columns)] * 9)
    write_table(table, tmp_path / "in.parquet", row_group_size=5, store_schema=store_schema)
    assert read_both_ways(tmp_path / "in.parquet", chunk_bytes=600).cells["a.b"].to_list() == [1, 2] * 9


def test_a_huge_row_group_is_never_held(tmp_path):
    rows = np.random.default_rng(0).random((1_000_000, 2))
    write_table(pa.table({"x": rows[:, 0], "y": rows[:, 1]}), tmp_path / "in.parquet", row_group_size=len(rows))
    part, before = Part.of(tmp_path / "in.parquet"), pa.total_allocated_bytes()
    held = [pa.total_allocated_bytes() - before for band in part.bands(part.schema, 10_000) for _ in band]
    assert len(held) == 200
    assert 0 < max(held) < rows[:, 0].nbytes * 0.75


def test_a_page_too_large_to_read_is_refused(tmp_path):
    NUMBERS.write_parquet(path := tmp_path / "table.parquet")
    with open_chunks(path, page_bytes=100) as chunks:
        assert chunks.n_rows == N
    start, _, end = path.read_bytes().rpartition(b"Polars (pyt")
    path.write_bytes(start + b"fastparquet" + end)
    with (
        pytest.raises(ct.InputError, match=r"table\.parquet holds .* smaller row groups"),
        open_chunks(path, page_bytes=100),
    ):
        pass


def test_a_file_that_shrinks_is_named(tmp_path):
    NUMBERS.write_parquet(path := tmp_path / "table.parquet")
    part = Part.of(path)
    NUMBERS[:50].write_parquet(path)
    with pytest.raises(ct.InputError, match=r"table\.parquet: The file changed"):
        list(next(part.bands(part.schema, 50)))
