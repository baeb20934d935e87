"""Files that earlier code wrote, from five rows about (0.5, 0.5) and four about (9.5, 9.5). Never write them again."""

from pathlib import Path

import polars as pl
import pytest

import centroidal as ct

FILES = sorted(Path(__file__).parent.glob("*.json"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_frozen_file_opens_and_predicts(path, tmp_path):
    model = ct.load(path)
    rows = pl.DataFrame({"x": [0.6, 9.4, 12.5], "y": [0.5, 9.5, 12.5], "by": ["a", "c", "c"]})
    if path.stem.startswith("segmentation"):
        rows = rows.with_columns(x=pl.Series([0.6, 9.4, 20]), y=pl.Series([0.5, 9.5, 20]))
        labels = model.assign(rows).labels
        model.report(tmp_path / "report.html")
    else:
        labels = model.predict(rows.drop("by").to_numpy())
    knows_noise = "dbscan" in path.stem or "trimmed" in path.stem
    assert labels.tolist() == [0, 1, -1 if knows_noise else 1]
