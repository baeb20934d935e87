import json
from datetime import date, datetime, timedelta

import numpy as np
import polars as pl
import pytest
from labelled_tables import clustering, customers
from scipy.stats import mannwhitneyu

from centroidal.explain import explain, profile_frame, summary_lines
from centroidal.explain.clustering import Population
from centroidal.explain.numerals import exact, rounded
from centroidal.wording import percent


def line(summary, column):
    return next(one for one in summary["profile"] if one["column"] == column)


def test_profiles_are_in_the_tables_own_units():
    columns, group = customers()
    profiles = profile_frame(explain(clustering(columns, group)).summary)
    assert profiles["size"].to_list() == np.bincount(group).tolist()
    for cluster, row in enumerate(profiles.to_dicts()):
        own = group == cluster
        assert row["spend"] == pytest.approx(np.median(columns["spend"][own]))
        assert row["age"] == np.nanmedian(columns["age"][own])
        assert row["channel=web"] == pytest.approx(np.mean(columns["channel"][own] == "web"))
        ordinals = np.array([day.toordinal() for day in columns["last_order"]])
        assert row["last_order"] == date.fromordinal(int(np.median(ordinals[own])))


def test_a_contrast_is_the_mann_whitney_statistic():
    columns, group = customers()
    summary = explain(clustering(columns, group)).summary
    for name in ("spend", "age"):
        own, rest = columns[name][group == 1], columns[name][group != 1]
        own, rest = own[~np.isnan(own)], rest[~np.isnan(rest)]
        expected = 2 * mannwhitneyu(own, rest).statistic / len(own) / len(rest) - 1
        assert line(summary, name)["contrasts"][1] == pytest.approx(expected, abs=6e-4)


def test_counts_and_mostly_zeros_have_means():
    columns = {"children": [0, 0, 1, 3] * 20, "claims": [0] * 60 + list(range(1, 21))}
    summary = explain(clustering(columns, [0, 1] * 40)).summary
    assert line(summary, "children")["values"] == [0.5, 1.5]
    assert line(summary, "claims")["values"] == [2.5, 2.75]


def test_whole_weights_act_as_repeated_rows():
    columns, group = customers(300)
    weights = np.random.default_rng(1).integers(0, 4, 300)
    rows = np.repeat(np.arange(300), weights)
    weighted = profile_frame(explain(clustering(columns, group, weights=weights)).summary)
    repeated = {name: np.asarray(values)[rows].tolist() for name, values in columns.items()}
    expected = profile_frame(explain(clustering(repeated, group[rows])).summary)
    for name in ("share", "spend", "age", "channel=app", "rule_recall", "rule_precision"):
        assert weighted[name].to_list() == pytest.approx(expected[name].to_list())
    assert weighted["name"].to_list() == expected["name"].to_list()


def test_many_rows_are_sampled_without_losing_a_small_cluster():
    rng = np.random.default_rng(0)
    labels = np.r_[np.arange(120_000) % 2, [2] * 20]
    x = rng.normal(labels * 5.0)
    found = explain(clustering({"x": x}, labels))
    summary = found.summary
    assert 20_000 < summary["profile_sample"] <= 50_000
    assert [one["size"] for one in summary["clusters"]] == [60_000, 60_000, 20]
    assert line(summary, "x")["values"] == pytest.approx([0, 5, np.median(x[-20:])], abs=0.05)
    assert (found.plane.labels == 2).sum() == 20


def test_a_sample_of_a_larger_file_reports_the_files_sizes():
    columns, group = customers(300)
    whole = Population(1000 * np.bincount(group))
    summary = explain(clustering(columns, group, weights=np.full(300, 1000.0), population=whole)).summary
    assert [one["size"] for one in summary["clusters"]] == (1000 * np.bincount(group)).tolist()
    assert summary["rule_sample"] == summary["profile_sample"] == 300


def test_noise_is_in_no_profile_but_counts_against_rules():
    x = np.r_[np.linspace(0, 1, 50), np.linspace(9, 10, 50), np.linspace(0.3, 0.7, 10)]
    summary = explain(clustering({"x": x}, [0] * 50 + [1] * 50 + [-1] * 10)).summary
    assert summary["noise"] == 10
    assert line(summary, "x")["values"] == pytest.approx([0.5, 9.5])
    assert summary["clusters"][0]["rule"]["precision"] == pytest.approx(50 / 60)
    assert summary_lines(summary)[-1] == "In no segment, and marked -1: 10 rows."


def test_typical_and_unusual_rows_are_found_and_stay_out_of_the_summary():
    columns, group = customers()
    columns["spend"][17] = 987_654.32
    columns["region"] = [*columns["region"][:-1], "Private Lane"]
    ids = pl.Series("id", [f"secret{row}" for row in range(900)])
    data = clustering(columns, group, ids=ids, row_numbers=np.arange(900) + 2)
    found = explain(data)
    assert (found.unusual_rows[0]["row"], found.unusual_rows[0]["id"]) == (19, "secret17")
    assert [(one["column"], one["value"]) for one in found.unusual_rows[0]["reasons"]] == [("spend", "987,654.32")]
    own = np.flatnonzero(group == 1)
    squares = np.square(data.rows[own] - data.rows[own].mean(axis=0)).sum(axis=1) + 1e9 * np.isnan(columns["age"][own])
    assert found.typical_rows[1][0]["row"] == own[squares.argmin()] + 2
    saved = json.dumps(found.summary, allow_nan=False)
    assert not [cell for cell in ("secret", "987654", "987,654", "Private") if cell in saved]


def test_times_of_day_show_where_a_column_spans_only_hours():
    times = pl.Series(
        [datetime(2026, 1, 5, 8) + timedelta(minutes=minute) for minute in [*range(61), *range(300, 361)]]
    )
    summary = explain(clustering({"at": times.dt.replace_time_zone("Asia/Tokyo")}, [0] * 61 + [1] * 61)).summary
    assert profile_frame(summary)["at"].to_list() == [datetime(2026, 1, 5, 8, 30), datetime(2026, 1, 5, 13, 30)]
    assert summary["clusters"][1]["rule"]["text"] == "at on or after 2026-01-05 12:00:00"


def test_a_column_may_be_called_name_or_size():
    profiles = profile_frame(explain(clustering({"size": [1, 5, 9, 11], "name": [3, 3, 4, 4]}, [0, 0, 1, 1])).summary)
    assert profiles["size"].to_list() == [2, 2]
    assert profiles["size (mean)"].to_list() == [3, 10]


def test_numbers_are_written_for_people():
    assert rounded(48_213.7, 20_000) == "48,214"
    assert rounded(0.99784, 0.002) == "0.9978"
    assert rounded(1968.0, 18, is_year=True) == "1968"
    assert rounded(2_345_678_901_234, 1e11) == "2.35 trillion"
    assert (exact(2_500_000.0), exact(2_500_001.0), exact(-0.0)) == ("2.5 million", "2,500,001", "0")
    assert [percent(share) for share in (0, 1e-5, 0.004, 0.5, 0.999, 1)] == [
        "0%",
        "<0.1%",
        "0.4%",
        "50%",
        ">99%",
        "100%",
    ]
