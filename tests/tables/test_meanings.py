"""Cells that do not mean what they seem to: placeholders, dashes, units, short years, flags and saved indexes."""

from datetime import date, timedelta
from types import SimpleNamespace

import numpy as np
import pandas as pd
import polars as pl
import pytest

import centroidal as ct
from centroidal.tables.features.options import ColumnOptions
from centroidal.tables.features.prepared import PreparedTable
from centroidal.tables.features.roles import read_like
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.options import ReadOptions

N = 60
AMOUNTS = [100 + at * 37 % 200 for at in range(N)]
DAYS = [date(2024, 1, 1) + timedelta(days=at * 37 % 300) for at in range(N)]


@pytest.fixture
def table_of(file_of):
    def read(cells, name="x", separator=",", **options):
        lines = [f'{at * 7 % 11}.5{separator}"{cell}"' for at, cell in enumerate(cells)]
        return opened(file_of("\n".join([f"other{separator}{name}", *lines])), **options)

    return read


def opened(source, **options):
    return open_table(source, ReadOptions(**options))


def prepared(table):
    return PreparedTable.of(table, ColumnOptions())


def values(table, name="x"):
    return prepared(table).selection.values[name].to_list()


def later(first, second, role="number"):
    return read_like(role, second, "x", prepared(first).selection.spellings["x"]).values.to_list()


@pytest.mark.parametrize(
    ("real", "placeholders"),
    [
        (AMOUNTS, [9999] * 5),
        (AMOUNTS, [-999] * 5),
        (AMOUNTS, [999, 999, 999, -999, -999, -999]),
        (AMOUNTS, [99999]),
        (AMOUNTS, [-1] * 4),
        ([amount / 10 for amount in AMOUNTS], [999.9] * 3),
        ([1 + at % 7 for at in range(N)], [97, 98, 99, 99]),
        ([at * 91 % 5000 for at in range(N)], [-99] * 3),
        (DAYS, ["1900-01-01"] * 3),
        (DAYS, ["9999-12-31", "1970-01-01", "0001-01-01"]),
        (DAYS, ["1899-12-30"]),
    ],
)
def test_placeholders_are_missing_values(table_of, real, placeholders):
    table = table_of([*real, *placeholders])
    assert values(table) == [*real, *[None] * len(placeholders)]
    assert any("placeholders='none'" in note for note in prepared(table).notes)
    assert None not in values(table_of([*real, *placeholders], placeholders="none"))


@pytest.mark.parametrize(
    "real",
    [
        [9, 19, 29, 49, 99, 999] * 10,
        [*range(20, 100), 99, 99, 99],
        [-1, 0, 1, 2, 3, 4] * 10,
        [*AMOUNTS, 999],
        [*np.geomspace(1, 6000, N).round().astype(int).tolist(), 9999, 9999, 9999],
        [date(1900 + 10 * (at % 12), 1, 1) for at in range(N)],
    ],
)
def test_a_real_value_that_looks_like_a_placeholder_stays(table_of, real):
    assert values(table_of(real)) == real


def test_a_later_file_has_the_placeholders_of_the_fit_and_any_far_beyond_its_range(table_of):
    first = table_of([*AMOUNTS, 999, 999, 999])
    assert later(first, table_of([999])) == [None]
    assert later(first, table_of([-9999, 99, 5000])) == [None, 99, 5000]
    assert later(first, table_of([999, 0], placeholders=[0])) == [999, None]


@pytest.mark.parametrize(
    ("dash", "form", "meaning"),
    [(" $ -   ", " $ {}.00 ", 0), (" -   ", "{}.00", 0), ("-", "£{}", 0), ("- €", "{} €", 0), ("-", "{}", None)],
)
def test_an_accountants_dash_is_zero(table_of, dash, form, meaning):
    table = table_of([*map(form.format, AMOUNTS), *[dash] * 30])
    assert values(table) == AMOUNTS + [meaning] * 30
    assert later(table, table_of([dash, form.format(7)])) == [meaning, 7]


@pytest.mark.parametrize("form", ["{} kg", "{}cm", "{} m²", "{} km/h", "{}°C", "{} days"])
def test_numbers_keep_their_value_beside_a_unit(table_of, form):
    table = table_of(map(form.format, AMOUNTS))
    assert values(table) == AMOUNTS
    assert later(table, table_of([form.format(5), "6"])) == [5, 6]
    with pytest.raises(ct.InputError, match="Write it in one unit"):
        later(table, table_of(["5 lb"]))


@pytest.mark.parametrize("cells", [["4G", "5G"] * 30, ["1st", "2nd", "4th", "5th", "6th"] * 12])
def test_a_label_that_starts_with_a_digit_is_no_measure(table_of, cells):
    assert values(table_of(cells)) == cells


@pytest.mark.parametrize("forms", [["{} kg", "{} lb"], ["{}k", "{}k", "{}"]])
def test_mixed_units_are_never_one_number(table_of, forms):
    table = table_of(forms[at % len(forms)].format(amount) for at, amount in enumerate(AMOUNTS))
    assert prepared(table).decisions["x"].use == "left out"


@pytest.mark.parametrize(
    ("name", "cells", "seconds"),
    [
        ("x", ["3:17:00", "26:16:00", "0:00:07"], [11_820, 94_560, 7]),
        ("x", ["59:30", "1:02:10", "58:01"], [3570, 3730, 3481]),
        ("x", ["1 days 02:00:00", "0 days 00:01:00.5", "2 days, 0:00:00"], [93_600, 60.5, 172_800]),
        ("duration", ["1:30", "0:45", "2:05"], [5400, 2700, 7500]),
    ],
)
def test_durations_are_seconds(table_of, name, cells, seconds):
    assert values(table_of(cells, name), name) == seconds


def test_a_frames_durations_are_seconds():
    assert values(opened(pd.DataFrame({"x": pd.to_timedelta([5, 90, 7], "min")}))) == [300, 5400, 420]


@pytest.mark.parametrize(
    ("cells", "separator", "remedy"),
    [
        ([f"{day:%y-%m-%d}" for day in DAYS], ",", "date_order='ymd'"),
        ([f"{day:%y/%m/%d}" for day in DAYS], ",", "date_order='ymd'"),
        ([f"{day:%y.%m.%d}" for day in DAYS], ",", "date_order='ymd'"),
        (["580", "1.216", "944", "2.050"], ",", "decimal="),
        (["580", "12.216", "944", "102.050"] * 10, ",", "decimal="),
    ],
)
def test_what_reads_two_ways_stops(table_of, cells, separator, remedy):
    with pytest.raises(ct.InputError, match=remedy):
        prepared(table_of(cells, separator=separator))


def test_the_option_or_the_values_settle_the_order(table_of):
    assert values(table_of([f"{day:%y-%m-%d}" for day in DAYS], date_order="ymd")) == DAYS
    assert values(table_of([f"{day:%d-%m-%y}" for day in DAYS])) == DAYS
    assert values(table_of(["98-05-12", "99-01-02", "97-11-30"]))[0] == date(1998, 5, 12)
    assert values(table_of(["580", "1.216", "944"], decimal="comma")) == [580, 1216, 944]
    assert values(table_of(["1.216", "2", "0.125"])) == [1.216, 2, 0.125]


@pytest.mark.parametrize(
    ("name", "years"), [("dob", [1934, 1935, 1938]), ("x", [1936, 1960, 1999, 2004]), ("x", [2026, 2033, 2045])]
)
def test_a_short_year_is_in_the_century_that_makes_sense(table_of, monkeypatch, name, years):
    monkeypatch.setattr("centroidal.tables.parsing.dates.date", SimpleNamespace(today=lambda: date(2026, 6, 1)))
    assert [day.year for day in values(table_of([f"12/25/{year % 100:02}" for year in years], name), name)] == years


@pytest.mark.parametrize("mark", ["x", "X", "✓", "yes", "1", "TRUE"])
def test_a_mark_or_nothing_is_a_flag(table_of, mark):
    table = table_of([mark, "", ""] * 20)
    yes, no, _ = (flags := values(table))[:3]
    assert None not in flags
    assert yes != no
    assert later(table, table_of(["", ""]), "category") == [no, no]


def test_all_spellings_of_yes_and_of_no_are_one(table_of):
    table = table_of(["Yes", "Yes", "Y", "TRUE", "1", "No", "No", "n", "false", "0"] * 6)
    assert values(table)[:10] == ["Yes"] * 5 + ["No"] * 5
    assert later(table_of([0, 1] * 30), table_of(["Y", "N"]), "category") == ["1", "0"]
    assert values(table_of(["S", "N", "T", "Y"] * 15))[:4] == ["S", "N", "T", "Y"]


@pytest.mark.parametrize(
    "name", ["", "Unnamed: 0", "__index_level_0__", "__null_dask_index__", "rownames", "#", "index"]
)
def test_a_saved_index_is_left_out(file_of, name):
    lines = [f"{at * 37 % 50},{amount}" for at, amount in enumerate(AMOUNTS)]
    decisions = prepared(opened(file_of("\n".join([f"{name},x", *lines])))).decisions
    assert [decision.use for decision in decisions.values()] == ["left out", "forms"]


@pytest.mark.parametrize(("name", "follows", "role"), [("revenue", 0, "number"), ("x", 1, "number"), ("x", 0, "id")])
def test_long_numbers_are_amounts_if_their_name_or_their_company_says_so(name, follows, role):
    rng = np.random.default_rng(0)
    long = rng.integers(10**8, 10**9, N)
    frame = pl.DataFrame({name: long, "staff": follows * long / 1e8 + rng.normal(size=N)})
    assert prepared(opened(frame)).decisions[name].role == role
