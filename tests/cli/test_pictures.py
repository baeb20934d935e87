import csv
import json
import os
import re
from glob import glob
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_sample_image
from typer.testing import CliRunner

from centroidal.cli.main import app

PHOTO = load_sample_image("flower.jpg")[::6, ::6]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(PHOTO).save("photo.png")


def run(command, status=0):
    result = CliRunner().invoke(app, command, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result.output if status else result.stdout


def pixels_of(path, mode=None):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode) if mode else image)


def album(each):
    """Noisy pictures of three tints, named after them."""
    rng = np.random.default_rng(0)
    Path("album/more").mkdir(parents=True)
    for name, tint in {"red": (180, 60, 60), "green": (60, 160, 60), "more/blue": (60, 60, 180)}.items():
        for number in range(each):
            noise = rng.normal(0, 12, (rng.integers(40, 44), 48, 3))
            Image.fromarray((tint + noise).clip(0, 255).astype(np.uint8)).save(f"album/{name}{number}.png")


def test_quantize_reports_the_file_that_it_wrote():
    summary = json.loads(run("quantize photo.png -k 7 -o new/out.gif --json"))
    written = pixels_of("new/out.gif", "RGB")
    assert {"#" + bytes(color).hex() for color in written.reshape(-1, 3)} == set(summary["palette"])
    assert summary["error"] == pytest.approx(np.square(written - PHOTO.astype(float)).mean())
    assert (summary["bytes_before"], summary["bytes_after"]) == tuple(
        map(os.path.getsize, ["photo.png", "new/out.gif"])
    )
    assert summary["palette"][0] in run("quantize photo.png -k 7")
    assert "photo-7-colours-2.png" in run("quantize photo.png -k 7 --dither --vivid --space oklab")


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("quantize photo.png -o photo.png --force", "is an input"),
        ("quantize photo.png -o overlay.png", "--force"),
        ("quantize photo.png -o out.jpg", ".png or .gif"),
        ("quantize overlay.png -o new/out.png", "damaged"),
        ("image segment overlay.png -o . --force", "is an input"),
        ("image segment photo.png -o .", "--force"),
        ("image segment overlay.png", "damaged"),
        ("image group photo.png", "not a folder"),
        ("image group . -k 2", "2 groups of 1"),
        ("image group . -k few", "auto or a whole number"),
    ],
)
def test_a_refusal_changes_nothing(command, message):
    Path("overlay.png").write_text("no picture")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(command, status=2)
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_segment_writes_a_label_map_of_its_inputs_kind():
    summary = json.loads(run("image segment photo.png -k 4 --position 0.3 -o out --json"))
    assert np.bincount(pixels_of("out/labels.png").ravel()).tolist() == summary["sizes"]
    assert pixels_of("out/overlay.png").shape[:2] == PHOTO.shape[:2]
    np.save("bands.npy", [[1.0, 1.0, 5.0, np.nan]])
    assert "left out: 1." in run("image segment bands.npy -k 2")
    assert np.load("bands-regions/labels.npy").tolist() == [[0, 0, 1, -1]]


def test_group_finds_the_kinds_and_names_what_it_could_not_read():
    album(20)
    Path("album/broken.jpg").write_text("no picture")
    Path("album/.DS_Store").write_text("hidden")
    Path("album/red0.png").rename("album/=red0.png")
    assert "broken.jpg is damaged" in run("image group album -o album/out")
    rows = list(csv.DictReader(Path("album/out/groups.csv").read_text().splitlines()))
    assert len(rows) == 60
    assert len({(re.search("red|green|blue", row["file"])[0], row["cluster"]) for row in rows}) == 3
    assert {row["cluster"] for row in rows} == {"0", "1", "2"}
    assert rows[0]["file"] == "'=red0.png"

    again = json.loads(run("image group album -k 2 -o album/out --force --json"))
    assert (again["pictures"], list(again["unreadable"])) == (60, [str(Path("album/broken.jpg"))])
    assert sorted(glob("*", root_dir="album/out")) == ["group-0.jpg", "group-1.jpg", "groups.csv", "summary.json"]


def test_group_never_replaces_a_picture_that_is_named_like_a_sheet():
    Image.fromarray(PHOTO).save("group-0.jpg")
    assert "is an input" in run("image group . -k 1 -o . --force", status=2)
