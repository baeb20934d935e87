import json
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from sklearn.datasets import make_blobs, make_circles
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app
from centroidal.selection.borders import Borders

PENGUINS = files("centroidal.cli") / "data" / "penguins.csv"
BILLS = "--columns bill_length_mm,bill_depth_mm"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rows, kinds = make_blobs([70, 50, 30], centers=[[0, 10], [12, 0], [12, 12]], random_state=0)
    frame = pl.DataFrame({"name": [f"P{at:03}" for at in range(150)], "x": rows[:, 0], "y": rows[:, 1], "kind": kinds})
    extra = pl.DataFrame({"name": ["blank", "far"], "x": [None, -12.0], "y": [None, -12.0], "kind": [0, 0]})
    pl.concat([extra, frame]).write_csv("blobs.csv")


def run(command, *more, status=0):
    result = CliRunner().invoke(app, [*command.split(), *map(str, more)], catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rings():
    rows, kinds = make_circles(500, noise=0.04, factor=0.4, random_state=0)
    return pl.DataFrame({"x": rows[:, 0], "y": rows[:, 1], "kind": kinds})


@pytest.mark.parametrize(
    ("options", "has_noise", "holds_rows"),
    [
        ("kmeans -k 3 --gaps ignore", False, False),
        ("kmeans -k 3 --metric cosine", False, False),
        ("bisecting -k 3 --split size", False, False),
        ("minibatch -k 3 --batch-size 50", False, False),
        ("medoids -k 3 --metric manhattan", False, True),
        ("medoids -k 3 --metric gower", False, True),
        ("trimmed --trim 1%", True, False),
        ("constrained -k 3 --size-min 5", False, False),
        ("gmm -k 3 --covariance tied", False, False),
        ("auto", False, False),
        ("dbscan", True, True),
        ("hdbscan --min-cluster-size 15", True, True),
        ("hierarchical -k 3 --plot tree.png", False, True),
    ],
)
def test_every_method_fits_reports_saves_and_predicts(options, has_noise, holds_rows):
    said = run(f"fit blobs.csv --truth kind -o out --method {options}").stdout
    summary, fitted = json.loads(Path("out/summary.json").read_text()), pl.read_csv("out/clusters.csv")
    assert summary["truth"]["adjusted_rand"] > 0.95
    assert "A new row takes" in said
    assert ("saved model holds" in said) == holds_rows == ("saved model holds" in Path("out/report.html").read_text())
    assert fitted["cluster"][0] is None
    assert (fitted["cluster"][1] == -1) == has_noise
    assert summary["noise"] == (fitted["cluster"] == -1).sum()
    assert summary["explanation"]["verdict"]["finding"] == "separate"

    assert summary["method"]["rule"] in run("predict out/model.json blobs.csv -o again.csv").stdout
    assert pl.read_csv("again.csv").drop("distance", "unusual").equals(fitted)


def test_mixture_matches_the_penguins_and_gives_probabilities():
    summary = json.loads(run(f"fit {BILLS} -k 3 --truth species --method gmm --json -o out", PENGUINS).stdout)
    assert summary["truth"]["matched"] in (329, 330)
    written = pl.read_csv("out/clusters.csv").drop_nulls("cluster")
    shares = written.select("probability_of_0", "probability_of_1", "probability_of_2").to_numpy()
    assert np.allclose(shares.sum(axis=1), 1, atol=1e-5)
    assert (shares.argmax(axis=1) == written["cluster"].to_numpy()).all()
    assert (shares.max(axis=1) == written["probability"].to_numpy()).all()
    roles = ct.segment("out/clusters.csv", 2).summary["columns"]
    assert {roles[name] for name in roles if name.startswith("probability")} == {"ignored"}


@pytest.mark.parametrize(
    ("options", "complaint"),
    [
        ("--trim 0.1", "--trim does not apply to --method kmeans. Leave it out, or use --method trimmed."),
        ("--method gmm --min-samples 3", "--method dbscan or --method hdbscan"),
        ("--metric gower", "--method medoids"),
        ("--method dbscan -k 3", "Leave out -k"),
        ("--method gmm --effort quick", "--effort does not apply"),
        ("--method gmm --gaps ignore", "--gaps ignore needs"),
        ("--method hierarchical -k 2 --height 3", "Give one of them"),
        ("--method trimmed --trim 5", "such as 0.05"),
        ("--method dbscan --radius 1e-9", "every row is noise"),
        ("--method dbscan --radius nan", "above 0"),
        ("--method constrained", "needs a constraint"),
        ("--method constrained -k 2 --size-max 1,000", "one for each cluster"),
        ("--method constrained -k 2 --size-max 10", "--size-max leaves room for 20 rows"),
        ("--method constrained --must-link 1,5", "no data row '1'"),
        ("--method constrained --must-link name=P001,Q", "no value 'Q'"),
        ("--method constrained --must-link name", "No two rows share"),
        ("--method constrained --must-link 5,9 --must-link 9,20 --cannot-link 5,20", "through rows 5, 9, 20"),
        ("--method constrained -k 2 --known-labels kind", "needs 3 clusters"),
        ("--method spectral", "hierarchical"),
    ],
)
def test_a_wrong_option_is_explained(options, complaint):
    assert complaint in run(f"fit blobs.csv --ignore kind -o out {options}", status=2).stderr
    assert not Path("out").exists()


def test_constraints_name_rows_as_the_file_does():
    table = pl.read_csv("blobs.csv")
    first, second, third = (table.with_row_index().filter(kind=kind)["index"][2:].to_list() for kind in range(3))
    home, known = ([None] * len(table) for _ in range(2))
    home[first[0]] = home[third[0]] = "Elm Road"
    known[third[1]], known[first[1]] = "a", "c"
    known[second[1]] = "b"
    table.with_columns(home=pl.Series(home), known=pl.Series(known)).write_csv("links.csv")
    links = f"--must-link home --must-link {first[3] + 2},{second[3] + 2} --known-labels known --size-max 60"
    names = f"name={table['name'][first[4]]},{table['name'][first[5]]}"
    said = run(f"fit links.csv --ignore kind -o out --method constrained {links} --cannot-link {names}").stdout
    labels = pl.read_csv("out/clusters.csv")["cluster"]
    assert labels[first[0]] == labels[third[0]]
    assert labels[first[3]] == labels[second[3]]
    assert labels[first[4]] != labels[first[5]]
    assert [labels[third[1]], labels[second[1]], labels[first[1]]] == [0, 1, 2]
    assert labels.value_counts()["count"].max() == 60
    assert "on 2 columns" in said
    assert f"that of row {third[1] + 2} is cluster 0" in said
    assert names[5:9] not in Path("out/model.json").read_text()


def test_limits_that_cut_across_the_groups_are_not_called_natural():
    found = ct.segment("blobs.csv", 3, ignore="kind", method="constrained", size_min=50, must_link=[(2, 3)])
    assert min(found.summary["sizes"]) == 50
    assert found.labels[2] == found.labels[3]
    assert found.summary["explanation"]["verdict"]["finding"] == "other_borders"


def test_ignored_gaps_and_cosine_give_the_engines_result():
    rows = make_blobs(200, 4, centers=3, random_state=1)[0]
    directions = ct.segment(pl.DataFrame(rows), 3, metric="cosine").labels
    assert adjusted_rand_score(directions, ct.kmeans(rows, 3, metric="cosine").labels) == 1
    rows[::3, 1] = rows[::4, 2] = np.nan
    found, expected = ct.segment(rows, 3, gaps="ignore"), ct.kmeans(rows, 3, missing="ignore")
    assert found.summary["inertia"] == pytest.approx(expected.inertia)
    assert (found.assign(rows).labels == expected.labels).all()


def test_gower_is_that_of_the_raw_columns():
    table = ct.read_table(PENGUINS).select("island", "sex", "bill_length_mm", "body_mass_g")
    found = ct.segment(table, 4, method="medoids", metric="gower")
    assert found.summary["inertia"] == pytest.approx(ct.KMedoids(4, metric="gower").fit(table).inertia_, rel=1e-3)
    assert found.assign(table).distances.sum() == pytest.approx(found.summary["inertia"])


def test_like_keeps_the_method_and_the_numbers():
    table = pl.read_csv("blobs.csv")[2:]
    old = ct.segment(table, 3, ignore="kind", method="hierarchical", linkage="average")
    fewer = table.filter((pl.col("kind") != 0) | (pl.int_range(len(table)) % 4 == 0))
    ct.segment(fewer, like=old).save("new.json")
    new = ct.load("new.json")
    assert new.summary["method"]["used"] == {"linkage": "average"}
    assert (new.assign(table).labels == old.labels).all()


def test_a_cut_by_height_and_its_dendrogram():
    found = ct.segment(pl.read_csv("blobs.csv")[2:], ignore="kind", method="hierarchical", height=5)
    found.report("report.html")
    assert found.k == 3
    assert found.summary["method"]["tree"]["size"] == 150
    assert "The dashed line is the cut" in Path("report.html").read_text()


@pytest.mark.parametrize("method", ["dbscan", "hdbscan"])
def test_rings_are_natural_groups(method):
    found = ct.segment(rings(), ignore="kind", method=method)
    assert adjusted_rand_score(rings()["kind"], found.labels) > 0.95
    assert found.summary["explanation"]["verdict"]["finding"] == "separate"


@pytest.mark.parametrize("draw", ["normal", "uniform", "lognormal"])
@pytest.mark.parametrize(
    "options",
    [{"method": "gmm", "k": 2}, {"method": "hierarchical", "k": 3}, {"method": "dbscan", "radius": 0.1}],
    ids=lambda options: options["method"],
)
def test_slices_of_one_cloud_are_not(draw, options):
    cloud = pl.DataFrame(getattr(np.random.default_rng(0), draw)(size=(600, 2)))
    assert ct.segment(cloud, **options).summary["explanation"]["verdict"]["finding"] != "separate"


def test_kmeans_names_the_method_for_rings_without_importing_scikit_learn():
    rings().write_csv("rings.csv")
    command = [sys.executable, "-X", "importtime", "-m", "centroidal", "fit", "rings.csv", "--ignore=kind", "-o", "out"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    assert "Try --method dbscan" in done.stdout
    assert "No natural groups" not in done.stdout
    assert "Try --method dbscan" in Path("out/report.html").read_text()
    assert "sklearn" not in done.stderr


def test_compare_does_not_suggest_a_method_that_only_leaves_rows_out(monkeypatch):
    def apart_only_with_noise(rows, labels):
        return Borders(dict.fromkeys([0, 1], labels.min() < 0))

    monkeypatch.setattr("centroidal.workflows.table.compare.borders", apart_only_with_noise)
    X = np.random.default_rng(0).normal(size=(270, 2))
    X[:100] += 3.9
    summary = ct.compare(X, 2, methods=["trimmed"]).summary
    assert summary["methods"][1]["like_kmeans"] < 0.9
    assert summary["suggested"] == "kmeans"


def test_compare_scores_each_method_as_its_own_fit_does():
    found = ct.compare(rings(), 2, truth="kind")
    scores = dict(found.table.select("method", "adjusted_rand").iter_rows())
    assert found.summary["suggested"] == "dbscan"
    assert scores["kmeans"] < 0.1 < 0.95 < scores["dbscan"]
    for method in ("gmm", "trimmed"):
        assert (found.labels[method] == ct.segment(rings(), 2, truth="kind", method=method).labels).all()
        assert scores[method] == pytest.approx(adjusted_rand_score(rings()["kind"], found.labels[method]))


def test_compare_samples_a_large_table():
    rows, kinds = make_blobs(20_000, centers=[[0, 0], [20, 20]], random_state=0)
    found = ct.compare(pl.DataFrame(rows).with_columns(kind=kinds), methods=["gmm"], truth="kind")
    assert (found.summary["rows"], found.summary["sample_rows"], found.summary["suggested"]) == (
        20_000,
        4_000,
        "kmeans",
    )
    assert found.table["matched"].to_list() == [1, 1]


def test_compare_on_the_command_line():
    said = run("compare blobs.csv --truth kind --methods dbscan,gmm --plot all.png").stdout
    assert "adj. Rand" in said
    assert Path("all.png").stat().st_size > 10_000
    Path("four.csv").write_text("x,y\n0,0\n1,5\n3,1\n7,2\n")
    assert len(json.loads(run("compare four.csv --json").stdout)["methods"]) == 9


def test_noise_in_an_earlier_result_is_no_known_label():
    table = pl.read_csv("blobs.csv")[2:]
    table.with_columns(known=pl.when(pl.int_range(150) < 30).then("kind").otherwise(-1)).write_csv("known.csv")
    run("fit known.csv --method constrained --known-labels known --truth kind -o out")
    assert pl.read_csv("out/clusters.csv")["cluster"].to_list() == table["kind"].to_list()


def test_a_model_names_no_class_of_one_row():
    run("fit blobs.csv -k 3 --truth name -o out")
    assert "P007" in Path("out/summary.json").read_text()
    assert "P007" not in Path("out/model.json").read_text()
    ct.load("out/model.json").report("again.html")


def test_a_heavy_row_that_is_a_micro_cluster_counts_as_held(monkeypatch):
    monkeypatch.setattr("centroidal.estimators.hierarchical.MAX_LEAVES", 20)
    monkeypatch.setattr("centroidal.estimators.hierarchical.MICRO_CLUSTERS", 20)
    table = pl.read_csv("blobs.csv")[1:].select("x", "y", w=5)
    found = ct.segment(table, 3, method="hierarchical", weight="w", scale="none")
    leaves = found.model.clusters.estimator.leaves_
    held = np.isclose(leaves[:, None], table[:, :2].to_numpy(), atol=1e-5).all(axis=2).sum()
    assert found.summary["method"]["rows_held"] == held > 0


@pytest.mark.parametrize("name", ["new.xls", "new.csv.gz", "new.pdf", "new.tsv"])
def test_predict_writes_no_csv_under_the_name_of_another_format(name):
    run("fit blobs.csv -k 3 -o out")
    assert ".csv, .parquet or .xlsx" in run(f"predict out/model.json blobs.csv -o {name}", status=2).stderr
    assert not Path(name).exists()


@pytest.mark.parametrize("other", [1, sys.float_info.max])
def test_the_largest_numbers_can_describe_clusters(other):
    values = np.repeat([-sys.float_info.max, other, other / 2], [20, 10, 10])  # Two values would be a flag.
    table = pl.DataFrame({"x": np.arange(40.0), "v": values})
    found = ct.segment(table, 2, columns=["x"], describe=["v"])
    assert "-1.8e+308" in found.summary["explanation"]["profile"][-1]["texts"]


def test_a_mixture_leaves_a_column_named_probability_alone():
    table = pl.read_csv("blobs.csv").rename({"kind": "probability"})
    table.write_csv("own.csv")
    run("fit own.csv -k 3 --columns x,y --method gmm -o out")
    written = pl.read_csv("out/clusters.csv")
    assert written[:, :4].equals(table)
    assert written.columns[6:] == ["probability_2", *(f"probability_of_{at}" for at in range(3))]


def test_compare_names_its_own_option_for_an_unknown_method():
    assert "--methods" in run("compare blobs.csv --methods kmedoids", status=2).stderr


def test_size_limits_count_rows_and_weight_limits_weight():
    pl.read_csv("blobs.csv").with_columns(load=10 + 20 * pl.col("kind")).write_csv("loads.csv")
    fit = "fit loads.csv --columns x,y -k 3 --method constrained"
    assert "--size-max counts rows" in run(f"{fit} --weight load --size-max 1300").stdout
    assert "give --weight-min" in run(f"{fit} --weight load --size-min 1000", status=2).stderr
    assert "needs --weight." in run(f"{fit} --weight-max 1300", status=2).stderr
    assert "one weight, such as" in run(f"{fit} --weight load --weight-max 1,000", status=2).stderr
    assert "--weight-max leaves room for 3,000 in" in run(f"{fit} --weight load --weight-max 1e3", status=2).stderr
    said = run(f"{fit} --weight load --weight-min 1200 --weight-max 1250.5 -o out").stdout
    loads = pl.read_csv("out/clusters.csv").drop_nulls("cluster").group_by("cluster").agg(pl.sum("load"))["load"]
    assert 1200 <= loads.min() <= loads.max() <= 1250
    assert f"between {loads.min():,} and {loads.max():,} each" in said


def test_a_row_too_heavy_is_cited_as_the_file_numbers_it():
    pl.read_csv("blobs.csv").with_columns(load=1 + 199 * (pl.col("name") == "P005")).write_csv("loads.csv")
    with pytest.raises(ct.InputError, match="weight of row 9 is 200, but weight_max= is 150"):
        ct.segment("loads.csv", 3, method="constrained", weight="load", weight_max=150)


@pytest.mark.parametrize(
    "options",
    [
        "medoids -k 3",
        "medoids -k 60 --metric gower",
        "dbscan",
        "hdbscan",
        "hierarchical -k 3",
        "constrained -k 3 --must-link name=person-3,person-4 --cannot-link home --known-labels anchor",
    ],
)
def test_what_a_method_shares_names_nobody(options):
    at = pl.int_range(152)
    pl.read_csv("blobs.csv").with_columns(
        name=pl.format("person-{}", at),
        remark=pl.format("Spoke at length with person-{} about the next visit", at),
        town=pl.when(at % 50 == 2).then(pl.format("person-{}'s farm", at)).otherwise(pl.format("town {}", "kind")),
        home=pl.when(at.is_in([10, 90])).then(pl.lit("person-10")),
        anchor=pl.when(at.is_in([5, 6, 7, 8, 9, 100])).then(pl.format("person-{}", at // 50)),
    ).write_csv("people.csv")
    ignored = "" if "anchor" in options else "--ignore home,anchor"
    said = run(f"fit people.csv {ignored} -o out --method {options}").stdout
    shared = {name: Path("out", name).read_text("utf-8") for name in ("model.json", "summary.json", "report.html")}
    assert [name for name, text in shared.items() if "person-" in text] == []
    assert ("that of row 7 is cluster 0" in said) == ("constrained" in options)
