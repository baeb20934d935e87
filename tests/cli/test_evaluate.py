import json
import shutil
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from PIL import Image
from sklearn import metrics as reference
from typer.testing import CliRunner

from centroidal.cli.main import app

BILL = "--columns bill_length_mm,bill_depth_mm"


@pytest.fixture(autouse=True)
def _tables(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(files("centroidal.cli") / "data" / "penguins.csv", "penguins.csv")
    Path("six.csv").write_text("x,y,group\n0,0,a\n1,1,a\n3,1,a\n2,2,a\n4,3,b\n5,5,b\n")


def output(command, status=0):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.stderr if status else result.stdout


def summary(command):
    return json.loads(output(f"{command} --json"), parse_constant=pytest.fail)


def test_what_fit_wrote_gives_what_fit_found():
    fitted = summary(f"fit penguins.csv {BILL} -k 3 --truth species -o out")
    found = summary(f"evaluate out/clusters.csv --labels cluster {BILL} --truth species")
    assert (found["rows"], round(found["wss"], 2), found["truth"]["matched"]) == (342, 186.92, 317)
    assert (found["truth"], found["sizes"]) == (fitted["truth"], fitted["sizes"])

    rows = pl.read_csv("out/clusters.csv", null_values=["NA", ""]).drop_nulls("cluster")
    X = rows.select("bill_length_mm", "bill_depth_mm").to_numpy()
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    assert found["silhouette"] == pytest.approx(reference.silhouette_score(X, rows["cluster"]))
    assert found["davies_bouldin"] == pytest.approx(reference.davies_bouldin_score(X, rows["cluster"]))
    expected = reference.adjusted_rand_score(rows["species"], rows["cluster"])
    assert found["truth"]["adjusted_rand"] == pytest.approx(expected)


def test_the_distance_that_predict_wrote_is_no_measurement():
    fitted = summary("fit penguins.csv -k 3 -o out")
    output("predict out/model.json penguins.csv -o new.csv")
    assert summary("evaluate new.csv --labels cluster")["wss"] == pytest.approx(fitted["inertia"])


def test_unlabelled_rows_are_left_out():
    Path("in.csv").write_text(Path("six.csv").read_text() + "90,90,\n")
    found = summary("evaluate in.csv --labels group --scale none")
    assert (found["wss"], found["warnings"]) == (9.5, ["Left out 1 row with no label."])


def test_text_labels_are_shown_and_drawn():
    shown = output("evaluate six.csv --labels group --scale none --plot six.png")
    assert "9.5 within + 24 between = 33.5" in shown
    assert "exact" in shown
    assert "'b'" in shown
    with Image.open("six.png") as image:
        assert np.asarray(image).std() > 0
    assert "--force" in output("evaluate six.csv --labels group --plot six.png", status=2)


def test_an_estimate_says_so():
    rng = np.random.default_rng(0)
    pl.DataFrame({"x": rng.normal(size=40_000), "group": rng.integers(2, size=40_000)}).write_parquet("big.parquet")
    assert "estimated from a sample, standard error" in output("evaluate big.parquet --labels group")


@pytest.mark.parametrize(("labels", "clusters"), [([0, 0, 1, 1, -1], ["0", "1"]), ([1, 1, -1, -1, -1], ["-1", "1"])])
def test_minus_one_is_noise_beside_clusters_from_zero(labels, clusters):
    pl.DataFrame({"x": [0.5, 1, 7, 8, 30], "group": labels}).write_csv("in.csv")
    assert summary("evaluate in.csv --labels group")["clusters"] == clusters


def test_labels_and_classes_alone():
    Path("in.csv").write_text("id,found,known\n1,0,a\n2,0,a\n3,0,b\n4,1,b\n5,1,b\n")
    assert "Purity 0.800, Rand 0.600" in output("evaluate in.csv --labels found --truth known")


@pytest.mark.parametrize(("text", "shown"), [("1,a\n1,a\n4,b\n4,b", "infinite"), ("1,a\n2,a\n7,a", "same label")])
def test_degenerate_clusterings(text, shown):
    Path("in.csv").write_text(f"x,group\n{text}\n")
    assert shown in output("evaluate in.csv --labels group")
    assert summary("evaluate in.csv --labels group").get("calinski_harabasz") is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--labels z", "no column 'z'"),
        ("--labels x --columns x,y", "is the --labels"),
        ("--labels group --truth group", "is the --labels"),
        ("--labels group --ignore x,y", "No column can form clusters"),
        ("--labels group --plot six.csv --force", "six.csv"),
    ],
)
def test_bad_input(options, cause):
    assert cause in output(f"evaluate six.csv {options}", status=2)


@pytest.mark.parametrize(
    ("fitting", "shared"),
    [
        ("-k 3", "--weight visits"),
        ("-k 3", "--metric cosine"),
        ("-k 3", "--metric cosine --weight visits --scale standard"),
        ("-k 3 --method medoids", "--metric manhattan --weight visits"),
        ("-k 3 --method medoids", "--metric gower"),
        ("-k 3", "--gaps ignore --weight visits"),
        ("-k 3", "--describe plan,z"),
        ("-k 3 --method trimmed", "--weight visits"),
        ("--method dbscan", "--columns x,y"),
    ],
)
def test_a_fits_own_labels_give_its_figures(fitting, shared):
    write_groups()
    fitted = summary(f"fit groups.csv {fitting} {shared} -o out")
    found = summary(f"evaluate out/clusters.csv --labels cluster {shared}")
    assert found["sizes"] == fitted["sizes"]
    assert (found["silhouette"], found["inertia"]) == pytest.approx((fitted["silhouette"], fitted["inertia"]))


def write_groups():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(150, 3)) + np.repeat([[20, 9, 9], [9, 20, 9], [9, 9, 20]], 50, axis=0)
    X[7, :2] = -60
    table = pl.DataFrame(X, ["x", "y", "z"]).with_columns(
        z=pl.when(pl.int_range(150) % 9 > 0).then("z"),
        plan=rng.choice(["free", "basic", "full"], 150),
        visits=rng.integers(0, 5, 150),
    )
    table.write_csv("groups.csv")
    return table


def test_a_far_outlier_that_moved_no_centre_counts_in_both_silhouettes():
    write_groups()
    options = "--columns x,y --scale none"
    fitted = summary(f"fit groups.csv {options} -o out")
    assert "far outlier" in " ".join(fitted["warnings"])
    assert summary(f"evaluate out/clusters.csv --labels cluster {options}")["silhouette"] == fitted["silhouette"]


@pytest.mark.parametrize("metric", ["euclidean", "manhattan", "cosine"])
def test_weights_count_as_repeated_rows(metric):
    table = write_groups()
    table.with_columns(visits=pl.col("visits") * (pl.col("plan") != "basic")).write_csv("groups.csv")
    found = summary(f"evaluate groups.csv --labels plan --columns x,y --scale none --weight visits --metric {metric}")
    rows = table[np.arange(150).repeat(table["visits"])].filter(pl.col("plan") != "basic")
    X = rows.select("x", "y").to_numpy()
    assert found["calinski_harabasz"] == pytest.approx(reference.calinski_harabasz_score(X, rows["plan"]))
    assert (found["clusters"][0], found["cluster_wss"][0], len(found["cluster_silhouettes"])) == ("basic", 0, 3)
    X, metric = (X / np.linalg.norm(X, axis=1)[:, None], "euclidean") if metric == "cosine" else (X, metric)
    assert found["silhouette"] == pytest.approx(reference.silhouette_score(X, rows["plan"], metric=metric))
