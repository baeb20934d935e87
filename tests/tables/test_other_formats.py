"""SPSS, Stata and SAS files, Arrow, and zip archives."""

import gzip
import io
import sys
import zipfile
from datetime import date
from pathlib import Path

import pandas as pd
import polars as pl
import pyarrow as pa
import pyreadstat
import pytest

import centroidal as ct
from centroidal.errors import InputError
from centroidal.tables.chunks import open_chunks
from centroidal.tables.io.reading import open_table
from centroidal.tables.size import estimate_size

SURVEY = pd.DataFrame(
    {
        "resp": [101.0, 102, 103, 104],
        "sex": [1.0, 2, 9, 1],
        "mood": [3.0, 1, 2, 9],
        "rating": [1.0, 7, 7, 1],
        "age": [20.5, 90, 41, 999],
        "seen": [date(2024, 1, day) for day in (1, 2, 3, 4)],
    }
)
LABELS = {
    "sex": {1: "Male", 2: "Female", 9: "Refused"},
    "mood": {1: "Grim", 2: "So-so", 3: "Cheery", 9: "Refused"},
    "rating": {1: "Worst", 7: "Best"},
    "age": {90: "90 and over", 999: "Refused"},
}
EXPECTED = [
    (101, "Male", "Cheery", 1, 20.5, date(2024, 1, 1)),
    (102, "Female", "Grim", 7, 90, date(2024, 1, 2)),
    (103, None, "So-so", 7, 41, date(2024, 1, 3)),
    (104, "Male", None, 1, None, date(2024, 1, 4)),
]
FRAME = pl.DataFrame({"n": range(5000), "word": ["a", "b"] * 2500})


@pytest.mark.parametrize("compress", [False, True])
def test_spss_gives_labels_in_their_order_and_no_declared_missing_value(tmp_path, compress):
    missing = {"sex": [9], "mood": [9], "age": [{"lo": 900, "hi": 999}]}
    about = {"variable_value_labels": LABELS, "missing_ranges": missing, "variable_measure": {"mood": "ordinal"}}
    pyreadstat.write_sav(SURVEY, path := tmp_path / "survey", compress=compress, **about)
    with pytest.warns(ct.TableWarning, match="codes of 'sex', 'mood' as their labels"):
        assert ct.read_table(path).rows() == EXPECTED
    assert open_table(path).cells["mood"].dtype == pl.Enum(["Grim", "So-so", "Cheery"])


@pytest.mark.parametrize("version", [114, 118])
def test_stata_files_that_pandas_wrote_are_read(tmp_path, version):
    answers = SURVEY.replace([9, 999], float("nan")).assign(seen=pd.to_datetime(SURVEY.seen))
    about = {"value_labels": LABELS, "convert_dates": {"seen": "td"}, "write_index": False}
    answers.to_stata(path := tmp_path / "survey.dta", version=version, **about)
    assert open_table(path).cells.rows() == EXPECTED


def test_statas_lettered_missing_values_are_missing(tmp_path):
    codes, labels = pd.DataFrame({"sex": [1, "a", 2]}), {"sex": {1: "Male", 2: "Female", "a": "Refused"}}
    pyreadstat.write_dta(codes, tmp_path / "a.dta", variable_value_labels=labels, missing_user_values={"sex": ["a"]})
    assert open_table(tmp_path / "a.dta").cells["sex"].to_list() == ["Male", None, "Female"]


@pytest.mark.parametrize("version", [5, 8])
def test_a_sas_transport_file_is_read(tmp_path, version):
    pyreadstat.write_xport(SURVEY, tmp_path / "survey.xpt", file_format_version=version)
    assert open_table(tmp_path / "survey.xpt").cells.rows() == list(SURVEY.itertuples(index=False))


def test_sas_takes_its_labels_from_the_catalogue_beside_it(file_of):
    """ReadStat's C library wrote both files, as nothing in Python can. The third `sex` is the missing value .A."""

    def unpacked(name):
        return file_of(gzip.decompress((Path(__file__).parent / "sas" / f"{name}.gz").read_bytes()), name)

    assert open_table(path := unpacked("survey.sas7bdat")).cells.rows() == [(1, 20.5), (2, 21.5), (None, 22.5)]
    unpacked("formats.sas7bcat")
    assert open_table(path).cells["sex"].to_list() == ["Male", "Female", None]


def test_a_damaged_file_or_a_missing_library_is_named(tmp_path, file_of, monkeypatch):
    pyreadstat.write_sav(SURVEY, path := tmp_path / "survey.sav")
    with pytest.raises(InputError, match="Cannot read this SPSS file"):
        open_table(file_of(path.read_bytes()[:300]))
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"Install centroidal\[readstat\]"):
        open_table(path)


@pytest.mark.parametrize("writer", [pa.ipc.new_file, pa.ipc.new_stream])
def test_arrow_is_read_whole_or_in_chunks(tmp_path, file_of, writer):
    table, path = FRAME.to_arrow(), tmp_path / "rows.feather"
    with writer(path, table.schema, options=pa.ipc.IpcWriteOptions(compression="zstd")) as file:
        file.write_table(table, 700)
    assert ct.read_table(path).equals(FRAME)
    assert ct.read_table(file_of(gzip.compress(path.read_bytes()))).equals(FRAME)
    assert estimate_size(path).rows == pytest.approx(5000, rel=0.2)
    with open_chunks(path, chunk_bytes=2000) as chunks:
        assert max(chunks.lengths) < 700
        assert pl.concat(chunk.cells for chunk in chunks).equals(FRAME)
        assert chunks[-1].row_numbers[-1] == 5000
    with pytest.raises(InputError, match="Arrow file is damaged"):
        ct.read_table(file_of(path.read_bytes()[:1000]))


def zipped(members, compression=zipfile.ZIP_DEFLATED):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", compression) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


@pytest.mark.parametrize("write", ["write_csv", "write_parquet", "write_excel", "write_ipc"])
def test_a_zip_of_one_table_reads_as_the_table(file_of, write):
    getattr(FRAME, write)(content := io.BytesIO())
    members = {"data/": "", "__MACOSX/._rows": "x", "README.txt": "About", "data/rows": content.getvalue()}
    assert ct.read_table(file_of(zipped(members), "rows.zip")).equals(FRAME)


def test_zipped_text_is_streamed_and_limited_when_read_whole(file_of, monkeypatch):
    path = file_of(zipped({"rows.csv": FRAME.write_csv()}), "rows.zip")
    assert estimate_size(path).rows == pytest.approx(5000, rel=0.01)
    monkeypatch.setattr("centroidal.tables.io.reading.MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        ct.read_table(path)
    with open_chunks(path, chunk_bytes=4000) as chunks:
        assert chunks.n_rows == 5000


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (zipped({"a.csv": "x\n1\n", "b.csv": "x\n2\n"}), "holds 2 files: 'a.csv', 'b.csv'"),
        (zipped({"README.md": "About"}), "holds no table"),
        (zipped({"a.csv": "x\n1\n2\n"}, zipfile.ZIP_STORED).replace(b"1\n2", b"1\n3"), "damaged"),
        (zipped({"a.csv": "x\n1\n2\n"})[:-30], "damaged"),
        (zipped({"a.zip": zipped({"a.csv": "x\n1\n"})}), "workbook"),
    ],
    ids=range(5),
)
def test_any_other_zip_is_refused(file_of, content, message):
    with pytest.raises(InputError, match=message):
        ct.read_table(file_of(content, "rows.zip"))
