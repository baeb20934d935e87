import json

import numba
from typer.testing import CliRunner

from centroidal.cli.main import app
from centroidal.kernels.runtime.compiler import kernel
from centroidal.workflows import warming


def twice(x):
    return 2 * x


def test_it_fills_the_folder_that_it_names_once(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(warming, "_jobs", lambda: [lambda: kernel(twice)(1)])
    summaries = [json.loads(CliRunner().invoke(app, ["compile", "--json"]).stdout) for _ in range(2)]
    assert summaries == [{"folder": str(tmp_path), "compiled": count} for count in (1, 0)]
    assert len(list(tmp_path.rglob("*.nbc"))) == 1


def test_without_a_folder_to_write_it_fails(monkeypatch):
    monkeypatch.setattr("os.access", lambda *_: False)
    result = CliRunner().invoke(app, ["compile"])
    assert result.exit_code == 2
    assert "Set NUMBA_CACHE_DIR" in result.stderr
