"""The SQL of a model of order lines sums them up and labels their customers as `predict` does."""

import sqlite3
import uuid
from datetime import date, datetime, timedelta
from pathlib import Path

import duckdb
import numpy as np
import polars as pl
import pytest
import sqlglot
from adbc_driver_postgresql import dbapi
from databases import run_in
from polars.testing import assert_frame_equal
from sqlglot import exp
from typer.testing import CliRunner

import centroidal as ct
from centroidal.cli.main import app

ID, KIND = 'the "customer"; --', "O'Neil \\' -- :x"
KINDS = ["Straße", "Toys", KIND, "7", "İzmir"]


@pytest.fixture(params=["duckdb", "sqlite", "postgres"])
def run(request):
    url = request.getfixturevalue("postgresql") + "?options=-c%20jit%3Doff" if request.param == "postgres" else None

    def run(found, table, **options):
        return pl.DataFrame(run_in(request.param, found.to_sql("lines", request.param, **options), table, "lines", url))

    return run


def lines_of(seed, days=360, is_sloppy=False, n_orders=500):
    """Without groups, so that many customers lie near a border. Customer 5 has only a return."""
    rng = np.random.default_rng(seed)
    order = np.sort(rng.integers(n_orders, size=(n := 3 * n_orders)))
    buyer, sign = rng.integers(10, 130, n_orders), rng.choice([1, 1, 1, 1, 1, -1], n_orders)
    buyer[order[0]], sign[order[0]] = 5, -1
    buyer, hours = buyer[order], np.sort(rng.integers(24 * days, size=n_orders))[order]
    lines = pl.DataFrame(
        {
            ID: buyer.astype(str),
            "order": order.astype(str),
            "date": np.datetime64("2024-01-01", "us") + hours.astype("timedelta64[h]"),
            "category": rng.choice(KINDS, n),
            "quantity": rng.integers(1, 9, n) * sign[order],
            "price": rng.lognormal(1, 0.7, n).round(2),
            "pack": rng.choice([1, 2, 2, 6], n),
            "country": np.where((buyer % 2 == 0) & ((buyer != 12) | (hours > 24 * 180)), "FR", "ES"),
        }
    )

    def spoil(name, *cells):
        for cell in cells:
            rows = 50 + np.flatnonzero(rng.random(n - 50) < 0.015)
            lines.replace_column(lines.get_column_index(name), lines[name].scatter(rows, cell))

    if is_sloppy:
        spoil(ID, None, "Guest", "-1.0", "n/a", " 11", "11.0", "11,00", "011", "1.1.0")
        spoil("order", None, "", "17.0", "?")
        spoil("date", None, datetime(1900, 1, 1), datetime(9999, 12, 31), datetime(2031, 5, 5))
        spoil("category", None, "TOYS.", " toys", "STRAßE", "STRAẞE", "STRASSE", "7.0", "Books")
        spoil("quantity", None, 0, -1, 999)
        spoil("price", None, float("nan"), float("inf"))
        spoil("pack", 0)
    return lines


def assert_as_predict(got, assigned):
    wanted = assigned.customers.hstack(assigned.to_frame()).select(got.columns).sort(pl.first().cast(pl.String))
    got = got.sort(pl.first().cast(pl.String))
    assert wanted["cluster"].n_unique() > 1
    assert_frame_equal(got, wanted, check_dtypes=False, rel_tol=0, abs_tol=2e-8)


@pytest.fixture(scope="module")
def found():
    return ct.segment(lines_of(0), 7, per=ID, amount="quantity * price / pack - 0.1")


@pytest.mark.parametrize(("days", "as_of"), [(400, None), (300, None), (400, "fit"), (400, "2024-11-30")])
def test_untidy_lines_are_summed_up_as_by_predict(run, found, days, as_of):
    lines = lines_of(1, days, is_sloppy=True)
    got = run(found, lines, as_of=as_of)
    assert got.columns == [*found.customers.drop("country").columns, "cluster", "cluster_name"]
    assert got.filter(pl.first() == "5").row(0)[1:] == (None,) * (got.width - 1)
    assert_as_predict(got, found.assign(lines, as_of=as_of, insist=True))


RECIPES = {
    "days are orders": {"order_column": "none", "category_column": "none"},
    "lines are orders": {"order_column": "none", "date_column": "none"},
    "no amounts": {"amount": "none", "date_column": "none"},
    "a carried column": {"columns": ["country", "frequency", "returned_share"]},
}


@pytest.fixture(scope="module", params=RECIPES)
def other(request):
    return ct.segment(lines_of(0).cast({ID: pl.Float64}), 5, per=ID, **RECIPES[request.param])


def test_other_recipes_label_as_predict_and_keep_the_type_of_the_id(run, other):
    lines = lines_of(1).with_columns(pl.first().cast(pl.Int64).replace(20, None))
    assert_as_predict(run(other, lines), other.assign(lines))


def test_a_uuid_may_be_the_customer(found, postgresql):
    lines = lines_of(1).with_columns(pl.first().map_elements(lambda own: str(uuid.UUID(int=int(own))), pl.String))
    typed = "ALTER TABLE lines ALTER {0} TYPE uuid USING {0}::uuid".format('"the ""customer""; --"')
    with dbapi.connect(postgresql) as database, database.cursor() as cursor:
        cursor.adbc_ingest("lines", lines.to_arrow())
        cursor.execute(typed)
        cursor.execute("SET jit = off")
        cursor.execute(f"SELECT cluster FROM ({found.to_sql('lines', 'postgres')}) AS own (id) ORDER BY id")
        assert [own for (own,) in cursor.fetchall()] == found.assign(lines).to_frame()["cluster"].to_list()


@pytest.mark.parametrize("days", [100, 800])
def test_the_database_stops_at_a_period_that_stops_predict(run, found, days):
    lines = lines_of(1, days).with_columns(pl.col("date") + timedelta(300))
    with pytest.raises(ct.InputError, match=r"These lines cover \d+ days") as stopped:
        found.assign(lines)
    with pytest.raises((duckdb.Error, sqlite3.Error, dbapi.Error), match=str(stopped.value).split(",")[0]):
        run(found, lines)
    assert_as_predict(run(found, lines, insist=True), found.assign(lines, insist=True))


def test_a_few_new_customers_may_have_a_short_period(run, found):
    lines = lines_of(1).filter(pl.col("date") > date(2024, 12, 15))
    assert_as_predict(run(found, lines), found.assign(lines))


@pytest.mark.parametrize("dialect", ["bigquery", "snowflake", "spark"])
def test_the_other_dialects_parse_and_keep_text_as_text(found, dialect):
    (select,) = sqlglot.parse(found.to_sql("lines", dialect), dialect)
    assert KIND.lower() in {own.name for own in select.find_all(exp.Literal)}
    assert ID in {own.name for own in select.find_all(exp.Identifier)}


def test_the_command_takes_lines_or_customers(found, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    found.save("model.json")
    for flag, table in (("", lines_of(0)), ("--summed", found.customers)):
        result = CliRunner().invoke(app, f"export model.json --to sql --table t -o t.sql --force {flag}")
        assert ("sums up" in result.stdout) == (not flag)
        got = run_in("duckdb", Path("t.sql").read_text("utf-8"), table, "t")
        assert dict(zip(got[ID], got["cluster"], strict=True)) == dict(
            zip(found.customers[ID], found.to_frame()["cluster"], strict=True)
        )
    with pytest.raises(ct.InputError, match="summed=True is for a query that would sum up lines"):
        ct.segment(found.customers, 2).to_sql("t", summed=True)
