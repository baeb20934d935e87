import json
from collections import Counter
from pathlib import Path

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app

NAMES = {0: "Loyal", 1: "$new$", 2: "=Lost"}


def labelled(clusters, ids=None, names=NAMES):
    frame = {
        "who": ids or list(clusters),
        "cluster": pl.Series(clusters.values() if not ids else clusters, dtype=pl.Int32),
    }
    return pl.DataFrame(frame).with_columns(cluster_name=pl.col("cluster").replace_strict(names, default=None))


def counts(found):
    return [found.summary[change] for change in ("stayed", "moved", "joined", "left")]


months = st.dictionaries(st.integers(0, 20), st.sampled_from([0, 1, 2, -1, None]))


@given(months, months)
def test_the_changes_are_those_of_a_plain_join(old, new):
    old, new = old | {99: 0}, new | {99: 0}
    found = ct.moves(labelled(old), labelled(new), id="who")
    old, new = ({who: -1 if own is None else own for who, own in month.items()} for month in (old, new))

    def change(who):
        return "joined" if who not in old else "left" if who not in new else ["moved", "stayed"][old[who] == new[who]]

    assert dict(found.rows["who", "change"].rows()) == {str(who): change(who) for who in old | new}
    flows = Counter((old.get(who), new.get(who)) for who in old | new)
    starts, ends = ([*(one["cluster"] for one in found.summary[side]), None] for side in ("old", "new"))
    assert found.table.drop("from").rows() == [tuple(flows[start, end] for end in ends) for start in starts]


@pytest.mark.parametrize(
    ("old", "new", "wanted"),
    [
        ([17850, 12, 5], [17850.0, 12.0, None], [1, 1, 0, 1]),
        (["17850", "12", "5"], ["17850.0", " 12,0", "n/a"], [1, 1, 0, 1]),
        (["17850", "1200", "5"], ["17,850", "1,200", "6"], [1, 1, 1, 1]),
        (["007", "012", "5"], [7, 12, 6], [1, 1, 1, 1]),
        (["a@x.org", "b@x.org", "c"], ["A@X.org", "b@x.org", "d"], [1, 1, 1, 1]),
        (["k", "aB", "Ab"], ["k", "aB", "AB"], [1, 1, 1, 1]),
        (["1.1", "1.10", "2"], ["1.1", "1.10", "3"], [1, 1, 1, 1]),
        ([2**60, 2**60 + 1, 3], [2**60, 2**60 + 1, 2**60], [1, 1, 0, 1]),
    ],
)
def test_ids_match_however_they_are_spelled(old, new, wanted):
    assert counts(ct.moves(labelled([0, 1, 1], old), labelled([0, 0, 0], new), id="Who")) == wanted


@pytest.mark.parametrize(
    ("new", "message"),
    [
        (labelled([0, 1, 0], ["1", "2", "2.0"]), "Rows 2 and 3 have the same 'who'"),
        (labelled([0], ["C1"]), "no 'who' in common"),
        (labelled([0], ["1.23457E+11"]), "rounded as a number"),
        (labelled([0], [""]), "has no IDs"),
        (pl.DataFrame({"who": [1], "x": [1]}), "new table: There is no column 'cluster'"),
        (pl.DataFrame({"who": [1], "cluster": ["gold"]}), "must hold clusters' numbers"),
    ],
)
def test_what_cannot_be_joined_is_refused(new, message):
    with pytest.raises(ct.InputError, match=message):
        ct.moves(labelled({1: 0, 2: 1}), new, id="who")


def test_segments_are_paired_by_name_or_else_by_members():
    ids = list(range(7))
    old, swapped = labelled([0, 0, 0, 1, 1, 1, 1], ids), [1, 1, 1, 0, 0, 0, 1]
    assert counts(ct.moves(old, labelled(swapped, ids), id="who")) == [1, 6, 0, 0]
    for new in (labelled(swapped, ids, {0: "a", 1: "b"}), labelled(swapped, ids).drop("cluster_name")):
        found = ct.moves(old, new, id="who")
        assert counts(found) == [6, 1, 0, 0]
        assert "old 0 is new 1" in found.summary["warnings"][0]
    assert counts(ct.moves(old, labelled(old["cluster"], ids, {0: NAMES[1], 1: NAMES[0]}), id="who")) == [0, 7, 0, 0]


def test_a_slip_in_a_name_or_a_chance_gain_changes_no_pairing():
    ids = list(range(7))
    old, new = labelled([0, 0, 0, 1, 1, 1, 1], ids), labelled([1, 1, 0, 0, 0, 1, 1], ids)
    assert counts(ct.moves(old, new.drop("cluster_name"), id="who")) == [3, 4, 0, 0]
    new[0, "cluster_name"] = "typed over"
    assert [one["name"] for one in ct.moves(old, new, id="who").summary["new"]] == [NAMES[0], NAMES[1]]


def test_the_shared_outputs_name_nobody(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    people = ["=ann@x.org", "bob@x.org", "cy@x.org"]
    labelled([0, 1, 2], people).write_csv("old.csv")
    labelled([1, 1], people[:2]).with_columns(cluster_name="who").write_csv("new.csv")
    result = CliRunner().invoke(app, "moves old.csv new.csv --id who", catch_exceptions=False)
    assert "1 stayed and 1 (50%) moved. 0 joined and 1 left" in result.stdout
    assert Path("moves/moves.csv").read_text().splitlines()[1] == "'=ann@x.org,moved,0,Loyal,1,"
    assert Path("moves/moves.png").read_bytes().startswith(b"\x89PNG")
    summary = Path("moves/summary.json").read_text()
    assert json.loads(summary)["table"] == [[1, 0], [1, 0], [0, 1], [0, 0]]
    drawn = " ".join(
        text.get_text() for text in ct.moves("old.csv", "new.csv", id="who").plot(Figure().add_subplot()).texts
    )
    assert r"1 \$new\$" in drawn
    assert "x.org" not in summary + drawn + result.stdout
    assert CliRunner().invoke(app, "moves old.csv new.csv --id who -o moves").exit_code == 2
