import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from centroidal.errors import InputError
from centroidal.tables.transactions.amounts import columns_in, evaluate, parse_formula, written

NAMES = ["Quantity", "Unit price", "Price", "Price (EUR)", "Sub-total", "Sub", "total", "2024", "*"]


@pytest.mark.parametrize(
    ("text", "formula"),
    [
        ("Quantity*Unit price", ["*", "Quantity", "Unit price"]),
        (" quantity * unit_price ", ["*", "Quantity", "Unit price"]),
        ("Price (EUR)/100", ["/", "Price (EUR)", 100]),
        ("(Price)", "Price"),
        ("Sub-total", "Sub-total"),
        ("[Sub]-`total`", ["-", "Sub", "total"]),
        ("Sub - total", ["-", "Sub", "total"]),
        ("2024*2", ["*", "2024", 2]),
        ('"*"*2', ["*", "*", 2]),
        ("-Price", ["*", -1, "Price"]),
        ("Quantity*Price*(1-total)", ["*", ["*", "Quantity", "Price"], ["-", 1, "total"]]),
    ],
)
def test_names_may_hold_spaces_signs_and_brackets(text, formula):
    assert parse_formula(text, NAMES) == formula


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is missing"),
        ("Price*", "is missing"),
        ("Price**2", "is missing"),
        ("(Price", "not closed"),
        ("Price)", "not opened"),
        ("2*3", "names no column"),
        ("Quantiti*Price", "Did you mean 'Quantity'"),
        ("print(1)", "no column 'print'"),
        ("(" * 500 + "Price" + ")" * 500, "more than 100 parts"),
    ],
)
def test_anything_but_arithmetic_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        parse_formula(text, NAMES)


FORMULAS = st.recursive(
    st.sampled_from(["a", "b c", 2.0, 0.5]),
    lambda part: st.tuples(st.sampled_from("+-*/"), part, part).map(list),
    max_leaves=8,
)


@given(FORMULAS.filter(columns_in))
def test_a_written_formula_means_what_python_takes_it_for(formula):
    a, b = np.array([3.0, -1.7, 11.3]), np.array([7.1, 2.9, -5.3])
    text, columns = written(formula), {"a": pl.Series(a), "b c": pl.Series(b)}
    with np.errstate(all="ignore"):
        expected = eval(text.replace("b c", "b").replace("2", "two"), {"a": a, "b": b, "two": np.float64(2)})
    is_plain = np.abs(expected) < 1e9
    for own in (formula, parse_formula(text, list(columns))):
        np.testing.assert_allclose(evaluate(own, columns).to_numpy()[is_plain], expected[is_plain], atol=1e-9)


def test_a_missing_cell_or_a_zero_divisor_gives_no_amount():
    columns = {"a": pl.Series([1, None, 3]), "b": pl.Series([0, 1, 2])}
    assert evaluate(["/", "a", "b"], columns).to_list() == [None, None, 1.5]
