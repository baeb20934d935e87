"""A role that is only registered works from detection to drift."""

import json
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import polars as pl
import pytest

import centroidal as ct
from centroidal.tables.features.base import Feature
from centroidal.tables.features.roles import ROLES, Role
from centroidal.tables.parsing.columns import Column

N = 800
GROUPS = np.arange(N) % 2


@dataclass(frozen=True)
class Heading(Feature):
    """Two columns, east and north, as a direction. It learns only how many rows there were."""

    encoding: ClassVar[str] = "heading"
    coordinate_names: ClassVar[list[str]] = ["cosine", "sine"]
    treatment: ClassVar[str] = "a direction"

    n_rows: int

    @classmethod
    def learn(cls, name, values, weights, options):
        return cls(name, values if isinstance(values, int) else len(values))

    def accumulator(self, sample, size):
        return RowCount()

    def encode(self, values):
        angles = angles_of(values).to_numpy()
        return 3 * np.array([np.cos(angles), np.sin(angles)])

    def decode(self, coordinates):
        return dict(zip(("east", "north"), (coordinates.T / 3).tolist(), strict=True))


class RowCount:
    n_rows = 0

    def summarise(self, values, weights):
        return len(values)

    def add(self, n_rows):
        self.n_rows += n_rows

    def merged(self):
        return self.n_rows, None


def angles_of(values):
    return pl.Series(np.arctan2(values.struct["north"].to_numpy(), values.struct["east"].to_numpy()), nan_to_null=True)


def read_heading(table, name, column, like):
    parts = pl.DataFrame({"east": column.values, "north": table.column("north").values}).cast(pl.Float64)
    values = parts.select(pl.when(pl.col("east").is_not_null()).then(pl.struct(pl.all()))).to_series()
    return Column("heading", values, spelling=column.spelling | {"partners": ["north"]})


@pytest.fixture(autouse=True)
def registered(monkeypatch):
    dtype = pl.Struct({"east": pl.Float64, "north": pl.Float64})
    role = Role(lambda table, name, column: name == "east", Heading, read_heading, dtype, angles_of)
    monkeypatch.setitem(ROLES, "heading", role)


def winds(path, turn=0.0):
    """Two groups that only the direction parts, as the lengths vary a thousandfold."""
    rng = np.random.default_rng(0)
    angles, lengths = turn + 2 * GROUPS - 1 + rng.normal(0, 0.1, N), 10 ** rng.uniform(0, 3, N)
    frame = pl.DataFrame({"east": lengths * np.cos(angles), "x": rng.random(N), "north": lengths * np.sin(angles)})
    frame[0, "east"] = None
    frame.with_columns(note=pl.Series([rng.bytes(600).hex() for _ in range(N)])).write_csv(path)  # to exceed 1MB
    return path


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_a_registered_role_is_fitted_reported_saved_and_applied(tmp_path, monkeypatch, memory):
    chunks = []
    monkeypatch.setattr(RowCount, "summarise", lambda _, values, weights: chunks.append(len(values)) or len(values))
    found = ct.segment(winds(tmp_path / "winds.csv"), 2, memory=memory)
    assert (len(chunks) > 1) == bool(memory)
    assert (np.asarray(found.labels)[1:] == GROUPS[1:]).mean() in (0, 1)
    assert found.summary["columns"] == {"east": "heading", "x": "number", "north": "heading", "note": "id"}
    assert list(found.summary["centers"]) == ["east", "x", "north"]
    assert sorted(found.summary["centers"]["north"]) == pytest.approx([-np.sin(1), np.sin(1)], abs=0.02)
    assert any("'east' (1)" in note for note in found.summary["warnings"])

    found.report(tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "a direction" in page
    assert "high east" in page.lower()

    found.save(tmp_path / "model.json")
    assert f'"n_rows": {N}' in json.dumps(json.loads((tmp_path / "model.json").read_text())["body"]["preparation"])
    model = ct.load(tmp_path / "model.json")
    again = model.assign(tmp_path / "winds.csv", memory=memory)
    assert np.array_equal(again.labels, found.labels)
    assert not any(record["drifted"] for record in again.summary["drift"])
    turned = model.assign(winds(tmp_path / "turned.csv", 0.3), memory=memory)
    assert [record["column"] for record in turned.summary["drift"] if record["drifted"]] == ["east"]


def test_a_role_without_a_view_has_no_profile_and_without_an_accumulator_learns_from_the_sample(tmp_path, monkeypatch):
    own = ROLES["heading"]
    monkeypatch.setitem(ROLES, "heading", Role(own.detect, Heading, own.read, own.dtype, lambda values: None))
    monkeypatch.delattr(Heading, "accumulator")
    found = ct.segment(winds(tmp_path / "winds.csv"), 2, memory="1MB")
    assert {line["column"] for line in found.summary["explanation"]["profile"]} == {"x"}
    assert np.array_equal(found.assign(tmp_path / "winds.csv").labels, found.labels)
