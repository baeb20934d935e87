import json

import numpy as np
import polars as pl
import pytest
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app


def nested(n=600):
    """Two pairs of groups."""
    rng, group = np.random.default_rng(0), np.repeat([0, 1, 2, 3], np.array([4, 3, 2, 1]) * n // 10)
    points = rng.normal(size=(n, 2)) + np.array([(0, 0), (0, 10), (40, 0), (40, 10)])[group]
    revenue = np.where(rng.random(n) < 0.1, np.nan, (rng.lognormal(4 + group, 1) - 20).round(2))
    columns = {"a": points[:, 0], "b": points[:, 1], "revenue": revenue, "w": rng.integers(0, 4, n)}
    return pl.DataFrame(columns, nan_to_null=True).sample(fraction=1, shuffle=True, seed=0)


OPTIONS = {"columns": ["a", "b"], "describe": ["revenue"], "scale": "none"}


@pytest.mark.parametrize("method", ["kmeans", "gmm", "hierarchical"])
def test_each_k_is_the_fit_that_it_alone_gives(method):
    table = nested()
    found = ct.segment(table, range(3, 6), method=method, **OPTIONS)
    alone = {k: ct.segment(table, k, method=method, **OPTIONS) for k in (3, 4, 5)}
    assert found.k == found.summary["range"]["held"] == 4
    assert (found.labels == alone[4].labels).all()
    for k, level in zip(alone, found.summary["range"]["levels"], strict=True):
        assert [one["name"] for one in level["clusters"]] == alone[k].names
        assert level["headline"] == alone[k].summary["explanation"]["verdict"]["headline"]
        assert level["total"] == alone[k].summary["explanation"]["totals"][0]
        for at, one in enumerate(level["clusters"] if k > 3 else ()):
            shared = np.bincount(alone[k - 1].labels[alone[k].labels == at], minlength=k - 1)
            assert one["from"] == pytest.approx(shared / len(table))


def test_the_report_says_which_k_is_held_and_outlives_saving_and_editing(tmp_path):
    found = ct.segment(nested(), range(5, 7), **OPTIONS).renamed({0: "Loyal"})
    found.save(tmp_path / "model.json")
    ct.load(tmp_path / "model.json").report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    section = page[page.index('id="ct-range"') :].partition("</section>")[0]
    assert "hold 5 segments, because it is the nearest to" in section
    assert "fit again with k=6" in section
    assert "Loyal" in section
    assert section in found._repr_html_()
    assert "range" not in found.merged([0, 1]).summary


def test_an_earlier_model_keeps_its_k():
    old = ct.segment(nested(), 3, **OPTIONS)
    assert (ct.segment(nested(), range(2, 5), like=old).labels == old.labels).all()


@pytest.mark.parametrize(
    ("k", "options", "message"),
    [
        (range(6, 3), {}, "from low to high"),
        (range(6, 3, -1), {}, "from low to high"),
        (range(3), {}, "from low to high"),
        (range(2, 13), {}, "at most 10"),
        (range(2, 10**30), {}, "at most 10"),
        (range(29, 33), {}, "up to 30"),
        (range(2, 4), {"method": "dbscan"}, "finds the number of clusters itself"),
        (range(18, 22), {}, "Cannot make 21 clusters from 20 rows"),
    ],
)
def test_bad_ranges_are_refused(k, options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.segment(nested(20), k, **options)


def run(command, status=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return " ".join(result.output.split())


def test_the_command_refuses_bad_ranges_and_writes_nothing(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    nested().write_csv("t.csv")
    np.save("t.npy", np.eye(8))
    assert "from low to high" in run("fit t.csv -k 6-3", 2)
    assert "at most 10" in run("fit t.csv -k 2-999999999999", 2)
    assert "a range such as 3-6" in run("fit t.csv -k 3-", 2)
    assert "does not apply to a bare fit" in run("fit t.npy -k 2-3 --bare", 2)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["t.csv", "t.npy"]


def test_a_streamed_range_has_the_totals_of_all_rows(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("centroidal.workflows.table.resources._CHUNK_BYTES", (200_000, 10**6))
    monkeypatch.setattr("centroidal.workflows.table.out_of_core._MAX_EXPLAINED", 3000)
    table = nested(24_000)
    table.write_csv("t.csv")
    said = run("fit t.csv -k 2-4 --columns a,b --describe revenue --scale none --weight w --memory 1MB -o fit")
    assert "hold 4 segments, because that number fits the rows best" in said
    assert "fit again with -k 3" in said
    run("edit fit --merge 0,1 --memory 1MB -o merged")
    amounts = (table["revenue"] * table["w"]).fill_null(0).to_numpy()
    for folder in ("merged", "fit"):
        summary = json.loads((tmp_path / folder / "summary.json").read_text("utf-8"))
        (line,), labels = summary["explanation"]["totals"], pl.read_csv(f"{folder}/clusters.csv")["cluster"]
        assert line["shares"] == pytest.approx(np.bincount(labels, amounts) / amounts.sum(), rel=1e-9)
        assert line["missing"] == pytest.approx(np.average(table["revenue"].is_null(), weights=table["w"]))
    assert summary["range"]["sample_rows"] < len(table) / 4
    two, _, four = summary["range"]["levels"]
    assert [one["share"] for one in two["clusters"]] == pytest.approx([0.7, 0.3], abs=0.01)
    assert [one["share"] for one in four["clusters"]] == pytest.approx([0.4, 0.3, 0.2, 0.1], abs=0.01)
