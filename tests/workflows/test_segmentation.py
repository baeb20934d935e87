import numpy as np
import polars as pl
import pytest

import centroidal as ct

SIX = pl.DataFrame({"x": [0, 1, 3, 2, 4, 5], "y": [0, 1, 1, 2, 3, 5]})


def test_unscaled_optimum():
    found = ct.segment(SIX, 2, scale="none")
    assert found.labels.tolist() == [0, 0, 0, 0, 1, 1]
    assert found.summary["inertia"] == pytest.approx(9.5)


def test_z_scores_use_the_population_deviation_and_centres_use_own_units():
    found = ct.segment(SIX * 1000, 1)
    assert found.summary["inertia"] == pytest.approx(12)
    assert found.centers.row(0) == pytest.approx((2500, 2000))


def test_an_array_is_taken_as_it_is():
    found = ct.segment(np.column_stack([np.arange(6), np.ones(6)]).astype(np.float32), 1)
    assert found.summary["inertia"] == pytest.approx(17.5)
    assert {decision["treatment"] for decision in found.summary["preparation"]} == {"unscaled"}
    assert found.prepared_centers.dtype == np.float32


def test_roles():
    table = pl.DataFrame(
        {
            "n": range(1, 7),
            "CustomerID": [9, 4, 4, 7, 1, 3],
            "zip_code": [10115, 80331, 10115, 20095, 50667, 10115],
            "age": range(21, 27),
            "amount_paid": [5, 3, 9, 1, 7, 2],
            "number of visits": [5, 3, 9, 1, 7, 2],
            "same": [0.1] * 6,
            "shop": list("ababab"),
            "day": ["21/02/2024", "03/04/2024"] * 3,
            "OrderDate": [45376, 45001, 44000, 45376, 45100, 45200],
            "nothing": [None] * 6,
        }
    )
    roles = ct.segment(table, 2).summary["columns"]
    assert list(roles.values()) == ["id"] * 3 + ["number"] * 3 + ["ignored", "category", "date", "date", "ignored"]
    assert ct.segment(table, 2, columns=["n", "same"]).centers["same"].to_list() == pytest.approx([0.1, 0.1])


def test_the_order_of_rows_and_columns_does_not_matter():
    table = pl.DataFrame(np.random.default_rng(0).random((400, 4)))
    found, turned = ct.segment(table, 9), ct.segment(table.reverse().select(table.columns[::-1]), 9)
    assert found.labels.tolist() == turned.labels[::-1].tolist()
    assert (found.centers.columns, turned.centers.columns) == (table.columns, table.columns[::-1])


def test_gaps_are_filled_and_empty_rows_stay_unlabelled():
    found = ct.segment(pl.DataFrame({"x": [0, 2, None, None, 10], "y": [0, 0, 9, None, 9]}), 2, scale="none")
    assert found.labels.tolist() == [0, 0, 1, -1, 1]
    assert found.centers.rows() == [(1, 0), (7, 9)]
    assert found.summary["warnings"] == [
        "Imputed 1 missing value with the column's mean: 'x' (1).",
        "Left 1 row unlabelled, with no value in any clustered column.",
    ]


def test_truth_is_tidied_and_left_out():
    found = ct.segment(
        SIX.with_columns(kind=pl.Series(["a", "a", " A", "b", "b", None])), 2, scale="none", truth="kind"
    )
    expected = {"column": "kind", "rows": 5, "matched": 4, "classes": ["a", "b"], "table": [[3, 1], [0, 1]]}
    expected |= {"purity": 0.8, "rand": 0.6, "jaccard": 3 / 7, "adjusted_rand": 3 / 13}
    assert {key: found.summary["truth"][key] for key in expected} == expected


def test_a_word_among_numbered_classes_is_a_class():
    table = SIX.with_columns(kind=pl.Series(["1", "1", "2", "2", "2", "other"]))
    assert ct.segment(table, 2, truth="kind").summary["truth"]["classes"] == ["1", "2", "other"]


def test_an_ambiguous_column_stops_only_its_own_use(file_of):
    path = file_of("age;spend\n21;1.234\n30;2.234\n")
    assert ct.segment(path, 1, ignore="spend").centers.rows() == [(25.5,)]
    with pytest.raises(ct.InputError, match="decimal="):
        ct.segment(path, 1)


def test_a_saved_model_matches_columns_by_name(tmp_path):
    found = ct.segment(SIX, 2)
    found.save(tmp_path / "model.json")
    loaded = ct.load(tmp_path / "model.json")
    assert loaded.centers.equals(found.centers)
    assert loaded.predict(SIX.select(pl.lit("z"), Y="y", X="x")).tolist() == found.labels.tolist()
    with pytest.raises(ct.InputError, match="no column 'y'"):
        loaded.predict(SIX.drop("y"))
    with pytest.raises(ct.InputError, match="'y' has no values"):
        loaded.predict(SIX.with_columns(y=None))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"k": 7}, "7 clusters from 6 rows"),
        ({"k": 0}, "whole number"),
        ({"columns": ["xx"]}, "Did you mean 'x'"),
        ({"roles": {"word": "number"}}, "must hold numbers"),
        ({"columns": ["x"], "truth": "x"}, "cannot be"),
        ({"ignore": ["x", "y"]}, "No column can form clusters"),
        ({"scale": "log"}, "scale="),
    ],
)
def test_refusals(options, message):
    with pytest.raises(ct.InputError, match=message):
        ct.segment(SIX.with_columns(word=pl.lit("a")), **{"k": 2} | options)
