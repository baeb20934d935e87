import csv
import gzip
import io
import json

import polars as pl
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import centroidal as ct
from centroidal.tables import size
from centroidal.tables.chunks import open_chunks
from centroidal.tables.features.chunked import PreparedChunks
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.io import sources
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.options import ReadOptions
from centroidal.tables.sampling import draw_sample
from centroidal.workflows.table.resources import Resources

N = 600
HEADER = "name,n,x\n"
BODY = "".join(f"c{n},{n},{n / 4}\n" for n in range(N))
FILES = {
    "plain": HEADER + BODY,
    "no header": BODY,
    "title and total": f"Customers\n\n{HEADER}{BODY}\nTotal,{sum(range(N))},\nSource: the shop\n",
    "unlabelled total": f"{HEADER}{BODY},{sum(range(N))},{sum(range(N)) / 4}\n",
    "joined, with blank lines": (HEADER + BODY).replace("c300,", HEADER + "c300,").replace("\n", "\r\n\r\n"),
    "late unnamed column": "name,n,x,,\n" + BODY + "c,1,2,,late\n",
    "late accent": (HEADER + BODY + "Zoë,1,2\n").encode("cp1252"),
    "inches": HEADER + BODY.replace("c41", '5" c').replace("c52", '"a\nb"\n'),
    "old Mac": (HEADER + BODY).replace("\n", "\r"),
    "utf-32": (HEADER + BODY).encode("utf-32"),
    "gzip of utf-16": gzip.compress((HEADER + BODY).encode("utf-16")),
    "json": "".join(json.dumps({"n": n} | ({"late": "x"} if n > 500 else {})) + "\n\n" for n in range(N)),
}


def assert_same_as_whole(path, chunk_bytes=1500, options=None):
    whole = open_table(path, options)
    with open_chunks(path, options, chunk_bytes) as chunks:
        tables = list(chunks)
        assert chunks[-1].cells.equals(tables[-1].cells)
    assert chunks.lengths == [table.n_rows for table in tables]
    assert 0 < min(chunks.lengths) <= max(chunks.lengths) < whole.n_rows / 2
    assert pl.concat([table.cells for table in tables]).equals(whole.cells)
    assert pl.concat([table.row_numbers for table in tables]).to_list() == whole.row_numbers.to_list()
    assert all((table.notes, table.form, table.lines) == (whole.notes, whole.form, whole.lines) for table in tables)
    assert whole.lines["data"] == whole.n_rows
    return whole


@pytest.mark.parametrize("name", FILES)
def test_chunks_hold_the_rows_of_a_whole_read(file_of, name):
    assert_same_as_whole(file_of(FILES[name]))


def test_a_footer_longer_than_a_chunk(file_of):
    assert assert_same_as_whole(file_of(HEADER + BODY), 700, ReadOptions(footer_rows=250)).n_rows == N - 250


@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(st.lists(st.text('a ,"\né', min_size=1, max_size=9), min_size=1, max_size=30), st.integers(8, 60))
def test_quoted_cells_may_cross_any_boundary(file_of, cells, chunk_bytes):
    rows = [(str(n), cell) for n, cell in enumerate(cells)]
    text = io.StringIO()
    csv.writer(text).writerows([("n", "note"), *rows])
    with open_chunks(file_of(text.getvalue()), ReadOptions("utf-8", ",", 1, 0), chunk_bytes) as chunks:
        assert [row for table in chunks for row in table.cells.rows()] == rows


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (HEADER + BODY + "c,1,2,3\n" + BODY, f"Row {N + 2} has more"),
        (HEADER + BODY + '"c,1\n' + BODY, f"Line {N + 2} opens a quote"),
        (gzip.compress((HEADER + BODY).encode())[:-50], "The gzip file is damaged"),
        (FILES["json"] + "{", f"Record {2 * N + 1} is not"),
    ],
    ids=["long row", "quote", "gzip", "json"],
)
def test_late_damage_is_found_on_opening(file_of, content, message):
    with pytest.raises(ct.InputError, match=rf"table\.csv: {message}"), open_chunks(file_of(content), None, 500):
        pass


def test_scratch_space_is_named_and_left_empty(file_of, tmp_path):
    path, scratch = file_of(HEADER + BODY), tmp_path / "scratch"
    with pytest.raises(ct.InputError, match=r"working files in .*scratch="), open_chunks(path, scratch=scratch):
        pass
    scratch.mkdir()
    with open_chunks(path, scratch=scratch) as chunks:
        assert (chunks.n_rows, list(scratch.iterdir())) == (N, [])


@pytest.fixture
def folder(tmp_path):
    frame = pl.DataFrame({"n": range(N), "^s$": ["a", None] * (N // 2)})
    parts = {"year=2023/part-2": frame[:250], "year=2023/part-10": frame[250:].select(pl.nth(1), pl.col("n") / 1)}
    for name, part in (parts | {"year=2024/part-0": frame[:0], "_temporary/part-0": frame}).items():
        part.write_parquet(tmp_path / "sales [1]" / f"{name}.parquet", row_group_size=70, mkdir=True)
    for name in ("_SUCCESS", ".part-2.parquet.crc", "README.md"):
        (tmp_path / "sales [1]" / name).write_text("x")
    return tmp_path / "sales [1]"


@pytest.mark.parametrize("pattern", ["sales [1]", "sales*/year=*/*.parquet", "sales*/year=*"])
def test_parquet_folders_and_globs(folder, pattern):
    cells = assert_same_as_whole(folder.parent / pattern).cells
    assert cells.rows() == [(n, None if n % 2 else "a", "2023") for n in range(N)]
    assert folder / "year=2023/part-2.parquet" in sources.input_files(folder.parent / pattern)


def test_the_damaged_or_odd_part_is_named(folder):
    part = folder / "year=2023/part-10.parquet"
    data = part.read_bytes()
    part.write_bytes(data[:40] + bytes(400) + data[440:])
    with pytest.raises(ct.InputError, match=r"part-10\.parquet: The Parquet file is damaged"), open_chunks(folder):
        pass
    part.write_bytes(data[:-20])
    with pytest.raises(ct.InputError, match=r"part-10\.parquet: The Parquet file is damaged"):
        ct.read_table(folder)
    pl.DataFrame({"n": [1]}).write_parquet(part)
    with pytest.raises(ct.InputError, match=r"part-10\.parquet has the column '\^s\$'"):
        ct.read_table(folder)
    with pytest.raises(ct.InputError, match="matches no Parquet files"):
        ct.read_table(folder / "*.pq")


@pytest.mark.parametrize("form", ["csv", "csv.gz", "jsonl", "parquet"])
def test_the_estimate_is_close(tmp_path, form):
    n, path = 80_000, tmp_path / f"table.{form}"
    frame = pl.DataFrame({name: pl.int_range(n, eager=True).shuffle(seed) for seed, name in enumerate("abc")})
    if form == "csv.gz":
        path.write_bytes(gzip.compress(frame.write_csv().encode(), 1))
    else:
        {"csv": frame.write_csv, "jsonl": frame.write_ndjson, "parquet": frame.write_parquet}[form](path)
    table, estimate = open_table(path), size.estimate_size(path)
    held = 8 * 4 * n + (table.cells.estimated_size() if form == "parquet" else table.store.n_bytes)
    assert (estimate.rows, estimate.columns, estimate.memory_bytes) == pytest.approx((n, 3, held), rel=0.1)
    assert table.typed()[0].equals(frame)
    assert size.estimate_size("-") is None


@pytest.mark.parametrize("form", ["csv", "ndjson", "parquet"])
def test_long_text_is_streamed_if_its_working_copies_would_not_fit(tmp_path, form):
    n, path = 5000, tmp_path / f"table.{form}"
    frame = pl.DataFrame({"x": range(n), "note": [f"{at:05} words " * 50 for at in range(n)]})
    getattr(frame, f"write_{form}")(path)
    assert size.estimate_size(path).text_bytes == pytest.approx(600 * n, rel=0.1)
    # A fit in memory was measured to take over four times the text.
    assert Resources.of(4 * 600 * n, 1).must_stream(path, ReadOptions())
    assert not Resources.of(10 * 600 * n, 1).must_stream(path, ReadOptions())


def test_names_that_look_like_patterns_are_prepared_in_chunks(file_of):
    path = file_of("^y.*$,*,^w$\n" + "".join(f"{n % 7}.5,{'ab'[n % 2]},{1 + n % 3}\n" for n in range(N)))
    options = ColumnOptions(weight="^w$")
    with open_chunks(path, chunk_bytes=1500) as chunks:
        rows = [row for rows, _ in PreparedChunks(chunks, draw_sample(chunks), options, 1).rows() for row in rows]
    for found, expected in zip(rows, PreparedTable.of(open_table(path), options).rows, strict=True):
        assert found == pytest.approx(expected)
