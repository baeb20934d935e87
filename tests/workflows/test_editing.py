import json
import pickle
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal
from sklearn.metrics import adjusted_rand_score, silhouette_score
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app

COLUMNS = ["spend", "age", "orders", "last_order"]
HOSTILE = '=<b>O\'Neil</b> & "co"'


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="module")
def table(customers):
    return customers(300)


@pytest.fixture(scope="module")
def found(table):
    return ct.segment(table, 5, columns=COLUMNS, describe="channel", truth="planted")


def run(command, *more, status=0):
    result = CliRunner().invoke(app, [*command.split(), *more], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def test_names_reach_the_rows_the_report_and_a_saved_model(found, table):
    named = found.renamed({1: HOSTILE})
    assert named.names == [found.names[0], HOSTILE, *found.names[2:]]
    assert HOSTILE not in found.names
    named.save("model.json")
    for frame in (named.to_frame(), ct.load("model.json").assign(table).to_frame()):
        assert frame["cluster_name"].to_list() == [named.names[label] for label in found.labels]
    named.report("report.html")
    page = Path("report.html").read_text("utf-8")
    assert "&lt;b&gt;O&#39;Neil" in page
    assert "<b>O" not in page
    assert found.renamed({1: found.names[0]}).names[0] == f"{found.names[0]} (no. 0)"


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        (lambda own: own.renamed({5: "a"}), "no cluster 5"),
        (lambda own: own.renamed({-1: "a"}), "no cluster -1"),
        (lambda own: own.renamed(["a"]), "by cluster"),
        (lambda own: own.renamed({0: " "}), "1 to 100"),
        (lambda own: own.renamed({0: "a\x1b[0m"}), "printable"),
        (lambda own: own.renamed({0: "No Segment"}), "in no cluster"),
        (lambda own: own.renamed({0: "a"}).renamed({1: "A"}), "cannot both"),
        (lambda own: own.merged([1, 1]), "two or more"),
        (lambda own: own.merged(1, 2), "two or more"),
        (lambda own: own.merged([0, 1], [1, 2]), "in two merges"),
        (lambda own: pickle.loads(pickle.dumps(own)).merged([0, 1]), "no rows"),
    ],
)
def test_bad_edits_are_refused(found, edit, message):
    with pytest.raises(ct.InputError, match=message):
        edit(found)


def test_a_merged_summary_is_true_of_the_merged_clusters():
    rng = np.random.default_rng(0)
    planted = rng.integers(3, size=400)
    X = rng.normal(size=(400, 2)) + np.array([[0, 0], [12, 0], [0, 12]])[planted]
    table = pl.DataFrame({"x": X[:, 0], "y": X[:, 1], "planted": planted})
    four = ct.segment(table, 4, scale="none", truth="planted")
    groups = [np.bincount(planted[four.labels == at]).argmax() for at in range(4)]
    halves = [at for at in range(4) if groups.count(groups[at]) == 2]
    merged = four.renamed({halves[1]: "Halved"}).merged(halves)
    summary, labels = merged.summary, merged.labels
    assert adjusted_rand_score(planted, labels) == summary["truth"]["adjusted_rand"] == 1
    assert merged.names[halves[0]] == "Halved"
    assert summary["sizes"] == merged.profiles["size"].to_list() == np.bincount(labels).tolist()
    means = np.array([X[labels == at].mean(axis=0) for at in range(3)])
    np.testing.assert_allclose(merged.centers.to_numpy(), means, atol=1e-9)
    assert summary["inertia"] == pytest.approx(np.square(X - means[labels]).sum())
    assert summary["silhouette"] == pytest.approx(silhouette_score(X, labels))
    assert summary["explanation"]["verdict"]["finding"] == "separate"
    assert four.summary["explanation"]["verdict"]["finding"] != "separate"
    assert f"{halves[1]} (Halved)" in four.renamed({halves[1]: "Halved"}).summary["explanation"]["verdict"]["text"]
    # Half of one group with another whole one is no natural division.
    wrong = four.merged([halves[0], next(at for at in range(4) if at not in halves)])
    assert wrong.summary["explanation"]["verdict"]["finding"] != "separate"
    assert four.merged(range(4)).summary["sizes"] == [400]


@pytest.mark.parametrize("method", ["kmeans", "trimmed", "gmm", "hierarchical"])
def test_a_merged_model_labels_as_the_merge_says(customers, table, method):
    found, later = ct.segment(table, 5, columns=COLUMNS, method=method), customers(200, seed=1)
    found.merged([1, 4]).merged([0, 2]).save("model.json")
    before, after = found.assign(later), ct.load("model.json").assign(later)
    assert after.labels.tolist() == [{0: 0, 1: 1, 2: 0, 3: 2, 4: 1, -1: -1}[label] for label in before.labels]
    np.testing.assert_array_equal(after.distances, before.distances)
    if method == "gmm":
        summed = before.memberships["probability_of_1"] + before.memberships["probability_of_4"]
        np.testing.assert_allclose(after.memberships["probability_of_1"], summed, atol=2e-6)


def test_a_refit_keeps_the_merges_and_the_names_that_still_fit(found, table):
    old = found.merged([1, 3]).renamed({1: "Both", 3: "Last"})
    new = ct.segment(table.reverse(), like=old)
    np.testing.assert_array_equal(new.labels[::-1], old.labels)
    assert (new.names[1], new.names[3], new.summary["method"]["merged"]) == ("Both", "Last", [[0], [1, 3], [2], [4]])
    fewer = ct.segment(table, 2, like=old)
    assert "Last" not in fewer.names
    assert any("No cluster is called 'Last'" in note for note in fewer.summary["warnings"])


def test_the_command_does_what_the_methods_do(table):
    table.with_columns(cluster_name=pl.lit("mine")).write_csv("in.csv", separator=";", decimal_comma=True)
    run("fit in.csv -k 4 --truth planted --describe region -o old")
    summary = json.loads(run("edit old --merge 1,2 --name 2=Both --json -o new --name", f"3={HOSTILE}").stdout)
    wanted = ct.segment("in.csv", 4, truth="planted", describe="region").merged([1, 2]).renamed({1: "Both", 2: HOSTILE})
    assert summary == json.loads(json.dumps(wanted.summary))
    old, new = (pl.read_csv(f"{name}/clusters.csv", infer_schema=False) for name in ("old", "new"))
    assert_frame_equal(new[:, :-2], old[:, :-2])
    assert new["cluster_name_2"].to_list() == [[wanted.names[0], "Both", f"'{HOSTILE}"][at] for at in wanted.labels]
    assert "ct-map" in Path("new/report.html").read_text("utf-8")
    run("predict new/model.json in.csv -o again.csv")
    assert_frame_equal(pl.read_csv("again.csv", infer_schema=False)[:, :-2], new)

    renamed = json.loads(run("edit new --name 0=First --json").stdout)
    assert renamed == json.loads(json.dumps(wanted.renamed({0: "First"}).summary))
    assert "is an input" in run("edit old --name 0=a -o old --force", status=2).stderr
    assert "by number" in run("edit old --name Loyal", status=2).stderr
    assert "not a folder of results" in run("edit . --name 0=a", status=2).stderr
    old.head(100).write_csv("old/clusters.csv")
    assert "changed since the fit" in run("edit old --name 0=a -o bad", status=2).stderr
    assert not Path("bad").exists()


def test_rows_beyond_the_budget_are_merged_in_chunks(monkeypatch):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2)) + 8 * rng.integers(2, size=(3000, 2))
    pl.DataFrame({"x": X[:, 0], "y": X[:, 1]}).write_parquet("in.parquet")
    run("fit in.parquet -k 4 --scale none -o old")
    monkeypatch.setattr("centroidal.workflows.table.resources.Resources.must_stream", lambda *_: True)
    monkeypatch.setattr("centroidal.workflows.edit._MAX_EXPLAINED", 500)
    summary = json.loads(run("edit old --merge 0,3 --json -o new").stdout)
    labels = pl.read_parquet("new/clusters.parquet")["cluster"].to_numpy()
    np.testing.assert_array_equal(labels, pl.read_parquet("old/clusters.parquet")["cluster"].to_numpy() % 3)
    assert summary["sizes"] == np.bincount(labels).tolist()
    assert summary["explanation"]["rule_sample"] < 1000
    assert summary["inertia"] == pytest.approx(
        sum(X[labels == at].var(axis=0).sum() * n for at, n in enumerate(summary["sizes"]))
    )
