from datetime import date, datetime
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

import centroidal as ct


@pytest.mark.parametrize(
    ("column", "values"),
    [
        (["x", None], ["x", None]),
        ([np.nan, 0.5], [None, 0.5]),
        (np.array([1, 2], np.float16), [1, 2]),
        (pd.array([None, 2**60 + 1], "Int64"), [None, 2**60 + 1]),
        (pd.array([None, 1.5], "Float32"), [None, 1.5]),
        (pd.array([None, True], "boolean"), [None, True]),
        (pd.Categorical([3, None, 1]), ["3", None, "1"]),
        (pd.Categorical([None, None]), [None, None]),
        (pd.cut([1, 7], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
        (pd.to_datetime(["2024-03-25", None]), [datetime(2024, 3, 25), None]),
        (pd.to_datetime(["2024-03-25 02:00+02:00"]), [datetime(2024, 3, 25)]),
        (pd.PeriodIndex(["2024-03", None], freq="M"), [datetime(2024, 3, 1), None]),
        (pd.to_timedelta(["90s", None]), [90, None]),
        ([date(2024, 3, 25), None], [date(2024, 3, 25), None]),
        ([1, "2.5", Decimal("3.25"), "n/a", pd.NA], [1, 2.5, 3.25, None, None]),
        (pd.arrays.SparseArray([0.0, 2.0, np.nan]), [0, 2, None]),
    ],
)
def test_pandas_types(column, values):
    assert ct.read_table(pd.DataFrame({7: column})).to_dict(as_series=False) == {"7": values}


def test_an_index_is_kept_unless_it_only_numbers_rows():
    frame = pd.DataFrame({"land": ["a", "b"], "year": [2020, 2021], "x": [1.5, 2.5]}, index=[9, 4])
    assert ct.read_table(frame).columns == ["land", "year", "x"]
    assert ct.read_table(frame.set_index(["land", "year"])).equals(ct.read_table(frame))
    assert ct.read_table(frame.set_index("land", drop=False)).equals(ct.read_table(frame))
    assert ct.read_table(frame.set_axis(["p", "q"]))["index"].to_list() == ["p", "q"]


def test_grouped_and_repeated_names():
    frame = pd.DataFrame([[1, 2, 3]], columns=pd.MultiIndex.from_tuples([("x", "sum"), ("x", "sum"), ("n", "")]))
    assert ct.read_table(frame).columns == ["x sum", "x sum_2", "n"]


def test_every_field_of_a_structured_array_is_kept():
    fields = [("xyz", "f4", 3), ("grid", "i2", (2, 1)), ("box", [("w", "u1")]), ("tag", "U3"), ("raw", "S2")]
    array = np.array([([1, 2, 3], [[4], [5]], (6,), "Zoë", b"ok")], fields)
    names = ["xyz_1", "xyz_2", "xyz_3", "grid_1", "grid_2", "box.w", "tag", "raw"]
    assert ct.read_table(array).to_dicts() == [dict(zip(names, [1, 2, 3, 4, 5, 6, "Zoë", "ok"], strict=True))]
