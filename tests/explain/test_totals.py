import numpy as np
import polars as pl
import pytest

import centroidal as ct
from centroidal.explain import Clustering, explain, summary_lines
from centroidal.tables.parsing.amounts import standing_of

RNG = np.random.default_rng(0)
MONEY = RNG.lognormal(7, 1.2, 300).round(2)
COUNTS = RNG.poisson(4, 300)


@pytest.mark.parametrize(
    ("values", "summed", "others"),
    [
        (
            MONEY,
            "revenue,MntWines,TotalCharges,total_price,Milk,sales per month,sales_2024,balance",
            "unit_price,amount_per_order,avg_spend,gdp_per_capita,credit_score,sales growth,revenue %,x,distance",
        ),
        (
            COUNTS,
            "orders,NumWebVisitsMonth,frequency,n_children,quantity",
            "age,tenure,rating,number_of_years,days_since_orders,stars,latitude",
        ),
        (RNG.integers(1940, 2005, 300), "", "Year_Birth,year,built"),
        (RNG.normal(4000, 800, 300).round(), "income", "body_mass_g"),
        (RNG.random(300), "", "purchases_frequency,balance,sales"),
        (RNG.lognormal(8, 1.5, 300), "gdp", "1999"),
        (RNG.integers(0, 256, 300) * (RNG.random(300) < 0.2), "", "pixel7,total sulfur dioxide"),
        (RNG.integers(0, 2, 300), "", "complaints,paid"),
    ],
)
def test_only_amounts_and_counts_are_summed(values, summed, others):
    names = [name for name in f"{summed},{others}".split(",") if name]
    assert ",".join(name for name in names if standing_of(name, pl.Series(values)) is not None) == summed


def explained(columns, labels, weights=None):
    rows = labels[:, None] + np.linspace(0, 0.1, len(labels))[:, None]
    columns = {"x": pl.Series(rows[:, 0])} | {name: pl.Series(own, nan_to_null=True) for name, own in columns.items()}
    return explain(Clustering(columns, rows, ["x"], labels, labels.max() + 1, weights)).summary


def test_shares_count_weights_returns_blanks_and_noise():
    rng = np.random.default_rng(1)
    labels, weights = rng.integers(-1, 3, 300), rng.integers(0, 4, 300).astype(float)
    revenue = np.where(rng.random(300) < 0.2, np.nan, MONEY * np.where(labels == 1, -0.1, 1))
    first, second = explained({"orders": COUNTS, "revenue": revenue}, labels, weights)["totals"]
    copies, owners = np.repeat(revenue, weights.astype(int)), np.repeat(labels, weights.astype(int))
    assert (first["column"], second["column"]) == ("revenue", "orders")
    assert first["total"] == pytest.approx(np.nansum(copies))
    assert first["shares"] == pytest.approx([np.nansum(copies[owners == at]) / np.nansum(copies) for at in range(3)])
    assert first["shares"][1] < 0
    assert first["missing"] == pytest.approx(np.isnan(copies).mean())


def test_a_total_that_cancels_has_no_shares_and_one_of_debits_has():
    labels = np.arange(40) % 2
    columns = {"profit": np.where(labels, 100.0, -99.0), "expenses": np.where(labels, -78.0, -22.0)}
    summary = explained(columns, labels)
    expenses, profit = summary["totals"]
    assert (profit["sums"], profit["shares"]) == ([-1980, 2000], None)
    assert expenses["shares"] == [0.22, 0.78]
    assert "    50% of the rows, 78% of expenses" in summary_lines(summary)


def test_the_report_gives_the_share_of_a_described_column(tmp_path):
    rich = np.arange(100) < 27
    revenue = np.where(rich, 7800 / 27, 2200 / 73) + np.arange(100) / 1000
    table = pl.DataFrame({"age": 30 + 30 * rich + np.arange(100) % 7, "revenue": revenue})
    found = ct.segment(table, 2, describe=["revenue"])
    assert [line["column"] for line in found.summary["explanation"]["totals"]] == ["revenue"]
    found.report(tmp_path / "report.html")
    assert "<b>78%</b> of revenue" in (tmp_path / "report.html").read_text("utf-8")
