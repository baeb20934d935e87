import subprocess
import sys

import pytest
from PIL import Image

import centroidal as ct
from centroidal.plot import figures


def draw(ax):
    ct.plot.clusters([[0, 0], [1, 1]], [0, 1], ax=ax)


@pytest.mark.parametrize(
    ("suffix", "mark"), [(".PNG", b"PNG"), (".svg", b"<svg"), (".pdf", b"%PDF"), (".jpg", b"JFIF")]
)
def test_the_suffix_picks_the_format(tmp_path, suffix, mark):
    figures.write(tmp_path / f"plot{suffix}", [draw], dpi=30)
    assert mark in (tmp_path / f"plot{suffix}").read_bytes()[:300]


def test_panels_stand_side_by_side(tmp_path):
    figures.write(tmp_path / "plot.png", [draw, draw], dpi=50)
    with Image.open(tmp_path / "plot.png") as image:
        assert image.size == (640, 240)


@pytest.mark.parametrize(("name", "message"), [("a.txt", r"\.png"), ("a", r"\.png"), ("no/a.png", "no folder")])
def test_a_bad_path_is_refused(tmp_path, name, message):
    with pytest.raises(ct.InputError, match=message):
        figures.write(tmp_path / name, [draw])
    assert not list(tmp_path.iterdir())


def test_a_failure_while_rendering_keeps_the_old_file(tmp_path):
    path = tmp_path / "plot.png"
    path.write_text("old")
    with pytest.raises(ValueError, match="oops"):
        figures.write(path, [lambda ax: ax.set_title(r"$\oops$")])
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_pyplot_is_used_only_without_axes_and_settings_stay(tmp_path):
    script = """
import sys, centroidal as ct
assert "matplotlib" not in sys.modules
import matplotlib
matplotlib.use("agg")
before = dict(matplotlib.rcParams)
ct.plot.figures.write("plot.png", [lambda ax: ct.plot.clusters([[0, 1]], [0], ax=ax)])
assert "matplotlib.pyplot" not in sys.modules and before == dict(matplotlib.rcParams)
assert ct.plot.clusters([[0, 1]], [0]) is sys.modules["matplotlib.pyplot"].gca()
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
