from collections import Counter
from contextlib import closing
from datetime import date
from decimal import Decimal

import polars as pl
import pytest

import centroidal as ct
from centroidal.tables.io import parquet
from centroidal.tables.io.parquet import Part
from centroidal.tables.io.parquet_pieces import pieces_of
from centroidal.tables.io.spool import Spool

N = 600
NUMBERS = pl.DataFrame({f"x{at}": [n + at / 8 for n in range(N)] for at in range(8)})
ROW_BYTES = 64


@pytest.fixture
def spool(monkeypatch):
    monkeypatch.setattr(parquet, "_BAND_BYTES", 2000)
    with closing(Spool(None)) as own:
        yield own


def part_of(frame, folder, group_rows, keys=None):
    frame.write_parquet(folder / "table.parquet", row_group_size=group_rows)
    return Part.of(folder / "table.parquet", keys)


@pytest.mark.parametrize("group_rows", [7, 50, 150, N])
@pytest.mark.parametrize("integers", [pl.Int64, pl.Int128])
def test_the_pieces_are_the_table(tmp_path, spool, group_rows, integers):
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
    pieces = list(pieces_of([part_of(frame, tmp_path, group_rows, {"year": "2024"})], 4000, 1e9, spool))
    frames = [piece.read() for piece in pieces]
    assert [piece.n_rows for piece in pieces] == list(map(len, frames))
    assert len(pieces) > 8
    expected = frame.hstack([pl.Series("year", ["2024"] * N)])
    assert pl.concat(frames).schema == expected.schema
    assert pl.concat(frames).rows() == expected.rows()


@pytest.mark.parametrize(("group_rows", "lengths"), [(20, [40] * 15), (60, [60] * 10), (100, [50] * 12)])
def test_no_piece_takes_a_part_of_two_row_groups(tmp_path, spool, group_rows, lengths):
    pieces = pieces_of([part_of(NUMBERS, tmp_path, group_rows)], 50 * ROW_BYTES, 1e9, spool)
    assert [piece.n_rows for piece in pieces] == lengths
    assert spool.count == 0


def test_a_large_row_group_is_read_once_and_by_columns(tmp_path, spool, monkeypatch):
    part, asked, read = part_of(NUMBERS, tmp_path, N), [], Part.read
    monkeypatch.setattr(Part, "bytes_a_row", lambda *_: ROW_BYTES)
    monkeypatch.setattr(Part, "read", lambda own, schema, *span: asked.append(list(schema)) or read(own, schema, *span))
    pieces = list(pieces_of([part], 50 * ROW_BYTES, 1e9, spool))
    for _ in range(2):
        assert pl.concat(piece.read() for piece in pieces).equals(NUMBERS)
    assert Counter(map(tuple, asked)) == {(name,): 1 for name in NUMBERS.columns}


def test_a_column_too_large_to_read_is_refused(tmp_path, spool):
    with pytest.raises(ct.InputError, match=r"table\.parquet holds .* one row group.*smaller row groups"):
        list(pieces_of([part_of(NUMBERS, tmp_path, N)], 1000, 8 * N - 1, spool))
    assert len(list(pieces_of([part_of(NUMBERS, tmp_path, N // 2)], N * ROW_BYTES, 8 * N - 1, spool))) == 1


def test_a_file_that_shrinks_is_named(tmp_path, spool):
    *_, last = pieces_of([part_of(NUMBERS, tmp_path, 50)], 50 * ROW_BYTES, 1e9, spool)
    NUMBERS[:50].write_parquet(tmp_path / "table.parquet")
    with pytest.raises(ct.InputError, match=r"table\.parquet: The (file changed|Parquet file is damaged)"):
        last.read()
