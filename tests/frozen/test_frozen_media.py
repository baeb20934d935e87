"""Models of text and pictures that release 0.1.0 wrote, and what it gave on their inputs. Never write them again."""

# ruff: noqa: RUF001

from pathlib import Path

import numpy as np
import pytest

import centroidal as ct

HERE = Path(__file__).parent / "media"
SIGNATURE = "\nThis message is meant only for its recipient."
SUBJECTS = {
    "topics-english": [
        ["parcel", "courier", "late", "tracking", "doorstep"],
        ["invoice", "refund", "charged", "card", "twice"],
        ["password", "login", "locked", "reset", "account"],
    ],
    "topics-scripts": [
        ["荷物が届きません", "配送センター", "追跡番号はhelp@example.comまで連絡", "再配達", "宅配ボックス"],
        ["โทรศัพท์", "แบตเตอรี่หมด", "หน้าจอแตก", "ติดต่อshop@example.com", "เครื่องชาร์จ"],
        ["کتاب\u200cها", "می\u200cخواهم", "دانشگاه", "library@example.com", "نمی\u200cدانم"],
    ],
}
TOPICS = {
    "topics-english": (
        [0, 1, 2],
        [0.225403, 0.225403, 0.225403, 0.225403, 0.225403, 0.225403, 0.225403, 0.225403, 0.225403],
    ),
    "topics-scripts": (
        [0, 1, 2],
        [0.254094, 0.142167, 0.151859, 0.334581, 0.275051, 0.337221, 0.334581, 0.291444, 0.337221],
    ),
}
COUNTS = [
    [20, 30, 30, 20, 5, 10, 5, 5, 5, 5, 10, 5, 5, 10, 5, 5, 5, 5, 10, 5],
    [50, 30, 20, 0, 15, 5, 5, 0, 15, 5, 5, 0, 10, 10, 5, 0, 10, 10, 5, 0],
]


def documents(name):
    """Three phrases of one subject each, and for every second one a signature."""
    phrases = ([SUBJECTS[name][at % 3][(at // 3 + step) % 5] for step in (0, 1, 2 + at // 15)] for at in range(30))
    return [" ".join(own) + SIGNATURE * (at % 2) for at, own in enumerate(phrases)]


def pictures():
    y, x = np.mgrid[:12, :12]
    return [np.dstack([shade, 255 - shade, shade // 2]).astype(np.uint8) for shade in (x * 67 % 256, y * y * 29 % 256)]


@pytest.mark.parametrize("name", SUBJECTS)
def test_topics_give_the_same_labels_and_distances(name, tmp_path):
    model = ct.load(HERE / f"{name}-version-1.json")
    model.save(tmp_path / "again.json")
    labels, distances = TOPICS[name]
    for copy in (model, ct.load(tmp_path / "again.json")):
        found = copy.assign(documents(name))
        assert found.labels.tolist() == labels * 10
        np.testing.assert_allclose(found.distances[:9], distances, atol=1e-5)
    model.report(tmp_path / "report.html")
    assert model.terms[0][0] in (tmp_path / "report.html").read_text("utf-8")


def test_visual_words_give_the_same_counts():
    assert ct.load(HERE / "visual_words-version-1.json").transform(pictures()).tolist() == COUNTS
