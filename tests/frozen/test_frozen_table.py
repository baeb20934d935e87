"""A model of a table with dates, rare categories and missing values, and the labels that its release gave."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pytest

import centroidal as ct

FOLDER = Path(__file__).parent / "tables"
FITS = {"messy": {}, "messy-cut-off": {"as_of": "2025-05-01"}}


def training_text():
    """Version 1 took several of these columns otherwise than a fit does today."""
    lines = ["id,spend,balance,units,score,last_order,born,shipped,channel,member"]
    for at in range(240):
        group, wobble = at % 3, at * 37 % 101
        last_order = date(2025, 6, 30) - timedelta(days=(5, 60, 200)[group] + wobble // 2)
        cells = [
            f"C{at:04}",
            "" if at % 17 == 0 else f"{(40, 400, 3000)[group] * (1 + wobble / 90):.2f}",
            " -   " if at % 13 == 0 else f"{100 * group + wobble + 1}.00",
            f"{1 + wobble / 250:.3f}" if group else str(500 + wobble),
            "-999" if at % 11 == 0 else str(10 * group + wobble % 9),
            "" if at % 19 == 0 else last_order.isoformat(),
            f"{13 + at % 15}/0{1 + at % 9}/{(31, 55, 88)[group] + wobble % 8}",
            "1900-01-01" if at % 14 == 0 else (last_order + timedelta(days=at % 4)).isoformat(),
            f"stall-{at}"
            if at % 40 == 0
            else ""
            if at % 23 == 0
            else ("app", "store", "web")[(at + (at % 7 == 0)) % 3],
            "y" if at == 5 else ("yes", "no", "N", "TRUE")[(group + wobble % 2) % 4],
        ]
        lines.append(",".join(cells))
    return "\n".join(lines) + "\n"


@pytest.mark.parametrize("name", FITS)
def test_a_version_1_model_scores_its_training_rows_as_its_release_did(name, file_of, tmp_path):
    expected = json.loads((FOLDER / f"{name}-version-1-results.json").read_text())
    opened = ct.load(FOLDER / f"{name}-version-1.json")
    opened.save(tmp_path / "again.json")
    for model in (opened, ct.load(tmp_path / "again.json")):
        scored = model.assign(file_of(training_text()))
        assert scored.labels.tolist() == expected["labels"]
        np.testing.assert_allclose(scored.distances, expected["distances"], atol=1e-5)
        assert model.profiles["size"].to_list() == np.bincount(expected["labels"]).tolist()
        model.report(tmp_path / "report.html")
