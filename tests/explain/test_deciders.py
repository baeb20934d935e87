import numpy as np
import polars as pl
import pytest
from sklearn.neighbors import NearestCentroid

import centroidal as ct
from centroidal.explain import Clustering, explain
from centroidal.explain.views import few_line


def deciders(rows, labels, weights=None):
    names = [f"c{at}" for at in range(rows.shape[1])]
    columns = {name: pl.Series(rows[:, at]) for at, name in enumerate(names[:12])}
    return explain(Clustering(columns, rows, names, labels, labels.max() + 1, weights)).summary["deciders"]


def columns_of(entries):
    return [one["column"] for one in entries]


@pytest.mark.parametrize("width", [8, 600])
def test_planted_columns_rank_first_and_a_copy_is_not_needed(width):
    rng = np.random.default_rng(0)
    labels, rows = rng.integers(0, 4, 900), rng.normal(size=(900, width))
    rows[:, 5] += 9 * (labels // 2)
    rows[:, 2] += 5 * (labels % 2)
    rows[:, 7] = 0.9 * rows[:, 5]
    found = deciders(rows, labels)
    assert columns_of(found["ranking"][:3]) == ["c5", "c7", "c2"]
    assert found["columns"] == width
    assert sorted(columns_of(found["few"]["steps"])) in (["c2", "c5"], ["c2", "c7"])
    assert found["few"]["suffice"]


def test_accuracy_is_that_of_new_rows():
    rng = np.random.default_rng(1)
    labels = rng.integers(0, 2, 23_000)
    rows = rng.normal(size=(23_000, 30)) + 0.6 * labels[:, None]
    few = deciders(rows[:3000], labels[:3000])["few"]
    for count, step in enumerate(few["steps"], 1):
        own = rows[:, [int(name[1:]) for name in columns_of(few["steps"][:count])]]
        expected = NearestCentroid().fit(own[:3000], labels[:3000]).score(own[3000:], labels[3000:])
        assert step["accuracy"] == pytest.approx(expected, abs=0.04)
    assert (len(few["steps"]), few["suffice"], few["held_out"]) == (6, False, 1000)


def test_chance_labels_are_not_learned_from_many_columns():
    rng = np.random.default_rng(2)
    found = deciders(rng.normal(size=(150, 2000)), np.arange(150) % 2)
    assert found["few"]["steps"][-1]["accuracy"] < 0.65
    assert few_line(found).startswith("No few columns suffice")
    stopped_early = found | {"few": found["few"] | {"steps": found["few"]["steps"][:5]}}
    assert "would fall short" in few_line(stopped_early)


def test_rings_are_decided_by_their_plane():
    rng = np.random.default_rng(3)
    labels, angles = np.arange(900) % 2, rng.uniform(0, 2 * np.pi, 900)
    rows = rng.normal(0, 0.3, (900, 5))
    rows[:, [1, 3]] += (1 + 4 * labels[:, None]) * np.column_stack([np.cos(angles), np.sin(angles)])
    found = deciders(rows, labels)
    assert {*columns_of(found["ranking"][:2])} == {*columns_of(found["few"]["steps"])} == {"c1", "c3"}
    assert (found["few"]["by"], found["few"]["suffice"]) == ("neighbours", True)


def test_a_segment_that_the_few_columns_miss_is_told():
    rng = np.random.default_rng(4)
    labels, rows = np.repeat([0, 1, 2], [600, 600, 30]), rng.normal(size=(1230, 4))
    rows[:, 0] = 9 * (labels == 1)
    rows[:, 1] += 9 * (labels == 2)
    assert few_line(deciders(rows, labels)).endswith("That misses most of segment 2.")


def test_a_category_and_a_place_each_count_as_one_column():
    rng = np.random.default_rng(5)
    group = np.arange(300) % 3
    table = {"plan": np.array(["basic", "plus", "pro"])[group], "noise": rng.normal(size=300)}
    table |= {"lat": rng.normal(48, 1, 300), "lon": rng.normal(11, 1, 300)}
    found = ct.segment(pl.DataFrame(table), 3, importance={"plan": 5}).summary["explanation"]["deciders"]
    assert sorted(columns_of(found["ranking"])) == ["lat/lon", "noise", "plan"]
    assert found["few"]["steps"] == [{"column": "plan", "accuracy": 1}]
