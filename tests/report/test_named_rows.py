import html
import json
import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import centroidal as ct

ODD = "<b>Tom & {{7*7}}"


def reported(n, tmp_path, **options):
    rng = np.random.default_rng(0)
    names = [ODD, None, *(f"Town {at:04}" for at in range(2, n))]
    numbers = rng.normal(size=(n, 3)) + 6 * (np.arange(n) % 2)[:, None]
    found = ct.segment(pl.DataFrame(numbers, schema=list("abc")).with_columns(name=pl.Series(names)), 2, **options)
    found.report(tmp_path / "report.html")
    found.save(tmp_path / "model.json")
    assert "Town" not in json.dumps(found.summary) + (tmp_path / "model.json").read_text("utf-8")
    return found, [ODD, "Row 2", *names[2:]], (tmp_path / "report.html").read_text("utf-8")


@pytest.mark.parametrize(("n", "least"), [(24, 22), (250, 40)])
def test_members_are_listed_and_names_on_the_map_do_not_overlap(n, least, tmp_path):
    found, names, page = reported(n, tmp_path, label="name")
    lists = re.findall(r'<ul class="ct-members">(.*?)</ul>', page)
    assert [{*map(html.unescape, re.findall(r">([^<]+)</li>", own))} for own in lists] == [
        {name for name, label in zip(names, found.labels, strict=True) if label == at} for at in range(2)
    ]
    assert ODD not in page
    tips = re.findall(r'<circle cx="(.*?)" cy="(.*?)" r="6"><title>(.*?)<', page)
    marks = {name: (float(x), float(y)) for x, y, name in tips}
    assert len(marks) == n
    sides = [np.array([marks[html.escape(name)][0] for name in names[start::2]]) for start in (0, 1)]
    assert sides[0].max() < sides[1].min() or sides[1].max() < sides[0].min()
    texts = re.findall(r'<text x="([\d.]+)" y="([\d.]+)" dy="4" textLength="([\d.]+)".*?>(.*?)<', page)
    boxes = np.array([text[:3] for text in texts], float)
    assert len(boxes) >= least
    assert all(abs(a[0] - b[0]) >= (a[2] + b[2]) / 2 or abs(a[1] - b[1]) >= 12 for a, b in combinations(boxes, 2))
    assert all(
        abs(x - marks[text[3]][0]) < width / 2 + 40 and abs(y - marks[text[3]][1]) < 45
        for (x, y, width), text in zip(boxes, texts, strict=True)
    )


def test_without_a_label_nobody_is_named(tmp_path):
    assert "Town" not in reported(24, tmp_path)[2]


def test_a_large_table_names_only_the_rows_that_it_cites(tmp_path):
    assert 0 < reported(1001, tmp_path, label="name")[2].count("Town") < 20
