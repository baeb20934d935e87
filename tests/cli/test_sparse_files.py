import json
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from allocations import assert_peak_below
from scipy import sparse
from sklearn.metrics import adjusted_rand_score
from typer.testing import CliRunner

from centroidal.cli.main import app

KINDS = np.arange(2000) % 2


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rare = np.random.default_rng(0).integers(2, 100_000, len(KINDS))
    cells = np.repeat([5.0, 1.0], len(KINDS)), (np.tile(np.arange(len(KINDS)), 2), np.concatenate([KINDS, rare]))
    sparse.save_npz("words.npz", sparse.csr_array(cells, shape=(len(KINDS), 100_000)))


def run(command, status=0):
    result = CliRunner().invoke(app, command.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


@pytest.mark.parametrize("options", ["--metric cosine", "--method bisecting", "--method minibatch"])
def test_a_sparse_file_is_fitted_and_predicted(options):
    summary = json.loads(run(f"fit words.npz -k 2 -o out --json {options}").stdout)
    assert summary["sizes"] == [1000, 1000]
    assert pl.read_csv("out/clusters.csv")["row"].to_list() == list(range(1, 2001))
    assert adjusted_rand_score(KINDS, pl.read_csv("out/clusters.csv")["cluster"]) == 1
    run("predict out/model.json words.npz -o again.csv")
    assert Path("again.csv").read_text() == Path("out/clusters.csv").read_text()


def test_k_is_chosen_if_it_is_not_given():
    summary = json.loads(run("fit words.npz -o out --json").stdout)
    assert summary["k"] == summary["choice"]["k"] == len(set(KINDS))


def test_choose_k_takes_a_sparse_file():
    assert json.loads(run("choose-k words.npz -k 1-4 --metric cosine --json").stdout)["k"] == 2
    assert "Used 2,000 rows." in run("choose-k words.npz -k 1-4").stdout
    assert "--scale is for tables" in run("choose-k words.npz --scale standard", status=2).stderr


def test_choose_k_takes_a_wide_array_as_vectors():
    rng = np.random.default_rng(0)
    np.save("wide.npy", (rng.normal(size=(3, 256)).repeat(50, axis=0) + rng.normal(size=(150, 256)) / 4).astype("f4"))
    summary = json.loads(run("choose-k wide.npy -k 1-5 --json").stdout)
    assert (summary["k"], list(summary["columns"].values())) == (3, ["vector"])


def test_it_is_not_made_dense():
    assert_peak_below(len(KINDS) * 100_000 * 8 / 10, lambda: run("fit words.npz -k 2 -o out --force"))


@pytest.mark.parametrize(
    ("command", "complaint"),
    [
        ("words.npz -k 2 --method gmm", "needs dense rows"),
        ("words.npz -k 2 --scale standard", "--scale is for tables"),
        ("dense.npz -k 2", "holds no sparse matrix"),
        ("cut.npz -k 2", "is damaged"),
    ],
)
def test_what_cannot_be_done_is_explained(command, complaint):
    np.savez("dense.npz", np.eye(3))
    Path("cut.npz").write_bytes(Path("words.npz").read_bytes()[:999])
    assert complaint in run(f"fit {command} -o out", status=2).stderr
    assert not Path("out").exists()
