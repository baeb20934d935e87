"""Commands that write beside the user's files, beside each other, and after a kill."""

import errno
import os
import shutil
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from typer.testing import CliRunner

from centroidal.cli import main
from centroidal.targets.record import RECORD_NAME

FIT = "fit 2024/sales.csv -k 2"
SEGMENT, GROUP = "image segment pictures/0.png -k 2", "image group pictures -k 2"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("2024", "2025", "pictures"):
        Path(name).mkdir()
    Path("2024/sales.csv").write_text("x,y\n0,0\n1,1\n3,1\n2,2\n4,3\n5,5\n")
    Path("2025/sales.csv").write_text("x,y\n0,9\n1,7\n3,1\n2,2\n9,3\n5,5\n8,8\n")
    for seed in range(4):
        Image.fromarray(np.random.default_rng(seed).integers(0, 60 * (seed + 1), (16, 16, 3), np.uint8)).save(
            f"pictures/{seed}.png"
        )


def run(command, status=0):
    result = CliRunner().invoke(main.app, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output


def contents(folder="."):
    return {str(path): path.is_file() and path.read_bytes() for path in Path(folder).rglob("*")}


def overlapping(first, second, status):
    """The output of `second`, which runs from start to end while `first` is about to move a file into place."""
    outputs, usual = [], os.replace

    def replace(*paths):
        if not outputs and "draft" in Path(paths[0]).parts:
            outputs.append(None)
            with pytest.MonkeyPatch.context() as patch, ThreadPoolExecutor(1) as pool:
                patch.setattr(signal, "signal", lambda *_: None)
                outputs[0] = pool.submit(run, second, status).result()
        usual(*paths)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "replace", replace)
        run(first)
    assert not list(Path().rglob(".centroidal-*"))
    return outputs[0]


def test_two_tables_of_one_name_fitted_at_once_give_two_folders():
    overlapping(FIT, "fit 2025/sales.csv -k 2", 0)
    assert [pl.read_csv(f"{name}/clusters.csv").height for name in ("sales-clusters", "sales-clusters-2")] == [6, 7]


def test_two_pictures_of_one_name_at_once_give_two_files():
    overlapping("quantize pictures/0.png -k 2", "quantize pictures/0.png -k 2 --dither", 0)
    assert len(list(Path().glob("0-2-colours*.png"))) == 2


@pytest.mark.parametrize(
    ("first", "second"),
    [
        (f"{FIT} -o a/out", "fit 2025/sales.csv -k 2 -o 2024/../a/out"),
        (f"{FIT} -o 2025", f"{SEGMENT} -o 2025"),
        (f"{GROUP} -o out", f"{GROUP} -o out"),
        (f"{FIT} -o a --plot map.png", "quantize pictures/0.png -k 2 -o map.png"),
        (f"{FIT} -o out", "predict old/model.json 2025/sales.csv -o out/clusters.csv"),
    ],
)
def test_of_two_runs_with_one_place_the_second_stops(first, second):
    if "old/" in second:
        run(f"{FIT} -o old")
    assert "Another run is writing" in overlapping(first, f"{second} --force", 2)


@pytest.mark.parametrize("has_record", [True, False], ids=["this release", "release 0.1.0"])
@pytest.mark.parametrize(("command", "own"), [(FIT, "clusters.parquet"), (GROUP, "group-7.jpg"), (SEGMENT, "a.png")])
def test_force_replaces_earlier_results_and_spares_the_users_file(command, own, has_record):
    run(f"{command} -o out")
    if not has_record:
        Path("out", RECORD_NAME).unlink()
    if command == FIT:
        pl.read_csv("out/clusters.csv").write_parquet(f"out/{own}")
    else:
        shutil.copy("pictures/1.png", f"out/{own}")
    before = contents("out")
    assert "--force" in run(f"{command} -k 3 -o out", 2)
    run(f"{command} -k 3 -o out --force")
    after = contents("out")
    assert after[f"out/{own}"] == before[f"out/{own}"]
    assert after["out/summary.json"] != before["out/summary.json"]


@pytest.mark.parametrize(
    ("command", "own"),
    [(FIT, "clusters.csv"), (FIT, "model.json"), (SEGMENT, "overlay.png"), (GROUP, "group-1.jpg")],
)
def test_not_even_force_replaces_the_users_file(command, own):
    Path("2025", own).write_text("mine")
    before = contents()
    assert f"{own} is not an earlier run's result" in run(f"{command} -o 2025 --force", 2)
    assert contents() == before


def test_an_earlier_runs_rows_in_another_format_go():
    pl.read_csv("2025/sales.csv").write_parquet("sales.parquet")
    run("fit sales.parquet -k 2 -o out")
    run(f"{FIT} -o out --force")
    assert [file.name for file in Path("out").glob("clusters.*")] == ["clusters.csv"]


@pytest.mark.parametrize("held", ["report.html", "map.png"])
def test_a_locked_result_leaves_all_results_as_they_were(monkeypatch, held):
    def refusing(usual):
        def move(*paths):
            if Path("out", held).resolve() in [Path(path).resolve() for path in paths]:
                raise PermissionError(errno.EACCES, "The file is being used by another process", str(paths[0]))
            usual(*paths)

        return move

    run(f"{FIT} -o out --plot out/map.png")
    before = contents()
    for name in ("rename", "replace"):
        monkeypatch.setattr(os, name, refusing(getattr(os, name)))
    assert f"Cannot write out/{held}" in run("fit 2025/sales.csv -k 3 -o out --plot out/map.png --force", 2)
    assert contents() == before


KILLED = """
import os, signal
from centroidal.cli.main import main
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
main()
"""


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
def test_the_next_run_removes_a_killed_runs_copy_of_the_data():
    assert subprocess.run([sys.executable, "-c", KILLED, *FIT.split()]).returncode == -signal.SIGKILL
    assert any(content and b"4,3," in content for name, content in contents().items() if name.startswith("."))
    run("quantize pictures/0.png -k 2 -o small.png")
    assert sorted(os.listdir()) == ["2024", "2025", "pictures", "small.png"]


def test_on_windows_a_glob_stays_one_argument(monkeypatch):
    options = {}
    monkeypatch.setattr(main, "app", lambda **given: options.update(given))
    main.main()
    assert options["windows_expand_args"] is False
