import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from labelled_tables import chosen, clustering, customers

from centroidal.explain import explain
from centroidal.explain.verdict import Evidence
from centroidal.selection.borders import Borders
from centroidal.selection.diagnosis import Diagnosis


def clusters_of(columns, labels, **more):
    return explain(clustering(columns, labels, **more)).summary["clusters"]


def rows_meeting(text, columns):
    """Reads a rule as a person would, from its words."""
    holds = True
    for clause in text.split(" and "):
        name, tests = clause.split(" ", 1)
        for test in tests.split(" but "):
            words, value = re.fullmatch("(below|at least|before|on or after|is not|is) (.*)", test).groups()
            if words == "is" and columns[name].dtype.is_float():
                meets = columns[name] == float(value.replace(",", ""))
            elif words.startswith("is"):
                meets = columns[name].is_in(re.split(", | or ", value)) == (words == "is")
            else:
                is_date = words in ("before", "on or after")
                value = value.replace(",", "").replace(" million", "e6").replace(" billion", "e9")
                limit = date.fromisoformat(value) if is_date else float(value.replace(" trillion", "e12"))
                meets = columns[name] < limit if words in ("below", "before") else columns[name] >= limit
            holds &= meets.fill_null(False).to_numpy()
    return holds


def assert_rules_hold_as_printed(data):
    weights = np.ones(len(data.labels)) if data.weights is None else data.weights
    rules = [one["rule"] for one in explain(data).summary["clusters"]]
    for cluster, rule in enumerate(rules):
        if rule:
            meets, own = rows_meeting(rule["text"], data.columns), data.labels == cluster
            assert rule["recall"] == pytest.approx(weights[meets & own].sum() / weights[own].sum())
            assert rule["precision"] == pytest.approx(weights[meets & own].sum() / weights[meets].sum())
    return rules


@pytest.mark.parametrize("n", [900, 60_000])
def test_rules_are_measured_on_all_rows_as_printed(n):
    rules = assert_rules_hold_as_printed(clustering(*customers(n)))
    assert min(min(rule["recall"], rule["precision"]) for rule in rules) > 0.9


@settings(max_examples=40, deadline=None, derandomize=True)
@given(st.integers(0, 999), st.integers(2, 80), st.integers(-9, 12), st.sampled_from([pl.Float32, pl.Float64]))
def test_any_table_gets_true_rules_and_distinct_names(seed, n, power, dtype):
    rng = np.random.default_rng(seed)
    labels = rng.integers(-1, 6, n)
    columns = {
        "a": pl.Series([float(f"{value:.1f}e{power}") for value in rng.normal(labels)], dtype=dtype),
        "b": np.r_[0, np.where(rng.random(n - 1) < 0.3, np.nan, rng.integers(-3, 3, n - 1))],
        "c": [[None, "red", "green", "blue", "grey"][at] for at in np.r_[1, rng.integers(0, 5, n - 1)]],
    }
    data = clustering(columns, labels, weights=np.r_[1, rng.integers(0, 3, n - 1)])
    assert_rules_hold_as_printed(data)
    assert len({one["name"] for one in explain(data).summary["clusters"]}) == data.k


def test_a_planted_box_is_recovered_with_round_thresholds():
    x, y, z = np.random.default_rng(0).uniform(0, 1000, (3, 5000))
    rule = clusters_of({"x": x, "y": y, "z": z}, ((x >= 200) & (x < 650) & (y < 500)).astype(int))[1]["rule"]
    assert set(rule["text"].split(" and ")) == {"x at least 200 but below 650", "y below 500"}
    assert rule["recall"] == rule["precision"] == 1


def test_names_say_what_sets_clusters_apart():
    names = [one["name"] for one in clusters_of(*customers())]
    assert set(names[0].split(", ")) == {"high spend", "recent last order", "mostly app"}
    assert set(names[2].split(", ")) == {"low spend", "early last order", "mostly store"}


def test_describing_columns_are_traits_but_stay_out_of_names_and_rules():
    columns, group = customers()
    first = clusters_of(columns, group, describing=["spend", "region"])[0]
    assert {trait["column"] for trait in first["traits"]} == {"spend", "last_order", "channel"}
    assert "spend" not in first["name"] + first["rule"]["text"]


def test_names_of_codes_flags_gaps_and_units():
    side = np.arange(100) // 50
    assert clusters_of({"Channel": side + 1}, side)[1]["name"] == "Channel 2"
    assert [one["name"] for one in clusters_of({"loan": side}, side)] == ["no loan", "with loan"]
    vague = {"quality": np.take(["low", "other"], side)}
    assert [one["name"] for one in clusters_of(vague, side)] == ["quality low", "quality other"]
    assert clusters_of({"Mass (g)": np.arange(100)}, side)[1]["name"] == "high Mass"
    years = {"tax (2020)": np.arange(100), "tax (2021)": -np.arange(100)}
    assert clusters_of(years, side)[1]["name"] == "high tax (2020), low tax (2021)"
    assert clusters_of({"pay": np.where(side, np.nan, np.arange(100))}, side)[1]["name"] == "blank pay"


def test_the_value_that_nearly_all_rows_have_is_not_mid_range():
    labels = np.repeat([0, 1, 2], [100, 100, 6])
    found = clusters_of({"x": np.arange(206), "cards": 1 + (labels == 2) * (1 + np.arange(206) % 2)}, labels)
    assert [one["name"] for one in found[:2]] == ["low x", "high x"]


def test_beside_a_few_exceptions_the_rest_are_the_main_group():
    x = np.r_[np.arange(200), 900, 950]
    assert [one["name"] for one in clusters_of({"x": x}, (x > 500).astype(int))] == ["the main group", "very high x"]


def test_many_columns_that_agree_are_named_together():
    level = np.arange(90) // 30
    columns = {f"y{year}": np.random.default_rng(year).normal(10 * level) for year in range(300)}
    summary = explain(clustering(columns, level)).summary
    assert [one["name"] for one in summary["clusters"]] == [
        f"{w} across the board" for w in ("low", "mid-range", "high")
    ]
    assert summary["columns_omitted"] == 200


def test_a_hundred_slices_of_one_column_are_named_by_their_values():
    found = clusters_of({"x": np.arange(2100.0)}, np.arange(2100) // 21)
    assert found[50]["name"] == "x around 1,060"
    assert len({one["name"] for one in found}) == 100
    assert min(one["rule"]["precision"] for one in found) > 0.7


def verdict(columns, labels, **evidence):
    return explain(clustering(columns, labels), **evidence).summary["verdict"]


def in_a_row(*places):
    """Gaussian groups along x."""
    labels = np.arange(200 * len(places)) % len(places)
    x, y = np.random.default_rng(0).normal(size=(2, len(labels)))
    return {"x": x + np.array(places)[labels], "y": y + np.array(places)[labels]}, labels


@pytest.mark.parametrize(
    ("places", "choice", "finding", "standings"),
    [
        ((0, 9, 18), chosen(3), "separate", ["apart"] * 3),
        ((0, 2.5, 18), chosen(3), "touching", ["overlapping", "overlapping", "apart"]),
        ((0, 9, 18), chosen(2, [3]), "separate", ["apart"] * 3),
        ((0, 2, 18), chosen(3, groups=2), "partly", ["piece", "piece", "apart"]),
        ((0, 2, 18), chosen(2), "other_k", ["piece", "piece", "apart"]),
        ((0, 9, 18), chosen(5), "other_k", ["apart"] * 3),
        ((0, 2, 4), chosen(1), "none", ["piece"] * 3),
        ((0, 2, 4), chosen(1, grade="too_few"), "too_few", [None] * 3),
        ((0, 9, 18), None, "untested", [None] * 3),
    ],
)
def test_the_verdict_follows_the_evidence(places, choice, finding, standings):
    found = explain(clustering(*in_a_row(*places)), choice=choice).summary
    assert (found["verdict"]["finding"], found["verdict"]["cautions"]) == (finding, [])
    assert [one["standing"] for one in found["clusters"]] == standings


@pytest.mark.parametrize(("parents", "told"), [([0, 0, 1], [[[0, 1], [2]]]), ([0, 1, 1], [])])
def test_no_level_joins_a_segment_that_stands_apart_while_it_parts_two_that_overlap(parents, told):
    found = verdict(*in_a_row(0, 2.5, 18), choice=chosen(3), evidence=Evidence(levels=(200 * np.eye(2)[parents],)))
    assert [level["segments"] for level in found["levels"]] == told


@pytest.mark.parametrize(
    ("second", "kind"), [(9, "clearly separate segments"), (2, "real segments, with some overlap")]
)
def test_a_segment_too_small_to_judge_is_not_counted_as_real(second, kind):
    columns, labels = in_a_row(0, second, 30)
    labels[:3], columns["x"][:3] = 3, -9
    assert verdict(columns, labels, choice=chosen(4))["headline"] == f"3 {kind}, and 1 too small to judge"


@pytest.mark.parametrize("parted", [0, 3])
def test_a_number_of_groups_that_no_gap_confirms_is_hedged(parted):
    text = verdict(*in_a_row(0, 2, 4), choice=chosen(3, parted=parted, grade="overlapping"))["text"]
    assert ("no gaps confirm" in text) == (parted == 0)


def test_clusters_of_any_shape_without_gaps_are_not_called_a_cloud():
    evidence = Evidence(borders=Borders({0: False, 1: False}))
    found = explain(clustering(*in_a_row(0, 2)), choice=chosen(1), evidence=evidence).summary
    assert (found["verdict"]["finding"], found["verdict"]["grade"]) == ("no_gaps", None)
    assert [one["standing"] for one in found["clusters"]] == [None, None]


def test_the_verdict_blames_one_column_or_a_few_outliers():
    x, y = np.random.default_rng(0).normal(size=(2, 500))
    (caution,) = verdict({"x": x, "y": y}, (y > 0).astype(int), choice=chosen(1))["cautions"]
    assert caution.startswith("One column made this result: y ")
    is_far = np.arange(500) < 3
    found = verdict({"x": x + 99 * is_far, "y": y + 99 * is_far}, is_far.astype(int), choice=chosen(2))
    assert found["finding"] == "outliers"
    assert found["text"].startswith("Segment 1 holds only 3 rows")


def test_the_share_of_rows_near_a_border_is_measured():
    x = np.arange(1000.0)  # The means are at 250 and 750, so rows within 62.5 of the middle are near the border.
    found = verdict({"x": x}, (x >= 500).astype(int), choice=chosen(2))
    assert "about 12% lie near a border" in found["text"]
    assert verdict({"x": x + 999 * (x >= 500)}, (x >= 500).astype(int), choice=chosen(2))["finding"] == "separate"


def test_unstable_clusters_and_remarks_are_cautions():
    cautions = verdict(
        *customers(),
        choice=chosen(3),
        stability=[0.9, None, 0.4],
        evidence=Evidence(diagnosis=Diagnosis("unequal", "gmm")),
    )["cautions"]
    assert [caution[:22] for caution in cautions] == ["Segment 2 is unstable:", "The clusters look uneq"]


@pytest.mark.parametrize(("most", "far"), [(0, 30), (1, 500), (0, -30)])
def test_arrow_figure_and_name_agree_beside_a_far_cluster(most, far):
    labels = np.repeat([0, 1, 2], [600, 300, 100])
    counts = np.array([most, most + 2 * np.sign(far), far])[labels]
    summary = explain(clustering({"advances": counts}, labels)).summary
    (line,) = summary["profile"]
    assert np.sign(line["contrasts"][1]) == np.sign(line["values"][1] - line["overall"]) == np.sign(far)
    assert ("high" if far > 0 else "low") in summary["clusters"][1]["name"]
    assert all(trait["value"] != trait["overall"] for one in summary["clusters"] for trait in one["traits"])


@pytest.mark.parametrize(
    ("name", "none", "others"),
    [("internet", "No internet service", ["DSL", "Fibre"]), ("garage", "n.a.", ["Attached", "Detached"])],
)
def test_a_name_says_a_fact_once(name, none, others):
    rng, side = np.random.default_rng(0), np.arange(300) % 2
    extras = {extra: np.where(side, none, rng.choice(["Yes", "No"], 300)) for extra in ("backup", "support")}
    assert clusters_of(extras | {name: np.where(side, "No", rng.choice(others, 300))}, side)[1]["name"] == f"no {name}"


@pytest.mark.parametrize(
    ("column", "names"),
    [
        ("smoker", ["mostly not smoker", "mostly smoker"]),
        ("is_new", ["mostly not new", "mostly new"]),
        ("has_partner", ["mostly no partner", "mostly with partner"]),
    ],
)
def test_a_flag_is_named_in_plain_english(column, names):
    side = np.arange(300) % 2
    assert [one["name"] for one in clusters_of({column: side ^ (np.arange(300) % 7 == 0)}, side)] == names


@pytest.mark.parametrize(("fraction", "text"), [(0, "jobs is 3"), (0.9, "jobs at least 3 but below 4")])
def test_a_range_that_holds_one_count_is_said_as_that_count(fraction, text):
    group = np.arange(300) % 3
    jobs = 2 + group + fraction * (np.arange(300) % 2)
    assert clusters_of({"jobs": jobs}, group)[1]["rule"]["text"] == text
