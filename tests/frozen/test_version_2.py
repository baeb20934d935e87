"""Models of format version 2, and the labels that they gave these rows at the time. Never write them again."""

import json
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import polars as pl
import pytest

import centroidal as ct

FOLDER = Path(__file__).parent / "version-2"
LABELS = json.loads((FOLDER / "labels.json").read_text())
AT = np.arange(120)
GROUP, WOBBLE = AT % 3, AT * 37 % 101 / 101


def points(width=4):
    columns = np.arange(1, width + 1)
    return 6 * np.sin(np.outer(GROUP + 1, columns)) + np.sin(np.outer(AT * AT, columns * columns))


def tilted():
    along = 20 * WOBBLE
    return np.column_stack([along + GROUP + 0.1 * np.sin(AT * AT), along - GROUP])


def table():
    return pl.DataFrame(
        {
            "spend": [None if at % 17 == 0 else 10.0 ** GROUP[at] * (1 + WOBBLE[at]) for at in AT],
            "latitude": 40.5 + 5 * GROUP + WOBBLE,
            "longitude": (178.5 + 3 * GROUP + WOBBLE[::-1] + 180) % 360 - 180,
            "start": [f"{(23 + 8 * GROUP[at] + at % 2) % 24:02}:{at * 7 % 60:02}" for at in AT],
            "risk": [("low", "medium", "high")[(at + (at % 11 == 0)) % 3] for at in AT],
            "test": ["+-"[at % 3 == 0] for at in range(120)],
        }
    )


def order_lines():
    lines = [(at, turn) for at in range(120) for turn in range(2 + 3 * (at % 3))]
    return pl.DataFrame(
        {
            "customer": [f"C{at:03}" for at, _ in lines],
            "date": [date(2025, 6, 30) - timedelta(days=90 * (2 - at % 3) + 11 * turn + at % 7) for at, turn in lines],
            "amount": [10.5 * 4 ** (at % 3) + (at + turn) % 9 for at, turn in lines],
        }
    )


def texts():
    words = [
        ("goal", "team", "match", "coach"),
        ("oven", "flour", "sugar", "dough"),
        ("orbit", "star", "moon", "comet"),
    ]
    return [" ".join(words[at % 3][(at // 3 + turn * turn) % 4] for turn in range(5)) for at in range(120)]


def rows_for(name):
    makers = {
        "packed": lambda: points(3_400).astype(np.float32),
        "auto": tilted,
        "segmentation-per": order_lines,
        "segmentation-vectors": lambda: pl.DataFrame({"vector": points(16).tolist(), "text": texts()}),
        "segmentation": table,
        "topics": texts,
    }
    return next((make for start, make in makers.items() if name.startswith(start)), points)()


@pytest.mark.filterwarnings("ignore:.* 8 missing values")
@pytest.mark.parametrize("name", LABELS)
def test_a_model_opens_whole_and_labels_as_it_did(name, tmp_path):
    opened = ct.load(FOLDER / f"{name}.json")
    opened.save(tmp_path / "again.json")
    for model in (opened, ct.load(tmp_path / "again.json")):
        assert "".join(str(label + 1) for label in model.predict(rows_for(name))) == LABELS[name]
    if hasattr(opened, "report"):
        opened.report(tmp_path / "report.html")
        assert ("Loyal" in (tmp_path / "report.html").read_text()) == name.endswith("edited")
