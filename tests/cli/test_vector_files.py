"""Vectors as people store them. The oracle is `kmeans` on the same numbers as one array."""

import json
import subprocess
import sys
from itertools import product
from pathlib import Path

import ml_dtypes
import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from safetensors.numpy import save_file
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.tables.io.vectors import Shard, VectorFiles
from centroidal.workflows.table import resources

WIDTH = 64
GROUPS = np.repeat([0, 1, 2], [600, 400, 200])
# Quarters, which every float type holds exactly.
X = (9 * np.eye(3, WIDTH)[GROUPS] + np.random.default_rng(0).integers(-2, 3, (len(GROUPS), WIDTH)) / 4).astype("f4")
MEANS = np.array([X[group == GROUPS].mean(axis=0) for group in range(3)])


def write_fvecs(path, rows):
    Path(path).write_bytes(b"".join(len(row).to_bytes(4, "little") + row.astype("<f4").tobytes() for row in rows))


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(resources, "_CHUNK_BYTES", (10_000, 10_000))
    Path("shards").mkdir()
    for number, rows in zip((1, 2, 3, 10), np.split(X, [500, 500, 900]), strict=True):
        np.save(f"shards/part-{number}.npy", np.asfortranarray(rows, ">f2") if number == 3 else rows)
    np.save("all.npy", X)
    write_fvecs("all.fvecs", X)
    save_file({"emb": X.astype(ml_dtypes.bfloat16), "ids": GROUPS}, "one.safetensors")
    save_file({"emb": X, "other": X[:5]}, "two.safetensors")
    pl.DataFrame({"price": X[:, 9], "title": X[::-1].copy(), "emb": X}).write_parquet("two.parquet")
    pl.DataFrame({"price": X[:, 9], "emb": X}).write_parquet("one.parquet")


def run(command, status=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def written(folder="out"):
    return {file.name for file in Path(folder).iterdir() if not file.name.startswith(".")}


@pytest.mark.parametrize(
    ("source", "how"),
    [
        *product(
            ["all.npy", "shards", "all.fvecs", "one.safetensors", "one.parquet"], ["--bare", "--bare --memory 1MB"]
        ),
        *product(["shards", "one.parquet"], ["", "--memory 1MB"]),
        ("all.npy", "--memory 1MB"),
    ],
)
def test_every_format_is_fitted_and_predicted(source, how):
    run(f"fit {source} -k 3 -o out {how}")
    assert np.array_equal(np.load("out/labels.npy"), GROUPS)
    np.testing.assert_allclose(np.load("out/centers.npy"), MEANS, atol=1e-4)
    for other in (source, "shards/*.npy", "two.safetensors --tensor emb"):
        run(f"predict out/model.json {other} -o again.npy --force {how.removeprefix('--bare')}")
        assert np.array_equal(np.load("again.npy"), GROUPS)
    assert np.array_equal(ct.load("out/model.json").predict(X), GROUPS)


@pytest.mark.parametrize("metric", ["euclidean", "cosine"])
def test_a_bare_fit_is_kmeans_and_writes_three_files(metric):
    run("fit all.npy -k 3 -o out")
    summary = json.loads(
        run(f"fit all.npy -k 7 --bare --seed 3 --effort quick --metric {metric} -o out --force --json")
    )
    expected, model = ct.KMeans(7, effort="quick", metric=metric, random_state=3).fit(X), ct.load("out/model.json")
    assert written() == {"centers.npy", "labels.npy", "model.json"}
    assert np.array_equal(np.load("out/centers.npy"), expected.cluster_centers_)
    assert np.array_equal(np.load("out/labels.npy"), expected.labels_)
    assert summary["inertia"] == expected.inertia_
    assert model.get_params() == expected.get_params()
    assert np.array_equal(model.transform(X), expected.transform(X))


def test_a_bare_fit_loads_no_library_of_tables():
    code = (
        "import sys; from centroidal.cli.main import app; app('fit shards -k 3 --bare'.split(), standalone_mode=False);"
        "print({'polars', 'sklearn', 'jinja2', 'matplotlib'} & set(sys.modules))"
    )
    assert subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.endswith("set()\n")


def test_the_results_neither_repeat_the_vectors_nor_name_their_columns():
    shown = run("fit all.npy -k 3 --metric cosine -o out")
    assert pl.read_csv("out/clusters.csv").drop("cluster_name").rows() == [*enumerate(GROUPS, 1)]
    for text in (shown, *(Path("out", name).read_text("utf-8") for name in ("summary.json", "report.html"))):
        assert "column_1" not in text
        assert "column 1" not in text
    np.testing.assert_allclose(np.load("out/centers.npy"), ct.kmeans(X, 3, metric="cosine").centers, atol=1e-5)


@pytest.mark.parametrize("case", ["narrow", "option", "missing"])
def test_other_arrays_stay_tables(case):
    rows = X[:, : 63 if case == "narrow" else 64].copy()
    rows[0, 9] = np.nan if case == "missing" else 0
    np.save("table.npy", rows)
    run(f"fit table.npy -k 3 -o out {'--scale none' * (case == 'option')}")
    assert pl.read_csv("out/clusters.csv").columns[-3:-1] == [f"column_{rows.shape[1]}", "cluster"]
    run("predict out/model.json table.npy -o again.csv")
    assert pl.read_csv("again.csv")["cluster"].to_list() == GROUPS.tolist()


@pytest.mark.parametrize("how", ["", "--memory 1MB"])
def test_a_broken_vector_is_unlabelled_or_stops_a_bare_fit(how):
    np.save("shards/part-11.npy", np.full((1, WIDTH), np.nan, "f4"))
    assert "starting in row 1201" in run(f"fit shards -k 3 -o out {how}")
    assert np.array_equal(np.load("out/labels.npy"), [*GROUPS, -1])
    assert "row 1200" in run(f"fit shards -k 3 --bare {how}", 2)


def test_results_inside_the_folder_are_no_shards():
    for _ in range(2):
        assert "of 1,200 vectors" in run("fit shards -k 3 --bare -o shards/out --force")


def test_an_arrow_file_keeps_its_vectors():
    (table := pl.read_parquet("one.parquet")).write_ipc("rows.feather", compression="lz4")
    run("fit rows.feather -k 3 -o out")
    assert pl.read_parquet("out/clusters.parquet")[:, :3].equals(table.with_columns(cluster=GROUPS))
    Path("cut.feather").write_bytes(Path("rows.feather").read_bytes()[:999])
    assert "is damaged" in run("fit cut.feather -k 3", 2)


def test_a_bare_model_remembers_its_column():
    run("fit two.parquet -k 3 --bare --columns emb -o out")
    run("predict out/model.json two.parquet -o again.csv")
    assert pl.read_csv("again.csv")["cluster"].to_list() == GROUPS.tolist()


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("all.npy --bare", "Give -k"),
        ("all.npy -k 3 --bare --plot map.png", "does not apply to a bare fit"),
        ("shards -k 3 --scale standard", "does not apply to vectors"),
        ("two.safetensors -k 3", "with --tensor: 'emb' (1,200 x 64)"),
        ("two.safetensors -k 3 --tensor absent", "'other' (5 x 64)"),
        ("all.npy -k 3 --tensor emb", "no safetensors file"),
        ("two.parquet -k 3 --bare", "Choose one column of vectors with --columns"),
        ("null.parquet -k 1 --bare", "Row 2 has no complete vector"),
        ("plain.csv -k 1 --bare", "no column of vectors"),
        ("all.* -k 3", "several formats"),
        ("*.npy -k 3", "has vectors of 5 numbers"),
        ("cut.fvecs -k 3", "cut short"),
        ("ragged.fvecs -k 1", "differ in length"),
        ("cut.safetensors -k 3", "is damaged"),
        ("absent.safetensors -k 3", "Cannot read absent.safetensors"),
    ],
)
def test_what_cannot_be_done_is_explained(command, complaint):
    np.save("narrow.npy", X[:, :5])
    write_fvecs("ragged.fvecs", [X[0, :2], X[0, :1], X[0, :3]])
    pl.DataFrame({"emb": [[0.5, 1.0], None]}).write_parquet("null.parquet")
    Path("plain.csv").write_text("a,b\n1,2\n3,4\n")
    for name in ("all.fvecs", "one.safetensors"):
        Path(name).with_stem("cut").write_bytes(Path(name).read_bytes()[:999])
    assert complaint in run(f"fit {command} -o out", status=2)
    assert not Path("out").exists()


@pytest.mark.parametrize("how", ["", "--bare"])
def test_vectors_of_another_length_are_not_predicted(how):
    run(f"fit all.npy -k 3 -o out {how}")
    np.save("narrow.npy", X[:, :5])
    assert " 64" in run("predict out/model.json narrow.npy -o again.npy", 2)
    assert not Path("again.npy").exists()


@settings(max_examples=50, derandomize=True)
@given(st.lists(st.integers(1, 5), min_size=1, max_size=5), st.data())
def test_a_span_of_shards_is_that_of_the_whole(lengths, data):
    parts = np.split(X[: sum(lengths)], np.cumsum(lengths)[:-1])
    files = VectorFiles([Shard(Path("part"), part.shape, part.dtype, part.__getitem__) for part in parts])
    start = data.draw(st.integers(0, len(files) - 1))
    rows = slice(start, data.draw(st.integers(start + 1, len(files))))
    assert np.array_equal(files[rows], X[rows])
