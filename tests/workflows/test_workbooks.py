"""Workbooks, as another library reads them back, and their XML."""

import json
import re
import zipfile
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from allocations import assert_peak_below, peak_of
from hypothesis import given, settings
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.errors import InputError
from centroidal.tables.io import xlsx
from centroidal.tables.io.reading import TableWarning
from centroidal.tables.io.writing import write_blocks

N = 60
ACTIVE = [
    "=1+1",
    "{=SUM(A1)}",
    "https://example.com/a",
    "mailto:a@example.com",
    "@x",
    "+A1",
    "<r><t>x</t></r>",
    "Rows!A1",
]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    groups(N).write_csv("shop.csv")


def groups(n, **columns):
    """Two groups, and further columns whose cells repeat."""
    spend = (np.arange(n) % 2 * 100 + np.random.default_rng(0).normal(50, 3, n)).round(2)
    more = (pl.Series(name, cells).gather(np.arange(n) % len(cells)) for name, cells in columns.items())
    return pl.DataFrame([pl.Series("spend", spend), *more])


def run(*arguments, status=0):
    result = CliRunner().invoke(app, [*arguments[0].split(), *arguments[1:]], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def sheets(path="out/segments.xlsx"):
    with CalamineWorkbook.from_path(path) as book:
        return {name: book.get_sheet_by_name(name, load_merged_cells=False).to_python() for name in book.sheet_names}


def rows(path="out/segments.xlsx"):
    return {name: cells for name, *cells in zip(*sheets(path)["Rows"], strict=True)}


def line(sheet, first):
    return next(row for row in sheet if row[0] == first)


def test_the_sheets_agree_with_the_rows():
    assert "segments.xlsx" in run("fit shop.csv -k 2 --excel -o out --title", "March <b>")
    book, table = sheets(), pl.read_csv("out/clusters.csv")
    assert list(book) == ["Summary", "Profiles", "Rows"]
    assert rows() == table.to_dict(as_series=False)
    assert book["Summary"][0][0] == "March <b>"
    assert re.findall("March &lt;b&gt;</(\\w+)>", Path("out/report.html").read_text()) == ["title", "h1"]
    for (cluster, name), own in table.group_by("cluster", "cluster_name"):
        assert line(book["Summary"], cluster)[1:4] == [name, len(own), 0.5]
        assert line(book["Summary"], cluster)[4] == pytest.approx(own["spend"].sum() / table["spend"].sum())
        assert next(row for row in book["Profiles"] if row[1] == "sum")[2 + cluster] == pytest.approx(
            own["spend"].sum()
        )
        assert (
            own["spend"].quantile(0.45) <= line(book["Profiles"], "spend")[2 + cluster] <= own["spend"].quantile(0.55)
        )
    with zipfile.ZipFile("out/segments.xlsx") as archive:
        ranges = re.findall(
            r"<c:val><c:numRef><c:f>Profiles!\$(\w)\$(\d+)", archive.read("xl/charts/chart1.xml").decode()
        )
    assert sorted(book["Profiles"][int(row) - 1][ord(column) - ord("A")] for column, row in ranges) == [-1, 1]


WRITTEN = {
    "price": (["1.234,50 €", "95,02 €", "n/a"], [1234.5, 95.02, "n/a"]),
    "rate": (["12,5%", "7%"], [0.125, 0.07]),
    "day": (["25.03.2026", "01.02.2026", "07.02.1850"], [date(2026, 3, 25), date(2026, 2, 1), "07.02.1850"]),
    "stamp": (
        ["2026-03-25 14:30:00", "2026-03-26 08:00:05"],
        [datetime(2026, 3, 25, 14, 30), datetime(2026, 3, 26, 8, 0, 5)],
    ),
    "packed": (["20260325", "20260201"], [date(2026, 3, 25), date(2026, 2, 1)]),
    "customer_id": (["12000", "20260325"], [12000, 20260325]),
    "zoned": (["2026-03-25T14:30:00+02:00", "2026-03-26T14:30:00+02:00"], None),
    "either": (["01/02/2026", "03/04/2026"], None),
    "area": (["02134", "10001", "94105"], None),
    "card": (["4111111111111111", "5500005555555559", "17"], None),
    "reach": (["+4917612345678", "+4915112345678"], None),
    "item_id": (["12E3", "45E1"], None),
    "load": (["5 kg", "300 g"], None),
    "paid": (["5 €", "$7"], None),
}


@pytest.mark.parametrize("memory", ["", "--memory 300MB"])
def test_numbers_and_dates_become_such_and_codes_stay_as_written(memory, monkeypatch):
    monkeypatch.setattr("centroidal.workflows.table.resources.Resources.must_stream", lambda *_: bool(memory))
    groups(N, **{name: cells for name, (cells, _) in WRITTEN.items()}).write_csv(
        "in.csv", separator=";", decimal_comma=True
    )
    run(f"fit in.csv -k 2 --columns spend --excel -o out {memory}")
    found = rows()
    assert {name: found[name][: len(cells)] for name, (cells, _) in WRITTEN.items()} == {
        name: wanted or cells for name, (cells, wanted) in WRITTEN.items()
    }


def test_stored_types_keep_their_values():
    stored = {
        "digits": (["12", "1e3"], ["12", "1e3"]),
        "long": ([2**53 + 1, 5], [str(2**53 + 1), "5"]),
        "single": (np.float32([0.1, np.nan, np.inf]), [0.1, "", "inf"]),
        "money": ([Decimal("1.10"), Decimal("12345678901234567.89")], [1.1, "12345678901234567.89"]),
        "flag": ([True, False, None], [True, False, ""]),
        "day": ([date(1900, 3, 1), date(1900, 2, 28)], [date(1900, 3, 1), "1900-02-28"]),
        "moment": ([datetime(2026, 1, 2, 3, 4, tzinfo=UTC)], [datetime(2026, 1, 2, 3, 4)]),
        "clock": ([time(13, 30)], [time(13, 30)]),
        "wait": ([timedelta(hours=30), timedelta(hours=-1)], [timedelta(hours=30), "-1h"]),
        "tags": ([["a", "b"]], ["['a', 'b']"]),
        "nothing": ([None], [""]),
    }
    table = groups(N, vector=[[0.5, 1.5]], **{name: cells for name, (cells, _) in stored.items()})
    with pytest.warns(TableWarning, match="Left the vectors of column 'vector' out"):
        ct.segment(table, 2, columns=["spend"]).to_excel("a.xlsx")
    found = rows("a.xlsx")
    assert {name: found[name][: len(own)] for name, (own, _) in stored.items()} == {
        name: wanted for name, (_, wanted) in stored.items()
    }


def test_users_text_becomes_no_formula_link_or_number():
    table = groups(N, **{"=2+2": ACTIVE, "https://example.com": ["=A1", "Rows!A1"], "2026": [1.5, 2.5, 3.5]})
    found = ct.segment(table, 2, title="=3+3").renamed({0: "=Rows!A1", 1: "007"})
    found.to_excel("a.xlsx")
    book, cells = sheets("a.xlsx"), rows("a.xlsx")
    assert cells["=2+2"][: len(ACTIVE)] == ACTIVE
    assert list(cells)[:4] == table.columns
    assert set(cells["cluster_name"]) == {"=Rows!A1", "007"} == {line(book["Summary"], at)[1] for at in (0, 1)}
    assert book["Summary"][0][0] == "=3+3"
    with zipfile.ZipFile("a.xlsx") as archive:
        parts = {name: archive.read(name).decode() for name in archive.namelist()}
    assert not [name for name, xml in parts.items() if re.search("<f[ >]|<hyperlink|External", xml)]
    references = re.findall("<c:f>(.*?)</c:f>", parts["xl/charts/chart1.xml"])
    assert references
    assert all(re.fullmatch(r"Profiles![$A-Z0-9:]+", own) for own in references)


@settings(max_examples=15)
@given(st.lists(st.text("=+-@_x0D<>&\"' .e1é\n\t", min_size=1), min_size=1))
def test_any_text_comes_back(tmp_path_factory, texts):
    write_blocks(path := tmp_path_factory.mktemp("any") / "a.xlsx", [pl.DataFrame({"text": texts})])
    assert rows(path) == {"text": texts}


def test_a_cell_that_is_too_long_is_marked_and_reported():
    texts = ["a" * xlsx.MAX_LETTERS, "b" * (xlsx.MAX_LETTERS + 1), "\N{PENGUIN}" * 20_000, *"c" * (N - 3)]
    groups(N, notes=texts).write_csv("in.csv")
    assert "Cut 2 cells of 'notes'" in run("fit in.csv -k 2 --columns spend --excel -o out")
    whole, *cut = rows()["notes"][:3]
    assert whole == texts[0]
    assert all(own.endswith(xlsx.CUT_MARK) and len(own.encode("utf-16-le")) <= 2 * xlsx.MAX_LETTERS for own in cut)
    assert any("Cut 2 cells" in str(row[0]) for row in sheets()["Summary"])


@pytest.mark.parametrize(("limit", "fits"), [("MAX_ROWS", N), ("MAX_COLUMNS", 3)])
def test_too_large_a_table_is_refused_before_the_work(limit, fits, monkeypatch):
    monkeypatch.setattr(xlsx, limit, fits)
    run("fit shop.csv -k 2 --excel -o out")
    monkeypatch.setattr(xlsx, limit, fits - 1)
    monkeypatch.setattr("centroidal.workflows.table.fit.fit_table", None)
    monkeypatch.setattr("centroidal.workflows.table.predict.Predictor.assign", None)
    assert "Leave out --excel" in run("fit shop.csv --excel -o new", status=2)
    assert f"at most {fits - 1}" in run("predict out/model.json shop.csv -o new.xlsx", status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["out", "shop.csv"]


@pytest.mark.parametrize("step", ["xlsxwriter.worksheet.Worksheet.write_number", "zipfile.ZipFile.write"])
def test_a_full_disk_leaves_the_old_workbook_and_nothing_else(step, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    found = ct.segment("shop.csv", 2)
    Path("a.xlsx").write_text("old")
    monkeypatch.setattr(step, fail)
    with pytest.raises(InputError, match=r"Cannot write a\.xlsx: No space"):
        found.to_excel("a.xlsx")
    assert Path("a.xlsx").read_text() == "old"
    assert sorted(path.name for path in Path().iterdir()) == ["a.xlsx", "shop.csv"]


def test_memory_does_not_grow_with_the_rows():
    def write(n_blocks):
        write_blocks(
            Path("a.xlsx"),
            (pl.DataFrame({"text": [f"{at} {own}" * 30 for own in range(500)]}) for at in range(n_blocks)),
        )

    few = min(peak_of(lambda: write(2)) for _ in range(2))
    assert_peak_below(1.3 * few, lambda: write(12))


def test_a_prediction_has_its_own_sizes_and_title():
    run("fit shop.csv -k 2 -o out --title March")
    groups(N).filter((pl.col("spend") > 100) | (pl.int_range(N) < 20)).write_csv("april.csv")
    run("predict out/model.json april.csv -o a.xlsx --title April")
    run("predict out/model.json april.csv -o a.csv")
    assert rows("a.xlsx") == {
        name: pytest.approx(own) for name, own in pl.read_csv("a.csv").to_dict(as_series=False).items()
    }
    summary = sheets("a.xlsx")["Summary"]
    assert summary[0][0] == "April"
    assert sorted(line(summary, at)[2:5] for at in (0, 1)) == [[10, 0.25, 0.5], [30, 0.75, 0.5]]
    assert "heads a workbook" in run("predict out/model.json april.csv -o b.csv --title April", status=2)


def test_an_edit_writes_the_workbook_again_under_its_title():
    groups(N, notes=ACTIVE).write_csv("in.csv")
    run("fit in.csv -k 2 --columns spend --excel --title March -o first")
    run("edit first --name 0=Loyal --name 1=Lapsed -o out")
    before, after = rows("first/segments.xlsx"), rows()
    assert after == before | {"cluster_name": [["Loyal", "Lapsed"][int(at)] for at in before["cluster"]]}
    assert sheets()["Summary"][0][0] == json.loads(Path("out/summary.json").read_text())["title"] == "March"


def test_a_refit_removes_its_stale_workbook_but_never_the_users():
    run("fit shop.csv -k 2 --excel -o out")
    run("fit shop.csv -k 3 -o out --force")
    assert not Path("out/segments.xlsx").exists()
    Path("out/segments.xlsx").write_text("mine")
    assert "not an earlier run's result" in run("fit shop.csv -k 2 --excel -o out --force", status=2)
    assert Path("out/segments.xlsx").read_text() == "mine"


def test_a_streamed_file_is_read_again_unless_it_has_changed(monkeypatch):
    monkeypatch.setattr("centroidal.workflows.table.resources.Resources.must_stream", lambda *_: True)
    found = ct.segment("shop.csv", 2, memory="300MB")
    found.to_excel("a.xlsx")
    assert rows("a.xlsx") == groups(N).hstack(found.to_frame()).to_dict(as_series=False)
    groups(N + 1).write_csv("shop.csv")
    with pytest.raises(InputError, match="has been changed"):
        found.to_excel("b.xlsx")


def test_a_workbook_is_read_back_by_its_rows_however_few():
    ct.segment(groups(6), 3).to_excel("a.xlsx")
    assert ct.read_table("a.xlsx")["spend"].to_list() == groups(6)["spend"].to_list()


def test_a_profile_of_shares_is_shown_in_percent():
    table = pl.DataFrame({"online_share": np.r_[np.linspace(0.05, 0.2, 30), np.linspace(0.7, 0.9, 30)]})
    found = ct.segment(table, 2)
    assert all(text.endswith("%") for text in found.summary["explanation"]["profile"][0]["texts"])
    found.to_excel("shares.xlsx")
    with zipfile.ZipFile("shares.xlsx") as book:
        styles = book.read("xl/styles.xml").decode()
    assert 'formatCode="0.00E+00"' not in styles


def test_a_saved_model_gives_a_workbook_without_rows():
    ct.segment("shop.csv", 2, title="March").save("model.json")
    ct.load("model.json").to_excel("a.xlsx")
    assert list(book := sheets("a.xlsx")) == ["Summary", "Profiles"]
    assert book["Summary"][0][0] == "March"


def test_topics_have_a_workbook_too():
    texts = [
        "my password reset code failed",
        "the parcel delivery arrived late",
        "reset my login password",
        "late parcel",
    ]
    groups(N, message=texts).write_csv("in.csv")
    run("fit in.csv --text message -k 2 --excel -o out")
    assert rows() == pl.read_csv("out/clusters.csv").to_dict(as_series=False)
    assert line(sheets()["Summary"], "Topic")[:3] == ["Topic", "Name", "Rows"]


def test_an_ending_that_promises_another_format_is_refused():
    found, model = ct.segment("shop.csv", 2), ct.KMeans(2).fit(groups(N).to_numpy())
    for write, name in (
        (found.report, "r.PDF"),
        (found.to_excel, "r.xls"),
        (found.save, "m.pkl"),
        (model.save, "m.onnx"),
    ):
        with pytest.raises(InputError, match=f"as {Path(name).suffix.lower()}. End its name with"):
            write(name)
    found.save("model.v2")
    assert ".sql" in run("export model.v2 --to sql --table shop -o q.pdf", status=2)
    assert sorted(path.name for path in Path().iterdir()) == ["model.v2", "shop.csv"]
