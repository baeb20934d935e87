"""A CSV of order lines becomes a report on their customers, with k chosen, as a whole process.

Ours is `centroidal fit FILE --per CustomerID`, which finds the other columns itself, and also writes each customer's
row. The peer is told the columns and the dates' format. It reads those columns with pandas, groups them into the same
measures, takes logarithms, scales them, and fits scikit-learn's KMeans for k = 2 to 10; it chooses no k and writes
nothing. The lines are laid out as in UCI's Online Retail, with a category too: an order has 5 of them, a customer has 6
orders, a tenth of the orders have no customer, and 2% are credit notes.
"""

import zlib
from pathlib import Path

import numpy as np
import polars as pl

from benchmarks import inputs
from benchmarks.libraries import OURS, SKLEARN
from benchmarks.measure import Record
from benchmarks.run import Run
from benchmarks.suites.spreadsheet import launch, race
from centroidal.files import atomic_write

LINES = {"1M": 1_000_000, "10M": 10_000_000}
CASES = tuple(LINES)
WARM_UP_LINES, PRODUCTS, GROUPS = 1_000_000, 4000, 4
CATEGORIES = ("Books", "Clothing", "Garden", "Kitchen", "Stationery", "Toys")

PEER = """
import sys
import numpy as np
import pandas as pd
from sklearn.cluster import KMeans
from sklearn.preprocessing import StandardScaler

wanted = ["InvoiceNo", "Category", "Quantity", "InvoiceDate", "UnitPrice", "CustomerID"]
lines = pd.read_csv(sys.argv[1], usecols=wanted, dtype={"InvoiceNo": str}).dropna(subset="CustomerID")
lines["day"] = pd.to_datetime(lines["InvoiceDate"], format="%Y-%m-%d %H:%M:%S").dt.normalize()
lines["amount"] = lines["Quantity"] * lines["UnitPrice"]
bought, today = lines[lines["amount"] >= 0], lines["day"].max()
found = bought.groupby("CustomerID").agg(last=("day", "max"), first=("day", "min"), orders=("InvoiceNo", "nunique"))
total = lines.groupby("CustomerID")["amount"].sum().loc[found.index]
days = [(today - found[name]).dt.days for name in ("last", "first")]
parts = bought.groupby(["CustomerID", "Category"])["amount"].sum().unstack(fill_value=0)
measures = np.arcsinh(np.column_stack([*days, found["orders"], total, total / found["orders"]]))
X = StandardScaler().fit_transform(np.column_stack([measures, parts.div(parts.sum(axis=1), axis=0)]))
for k in range(2, 11):
    KMeans(k, random_state=0).fit(X)
"""


def main(run: Run) -> None:
    race(run, whole_process, ["10M"])  # The smaller case is for development, and has no target.


def whole_process(library: str, case: str, variant: int) -> Record:
    if library == SKLEARN:
        return launch(PEER, lines_file(variant, LINES[case]))
    launch(OURS, lines_file(variant, WARM_UP_LINES), "--per", "CustomerID")  # compiles the kernels
    return launch(OURS, lines_file(variant, LINES[case]), "--per", "CustomerID")


def lines_file(variant: int, n: int) -> Path:
    path = inputs.CACHE / f"orders-{variant}-{n}-{zlib.crc32(Path(__file__).read_bytes()):x}.csv"
    if not path.exists():
        inputs.CACHE.mkdir(exist_ok=True)
        with atomic_write(path) as file:
            order_lines(np.random.default_rng(variant), n).write_csv(file, datetime_format="%Y-%m-%d %H:%M:%S")
    return path


def order_lines(rng: np.random.Generator, n: int) -> pl.DataFrame:
    n_orders, n_customers = n // 5, n // 30
    group = rng.choice(GROUPS, n_customers, p=[0.4, 0.3, 0.2, 0.1])
    rate = np.take([1, 3, 6, 20], group) * rng.lognormal(0, 0.4, n_customers)
    buyer = rng.choice(n_customers, n_orders, p=rate / rate.sum())
    minute = (rng.random(n_orders) * np.take([0.5, 1, 1, 1], group[buyer]) * 365 * 1440).astype(int)
    buyer, minute = buyer[minute.argsort()], np.sort(minute)
    is_credit, has_customer = rng.random(n_orders) < 0.02, rng.random(n_orders) > 0.1
    countries = pl.Series(["United Kingdom", "Germany", "France", "Spain"])
    orders = pl.DataFrame(
        {
            "InvoiceNo": pl.Series(np.where(is_credit, "C", "")) + pl.Series(500_000 + np.arange(n_orders)).cast(str),
            "InvoiceDate": np.datetime64("2025-01-01", "ms") + minute.astype("timedelta64[m]"),
            "CustomerID": pl.Series(np.where(has_customer, 10_000.0 + buyer, np.nan), nan_to_null=True),
            "Country": countries.gather(rng.choice(4, n_customers, p=[0.8, 0.1, 0.06, 0.04])[buyer]),
        }
    )
    order = np.sort(rng.integers(n_orders, size=n))
    own = group[buyer[order]]
    category = np.where(rng.random(n) < 0.4, own, rng.integers(len(CATEGORIES), size=n))
    product = rng.integers(PRODUCTS // len(CATEGORIES), size=n) * len(CATEGORIES) + category
    codes = pl.Series(20_000 + np.arange(PRODUCTS))
    return orders[order].with_columns(
        StockCode=codes.gather(product),
        Description=("HANGING HEART HOLDER " + codes.cast(str)).gather(product),
        Category=pl.Series(CATEGORIES).gather(category),
        Quantity=(1 + rng.poisson(np.take([1, 2, 8, 4], own))) * np.where(is_credit[order], -1, 1),
        UnitPrice=rng.lognormal(1, 0.8, PRODUCTS).round(2)[product],
    )
