"""Files beyond the memory budget. The oracle is the same command on the same file in memory."""

import errno
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from typer.testing import CliRunner

import centroidal as ct
from centroidal import progress
from centroidal.cli.main import app
from centroidal.cli.terminal import pace
from centroidal.workflows.table import resources

N = 24_000
SMALL = "--memory 1MB"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resources, "_CHUNK_BYTES", (40_000, 10**6))
    monkeypatch.setattr("centroidal.tables.sampling._MAX_ROWS", 2000)


def run(command, status=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return json.loads(result.stdout) if "--json" in command and not status else result.stderr


def groups(n=N, d=3):
    """Three groups, one after another."""
    group = np.repeat([0, 1, 2], [n // 2, n // 3, n - n // 2 - n // 3])
    return group, 9 * np.eye(3, d)[group] + np.random.default_rng(0).normal(size=(n, d))


def customers():
    """Sorted by group and by date, so that no chunk is like the whole."""
    (group, values), rng = groups(), np.random.default_rng(1)
    return pl.DataFrame(
        {
            "seq": np.arange(N) + 500,
            "day": np.datetime64("2024-01-01") + (np.arange(N) * 90 // N).astype("timedelta64[D]"),
            "plan": np.array(["basic", "plus", "premium"])[group],
            "spend": np.exp(0.4 * values[:, 0]).round(2),
            "age": pl.Series((40 + 3 * values[:, 1]).round()).scatter(rng.choice(N, 500), None),
            "visits": values[:, 2].round(3),
            "kind": np.array(["a", "b", "c"])[group],
        }
    )


def both(arguments):
    whole, streamed = (run(f"fit {arguments} --json {more}") for more in ("-o whole", f"-o streamed {SMALL}"))
    assert streamed["explanation"]["rule_sample"]
    assert not whole["explanation"]["rule_sample"]
    assert streamed["inertia"] == pytest.approx(whole["inertia"], rel=1e-3)
    assert streamed.keys() == whole.keys()
    for key in ("k", "rows", "unlabelled", "sizes", "preparation", "truth", "like"):
        assert streamed.get(key) == whole.get(key), key
    assert sorted(streamed["warnings"]) == sorted(whole["warnings"])
    assert streamed["silhouette"] == pytest.approx(whole["silhouette"], abs=0.02)
    assert sorted(os.listdir("streamed")) == sorted(os.listdir("whole"))
    assert not list(Path().glob("*unfinished"))
    return whole, streamed


def same_file(name):
    return Path("streamed", name).read_bytes() == Path("whole", name).read_bytes()


def test_a_sorted_csv_is_fitted_and_predicted_as_in_memory():
    table = customers().with_columns(pl.col("day").dt.strftime("%d/%m/%Y"), pl.col("visits", "plan").cast(pl.String))
    # Whole chunks of words among numbers, a spelling that only late chunks have, and rows with no value.
    table[np.arange(20_000, 22_000), "visits"] = "pending"
    table[np.arange(22_500, N), "plan"] = "PREMIUM"
    for name in ("day", "plan", "spend", "age", "visits"):
        table[[3, 15_000], name] = None
    table.write_csv("in.csv")
    fit = "fit in.csv -k 3 --truth kind --json"
    whole, streamed = run(f"{fit} -o whole"), run(f"{fit} -o streamed {SMALL}")
    assert streamed["inertia"] == pytest.approx(whole["inertia"], rel=1e-3)
    for key in ("rows", "unlabelled", "sizes", "preparation", "truth"):
        assert streamed[key] == whole[key], key
    assert sorted(streamed["warnings"]) == sorted(whole["warnings"])
    assert (streamed["columns"]["seq"], streamed["unlabelled"]) == ("id", 2)
    assert any("took 2,000 cells" in note for note in streamed["warnings"])
    assert same_file("clusters.csv")
    assert [one["size"] for one in streamed["explanation"]["clusters"]] == whole["sizes"]

    predict = "predict streamed/model.json in.csv --json"
    at_once, in_chunks = run(f"{predict} -o a.csv"), run(f"{predict} -o b.csv {SMALL}")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert in_chunks["sizes"] == at_once["sizes"] == streamed["sizes"]
    assert not any(record["drifted"] for record in in_chunks["drift"])
    assert (pl.read_csv("b.csv", columns=["distance"])["distance"] ** 2).sum() == pytest.approx(streamed["inertia"])


@pytest.mark.parametrize(("source", "more"), [("in", "--weight w"), ("in/*.parquet", "-k 3 --truth kind")])
def test_uneven_parquet_files(source, more):
    table = customers().drop("day").with_columns(w=pl.Series(np.arange(N) % 3)).rename({"visits": "^v.*$"})
    Path("in").mkdir()
    for number, (start, length) in enumerate([(0, 1), (1, 0), (1, 15_000), (15_001, N)]):
        table.slice(start, length).write_parquet(f"in/{number}.parquet")
    both(f"{source} {more} --ignore {'kind' if 'weight' in more else 'w'}")
    assert_frame_equal(pl.read_parquet("streamed/clusters.parquet"), pl.read_parquet("whole/clusters.parquet"))


@pytest.mark.parametrize("kind", ["plain", "late gap", "scaled"])
def test_arrays(kind):
    rows = groups()[1].astype(np.float32)
    rows[-2, 0] = np.nan if kind == "late gap" else rows[-2, 0]
    np.save("in.npy", np.asfortranarray(rows) if kind == "scaled" else rows)
    both(f"in.npy -k 3 {'--scale standard' if kind == 'scaled' else ''}")
    assert same_file("clusters.csv")
    run("predict whole/model.json in.npy -o whole/new.csv")
    run(f"predict whole/model.json in.npy -o streamed/new.csv {SMALL}")
    assert same_file("new.csv")


def test_a_large_array_is_not_copied_into_the_results(monkeypatch):
    monkeypatch.setattr("centroidal.tables.io.writing.MAX_ARRAY_CELLS", N)
    group, rows = groups()
    np.save("in.npy", rows)
    run(f"fit in.npy -k 3 -o out {SMALL}")
    assert pl.read_csv("out/clusters.csv").drop("cluster_name").rows() == [*enumerate(group, 1)]


def test_outliers_and_a_small_far_group_that_no_plain_sample_holds():
    rows = groups()[1]
    rows[100:130], rows[7], rows[-5] = 300.0, -4000, (0, 9000, 0)
    np.save("in.npy", rows)
    _, streamed = both("in.npy")
    assert (streamed["k"], streamed["choice"]["outliers"]) == (4, 2)
    assert streamed["explanation"]["profile"][0]["values"][3] == 300
    assert run(f"choose-k in.npy --json {SMALL}")["k"] == 4


def test_a_column_that_varies_in_a_row_or_two_still_counts():
    fee, tip = pl.Series(np.zeros(N)).scatter(17_777, 2.5), pl.Series(np.zeros(N)).scatter([555, 16_666], [1.5, 4.0])
    pl.DataFrame(groups()[1], orient="row").with_columns(fee=fee, tip=tip).write_parquet("in.parquet")
    roles = both("in.parquet -k 3")[1]["columns"]
    assert (roles["fee"], roles["tip"]) == ("category", "number")  # Any two values are a flag.


def test_like_keeps_the_numbers_and_dates_move_on():
    table = customers().drop("kind")
    table.head(4000).vstack(table.tail(11_000)).write_parquet("old.parquet")
    run("fit old.parquet -k 3 -o old")
    table.with_columns(pl.col("day").dt.offset_by("1y")).write_parquet("in.parquet")
    _, streamed = both("in.parquet --like old/model.json --plot map.png --force")
    assert streamed["sizes"] != sorted(streamed["sizes"], reverse=True)
    assert_frame_equal(pl.read_parquet("streamed/clusters.parquet"), pl.read_parquet("whole/clusters.parquet"))
    moved = run(f"predict old/model.json in.parquet -o new.parquet --json {SMALL}")["warnings"]
    assert any("Measured dates from 2025-03-30" in note for note in moved)


def test_python_streams_as_the_command_does(monkeypatch):
    Path("tmp").mkdir()
    monkeypatch.setattr("centroidal.files.gettempdir", lambda: "tmp")
    table = customers().drop("kind")
    for name in table.columns[1:]:
        table[[3, 15_000], name] = None
    table.write_csv("in.csv")
    run("fit in.csv -k 2 -o old")
    summary = run(f"fit in.csv -k 3 --like old/model.json -o out --json {SMALL}")
    found = ct.segment("in.csv", 3, like="old/model.json", memory="1MB")
    assert isinstance(found.labels, np.memmap)
    assert not os.listdir("tmp")
    assert json.loads(json.dumps(found.summary)) == summary
    assert summary["unlabelled"] == 2
    written = pl.read_csv("out/clusters.csv", columns=["cluster", "cluster_name", "previous_cluster"])
    assert_frame_equal(found.to_frame(), written, check_dtypes=False)
    for write, name in ((found.report, "report.html"), (found.save, "model.json")):
        write(name)
        assert Path(name).read_bytes() == Path("out", name).read_bytes()
    assert_frame_equal(found.assign("in.csv").to_frame(), found.assign("in.csv", memory="1GB").to_frame())
    assert isinstance(again := found.assign("in.csv").labels, np.memmap)
    assert np.array_equal(again, found.labels)
    with pytest.raises(ct.InputError, match=r"Only k-means.* Raise memory"):
        ct.segment("in.csv", 3, method="gmm", memory="1MB")


KILLED = """
import os, signal
from centroidal import progress
from centroidal.cli.main import main
with progress.watch(lambda event: event[:2] == ("passes", 3) and os.kill(os.getpid(), signal.SIGKILL)):
    main()
"""


def test_a_killed_fit_resumes_to_the_same_result():
    pl.DataFrame(np.random.default_rng(0).normal(size=(N, 3)), orient="row").write_parquet("in.parquet")
    fit = "fit in.parquet -k 7 --effort plain --memory 2MB"
    with pytest.MonkeyPatch.context() as patch:  # The other process has the usual sizes.
        patch.setattr(resources, "_CHUNK_BYTES", (1 << 18, 10**6))
        patch.setattr("centroidal.tables.sampling._MAX_ROWS", 200_000)
        run(f"{fit} -o whole")
        assert (
            subprocess.run([sys.executable, "-c", KILLED, *fit.split(), "-o", "streamed"]).returncode == -signal.SIGKILL
        )
        assert sorted(map(str, Path().glob("[!.]*"))) == ["in.parquet", "streamed.centroidal-unfinished", "whole"]
        assert "differs in: k" in run(f"{fit} -o streamed --resume -k 8", 2)
        passes = []
        with progress.watch(lambda event: event.stage == "passes" and passes.append(event.done)):
            run("fit in.parquet -k 7 --effort plain -o streamed --resume")
    assert passes[0] > 0
    assert all(map(same_file, os.listdir("whole")))
    assert sorted(os.listdir()) == ["in.parquet", "streamed", "whole"]


def test_a_damaged_partition_is_named():
    Path("in").mkdir()
    for name in "ab":
        customers().write_parquet(f"in/{name}.parquet", row_group_size=5000)
    data = bytearray(Path("in/b.parquet").read_bytes())
    data[len(data) // 2 : len(data) // 2 + 30_000] = b"\xff" * 30_000
    Path("in/b.parquet").write_bytes(data)
    assert "in/b.parquet: The Parquet file is damaged" in run(f"fit in -k 3 -o out {SMALL}", 2)
    assert os.listdir() == ["in"]


def test_a_full_disk_leaves_only_the_checkpoint(monkeypatch):
    def refuse(*_, **__):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    np.save("in.npy", groups()[1])
    monkeypatch.setattr(pl.DataFrame, "write_csv", refuse)
    assert "Cannot write out/clusters.csv: No space left" in run(f"fit in.npy -k 3 -o out {SMALL}", 2)
    assert sorted(path.name for path in Path().rglob("*.*")) == [
        "checkpoint.npz",
        "in.npy",
        "out.centroidal-unfinished",
    ]


def test_refusals():
    np.save("in.npy", groups()[1])
    assert "Only k-means" in run(f"fit in.npy -k 3 --method gmm {SMALL}", 2)
    assert "--memory must be a size" in run("fit in.npy --memory lots", 2)
    assert "--scratch must be" in run("fit in.npy --scratch nowhere", 2)
    assert "Lower k" in run(f"fit in.npy -k {N + 1} {SMALL}", 2)
    assert os.listdir() == ["in.npy"]


@pytest.mark.skipif(not os.access("/dev/shm", os.W_OK), reason="needs a folder that lives in memory")
def test_working_files_avoid_a_folder_in_memory():
    assert resources.Resources.of("1GB", 1, out=Path("/dev/shm")).working_folder() != Path("/dev/shm")


def test_a_cluster_gives_the_same_files():
    from distributed import LocalCluster

    customers().write_parquet("in.parquet")
    run(f"fit in.parquet -o whole {SMALL}")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with LocalCluster(n_workers=1, threads_per_worker=1, silence_logs=50, **options) as cluster:
        run(f"fit in.parquet -o streamed {SMALL} --scheduler {cluster.scheduler_address}")
        assert cluster.scheduler.n_tasks > 0
    assert all(map(same_file, os.listdir("whole")))


def test_progress_gives_the_pass_the_speed_and_the_time_left():
    event = progress.Event("passes", 2, 300, rows=progress.Rows(1_234_567, 81_481_422, 1.0))
    assert pace(event) == "pass 3, 1,230,000 rows/s, 0:01:05 left in this pass"
    assert pace(progress.Event("reading", rows=progress.Rows(5000, None, 2.0))) == "2,500 rows/s, 5,000 so far"


@pytest.mark.parametrize(
    ("lost", "message"), [("workers", "no workers for 2 seconds"), ("scheduler", "scheduler is gone")]
)
def test_a_fit_resumes_after_its_cluster_is_lost(lost, message):
    import dask
    from distributed import LocalCluster

    np.save("in.npy", np.random.default_rng(0).normal(size=(600, 3)))
    fit, passes = f"fit in.npy -k 7 --effort plain {SMALL}", []
    run(f"{fit} -o whole")
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "scheduler_kwargs": {"dashboard": False}}
    with (
        dask.config.set({"centroidal.cluster-wait": "2s", "distributed.comm.timeouts.connect": "2s"}),
        LocalCluster(
            n_workers=1, threads_per_worker=1, processes=False, protocol="tcp", silence_logs=50, **options
        ) as cluster,
    ):

        def lose(event):
            if event[:2] == ("passes", 3) and not passes:
                passes.append(3)
                cluster.sync((cluster.scheduler if lost == "scheduler" else cluster.workers[0]).close)

        with progress.watch(lose):
            assert message in run(f"{fit} -o streamed --scheduler {cluster.scheduler_address}", 2)
    with progress.watch(lambda event: event.stage == "passes" and passes.append(event.done)):
        run(f"{fit} -o streamed --resume")
    assert passes[1] > 0
    assert same_file("clusters.csv")


def test_a_long_tail_of_categories_and_placeholders_are_read_as_in_memory():
    table, tail = customers().drop("seq"), np.arange(0, N, 8)
    table[tail, "plan"] = pl.Series([f"custom {at}" for at in tail])
    table[np.arange(5, N, 50), "age"] = -999.0
    table.write_csv("in.csv")
    whole, _ = both("in.csv -k 3")
    treatments = {one["column"]: one["treatment"] for one in whole["preparation"]}
    assert treatments["plan"].startswith("a category with 3 values, and 3,000 rare ones pooled")
    assert any("took -999 as missing, in 480 cells" in note for note in whole["warnings"])
