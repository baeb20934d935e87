import csv
import json
import os
import re
import subprocess
import sys
from glob import glob
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

from centroidal import progress
from centroidal.cli.main import app
from centroidal.cli.terminal import working
from centroidal.workflows.table.result import Segmentation

PENGUINS = files("centroidal.cli") / "data" / "penguins.csv"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("six.csv").write_text("x,y\n0,0\n1,1\n3,1\n2,2\n4,3\n5,5\n")


def run(command, *more, status=0):
    result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows_of(path):
    with open(path, newline="", encoding="utf-8") as file:
        return list(csv.reader(file))


def test_penguins():
    result = run("fit --columns bill_length_mm,bill_depth_mm -k 3 --truth species --json -o out", PENGUINS)
    summary = json.loads(result.stdout)
    assert (summary["rows"], round(summary["inertia"], 2), summary["truth"]["matched"]) == (342, 186.92, 317)
    assert summary == json.loads(Path("out/summary.json").read_text())
    written = rows_of("out/clusters.csv")
    assert [row[:-2] for row in written] == rows_of(PENGUINS)
    assert [row[2] for row in written if row[-1] == ""] == ["NA", "NA"]


def test_demo_prints_centres_in_own_units_and_credit():
    shown = run("demo").stdout
    assert "317 of 342" in shown
    assert "Gorman" in shown
    assert re.search(r"0 +153 +44.7% +0.9\d +38.77 +18.26", shown)


def test_fit_chooses_k_unless_told():
    bills = "--columns bill_depth_mm,flipper_length_mm"
    shown = run(f"fit {bills}", PENGUINS).stdout
    assert shown.startswith("2 clusters of 342 rows")
    assert "separate segments" in shown
    assert "(exact)" in shown
    assert "convenience" not in shown
    assert "separate segments" not in run("fit six.csv").stdout


def test_choose_k_prints_a_row_for_each_k_asked_for():
    command = "choose-k --columns bill_depth_mm,flipper_length_mm -k 1-14"
    summary = json.loads(run(f"{command} --json", PENGUINS).stdout)
    assert (summary["k"], summary["rows"]) == (2, 342)
    assert summary["table"][0]["inertia"] == pytest.approx(2 * 342)
    lines = run(command, PENGUINS).stdout.splitlines()
    assert lines[0] == "Recommended k: 2"
    rows = [line.split() for line in lines if re.match(r" *\d+  ", line)]
    assert [int(row[0]) for row in rows] == list(range(1, 15))
    assert "chosen" in " ".join(rows[1])


@pytest.mark.parametrize("command", ["fit six.csv -k 2", "choose-k six.csv"])
def test_a_plot_replaces_a_file_only_by_force(command):
    Path("a.png").write_text("mine")
    assert "another place with --plot" in run(f"{command} --plot a.png", status=2).stderr
    run(f"{command} --plot a.png --force")
    assert Path("a.png").read_bytes().startswith(b"\x89PNG")


def test_a_plot_may_go_into_the_new_folder():
    run("fit six.csv -k 2 -o out --plot out/map.svg")
    assert "2 clusters" in Path("out/map.svg").read_text()


def test_each_run_takes_a_fresh_folder():
    run("fit six.csv -k 2")
    run("fit six.csv -k 2")
    assert sorted(os.listdir()) == ["six-clusters", "six-clusters-2", "six.csv"]
    assert sorted(glob("*", root_dir="six-clusters")) == ["clusters.csv", "model.json", "report.html", "summary.json"]


def test_only_force_replaces_results_and_nothing_replaces_an_input():
    run("fit six.csv -k 2 -o out")
    assert "--force" in run("fit six.csv -k 3 -o out", status=2).stderr
    run("fit six.csv -k 3 -o out --force")
    assert json.loads(Path("out/summary.json").read_text())["k"] == 3
    Path("link.csv").symlink_to("out/clusters.csv")
    assert "is an input" in run("fit link.csv -k 2 -o out --force", status=2).stderr
    for target in ("six.csv", "out/model.json"):
        assert "is an input" in run("predict out/model.json six.csv --force -o", target, status=2).stderr


def test_a_failed_write_leaves_nothing(monkeypatch):
    def fill_disk(*_):
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(Segmentation, "save", fill_disk)
    assert "No space left" in run("fit six.csv -k 2 -o out --plot map.png", status=2).stderr
    assert os.listdir() == ["six.csv"]


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("fit absent.csv -k 2", "Cannot read absent.csv"),
        ("fit . -k 2", "no Parquet files"),
        ("fit six.csv -k some", "-k must be auto or"),
        ("fit six.csv -k 0", "-k must be auto or"),
        ("fit six.csv --plot map.txt", ".png"),
        ("fit six.csv --plot absent/map.png", "no folder"),
        ("choose-k six.csv -k 5-2", "rising range"),
        ("choose-k six.csv -k 2-5000", "limit"),
        ("choose-k six.csv -k 8-9", "6 distinct rows"),
        ("fit six.csv -k 9", "9 clusters from 6 rows"),
        ("fit six.csv -k 2 --truth z", "no column 'z'"),
        ("fit six.csv -k 2 --encoding klingon", "--encoding"),
        ("fit six.csv -k 2 -o six.csv", "not a writable folder"),
        ("predict six.csv six.csv -o out.csv", "not a Centroidal model"),
    ],
)
def test_bad_input_gets_a_message_and_no_output(command, message):
    result = run(command, status=2)
    assert message in result.stderr
    assert result.stdout == ""
    assert os.listdir() == ["six.csv"]


def test_cells_stay_as_typed_but_formulas_become_text():
    Path("in.csv").write_text("=h;Cluster;n\n=1+1;a;-1,50\n@x;b;-$2\n-2+3;c;+3\n+a;-;004\n")
    run("fit in.csv -k 1 -o out")
    assert rows_of("out/clusters.csv") == [
        ["'=h", "Cluster", "n", "cluster_2", "cluster_name"],
        ["'=1+1", "a", "-1,50", "0", "all rows"],
        ["'@x", "b", "-$2", "0", "all rows"],
        ["'-2+3", "c", "+3", "0", "all rows"],
        ["'+a", "-", "004", "0", "all rows"],
    ]


def test_users_text_is_never_markup_or_escapes():
    Path("in.csv").write_text("[/bold]:smile:,kind\n" + "1,\x1b[31mred\n" + "2,blue\n" * 30)
    shown = run("fit in.csv -k 2 --truth kind").stdout
    assert "[/bold]:smile:" in shown
    assert "\\x1b[31mred" in shown
    assert "\x1b" not in shown


def test_names_are_never_patterns():
    Path("in.csv").write_text("^a$,*,^b.*$\n1,2,=x\n4,6,y\n")
    assert json.loads(run("fit in.csv -k 1 --truth ^b.*$ --json -o out").stdout)["centers"] == {"^a$": [2.5], "*": [4]}
    written = [row[:-1] for row in rows_of("out/clusters.csv")]
    assert written[:2] == [["^a$", "*", "^b.*$", "cluster"], ["1", "2", "'=x", "0"]]


def test_names_may_hold_commas():
    Path("in.csv").write_text('"size, cm",b,c\n1,2,3\n4,6,8\n')
    assert list(json.loads(run("fit in.csv -k 1 --json --columns", "size, cm, C").stdout)["centers"]) == [
        "size, cm",
        "c",
    ]


def test_parquet_gives_parquet_and_replaces_stale_csv():
    table = pl.read_csv("six.csv").with_columns(tags=pl.lit(["=a"]))
    table.write_parquet("in.parquet")
    run("fit six.csv -k 2 -o out")
    run("fit in.parquet -k 2 --scale none -o out --force")
    written = pl.read_parquet("out/clusters.parquet").drop("cluster_name")
    assert written.equals(table.with_columns(cluster=pl.Series([0, 0, 0, 0, 1, 1])))
    assert not Path("out/clusters.csv").exists()


def test_an_array_is_not_scaled():
    np.save("in.npy", pl.read_csv("six.csv").to_numpy())
    assert json.loads(run("fit in.npy -k 2 --json").stdout)["inertia"] == pytest.approx(9.5)


def test_predict_adds_cluster_and_distance():
    run("fit six.csv -k 2 --scale none -o out")
    Path("new.csv").write_text("who;Y;x\na;8,0;7,5\nb;;\n")
    assert json.loads(run("predict out/model.json new.csv -o scored.csv --json").stdout)["sizes"] == [0, 1]
    assert rows_of("scored.csv") == [
        ["who", "Y", "x", "cluster", "cluster_name", "distance", "unusual"],
        ["a", "8,0", "7,5", "1", rows_of("out/clusters.csv")[-1][-1], "5.0", "true"],
        ["b", "", "", "", "", "", ""],
    ]


def test_compiling_is_said_once_and_a_pipe_gets_no_bar(capsys):
    with working(None):
        for stage in (progress.COMPILING, "passes", progress.COMPILING):
            progress.report(stage, 1, 2)
    assert capsys.readouterr() == ("", "Compiling for this processor. Later runs start faster.\n")


@pytest.mark.parametrize(
    ("arguments", "unwanted"),
    [("fit --help", {"numba", "polars", "sklearn"}), ("fit six.csv", {"sklearn", "matplotlib"})],
)
def test_slow_libraries_load_only_when_needed(arguments, unwanted):
    command = [sys.executable, "-X", "importtime", "-m", "centroidal", *arguments.split()]
    log = subprocess.run(command, capture_output=True, text=True, check=True).stderr
    imported = {line.rpartition("|")[2].strip().partition(".")[0] for line in log.splitlines()}
    assert "typer" in imported
    assert not imported & unwanted


def test_a_fault_leaves_no_output_unless_the_user_insists():
    run("fit six.csv -k 2 -o out")
    Path("new.csv").write_text("x\n1\n5\n")
    assert "no column 'y'" in run("predict out/model.json new.csv -o scored/new.csv", status=2).stderr
    assert not Path("scored").exists()
    assert "Went on, as told" in run("predict out/model.json new.csv -o scored/new.csv --insist").stdout
    assert [row[1] for row in rows_of("scored/new.csv")] == ["cluster", "0", "1"]


def test_every_override_is_printed_and_carried_on_by_like():
    overrides = "--describe sex,island --weight year --role species=id --transform body_mass_g=log"
    first = run(f"fit -k 3 -o old {overrides} --importance bill_length_mm,bill_depth_mm=2", PENGUINS).stdout
    second = run("fit --like old/model.json -o new", PENGUINS).stdout
    for shown in (first, second):
        assert "as asked: island, sex" in shown
        assert "weights the rows: year" in shown
        assert "ID: species" in shown
        assert "compressed, then standardised: body_mass_g" in shown
        assert "importance 2: bill_length_mm, bill_depth_mm" in shown
    assert "give 342 of today's 342 rows the same" in second
    assert rows_of("new/clusters.csv")[0][-3:] == ["cluster", "cluster_name", "previous_cluster"]
    assert "is an input" in run("fit --like old/model.json -o old --force", PENGUINS, status=2).stderr
