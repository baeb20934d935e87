"""Exported graphs, run by ONNX Runtime."""

import json
import sys
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import oracles
import pandas as pd
import pytest
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app

ROWS = oracles.blobs(400, 6, 5)


def run(graph, X):
    onnx.checker.check_model(graph, full_check=True)
    labels, distances = onnxruntime.InferenceSession(graph.SerializeToString()).run(["labels", "distances"], {"X": X})
    return labels, distances


@pytest.mark.parametrize(("dtype", "offset"), [("f4", 0), ("f4", 1e6), ("f8", 1e13)])
@pytest.mark.parametrize("missing", ["error", "ignore"])
def test_labels_and_distances_are_right_far_from_the_origin(dtype, offset, missing):
    X = (ROWS + offset).astype(dtype)
    centers = X[[*range(20), 3]]
    if missing == "ignore":
        X[::3, 1] = X[::5, 4] = X[7] = np.nan
    labels, distances = run(ct.KMeans.from_centers(centers, missing=missing).to_onnx(), X)
    squares = np.nansum(np.square(X[:, None].astype(float) - centers), axis=2)
    np.testing.assert_array_equal(labels, squares.argmin(axis=1))
    np.testing.assert_allclose(distances, np.sqrt(squares).astype(dtype), rtol=1e-6, atol=1e-6, strict=True)


@pytest.mark.parametrize("offset", [0, 100])
def test_cosine_with_a_row_of_zeros_and_centres_of_any_length(offset):
    X = (ROWS + offset).astype(np.float32)
    model = ct.KMeans.from_centers(X[:8] * np.arange(1, 9, dtype=np.float32)[:, None], metric="cosine")
    X[9] = 0
    labels, distances = run(model.to_onnx(), X)
    np.testing.assert_array_equal(labels, model.predict(X))
    np.testing.assert_allclose(distances, model.transform(X), rtol=1e-4, atol=1e-9)


@pytest.mark.parametrize(
    "model",
    [ct.KMeans(1), ct.MiniBatchKMeans(5), ct.BisectingKMeans(5, refine=True), ct.TrimmedKMeans(5, trim=0.1)],
    ids=lambda model: type(model).__name__,
)
def test_a_fit_gets_its_labels_back_and_a_bad_row_none(model):
    X = np.vstack([ROWS, np.full(6, np.nan), np.full(6, np.inf)])
    graph = model.fit(ROWS).to_onnx()
    np.testing.assert_array_equal(run(graph, X)[0], [*model.labels_, -1, -1])
    np.testing.assert_array_equal(run(graph, X[:1])[0], model.labels_[:1])


def test_a_tree_is_not_passed_off_as_nearest_centres():
    with pytest.raises(ct.InputError, match="refine=True"):
        ct.BisectingKMeans(5).fit(ROWS).to_onnx()


def test_the_command(tmp_path, monkeypatch):
    def export(words, status=0):
        result = CliRunner().invoke(app, f"export {words}")
        assert result.exit_code == status
        return result.output

    monkeypatch.chdir(tmp_path)
    model = ct.KMeans(5).fit(pd.DataFrame(ROWS, columns=list("abcdef")))
    model.save("model.json")
    assert export("model.json --to onnx") == "Wrote model.onnx.\n"
    assert json.loads(export("model.json --to onnx --json"))["file"] == "model-2.onnx"
    export("model.json --to onnx -o deep/m.onnx")
    graph = onnx.load("deep/m.onnx")
    np.testing.assert_array_equal(run(graph, ROWS)[0], model.labels_)
    assert {one.key: one.value for one in graph.metadata_props}["feature_names"] == json.dumps(list("abcdef"))

    ct.GaussianMixture(2).fit(ROWS).save("mixture.json")
    before = set(Path().iterdir())
    assert "already exists" in export("model.json --to onnx -o model.onnx", 2)
    assert "is an input" in export("model.json --to onnx -o model.json --force", 2)
    assert "must be sql or onnx" in export("model.json --to pmml", 2)
    assert "GaussianMixture model cannot be exported" in export("mixture.json --to onnx -o new/m.onnx", 2)
    monkeypatch.setitem(sys.modules, "onnx", None)
    monkeypatch.delitem(sys.modules, "centroidal.estimators.onnx_graph")
    assert "centroidal[onnx]" in export("model.json --to onnx", 2)
    assert set(Path().iterdir()) == before
