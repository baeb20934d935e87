import ast
import json
import re
from pathlib import Path
from pkgutil import resolve_name

import numpy as np
import polars as pl
import pytest
import typer
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.commands.fit import fit
from centroidal.cli.main import app
from centroidal.cli.running import as_command
from centroidal.cli.summaries import SHOW_FIT, SHOW_PREDICTION
from centroidal.methods.registry import METHODS, Method, Option, Trait, count, method_options
from centroidal.workflows.inputs import INPUT_KINDS

SOURCE = Path(ct.__file__).parent
NAMES = [name for name in METHODS if name != "auto"]  # That word is also the default of many options.


class Slices:
    """A toy method: equal slices of one coordinate."""

    def __init__(self, n_clusters, axis=0, random_state=0, n_threads=None):
        self.n_clusters, self.axis = n_clusters, axis

    def set_params(self, n_threads):
        return self

    def fit(self, X, sample_weight=None):
        self.cuts_ = np.quantile(X[:, self.axis], np.arange(1, self.n_clusters) / self.n_clusters).tolist()
        self.labels_ = self.predict(X)
        self.sizes_ = np.bincount(self.labels_)
        return self

    def predict(self, X):
        return np.searchsorted(self.cuts_, X[:, self.axis]).astype(np.int32)

    def to_saved(self):
        return {"axis": self.axis, "cuts": self.cuts_}

    @classmethod
    def from_saved(cls, body):
        model = cls(len(body["cuts"]) + 1, body["axis"])
        model.cuts_ = body["cuts"]
        return model


@pytest.fixture
def table(monkeypatch, tmp_path):
    """Preparation makes y the coordinate 0, and x the coordinate 1."""
    along = Option("along", count(0), "The coordinate to cut.", "axis")
    entry = Method(
        "slices", "equal slices", "its slice", Trait.TAKES_K | Trait.COMPARED, f"{__name__}:Slices", (along,)
    )
    monkeypatch.setitem(METHODS, "slices", entry)
    monkeypatch.chdir(tmp_path)
    rng = np.random.default_rng(0)
    return pl.DataFrame({"x": rng.normal(size=90) + np.tile([0, 30], 45), "y": np.sort(rng.normal(size=90))})


def thirds_of(values):
    return ((values.rank("ordinal") - 1) // 30).to_list()


def test_one_entry_lets_a_method_fit_report_save_load_predict_and_compare(table):
    thirds = thirds_of(table["x"])
    found = ct.segment(table, 3, method="slices", along=1)
    assert found.labels.tolist() == thirds
    found.report("report.html")
    assert "Method: equal slices, along 1. A new row takes its slice." in Path("report.html").read_text("utf-8")
    found.save("model.json")
    assert ct.load("model.json").predict(table).tolist() == thirds
    assert ct.segment(table, like="model.json").labels.tolist() == thirds
    assert ct.compare(table, 2, methods=["slices"]).labels["slices"].tolist() == [0] * 45 + [1] * 45
    with pytest.raises(ct.InputError, match="along= does not apply to method='kmeans'"):
        ct.segment(table, 3, along=1)
    with pytest.raises(ct.InputError, match="along= must be a whole number of at least 0"):
        ct.segment(table, 3, method="slices", along=-1)


def test_the_command_line_makes_its_options_from_the_entry(table):
    table.write_csv("t.csv")
    (fresh := typer.Typer(rich_markup_mode=None)).command()(as_command(fit))
    assert "For slices. The coordinate to cut." in " ".join(CliRunner().invoke(fresh, "--help").stdout.split())
    said = CliRunner().invoke(fresh, "t.csv -k 3 --method slices --along 1 -o out --json").stdout
    assert json.loads(said)["method"]["options"] == {"along": 1}
    assert CliRunner().invoke(app, "predict out/model.json t.csv -o new.csv").exit_code == 0
    assert pl.read_csv("new.csv")["cluster"].to_list() == thirds_of(table["x"])


@pytest.mark.parametrize("method", METHODS.values(), ids=list(METHODS))
def test_an_entry_names_code_that_exists(method):
    assert method.name == resolve_name(method.estimator)._KIND
    assert callable(resolve_name(method.fit))
    assert callable(resolve_name(method.clusters).from_saved)
    assert all(method_options()[own.name] is own for own in method.options)


def names_tested(code, is_above_estimators):
    """Below the workflows, a name may still be an estimator's kind, a key of its file, or a recommendation."""
    tree = ast.parse(code)
    layouts = [node.value for node in ast.walk(tree) if isinstance(node, ast.keyword) and node.arg == "layout"]
    tests = [tree] if is_above_estimators else [n for n in ast.walk(tree) if isinstance(n, ast.Compare | ast.pattern)]
    constants = [node for test in tests for node in ast.walk(test) if isinstance(node, ast.Constant)]
    return [node.value for node in constants if node.value in NAMES and node not in layouts]


def test_only_the_registry_tells_methods_by_name():
    assert names_tested("x = method in ('gmm', 'other')", False) == names_tested("SOME = ['gmm']", True) == ["gmm"]
    above = ("cli", "workflows", "report", "plot", "explain")
    found = {
        file: names_tested(file.read_text("utf-8"), file.relative_to(SOURCE).parts[0] in above)
        for file in SOURCE.rglob("*.py")
    }
    quoted = re.compile(f"[\"']({'|'.join(NAMES)})[\"']")
    found |= {file: quoted.findall(file.read_text("utf-8")) for file in SOURCE.rglob("*.html")}
    assert {file: names for file, names in found.items() if names} == {}


def test_every_kind_of_input_can_be_printed():
    assert {kind.name for kind in INPUT_KINDS} == set(SHOW_FIT) == set(SHOW_PREDICTION)
