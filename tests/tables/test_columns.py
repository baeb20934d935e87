import json
from datetime import date, datetime

import polars as pl
import pytest

import centroidal as ct
from centroidal.tables.io.reading import open_table
from centroidal.tables.parsing.dates import parse_dates
from centroidal.tables.parsing.options import ReadOptions


@pytest.fixture
def column_of(file_of):
    def read(cells, separator=",", beside="1", like=None, **options):
        rows = [f'"{cell}"{separator}{beside}\n' for cell in cells]
        return open_table(file_of(f"x{separator}y\n" + "".join(rows)), ReadOptions(**options)).column("x", like=like)

    return read


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12"], [1234.5, 12]),
        (["1.234,5", "1.234"], [1234.5, 1234]),
        (["1\xa0234,5", "1'234,25"], [1234.5, 1234.25]),
        (["12,34,567", "1,000"], [1234567, 1000]),
        (["$1,200.50", "-$3", "($4.00)", "$-5"], [1200.5, -3, -4, -5]),
        (["3,5 €", "4 €"], [3.5, 4]),
        (["12.5%", "3 %", "0"], [12.5, 3, 0]),
        (["\N{MINUS SIGN}2", "3-", "+4", " 5 "], [-2, -3, 4, 5]),
        (["\uff11\uff12", "1e3", "1,5E-1"], [12, 1000, 0.15]),
        (["1", "NA", "n/a", "#N/A", "NULL", "nan", "?", "-", ".", "None", "2"], [1, *[None] * 9, 2]),
        ([*["1.5"] * 5, "2,5"], [*[1.5] * 5, 2.5]),
        (["9007199254740993", "1"], [9007199254740993, 1]),
        (["9007199254740993", " 1"], [9007199254740993, 1]),
        (["05", "17"], [5, 17]),
    ],
)
def test_numbers(column_of, cells, values):
    column = column_of(cells)
    assert (column.kind, column.values.to_list(), column.notes, column.doubt) == ("number", values, [], None)


@pytest.mark.parametrize("bad", ["failed", "about 5", "inf", "1e999", "1,2,3", "10²"])
def test_a_few_bad_cells_become_gaps(column_of, bad):
    column = column_of(["1", "2.5", bad, "4"])
    assert column.values.to_list() == [1, 2.5, None, 4]
    assert "took 1 cell as missing, starting in row 4" in str(column.notes[0])


def test_the_whole_column_decides(column_of):
    assert column_of(["1"] * 3000 + ["2.5"]).values[-1] == 2.5
    assert column_of(["1.234"] * 3000 + ["2,5"], ";").values[0] == 1234


@pytest.mark.parametrize(
    ("cell", "separator", "beside", "value"),
    [
        ("1.234", ",", "1", 1.234),
        ("1,234", ",", "1", 1234),
        ("1.234", ";", "2,5", 1234),
        ("1.234", ";", "2.5", 1.234),
        ("1,234", "\t", "2,5", 1.234),
        ("1.234", ";", "1", None),
        ("1,234", "\t", "1", None),
        ("1.234", ",", '"2,5"', None),
    ],
)
def test_the_rest_of_the_file_settles_a_lone_mark(column_of, cell, separator, beside, value):
    column = column_of([cell, "7"], separator, beside)
    assert "decimal=" in column.doubt if value is None else (column.values[0], column.doubt) == (value, None)


def test_ambiguity_names_the_column_and_the_option(file_of):
    path = file_of("age;spend\n21;1.234\n22;2.234\n")
    with pytest.raises(ct.InputError, match=r"'spend'.*'1.234' in row 2.*decimal="):
        ct.read_table(path)
    assert ct.read_table(path, decimal="comma")["spend"].to_list() == [1234, 2234]
    assert ct.read_table(path, decimal="point")["spend"].to_list() == [1.234, 2.234]


@pytest.mark.parametrize("cells", [["$5", "€6"], ["50%", "0.5"], ["1.5", "2,5", "1,234"]])
def test_mixed_conventions_are_in_doubt(column_of, cells):
    assert column_of(cells).doubt


@pytest.mark.parametrize(
    "cell",
    [
        *["2024-03-25", "2024/3/25", "25/03/2024", "3/25/24", "25.03.2024", "25 March 2024", "Mar 25th, 2024"],
        *["25-MAR-24", "25MAR2024", "Monday, March 25, 2024", "Mon 25/03/2024", "25. März 2024", "25. 3. 2024"],
        *["25 de marzo de 2024", "25 mars 2024", "2024年3月25日", "2024-Mar-25", "25th of March 2024"],
    ],
)
def test_dates(column_of, cell):
    assert column_of([cell, "", "2023-01-02"]).values.to_list() == [date(2024, 3, 25), None, date(2023, 1, 2)]


def test_times(column_of):
    cells = ["2024-03-25T14:30:00Z", "2024-03-25 16:30+02:00", "3/25/2024 2:30 PM"]
    assert column_of(cells).values.to_list() == [datetime(2024, 3, 25, 14, 30)] * 3


def test_day_or_month_first(column_of):
    assert column_of(["01/02/2024", "13/02/2024"]).values[0] == date(2024, 2, 1)
    assert column_of(["01/02/2024", "02/13/2024"]).values[0] == date(2024, 1, 2)
    assert "date_order=" in column_of(["01/02/2024", "03/04/2024"]).doubt
    assert "date_order=" in column_of(["01/02/2024", "13/02/2024", "02/13/2024"]).doubt
    assert column_of(["01/02/2024"], date_order="mdy").values[0] == date(2024, 1, 2)


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["web", "web", " WEB ", "Web.", "app", "n/a"], ["web"] * 4 + ["app", None]),
        (["café", "cafe\u0301"], ["café"] * 2),
        (["men's", "men's", "men\u2019s"], ["men's"] * 3),
        (["AA", "Aa"] * 3, ["AA", "Aa"] * 3),
        (["DE", "NA", "FR"], ["DE", "NA", "FR"]),
        (["MALE", "NA", "FEMALE"], ["MALE", None, "FEMALE"]),
        (["YES", "NA", "NO"], ["YES", None, "NO"]),
        (["OK", "NA", "FAIL"], ["OK", None, "FAIL"]),
        (["NO", "NA", "DK"], ["NO", "NA", "DK"]),
        (["none", "some"], ["none", "some"]),
        (["00021", "10022"], ["00021", "10022"]),
        (["1.2.10", "1.3.11"], ["1.2.10", "1.3.11"]),
    ],
)
def test_text(column_of, cells, values):
    assert column_of(cells).values.to_list() == values


@pytest.mark.parametrize(
    ("cells", "first"),
    [
        (["2024-03", "2023-11"], date(2024, 3, 1)),
        (["Mar 2024", "11/2023"], date(2024, 3, 1)),
        (["25/03/55", "25/03/12"], date(1955, 3, 25)),
        (["20240325", "", "20231101", "20220101"], date(2024, 3, 25)),
        (["20240325", "20231101", "20220132"], 20240325),
        (["2024-03-25 14:30:00.25", "2024-03-25T14:31:00Z"], datetime(2024, 3, 25, 14, 30, 0, 250_000)),
    ],
)
def test_months_short_years_and_compact_dates(column_of, cells, first):
    assert column_of(cells).values[0] == first


@pytest.mark.parametrize(
    ("earlier", "cell", "value"),
    [
        (["13/02/2024"], "01/02/2024", date(2024, 2, 1)),
        (["02/13/2024"], "01/02/2024", date(2024, 1, 2)),
        (["02/13/2024"], "14/02/2024", date(2024, 2, 14)),
        (["20240325", "20231101", "20220101"], "20240102", date(2024, 1, 2)),
        (["2,5"], "1.234", 1234),
        (["1.234,5"], "1,234", 1.234),
        (["2.5"], "1.234", 1.234),
        (["2,5"], "1.25", 1.25),
        (["15", "120"], "007", 7),
        (["DE", "NA"], "NA", "NA"),
        (["web", "NA"], "NA", None),
        (["DE", "FR"], "NA", "NA"),
        (["A", "B", "1"], "1", "1"),
    ],
)
def test_a_single_row_is_read_like_an_earlier_file(column_of, earlier, cell, value):
    like = json.loads(json.dumps(column_of(earlier, ";").spelling))
    column = column_of([cell], ";", like=like)
    assert (column.values.to_list(), column.doubt) == ([value], None)


def test_an_earlier_file_settles_nothing_that_it_did_not_show(column_of):
    assert column_of(["1.234"], ";", like=column_of(["2.5"], ",").spelling).doubt
    assert column_of(["1.234"], ";", like=column_of(["25"], ";").spelling).doubt
    assert column_of(["01/02/2024"], like=column_of(["2024-02-13"]).spelling).doubt
    assert column_of(["1.234"], ";", like=column_of(["25"], ";", beside="2,5").spelling).values[0] == 1234


def test_long_columns_are_cleaned_like_short_ones(column_of):
    cells = ["web", " web", "app", "n/a", "", "WEB", "web"]
    assert column_of(cells * 3000).values.to_list() == ["web", "web", "app", None, None, "web", "web"] * 3000


def test_a_minus_beside_a_plus_is_a_value_also_in_a_later_file_without_the_plus():
    signs = ["+", "-"] * 20
    found = ct.segment(pl.DataFrame({"x": [i % 7 for i in range(40)], "test": signs}), 2, columns=["test"])
    assert sorted(found.centers["test"]) == ["+", "-"]
    assert found.predict(pl.DataFrame({"test": ["-", " - "]})).tolist() == [found.labels[1]] * 2


def test_plain_days_are_read_alike_alone_and_beside_other_spellings():
    days = ["2024-02-29", "2023-02-29", "2024-13-01", "0001-01-01", "9999-12-31", "0000-00-00", None]
    alone, mixed = (parse_dates(pl.Series(own), "dmy") for own in (days, [*days, "5 May 2020"]))
    assert alone.dtype == mixed.dtype
    assert alone.to_list() == mixed.to_list()[:-1]
    assert alone.count() == 3
